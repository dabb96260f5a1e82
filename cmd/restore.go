package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/wording"
)

func newRestoreCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "restore SERVER FILE",
		Short: "Undo a delete, trim or expire from its --backup file",
		Long: `Undo a delete, trim or expire from its --backup file, or load an export.

It checks the whole file first, and writes nothing if the keys do not fit under
maxmemory. Keys that exist are not overwritten without --replace. Members and
items that were removed from a key are added back to it. If it stops, run it
again.

` + serverHelp,
		Example: `  redisops restore localhost:6379 carts.resp
  redisops restore localhost:6379 carts.resp --replace --keep-expired
  redisops restore localhost:6379 carts.resp --into-db 9 --dry-run`,
		Args: wantArgs(2, 2, "a server and a file"),
	})
	var options run.RestoreOptions
	var yes bool
	v.flags.BoolVar(&options.Replace, "replace", false, "overwrite keys that exist, after asking")
	v.flags.BoolVar(&options.KeepExpired, "keep-expired", false, "also restore expired keys and fields, without their TTL")
	v.flags.StringVar(&options.As, "as", "", "the `name` of the new stream for entries that trim removed; * stands for the old name")
	v.flags.BoolVar(&options.AllowEvictions, "allow-evictions", false, "go on even if the keys do not fit under maxmemory, so that others are evicted")
	v.flags.Var(databaseValue{&options.DB}, "db", "only the file's keys of this database")
	v.flags.Var(databaseValue{&options.IntoDB}, "into-db", "restore into this database, not the one the keys came from")
	v.addWriting(&yes, &options.DryRun, &options.Options)
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		options.File = v.flags.Arg(1)
		options.Approve = func(plan *render.Report) error {
			if yes || !options.Replace && plan.Complete {
				return nil
			}
			return s.confirmRestore(ctx, plan)
		}
		return run.Restore(ctx, q, options)
	})
}

// confirmRestore asks before keys are overwritten, or written from a file that may be wrong.
func (s *streams) confirmRestore(ctx context.Context, plan *render.Report) error {
	if err := render.WriteRestorePlan(s.err, plan); err != nil {
		return err
	}
	expected := plan.Restoration
	question := fmt.Sprintf("Restore %s on %s", wording.Plural(expected.Restored+expected.Merged, "key"), expected.Server)
	if expected.Replaced > 0 {
		question += ", overwriting " + wording.Counted(expected.Replaced, "key that exists", "keys that exist")
	}
	return s.confirm(ctx, question+"?", false)
}
