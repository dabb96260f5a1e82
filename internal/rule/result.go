package rule

import (
	"cmp"
	"slices"
)

// Result is the outcome of judging a set of rules.
type Result struct {
	Findings []Finding `json:"findings"`
	Skipped  []Skipped `json:"skipped"`
	// Suppressed holds the findings that the policy accepts.
	Suppressed []Finding `json:"suppressed,omitempty"`
	// Passed lists the rules that were judged and found nothing.
	Passed []string `json:"passed,omitempty"`
}

// Sort puts the worst findings first and baselined ones last, in an order that
// does not depend on the order they were found in.
func (r *Result) Sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(
			compareNewFirst(a, b),
			cmp.Compare(b.Severity, a.Severity),
			cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Pattern, b.Pattern),
			cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Message, b.Message),
		)
	})
}

func compareNewFirst(a, b Finding) int {
	switch {
	case a.Baselined == b.Baselined:
		return 0
	case a.Baselined:
		return 1
	}
	return -1
}

// Fails reports whether a finding outside the baseline is at or above threshold.
func (r *Result) Fails(threshold Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity >= threshold && !f.Baselined })
}

// Refused reports whether a server's refusal kept any rule from being judged.
func (r *Result) Refused() bool {
	return slices.ContainsFunc(r.Skipped, func(s Skipped) bool { return s.Refused })
}
