package audit

import (
	"fmt"
	"maps"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func queueChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "queue-backlog", Title: "Jobs are piling up",
			Detail: rule.InsideKey, ExplainsBigkeys: true, HoldsMemory: true,
			Trigger: "A list of a known queue framework holds 10,000 waiting jobs or more. High from 100,000.",
			Why:     "Jobs arrive faster than they are done. They wait ever longer, and the queue grows until memory is full.",
			Fix: "Check that workers are running and listen to this queue, then add workers or slow the producers. " +
				"Trimming the list would discard jobs.",
		},
		grade: always(medium), scope: wholeDeployment, judge: queueBacklog,
	}, {
		Rule: rule.Rule{
			ID: "stream-untrimmed", Title: "A stream keeps growing",
			Detail: rule.InsideKey, ExplainsBigkeys: true, HoldsMemory: true,
			Trigger: "A stream holds 100,000 entries or more.",
			Why:     "Reading and acknowledging an entry does not remove it, so a stream that nobody trims grows until memory is full.",
			Fix: "Trim it with `redisops trim`, which keeps what any group has not read or acknowledged. " +
				"Then let the producers cap it: XADD with MAXLEN ~ or MINID ~.",
		},
		grade: always(medium), scope: wholeDeployment, judge: untrimmedStreams,
	}, {
		Rule: rule.Rule{
			ID: "stream-pending-old", Title: "Stream entries were never acknowledged",
			Trigger: "A consumer group has a pending entry that was added an hour ago or more, going by its ID. " +
				"Not checked where IDs are not times.",
			Why: "A consumer took the entry and probably died. No other gets it unless it is claimed, so its work is never done.",
			Fix: "Have a working consumer take such entries over with XAUTOCLAIM and process them. " +
				"Acknowledging them unprocessed drops the work.",
		},
		grade: grade{low, medium}, scope: wholeDeployment, judge: oldPending,
	}, {
		Rule: rule.Rule{
			ID: "pubsub-buffer-near-limit", Title: "A subscriber is falling behind",
			Trigger: "A Pub/Sub client's unread messages reach 80% of the lower of its class's limits, or 32 MiB if there are none.",
			Why:     "At the limit the client is disconnected, and all that it has not read is lost: Pub/Sub keeps no copy.",
			Fix: "Make the subscriber read faster, or hand its work to other threads. " +
				"Messages that must not be lost belong in a stream.",
		},
		grade: grade{medium, high}, judge: slowSubscribers,
	}}
}

func queueBacklog(v *view) {
	queues := v.data(keyspace.FieldType | keyspace.FieldLength).longQueues
	for _, framework := range slices.Sorted(maps.Keys(queues)) {
		keys := queues[framework]
		f := finding{
			subject: framework, keys: &keys.tally, notes: keys.lengths("job", "jobs"), bytes: keys.bytes,
			message:  fmt.Sprintf("A %s queue has a backlog of %s.", framework, keys.size("job", "jobs", longCollection)),
			fix:      "Check that workers are running and listen to this queue. " + keys.owner.Advice(),
			commands: run("See whether it grows. Run this twice, a minute apart:", keys.inItsDatabase("LLEN "+keys.first())...),
		}
		if keys.heaviest() >= 10*longCollection {
			f.grade = always(high)
		}
		v.report(f)
	}
}

func untrimmedStreams(v *view) {
	streams := v.data(keyspace.FieldType | keyspace.FieldLength).longStreams
	for _, framework := range slices.Sorted(maps.Keys(streams)) {
		keys := streams[framework]
		heldBack, holders := rule.HeldBack(keys.longest.Stream.Slowest)
		f := finding{
			keys: &keys.tally, notes: keys.lengths("entry", "entries"), bytes: keys.bytes, holders: holders,
			message:  "A stream is not trimmed, and has " + keys.size("entry", "entries", longStream) + "." + heldBack,
			commands: run("See how far each group has read:", keys.inItsDatabase("XINFO GROUPS "+keys.first())...),
			remedies: rule.Trims(keys.longest.Name, keyspace.TypeStream, keys.longest.DB, longStream/10),
		}
		if holders != nil {
			f.fix = rule.FreeTheGroup + " " + v.check.Fix
		}
		if keys.owner.Managed() {
			f.subject, f.fix, f.commands, f.remedies = framework, keys.owner.Advice(), nil, nil
		}
		v.report(f)
	}
}

func oldPending(v *view) {
	data := v.data(keyspace.FieldType)
	if keys := &data.stalePending; keys.count > 0 {
		v.report(finding{
			message: "Streams have old entries that were delivered and never acknowledged.", keys: keys,
			evidence: []string{"the oldest was added " + wording.Seconds(keys.heaviest()) + " earlier"},
			commands: run("See which groups have pending entries:", "XINFO GROUPS "+keys.first()),
		})
	}
	if data.timeless {
		v.needs(needsTime)
	}
	v.needsNone(data.pendingUnread, "the pending entries of streams", "+xinfo|groups +xpending")
	if data.agelessPending > 0 {
		v.needs(fmt.Sprintf("the IDs of %s are not times, so they do not tell the age of pending entries",
			wording.Plural(data.agelessPending, "stream")))
	}
}

func slowSubscribers(v *view) {
	if v.node.Origin == serverinfo.OriginLive && len(v.node.Subscribers) == 0 && !v.node.Info.MayHaveSubscribers() {
		return
	}
	if !v.from(serverinfo.InputClients) || !slices.ContainsFunc(v.node.Subscribers, func(s serverinfo.Client) bool { return s.Unread > 0 }) {
		return
	}
	limits := v.bufferLimit("pubsub")
	near := int64(32 * mb)
	if set := slices.DeleteFunc([]int64{limits.hard, limits.soft}, func(n int64) bool { return n == 0 }); len(set) > 0 {
		near = slices.Min(set) / 5 * 4
	}
	var behind, most int64
	for _, subscriber := range v.node.Subscribers {
		if subscriber.Unread >= near {
			behind, most = behind+1, max(most, subscriber.Unread)
		}
	}
	if behind > 0 {
		v.report(finding{
			message: "Subscribers are not keeping up with their messages.", cite: []string{"client-output-buffer-limit"},
			evidence: []string{fmt.Sprintf("%s behind, by up to %s", wording.Plural(behind, "subscriber"), keyspace.FormatSize(most))},
			commands: run("See who is behind. omem is what each has not read, in bytes:", "CLIENT LIST TYPE pubsub"),
		})
	}
}
