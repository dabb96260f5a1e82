package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
)

type keysFlags struct {
	big    bool
	limits keyspace.Limits
	output outputFlags
	scan   scanFlags
}

func newKeysCommand(s *streams) *cobra.Command {
	f := new(keysFlags)
	command := &cobra.Command{
		Use:   "keys SOURCE...",
		Short: "One row per key, streamed",
		Long: `Write one row per key as it is read: type, encoding, size, length, expiry, and
idle time or access frequency where the source has them.

` + sourcesHelp,
		Example: `  redisops keys dump.rdb --big
  redisops keys dump.rdb --match 'web:session:*' --without-ttl --output sessions.csv
  redisops keys redis://localhost:6379/2 --type hash --min-size 100kb --format jsonl`,
		Args: wantSources,
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().BoolVar(&f.big, "big", false, "only keys over the limits")
	registerLimits(command, &f.limits)
	f.output.register(command, report.Table, report.CSV, report.JSONLines)
	f.output.registerFailOn(command, rule.Never, "; a bigkey is "+bigkeySeverity.String())
	f.output.registerRedact(command)
	f.scan.register(command)
	return command
}

func (f *keysFlags) run(command *cobra.Command, s *streams, args []string) error {
	outputs, err := f.output.open(s, args)
	if err != nil {
		return err
	}
	defer outputs.discard()
	scan, err := f.scan.open(command, s, args)
	if err != nil {
		return err
	}
	defer scan.close()

	rows := &keyRows{limits: f.limits, onlyBig: f.big, destinations: outputs.destinations}
	scan.ctx, rows.stop = context.WithCancel(scan.ctx)
	defer rows.stop()
	for _, d := range outputs.destinations {
		writer := report.NewKeyWriter(d, d.format, scan.sources.names())
		writer.Redacted, writer.Terminal = f.output.redact, d.terminal
		rows.writers = append(rows.writers, writer)
	}
	if f.big {
		scan.pass.Filter.Big = &f.limits
	}
	scan.hideProgress = s.outIsTerminal && outputs.usesStdout()
	if err := f.walk(scan, rows); err != nil {
		return err
	}
	outputs.requireJudged(scan.report, rows.unjudged)
	for i, writer := range rows.writers {
		// On a terminal, the caveats follow on standard error anyway.
		header := &scan.report.Header
		if outputs.destinations[i].file == nil && s.outIsTerminal {
			header = new(report.Header)
		}
		rows.check(i, writer.Close(header))
	}
	if rows.err != nil {
		return rows.err
	}
	if cost := scan.report.Cost(); cost != "" {
		defer s.notef("%s", cost)
	}
	return outputs.finish(&scan.report.Header, rows.sawBig && bigkeySeverity >= outputs.failOn, false)
}

func (f *keysFlags) walk(scan *scan, rows *keyRows) error {
	if !f.output.redact {
		_, err := scan.walk(rows)
		return err
	}
	declared, err := f.scan.filters.patterns.declared()
	if err != nil {
		return err
	}
	redacted := &redactedRows{rows: rows, declared: declared}
	scan.redaction = nil // the rows cannot wait for the end of the walk
	if _, err = scan.walk(redacted); err == nil {
		redacted.release()
	}
	return err
}

// keyRows writes each key to every destination, and stops the scan when one fails.
type keyRows struct {
	limits       keyspace.Limits
	onlyBig      bool
	destinations []destination
	writers      []*report.KeyWriter
	stop         context.CancelFunc
	sawBig       bool
	unjudged     int64
	err          error
}

func (r *keyRows) Needs() keyspace.Needs {
	const fields = keyspace.FieldsOfRow | keyspace.FieldIdle | keyspace.FieldFrequency
	if r.onlyBig {
		return keyspace.Needs{Large: fields, Limits: r.limits}
	}
	return keyspace.Needs{Every: fields}
}

func (r *keyRows) Observe(k *keyspace.Key) {
	big := r.limits.Over(k)
	r.sawBig = r.sawBig || big
	if !big && !k.Known.Has(keyspace.FieldsOfRow) && !r.limits.Within(k) {
		r.unjudged++
	}
	for i, writer := range r.writers {
		r.check(i, writer.Write(k, big))
	}
}

// Pause implements [keyspace.Pauser], so that rows appear as a slow scan finds them.
func (r *keyRows) Pause() {
	for i, writer := range r.writers {
		r.check(i, writer.Flush())
	}
}

func (r *keyRows) check(index int, err error) {
	if err == nil || r.err != nil {
		return
	}
	err = r.destinations[index].failure(err)
	// A reader that has had enough does not cost the run its files.
	if errors.Is(err, errOutputClosed) && slices.ContainsFunc(r.destinations, destination.isRegularFile) {
		return
	}
	r.err = err
	r.stop()
}

func (d destination) isRegularFile() bool { return d.file != nil && d.file.path != "" }
