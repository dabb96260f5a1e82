package audit

import (
	"slices"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

const (
	bgsaveFailing = "bgsave-failing"
	stopOnError   = "stop-writes-on-bgsave-error"
)

func savingChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: bgsaveFailing, Title: "Snapshots are failing",
			Trigger: "rdb_last_bgsave_status is err.",
			Why:     "The data on disk gets older, and by default the server refuses writes with MISCONF.",
			Fix:     "Do not restart. Remove the cause that the server's log names (disk space, permissions or memory), then save.",
		},
		grade: grade{low, critical}, judge: snapshotsFailing,
	}, {
		Rule: rule.Rule{
			ID: "bgsave-error-blocks-writes", Title: "A disk problem would stop this cache",
			Trigger: "Snapshots are on, with stop-writes-on-bgsave-error yes.",
			Why:     "One failed snapshot stops all writes, although a cache needs no disk.",
			Fix:     "Set stop-writes-on-bgsave-error to no, or turn snapshots off if the server has no replicas.",
		},
		grade: grade{low, silent}, hiddenBy: []string{bgsaveFailing}, judge: errorBlocksWrites,
	}, {
		Rule: rule.Rule{
			ID: "bgsave-errors-ignored", Title: "Failed snapshots would go unnoticed",
			Trigger: "The AOF is off, and stop-writes-on-bgsave-error is no.",
			Why:     "If snapshots fail, the server accepts writes that it cannot save, and nobody notices.",
			Fix:     "Stop writes when a snapshot fails, or alert on rdb_last_bgsave_status.",
		},
		grade: grade{silent, medium}, hiddenBy: []string{bgsaveFailing}, judge: errorsIgnored,
	}, {
		Rule: rule.Rule{
			ID: "snapshot-overdue", Title: "A snapshot is overdue",
			Trigger: "The last snapshot is older than twice a save rule's period plus 5 minutes, and the rule's changes are reached.",
			Why:     "A crash now would lose more than you planned for.",
			Fix:     "Take a snapshot, and look for the cause in the server's log.",
		},
		grade: grade{silent, high}, hiddenBy: []string{bgsaveFailing}, judge: snapshotOverdue,
	}, {
		Rule: rule.Rule{
			ID: "aof-failing", Title: "The AOF cannot be written",
			Trigger: "The last write to the AOF failed (high if only a rewrite failed).",
			Why:     "After a write error the server refuses all writes, or exits under appendfsync always.",
			Fix:     "Do not restart, and do not delete the AOF. Free disk space or repair the volume: the server then tries again.",
		},
		grade: always(critical), judge: aofFailing,
	}}
}

func (v *view) snapshotFailed() bool { return v.field("rdb_last_bgsave_status") == "err" }

// snapshotBlocksWrites goes by the errors sent where the settings are unknown.
func (v *view) snapshotBlocksWrites() bool {
	if !v.hasSetting(stopOnError) {
		return v.snapshotFailed() && v.node.Info["errorstat_MISCONF"] != ""
	}
	return v.snapshotFailed() && v.rdb() && v.on(stopOnError)
}

// snapshotAge is in seconds, by the server's clock.
func (v *view) snapshotAge() int64 {
	return max(0, v.counter("server_time_usec")/1e6-v.counter("rdb_last_save_time"))
}

var awaitSnapshot = say("Wait until INFO persistence shows rdb_bgsave_in_progress:0 and rdb_last_bgsave_status:ok.")

const removeCause = "Remove the cause that the server's log names. Then run:"

func snapshotsFailing(v *view) {
	if !v.snapshotFailed() {
		return
	}
	f := finding{
		message:  "The last snapshot failed.",
		cite:     []string{"rdb_last_bgsave_status", "rdb_changes_since_last_save", stopOnError, "dir"},
		commands: slices.Concat(run(removeCause, "BGSAVE"), awaitSnapshot),
	}
	if v.surely(func() bool { return v.aof() && !v.rdb() }) {
		f.grade = grade{low, medium} // a snapshot for a backup or a replica: no restart depends on it
	}
	if v.snapshotBlocksWrites() {
		f.grade, f.message = always(critical), "The last snapshot failed, and the server is refusing writes with MISCONF."
	}
	v.report(f)
}

func errorBlocksWrites(v *view) {
	if v.rdb() && v.on(stopOnError) {
		v.report(finding{
			message: "One failed snapshot would make this cache refuse writes.", cite: []string{stopOnError, "save"},
			commands: v.set(change{stopOnError, "no"}),
		})
	}
}

func errorsIgnored(v *view) {
	if !v.aof() && v.rdb() && !v.on(stopOnError) {
		v.report(finding{
			message: "There is no AOF, and the server would still accept writes if snapshots failed.",
			cite:    []string{stopOnError, "save", "appendonly"}, commands: v.set(change{stopOnError, "yes"}),
		})
	}
}

func snapshotOverdue(v *view) {
	changes, age := v.counter("rdb_changes_since_last_save"), v.snapshotAge()
	if changes == 0 || v.counter("rdb_bgsave_in_progress")+v.counter("aof_rewrite_in_progress") > 0 || v.loading() {
		return
	}
	if slices.ContainsFunc(v.savePoints(), func(p savePoint) bool {
		return changes >= p.changes &&
			float64(age) > 2*float64(p.seconds)+300
	}) {
		v.report(finding{
			message: "A snapshot is overdue.", cite: []string{"save", "rdb_changes_since_last_save"},
			figure:   wording.Plural(changes, "change") + " not saved for " + wording.Seconds(age),
			commands: slices.Concat(v.runNow("BGSAVE"), awaitSnapshot),
		})
	}
}

func (v *view) loading() bool { return v.node.Info["loading"] == "1" }

func aofFailing(v *view) {
	if !v.aof() {
		return
	}
	f := finding{cite: []string{"aof_last_write_status", "aof_last_bgrewrite_status", "dir"}}
	switch {
	case v.field("aof_last_write_status") == "err":
		f.message = "Writing the AOF fails, and the server is refusing writes with MISCONF."
		f.commands = slices.Concat(say("Free space on the volume."), say("Wait until INFO persistence shows aof_last_write_status:ok."))
	case v.field("aof_last_bgrewrite_status") == "err":
		f.grade, f.message = grade{medium, high}, "The last rewrite of the AOF failed."
		f.commands = slices.Concat(run(removeCause, "BGREWRITEAOF"), awaitRewrite)
	default:
		return
	}
	v.report(f)
}
