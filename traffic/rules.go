package traffic

import (
	"cmp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"redisops/internal/activity"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// check is a rule beside its code.
type check struct {
	rule.Rule
	// needs are the parts without which the rule may miss something.
	needs []activity.Part
	// judge gives findings that have only what is particular to them. With no severity they get the rule's.
	judge func(a *analysis, n *node) []rule.Finding
}

func checks() []check { return slices.Concat(keyChecks(), commandChecks(), nodeChecks()) }

// Rules lists the rules that [Explain] applies.
func Rules() (rules []rule.Rule) {
	for _, c := range checks() {
		c.Group = "traffic"
		rules = append(rules, c.Rule)
	}
	return rules
}

func (a *analysis) judge() (result rule.Result) {
	for _, c := range checks() {
		var findings []rule.Finding
		for _, n := range a.nodes {
			for _, f := range c.judge(a, n) {
				f.Rule, f.Severity, f.Why, f.Fix = c.ID, cmp.Or(f.Severity, c.Severity), c.Why, cmp.Or(f.Fix, c.Fix)
				f.Nodes, f.Count, f.Examples = []string{n.Name}, 1, append([]string{}, f.Examples...)
				findings = merge(findings, f)
			}
		}
		result.Findings = append(result.Findings, findings...)
		if skipped, is := a.skipped(c); is {
			result.Skipped = append(result.Skipped, skipped)
		} else if len(findings) == 0 {
			result.Passed = append(result.Passed, c.ID)
		}
	}
	return result
}

// merge keeps one finding for each subject and pattern: the first of the worst.
func merge(findings []rule.Finding, f rule.Finding) []rule.Finding {
	const mostExamples = 3
	i := slices.IndexFunc(findings, func(other rule.Finding) bool { return other.Subject == f.Subject && other.Pattern == f.Pattern })
	if i < 0 {
		return append(findings, f)
	}
	kept := &findings[i]
	if f.Severity > kept.Severity {
		*kept, f = f, *kept
	}
	kept.Count += f.Count
	kept.Nodes, kept.Examples = union(kept.Nodes, f.Nodes), union(kept.Examples, f.Examples)
	kept.Examples = kept.Examples[:min(len(kept.Examples), mostExamples)]
	return findings
}

func union(list, more []string) []string {
	return append(list, slices.DeleteFunc(more, func(item string) bool { return slices.Contains(list, item) })...)
}

func (a *analysis) skipped(c check) (skipped rule.Skipped, is bool) {
	for _, u := range a.result.NotMeasured {
		if slices.Contains(c.needs, u.Part) && (!is || u.Refused && !skipped.Refused) {
			skipped, is = rule.Skipped{Rule: c.ID, Reason: u.Reason, Refused: u.Refused}, true
		}
	}
	byLFU := slices.IndexFunc(a.nodes, func(n *node) bool { return n.Keys.Route == activity.ByLFU })
	if !is && byLFU >= 0 && slices.Contains(c.needs, activity.HotKeys) {
		passed := activity.Join(a.nodes[byLFU].Keys.Passed)
		return rule.Skipped{Rule: c.ID, Reason: "LFU counters give no rates, and " + passed.Text, Refused: passed.Refused}, true
	}
	return skipped, is
}

// highIf is high, or else the rule's own severity.
func highIf(bad bool) rule.Severity {
	if bad {
		return rule.High
	}
	return 0
}

func one(f rule.Finding) []rule.Finding { return []rule.Finding{f} }

// perSecond words a rate, as in "1,200 calls a second".
func perSecond(rate float64, nouns string) string {
	if rate < 10 {
		return humanize.FtoaWithDigits(rate, 1) + " " + nouns + " a second"
	}
	return humanize.Comma(int64(rate+0.5)) + " " + nouns + " a second"
}

func duration(seconds float64) string {
	if seconds < 1e-3 {
		return "under 1ms"
	}
	return wording.Duration(time.Duration(seconds * float64(time.Second)))
}
