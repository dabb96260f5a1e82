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
		Short: "Show a saved JSON report in any format",
		Long: `Show a saved JSON report in any format. No server or dump is read.

REPORT comes from --format json on any verb and release; - is standard input.
Its findings do not fail this run. It exits 3 if the saved run was partial or
could not be done.`,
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
				return fmt.Errorf("the format %s is only for findings, and this report of %s has none: choose another format", d.format, r.Verb)
			}
		}
		if r.Result != nil {
			r.Result.ListsSkipped = view.All
		}
		outcome := r.Header
		outcome.Verdict = render.VerdictPass
		if !r.Complete && len(r.Gaps) > 0 {
			outcome.Verdict = render.VerdictPartial
		}
		return out.deliver(r, outcome, false)
	})
}
