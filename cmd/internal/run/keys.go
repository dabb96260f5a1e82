package run

import (
	"context"
	"slices"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// A RowWriter takes the rows of [Keys] as they are read. Its first error ends the run.
type RowWriter interface {
	// Begin is told the names of the shards, before the first row.
	Begin(shards []string)
	// Write is given a pattern only under [KeysOptions.Patterns].
	Write(k *keyspace.Key, big bool, pattern string) error
	// Flush is called when no more keys are waiting.
	Flush() error
}

// KeysOptions are those of [Keys].
type KeysOptions struct {
	OnlyBig bool
	// Patterns adds each key's row of `memory`. No row is then written until all keys are read.
	Patterns bool
}

// Keys streams one row for each key. The report says how far the keys were read.
func Keys(ctx context.Context, q Request, options KeysOptions, out RowWriter) (*render.Report, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return q.run(ctx, "keys", func(j *job) error {
		if err := j.open(j.Sources); err != nil {
			return err
		}
		var shards []string
		for _, source := range j.pass.Sources {
			shards = append(shards, source.Name())
		}
		out.Begin(shards)
		rows := &keyRows{out: out, stop: stop, limits: j.limits(), redactor: j.redactor}
		choice := &keyChoice{rows: rows, onlyBig: options.OnlyBig, pass: rows.write}
		if options.OnlyBig && !options.Patterns && !j.gates() && !slices.ContainsFunc(j.Sources, IsServer) {
			j.pass.Filter.Big = &rows.limits // quicker, and a dump sizes every key
		}
		var err error
		if options.Patterns {
			err = j.writeWithPatterns(choice)
		} else {
			_, err = j.walkWithSizeRules(choice)
		}
		if err != nil {
			return err
		}
		if choice.unmeasured > 0 {
			unlisted := wording.Plural(choice.unmeasured, "key")
			j.report.Notes = append(j.report.Notes, "Not listed: "+unlisted+" that could not be measured, and may be big too.")
		}
		return rows.err
	})
}

// keyChoice is the observer that passes on the keys that get a row.
type keyChoice struct {
	rows    *keyRows
	onlyBig bool
	pass    func(*keyspace.Key)
	// unmeasured counts the keys that were left out, and yet may be big.
	unmeasured int64
}

func (c *keyChoice) Needs() keyspace.Needs {
	const fields = keyspace.FieldsOfRow | keyspace.FieldIdle | keyspace.FieldFrequency
	if c.onlyBig {
		return keyspace.Needs{Large: fields, Limits: c.rows.limits}
	}
	return keyspace.Needs{Every: fields}
}

func (c *keyChoice) Observe(k *keyspace.Key) {
	if !c.onlyBig || c.rows.limits.Over(k) {
		c.pass(k)
	} else if !c.rows.limits.Within(k) {
		c.unmeasured++
	}
}

// Pause implements [keyspace.Pauser], so that rows appear as a slow scan finds them.
func (c *keyChoice) Pause() { c.rows.check(c.rows.out.Flush()) }

// keyRows writes each key, and stops the scan when that fails.
type keyRows struct {
	limits keyspace.Limits
	out    RowWriter
	stop   context.CancelFunc
	err    error
	// redactor is nil unless patterns are to stand for names.
	redactor *pattern.Redactor
	// pattern is that of the next key.
	pattern string
}

func (r *keyRows) write(k *keyspace.Key) {
	if r.redactor != nil {
		k = new(render.RedactKey(r.redactor, *k))
	}
	r.check(r.out.Write(k, r.limits.Over(k), r.pattern))
}

func (r *keyRows) check(err error) {
	if err != nil && r.err == nil {
		r.err = err
		r.stop()
	}
}
