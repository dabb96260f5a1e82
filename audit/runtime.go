package audit

import (
	"fmt"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

func runtimeChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "encoding-threshold-extreme", Title: "A compact-encoding limit is extreme",
			Trigger: "A hash, set or zset -max-listpack-entries is 0 or over 2,048, or a -max-listpack-value is over 1,024.",
			Why:     "A listpack is searched from its start, so a long one makes every access slow. Without listpacks, small collections take several times the memory.",
			Fix:     "Go back to the default unless you measured a gain. Keys over a lowered limit convert when next written and then need more memory, so check for room first.",
		},
		grade: always(low), judge: extremeEncodings,
	}, {
		Rule: rule.Rule{
			ID: "fragmentation-high", Title: "Memory is badly fragmented",
			Trigger: "allocator_frag_ratio is over 1.5 and allocator_frag_bytes is over 100 MiB.",
			Why:     "The process takes far more RAM than maxmemory counts, so it can be killed while it seems to have room.",
			Fix:     "Turn active defragmentation on. If the build refuses it, fail over to a replica and restart this node.",
		},
		grade: always(medium), judge: fragmentation,
	}, {
		Rule: rule.Rule{
			ID: "maxclients-near-limit", Title: "Connections are running out",
			Trigger: "80% of maxclients are connected, or rejected_connections is above 0.",
			Why:     "At the limit every new connection is refused, yours included.",
			Fix:     "Pool connections and look for leaks. To raise maxclients, raise the process's limit of open files first.",
		},
		grade: always(high), judge: clientsNearLimit,
	}, {
		Rule: rule.Rule{
			ID: "io-threads-oversized", Title: "More I/O threads than spare cores",
			Trigger: "io-threads is above 1, and at least the number of cores given with --cores.",
			Why:     "The threads compete with the main thread and with forked children, which makes the server slower.",
			Fix:     "Leave a core free. The setting takes effect at the next restart.",
		},
		grade: always(low), judge: ioThreads,
	}}
}

func extremeEncodings(v *view) {
	v.setting("hash-max-listpack-entries") // every version has it; the set limits came with 7.2
	for _, kind := range [][2]string{{"hash", "512"}, {"set", "128"}, {"zset", "128"}} {
		entries, value := kind[0]+"-max-listpack-entries", kind[0]+"-max-listpack-value"
		if n, ok := v.node.Settings.Int(entries); ok && (n == 0 || n > 2048) {
			v.report(finding{subject: entries, message: fmt.Sprintf("%s is %d, far from the default of %s.", v.nameOf(entries), n, kind[1]), cite: []string{entries}, commands: v.set(change{entries, kind[1]})})
		}
		if n, _ := v.node.Settings.Int(value); n > 1024 {
			v.report(finding{subject: value, message: fmt.Sprintf("%s is %d, far from the default of 64.", v.nameOf(value), n), cite: []string{value}, commands: v.set(change{value, "64"})})
		}
	}
}

func fragmentation(v *view) {
	if v.ratio("allocator_frag_ratio") <= 1.5 || v.counter("allocator_frag_bytes") <= 100*mb {
		return
	}
	f := finding{message: "Fragmentation wastes over a third of the allocator's memory.", cite: []string{"allocator_frag_ratio", "allocator_frag_bytes", "activedefrag"}}
	if v.surely(func() bool { return v.on("activedefrag") }) {
		f.fix = "Active defragmentation is on: give it time, or more CPU with active-defrag-cycle-max."
	} else {
		f.commands = v.set(change{"activedefrag", "yes"})
	}
	v.report(f)
}

func clientsNearLimit(v *view) {
	f := finding{cite: []string{"connected_clients", "maxclients", "rejected_connections", "uptime_in_seconds"}}
	switch {
	case v.counter("connected_clients")*5 >= v.number("maxclients")*4:
		f.message = "The server is close to its limit of connections."
	case v.counter("rejected_connections") > 0:
		f.message = "The server has turned connections away."
	default:
		return
	}
	f.commands = append([]string{"# see who holds the connections:", "CLIENT LIST"}, v.set(change{"maxclients", fmt.Sprint(2 * v.number("maxclients"))})...)
	v.report(f)
}

func ioThreads(v *view) {
	threads := v.number("io-threads")
	switch {
	case threads <= 1:
	case v.Cores == 0:
		v.needsFlag("needs the number of cores", "--cores")
	case threads >= int64(v.Cores):
		v.report(finding{
			message: fmt.Sprintf("%d I/O threads leave none of %s free.", threads, wording.Plural(int64(v.Cores), "core")), cite: []string{"io-threads"},
			commands: v.edit(change{"io-threads", fmt.Sprint(max(1, v.Cores-1))}),
		})
	}
}
