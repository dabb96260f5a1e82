package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newMemoryCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "memory SOURCE...",
		Short: "Show where the memory goes, and what would save most",
		Long: `Show where the memory goes, and which changes would save most.

It sums the keys by pattern, such as shop:cart:{int}, and by type, database,
TTL, size and shard. It finds the patterns by itself. Give one to --pattern on
any verb to select its keys. For a dump, it also says how much memory a server
needs.

` + sourcesHelp,
		Example: `  redisops memory localhost:6379
  redisops memory backups/ --tree --depth 2
  redisops memory dump.rdb --server-version 8.8 --conf redis.conf`,
		Args: wantSources,
	})
	depth := countValue(3)
	view := v.addView("show every pattern and every table, and always read idle times; in CSV, add the other tables")
	tree := v.flags.Bool("tree", false, "show a tree of prefixes instead of patterns")
	v.flags.Var(&depth, "depth", "how many levels --tree shows")
	var facts run.Facts
	v.flags.StringVar(&facts.Conf, "conf", "", "size a dump with the settings of this redis.conf `file`, and check that it fits its maxmemory")
	v.namedInputs = func() []string { return run.IncludedFiles(run.Request{Dumps: v.request.Dumps}, facts) }
	v.addLimits()
	v.addOutput(documentFormats(render.Prometheus)...)
	v.addRedact()
	v.addSizeGate()
	v.addScan()
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		if depth == 0 {
			return nil, errors.New("--depth 0 would show nothing: use 1 or more")
		}
		if facts.Conf != "" && !slices.ContainsFunc(q.Sources, func(source string) bool { return !run.IsServer(source) }) {
			q.Notify("--conf is for dumps, and has no effect here: a live server tells its own settings and sizes.")
		} else if facts.Conf != "" {
			if err := q.AdoptConf(facts.Conf); err != nil {
				return nil, err
			}
		}
		if !*tree && !v.flags.Changed("depth") {
			depth = 0
		}
		return run.Memory(ctx, q, *view, int(depth))
	})
}
