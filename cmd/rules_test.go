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
	var page strings.Builder
	page.WriteString(`<!-- Generated from the rules by "go generate ./cmd". Do not edit. -->
# Rules

The rules of [lint](lint.md), [audit](audit.md) and [top](slow.md), with their usual severity. A [policy](policy.md) can change
or suppress any of them. ` + "`redisops rules` lists them, and `redisops rules ID` explains one.\n")
	group := ""
	for _, r := range policy.AllRules() {
		if r.Group != group {
			group = r.Group
			fmt.Fprintf(&page, "\n## %s\n", strings.ToUpper(group[:1])+group[1:])
		}
		fmt.Fprintf(&page, "\n### %s\n\n**%s** (%s). %s %s\n\n**Fix:** %s\n", r.ID, r.Title, r.Severity, r.Trigger, r.Why, r.Fix)
	}
	return page.String()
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
