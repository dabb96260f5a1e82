package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/lazydelete"
)

// writingFlags are those of the verbs that change a server.
type writingFlags struct {
	yes, dryRun bool
	options     lazydelete.Options
	output      outputFlags
	connection  connection
}

func (f *writingFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before deleting or overwriting")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be done, and change nothing")
	f.connection.registerLoad(command)
	flags.BoolVar(&f.options.IgnoreLag, "ignore-lag", false, "do not wait for replicas that fall behind")
	flags.DurationVar(&f.options.RetryFor, "retry-for", lazydelete.DefaultRetryFor, "how long to wait out a failover, a moving slot or a lost connection")
	f.output.register(command, report.Table, report.JSON)
	f.connection.register(command)
}

func (f *writingFlags) buildOptions(s *streams) *lazydelete.Options {
	f.options.MaxLoad, f.options.Progress = f.connection.maxLoad, new(keyspace.Progress)
	f.options.Notify = func(message string) {
		if s.errIsTerminal && !s.quiet {
			_, _ = fmt.Fprint(s.err, "\r\x1b[K") // over the progress bar
		}
		s.notef("%s", message)
	}
	return &f.options
}

// publishOutcome writes the report of a run that may have stopped half-way.
func publishOutcome(outputs *outputs, r *report.Report, failure error) error {
	if errors.Is(failure, context.Canceled) {
		r.AddGap(strings.Replace(failure.Error(), context.Canceled.Error(), "interrupted", 1))
	} else if failure != nil {
		r.AddGap("stopped: " + strings.Join(strings.Fields(failure.Error()), " "))
	}
	return outputs.publish(r, 0)
}
