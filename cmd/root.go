// Package cmd is the command line: flags to a request for package run, prompts,
// progress, output files and exit codes. Each verb has a file of its name;
// bigkeys.go is the shortest to read.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/run"
)

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	// A closed pipe then comes back as an error, so a run can still clean up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // a second one ends the process at once
		interrupt(errInterrupted)
	}()

	s := processStreams()
	return s.exit(ctx, newRoot(s).ExecuteContext(ctx), os.Args[1:])
}

// Root returns the tree of commands, for generating manual pages.
func Root() *cobra.Command { return newRoot(processStreams()) }

// Verbs are listed in the order of their use, which cobra can only be told process-wide.
func init() { cobra.EnableCommandSorting = false }

func newRoot(s *streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "redisops",
		Short: "Find bigkeys, explain memory, delete safely, lint names and audit Redis and Valkey",
		Long: `Find and fix problems in Redis and Valkey, on a live server or in RDB dumps.
Only the verbs under "Fix" change data, and each has --dry-run.

Exit codes: 0 done, 1 findings at or above --fail-on, 2 could not do the job,
3 partial result, 130 interrupted.`,
		Example: `  redisops check localhost:6379    # what is wrong, and what to do first
  redisops top localhost:6379      # why it is slow
  redisops memory dump.rdb         # where the memory goes`,
		Version:       run.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(s.in)
	root.SetOut(s.out)
	root.SetErr(s.err)
	root.PersistentFlags().BoolVarP(&s.quiet, "quiet", "q", false, "hide progress and notes; with --fail-on, print only if the run fails")
	root.PersistentFlags().String("policy", "", "the policy `file`, or none (default: ./"+policy.DefaultPath+", if it exists)")
	root.SetFlagErrorFunc(flagError)
	addGroup := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, verb := range verbs {
			verb.GroupID = title
			verb.Flags().SortFlags = false
			verb.SetUsageFunc(s.writeUsage)
			root.AddCommand(verb)
		}
	}
	addGroup("Find the problem:", newCheckCommand(s), newTopCommand(s), newBigkeysCommand(s), newMemoryCommand(s),
		newInspectCommand(s), newKeysCommand(s), newDiffCommand(s), newExportCommand(s))
	addGroup("Fix it:", newDeleteCommand(s), newExpireCommand(s), newTrimCommand(s), newRestoreCommand(s))
	addGroup("Guard against it, from cron or CI:", newLintCommand(s), newAuditCommand(s), newFleetCommand(s),
		newShowCommand(s), newRulesCommand(s))
	return root
}

// flagError replaces the words of Go's own parser of durations, which show no valid value.
func flagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.HasPrefix(invalid.Unwrap().Error(), "time: ") {
		err = fmt.Errorf("--%s %q is not a length of time: write it like 10s, 5m or 1h", invalid.GetFlag().Name, invalid.GetValue())
	}
	return usageError(command, err)
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

// wantArgs accepts from least to most arguments (most < 0: any number), and
// otherwise says what the verb needs.
func wantArgs(least, most int, what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(command, fmt.Errorf("%s needs %s", command.Name(), what))
		}
		return nil
	}
}
