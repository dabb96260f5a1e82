package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newCheckCommand(s *streams) *cobra.Command {
	v, options := newCheck(s)
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		return run.Check(ctx, q, *options)
	})
}

// newCheck also serves `fleet`, whose entries take the same flags. The options are whole once the request is.
func newCheck(s *streams) (*verb, *run.CheckOptions) {
	v := s.newVerb(&cobra.Command{
		Use:   "check SOURCE...",
		Short: "bigkeys, memory, lint and audit in one pass",
		Long: `Run bigkeys, memory, lint and audit in one pass, and say what to do first.
Settings come from the server or from --conf; on a bare dump, the rules that need
them are listed as not checked.

If the run fails, a notice of that replaces the reports of an earlier run, so that
none of them is taken for today's. The --baseline file is never replaced by one.

` + sourcesHelp,
		Example: `  redisops check localhost:6379
  redisops check dump.rdb --conf redis.conf --output report.html
  redisops check backups/ --quiet --baseline accepted.json --time-limit 30m \
      --output report.html --output metrics.prom
  redisops check localhost:6379 --redact --output ticket.md`,
		Args: wantSources,
	})
	var options run.CheckOptions
	top := countValue(50)
	v.leavesNotice = true
	v.flags.BoolVar(&options.Detailed, "all", false, "show every table and finding, not only the first screen")
	v.flags.Var(&top, "top", "how many of the largest keys to list")
	v.addFacts(&options.Facts)
	v.addLimits()
	v.addRulesGate()
	v.addScan()
	v.flags.Lookup("server-version").Usage = "read --conf, and size a dump's keys, as this server does, such as 7.4 or valkey-9.1"
	v.completeWith(func(context.Context, *run.Request) error {
		options.Top = int(top)
		return nil
	})
	return v, &options
}
