package rule

import "redisops/internal/pattern"

// MarkBaselined marks the findings that the baseline, an earlier run's, has too,
// and sorts them last. A finding that has become more severe counts as new.
//
// Patterns are first folded to the same degree, so that a family which has
// crossed a folding threshold since then is still known.
func (r *Result) MarkBaselined(baseline []Finding) {
	type kind struct{ rule, subject string }
	patterns := make(map[kind][2][]string)
	for run, findings := range [][]Finding{baseline, r.Findings} {
		for _, f := range PointersTo(findings) {
			runs := patterns[kind{f.Rule, f.Subject}]
			runs[run] = append(runs[run], f.Pattern)
			patterns[kind{f.Rule, f.Subject}] = runs
		}
	}
	common := make(map[kind]map[string]string, len(patterns))
	for k, runs := range patterns {
		common[k] = pattern.Common(runs[:]...)
	}
	identity := func(f *Finding) [3]string {
		return [3]string{f.Rule, f.Subject, common[kind{f.Rule, f.Subject}][f.Pattern]}
	}

	worst := make(map[[3]string]Severity)
	for i := range baseline {
		id := identity(&baseline[i])
		worst[id] = max(worst[id], baseline[i].Severity)
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Baselined = worst[identity(f)] >= f.Severity
	}
	r.Sort()
}
