package lazydelete

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// errStaleTimes ends a chunk whose expiries were worked out too long ago, as before a long wait for a replica.
var errStaleTimes = errors.New("the recorded expiries are too old to use")

// expireAll records the expiries of a chunk of keys in the file, and syncs it,
// before it sets them. They are set to the millisecond, so that restore can tell
// whether a key's TTL is still that one. A record that is never carried out does no harm.
func (b *backup) expireAll(ctx context.Context) error {
	e := newExpirer(b.run)
	for b.job.remaining() > 0 && b.job.Checkpoint().Saved < b.job.Keys {
		if err := b.expireChunks(ctx, e); err != nil && !errors.Is(err, errStaleTimes) {
			return err
		}
	}
	return b.job.Settle(b.job.Keys, b.takeTally())
}

func (b *backup) expireChunks(ctx context.Context, e expirer) error {
	var chunk []journal.Target
	for t, err := range b.job.Targets.From(b.job.Done()) {
		if err != nil {
			return err
		}
		chunk = append(chunk, t)
		if len(chunk) < b.mostKeys && t.Index < b.job.Keys-1 {
			continue
		}
		if err := b.expireChunk(ctx, e, chunk); err != nil {
			b.mostKeys = firstChunkKeys
			return err
		}
		chunk = chunk[:0]
		b.mostKeys = min(2*b.mostKeys, mostChunkKeys)
	}
	return nil
}

func (b *backup) expireChunk(ctx context.Context, e expirer, chunk []journal.Target) error {
	// Rounded to drop the monotonic reading, which stands still while a machine sleeps.
	recorded, first := time.Now().Round(0), chunk[0].Index
	expiries, err := b.recordExpiries(ctx, chunk)
	if err != nil {
		return err
	}
	// Each key gets at least nine tenths of its TTL, or all but a few seconds.
	patience := max(time.Duration(b.job.Expire.TTL)*time.Millisecond/10, 3*time.Second)
	patience = min(patience, time.Duration(b.job.Expire.TTL)*time.Millisecond/2, time.Minute)
	c := expiring("PEXPIREAT", func(t *journal.Target) int64 { return expiries[t.Index-first] })
	c.ready = func() error {
		if time.Since(recorded) > patience {
			return errStaleTimes
		}
		return nil
	}
	return e.expireInBatches(ctx, each(chunk), c)
}

// recordExpiries writes each key's old and new expiry to the file, syncs it, and returns the new ones.
func (b *backup) recordExpiries(ctx context.Context, chunk []journal.Target) (expiries []int64, err error) {
	for batch := range slices.Chunk(chunk, firstBatchKeys*8) {
		before := make([]redis.Cmder, len(batch))
		for i := range batch {
			if b.job.Conditions.LongerThan > 0 {
				before[i] = redis.NewCmd(ctx, b.expiryCommand(), batch[i].Name)
			}
		}
		if before[0] != nil {
			if err := b.link.RepeatAll(ctx, before...); err != nil {
				return nil, err
			}
		}
		for i := range batch {
			t, was := &batch[i], int64(-1)
			if before[i] != nil && conn.IntOf(before[i]) >= 0 {
				was = b.expiryOf(t.Name, conn.IntOf(before[i]))
			}
			at := b.link.PrimaryFor(t.Name).Now() + b.job.ttlOf(t)
			expiries = append(expiries, at)
			key := keyspace.Key{Name: []byte(t.Name), DB: b.job.DB, Type: t.Type, Expires: true, ExpiresAt: at}
			if err := b.file.WriteTTL(&key, was); err != nil {
				return nil, err
			}
		}
	}
	return expiries, b.file.checkpoint(chunk[0].Index, journal.Tally{})
}

// each yields targets as a list on disk does.
func each(targets []journal.Target) iter.Seq2[journal.Target, error] {
	return func(yield func(journal.Target, error) bool) {
		for _, t := range targets {
			if !yield(t, nil) {
				return
			}
		}
	}
}
