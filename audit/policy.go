package audit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func policyChecks() []check {
	hidden := []string{tooSmall}
	return []check{{
		Rule: rule.Rule{
			ID: "noeviction-on-cache", Title: "A cache that cannot evict",
			Trigger: "maxmemory is set, the policy is noeviction, and no queues were seen.",
			Why:     "When memory is full, every write fails, even if all keys have a TTL.",
			Fix:     "Move locks, queues and sessions to another server. Then use allkeys-lru or allkeys-lfu.",
		},
		grade: grade{high, silent}, hiddenBy: hidden, judge: noevictionOnCache,
	}, {
		Rule: rule.Rule{
			ID: "volatile-policy-without-ttl", Title: "A volatile policy with little to evict",
			Trigger: "The policy is volatile-*, and under 10% of the data has a TTL.",
			Why:     "The policy evicts only keys with a TTL. When those are gone, writes fail.",
			Fix:     "Give cached keys a TTL. Use allkeys-lru if every key can be rebuilt, and noeviction on a store.",
		},
		grade: grade{high, medium}, hiddenBy: hidden, judge: volatileWithoutTTL,
	}, {
		Rule: rule.Rule{
			ID: "allkeys-policy-on-store", Title: "Any key may be evicted from a store",
			Trigger: "maxmemory is set, and the policy is allkeys-*.",
			Why:     "When memory is full, the server deletes any key, even a whole queue, and no client gets an error.",
			Fix:     "Use noeviction, so that a full server refuses writes instead. Move cached keys to another server.",
		},
		grade: grade{silent, critical}, hiddenBy: hidden, judge: allkeysOnStore,
	}, {
		Rule: rule.Rule{
			ID: "locks-or-queues-evictable", Title: "Locks or queues can be evicted",
			Trigger: "The policy can evict keys that look like locks or queues.",
			Why:     "An evicted lock can be taken by a second owner, and an evicted queue loses its jobs.",
			Fix:     "Keep locks and queues on a server with noeviction.",
		},
		grade: grade{medium, high}, hiddenBy: hidden, judge: locksOrQueues,
	}, {
		Rule: rule.Rule{
			ID: "evictions-observed", Title: "Keys have been evicted",
			Trigger: "evicted_keys is above 0 (medium under a volatile policy, or if eviction is off now).",
			Why:     "On a store, an evicted key was the only copy.",
			Fix:     "Add memory and stop eviction. Then find out what was lost.",
		},
		grade: grade{info, critical}, hiddenBy: hidden, judge: evictionsObserved,
	}}
}

// queueReads lists the commandstats lines that show consumers of a queue.
func (v *view) queueReads() []string {
	var lines []string
	for _, command := range []string{"blpop", "brpop", "blmove", "brpoplpush", "blmpop", "bzpopmin", "xreadgroup"} {
		if v.calls(command) > 0 {
			lines = append(lines, "cmdstat_"+command)
		}
	}
	return lines
}

// holdsQueues reports whether the data or the commands show a job queue.
func (v *view) holdsQueues() bool {
	return v.Data != nil && v.Data.frameworkQueues || v.surely(func() bool { return len(v.queueReads()) > 0 })
}

// evictable is the share of the data that has a TTL, and its description. It
// goes by bytes where they were measured.
func (v *view) evictable() (float64, string) {
	if totals := v.sizedTotals(); totals != nil {
		share := float64(totals.expiringBytes) / float64(totals.bytes)
		return share, fmt.Sprintf("keys with a TTL take %s of %s", keyspace.FormatSize(totals.expiringBytes), keyspace.FormatSize(totals.bytes))
	}
	all, expiring := v.keys()
	share := float64(expiring) / float64(max(1, all))
	return share, fmt.Sprintf("%s of %s have a TTL", humanize.Comma(expiring), wording.Plural(all, "key"))
}

// littleToEvict reports whether a volatile policy will soon run out of candidates.
func (v *view) littleToEvict() bool {
	if !v.evictsTTLKeys() {
		return false
	}
	share, _ := v.evictable()
	return share < 0.10 && v.keyCount() > 0
}

func (v *view) keyCount() int64 {
	if totals := v.sizedTotals(); totals != nil && v.node.Info == nil {
		return totals.keys
	}
	all, _ := v.keys()
	return all
}

func (v *view) letEvict() []string {
	return slices.Concat(
		say("Go on only if every key here can be rebuilt: from then on, any of them may be evicted."),
		v.setMemory(change{"maxmemory-policy", "allkeys-lru"}))
}

// stopEviction makes room first, or a full server would refuse writes at once.
func (v *view) stopEviction() []string {
	if !v.store() {
		return say("Move what cannot be rebuilt to a server with noeviction. If it must stay here, this is a store: " +
			"audit it with --workload store.")
	}
	var room []string
	if v.surely(func() bool { return v.fill() >= nearlyFull }) {
		room = v.moreRoom()
	}
	return slices.Concat(room, say("After the next step, a full server refuses writes."),
		v.setMemory(change{"maxmemory-policy", "noeviction"}))
}

func noevictionOnCache(v *view) {
	if v.limit() > 0 && v.policy() == "noeviction" && !v.holdsQueues() {
		v.report(finding{
			message: "This cache never evicts, so writes fail once it is full.", cite: []string{"maxmemory-policy", "maxmemory"},
			commands: v.letEvict(),
		})
	}
}

func volatileWithoutTTL(v *view) {
	if !v.littleToEvict() || v.keyCount() < 100 {
		return
	}
	_, share := v.evictable()
	f := finding{
		message: fmt.Sprintf("The policy %s finds almost nothing to evict, so writes fail once memory is full.", spell(v.policy())),
		cite:    []string{"maxmemory-policy", "maxmemory"}, figure: share, commands: v.stopEviction(),
	}
	if !v.store() && !v.holdsQueues() {
		f.commands = v.letEvict()
	}
	if v.surely(func() bool { return v.fill() >= 0.90 }) {
		f.grade = grade{critical, medium}
	}
	v.report(f)
}

func allkeysOnStore(v *view) {
	if !v.evictsAnyKey() {
		return
	}
	f := finding{
		message: fmt.Sprintf("The policy %s deletes any key, without an error, once memory is full.", spell(v.policy())),
		cite:    []string{"maxmemory-policy", "maxmemory"}, commands: v.stopEviction(),
	}
	if !v.store() && v.aof() {
		f.grade, f.cite = always(medium), append(f.cite, "appendonly")
		f.message = "Any key may be evicted, although this cache keeps an AOF, so its data may matter."
	}
	v.report(f)
}

func locksOrQueues(v *view) {
	if !v.evicting() {
		return
	}
	cite := []string{"maxmemory-policy", "maxmemory"}
	if !v.hasData() {
		guessLocksOrQueues(v, cite)
		return
	}
	totals := v.ownTotals(keyspace.FieldType | keyspace.FieldExpiry)
	for _, kind := range []struct {
		subject string
		keys    *evictables
	}{{"locks", &totals.locks}, {"queues", &totals.queues}} {
		if keys := kind.keys.under(v); keys.count > 0 {
			v.report(finding{
				subject: kind.subject, message: fmt.Sprintf("The policy %s can evict keys that look like %s.", spell(v.policy()), kind.subject),
				cite: cite, keys: keys, commands: v.stopEviction(),
			})
		}
	}
}

func guessLocksOrQueues(v *view, cite []string) {
	switch {
	case v.evictsTTLKeys() && v.store():
		v.report(finding{
			subject: "locks", message: fmt.Sprintf("The policy %s can evict any key with a TTL, also locks and sessions.", spell(v.policy())),
			cite: cite, commands: v.stopEviction(),
		})
	case v.evictsAnyKey() && v.holdsQueues():
		v.report(finding{
			subject: "queues", message: fmt.Sprintf("Clients read queues here, and %s can evict them.", spell(v.policy())),
			cite: slices.Concat(cite, v.queueReads()), commands: v.stopEviction(),
		})
	default:
		v.data(0) // only the keys could tell, so the rule is skipped
	}
}

func evictionsObserved(v *view) {
	if v.counter("evicted_keys") == 0 {
		return
	}
	f := finding{
		message: "Keys have been evicted.", figure: wording.Plural(v.counter("evicted_keys"), "key") + " so far",
		cite: []string{"evicted_keys", "uptime_in_seconds", "maxmemory-policy"},
	}
	switch {
	case !v.store():
		f.fix = "No change is needed while the hit ratio is good. More memory means fewer evictions."
	case v.evicting():
		f.commands = slices.Concat(v.stopEviction(), v.resetCounters("When you have dealt with the lost keys"))
	default:
		f.grade, f.message = grade{info, medium}, "Keys were evicted earlier, but eviction is off now."
		f.commands = v.resetCounters("When you have dealt with the lost keys")
	}
	if v.evictsTTLKeys() {
		f.grade = grade{info, medium}
	}
	v.report(f)
}
