package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

func newKeysCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "keys SOURCE...",
		Short: "List every key with its type, size and TTL",
		Long: `List every key with its type, size, length and TTL, one row per key.

Rows are written as the keys are read. They also have the idle time or the
access frequency, if the source has it.

` + sourcesHelp,
		Example: `  redisops keys dump.rdb --big
  redisops keys dump.rdb --match 'web:session:*' --without-ttl --output keys.csv
  redisops keys localhost:6379 --type hash --min-size 100kb --format jsonl`,
		Args: wantSources,
	})
	var options run.KeysOptions
	v.flags.BoolVar(&options.OnlyBig, "big", false, "only bigkeys")
	v.flags.BoolVar(&options.Patterns, "pattern-column", false,
		"add a column with each key's pattern; rows then appear only after all keys are read")
	v.addLimits()
	v.addOutput(render.Table, render.CSV, render.JSONLines)
	v.addRedact()
	v.addSizeGate()
	v.addScan()
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		if s.outIsTerminal && out.usesStdout() {
			q.Progress = run.NoProgress // a bar would mix with the rows
		}
		rows := &keyWriters{outputs: out, redacted: q.Redact, patterns: options.Patterns}
		// A reader that has had enough costs the run neither its files nor its verdict.
		rows.readsOn = q.Gate.FailOn != rule.Never || slices.ContainsFunc(out.destinations, destination.isRegularFile)
		r, err := run.Keys(ctx, q, options, rows)
		if err != nil {
			return err
		}
		if err := rows.close(&r.Header); err != nil {
			return err
		}
		if r.Verdict == render.VerdictFail {
			fresh, _ := r.Result.Split()
			s.notef("FAIL: %s: %s", fresh[0].Rule, fresh[0].Message)
		}
		if cost := r.Cost(); cost != "" {
			defer s.notef("%s", cost)
		}
		return out.finish(&r.Header, false)
	})
}

// keyWriters is the [run.RowWriter] that writes each row to every destination.
type keyWriters struct {
	*outputs
	redacted, patterns bool
	// readsOn keeps a closed pipe from ending the run.
	readsOn bool
	writers []*render.KeyWriter
}

func (r *keyWriters) Begin(shards []string) {
	for _, d := range r.destinations {
		writer := render.NewKeyWriter(d, d.format, shards)
		writer.Redacted, writer.Patterns, writer.Terminal = r.redacted, r.patterns, d.terminal
		r.writers = append(r.writers, writer)
	}
}

func (r *keyWriters) Write(k *keyspace.Key, big bool, pattern string) error {
	return r.toEach(func(i int) error { return r.writers[i].Write(k, big, pattern) })
}

func (r *keyWriters) Flush() error {
	return r.toEach(func(i int) error { return r.writers[i].Flush() })
}

func (r *keyWriters) close(h *render.Header) error {
	return r.toEach(func(i int) error {
		if r.destinations[i].file == nil && r.streams.outIsTerminal {
			return r.writers[i].Close(new(render.Header)) // the caveats follow on standard error anyway
		}
		return r.writers[i].Close(h)
	})
}

func (r *keyWriters) toEach(write func(i int) error) error {
	for i := range r.writers {
		if err := write(i); err != nil && (!r.readsOn || !errors.Is(err, errOutputClosed)) {
			return err
		}
	}
	return nil
}
