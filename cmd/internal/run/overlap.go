package run

import (
	"slices"

	"redisops/cmd/internal/policy"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// combine joins the results of lint and audit on the same keys, so that no
// problem is in both. Where the audit explains lint's bigkeys, its finding stands
// for the two, with the higher severity. It reuses the arguments' lists, which may
// be long.
func combine(lint, audit rule.Result) rule.Result {
	explaining := map[string]bool{}
	for _, r := range policy.AllRules() {
		explaining[r.ID] = r.ExplainsBigkeys
	}
	unexplained := slices.DeleteFunc(lint.Findings, func(f rule.Finding) bool {
		i := slices.IndexFunc(audit.Findings, func(other rule.Finding) bool {
			return f.Rule == keydesign.BigkeyRule && explaining[other.Rule] && explains(&other, &f)
		})
		if i >= 0 {
			audit.Findings[i].Severity = max(audit.Findings[i].Severity, f.Severity)
		}
		return i >= 0
	})
	if unexplained == nil {
		unexplained = []rule.Finding{} // not null in JSON
	}
	return rule.Result{
		Findings: slices.Insert(unexplained, 0, audit.Findings...),
		Skipped:  append(append([]rule.Skipped{}, audit.Skipped...), lint.Skipped...),
		Passed:   slices.Concat(audit.Passed, lint.Passed),
	}
}

// explains goes by the examples. A finding with any key that the audit does not
// name stays: it is better told twice than not at all.
func explains(audit, bigkeys *rule.Finding) bool {
	isUnnamed := func(key string) bool { return !slices.Contains(audit.Examples, key) }
	return len(bigkeys.Examples) > 0 && bigkeys.Count <= audit.Count && !slices.ContainsFunc(bigkeys.Examples, isUnnamed)
}
