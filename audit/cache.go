package audit

import (
	"fmt"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func cacheChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "expiry-spike", Title: "Many keys expire together (cache avalanche)",
			Trigger: "1,000 keys or more, and 10% or more of those with a TTL, expire within one minute of the coming year. " +
				"Not if keys already expire at about that rate.",
			Why: "Their misses reach the database all at once, while removing them takes up to a quarter of the server's main thread.",
			Fix: "Add a random 10 to 20% to each TTL when it is set, and spread warm-up jobs over time.",
		},
		grade: grade{high, medium}, scope: wholeDeployment, judge: expirySpike,
	}, {
		Rule: rule.Rule{
			ID: "hit-ratio-low", Title: "Most reads miss (cache penetration)",
			Trigger: "Under half of at least 1,000 lookups found their key. " +
				"The lookups that scans of the keys have made, this tool's among them, are left out.",
			Why: "Each miss goes on to the database. Requests for things that do not exist are never cached, so they miss every time.",
			Fix: "Cache \"not found\" for a short time, and reject impossible ids or filter them with a Bloom filter. " +
				"If keys are evicted or expire early, add memory or lengthen TTLs.",
		},
		grade: grade{medium, low}, judge: hitRatio,
	}, {
		Rule: rule.Rule{
			ID: "hot-key-expiring", Title: "Hot keys are about to expire (cache breakdown)",
			Trigger: "Under an LFU policy, a key with an access counter of 24 or more (about 1,700 recent reads) expires within " +
				"10 minutes.",
			Why: "The moment it goes, all its readers miss together and each of them rebuilds it from the database.",
			Fix: "Refresh hot keys before they expire, or let one client rebuild under a lock while the others use the old value.",
		},
		grade: grade{medium, low}, scope: wholeDeployment, judge: hotKeys,
	}, {
		Rule: rule.Rule{
			ID: "expired-keys-lingering", Title: "Expired keys still take memory",
			Trigger: "Of 1,000 or more keys with a TTL, over 10% are past it: " +
				"by the server's estimate (expired_stale_perc), or by count in a dump.",
			Why: "The server removes expired keys within a time budget. " +
				"When it falls behind, dead keys fill memory that live ones need.",
			Fix: "Give expiry more of the CPU, and spread TTLs out. Any full scan also removes the expired keys that it meets.",
		},
		grade: always(low), judge: expiredKeys,
	}}
}

const fewKeys = 1000

const needsTime = "a dump does not tell when it was saved"

func expirySpike(v *view) {
	data := v.data(keyspace.FieldExpiry)
	p := data.expiries.peak()
	share := float64(p.keys.count) / float64(max(1, data.expiring))
	// A sample must show enough keys of its own for the share to mean something.
	if p.keys.count >= keyspace.SpikeKeys/10 && float64(p.keys.count)*data.scale >= keyspace.SpikeKeys && share >= keyspace.SpikeShare &&
		!data.expiries.steady(p) {
		v.report(finding{
			message: "Many keys expire within the same minute.", keys: &p.keys,
			evidence: []string{fmt.Sprintf("%s of the keys with a TTL, starting about %s after they were read", wording.Percent(share),
				wording.Duration(time.Duration(p.first)*slotLength))},
		})
	}
	if data.timeless {
		v.needs(needsTime)
	}
}

// scanLookups estimates how many of keyspace_hits come from scans, which ask a few
// questions about every key. Applications send some of the same commands, so each
// counts at most as often as keys were asked for their type or size.
func (v *view) scanLookups() (lookups int64) {
	calls := func(commands ...string) (sum int64) {
		for _, command := range commands {
			n, _ := v.node.Info.Items("cmdstat_" + command).Int("calls")
			sum += n
		}
		return sum
	}
	if calls("scan", "randomkey") == 0 {
		return 0
	}
	keysAsked := max(calls("type"), calls("memory", "memory|usage"))
	lookups = calls("type", "object", "object|encoding", "object|idletime", "object|freq")
	for _, question := range [][]string{
		{"pttl", "pexpiretime"}, {"strlen", "llen", "scard", "zcard", "hlen", "xlen", "arcount"}, {"xinfo", "xinfo|groups"}, {"xpending"},
	} {
		lookups += min(calls(question...), keysAsked)
	}
	return lookups
}

func hitRatio(v *view) {
	ofScans := min(v.scanLookups(), v.counter("keyspace_hits"))
	hits, misses := float64(v.counter("keyspace_hits")-ofScans), float64(v.counter("keyspace_misses"))
	if hits+misses < 1000 || hits >= misses {
		return
	}
	ratio := "hit ratio " + wording.Percent(hits/(hits+misses))
	if ofScans > 0 {
		ratio += ", without about " + wording.Plural(ofScans, "hit") + " from scans"
	}
	v.report(finding{
		message: "Most reads do not find their key.", evidence: []string{ratio},
		cite: []string{"keyspace_hits", "keyspace_misses", "evicted_keys", "uptime_in_seconds"},
	})
}

func hotKeys(v *view) {
	data := v.data(keyspace.FieldExpiry)
	if data.hot.count > 0 {
		v.report(finding{
			message: fmt.Sprintf("Heavily read keys expire within %s.", wording.Duration(expiresSoon)), keys: &data.hot,
			evidence: []string{fmt.Sprintf("the highest access counter is %d of 255", data.hot.heaviest())},
		})
	}
	switch {
	case data.timeless:
		v.needs(needsTime)
	case data.expiring > 0 && !data.counted:
		v.needs("needs access counters, which exist only under an LFU policy")
	}
	v.needsNone(data.countersUnread, "access counters", "+object|freq")
}

func expiredKeys(v *view) {
	f := finding{message: "Many keys are past their TTL and have not been removed yet.", cite: []string{"active-expire-effort"}}
	if effort, known := v.node.Settings.Int("active-expire-effort"); known && effort < 10 {
		f.commands = v.set(change{"active-expire-effort", fmt.Sprint(min(10, effort+3))})
	}
	// A live scan never sees an expired key, so only a dump can show them.
	if v.hasData() && v.Data.expired.count > 0 && v.Data.expiring >= fewKeys && v.Data.expired.count*10 > v.Data.expiring {
		if v.node == v.servers[0] {
			f.keys, f.evidence = &v.Data.expired,
				[]string{wording.Percent(float64(v.Data.expired.count)/float64(v.Data.expiring)) + " of the keys with a TTL in the dump"}
			v.report(f)
		}
		return
	}
	if v.node.Info == nil && v.node.Origin != serverinfo.OriginLive && v.hasData() && !v.data(keyspace.FieldExpiry).timeless {
		return
	}
	if v.ratio("expired_stale_perc") > 10 {
		if _, expiring := v.keys(); expiring >= fewKeys {
			f.cite = append(f.cite, "expired_stale_perc", "expired_time_cap_reached_count")
			v.report(f)
		}
	}
}
