package run

import (
	"cmp"
	"context"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/rule"
)

// Rules lists the rules as the policy grades them, or only the one of an id that is not empty.
func Rules(ctx context.Context, q Request, id string) (*render.Report, error) {
	return q.run(ctx, "rules", func(j *job) error {
		rules := policy.AllRules()
		if id != "" {
			found, err := policy.FindRule(id)
			if err != nil {
				return err
			}
			rules = []rule.Rule{found}
		}
		for i := range rules {
			rules[i].Severity = cmp.Or(j.Policy.Rules.Severities[rules[i].ID], rules[i].Severity)
		}
		j.report.Catalogue = &render.Catalogue{Rules: rules}
		return nil
	})
}
