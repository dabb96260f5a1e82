package run

import (
	"context"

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
			r.AddGap("the file is marked as partial: keys are missing from it, or its dump was damaged and values may be wrong")
		case plan.Summary.CutOff:
			r.AddGap("the backup is unfinished, so only its first " + wording.Plural(plan.Summary.Keys, "key") + " can be restored. " +
				"If its run stopped early, that run deleted no others: --resume --abandon puts back any keys that it hid")
		}
		refusal := plan.Refusal()
		if options.DryRun && refusal != nil {
			// The first gap is repeated on standard error, so the long form is a note.
			r.AddGap("the keys do not fit under maxmemory, so the restore would be refused")
			r.Notes = append(r.Notes, "The restore would say: "+refusal.Error())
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
		if receipt.Uncompared > 0 {
			r.AddGap(wording.Counted(receipt.Uncompared, "key exists", "keys exist") + " already, and could not be compared with the file")
		}
		if receipt.Gone > 0 {
			r.AddGap(wording.Counted(receipt.Gone, "key has", "keys have") + " expired or been deleted, and cannot come back: the file holds only TTLs")
		}
		if receipt.Failed > 0 {
			r.AddGap(wording.Plural(receipt.Failed, "key") + " could not be restored: see the receipt")
		}
		j.noteStop(err)
		return nil
	})
}
