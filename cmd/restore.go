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
		Short: "Put back what --backup saved",
		Long: `Put back the keys in a file from export --format resp, or undo what delete, trim
or expire recorded with --backup. The whole file is checked first. Each key is
built under a temporary name and renamed into place, so a restore that was cut off
can be run again. Keys that exist are left alone; saved members and items are merged
back. What would not fit under maxmemory is refused before the first write.

` + serverHelp,
		Example: `  redisops restore localhost:6379 carts.resp
  redisops restore localhost:6379 carts.resp --replace --keep-expired
  redisops restore localhost:6379 carts.resp --into-db 9 --dry-run`,
		Args: wantArgs(2, 2, "a server and a file"),
	})
	var options run.RestoreOptions
	var yes bool
	v.flags.BoolVar(&options.Replace, "replace", false, "overwrite keys that exist, after asking")
	v.flags.BoolVar(&options.KeepExpired, "keep-expired", false, "restore keys and fields whose TTL has passed, without it")
	v.flags.StringVar(&options.As, "as", "", "the `name` under which entries that trim cut off a stream come back; * is the stream's name")
	v.flags.BoolVar(&options.AllowEvictions, "allow-evictions", false, "go on where the keys do not fit, though the server then evicts others")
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
