package audit

import (
	"fmt"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

const replicaBuffers = "replica-buffers-large"

func bufferChecks() []check {
	const much = " 20% of used_memory and at least 4 MiB."
	return []check{{
		Rule: rule.Rule{
			ID: "client-buffers-large", Title: "Clients hold much of the memory", HoldsMemory: true,
			Trigger: "Client buffers take" + much,
			Why:     "Unread replies count against maxmemory, so keys are evicted or writes refused. Deleting keys does not help.",
			Fix: "Close the connection of the client that does not read: no key is lost. " +
				"Stop its program too, or it may connect again.",
		},
		grade: always(medium), judge: largeClientBuffers,
	}, {
		Rule: rule.Rule{
			ID: replicaBuffers, Title: "Writes are piling up for a replica", HoldsMemory: true,
			Trigger: "Writes that replicas have not read take" + much,
			Why:     "Most of this does not count against maxmemory, so the machine can run out of RAM.",
			Fix: "Check whether the replica is loading, blocked, or on a slow link. " +
				"Closing its connection frees the memory, but it must then copy all data again.",
		},
		grade: always(medium), judge: largeReplicaBuffers,
	}, {
		Rule: rule.Rule{
			ID: "script-cache-large", Title: "Scripts hold much of the memory", HoldsMemory: true,
			Trigger: "Scripts and functions take" + much,
			Why: "The server keeps each different script. " +
				"An application that writes values into the script's text sends a new one with every call.",
			Fix: "Pass values in KEYS and ARGV. Then empty the script cache.",
		},
		grade: always(medium), judge: largeScripts,
	}}
}

// isMuch reports whether bytes are a notable part of the node's memory.
func (v *view) isMuch(bytes int64) bool {
	return bytes >= serverinfo.NotableBuffers && bytes >= v.counter("used_memory")/5
}

// holdersOf names the clients, and gives the commands that disconnect them.
func holdersOf(clients serverinfo.Clients) (holders []rule.Holder, kills []string) {
	for _, client := range clients {
		holders = append(holders, rule.Holder{Client: &client})
		if client.Kind != serverinfo.ClientPrimary {
			kills = append(kills, client.KillCommand())
		}
	}
	return holders, kills
}

func largeClientBuffers(v *view) {
	v.counter("mem_clients_normal") // skips the rule if INFO does not have it
	clients, held := v.node.Clients.WithoutReplicas(), v.node.Info.ClientBytes()
	// INFO's figure lags, so it counts only where some clients are not in the list.
	listedAll := clients != nil && int64(len(v.node.Clients)) >= v.counter("connected_clients")*9/10
	if listedAll || clients.Bytes() > held {
		held = clients.Bytes()
	}
	// Valkey counts a reply that shares its memory with a key as the client's.
	rest := v.counter("used_memory")
	if totals := v.sizedTotals(); totals != nil && v.node.Product.Valkey {
		rest -= totals.bytes
	}
	held = min(held, rest)
	if !v.isMuch(held) {
		return
	}
	f := finding{
		message: fmt.Sprintf("Client buffers hold %s.", keyspace.FormatSize(held)), bytes: held,
		cite: []string{"used_memory", "connected_clients"},
	}
	if v.surely(func() bool { return v.fill() >= nearlyFull }) {
		f.grade = always(high)
	}
	switch largest := clients.Outstanding(); {
	case !listedAll && largest.Bytes() < held/2:
		f.message += " Not all clients could be listed."
		f.commands = run("See which clients have the largest tot-mem. The reply takes some memory itself:", "CLIENT LIST")
	case len(largest) == 0:
		f.message += fmt.Sprintf(" They are spread over %s.", wording.Plural(int64(len(clients)), "connection"))
		f.fix = "Pool connections, close those that leak, and read large replies in pages."
		f.commands = run("See who holds the connections:", "CLIENT LIST")
	default:
		var kills []string
		f.holders, kills = holdersOf(largest)
		why := "sends commands faster than the server runs them"
		if largest[0].Unread >= largest[0].Bytes/2 {
			why = "does not read its replies fast enough"
		}
		f.message += fmt.Sprintf(" The largest is %s. It %s.", f.holders[0], why)
		if kills != nil {
			f.commands = run("Close the connection. Its client loses the replies that it has not read:", kills...)
		}
		if largest[0].Kind == serverinfo.ClientMonitor {
			f.grade = always(high) // it grows with every command of every client
		}
	}
	v.report(f)
}

func largeReplicaBuffers(v *view) {
	// From Redis 7.0 on replicas share one buffer, and this counts what is beyond the backlog's size.
	held, replicas := v.counter("mem_clients_slaves"), v.node.Clients.Of(serverinfo.ClientReplica)
	if !v.isMuch(held) {
		return
	}
	if len(replicas) > 0 {
		held = max(held, replicas[0].Bytes)
	}
	f := finding{
		message: fmt.Sprintf("Replication buffers hold %s of writes that a replica has not read.", keyspace.FormatSize(held)), bytes: held,
		cite:     []string{"used_memory", "client-output-buffer-limit"},
		commands: run("See the state of the replicas:", "INFO replication"),
	}
	if behind := replicas.Outstanding(); len(behind) > 0 {
		var kills []string
		f.holders, kills = holdersOf(behind)
		f.message += fmt.Sprintf(" The slowest is %s.", f.holders[0])
		f.commands = slices.Concat(f.commands, run("Only if it is stuck, and not loading its first copy, close its connection:", kills[0]))
	}
	v.report(f)
}

func largeScripts(v *view) {
	all := v.counter("used_memory_scripts")
	held, _ := v.node.Info.ScriptBytes(v.node.Product)
	if !v.isMuch(held) {
		return
	}
	f := finding{
		message: fmt.Sprintf("The script cache holds %s in %s, which stay until they are flushed.",
			keyspace.FormatSize(held), wording.Plural(v.counter("number_of_cached_scripts"), "script")),
		bytes: held, cite: []string{"used_memory", "used_memory_scripts", "used_memory_lua"},
		commands: run("Empty the cache. A client that uses EVALSHA gets NOSCRIPT once, and must send its script again:", "SCRIPT FLUSH ASYNC"),
	}
	if functions, _ := v.node.Info.Int("used_memory_functions"); functions > all/2 {
		libraries, _ := v.node.Info.Int("number_of_libraries")
		f.message = fmt.Sprintf("Functions hold %s in %s, which stay until they are deleted.",
			keyspace.FormatSize(held), wording.Counted(libraries, "library", "libraries"))
		f.subject, f.fix = "functions", "Remove the libraries that are no longer called, each with FUNCTION DELETE."
		f.commands = run("See which libraries there are:", "FUNCTION LIST")
	}
	v.report(f)
}
