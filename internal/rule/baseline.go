package rule

import "slices"

// MarkBaselined marks the findings that the baseline, an earlier run's, has too,
// and sorts them last. A finding that has become more severe counts as new.
func (r *Result) MarkBaselined(baseline []Finding) {
	type kind struct{ rule, subject string }
	known := make(map[kind][]Finding)
	for _, old := range baseline {
		known[kind{old.Rule, old.Subject}] = append(known[kind{old.Rule, old.Subject}], old)
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Baselined = slices.ContainsFunc(known[kind{f.Rule, f.Subject}], func(old Finding) bool {
			return old.Severity >= f.Severity && old.Pattern == f.Pattern
		})
	}
	r.Sort()
}
