package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newShowCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "show REPORT",
		Short: "A saved JSON report in any format",
		Long: `Write a report that any verb saved with --format json in another format. No server
or dump is read; - is standard input. Reports of earlier releases open too.

The findings and the verdict stay as they were saved, and do not fail this run.
It exits 3 if the report is partial, or is the notice of a run that failed.`,
		Example: `  redisops show report.json
  redisops show report.json --output report.html
  redisops show report.json --redact --output ticket.md`,
		Args: wantArgs(1, 1, "one report that was saved with --format json"),
	})
	view := v.addView("show every table and finding")
	v.addOutput(documentFormats(render.Prometheus, render.JUnit, render.SARIF)...)
	v.addRedact()
	return v.runs(func(_ context.Context, q run.Request, out *outputs) error {
		r, err := run.Show(q, *view)
		if err != nil {
			return err
		}
		for _, d := range out.destinations {
			// Without findings, a CI system would take the file for a pass.
			if (d.format == render.JUnit || d.format == render.SARIF) && r.Result == nil && !r.Failed {
				return fmt.Errorf("%s holds findings, and this report of %s has none: choose another format", d.format, r.Verb)
			}
		}
		outcome := r.Header
		if outcome.Verdict = render.VerdictPass; !r.Complete && len(r.Gaps) > 0 {
			outcome.Verdict = render.VerdictPartial
		}
		return out.deliver(r, outcome, false)
	})
}
