package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newLintCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "lint SOURCE...",
		Short: "Check key names and key design",
		Long: `Check key names and key design.

Names should follow business:data:id. It also finds bigkeys, missing TTLs and
mixed types. "redisops rules" explains each rule.

` + sourcesHelp,
		Example: `  redisops lint dump.rdb
  redis-cli --scan | redisops lint --names -
  redisops lint localhost:6379 --baseline accepted.json --fail-on medium`,
	})
	lists := v.flags.StringArray("names", nil,
		"check the key names in this `file`, one per line, instead of a source (- is standard input)")
	draft := v.flags.Bool("init", false, "print a first policy file that fits the keys as they are now")
	all := v.addListSkipped()
	v.addLimits()
	v.addRulesGate()
	v.addScan()
	v.command.Args = func(command *cobra.Command, args []string) error {
		if *draft {
			if err := v.checkDraftFlags(); err != nil {
				return err
			}
		}
		if len(*lists) > 0 {
			return v.checkListFlags()
		}
		return wantArgs(1, -1, "a source (a dump, a directory of dumps, - or a server such as localhost:6379), or --names FILE")(command, args)
	}
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		if *draft {
			return writeDraft(ctx, q, *lists, out)
		}
		r, err := run.Lint(ctx, q, *lists)
		if err != nil {
			return err
		}
		r.Result.ListsSkipped = *all
		return out.publish(r)
	})
}

func (v *verb) checkListFlags() error {
	if v.flags.NArg() > 0 {
		return errors.New("give either --names or a source, not both; for several lists, repeat --names")
	}
	// Such a filter would select nothing.
	for _, flag := range []string{"type", "min-size", "with-ttl", "without-ttl", "idle", "db"} {
		if v.flags.Changed(flag) {
			return errors.New("--" + flag + " needs more than a list of names: give a dump or a server, or select with --match")
		}
	}
	return nil
}

func (v *verb) checkDraftFlags() error {
	for _, flag := range []string{"format", "redact", "baseline"} {
		if v.flags.Changed(flag) {
			return errors.New("--init writes a policy in TOML, so --" + flag + " does not apply: leave it out")
		}
	}
	if len(v.output.paths) > 1 {
		return errors.New("--init writes one policy: give --output once")
	}
	// A policy is edited by hand, so no draft may replace one.
	for _, path := range v.output.paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && path != "/dev/stdout" {
			return fmt.Errorf("%s exists, and --init does not replace a policy: choose another name, and compare the two", path)
		}
	}
	v.output.format = string(render.Table)
	return nil
}

func writeDraft(ctx context.Context, q run.Request, lists []string, out *outputs) error {
	draft, r, err := run.DraftPolicy(ctx, q, lists)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out.destinations[0], draft); err != nil {
		return err
	}
	return out.finish(&r.Header, false)
}
