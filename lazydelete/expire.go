package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

const (
	// ttlBytes bounds what a key's first TTL takes: its entry in the table of expiries, and a bucket.
	ttlBytes = 40
	// tableBytes is kept free for each TTL given. A table that has grown by a third
	// doubles in one step, whether or not there is room for that.
	tableBytes = 26
)

// ttlOf is a key's TTL in milliseconds. It comes from the name, and so is the same in every run of a job.
func (j *job) ttlOf(t *journal.Target) int64 {
	return j.Expire.TTL + int64(xxhash.Sum64String(t.Name)%uint64(j.Expire.Spread+1))
}

// expiring runs command, which is PEXPIRE or PEXPIREAT, with each key's own time.
// The job's conditions admit no key whose TTL that would lengthen, and none that it
// has been run on, so it can be repeated.
func expiring(command string, timeOf func(*journal.Target) int64) *change {
	return &change{
		each:       `redis.call(ARGV[1], key, ARGV[i+1])`,
		args:       []any{command},
		argument:   timeOf,
		commands:   func(t *journal.Target) [][]any { return [][]any{{command, t.Name, timeOf(t)}} },
		repeatable: true,
	}
}

// expirer gives keys their TTLs, within the room of each node.
type expirer struct {
	*run
	// given counts each node's new TTLs.
	given map[*conn.Primary]int64
}

func (r *run) expireAll(ctx context.Context) error {
	e := expirer{r, map[*conn.Primary]int64{}}
	c := expiring("PEXPIRE", r.job.ttlOf)
	for batch, err := range r.batches(r.job.Targets.From(r.job.Done()), r.guard.size, mostFreedBytes) {
		if err != nil {
			return err
		}
		if err := e.expire(ctx, batch, c); err != nil {
			return err
		}
	}
	return nil
}

// expire changes one batch, and settles it.
func (e expirer) expire(ctx context.Context, batch []journal.Target, c *change) error {
	if err := e.takeRoom(ctx, batch); err != nil {
		return err
	}
	// A key that was in doubt and has a TTL now has, for all that anyone can tell, ours.
	for open := batch; len(open) > 0; {
		inDoubt := make([]bool, len(open))
		for i := range open {
			inDoubt[i] = e.job.InDoubt(open[i].Index)
		}
		attempts, err := e.change(ctx, open, c)
		if err != nil {
			return err
		}
		open = nil
		for i, a := range attempts {
			switch {
			case a.verdict == fits, a.verdict == spared && inDoubt[i]:
				e.tally.Count(a.Target)
			case a.verdict == unanswered && !inDoubt[i]:
				open = append(open, *a.Target)
			case a.verdict == unanswered:
				e.job.leave(a.Target, LeftUnfinished, "", "")
			default:
				e.account(a)
			}
		}
	}
	return e.settle(batch)
}

func (e expirer) takeRoom(ctx context.Context, batch []journal.Target) error {
	if e.job.Expire.AllowEvictions || e.link.Room().Limit == 0 {
		return nil
	}
	keys := map[*conn.Primary]int64{}
	for i := range batch {
		if batch[i].Action == journal.Expire {
			keys[e.link.PrimaryFor(batch[i].Name)]++
		}
	}
	for p, n := range keys {
		e.given[p] += n
		err := e.link.TakeRoom(ctx, p, n*ttlBytes, e.given[p]*tableBytes)
		if errors.Is(err, conn.ErrNoRoom) {
			return fmt.Errorf("%w, and a TTL takes memory. The other keys need about %s: free that with `redisops delete`, or raise maxmemory",
				err, keyspace.FormatSize(e.job.remaining()*(ttlBytes+tableBytes)))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// errStaleTimes ends a chunk whose expiries were worked out too long ago, as before a long wait for a replica.
var errStaleTimes = errors.New("the recorded expiries are too old to use")

// expireAll records the expiries of a chunk of keys in the file, and syncs it,
// before it sets them. They are set to the millisecond, so that restore can tell
// whether a key's TTL is still that one. A record that is never carried out does no harm.
func (b *backup) expireAll(ctx context.Context) error {
	e := expirer{b.run, map[*conn.Primary]int64{}}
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
	for batch, err := range b.batches(each(chunk), b.guard.size, mostFreedBytes) {
		if err != nil {
			return err
		}
		if err := e.expire(ctx, batch, c); err != nil {
			return err
		}
	}
	return nil
}

// recordExpiries returns when the file has them on disk.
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
		for i := 0; i < len(targets) && yield(targets[i], nil); i++ {
		}
	}
}
