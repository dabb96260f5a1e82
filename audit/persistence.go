package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

const aofFix = "Turn the AOF on in the running server, and wait for its first rewrite. " +
	"Never turn it on by a restart: the server would start empty."

func persistenceChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "no-persistence", Title: "Nothing is saved",
			Trigger: "Snapshots and the AOF are both off.",
			Why:     "Every restart loses all keys. If an old dump file is still there, its old keys come back.",
			Fix:     aofFix,
		},
		grade: grade{info, critical}, hiddenBy: []string{"master-without-persistence"}, judge: noPersistence,
	}, {
		Rule: rule.Rule{
			ID: "rdb-only-loss-window", Title: "A crash loses all writes since the last snapshot",
			Trigger: "The AOF is off, and snapshots are on or their schedule is unknown.",
			Why:     "After a crash, the server goes back to the last snapshot, which can be an hour old.",
			Fix:     aofFix,
		},
		grade: grade{silent, high}, judge: rdbOnly,
	}, {
		Rule: rule.Rule{
			ID: "aof-fsync-weak", Title: "The AOF is not flushed to disk",
			Trigger: "The AOF is on, with appendfsync no or no-appendfsync-on-rewrite yes.",
			Why:     "A power cut can lose about 30 seconds of writes.",
			Fix:     "Set appendfsync to everysec, and no-appendfsync-on-rewrite to no.",
		},
		grade: grade{silent, medium}, judge: weakFsync,
	}, {
		Rule: rule.Rule{
			ID: "aof-rewrite-disabled", Title: "The AOF is never compacted",
			Trigger: "The AOF is on and auto-aof-rewrite-percentage is 0.",
			Why:     "The file grows until the disk is full, and each start takes longer.",
			Fix:     "Turn automatic rewrites on, unless a scheduled job runs BGREWRITEAOF.",
		},
		grade: always(medium), judge: rewriteDisabled,
	}, {
		Rule: rule.Rule{
			ID: "data-dir-volatile", Title: "Data files are in a temporary directory",
			Trigger: "The server saves to /tmp, /dev/shm or /run, or in a container without a lasting volume.",
			Why:     "The files can be lost at a reboot, or when the container is replaced.",
			Fix:     "Copy the files to a lasting volume first. A server that starts without them is empty.",
		},
		grade: grade{silent, high}, judge: volatileDir,
	}}
}

// enableAOF is the one safe order. Every piece of advice to turn the AOF on uses it.
func (v *view) enableAOF() []string {
	if provider := v.node.Info.Provider(); provider != "" {
		return say("Check in the console of %s that backups are on, and that there is a replica with automatic failover.", provider)
	}
	return slices.Concat(v.startAOF(), v.keep(change{"appendonly", "yes"}))
}

// startAOF has the running server write an AOF that it can load again.
func (v *view) startAOF() []string {
	var rights []string
	var loss replayLoss
	switch known := v.knows(func() { loss = v.replayLoss() }); {
	case !known && !v.managed():
		rights = say("Go on only if ACL LIST shows ~* and +@all for the default user, even if it is off: " +
			"this version may load the AOF as that user.")
	case loss.ordinary:
		rights = slices.Concat(say("This version may load the AOF as the default user, which needs every right for that."), v.allowReplay())
	}
	start := slices.Concat(
		say("Check that the disk has room for three times used_memory (INFO memory): with an AOF, a full disk stops all writes."),
		v.setNow(change{"appendonly", "yes"}))
	if v.managed() {
		start = say("CONFIG is not available. On a managed service, turn on the provider's persistence and stop here. " +
			"If CONFIG was renamed, set appendonly to yes by its new name.")
	}
	return slices.Concat(rights, start, awaitRewrite)
}

var awaitRewrite = say("Wait until INFO persistence shows aof_rewrite_in_progress:0, aof_rewrite_scheduled:0 and " +
	"aof_last_bgrewrite_status:ok.")

func (v *view) persists() bool { return v.aof() || v.rdb() }

func noPersistence(v *view) {
	if v.persists() {
		return
	}
	f := finding{
		message: "Nothing is saved to disk, so any restart loses every key.", cite: []string{"save", "appendonly"}, commands: v.enableAOF(),
	}
	if primary := v.primary(); primary != nil && primary.surely(primary.persists) {
		f.grade, f.message = grade{info, medium}, "This replica saves nothing to disk. After a failover, a restart would lose every key."
	}
	if !v.store() {
		f.fix, f.commands = "No change is needed if your database can take the load while the cache is empty.", nil
	}
	v.report(f)
}

// lossWindow describes how old the last snapshot may be.
func (v *view) lossWindow() string {
	var windows []string
	for _, point := range v.savePoints() {
		windows = append(windows, fmt.Sprintf("after %s with %s", wording.Seconds(point.seconds), wording.Plural(point.changes, "change")))
	}
	return strings.Join(windows, ", or ")
}

func rdbOnly(v *view) {
	if v.aof() {
		return
	}
	f := finding{cite: []string{"appendonly", "save", "rdb_changes_since_last_save"}, commands: v.enableAOF()}
	switch {
	case !v.hasSetting("save"):
		f.message = "The AOF is off and the snapshot schedule is unknown, so a crash loses at least the writes since the last snapshot."
		if v.managed() {
			f.grade = grade{silent, medium}
			f.message += " A provider may keep backups or replicas that do not show here."
		}
		if v.node.Info.Provider() != "" {
			f.fix = "Use the provider's backups and failover: it may not offer an AOF."
		}
	case v.rdb():
		f.message = fmt.Sprintf("A crash loses every write since the last snapshot. Snapshots are taken %s.", v.lossWindow())
	default:
		return
	}
	v.report(f)
}

func weakFsync(v *view) {
	if !v.aof() {
		return
	}
	var changes []change
	var cite []string
	if v.setting("appendfsync") == "no" {
		changes, cite = append(changes, change{"appendfsync", "everysec"}), append(cite, "appendfsync")
	}
	if v.on("no-appendfsync-on-rewrite") {
		changes, cite = append(changes, change{"no-appendfsync-on-rewrite", "no"}), append(cite, "no-appendfsync-on-rewrite")
	}
	if changes != nil {
		v.report(finding{
			message: "The AOF is not always flushed, so a power cut can lose about 30 seconds of writes.", cite: cite,
			commands: v.set(changes...),
		})
	}
}

func rewriteDisabled(v *view) {
	if v.aof() && v.number("auto-aof-rewrite-percentage") == 0 {
		v.report(finding{
			message:  "The AOF is never rewritten, so it grows until the disk is full.",
			cite:     []string{"auto-aof-rewrite-percentage", "aof_current_size"},
			commands: v.set(change{"auto-aof-rewrite-percentage", "100"}),
		})
	}
}

func volatileDir(v *view) {
	if c := v.node.Container; c != nil && c.Storage != serverinfo.StorageUnknown {
		containerDir(v)
		return
	}
	dir := path.Clean(v.setting("dir")) + "/"
	under := func(root string) bool { return strings.HasPrefix(dir, root) }
	if !slices.ContainsFunc([]string{"/tmp/", "/private/tmp/", "/dev/shm/", "/run/", "/var/run/"}, under) || !v.persists() {
		switch c := v.node.Container; {
		case c == nil || !v.persists():
		case c.ConfigMapOnly:
			v.needs("a ConfigMap does not show whether dir is on a volume")
		default:
			v.withheld("the file does not show whether dir is on a volume: write out dir and the volume's path")
		}
		return
	}
	moveDir := write("Write this at the end of "+v.settingsFile()+", then restart:", "dir <new directory>")
	if v.declared() != nil {
		moveDir = slices.Concat(v.keepLines("dir <new directory>"), say("Replace the container."))
	}
	v.report(finding{
		message: "The data files are in a directory that may not survive a reboot.", cite: []string{"dir"},
		commands: slices.Concat(
			say("If a replica has a lasting dir, fail over to it instead of these steps. Otherwise stop all writers."),
			v.runNow("BGSAVE"), awaitSnapshot,
			say("Copy all of dir to a lasting volume while the server still runs: stopping it may erase dir."),
			moveDir),
	})
}
