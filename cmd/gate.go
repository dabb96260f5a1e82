package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
)

// gateFlags decide which findings of lint, audit and check count.
type gateFlags struct {
	baseline     string
	allowSkipped bool
}

func (f *gateFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.baseline, "baseline", "", "fail only on findings that this saved JSON `report` does not have")
	command.Flags().BoolVar(&f.allowSkipped, "allow-skipped", false, "do not exit 3 for rules whose inputs a server withholds")
}

// gate holds the policy's judgement and the baseline of one run.
type gate struct {
	policy rule.Policy
	// baseline is nil without --baseline.
	baseline     *report.Baseline
	path         string
	allowSkipped bool
	// lintsKeys says that the verb runs the rules whose findings have patterns.
	lintsKeys bool
}

// open reads the baseline before the work starts, so that a bad one costs no scan.
func (f *gateFlags) open(command *cobra.Command) (*gate, error) {
	g := &gate{policy: policyOf(command).rules, path: f.baseline, allowSkipped: f.allowSkipped, lintsKeys: command.Name() != "audit"}
	if !command.Flags().Changed("baseline") {
		return g, nil
	}
	if f.baseline == "" {
		return nil, errors.New("--baseline is empty, perhaps from an unset variable: name a report saved with --format json")
	}
	file, err := os.Open(f.baseline)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w; save one with `%s ... --output %s`", err, command.CommandPath(), "baseline.json")
	}
	defer file.Close()
	if g.baseline, err = report.LoadBaseline(file); err != nil {
		return nil, fmt.Errorf("baseline %s: %w", f.baseline, err)
	}
	if g.baseline.Result == nil {
		return nil, fmt.Errorf("baseline %s has no findings section: save it with lint, audit or check", f.baseline)
	}
	// Masked patterns would hide new findings that look alike, and miss old ones.
	if g.baseline.Redacted {
		return nil, fmt.Errorf("baseline %s is redacted, so its findings cannot be recognised: save one without --redact; later runs may still use --redact", f.baseline)
	}
	return g, nil
}

// judge grades, suppresses, baselines and sorts the report's findings. Rules that
// a server kept from being judged make the report partial.
func (g *gate) judge(r *report.Report) {
	if r.Refused() && !g.allowSkipped {
		r.AddGap("a server withheld what some rules need: grant it, or accept that with --allow-skipped")
	}
	r.Apply(g.policy, r.Started)
	for i, s := range g.policy.Suppressions {
		if s.Expired(r.Started) {
			r.Notes = append(r.Notes, fmt.Sprintf("A suppression of %s ended on %s: renew or remove it.", s.Rule, s.Expires.AddDate(0, 0, -1).Format(time.DateOnly)))
		} else if g.judged(r, s.Rule) && readEverything(&r.Header) && !r.Matched(s) {
			// Its pattern is not quoted: it may hold a key name, and the report may be redacted.
			r.Notes = append(r.Notes, fmt.Sprintf("Suppression %d of the policy (rule %s) matched nothing: correct or remove it.", i+1, s.Rule))
		}
	}
	if g.baseline == nil {
		return
	}
	r.MarkBaselined(g.baseline.Known)
	note := "Compared with the baseline " + g.path
	if limits := baselineLimits(&g.baseline.Header); len(limits) > 0 {
		note += ", which is " + strings.Join(limits, " and ") + ": findings that it missed count as new"
	}
	r.Notes = append(r.Notes, note+".")
}

func (g *gate) judged(r *report.Report, id string) bool {
	return id == rule.AnyRule && g.lintsKeys || r.Judged(id)
}

// readEverything reports whether nothing shows that the run left keys out.
func readEverything(h *report.Header) bool {
	return len(baselineLimits(h)) == 0 && !slices.ContainsFunc(h.Sources, func(shard *keyspace.Shard) bool {
		isList := shard.Kind != keyspace.KindDump && shard.Kind != keyspace.KindServer
		return isList || shard.OnlyDB != nil || shard.Cluster && len(h.Sources) == 1
	})
}

func baselineLimits(h *report.Header) (limits []string) {
	add := func(applies bool, limit string) {
		if applies {
			limits = append(limits, limit)
		}
	}
	add(!h.Complete, "partial")
	add(h.Sampled, "sampled")
	add(!h.Selection.IsZero(), "filtered")
	return limits
}
