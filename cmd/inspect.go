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
		Short: "Show what makes one key big",
		Long: `Show what makes one key big, and what to do about it.

It shows the sizes of the elements, the largest ones, field names, scores and
consumer groups. Values are shown only with --values. On a server, a key with
over 100,000 elements or 32 MiB is sampled, unless you add --all.

SOURCE is a dump, a directory of dumps, a server, or - for standard input.
Write KEY as the other verbs print it.`,
		Example: `  redisops inspect dump.rdb shop:reviews:rendered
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
	v.flags.BoolVar(&v.request.Servers.Replica, "replica", false, "read from a replica instead of the primary")
	v.addConnection()
	v.addDumps()
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		if top > mostInspected {
			return nil, fmt.Errorf("--top %d is too many (limit %d): `redisops export` writes every element", top, mostInspected)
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
