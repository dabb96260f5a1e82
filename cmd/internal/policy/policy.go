// Package policy reads the file in which a team states its limits, its patterns and
// its own judgement of the rules. Start at [Load]; [Draft] writes a first one.
package policy

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"redisops/audit"
	"redisops/bigkey"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/keydesign"
	"redisops/traffic"
)

// DefaultPath is looked for in the working directory only.
const DefaultPath = "redisops.toml"

// Policy is what a run is judged by. A copy may be changed, as flags do, but not
// its lists and maps.
type Policy struct {
	// Path is empty if there is no file.
	Path string
	// Declared are the patterns that Design.Contracts belong to, by index.
	Declared []*pattern.Pattern
	Design   keydesign.Config
	Rules    rule.Policy
	Workload audit.Workload
	// AllowSkipped accepts the rules whose inputs a server refuses to give.
	AllowSkipped bool
}

// Default is the policy of a run without a file.
func Default() Policy { return Policy{Design: keydesign.DefaultConfig()} }

// Load reads the policy at path.
func Load(path string) (Policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return Policy{}, fmt.Errorf("cannot read the policy: %w; name another with --policy, or give --policy none", err)
	}
	defer file.Close()
	p, err := read(file)
	if err != nil {
		return Policy{}, fmt.Errorf("policy %s: %w", path, err)
	}
	p.Path = path
	return *p, nil
}

// AllRules lists every rule that a policy may name.
func AllRules() []rule.Rule {
	return slices.Concat(keydesign.Rules(), bigkey.Rules(), audit.Rules(), traffic.Rules())
}

// retiredRule may stand in a policy, where it has no effect.
const retiredRule = bigkey.SavingSmallStrings

var errRetiredRule = errors.New(retiredRule + " is not a rule: it is a kind of saving, which `redisops memory` and `check` list")

// FindRule ignores letter case. Its error names the rules that may have been meant.
func FindRule(id string) (rule.Rule, error) {
	wanted := strings.ReplaceAll(strings.ToLower(id), "_", "-")
	if wanted == retiredRule {
		return rule.Rule{}, errRetiredRule
	}
	var similar []string
	for _, r := range AllRules() {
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
