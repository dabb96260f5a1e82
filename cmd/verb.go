package cmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
)

// verb is a command under construction. Its flags fill a request, and say where
// the results go.
type verb struct {
	*streams
	command *cobra.Command
	flags   *pflag.FlagSet
	request run.Request
	output  outputFlags
	// sourceArgs is how many of the arguments are sources; -1 is all of them.
	sourceArgs int
	// completions finish the request from flags that cannot be put into it as they
	// are parsed. They run in order, once the request has its sources and its policy.
	completions []func(ctx context.Context, q *run.Request) error
	// namedInputs, if set, lists the files that other inputs name.
	namedInputs func() []string
	// leavesNotice has a run that fails say so in place of an earlier run's reports, not only of its metrics.
	leavesNotice bool
}

func (s *streams) newVerb(command *cobra.Command) *verb {
	return &verb{streams: s, command: command, flags: command.Flags(), request: run.NewRequest(), sourceArgs: -1}
}

func (v *verb) completeWith(complete func(ctx context.Context, q *run.Request) error) {
	v.completions = append(v.completions, complete)
}

// refuseBoth fails a run that is given both flags.
func (v *verb) refuseBoth(one, other string) {
	v.completeWith(func(context.Context, *run.Request) error {
		if v.flags.Changed(one) && v.flags.Changed(other) {
			return fmt.Errorf("--%s and --%s cannot be used together: keep one", one, other)
		}
		return nil
	})
}

// reports finishes a verb whose work is to make one report.
func (v *verb) reports(work func(ctx context.Context, q run.Request) (*render.Report, error)) *cobra.Command {
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		r, err := work(ctx, q)
		if err != nil {
			return err
		}
		return out.publish(r)
	})
}

// runs finishes a verb that writes to its outputs itself. They are opened first, so
// that a bad path costs no scan.
func (v *verb) runs(work func(ctx context.Context, q run.Request, out *outputs) error) *cobra.Command {
	v.command.RunE = func(command *cobra.Command, args []string) error {
		q := &v.request
		q.Sources = args
		if v.sourceArgs >= 0 {
			q.Sources = args[:v.sourceArgs]
		}
		out, err := v.output.open(v.streams, v.inputFiles(), q)
		if err != nil {
			return err
		}
		defer out.discard()
		q.Reading = out.spare
		if err = v.complete(command.Context(), q); err == nil {
			err = work(command.Context(), *q, out)
		}
		if err != nil && !out.settled {
			out.leaveNotice(run.Failure(command.Name(), *q, err), v.leavesNotice)
		}
		return err
	}
	return v.command
}

func (v *verb) complete(ctx context.Context, q *run.Request) (err error) {
	if err := v.refuseEmptyFlags(); err != nil {
		return err
	}
	if q.Policy, err = v.loadPolicy(); err != nil {
		return err
	}
	q.Typed.Policy = v.typed("policy")
	q.Progress, q.Notify = v.showProgress, v.notify
	if !v.inIsTerminal {
		q.Stdin = v.in
	}
	for _, complete := range v.completions {
		if err := complete(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

func (v *verb) loadPolicy() (policy.Policy, error) {
	switch path := v.flags.Lookup("policy").Value.String(); path {
	case "none":
		return policy.Default(), nil
	case "":
		found, err := policy.Load(policy.DefaultPath)
		if errors.Is(err, fs.ErrNotExist) {
			return policy.Default(), nil
		}
		return found, err
	default:
		return policy.Load(path)
	}
}

// mayBeEmpty lists the flags that a script can leave empty without changing what is read or checked.
var mayBeEmpty = []string{"format", "name", "user", "sentinel-user", "cacert", "cert", "key", "sni"}

// refuseEmptyFlags keeps an unset shell variable from passing for a flag that was not given.
func (v *verb) refuseEmptyFlags() (err error) {
	v.flags.Visit(func(flag *pflag.Flag) {
		values := valuesOf(flag)
		isText := strings.HasPrefix(flag.Value.Type(), "string")
		if isText && (len(values) == 0 || slices.Contains(values, "")) && !slices.Contains(mayBeEmpty, flag.Name) {
			err = fmt.Errorf("--%s is empty, perhaps from an unset variable: give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

func valuesOf(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// inputFiles lists what the run may read: its arguments, standard input, and the values
// of the flags that their help calls a file.
func (v *verb) inputFiles() []string {
	inputs := append(slices.Clone(v.flags.Args()), policy.DefaultPath, "/dev/stdin")
	v.flags.Visit(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); kind == "file" && flag.Name != "output" {
			inputs = append(inputs, valuesOf(flag)...)
		}
	})
	if v.namedInputs != nil {
		inputs = append(inputs, v.namedInputs()...)
	}
	return inputs
}

// typed returns those of the named flags that were given, for a suggested command.
func (v *verb) typed(names ...string) (typed []string) {
	for _, name := range names {
		switch flag := v.flags.Lookup(name); {
		case flag == nil || !flag.Changed:
		case flag.NoOptDefVal == "":
			typed = append(typed, "--"+name+" "+keyspace.ShellWord(flag.Value.String()))
		case flag.Value.String() == flag.NoOptDefVal:
			typed = append(typed, "--"+name)
		}
	}
	return typed
}
