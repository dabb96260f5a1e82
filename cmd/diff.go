package cmd

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/internal/textfile"
)

// What the results of a diff count as for --fail-on.
const (
	growthSeverity    = rule.High
	becameBigSeverity = rule.Medium
)

type diffFlags struct {
	maxGrowth growthValue
	view      viewFlags
	limits    keyspace.Limits
	output    outputFlags
	scan      scanFlags
}

func newDiffCommand(s *streams) *cobra.Command {
	f := new(diffFlags)
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "What grew",
		Long: `Compare two readings of a keyspace: growth in keys and bytes by pattern, new and
vanished patterns, and keys that became big.

Each side is one source (a dump, a directory of dumps, - or a server), or a JSON
report saved by memory or check. Filters apply to sources only.`,
		Example: `  redisops diff monday.rdb tuesday.rdb
  redisops diff backups/monday/ redis://localhost:6379
  redisops diff yesterday.json today.json --max-growth 10% --quiet`,
		Args: wantArgs(2, 2, "OLD and NEW: each a dump, a directory of dumps, a server or a saved JSON report"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().Var(&f.maxGrowth, "max-growth", "exit 1 if the total grew by more than this, such as 500mb or 10%")
	f.view.register(command, "show every change")
	registerLimits(command, &f.limits)
	f.output.register(command, documentFormats(report.Prometheus)...)
	f.output.registerRedact(command)
	f.output.registerFailOn(command, rule.Never, fmt.Sprintf("; growth over --max-growth is %s, a key that became big %s", growthSeverity, becameBigSeverity))
	f.scan.register(command)
	return command
}

func (f *diffFlags) run(command *cobra.Command, s *streams, args []string) error {
	view, err := f.view.build()
	if err != nil {
		return err
	}
	if f.maxGrowth.limit != nil && !command.Flags().Changed("fail-on") {
		f.output.failOn = growthSeverity
	}
	outputs, err := f.output.open(s, args)
	if err != nil {
		return err
	}
	defer outputs.discard()
	r := newReport(command, args)
	before, after, err := f.readSides(command, s, args)
	if err != nil {
		return err
	}
	addSide(r, "old", before)
	addSide(r, "new", after)
	if bigkey.SameSelection(before.Reading(), after.Reading()) {
		r.Selection = after.Selection
	}
	r.Growth = &report.Growth{Growth: *bigkey.Compare(before.Reading(), after.Reading())}
	r.Growth.View = view
	if !slices.ContainsFunc(outputs.destinations, func(d destination) bool { return d.file == nil && d.format == report.Table }) {
		for _, difference := range r.Growth.Differences {
			s.warnf("NOT COMPARABLE: %s", difference)
		}
	}
	return outputs.publish(r, f.judge(r, bigkey.SameSelection(before.Reading(), after.Reading())))
}

// readSides loads saved reports first, so that a bad one costs no scan.
func (f *diffFlags) readSides(command *cobra.Command, s *streams, args []string) (before, after *report.Report, err error) {
	if args[0] == "-" && args[1] == "-" {
		return nil, nil, errors.New("only one side can be standard input: save the other to a file")
	}
	var sides [2]*report.Report
	for i, arg := range args {
		if sides[i], err = loadIfSaved(s, arg); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", arg, err)
		}
	}
	if _, typed, err := f.scan.filters.build(); err != nil {
		return nil, nil, err
	} else if !typed.IsZero() && sides[0] != nil && sides[1] != nil {
		return nil, nil, fmt.Errorf("%s cannot select keys from saved reports: give it to `redisops memory` when you save them", typed.Flags()[0])
	}
	var earlier *report.Memory
	for i := range sides {
		if sides[i] == nil {
			if sides[i], err = f.scan.readMemory(command, s, args[i:i+1], f.limits, earlier, false); err != nil {
				return nil, nil, err
			}
		}
		earlier = sides[i].Memory
	}
	return sides[0], sides[1], nil
}

// loadIfSaved returns nil if arg is a source rather than a saved report.
func loadIfSaved(s *streams, arg string) (*report.Report, error) {
	isNamedJSON := strings.EqualFold(filepath.Ext(arg), ".json")
	var in *bufio.Reader
	if arg == "-" {
		if s.inIsTerminal {
			return nil, nil
		}
		in = bufio.NewReader(s.in)
		s.in = in // what is peeked at must still reach the reader of dumps
	} else {
		// A pipe cannot be opened twice, so only its name can tell.
		if info, err := os.Stat(arg); !isNamedJSON && (err != nil || !info.Mode().IsRegular()) {
			return nil, nil
		}
		file, err := os.Open(arg)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		in = bufio.NewReader(file)
	}
	head, _ := in.Peek(64) // a failure comes back when the rest is read
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(head)))
	if !isNamedJSON && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, nil
	}
	saved, err := report.Load(in)
	if err == nil && (saved.Memory == nil || saved.Patterns == nil) {
		err = errors.New("this report has no memory by pattern: save one with `redisops memory --format json`")
	}
	return saved, err
}

// addSide carries over how far one side can be trusted.
func addSide(r *report.Report, label string, side *report.Report) {
	for _, gap := range side.Gaps {
		r.AddGap(label + " side: " + gap)
	}
	if !side.Complete && len(side.Gaps) == 0 {
		r.AddGap("the " + label + " side is a partial report")
	}
	r.Sampled, r.Redacted = r.Sampled || side.Sampled, r.Redacted || side.Redacted
	r.Sources = append(r.Sources, side.Sources...)
}

// judge applies --max-growth. A limit that could not be checked makes the result
// partial: a gate must not pass on figures that mean nothing.
func (f *diffFlags) judge(r *report.Report, sameSelection bool) (worst rule.Severity) {
	g := r.Growth
	if g.BecameBigCount != nil && *g.BecameBigCount > 0 {
		worst = becameBigSeverity
	}
	if g.Limit = f.maxGrowth.limit; g.Limit == nil {
		return worst
	}
	switch {
	case !r.Complete:
	case !sameSelection:
		r.AddGap("--max-growth was not checked, because the sides were read with other filters")
	case g.Total.BytesDelta == nil:
		r.AddGap("--max-growth was not checked, because not every key could be sized")
	default:
		if g.Limit.Exceeded = new(g.Limit.IsBelow(&g.Total)); *g.Limit.Exceeded {
			return growthSeverity
		}
	}
	return worst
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
