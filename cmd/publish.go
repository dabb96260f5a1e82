package cmd

import (
	"errors"
	"fmt"
	"os"

	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// publish writes the report everywhere and returns the run's outcome. Worst is
// the severity of the worst result that is not one of r's findings, or 0.
func (o *outputs) publish(r *report.Report, worst rule.Severity) error {
	if o.redact {
		r.Redact()
	}
	r.Name, r.KnownRules = o.name, allRules()
	r.Conclude(o.failOn)
	fails := worst >= o.failOn || r.Result != nil && r.Fails(o.failOn)
	allWell := (o.failOn != rule.Never || r.Check != nil) && !fails && r.Complete
	shown := false
	for _, d := range o.destinations {
		if d.file == nil && d.format == report.Table && o.streams.quiet && allWell {
			continue
		}
		// A reader that has had enough does not change the verdict.
		if err := d.failure(d.format.Write(d, r, d.terminal)); err != nil && !errors.Is(err, errOutputClosed) {
			return err
		}
		shown = shown || d.file == nil && d.format == report.Table
	}
	// Under --quiet, a run that went well has nothing to add, not even that it was sampled.
	return o.finish(&r.Header, fails, shown || o.streams.quiet && allWell)
}

// requireJudged keeps a run that is to fail on bigkeys from passing keys that
// could not be measured.
func (o *outputs) requireJudged(r *report.Report, unjudged int64) {
	if unjudged > 0 && bigkeySeverity >= o.failOn {
		r.AddGap("--fail-on cannot judge " + wording.Plural(unjudged, "key") + " that could not be measured against every limit")
	}
}

// failure explains an error in writing to the destination.
func (d destination) failure(err error) error {
	if err = closedOutput(err); err == nil || errors.Is(err, errOutputClosed) {
		return err
	}
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write %s (%w): free some space or choose another --output", d.path, err)
}

// finish puts the files in place and returns the run's outcome. Unless the user
// was shown a table that has them, caveats go to standard error.
func (o *outputs) finish(h *report.Header, fails, shown bool) error {
	for _, d := range o.destinations {
		if d.file != nil {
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
	case !h.Complete && shown && !o.streams.outIsTerminal:
		return fmt.Errorf("%w: %s", errPartial, h.Gaps[0])
	case !h.Complete:
		return errPartial
	case fails && !o.usesStdout():
		return fmt.Errorf("%w %s: see %s", errFindings, o.failOn, o.destinations[0].path)
	case fails:
		return errFindings
	}
	return nil
}
