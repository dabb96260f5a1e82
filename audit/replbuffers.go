package audit

import (
	"fmt"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

const backlogSize = "repl-backlog-size"

func replicationBufferChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "repl-backlog-small", Title: "A short outage costs a full synchronisation",
			Trigger: "A primary's replication backlog holds under 60 seconds of writes.",
			Why:     "A replica that is away for longer must copy all data again.",
			Fix:     "Make the backlog twice as large as the writes of the longest outage that you expect.",
		},
		grade: grade{low, medium}, judge: backlogSmall,
	}, {
		Rule: rule.Rule{
			ID: "repl-backlog-crowds-maxmemory", Title: "The backlog takes memory from the keys",
			HoldsMemory: true,
			Trigger:     "repl-backlog-size is over 25% of maxmemory (critical from 100%).",
			Why:         "The backlog counts against maxmemory, so keys are evicted or writes refused as it fills.",
			Fix:         "Shrink the backlog, or raise maxmemory.",
		},
		grade: always(medium), hiddenBy: []string{tooSmall}, judge: backlogCrowds,
	}, {
		Rule: rule.Rule{
			ID: "replica-buffer-limit-low", Title: "Replicas can be dropped while they synchronise",
			Trigger: "The replicas' hard output limit is under 64 MiB, or full synchronisations repeat during --resample.",
			Why:     "If the writes during a full synchronisation go over the limit, the replica starts again, possibly for ever.",
			Fix:     "Raise the replica class of client-output-buffer-limit above the writes of one full synchronisation.",
		},
		grade: grade{medium, high}, judge: replicaBufferLow,
	}}
}

// writeRate is the replication stream's bytes a second.
func (v *view) writeRate() float64 {
	if rise, seconds, ok := v.growth("master_repl_offset"); ok && seconds >= 1 {
		return float64(rise) / seconds
	}
	// The offset outlives restarts and failovers, so the bytes received bound it.
	written := min(v.counter("master_repl_offset"), v.counter("total_net_input_bytes"))
	return float64(written) / float64(max(60, v.counter("uptime_in_seconds")))
}

func backlogSmall(v *view) {
	if !v.hasReplicas() {
		return
	}
	size, minute := v.number(backlogSize), int64(60*v.writeRate())
	if minute <= size {
		return // sync_partial_err alone proves nothing: a restart or a REPLICAOF raises it too
	}
	f := finding{
		message: "The replication backlog holds less than a minute of writes.",
		cite:    []string{backlogSize, "sync_partial_err", "uptime_in_seconds"},
		figure:  keyspace.FormatSize(minute) + " of writes a minute, backlog " + keyspace.FormatSize(size),
	}
	wanted := roundUp(2 * minute)
	f.commands = v.set(change{backlogSize, confSize(wanted)})
	if v.limit() == 0 {
		f.commands = slices.Concat(say("Go on only if the machine or container has %s of RAM to spare.", keyspace.FormatSize(wanted)),
			f.commands)
	}
	if v.limit() > 0 && (wanted > v.limit()/4 || v.used()+wanted-size > v.limit()) {
		f.commands = say("A backlog of %s would leave too little memory for the keys. Raise maxmemory first, then audit again.", confSize(wanted))
	}
	v.report(f)
}

func backlogCrowds(v *view) {
	if v.limit() == 0 || v.number(backlogSize) <= v.limit()/4 || !v.replicates() {
		return
	}
	share := float64(v.number(backlogSize)) / float64(v.limit())
	f := finding{
		message: fmt.Sprintf("The replication backlog can take %s of maxmemory.", wording.Percent(share)),
		cite:    []string{backlogSize, "maxmemory"}, commands: v.set(change{backlogSize, fmt.Sprintf("%dkb", v.limit()/10/1024)}),
	}
	held, _ := v.node.Info.Int("mem_replication_backlog")
	f.bytes = min(held, v.number(backlogSize)) // the rest waits for a replica
	if share >= 1 {
		f.grade = always(critical)
	}
	v.report(f)
}

func replicaBufferLow(v *view) {
	if v.surely(func() bool { return !v.hasReplicas() }) && v.node.Later == nil {
		return
	}
	replicas, _ := v.node.Later.Int("connected_slaves")
	if rise, _, ok := v.growth("sync_full"); ok && rise > max(1, replicas) { // each new replica needs one
		v.report(finding{
			subject: "sync_full", message: "Replicas keep starting full synchronisations.",
			cite: []string{"sync_full", "client-output-buffer-limit"}, commands: run("See the state of the replicas:", "INFO replication"),
		})
	}
	hard, wanted := v.bufferLimit("slave").hard, int64(64*mb)
	if !v.node.Product.AtLeast(7, 0) { // later versions lift the limit to the backlog's size
		wanted = max(wanted, v.number(backlogSize))
	}
	if hard == 0 || hard >= wanted || v.node.Info == nil && !v.replicates() || v.node.Info != nil && !v.hasReplicas() {
		return
	}
	raised := max(256*mb, roundUp(2*wanted))
	v.report(finding{
		message:  fmt.Sprintf("A replica is disconnected as soon as %s of writes wait for it.", keyspace.FormatSize(hard)),
		cite:     []string{"client-output-buffer-limit", backlogSize},
		commands: v.set(change{"client-output-buffer-limit", fmt.Sprintf("replica %s %s 60", confSize(raised), confSize(raised/4))}),
	})
}
