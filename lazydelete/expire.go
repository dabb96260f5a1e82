package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/cespare/xxhash/v2"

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

// RoomForTTLs is the free memory that a node needs for so many keys to get their first TTL.
func RoomForTTLs(keys int64) int64 { return keys*(ttlBytes+tableBytes) + conn.ReserveBytes }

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
	return newExpirer(r).expireInBatches(ctx, r.job.Targets.From(r.job.Done()), expiring("PEXPIRE", r.job.ttlOf))
}

func newExpirer(r *run) expirer { return expirer{r, map[*conn.Primary]int64{}} }

func (e expirer) expireInBatches(ctx context.Context, targets iter.Seq2[journal.Target, error], c *change) error {
	for batch, err := range e.batches(targets, e.guard.size, mostFreedBytes) {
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
	// If a key's earlier command got no answer and the key has a TTL now, that TTL is taken to be ours.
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
