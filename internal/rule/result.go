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
	// Scale is that of the severities.
	Scale Scale `json:"severity_scale,omitempty"`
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
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Fails(threshold) })
}

// Fails reports whether the finding is outside the baseline, and at or above threshold.
func (f *Finding) Fails(threshold Severity) bool { return f.Severity >= threshold && !f.Baselined }

// Refused reports whether a server's refusal kept any rule from being judged.
func (r *Result) Refused() bool {
	return slices.ContainsFunc(r.Skipped, func(s Skipped) bool { return s.Refused })
}

// Split parts the findings that can fail the run from those in the baseline.
func (r *Result) Split() (fresh, baselined []*Finding) {
	for _, finding := range PointersTo(r.Findings) {
		if finding.Baselined {
			baselined = append(baselined, finding)
		} else {
			fresh = append(fresh, finding)
		}
	}
	return fresh, baselined
}

// PointersTo lets findings be regrouped without copies, which would be most of
// the memory of a large report.
func PointersTo(lists ...[]Finding) []*Finding {
	var pointers []*Finding
	for _, list := range lists {
		pointers = slices.Grow(pointers, len(list))
		for i := range list {
			pointers = append(pointers, &list[i])
		}
	}
	return pointers
}

// Group gathers the findings of one rule and severity at the place of the first.
func Group(list []*Finding) [][]*Finding {
	type kind struct {
		rule     string
		severity Severity
	}
	var groups [][]*Finding
	places := map[kind]int{}
	for _, f := range list {
		place, seen := places[kind{f.Rule, f.Severity}]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[kind{f.Rule, f.Severity}] = place
		}
		groups[place] = append(groups[place], f)
	}
	return groups
}
