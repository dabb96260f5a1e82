package run

import (
	"context"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// A RowWriter takes the rows of [Keys] as they are read. Its first error ends the run.
type RowWriter interface {
	// Begin is told the names of the shards, before the first row.
	Begin(shards []string)
	Write(k *keyspace.Key, big bool) error
	// Flush is called when no more keys are waiting.
	Flush() error
}

// Keys streams one row for each key, or only for each bigkey. The report says how
// far the keys were read.
func Keys(ctx context.Context, q Request, onlyBig bool, out RowWriter) (*render.Report, error) {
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
		rows := &keyRows{limits: j.limits(), onlyBig: onlyBig, out: out, stop: stop}
		if onlyBig {
			j.pass.Filter.Big = &rows.limits
		}
		var observer keyspace.Observer = rows
		redacted := &redactedRows{rows: rows, declared: j.declared}
		if j.Redact {
			observer = redacted
			j.Redact = false // the report itself will name no key
		}
		if _, err := j.walkOnly(observer); err != nil {
			return err
		}
		redacted.release()
		j.requireJudged(rows.unjudged)
		j.noteBigkeys(rows.sawBig)
		return rows.err
	})
}

// keyRows writes each key, and stops the scan when that fails.
type keyRows struct {
	limits   keyspace.Limits
	onlyBig  bool
	out      RowWriter
	stop     context.CancelFunc
	sawBig   bool
	unjudged int64
	err      error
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
	r.check(r.out.Write(k, big))
}

// Pause implements [keyspace.Pauser], so that rows appear as a slow scan finds them.
func (r *keyRows) Pause() { r.check(r.out.Flush()) }

func (r *keyRows) check(err error) {
	if err != nil && r.err == nil {
		r.err = err
		r.stop()
	}
}

// redactionWindow is how many keys `keys --redact` holds back, to learn their
// patterns before it writes them. That keeps its memory flat.
const redactionWindow = 50_000

// redactedRows passes keys on with their patterns for names.
type redactedRows struct {
	rows     *keyRows
	declared []*pattern.Pattern
	names    pattern.Redactor
	held     []keyspace.Key
}

func (r *redactedRows) Needs() keyspace.Needs { return r.rows.Needs() }

func (r *redactedRows) Observe(k *keyspace.Key) {
	if r.held = append(r.held, k.Clone()); len(r.held) == redactionWindow {
		r.release()
	}
}

// release writes the keys that are held. The caller releases the last ones.
func (r *redactedRows) release() {
	miner := pattern.NewMiner(r.declared...)
	for i := range r.held {
		miner.Add(r.held[i].Name)
	}
	r.names.Learn(miner.Rows())
	for _, k := range r.held {
		r.rows.Observe(new(render.RedactKey(&r.names, k)))
	}
	r.held = r.held[:0]
}
