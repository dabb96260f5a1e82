package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
)

// bigkeySeverity is what a key over the limits counts as for --fail-on.
const bigkeySeverity = rule.High

type bigkeysFlags struct {
	top    countValue
	sort   string
	limits keyspace.Limits
	output outputFlags
	scan   scanFlags
}

func newBigkeysCommand(s *streams) *cobra.Command {
	f := &bigkeysFlags{top: 20}
	command := &cobra.Command{
		Use:   "bigkeys SOURCE...",
		Short: "The largest keys, and those over the limits",
		Long: `List the largest keys, and count all that are over the limits.

` + sourcesHelp,
		Example: `  redisops bigkeys dump.rdb
  redisops bigkeys redis://localhost:6379 --top 50 --type hash
  redisops bigkeys backups/ --sort length --output bigkeys.json
  redis-cli --rdb - | redisops bigkeys -`,
		Args: wantSources,
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().Var(&f.top, "top", "how many keys to list")
	command.Flags().StringVar(&f.sort, "sort", string(bigkey.ByBytes), "rank by this `measure`: bytes or length")
	registerLimits(command, &f.limits)
	f.output.register(command, documentFormats(report.Prometheus)...)
	f.output.registerRedact(command)
	f.output.registerFailOn(command, rule.Never, "; a bigkey is "+bigkeySeverity.String())
	f.scan.register(command)
	return command
}

func (f *bigkeysFlags) run(command *cobra.Command, s *streams, args []string) error {
	order := bigkey.Order(f.sort)
	if order != bigkey.ByBytes && order != bigkey.ByLength {
		return fmt.Errorf("--sort %q is not known: use bytes or length", f.sort)
	}
	outputs, err := f.output.open(s, args)
	if err != nil {
		return err
	}
	defer outputs.discard()
	scan, err := f.scan.open(command, s, args)
	if err != nil {
		return err
	}
	defer scan.close()

	top := bigkey.NewTop(int(f.top), order, f.limits)
	summary, err := scan.walk(top)
	if err != nil {
		return err
	}
	scan.report.Bigkeys = &report.Bigkeys{Largest: *top.Result(summary.Scale())}
	outputs.requireJudged(scan.report, scan.report.OverLimits.Unjudged)
	var worst rule.Severity
	if scan.report.OverLimits.Keys > 0 {
		worst = bigkeySeverity
	}
	return outputs.publish(scan.report, worst)
}
