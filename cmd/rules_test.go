package cmd

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"redisops/cmd/internal/policy"
	"redisops/internal/redistest"
)

// ruleReference is the text of docs/rules.md.
func ruleReference() string {
	var index, entries strings.Builder
	group := ""
	for _, r := range policy.AllRules() {
		if r.Group != group {
			group = r.Group
			fmt.Fprintf(&entries, "\n## %s\n", strings.ToUpper(group[:1])+group[1:])
		}
		fmt.Fprintf(&index, "| %s | [`%s`](#%[2]s) | %s | %s |\n", r.Group, r.ID, r.Severity, strings.ReplaceAll(r.Title, "|", `\|`))
		fmt.Fprintf(&entries, "\n### %s\n\n%s (%s).\n\n- **Fires:** %s\n- **Why:** %s\n- **Fix:** %s\n", r.ID, r.Title, r.Severity, r.Trigger, r.Why, r.Fix)
	}
	return `<!-- Generated from the rules by "go generate ./cmd". Do not edit. -->
# Rules

The rules of [lint](lint.md), [audit](audit.md) and [top](slow.md); ` + "`redisops rules ID`" + ` prints the same text. The severity
given here is the usual one: a finding may be graded up or down, and a [policy](policy.md) can change or suppress it.

| Group | Rule | Severity | Title |
|---|---|---|---|
` + index.String() + entries.String()
}

func TestRuleReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	wantGolden(t, filepath.Join(redistest.ProjectRoot(), "docs", "rules.md"), []byte(ruleReference()))
}

func TestRuleIDsAreUnique(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, r := range policy.AllRules() {
		if seen[r.ID] {
			t.Errorf("two rules are called %s", r.ID)
		}
		seen[r.ID] = true
	}
}
