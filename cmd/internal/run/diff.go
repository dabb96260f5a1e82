package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/textfile"
)

// Diff says what grew from the first of the request's two sources to the second.
// Either may be a saved report. Limit is nil, or the most that the total may grow.
func Diff(ctx context.Context, q Request, view render.View, limit *bigkey.GrowthLimit) (*render.Report, error) {
	whole := q
	whole.TimeLimit = 0 // each side has that long
	return whole.run(ctx, "diff", func(j *job) error {
		before, after, err := j.readSides(q)
		if err != nil {
			return err
		}
		r := j.report
		addSide(r, "old", before)
		addSide(r, "new", after)
		r.Selection = keyspace.Selection{}
		sameSelection := bigkey.SameSelection(before.Reading(), after.Reading())
		if sameSelection {
			r.Selection = after.Selection
		}
		r.Diff = &render.Growth{Growth: *bigkey.Compare(before.Reading(), after.Reading()), View: view}
		j.worst = judgeGrowth(r, limit, sameSelection)
		return nil
	})
}

// readSides loads saved reports first, so that a bad one costs no scan.
func (j *job) readSides(q Request) (before, after *render.Report, err error) {
	if j.Sources[0] == "-" && j.Sources[1] == "-" {
		return nil, nil, errors.New("only one side can be standard input: save the other to a file")
	}
	var sides [2]*render.Report
	for i, source := range j.Sources {
		if sides[i], err = q.loadIfSaved(source); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	if flags := j.report.Selection.Flags(); len(flags) > 0 && sides[0] != nil && sides[1] != nil {
		return nil, nil, fmt.Errorf("%s cannot select keys from saved reports: give it to `redisops memory` when you save them", flags[0])
	}
	var earlier *render.Report
	for i, source := range j.Sources {
		if sides[i] == nil {
			q.Sources, q.Redact = []string{source}, false
			side, err := q.work(j.ctx, "memory", func(side *job) error { return side.readMemory(render.View{}, earlier) })
			if err != nil {
				return nil, nil, err
			}
			sides[i] = side.report
		}
		earlier = sides[i]
	}
	return sides[0], sides[1], nil
}

// loadIfSaved returns nil if source is one of keys rather than a saved report.
func (q *Request) loadIfSaved(source string) (*render.Report, error) {
	const headBytes = 64
	isNamedJSON := strings.EqualFold(filepath.Ext(source), ".json")
	in := &q.Stdin
	if source != "-" {
		// A pipe cannot be opened twice, so only its name can tell.
		if info, err := os.Stat(source); !isNamedJSON && (err != nil || !info.Mode().IsRegular()) {
			return nil, nil
		}
		file, err := os.Open(source)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		in = new(io.Reader(file))
	}
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(peek(in, headBytes)))) // the head may end inside a character
	if !isNamedJSON && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, nil
	}
	saved, err := render.Load(*in)
	if err == nil && (saved.Memory == nil || saved.Memory.Patterns == nil) {
		err = errors.New("this report has no memory by pattern: save one with `redisops memory --format json`")
	}
	return saved, err
}

// addSide carries over how far one side can be trusted.
func addSide(r *render.Report, label string, side *render.Report) {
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
func judgeGrowth(r *render.Report, limit *bigkey.GrowthLimit, sameSelection bool) (worst rule.Severity) {
	g := r.Diff
	if g.BecameBigCount != nil && *g.BecameBigCount > 0 {
		worst = rule.Medium
	}
	if g.Limit = limit; g.Limit == nil {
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
			return rule.High
		}
	}
	return worst
}
