package audit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func runtimeChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "encoding-threshold-extreme", Title: "A compact-encoding limit is extreme",
			Trigger: "A -max-listpack-entries setting is 0 or over 2,048, or a -max-listpack-value is over 1,024.",
			Why:     "Long listpacks are slow. Without listpacks, small collections take several times the memory.",
			Fix: "Use the default, unless you measured a gain. " +
				"Check for free memory first: keys over a lowered limit grow when they are next written.",
		},
		grade: always(low), judge: extremeEncodings,
	}, {
		Rule: rule.Rule{
			ID: fragmented, Title: "Memory is badly fragmented",
			HoldsMemory: true,
			Trigger:     "allocator_frag_ratio is over 1.5, and allocator_frag_bytes is over 100 MiB.",
			Why:         "The process takes far more RAM than maxmemory counts, so the kernel may kill it.",
			Fix:         "Turn activedefrag on. If the server refuses, fail over to a replica and restart this node.",
		},
		grade: always(medium), judge: fragmentation,
	}, {
		Rule: rule.Rule{
			ID: "maxclients-near-limit", Title: "Connections are running out",
			Trigger: "80% of maxclients are connected (medium if there is room now, but connections were often refused).",
			Why:     "At the limit, the server refuses every new connection, also yours.",
			Fix:     "Pool connections and look for leaks. Before you raise maxclients, raise the process's limit of open files.",
		},
		grade: always(high), judge: clientsNearLimit,
	}, {
		Rule: rule.Rule{
			ID: "io-threads-oversized", Title: "More I/O threads than spare cores",
			Trigger: "io-threads is above 1, and at least --cores.",
			Why:     "The threads compete with the main thread, so the server is slower.",
			Fix:     "Leave one core free. The change needs a restart.",
		},
		grade: always(low), judge: ioThreads,
	}}
}

func extremeEncodings(v *view) {
	v.setting("hash-max-listpack-entries") // every version has it; the set limits came with 7.2
	report := func(setting string, n int64, usual string) {
		steps := v.set(change{setting, usual})
		if n > 0 {
			steps = slices.Concat(say("Go on only if there is memory to spare: keys over the new limit grow when they are next "+
				"written or loaded."), steps)
		}
		v.report(finding{
			subject: setting, message: fmt.Sprintf("%s is %d, far from the default of %s.", v.nameOf(setting), n, usual),
			cite: []string{setting}, commands: steps,
		})
	}
	for _, kind := range [][2]string{{"hash", "512"}, {"set", "128"}, {"zset", "128"}} {
		entries, value := kind[0]+"-max-listpack-entries", kind[0]+"-max-listpack-value"
		if n, ok := v.node.Settings.Int(entries); ok && (n == 0 || n > 2048) {
			report(entries, n, kind[1])
		}
		if n, _ := v.node.Settings.Int(value); n > 1024 {
			report(value, n, "64")
		}
	}
}

// setIfAccepted is set for a change that the build or the machine may refuse.
func (v *view) setIfAccepted(c change) []string {
	if v.managed() {
		return v.set(c)
	}
	return slices.Concat(v.setNow(c), say("Stop here if the server refused that."), v.keep(c))
}

func fragmentation(v *view) {
	if v.ratio("allocator_frag_ratio") <= 1.5 || v.counter("allocator_frag_bytes") <= 100*mb {
		return
	}
	wasted := v.counter("allocator_frag_bytes")
	f := finding{
		message: fmt.Sprintf("Fragmentation wastes %s: the process takes %s of RAM, but needs only %s.", keyspace.FormatSize(wasted),
			keyspace.FormatSize(v.counter("used_memory_rss")), keyspace.FormatSize(v.counter("used_memory"))),
		bytes: wasted,
		cite:  []string{"allocator_frag_ratio", "allocator_frag_bytes", "activedefrag"},
	}
	if v.surely(func() bool { return v.on("activedefrag") }) {
		f.fix = "Active defragmentation is on: give it time, or more CPU with active-defrag-cycle-max."
	} else {
		f.commands = v.setIfAccepted(change{"activedefrag", "yes"}) // a build without it does not start with the line
	}
	v.report(f)
}

func clientsNearLimit(v *view) {
	f := finding{cite: []string{"connected_clients", "maxclients", "rejected_connections", "uptime_in_seconds"}}
	f.commands = run("See who holds the connections:", "CLIENT LIST")
	mayBeProtected := func() bool { return !v.surely(func() bool { return !v.on("protected-mode") || !v.defaultIsOpen() }) }
	switch {
	case v.counter("connected_clients")*5 >= v.number("maxclients")*4:
		f.message = "The server is close to its limit of connections."
		f.figure = wording.Plural(v.counter("connected_clients"), "client") + ", maxclients " + humanize.Comma(v.number("maxclients"))
		f.commands = append(f.commands, v.setIfAccepted(change{"maxclients", fmt.Sprint(2 * v.number("maxclients"))})...)
	case v.counter("rejected_connections") > 0 && v.fieldRecurs("rejected_connections") && (v.node.Remote || !mayBeProtected()):
		f.grade, f.message = always(medium), "The server has room for more clients now, but it refused some earlier."
		f.figure = wording.Plural(v.counter("rejected_connections"), "refused connection")
		f.commands = append(f.commands, v.resetCounters("When you have found the cause")...)
	default:
		return
	}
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
			message:  fmt.Sprintf("io-threads is %d, but the server has only %s.", threads, wording.Plural(int64(v.Cores), "core")),
			cite:     []string{"io-threads"},
			commands: v.setAtRestart(change{"io-threads", fmt.Sprint(max(1, v.Cores-1))}),
		})
	}
}
