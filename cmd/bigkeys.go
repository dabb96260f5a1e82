package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newBigkeysCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "bigkeys SOURCE...",
		Short: "List the largest keys",
		Long: `List the largest keys, and count the bigkeys: the keys over a size limit.

` + sourcesHelp,
		Example: `  redisops bigkeys dump.rdb
  redisops bigkeys localhost:6379 --top 50 --type hash
  redisops bigkeys backups/ --sort length --output bigkeys.json`,
		Args: wantSources,
	})
	top := countValue(20)
	v.flags.Var(&top, "top", "how many keys to list")
	sort := v.flags.String("sort", string(bigkey.ByBytes), "rank by this `measure`: bytes or length")
	v.addLimits()
	v.addOutput(documentFormats(render.Prometheus)...)
	v.addRedact()
	v.addSizeGate()
	v.addScan()
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		order := bigkey.Order(*sort)
		if order != bigkey.ByBytes && order != bigkey.ByLength {
			return nil, fmt.Errorf("--sort %q is not known: use bytes or length", order)
		}
		return run.Bigkeys(ctx, q, int(top), order)
	})
}
