package cmd

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"redisops/lazydelete"
)

type restoreFlags struct {
	db, intoDB countValue
	request    lazydelete.RestoreRequest
	writing    writingFlags
}

func newRestoreCommand(s *streams) *cobra.Command {
	f := new(restoreFlags)
	command := &cobra.Command{
		Use:   "restore SERVER FILE",
		Short: "Put back what delete --backup saved",
		Long: `Put back the keys in a file from delete --backup or export --format resp. The
whole file is checked before anything is written. Each key is built under a
temporary name and renamed into place, so a restore that was cut off can be run
again. Keys that exist are left alone; saved members are merged back.

` + serverHelp,
		Example: `  redisops restore localhost:6379 carts.resp
  redisops restore localhost:6379 carts.resp --replace --keep-expired
  redisops restore localhost:6379 carts.resp --into-db 9 --dry-run`,
		Args: wantArgs(2, 2, "a server and a file"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	flags := command.Flags()
	flags.BoolVar(&f.request.Replace, "replace", false, "overwrite keys that exist, after asking")
	flags.BoolVar(&f.request.KeepExpired, "keep-expired", false, "restore keys and fields whose TTL has passed, without it")
	flags.Var(&f.db, "db", "only the file's keys of this database")
	flags.Var(&f.intoDB, "into-db", "restore into this database, not the one the keys came from")
	f.writing.register(command)
	return command
}

func (f *restoreFlags) run(command *cobra.Command, s *streams, args []string) error {
	ctx := command.Context()
	f.request.File, f.request.DryRun = args[1], f.writing.dryRun
	if command.Flags().Changed("db") {
		f.request.DB = new(int(f.db))
	}
	if command.Flags().Changed("into-db") {
		f.request.IntoDB = new(int(f.intoDB))
	}
	outputs, err := f.writing.output.open(s, args[1:])
	if err != nil {
		return err
	}
	defer outputs.discard()
	r := newReport(command, args[:1])
	deployment, err := f.writing.connection.deployment(ctx, s, args[0])
	if err != nil {
		return err
	}

	options := f.writing.buildOptions(s)
	stop := s.showProgress("Checking", unitBytes, options.Progress)
	restore, err := lazydelete.OpenRestore(ctx, deployment, f.request, options)
	stop()
	if err != nil {
		return err
	}
	defer restore.Close()
	if err := f.confirm(ctx, s, restore); err != nil {
		return err
	}

	stop = s.showProgress("Restoring", unitBytes, options.Progress)
	r.Restoration, err = restore.Execute(ctx)
	stop()
	if r.Restoration == nil {
		return err
	}
	if restore.Summary.Partial {
		r.AddGap(partialFile)
	}
	if r.Restoration.Failed > 0 {
		r.AddGap(fmt.Sprintf("%d of the keys could not be restored, and are listed in the receipt", r.Restoration.Failed))
	}
	return publishOutcome(outputs, r, err)
}

const partialFile = "the file is marked as partial: keys are missing from it or, if its dump failed the checksum, may be wrong"

// confirm asks before keys are overwritten, or written from a file that may be wrong.
func (f *restoreFlags) confirm(ctx context.Context, s *streams, restore *lazydelete.Restore) error {
	if f.writing.yes || f.writing.dryRun || !f.request.Replace && !restore.Summary.Partial {
		return nil
	}
	if restore.Summary.Partial {
		s.warnf("Warning: %s.", partialFile)
	}
	question := fmt.Sprintf("Restore the file's %s on %s", english.Plural(int(restore.Summary.Keys), "key", ""), restore.Server)
	if f.request.Replace {
		question += ", overwriting those that exist"
	}
	return s.confirm(ctx, question+"?", false)
}
