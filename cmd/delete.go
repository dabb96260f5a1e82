package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/lazydelete"
)

type deleteFlags struct {
	from, members, backup string
	all, inPlace          bool
	method                string
	resume, abandon       bool
	runID                 string
	top                   countValue
	limits                keyspace.Limits
	filters               filterFlags
	writing               writingFlags
}

func newDeleteCommand(s *streams) *cobra.Command {
	f := &deleteFlags{top: 20}
	command := &cobra.Command{
		Use:   "delete SERVER [KEY...]",
		Short: "Delete keys of any size without stalling the server",
		Long: `Delete keys by name, by pattern or from a list, in one database. The plan is
shown first, and only the keys in it are deleted. A KEY is never a glob.

A small key takes one UNLINK. A large collection is renamed to a tombstone and
then drained in short commands, so readers never see half of it, and what is
written under its name afterwards survives. A journal lets --resume finish a
deletion that was cut off.

` + serverHelp,
		Example: `  redisops delete localhost:6379 shop:orders:by-time --db 0 --dry-run
  redisops delete redis://localhost:6379/0 --match 'shop:cart:*' --backup carts.resp
  redisops delete redis://localhost:6379/0 shop:reviews:rendered --members 'draft:*'
  redisops delete localhost:6379 --from bigkeys.json --yes --output receipt.json
  redisops delete localhost:6379 --resume`,
		Args: wantArgs(1, -1, "a server, and then keys, --match, --pattern, --from or --resume"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	flags := command.Flags()
	flags.StringVar(&f.from, "from", "", "the keys in this `file`: plain names, or the CSV or JSON of keys or bigkeys (- is standard input)")
	f.filters.register(command)
	flags.BoolVar(&f.all, "all", false, "allow a pattern that matches everything")
	flags.StringVar(&f.members, "members", "", "remove only the fields or members that fit this `glob`, and keep the keys")
	flags.StringVar(&f.backup, "backup", "", "first save everything to this new `file`, for redisops restore")
	flags.StringVar(&f.method, "method", string(lazydelete.Auto), "`how` to delete: auto, scan (a cursor for every hash, set and sorted set) or unlink (no draining)")
	flags.BoolVar(&f.inPlace, "in-place", false, "drain keys under their own names, where renaming is refused; unsafe beside readers and writers")
	registerLimits(command, &f.limits)
	flags.BoolVar(&f.resume, "resume", false, "finish deletions that were cut off, and remove their tombstones")
	flags.BoolVar(&f.abandon, "abandon", false, "with --resume: spare the keys not yet touched, and put back those whose backup is owed")
	flags.StringVar(&f.runID, "run", "", "with --resume: only the run with this `ID`, even if its server has been restarted")
	flags.StringVar(&f.writing.options.JournalDir, "journal-dir", "", "keep journals in this `folder` (default $XDG_STATE_HOME/redisops or ~/.local/state/redisops)")
	flags.Var(&f.top, "top", "how many keys the plan lists by name")
	f.writing.register(command)
	return command
}

const serverHelp = `SERVER is host:port, or a redis://, rediss://, unix:// or sentinel:// URL. A cluster
is found from any of its nodes.`

func (f *deleteFlags) run(command *cobra.Command, s *streams, args []string) error {
	ctx := command.Context()
	if err := f.check(command, args[1:]); err != nil {
		return err
	}
	outputs, err := f.writing.output.open(s, []string{f.from})
	if err != nil {
		return err
	}
	defer outputs.discard()
	r := newReport(command, args[:1])
	plan, err := f.plan(ctx, s, args, r)
	if err != nil {
		return err
	}
	defer plan.Close()
	r.Deletion = &report.Deletion{Plan: plan.Description}
	takeRemarks(r, plan)
	if plan.Empty() {
		r.Notes = append(r.Notes, f.filters.mixUps()...)
	}
	if f.resume && plan.Empty() && len(plan.Description.Resumes) == 0 && r.Complete {
		plan.Description.Resumes = []string{"Nothing to resume."}
		return outputs.publish(r, 0)
	}
	if f.writing.dryRun {
		s.notef("Dry run: nothing was changed.")
		return outputs.publish(r, 0)
	}

	if err := f.showAndConfirm(ctx, s, outputs, r, plan); err != nil {
		return err
	}
	stop := s.showProgress("Deleting", "items", f.writing.options.Progress)
	r.Receipt, err = plan.Execute(ctx)
	stop()
	if r.Receipt == nil {
		return err
	}
	if r.Receipt.ResumeFlags != "" && command.Flags().Changed("journal-dir") {
		r.Receipt.ResumeFlags += " --journal-dir " + keyspace.ShellWord(f.writing.options.JournalDir)
	}
	takeRemarks(r, plan)
	return publishOutcome(outputs, r, err)
}

// takeRemarks moves what the plan has to say into the report.
func takeRemarks(r *report.Report, plan *lazydelete.Plan) {
	for _, gap := range plan.Gaps {
		r.AddGap(gap)
	}
	r.Notes = append(r.Notes, plan.Notes...)
	plan.Gaps, plan.Notes = nil, nil
}

// showAndConfirm draws the plan before anything changes: on standard output if
// that is where the table goes, and otherwise for whoever has to answer.
func (f *deleteFlags) showAndConfirm(ctx context.Context, s *streams, outputs *outputs, r *report.Report, plan *lazydelete.Plan) error {
	asks := !f.writing.yes && (!plan.Empty() || !f.resume && !s.inIsTerminal)
	if !asks && plan.Empty() && !f.resume {
		return nil // nothing will change, so the report says it all once
	}
	first := outputs.destinations[0]
	if r.PlanShown = len(outputs.destinations) == 1 && first.file == nil && first.format == report.Table; r.PlanShown {
		if err := first.failure(report.WritePlan(first, r, first.terminal)); err != nil {
			return fmt.Errorf("nothing was changed, because the plan could not be shown: %v", err) //nolint:errorlint // a closed pipe must not pass for success
		}
		if !asks {
			_, _ = fmt.Fprintln(first) // the receipt will meet any error again
		}
	}
	if asks && (!r.PlanShown || !s.outIsTerminal && s.errIsTerminal) {
		if err := report.WritePlan(s.err, r, report.Terminal{}); err != nil {
			return err
		}
	}
	if r.PlanShown {
		r.Notes, r.Selection = nil, keyspace.Selection{}
	}
	if !asks {
		return nil
	}
	return s.confirm(ctx, report.DeleteQuestion(plan.Description), f.from == "-")
}

func (f *deleteFlags) plan(ctx context.Context, s *streams, args []string, r *report.Report) (*lazydelete.Plan, error) {
	filter, typed, err := f.filters.build()
	if err != nil {
		return nil, err
	}
	r.Selection = typed
	request := lazydelete.Request{
		Filter: filter, Method: lazydelete.Method(f.method), Limits: f.limits, InPlace: f.inPlace, Backup: f.backup, Top: int(f.top),
	}
	if !f.resume {
		if err := f.selectKeys(ctx, s, args[1:], &request); err != nil {
			return nil, err
		}
	}
	options := f.writing.buildOptions(s)
	if options.JournalDir == "" {
		// A dry run only looks for unfinished runs, and can do without.
		if options.JournalDir, err = lazydelete.DefaultJournalDir(); err != nil && (f.resume || !f.writing.dryRun) {
			return nil, err
		}
	}
	deployment, err := f.writing.connection.deployment(ctx, s, args[0])
	if err != nil {
		return nil, err
	}
	if err := deployment.CheckDatabase(ctx, cmp.Or(deployment.Address.DB, filter.DB)); err != nil {
		return nil, fmt.Errorf("%s: %w", deployment.Address, err)
	}
	if f.from != "-" || !s.inIsTerminal {
		defer s.showProgress("Planning", "keys", options.Progress)()
	}
	if f.resume {
		return lazydelete.Resume(ctx, deployment, lazydelete.ResumeRequest{
			DB: filter.DB, Run: f.runID, Abandon: f.abandon, Backup: f.backup, Limits: f.limits, Top: int(f.top),
		}, options)
	}
	return lazydelete.NewPlan(ctx, deployment, request, options)
}
