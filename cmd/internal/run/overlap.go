package run

import (
	"cmp"
	"slices"

	"redisops/cmd/internal/policy"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// joinExplainedBigkeys keeps a problem from being told twice. Where another rule
// explains the keys of a bigkey finding, its finding stands for the two, with the
// higher severity.
func joinExplainedBigkeys(result *rule.Result) {
	explaining := map[string]bool{}
	for _, r := range policy.AllRules() {
		explaining[r.ID] = r.ExplainsBigkeys
	}
	var explanations, rest []rule.Finding
	for _, f := range result.Findings {
		if explaining[f.Rule] {
			explanations = append(explanations, f)
		}
	}
	if explanations == nil {
		return
	}
	explained := make([]int64, len(explanations)) // bytes of bigkeys, which an explanation may count already
	for _, f := range result.Findings {
		i := slices.IndexFunc(explanations, func(other rule.Finding) bool { return f.Rule == keydesign.BigkeyRule && explains(&other, &f) })
		if i >= 0 {
			joined := &explanations[i]
			joined.FirstSeverity = max(cmp.Or(joined.FirstSeverity, joined.Severity), cmp.Or(f.FirstSeverity, f.Severity))
			joined.Severity = max(joined.Severity, f.Severity)
			joined.Bytes = max(joined.Bytes, explained[i]+f.Bytes)
			explained[i] += f.Bytes
		} else if !explaining[f.Rule] {
			rest = append(rest, f)
		}
	}
	result.Findings = slices.Concat(rest, explanations)
	result.Sort()
}

// explains goes by the examples. A finding with any key that the audit does not
// name stays: it is better told twice than not at all.
func explains(audit, bigkeys *rule.Finding) bool {
	isUnnamed := func(key string) bool { return !slices.Contains(audit.Examples, key) }
	return len(bigkeys.Examples) > 0 && bigkeys.Count <= audit.Count && !slices.ContainsFunc(bigkeys.Examples, isUnnamed)
}
