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
			Trigger: "A framework's queue has 10,000 waiting jobs or more (high from 100,000).",
			Why:     "Jobs arrive faster than workers finish them, so the queue grows until memory is full.",
			Fix:     "Check that workers listen to this queue, then add more. Do not trim the list: that deletes jobs.",
		},
		grade: always(medium), scope: wholeDeployment, judge: queueBacklog,
	}, {
		Rule: rule.Rule{
			ID: "stream-untrimmed", Title: "A stream keeps growing",
			Detail: rule.InsideKey, ExplainsBigkeys: true, HoldsMemory: true,
			Trigger: "A stream holds 100,000 entries or more.",
			Why:     "Reading an entry does not remove it, so an untrimmed stream grows until memory is full.",
			Fix: "Use `redisops trim`, which keeps what any group has not read or acknowledged. " +
				"Then make the producers use XADD with MAXLEN ~ or MINID ~.",
		},
		grade: always(medium), scope: wholeDeployment, judge: untrimmedStreams,
	}, {
		Rule: rule.Rule{
			ID: "stream-pending-old", Title: "Stream entries were never acknowledged",
			Trigger: "A consumer group has a pending entry whose ID is over an hour old.",
			Why:     "Its consumer has probably stopped, and no other consumer gets the entry by itself.",
			Fix: "Let a working consumer take the entries with XAUTOCLAIM and process them. " +
				"Acknowledging them unprocessed loses the work.",
		},
		grade: grade{low, medium}, scope: wholeDeployment, judge: oldPending,
	}, {
		Rule: rule.Rule{
			ID: "pubsub-buffer-near-limit", Title: "A subscriber is falling behind",
			Trigger: "A subscriber's unread messages reach 80% of its buffer limit, or 32 MiB without one.",
			Why:     "At the limit it is disconnected, and those messages are lost.",
			Fix:     "Make the subscriber read faster. Use a stream for messages that must not be lost.",
		},
		grade: grade{medium, high}, judge: slowSubscribers,
	}}
}

func queueBacklog(v *view) {
	queues := v.data(keyspace.FieldType | keyspace.FieldLength).longQueues
	for _, framework := range slices.Sorted(maps.Keys(queues)) {
		keys := queues[framework]
		key, size := keys.sentence("A queue", "waiting "+framework+" job", "waiting "+framework+" jobs")
		f := finding{
			subject: framework, keys: &keys.tally, notes: keys.lengths("job", "jobs"), bytes: keys.bytes,
			key: key, message: size,
			fix:      "Check that workers are running and listen to this queue. " + keys.owner.Advice(),
			commands: run("See whether it grows. Run this twice, a minute apart:", keys.onHeaviest("LLEN")...),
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
		key, size := keys.sentence("A stream", "entry", "entries")
		heldBack, holders := rule.HeldBack(keys.longest.Stream.Slowest)
		f := finding{
			keys: &keys.tally, notes: keys.lengths("entry", "entries"), bytes: keys.bytes, holders: holders,
			key: key, message: size + heldBack,
			commands: run("See how far each group has read:", keys.onHeaviest("XINFO GROUPS")...),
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
			message: wording.Counted(keys.count, "stream has", "streams have") + " entries that were delivered but never acknowledged.",
			figure:  "up to " + wording.Seconds(keys.heaviest()) + " old; limit " + wording.Duration(stalePending), keys: keys,
			commands: run("See which groups have pending entries:", keys.onHeaviest("XINFO GROUPS")...),
		})
	}
	if data.timeless {
		v.needs(needsTime)
	}
	v.needsNone(data.pendingUnread, "the pending entries of streams", "+xinfo|groups +xpending")
	if data.agelessPending > 0 {
		v.needs(fmt.Sprintf("the IDs of %s are not times, so the age of pending entries is unknown",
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
			message: "Subscribers read their messages too slowly.", cite: []string{"client-output-buffer-limit"},
			figure:   fmt.Sprintf("%s with up to %s unread", wording.Plural(behind, "subscriber"), keyspace.FormatSize(most)),
			commands: run("See who is behind. omem is what each has not read, in bytes:", "CLIENT LIST TYPE pubsub"),
		})
	}
}
