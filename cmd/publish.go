package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"redisops/cmd/internal/render"
	"redisops/internal/rule"
)

// publish writes the report everywhere, and returns the run's outcome.
func (o *outputs) publish(r *render.Report) error {
	// Under --quiet, a gate that passes has nothing to say, not even that it was sampled.
	silent := o.streams.quiet && r.Verdict == render.VerdictPass && (r.FailOn != rule.Never || r.Check != nil)
	return o.deliver(r, r.Header, silent)
}

// deliver writes the report, but for a silent table, and ends as the header of the outcome says.
func (o *outputs) deliver(r *render.Report, outcome render.Header, silent bool) error {
	o.settled = true
	for _, d := range o.destinations {
		if silent && d.showsTable() {
			continue
		}
		// A reader that has had enough does not change the verdict.
		if err := d.format.Write(d, r, d.terminal); err != nil && !errors.Is(err, errOutputClosed) {
			return err
		}
	}
	return o.finish(&outcome, silent || slices.ContainsFunc(o.destinations, destination.showsTable))
}

// finish puts the files in place and returns the run's outcome. Unless the user
// was shown a table that has them, caveats go to standard error.
func (o *outputs) finish(h *render.Header, shown bool) error {
	for _, d := range o.destinations {
		if d.isBaseline && h.Verdict != render.VerdictPass {
			o.streams.warnf("The baseline %s was kept, since the run did not pass. To accept these findings, add --fail-on never.", d.path)
		} else if d.file != nil {
			if err := d.failure(d.file.commit()); err != nil {
				return err
			}
			o.streams.notef("Wrote %s", d.path)
		}
	}
	if !shown {
		for _, caveat := range h.Caveats() {
			o.streams.warnf("%s", caveat)
		}
		for _, remark := range h.Remarks() {
			o.streams.notef("Note: %s", remark)
		}
	}
	switch {
	case h.Verdict == render.VerdictPartial && shown && !o.streams.outIsTerminal && !o.streams.joined():
		return fmt.Errorf("%w: %s", errPartial, h.Gaps[0])
	case h.Verdict == render.VerdictPartial:
		return errPartial
	case h.Verdict == render.VerdictFail && !o.usesStdout() && !o.destinations[0].isBaseline:
		return fmt.Errorf("%w %s: see %s", errFindings, h.FailOn, o.destinations[0].path)
	case h.Verdict == render.VerdictFail:
		return errFindings
	}
	return nil
}

// joined reports whether results and messages go to one place, as after 2>&1.
func (s *streams) joined() bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, isFile := w.(*os.File); isFile {
			info, _ = file.Stat() // nil is the same as no file
		}
		return info
	}
	return os.SameFile(stat(s.out), stat(s.err))
}

// leaveNotice puts the report of a failure in place of earlier metrics and results for CI and,
// if asked, of other reports, which would pass for this run's. Only metrics are also written
// where there were none, since alerts watch for them.
func (o *outputs) leaveNotice(notice *render.Report, inEveryFormat bool) {
	for _, d := range o.destinations {
		if d.file == nil || d.isBaseline {
			continue
		}
		info, err := os.Stat(d.path)
		readByCI := d.format == render.JUnit || d.format == render.SARIF
		replacesReport := (inEveryFormat || readByCI) && err == nil && info.Mode().IsRegular()
		if !replacesReport && d.format != render.Prometheus {
			continue
		}
		err = d.format.Write(d, notice, d.terminal)
		if err == nil {
			err = d.failure(d.file.commit())
		}
		if err != nil {
			o.streams.warnf("redisops: %s still holds the report of an earlier run: %v", d.path, err)
		}
	}
}
