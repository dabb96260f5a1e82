package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redisops/audit"
	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/keydesign"
)

//go:generate go test . -run "TestGolden|TestRuleReference|TestReportsOfTheFirstRelease" -update

func allRules() []rule.Rule { return slices.Concat(keydesign.Rules(), audit.Rules()) }

// findRule ignores letter case. Its error names the rules that may have been meant.
func findRule(id string) (rule.Rule, error) {
	wanted := strings.ReplaceAll(strings.ToLower(id), "_", "-")
	var similar []string
	for _, r := range allRules() {
		if r.ID == wanted {
			return r, nil
		}
		if len(wanted) >= 3 && (strings.Contains(r.ID, wanted) || strings.HasPrefix(r.ID, wanted[:max(3, len(wanted)-2)])) {
			similar = append(similar, r.ID)
		}
	}
	if len(similar) > 0 {
		return rule.Rule{}, fmt.Errorf("no rule is called %q: did you mean %s?", id, strings.Join(similar, " or "))
	}
	return rule.Rule{}, fmt.Errorf("no rule is called %q: `redisops rules` lists them", id)
}

func newRulesCommand(s *streams) *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "rules [ID]",
		Short: "List the rules, or explain one",
		Long: `List the rules of lint and audit, or explain one: when it fires, why it matters
and how to fix it. Severities are those of the policy, if there is one.`,
		Example: `  redisops rules
  redisops rules lock-without-ttl
  redisops rules --format json`,
		Args: wantArgs(0, 1, "at most one rule id"),
		ValidArgsFunction: func(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, r := range allRules() {
				ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Title))
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error { return runRules(command, s, &output, args) },
	}
	output.register(command, report.Table, report.JSON, report.CSV)
	return command
}

func runRules(command *cobra.Command, s *streams, output *outputFlags, args []string) error {
	rules := allRules()
	if len(args) == 1 {
		found, err := findRule(args[0])
		if err != nil {
			return err
		}
		rules = []rule.Rule{found}
	}
	for i := range rules {
		if severity, set := policyOf(command).rules.Severities[rules[i].ID]; set {
			rules[i].Severity = severity
		}
	}
	outputs, err := output.open(s, nil)
	if err != nil {
		return err
	}
	defer outputs.discard()
	r := newReport(command, nil)
	r.Catalogue = &report.Catalogue{Rules: rules}
	return outputs.publish(r, 0)
}
