package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

//go:generate go test . -run "TestGolden|TestRuleReference|TestReportsOfTheFirstRelease" -update

func newRulesCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "rules [ID]",
		Short: "List the rules, or explain one",
		Long: `List the rules, or explain one: what it finds, why that matters, and the fix.

If a policy changes a rule's severity, the list shows the changed one.`,
		Example: `  redisops rules
  redisops rules lock-without-ttl
  redisops rules --format json`,
		Args: wantArgs(0, 1, "at most one rule id"),
		ValidArgsFunction: func(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, r := range policy.AllRules() {
				ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Title))
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	})
	v.sourceArgs = 0
	v.addOutput(render.Table, render.JSON, render.CSV)
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		return run.Rules(ctx, q, v.flags.Arg(0))
	})
}
