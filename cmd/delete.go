package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/lazydelete"
)

// deleteVerb is the command line of `delete`.
type deleteVerb struct {
	*verb
	options run.DeleteOptions
	yes     bool
}

func newDeleteCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "delete SERVER [KEY...]",
		Short: "Delete keys of any size without stalling the server",
		Long: `Delete keys by name, by pattern or from a list, in one database. The plan is
shown first, and only the keys in it are deleted. A KEY is never a glob. A key
that no longer has the type, size or TTL that it was chosen for is spared.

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
	})
	d, top := &deleteVerb{verb: v}, countValue(20)
	flags, options := v.flags, &d.options
	flags.StringVar(&options.From, "from", "", "the keys in this `file`: plain names, or the CSV or JSON of keys or bigkeys (- is standard input)")
	v.addSelection()
	flags.BoolVar(&options.All, "all", false, "allow a pattern that matches everything")
	flags.BoolVar(&options.Queues, "queues", false, "allow keys that hold the jobs of a known queue framework")
	flags.StringVar(&options.Members, "members", "", "remove only the fields or members that fit this `glob`, and keep the keys")
	flags.StringVar(&options.Backup, "backup", "", "first save everything to this new `file`, for redisops restore")
	flags.StringVar((*string)(&options.Method), "method", string(lazydelete.Auto),
		"`how` to delete: auto, scan (a cursor for every hash, set and sorted set) or unlink (no draining)")
	flags.BoolVar(&options.InPlace, "in-place", false,
		"drain keys under their own names, where renaming is refused; unsafe beside readers and writers")
	v.addLimits()
	flags.BoolVar(&options.Resume, "resume", false, "finish deletions that were cut off, and remove their tombstones")
	flags.BoolVar(&options.Abandon, "abandon", false, "with --resume: spare the keys not yet touched, and put back those whose backup is owed")
	flags.StringVar(&options.RunID, "run", "", "with --resume: only the run with this `ID`, even if its server has been restarted")
	flags.StringVar(&options.JournalDir, "journal-dir", "",
		"keep journals in this `folder` (default $XDG_STATE_HOME/redisops or ~/.local/state/redisops)")
	flags.Var(&top, "top", "how many keys the plan lists by name")
	v.completeWith(func(context.Context, *run.Request) error {
		options.Keys, options.Top = flags.Args()[1:], int(top)
		return d.check()
	})
	v.addWriting(&d.yes, &options.DryRun, &options.Options)
	return v.runs(d.run)
}

const serverHelp = `SERVER is host:port, or a redis://, rediss://, unix:// or sentinel:// URL. A cluster
is found from any of its nodes.`

func (d *deleteVerb) run(ctx context.Context, q run.Request, out *outputs) error {
	if d.options.From == "-" && d.inIsTerminal {
		q.Stdin, q.Progress = d.in, run.NoProgress // the names are typed
	}
	d.options.Approve = func(plan *render.Report, empty bool) error { return d.showAndConfirm(ctx, out, plan, empty) }
	r, err := run.Delete(ctx, q, d.options)
	if err != nil {
		return err
	}
	if receipt := r.Deletion.Receipt; receipt != nil && receipt.ResumeFlags != "" && d.options.JournalDir != "" {
		receipt.ResumeFlags += " --journal-dir " + keyspace.ShellWord(d.options.JournalDir)
	}
	return out.publish(r)
}

// showAndConfirm draws the plan before anything changes: on standard output if
// that is where the table goes, and otherwise for whoever has to answer.
func (d *deleteVerb) showAndConfirm(ctx context.Context, out *outputs, r *render.Report, empty bool) error {
	resume := d.options.Resume
	asks := !d.yes && (!empty || !resume && !d.inIsTerminal)
	if !asks && empty && !resume {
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
	if !aboveTable || !d.outIsTerminal && d.errIsTerminal {
		if err := render.WritePlan(d.err, r, render.Terminal{}); err != nil {
			return err
		}
	}
	return d.confirm(ctx, render.DeleteQuestion(r.Deletion.Plan), d.options.From == "-")
}

// check refuses a command line that could be read in two ways.
func (d *deleteVerb) check() error {
	given, options, keys := d.flags.Changed, &d.options, d.options.Keys
	byPattern := given("match") || given("pattern")
	choosing := slices.IndexFunc(planningFlags, given)
	switch {
	case options.Resume && len(keys) > 0:
		return errors.New("--resume finishes plans that were confirmed before, so it takes no keys")
	case options.Resume && choosing >= 0:
		return fmt.Errorf("--resume finishes plans that were confirmed before, so it takes no --%s", planningFlags[choosing])
	case !options.Resume && (options.Abandon || given("run")):
		return errors.New("--abandon and --run go with --resume")
	case options.Abandon && given("backup"):
		return errors.New("--abandon puts unsaved keys back and --backup saves and removes them: choose one")
	case !options.Resume && len(keys) == 0 && !byPattern && !given("from"):
		return usageError(d.command, errors.New("name the keys to delete, or give --match, --pattern, --from or --resume"))
	case len(keys) > 0 && (byPattern || given("from")):
		return errors.New("give keys by name, or else with --match, --pattern or --from; if the shell expanded a glob, put it in single quotes")
	case options.Backup == "-":
		return errors.New("--backup must be a file, which is synced before anything is removed")
	case options.Backup != "" && slices.ContainsFunc(d.output.paths, func(path string) bool { return samePlace(path, options.Backup) }):
		return errors.New("--output would replace the backup: give them different names")
	}
	return nil
}

// planningFlags choose keys or methods.
var planningFlags = []string{
	"from", "match", "pattern", "type", "min-size", "with-ttl", "without-ttl", "idle", "all", "queues", "members", "method", "in-place",
}

// samePlace compares the paths of files that need not exist yet.
func samePlace(a, b string) bool {
	if target, err := os.Readlink(a); err == nil {
		if a = filepath.Join(filepath.Dir(a), target); filepath.IsAbs(target) {
			a = target
		}
	}
	return strings.EqualFold(filepath.Base(a), filepath.Base(b)) && sameFile(filepath.Dir(a), filepath.Dir(b))
}
