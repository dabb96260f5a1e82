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
			Trigger: "The loaded dump would use more than maxmemory (medium from 97%).",
			Why:     "The server loads all of it, then refuses writes or evicts keys.",
			Fix: "Before you load it, raise maxmemory on a machine that has the RAM. " +
				"Or make it smaller: `redisops memory` shows what would save most.",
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
		v.needs("needs a whole dump too")
		return
	case v.node.Origin == serverinfo.OriginLive && v.Data.dumps > 1:
		v.needs("needs one dump, or one redis.conf for all shards")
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
