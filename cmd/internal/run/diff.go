package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/textfile"
	"redisops/internal/wording"
	"redisops/keydesign"
)

// DiffOptions are those of [Diff].
type DiffOptions struct {
	View render.View
	// Limit is nil, or the most that the total may grow.
	Limit *bigkey.GrowthLimit
	// OnlyGrowth keeps the keys that became big from failing the run.
	OnlyGrowth bool
}

// Diff says what grew from the first of the request's two sources to the second.
// Either may be a saved report.
func Diff(ctx context.Context, q Request, options DiffOptions) (*render.Report, error) {
	whole := q
	whole.TimeLimit = 0 // each side has that long
	return whole.run(ctx, "diff", func(j *job) error {
		q.Servers.Footprint = j.Servers.Footprint
		before, after, err := j.readSides(q)
		if err != nil {
			return err
		}
		r := j.report
		addSide(r, "old", before)
		addSide(r, "new", after)
		r.Redacted = before.Redacted && after.Redacted // else the other side's names are in the report
		r.Selection, r.Commands = keyspace.Selection{}, after.Commands
		if bigkey.SameSelection(before.Reading(), after.Reading()) {
			r.Selection = after.Selection
		}
		r.Diff = &render.Growth{Growth: *bigkey.Compare(before.Reading(), after.Reading()), View: options.View}
		j.readNoKey = after.Memory.Total.Keys == 0
		if options.Limit != nil {
			j.addBriefFindings(r.Diff.Judge(*options.Limit))
		}
		if j.gates() && !options.OnlyGrowth {
			j.judgeBecameBig(after)
		}
		return nil
	})
}

// judgeBecameBig applies the rules on sizes to the keys that were not big before.
func (j *job) judgeBecameBig(after *render.Report) {
	g := j.report.Diff
	j.judgeSizes(g.BecameBig, after.Sources)
	reason := ""
	switch {
	case g.BecameBigCount == nil:
		reason = "it is not known which keys became big: see the note"
	case after.Memory.Big.Unjudged > 0:
		reason = wording.Plural(after.Memory.Big.Unjudged, "key") + " on the new side could not be measured"
	case *g.BecameBigCount > int64(len(g.BecameBig)):
		j.addFindings(keydesign.UnlistedBigkeys(*g.BecameBigCount - int64(len(g.BecameBig))))
	}
	if result := j.report.Result; reason != "" {
		result.Passed = slices.DeleteFunc(result.Passed, func(id string) bool { return id == keydesign.BigkeyRule })
		result.Skipped = append(result.Skipped, rule.Skipped{Rule: keydesign.BigkeyRule, Reason: reason, Refused: true})
	}
	j.sampled = after.Sampled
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
	isLive := func(i int) bool {
		if sides[i] != nil {
			return sides[i].Reading().FromServer()
		}
		return IsServer(j.Sources[i])
	}
	var more []keyspace.Observer
	if isLive(0) != isLive(1) { // bring the two measures as near as they can be
		q.Dumps.Settings.KeepTables, more = true, []keyspace.Observer{everyLength{}}
	}
	q.Redact, q.Gate = false, Gate{FailOn: rule.Never}
	var earlier *render.Report
	for i, source := range j.Sources {
		if sides[i] == nil {
			q.Sources = []string{source}
			side, err := q.work(j.ctx, "memory", func(side *job) error { return side.readMemory(render.View{}, earlier, more...) })
			if err != nil {
				return nil, nil, err
			}
			side.offerRowCommands(side.Sources)
			sides[i] = side.report
		}
		earlier = sides[i]
	}
	return sides[0], sides[1], nil
}

// everyLength is an observer that only has a server asked for the length of every key.
type everyLength struct{}

func (everyLength) Needs() keyspace.Needs { return keyspace.Needs{Every: keyspace.FieldLength} }
func (everyLength) Observe(*keyspace.Key) {}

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
	r.Sampled = r.Sampled || side.Sampled
	r.Sources = append(r.Sources, side.Sources...)
}
