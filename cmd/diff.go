package cmd

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

func newDiffCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what grew between two dumps, servers or reports",
		Long: `Show what grew: memory and keys by pattern, and the keys that became big.

OLD and NEW are each a dump, a directory of dumps, a server, - for standard
input, or a JSON report saved by memory or check. Filters do not work on saved
reports.`,
		Example: `  redisops diff monday.rdb tuesday.rdb
  redisops diff backups/monday/ redis://localhost:6379
  redisops diff yesterday.json today.json --max-growth 10% --quiet`,
		Args: wantArgs(2, 2, "OLD and NEW: each a dump, a directory of dumps, a server or a saved JSON report"),
	})
	var maxGrowth growthValue
	v.flags.Var(&maxGrowth, "max-growth", "exit 1 if memory grew by more than this, such as 500mb or 10%")
	view := v.addView("show every change")
	v.addLimits()
	v.addOutput(documentFormats(render.Prometheus)...)
	v.addRedact()
	v.addFailOn(rule.Never, "; growth over --max-growth and a key that became big are high")
	v.addScan()
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		options := run.DiffOptions{View: *view, Limit: maxGrowth.limit}
		if options.Limit != nil && !v.flags.Changed("fail-on") {
			q.Gate.FailOn, options.OnlyGrowth = rule.High, true
		}
		r, err := run.Diff(ctx, q, options)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(out.destinations, destination.showsTable) {
			for _, difference := range r.Diff.Differences {
				s.warnf("NOT COMPARABLE: %s", difference)
			}
		}
		return out.publish(r)
	})
}

// growthValue is a flag that takes a size or a percentage.
type growthValue struct{ limit *bigkey.GrowthLimit }

func (v *growthValue) Type() string { return "amount" }

func (v *growthValue) String() string {
	if v.limit == nil {
		return ""
	}
	return v.limit.String()
}

func (v *growthValue) Set(text string) error {
	if number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%"); isPercent {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && percent >= 0 && !math.IsInf(percent, 0) {
			v.limit = &bigkey.GrowthLimit{Percent: &percent}
			return nil
		}
	} else if size, err := keyspace.ParseSize(text); err == nil {
		v.limit = &bigkey.GrowthLimit{Bytes: &size}
		return nil
	}
	return errors.New("use a size such as 500mb, or a percentage such as 10%")
}
