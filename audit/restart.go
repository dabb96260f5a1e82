package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

const (
	confInvalid  = "conf-invalid"
	aofByRestart = "aof-enable-by-restart"
)

func restartChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: aofByRestart, Title: "The next restart would lose all keys",
			Trigger: "The --conf file says appendonly yes, but the running server has no AOF.",
			Why:     "After a restart the server loads only the AOF, so it starts empty. Its next snapshot overwrites the good one.",
			Fix:     aofFix,
		},
		grade: grade{medium, critical}, judge: enableByRestart,
	}, {
		Rule: rule.Rule{
			ID: "config-drift", Title: "The file and the running server differ",
			Trigger: "The --conf file and the server differ in memory, persistence or replicaof settings (low for others).",
			Why:     "A restart undoes the running value, and the server may come back with old data or none.",
			Fix: "Write the running value into the file, unless the server's command line sets it. " +
				"If the file is right, change the running server first.",
		},
		grade: grade{medium, high}, judge: drift,
	}, {
		Rule: rule.Rule{
			ID: confInvalid, Title: "The file has a wrong line",
			Trigger: "The server would refuse a line (critical), drop a save line (high), or ignore a line (low).",
			Why:     "The mistake shows only at the next restart, when the server may stay down.",
			Fix:     "Correct the line. If the file is for another version, give --server-version.",
		},
		grade: always(critical), scope: eachFile, judge: invalidLines,
	}}
}

// file is a view of the file that the node would restart with; nil if there is none.
func (v *view) file() *view {
	if v.Conf == nil {
		v.needs("needs a server together with --conf FILE")
		return nil
	}
	if v.node != v.confOwner() {
		return nil
	}
	return v.of(v.Conf)
}

func (v *view) restartsEmpty(file *view) bool {
	if reason, unknown := file.node.Unknown["appendonly"]; unknown && !v.aof() {
		v.withheld(reason)
	}
	return file.aof() && !v.aof() && v.keyCount() > 0
}

func enableByRestart(v *view) {
	if file := v.file(); file != nil && v.restartsEmpty(file) {
		v.report(finding{
			message:  "The file turns the AOF on but the running server has none, so after a restart the server would be empty.",
			evidence: []string{"file: appendonly yes", "running: appendonly no", wording.Plural(v.keyCount(), "key")},
			place:    v.Conf.Settings["appendonly"].Place,
			commands: slices.Concat(say("Do not restart yet."), v.startAOF()),
		})
	}
}

// Settings that are compared between a file and a server, and between nodes. They
// are listed, rather than taken from the server, so that no secret can be printed.
var (
	vitalSettings = []string{"appendonly", "save", "maxmemory", "maxmemory-policy"}
	ownSettings   = []string{"dir", "dbfilename", "replicaof"}
	otherSettings = []string{
		"appendfsync", "no-appendfsync-on-rewrite", "auto-aof-rewrite-percentage", stopOnError,
		"maxmemory-clients", "maxmemory-samples", "client-output-buffer-limit", "maxclients", "timeout",
		"lazyfree-lazy-eviction", "lazyfree-lazy-expire", "lazyfree-lazy-server-del", "lazyfree-lazy-user-del", "replica-lazy-flush",
		"repl-backlog-size", "repl-timeout", "repl-ping-replica-period", "replica-read-only", "replica-ignore-maxmemory",
		"min-replicas-to-write", "min-replicas-max-lag", "cluster-require-full-coverage", "cluster-node-timeout",
		"hash-max-listpack-entries", "hash-max-listpack-value", "set-max-listpack-entries", "set-max-listpack-value",
		"zset-max-listpack-entries", "zset-max-listpack-value", "activedefrag", "notify-keyspace-events", "protected-mode",
	}
)

// comparable gives a setting in a form that is equal when the effect is.
func (v *view) comparable(setting string) string {
	switch setting {
	case "save":
		points := v.savePoints()
		slices.SortFunc(points, func(a, b savePoint) int {
			return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.changes, b.changes))
		})
		return fmt.Sprint(slices.Compact(points))
	case "dir":
		return path.Clean(v.setting("dir"))
	}
	return v.setting(setting)
}

// drifts reports whether a restart with file would change a setting.
func (v *view) drifts(file *view, setting string) bool {
	switch {
	case !file.hasSetting(setting):
		return false
	case setting == "dir" && !path.IsAbs(file.setting("dir")):
		return false // it depends on where the server is started
	case setting == "protected-mode" && file.node.Settings[setting].Default:
		return false // container images are built with another default
	case setting == "replicaof" && v.surely(v.clustered):
		return false // a cluster keeps roles in its own file
	}
	return v.comparable(setting) != file.comparable(setting)
}

func drift(v *view) {
	file := v.file()
	if file == nil {
		return
	}
	for _, setting := range slices.Concat(vitalSettings, ownSettings) {
		v.part(func() {
			if reason, unknown := file.node.Unknown[setting]; unknown {
				v.withheld(reason)
			}
			coveredElsewhere := setting == "appendonly" && v.surely(func() bool { return v.restartsEmpty(file) })
			if v.drifts(file, setting) && !coveredElsewhere {
				v.report(v.driftOf(file, setting))
			}
		})
	}
	for _, setting := range otherSettings {
		if v.surely(func() bool { return v.drifts(file, setting) }) {
			f := v.driftOf(file, setting)
			f.grade = always(low)
			v.report(f)
		}
	}
}

func (v *view) driftOf(file *view, setting string) finding {
	message := fmt.Sprintf("A restart would change %s from %s to %s.", setting, showValue(setting, v.setting(setting)),
		showValue(setting, file.setting(setting)))
	if setting == "appendonly" && v.aof() {
		message = "The AOF is on only in the running server. A restart would ignore it, and load the last snapshot or nothing."
	}
	return finding{
		subject: setting, message: message, commands: file.keep(change{setting, v.setting(setting)}),
		evidence: []string{"running: " + v.cite(setting), "file: " + file.cite(setting)},
		place:    cmp.Or(v.Conf.Settings[setting].Place, file.wholeFile()),
	}
}

// wholeFile is the place of what no line of the file sets.
func (v *view) wholeFile() serverinfo.Place {
	if v.node.Container != nil {
		return v.node.Container.Place
	}
	return serverinfo.Place{File: v.node.Name}
}

func invalidLines(v *view) {
	for _, problem := range v.node.Problems {
		// Baselines know the finding by this subject, so the wording of a problem's message must not change.
		f := finding{subject: strings.TrimSuffix(problem.Message, "."), message: problem.Message, fix: problem.Fix, place: problem.Place}
		switch problem.Kind {
		case serverinfo.ProblemFatal:
			f.evidence = []string{v.node.Product.Series() + " would not start"}
		case serverinfo.ProblemDroppedSave:
			f.grade, f.cite = grade{low, high}, []string{"save"}
		case serverinfo.ProblemUnknown, serverinfo.ProblemIgnored:
			f.grade = always(low)
		}
		v.report(f)
	}
}
