package audit

import (
	"fmt"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func fitChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "dump-exceeds-maxmemory", Title: "The dump does not fit under maxmemory", Detail: rule.InMemory,
			Trigger: "A server that loads the dump would use more than maxmemory. Medium if it would use over 97% of it. " +
				"A cache that evicts may be up to 3% over.",
			Why: "A server loads the whole dump whatever its limit. Then it refuses writes, or evicts keys until it is within the limit.",
			Fix: "Before you load the dump, raise maxmemory well above its size, on a machine that has the RAM. " +
				"Otherwise make it smaller: `redisops memory` lists what would save most.",
		},
		grade: always(high), hiddenBy: []string{tooSmall}, judge: dumpExceedsLimit,
	}}
}

func dumpExceedsLimit(v *view) {
	if v.limit() == 0 {
		return
	}
	switch {
	case !v.hasData() || v.Data.largestDump == nil:
		v.needs("needs a whole dump beside the target")
		return
	case v.node.Origin == serverinfo.OriginLive && v.Data.dumps > 1:
		v.needs("needs one dump, or a redis.conf that holds for all shards")
		return
	}
	dump := v.Data.largestDump
	share := float64(dump.Fit.Used) / float64(v.limit())
	if share < 1-keyspace.FitMargin || share <= 1+keyspace.FitMargin && !v.store() && v.evicting() {
		return
	}
	f := finding{cite: []string{"maxmemory", "maxmemory-policy"}}
	problem := "does not fit"
	if share <= 1 {
		f.grade, problem = always(medium), "barely fits"
	}
	f.message = fmt.Sprintf("The dump %s: %s would use %s, and maxmemory is %s.",
		problem, dump.Model.Release.Series(), keyspace.FormatSize(dump.Fit.Used), keyspace.FormatSize(v.limit()))
	f.evidence = []string{fmt.Sprintf("%s needs %s of maxmemory", spell(dump.Name), wording.Percent(share))}
	v.report(f)
}
