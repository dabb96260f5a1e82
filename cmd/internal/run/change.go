package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete"
)

// ChangeOptions are those of [Change]. Keys are chosen by name, from a list, or else
// by the request's selection.
type ChangeOptions struct {
	lazydelete.Options
	// Keys and the glob Members are in the key spelling.
	Keys    []string
	Members string
	// From is the path of a list of keys, or - for the request's Stdin.
	From string
	// All allows a pattern that matches everything.
	All bool
	// Queues allows keys that hold a framework's jobs.
	Queues bool
	// IgnoreReplicaReads is as in [lazydelete.Request].
	IgnoreReplicaReads bool
	// Expire or Trim, if set, is done to the keys instead of deleting them.
	Expire  *lazydelete.Expiring
	Trim    *lazydelete.Trimming
	Method  lazydelete.Method
	InPlace bool
	Backup  string
	// Top is how many keys the plan lists by name.
	Top int

	// Resume finishes the runs that were cut off, or only that of RunID.
	// Abandon and RunID are as in [lazydelete.ResumeRequest].
	Resume, Abandon bool
	RunID           string

	DryRun bool
	// Approve is given the report of the plan, and whether that is empty, before
	// anything changes. Its error ends the run.
	Approve func(plan *render.Report, empty bool) error
}

// verb is the name of the command that the options are for, and its word for work under way.
func (o *ChangeOptions) verb() (name, doing string) {
	switch {
	case o.Expire != nil:
		return "expire", "Setting TTLs"
	case o.Trim != nil:
		return "trim", "Trimming"
	}
	return "delete", "Deleting"
}

// Change plans to delete, expire or trim keys on the request's one server, and
// carries that out once it is approved.
func Change(ctx context.Context, q Request, options ChangeOptions) (*render.Report, error) {
	verb, doing := options.verb()
	return q.run(ctx, verb, func(j *job) error {
		plan, err := j.planChange(&options)
		if err != nil {
			return err
		}
		defer plan.Close()
		r := j.report
		r.Deletion = &render.Deletion{Plan: plan.Description}
		j.copyRemarks(plan)
		r.Deletion.NothingToResume = options.Resume && plan.Empty() && len(plan.Description.Resumes) == 0 && r.Complete
		if r.Deletion.NothingToResume {
			return nil
		}
		if options.DryRun {
			j.Notify("Dry run: nothing was changed.")
			return nil
		}
		if err := options.Approve(r, plan.Empty()); err != nil {
			return err
		}

		stop := j.Progress(doing, "items", options.Progress)
		receipt, err := plan.Execute(ctx)
		stop()
		if receipt == nil {
			return err
		}
		r.Deletion.Receipt = receipt
		j.copyRemarks(plan)
		j.noteStop(err)
		return nil
	})
}

func (j *job) planChange(options *ChangeOptions) (plan *lazydelete.Plan, err error) {
	request := lazydelete.Request{
		Filter: j.pass.Filter, Method: options.Method, Limits: j.limits(), InPlace: options.InPlace, Backup: options.Backup, Top: options.Top,
		Outright: len(options.Keys) > 0, Queues: options.Queues, Expire: options.Expire, Trim: options.Trim,
		IgnoreReplicaReads: options.IgnoreReplicaReads,
	}
	if !options.Resume {
		if err := j.chooseKeys(options, &request); err != nil {
			return nil, err
		}
	}
	if options.JournalDir == "" {
		options.JournalDir, err = lazydelete.DefaultJournalDir()
		// A dry run only looks for unfinished runs, and can do without.
		if err != nil && (options.Resume || !options.DryRun) {
			return nil, err
		}
	}
	deployment, err := j.connectToWrite(&options.Options)
	if err != nil {
		return nil, err
	}
	if err := deployment.CheckDatabase(j.ctx, cmp.Or(deployment.Address.DB, j.Selection.DB)); err != nil {
		return nil, fmt.Errorf("%s: %w", deployment.Address, err)
	}
	defer j.Progress("Planning", "keys", options.Progress)()
	if options.Resume {
		return lazydelete.Resume(j.ctx, deployment, lazydelete.ResumeRequest{
			Verb: j.report.Verb, DB: j.Selection.DB, Run: options.RunID, Abandon: options.Abandon,
			Backup: options.Backup, Limits: j.limits(), Top: options.Top,
		}, &options.Options)
	}
	return lazydelete.NewPlan(j.ctx, deployment, request, &options.Options)
}

// copyRemarks gives the report all that the plan has had to say so far.
func (j *job) copyRemarks(plan *lazydelete.Plan) {
	r := j.report
	r.Gaps, r.Complete, r.Notes = slices.Clone(plan.Gaps), len(plan.Gaps) == 0, slices.Clone(plan.Notes)
	if plan.Empty() {
		r.Notes = append(r.Notes, mixUps(j.Selection)...)
	}
}

// connectToWrite finds the request's one server, and completes the options for writing to it.
func (j *job) connectToWrite(options *lazydelete.Options) (*conn.Deployment, error) {
	options.MaxLoad, options.Progress, options.Notify = j.Servers.MaxLoad, new(keyspace.Progress), j.Notify
	return j.connect(j.Sources[0])
}

// noteStop records why a run stopped half-way, if it did.
func (j *job) noteStop(failure error) {
	if errors.Is(failure, context.Canceled) {
		j.report.AddGap(strings.Replace(failure.Error(), context.Canceled.Error(), "interrupted", 1))
	} else if failure != nil {
		j.report.AddGap("stopped: " + strings.Join(strings.Fields(failure.Error()), " "))
	}
}
