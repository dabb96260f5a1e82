package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
)

// changeVerb is what the command lines of `delete`, `expire` and `trim` share:
// choosing keys, confirming the plan, and resuming.
type changeVerb struct {
	*verb
	options run.ChangeOptions
	yes     bool
	// planningFlags choose keys or what is done to them, and so do not go with --resume.
	planningFlags []string
}

// newChangeVerb adds the flags that choose keys. The verb's own come next, and then [changeVerb.finish].
func (s *streams) newChangeVerb(command *cobra.Command) *changeVerb {
	command.Args = wantArgs(1, -1, "a server, and then keys, --match, --pattern, --from or --resume")
	c := &changeVerb{verb: s.newVerb(command)}
	c.flags.StringVar(&c.options.From, "from", "",
		"take the keys from this `file`: one name per line, or CSV or JSON from keys or bigkeys (- is standard input)")
	c.addSelection()
	c.flags.BoolVar(&c.options.All, "all", false, "allow a pattern that matches every key or member")
	c.flags.BoolVar(&c.options.Queues, "queues", false, "allow keys that hold the jobs of a queue, such as Sidekiq's or BullMQ's")
	c.flags.BoolVar(&c.options.IgnoreReplicaReads, "ignore-replica-reads", false, "allow --idle though replicas serve reads, which it does not see")
	c.planningFlags = []string{"from", "match", "pattern", "type", "min-size", "with-ttl", "without-ttl", "idle", "all", "queues"}
	return c
}

func (c *changeVerb) finish(planningFlags ...string) *cobra.Command {
	flags, options, top := c.flags, &c.options, countValue(20)
	c.planningFlags = append(c.planningFlags, planningFlags...)
	flags.BoolVar(&options.Resume, "resume", false, "finish the runs that stopped early")
	flags.BoolVar(&options.Abandon, "abandon", false, "with --resume: cancel the rest of the run, and put back hidden keys that are not yet saved")
	flags.StringVar(&options.RunID, "run", "", "with --resume: only the run with this `ID`, even if its server has been restarted")
	flags.StringVar(&options.JournalDir, "journal-dir", "",
		"the `folder` where progress is recorded for --resume (default $XDG_STATE_HOME/redisops or ~/.local/state/redisops)")
	flags.Var(&top, "top", "how many keys the plan lists by name")
	c.completeWith(func(context.Context, *run.Request) error {
		options.Keys, options.Top = flags.Args()[1:], int(top)
		return c.check()
	})
	c.addWriting(&c.yes, &options.DryRun, &options.Options)
	return c.runs(c.run)
}

const serverHelp = `SERVER is host:port, or a redis://, rediss://, unix:// or sentinel:// URL. A
cluster is found from any of its nodes.`

func (c *changeVerb) run(ctx context.Context, q run.Request, out *outputs) error {
	if c.options.From == "-" && c.inIsTerminal {
		q.Stdin, q.Progress = c.in, run.NoProgress // the names are typed
	}
	c.options.Approve = func(plan *render.Report, empty bool) error { return c.showAndConfirm(ctx, out, plan, empty) }
	r, err := run.Change(ctx, q, c.options)
	if err != nil {
		return err
	}
	if receipt := r.Deletion.Receipt; receipt != nil && receipt.ResumeFlags != "" && c.options.JournalDir != "" {
		receipt.ResumeFlags += " --journal-dir " + keyspace.ShellWord(c.options.JournalDir)
	}
	return out.publish(r)
}

// showAndConfirm draws the plan before anything changes: on standard output if
// that is where the table goes, and otherwise for whoever has to answer.
func (c *changeVerb) showAndConfirm(ctx context.Context, out *outputs, r *render.Report, empty bool) error {
	resume := c.options.Resume
	asks := !c.yes && (!empty || !resume && !c.inIsTerminal)
	if !asks && empty {
		return nil // nothing will change, so the report says it all once
	}
	first := out.destinations[0]
	aboveTable := len(out.destinations) == 1 && first.showsTable()
	if aboveTable {
		if err := render.WritePlan(first, r, first.terminal); err != nil {
			//nolint:errorlint // a closed pipe must not pass for success
			return fmt.Errorf("nothing was changed, because the plan could not be shown: %v", err)
		}
		r.Deletion.Shown = new(r.Header)
		if !asks {
			_, _ = fmt.Fprintln(first) // the receipt will meet any error again
		}
	}
	if !asks {
		return nil
	}
	if !aboveTable || !c.outIsTerminal && c.errIsTerminal {
		if err := render.WritePlan(c.err, r, render.Terminal{}); err != nil {
			return err
		}
	}
	return c.confirm(ctx, render.Question(r.Deletion.Plan), c.options.From == "-")
}

// check refuses a command line that could be read in two ways.
func (c *changeVerb) check() error {
	given, options, keys := c.flags.Changed, &c.options, c.options.Keys
	byPattern := given("match") || given("pattern")
	choosing := slices.IndexFunc(c.planningFlags, given)
	switch {
	case options.Resume && len(keys) > 0:
		return errors.New("--resume finishes plans that were confirmed before, so it takes no keys")
	case options.Resume && choosing >= 0:
		return fmt.Errorf("--resume finishes plans that were confirmed before, so it takes no --%s", c.planningFlags[choosing])
	case !options.Resume && (options.Abandon || given("run")):
		return errors.New("--abandon and --run only work with --resume: add it")
	case options.Abandon && given("backup"):
		return errors.New("--abandon puts hidden keys back, but --backup saves and removes them: choose one")
	case !options.Resume && len(keys) == 0 && !byPattern && !given("from"):
		return usageError(c.command, errors.New("name the keys, or give --match, --pattern, --from or --resume"))
	case len(keys) > 0 && (byPattern || given("from")):
		return errors.New("give keys by name, or else with --match, --pattern or --from; if the shell expanded a glob, put it in single quotes")
	case options.Expire != nil && !options.Resume && !given("ttl"):
		return usageError(c.command, errors.New("give the TTL, as in --ttl 24h"))
	case options.Backup == "-":
		return errors.New("--backup must be a file, because it has to be on disk before anything is removed")
	case options.Backup != "" && slices.ContainsFunc(c.output.paths, func(path string) bool { return samePlace(path, options.Backup) }):
		return errors.New("--output would replace the backup: give them different names")
	}
	return nil
}
