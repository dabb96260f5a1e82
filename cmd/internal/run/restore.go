package run

import (
	"context"
	"fmt"

	"redisops/cmd/internal/render"
	"redisops/internal/wording"
	"redisops/lazydelete"
	"redisops/lazydelete/restore"
)

// RestoreOptions are those of [Restore].
type RestoreOptions struct {
	restore.Request
	lazydelete.Options
	DryRun bool
	// Approve is given the report of the plan before anything is written. Its error ends the run.
	Approve func(plan *render.Report) error
}

// Restore puts the keys of a backup or an export on the request's one server.
func Restore(ctx context.Context, q Request, options RestoreOptions) (*render.Report, error) {
	return q.run(ctx, "restore", func(j *job) error {
		deployment, err := j.connectToWrite(&options.Options)
		if err != nil {
			return err
		}
		stop := j.Progress("Checking", UnitBytes, options.Progress)
		plan, err := restore.NewPlan(ctx, deployment, options.Request, &options.Options)
		stop()
		if err != nil {
			return err
		}
		defer plan.Close()
		r := j.report
		r.Restoration = &render.Restoration{Receipt: *plan.Expected}
		switch {
		case plan.Summary.Partial:
			r.AddGap("the file is marked as partial: keys are missing from it or, if its dump failed the checksum, may be wrong")
		case plan.Summary.CutOff:
			r.AddGap("the backup has no end, so only its first " + wording.Plural(plan.Summary.Keys, "key") + " can be restored. " +
				"If the run that wrote it was cut off, those are all that it changed, and its --resume --abandon puts back any hidden keys")
		}
		refusal := plan.Refusal()
		if options.DryRun && refusal != nil {
			r.AddGap(refusal.Error())
		}
		if options.DryRun {
			return nil
		} else if refusal != nil {
			return refusal
		}
		if err := options.Approve(r); err != nil {
			return err
		}

		stop = j.Progress("Restoring", UnitBytes, options.Progress)
		receipt, err := plan.Execute(ctx)
		stop()
		if receipt == nil {
			return err
		}
		r.Restoration.Receipt = *receipt
		if receipt.Differing > 0 {
			r.AddGap(wording.Counted(receipt.Differing, "key was", "keys were") + " not restored, because the server has another value under the name")
		}
		if receipt.Gone > 0 {
			r.AddGap(wording.Counted(receipt.Gone, "key has", "keys have") + " expired or been deleted since, and the file holds no values")
		}
		if receipt.Failed > 0 {
			r.AddGap(fmt.Sprintf("%d of the keys could not be restored, and are listed in the receipt", receipt.Failed))
		}
		j.noteStop(err)
		return nil
	})
}
