package run

import (
	"context"
	"fmt"

	"redisops/cmd/internal/render"
	"redisops/lazydelete"
)

// PartialFile says what is wrong with a file of commands that is marked as partial.
const PartialFile = "the file is marked as partial: keys are missing from it or, if its dump failed the checksum, may be wrong"

// RestoreOptions are those of [Restore].
type RestoreOptions struct {
	lazydelete.RestoreRequest
	lazydelete.Options
	// Approve is given the checked file before anything is written. Its error ends the run.
	Approve func(*lazydelete.Restore) error
}

// Restore puts the keys of a backup or an export on the request's one server.
func Restore(ctx context.Context, q Request, options RestoreOptions) (*render.Report, error) {
	return q.run(ctx, "restore", func(j *job) error {
		deployment, err := j.connectToWrite(&options.Options)
		if err != nil {
			return err
		}
		stop := j.Progress("Checking", UnitBytes, options.Progress)
		restore, err := lazydelete.OpenRestore(ctx, deployment, options.RestoreRequest, &options.Options)
		stop()
		if err != nil {
			return err
		}
		defer restore.Close()
		if err := options.Approve(restore); err != nil {
			return err
		}

		stop = j.Progress("Restoring", UnitBytes, options.Progress)
		receipt, err := restore.Execute(ctx)
		stop()
		if receipt == nil {
			return err
		}
		r := j.report
		r.Restoration = &render.Restoration{Restoration: *receipt}
		if restore.Summary.Partial {
			r.AddGap(PartialFile)
		}
		if receipt.Failed > 0 {
			r.AddGap(fmt.Sprintf("%d of the keys could not be restored, and are listed in the receipt", receipt.Failed))
		}
		j.noteStop(err)
		return nil
	})
}
