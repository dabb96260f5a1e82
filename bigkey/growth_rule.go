package bigkey

import (
	"fmt"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

var growthRule = rule.Rule{
	ID: "growth", Group: "growth", Severity: rule.High, Topic: rule.AboutDesign,
	Title:   "The keys grew by more than allowed",
	Trigger: "In `diff`, the memory of all keys grew by more than `--max-growth`.",
	Why:     "Unplanned growth fills the server, which then evicts keys or refuses writes.",
	Fix: "Give a TTL to the keys of the pattern that grew most, or trim them. " +
		"If the growth is expected, raise `--max-growth`.",
}

// Rules returns the rule on growth.
func Rules() []rule.Rule { return []rule.Rule{growthRule} }

// Judge holds the growth against a limit, and records the outcome in g.Limit. Figures
// that cannot decide it leave the rule skipped, so that no gate passes on them.
func (g *Growth) Judge(limit GrowthLimit) rule.Result {
	g.Limit = &limit
	unchecked := func(why string) rule.Result {
		skipped := rule.Skipped{Rule: growthRule.ID, Reason: "--max-growth was not checked, because " + why, Refused: !g.partial}
		return rule.Result{Skipped: []rule.Skipped{skipped}}
	}
	grown := g.Total.BytesDelta
	switch {
	case g.partial:
		return unchecked("the old or the new keys were not all read")
	case g.otherSelection:
		return unchecked("the old and the new keys were read with different filters")
	case grown == nil:
		return unchecked("the size of some keys is unknown")
	case limit.allows(*grown-g.doubtful, g.Total.Old) && !limit.allows(*grown, g.Total.Old):
		return unchecked("a dump and a server give different sizes for the same keys: compare two dumps, or two readings of the server")
	}
	g.Limit.Exceeded = new(!limit.allows(*grown, g.Total.Old))
	if !*g.Limit.Exceeded {
		return rule.Result{Passed: []string{growthRule.ID}}
	}
	return rule.Result{Findings: []rule.Finding{{
		Rule: growthRule.ID, Severity: growthRule.Severity, Why: growthRule.Why, Fix: growthRule.Fix,
		Message: fmt.Sprintf("The keys grew by %s (limit %s)", keyspace.FormatSize(*grown), &limit),
		Count:   g.Total.New.Keys, Examples: []string{},
	}}}
}

// allows reports whether keys whose size is known may grow by so many bytes.
func (l *GrowthLimit) allows(grown int64, old keyspace.Amount) bool {
	if l.Bytes != nil {
		return grown <= *l.Bytes
	}
	return float64(grown)*100 <= *l.Percent*float64(*old.Bytes)
}
