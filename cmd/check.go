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
		Short: "Start here: find what is wrong, and what to do first",
		Long: `Find what is wrong with a server or a dump, and what to do first.

It runs bigkeys, memory, lint and audit in one pass, and only reads. A dump has
no settings, so add --conf to check them too.

If the run cannot be done, its --output files say so, and no old report can be
mistaken for a new one. The --baseline file is kept.

` + sourcesHelp,
		Example: `  redisops check localhost:6379
  redisops check dump.rdb --conf redis.conf --output report.html
  redisops check backups/ --baseline accepted.json --quiet --output metrics.prom`,
		Args: wantSources,
	})
	var options run.CheckOptions
	top := countValue(50)
	v.leavesNotice = true
	v.flags.BoolVar(&options.Detailed, "all", false, "show every table and finding, and the rules that were not checked")
	v.flags.Var(&top, "top", "how many of the largest keys to list")
	v.addFacts(&options.Facts)
	v.addLimits()
	v.addRulesGate()
	v.addScan()
	v.flags.Lookup("server-version").Usage = "the server that --conf or a dump is for, such as 7.4 or valkey-9.1"
	v.completeWith(func(context.Context, *run.Request) error {
		options.Top = int(top)
		return nil
	})
	return v, &options
}
