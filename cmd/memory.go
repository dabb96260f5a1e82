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
		Short: "Where the memory goes: patterns, types, TTLs, databases, shards",
		Long: `Sum the memory by key pattern, such as shop:cart:{int}, and by type, database,
TTL, idle time, size and shard. Patterns are found with no set-up, and --pattern
selects exactly the keys of one row on any verb. It also lists the changes that
would save most and, for a dump, the memory of a server that would load it.

` + sourcesHelp,
		Example: `  redisops memory dump.rdb
  redisops memory redis://localhost:6379 --all
  redisops memory dump.rdb --server-version 8.8 --conf redis.conf
  redisops memory backups/ --tree --depth 2
  redisops memory dump.rdb --declare 'cache:{any}:{rest}'
  redisops memory localhost:6379 --output today.json`,
		Args: wantSources,
	})
	depth := countValue(3)
	view := v.addView("show every pattern and every table in full, idle times under any policy too; in CSV, add the other tables to the patterns")
	tree := v.flags.Bool("tree", false, "show prefixes, as du shows directories, instead of patterns")
	v.flags.Var(&depth, "depth", "levels of --tree")
	var facts run.Facts
	v.flags.StringVar(&facts.Conf, "conf", "", "size a dump under the settings of this redis.conf `file`, and compare it with its maxmemory")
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
