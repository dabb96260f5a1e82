package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
)

func newInspectCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "inspect SOURCE KEY",
		Short: "What makes one key big",
		Long: `Look inside one key: the sizes of its elements, the largest of them, patterns
among field names, score ranges, consumer groups, what a string holds, and what
to do about it. Values are shown only with --values.

SOURCE is a dump, a directory of dumps, - or a server. A server is read in paced
chunks, and a key of over 100,000 elements or 32 MiB is sampled unless --all is
given. Write KEY as the other verbs print it.`,
		Example: `  redisops inspect dump.rdb shop:reviews:rendered
  redisops inspect redis://localhost:6379/2 shop:events:orders --format json
  redisops inspect localhost:6379 shop:orders:by-time --all --values
  redisops inspect dump.rdb -- '"\xac\xed\x00\x05t\x00\x04cart"'`,
		Args: wantArgs(2, 2, "a source and one key, as in `redisops inspect dump.rdb shop:cart:7`"),
	})
	var options run.InspectOptions
	top := countValue(10)
	v.sourceArgs = 1
	v.flags.Var(databaseValue{&v.request.Selection.DB}, "db", "look in this database (default: the first that has the key)")
	v.flags.BoolVar(&options.Values, "values", false, "show the start of the string, or of the largest elements")
	v.flags.BoolVar(&options.All, "all", false, "read all of a huge key on a server, instead of a sample")
	v.flags.Var(&top, "top", "how many elements, patterns and groups to list")
	v.addLimits()
	v.addOutput(render.Table, render.JSON, render.HTML, render.Markdown)
	v.addRedact()
	v.addSizeGate()
	v.addMaxLoad()
	v.flags.BoolVar(&v.request.Servers.Replica, "replica", false, "read from a replica, and spare the primary")
	v.addConnection()
	v.addDumps()
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		if top > mostInspected {
			return nil, fmt.Errorf("--top is %d at most here: `redisops export` writes every element", mostInspected)
		}
		key, err := keyspace.ParseName(v.flags.Arg(1))
		if err != nil {
			return nil, err
		}
		options.Key, options.Top = key, int(top)
		return run.Inspect(ctx, q, options)
	})
}

// mostInspected bounds --top, since each listed element keeps the start of its data.
const mostInspected = 1000
