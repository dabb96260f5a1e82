package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/report"
)

// scanFlags are the flags of every verb that reads keys from sources.
type scanFlags struct {
	filters     filterFlags
	sources     sourceFlags
	timeLimit   time.Duration
	allowCopies bool
}

func (f *scanFlags) register(command *cobra.Command) {
	f.filters.register(command)
	command.Flags().DurationVar(&f.timeLimit, "time-limit", 0, "stop after this long, such as 90s or 10m, with a partial result")
	command.Flags().BoolVar(&f.allowCopies, "allow-copies", false, "sum sources even if they look like copies of one data set")
	f.sources.register(command)
}

// scan is one reading of a deployment, and the report that it will fill.
type scan struct {
	// ctx ends at Ctrl-C or at --time-limit.
	ctx     context.Context
	streams *streams
	sources *sources
	pass    keyspace.Pass
	report  *report.Report
	// hideProgress keeps the bar from mixing with rows on a terminal.
	hideProgress bool
	stopClock    context.CancelFunc
	// redaction learns which words are rare; it is nil without --redact.
	redaction *pattern.Miner
}

// open connects to the sources that args name. The caller defers close.
func (f *scanFlags) open(command *cobra.Command, s *streams, args []string) (*scan, error) {
	filter, typed, err := f.filters.build()
	if err != nil {
		return nil, err
	}
	var redaction *pattern.Miner
	if wantsRedaction(command) {
		if redaction, err = f.filters.patterns.newMiner(); err != nil {
			return nil, err
		}
	}
	r := newReport(command, args)
	r.Selection = typed
	ctx, stopClock := withTimeLimit(command.Context(), f.timeLimit)
	opened, err := f.sources.open(ctx, s, args, &filter)
	if err != nil {
		stopClock()
		return nil, err
	}
	pass := keyspace.Pass{Sources: opened.shards, Parallel: opened.parallel, Filter: filter, AllowCopies: f.allowCopies}
	return &scan{ctx: ctx, streams: s, sources: opened, pass: pass, report: r, stopClock: stopClock, redaction: redaction}, nil
}

func (s *scan) close() {
	s.stopClock()
}

// walk shows every selected key to the observers, and records in the report
// what was read.
func (s *scan) walk(observers ...keyspace.Observer) (*keyspace.Summary, error) {
	s.pass.Progress = new(keyspace.Progress)
	if !s.hideProgress {
		defer s.streams.showProgress("Reading", s.sources.unit, s.pass.Progress)()
	}
	if s.redaction != nil {
		observers = append(observers, s.redaction.Observer())
	}
	summary, err := keyspace.Walk(s.ctx, s.pass, observers...)
	if err != nil {
		return nil, err
	}
	s.report.AddSources(summary)
	if s.redaction != nil {
		s.report.Mined = s.redaction.Rows()
	}
	return summary, nil
}

// newReport starts the report of a verb that was pointed at targets.
func newReport(command *cobra.Command, targets []string) *report.Report {
	r := report.New(command.Name(), version())
	r.Policy = policyOf(command).path
	words := slices.Clone(targets)
	for i, target := range words {
		words[i] = keyspace.ShellWord(hidePasswords(target, targets))
	}
	if i := slices.IndexFunc(targets, isServer); i >= 0 {
		// A URL's user went with its password, and wins over --user.
		if address, err := conn.ParseAddress(targets[i]); err == nil && address.User() != "" {
			words = append(words, "--user", keyspace.ShellWord(address.User()))
		} else {
			words = append(words, typedFlags(command, "user")...)
		}
		words = append(words, typedFlags(command, "askpass", "tls", "cacert", "cert", "key", "sni", "insecure", "sentinel-user", "sentinel-askpass", "single-node")...)
	}
	r.Target = strings.Join(words, " ")
	return r
}

// typedFlags returns those of the named flags that were given, for a suggested command.
func typedFlags(command *cobra.Command, names ...string) (typed []string) {
	for _, name := range names {
		switch flag := command.Flag(name); {
		case flag == nil || !flag.Changed:
		case flag.NoOptDefVal == "":
			typed = append(typed, "--"+name+" "+keyspace.ShellWord(flag.Value.String()))
		case flag.Value.String() == flag.NoOptDefVal:
			typed = append(typed, "--"+name)
		}
	}
	return typed
}

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the --time-limit of %v was reached", limit))
}
