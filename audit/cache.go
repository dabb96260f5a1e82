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
			Trigger: "At least 1,000 keys, and 10% of those with a TTL, expire within one minute.",
			Why:     "Their readers all go to the database at once.",
			Fix:     "Add a random 10 to 20% to each TTL, and spread warm-up jobs over time.",
		},
		grade: grade{high, medium}, scope: wholeDeployment, judge: expirySpike,
	}, {
		Rule: rule.Rule{
			ID: "hit-ratio-low", Title: "Most reads miss (cache penetration)",
			Trigger: "Under half of at least 1,000 reads found their key, not counting scans.",
			Why:     "Each miss goes to the database.",
			Fix: "Cache \"not found\" for a short time, and reject impossible ids. " +
				"If keys are evicted or expire early, add memory or use longer TTLs.",
		},
		grade: grade{medium, low}, judge: hitRatio,
	}, {
		Rule: rule.Rule{
			ID: "hot-key-expiring", Title: "Hot keys are about to expire (cache breakdown)",
			Trigger: "Under an LFU policy, a key with about 1,700 recent reads expires within 10 minutes.",
			Why:     "When it expires, all its readers rebuild it from the database at once.",
			Fix:     "Refresh hot keys before they expire, or let only one client rebuild them, under a lock.",
		},
		grade: grade{medium, low}, scope: wholeDeployment, judge: hotKeys,
	}, {
		Rule: rule.Rule{
			ID: "expired-keys-lingering", Title: "Expired keys still take memory",
			Trigger: "Of 1,000 or more keys with a TTL, over 10% have expired but are still there.",
			Why:     "They take memory that other keys need.",
			Fix:     "Raise active-expire-effort, and spread the TTLs over time. A full scan also removes expired keys.",
		},
		grade: always(low), judge: expiredKeys,
	}}
}

const fewKeys = 1000

const needsTime = "the dump does not say when it was saved"

func expirySpike(v *view) {
	data := v.data(keyspace.FieldExpiry)
	p := data.expiries.peak()
	share := float64(p.keys.count) / float64(max(1, data.expiring))
	// A sample must show enough keys of its own for the share to mean something.
	if p.keys.count >= keyspace.SpikeKeys/10 && float64(p.keys.count)*data.scale >= keyspace.SpikeKeys && share >= keyspace.SpikeShare &&
		!data.expiries.steady(p) {
		v.report(finding{
			message: "Many keys expire within the same minute.", figure: v.counted(&p.keys), keys: &p.keys,
			evidence: []string{fmt.Sprintf("they are %s of the keys with a TTL, and expire about %s after they were read", wording.Percent(share),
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
		ratio += ", not counting about " + wording.Plural(ofScans, "hit") + " from scans"
	}
	v.report(finding{
		message: "Most reads do not find their key.", figure: ratio,
		cite: []string{"keyspace_hits", "keyspace_misses", "evicted_keys", "uptime_in_seconds"},
	})
}

func hotKeys(v *view) {
	data := v.data(keyspace.FieldExpiry)
	if data.hot.count > 0 {
		v.report(finding{
			message: fmt.Sprintf("Keys that are read very often expire within %.0f minutes.", expiresSoon.Minutes()),
			figure:  v.counted(&data.hot), keys: &data.hot,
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
