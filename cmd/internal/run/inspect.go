package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"redisops/bigkey/inspect"
	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/values"
	"redisops/lazydelete"
	"redisops/rdbparse"
)

// inspectSample is what a live key may cost unless all of it is asked for: a fraction
// of a second of the server's time, and of a network's.
var inspectSample = values.SampleLimit{Elements: 100_000, Bytes: 32 << 20}

// InspectOptions are those of [Inspect].
type InspectOptions struct {
	inspect.Options
	Key []byte
	// All reads all of a huge key on a server, instead of a sample.
	All bool
}

// keySearch is one run of inspect.
type keySearch struct {
	*job
	options InspectOptions
	// onlyDB is nil to look in every database.
	onlyDB *int
}

// Inspect looks inside one key of the request's one source.
func Inspect(ctx context.Context, q Request, options InspectOptions) (*render.Report, error) {
	options.Limits = q.limits()
	return q.run(ctx, "inspect", func(j *job) error {
		j.report.Selection = keyspace.Selection{} // a database says where to look, and leaves nothing out
		search := &keySearch{job: j, options: options, onlyDB: j.Selection.DB}
		find := search.inDumps
		if IsServer(j.Sources[0]) {
			find = search.onServer
		}
		if err := find(); err != nil {
			return err
		}
		for i, advice := range j.report.Inspection.Advice {
			if advice.Remedy != nil {
				j.report.Inspection.Advice[i].Command = j.remedyCommands(advice.Remedy)[0]
			}
		}
		if j.gates() {
			j.judgeSizes([]keyspace.Row{j.report.Inspection.Key}, j.report.Sources)
		}
		return nil
	})
}

func (k *keySearch) notFound() error {
	where := ""
	if k.onlyDB != nil {
		where = fmt.Sprintf(" in database %d", *k.onlyDB)
	}
	return fmt.Errorf("there is no key %s%s: KEY is an exact name, which `redisops keys %s --match GLOB` can find",
		keyspace.Spell(k.options.Key), where, k.report.Target)
}

// renamed explains a key that is missing because it is being deleted.
func (k *keySearch) renamed(tombstone []byte, server string) error {
	return fmt.Errorf("an unfinished delete has renamed %s to %s: inspect that name, or finish with `redisops delete %s --resume`",
		keyspace.Spell(k.options.Key), keyspace.Spell(tombstone), server)
}

// notOnServer looks for the tombstones that local journals could have made of the key.
func (k *keySearch) notOnServer(deployment *conn.Deployment, options live.ScanOptions) error {
	journalDir, err := lazydelete.DefaultJournalDir()
	if err != nil {
		return k.notFound()
	}
	for _, name := range lazydelete.PossibleTombstones(journalDir, k.options.Key) {
		if located, err := live.LocateKey(k.ctx, deployment, []byte(name), k.onlyDB, options); err == nil {
			located.Close()
			return k.renamed([]byte(name), k.report.Target.String())
		}
	}
	return k.notFound()
}

func (k *keySearch) noteOthers(places []string) {
	if len(places) > 0 {
		k.report.Notes = append(k.report.Notes, "There is also a key of this name in "+strings.Join(places, ", ")+".")
	}
}

func otherDatabase(db int) string { return fmt.Sprintf("--db %d", db) }

// namesakes keeps the keys that a walk selects.
type namesakes []keyspace.Key

func (*namesakes) Needs() keyspace.Needs     { return keyspace.Needs{Every: keyspace.FieldsOfRow} }
func (n *namesakes) Observe(k *keyspace.Key) { *n = append(*n, k.Clone()) }

// inDumps reads on to the end, because only the checksum there vouches for the key.
func (k *keySearch) inDumps() error {
	k.options.Settings = k.Dumps.Settings
	inspector := inspect.New(k.options.Options)
	extraction := &rdbparse.Extraction{Sink: inspector, WithoutOwners: true, Choose: func(*keyspace.Key) bool { return !inspector.Done() }}
	var tombstone atomic.Pointer[[]byte] // dumps may be read side by side
	k.pass.Filter = keyspace.Filter{DB: k.onlyDB, Name: func(name []byte) bool {
		if t, ok := keyspace.ParseTombstone(name); ok && t.State != keyspace.Restoring && bytes.Equal(t.Key, k.options.Key) {
			tombstone.Store(new(bytes.Clone(name)))
		}
		return bytes.Equal(name, k.options.Key)
	}}
	k.pass.AllowCopies = true // nothing is summed
	if err := k.openForValues(extraction); err != nil {
		return err
	}

	var found namesakes
	switch _, err := k.walk(&found); {
	case err != nil:
		return err
	case len(found) == 0 && !k.report.Complete:
		return cmp.Or(k.ctx.Err(), fmt.Errorf("the key was not found complete in the part that could be read: %s", k.report.Gaps[0]))
	case len(found) == 0 && tombstone.Load() != nil:
		return k.renamed(*tombstone.Load(), "SERVER")
	case len(found) == 0:
		return k.notFound()
	}
	var others []string
	for _, other := range found[1:] {
		if other.Shard == found[0].Shard {
			others = append(others, otherDatabase(other.DB))
		} else {
			others = append(others, other.Shard.Name)
		}
	}
	k.noteOthers(others)
	k.report.Inspection = &render.Inspection{Result: *inspector.Result(&found[0], "")}
	return nil
}

func (k *keySearch) onServer() error {
	deployment, err := k.connect(k.Sources[0])
	if err != nil {
		return err
	}
	if k.onlyDB, err = deployment.Address.Database(k.onlyDB); err != nil {
		return err
	}
	options := k.scanOptions()
	located, err := live.LocateKey(k.ctx, deployment, k.options.Key, k.onlyDB, options)
	if errors.Is(err, live.ErrNoKey) {
		return k.notOnServer(deployment, options)
	} else if err != nil {
		return err
	}

	k.options.Settings = located.Settings
	inspector, limit, progress := inspect.New(k.options.Options), inspectSample, new(keyspace.Progress)
	if k.options.All {
		limit = values.SampleLimit{}
	}
	stopProgress := k.Progress("Reading", "elements", progress)
	sample, err := located.Read(k.ctx, limit, inspector, progress)
	stopProgress()
	located.Close()

	shard := located.Key.Shard
	if err != nil {
		shard.Gapf("reading the contents stopped: %v", cmp.Or(context.Cause(k.ctx), err))
	}
	for _, part := range sample.LeftOut {
		shard.Notef("Not checked: %s.", part)
	}
	k.report.AddSources(&keyspace.Summary{Shards: []*keyspace.Shard{shard}})
	var others []string
	for _, db := range located.OtherDatabases {
		others = append(others, otherDatabase(db))
	}
	k.noteOthers(others)
	k.report.Inspection = &render.Inspection{Result: *inspector.Result(&located.Key, sample.Method)}
	return nil
}
