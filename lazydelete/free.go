package lazydelete

import (
	"context"
	"math"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// The expiries of a [hiddenKey] that are no time.
const never, unknownExpiry = math.MaxInt64, -1

// hiddenKey is a key that has, or may have, the name of an unsaved tombstone. An
// orphan in another state has its own name.
type hiddenKey struct {
	journal.Target
	tombstone string
	// expiresAt is in Unix milliseconds.
	expiresAt int64
}

func (r *run) asHidden(batch []journal.Target) []hiddenKey {
	keys := make([]hiddenKey, len(batch))
	for i := range batch {
		keys[i] = hiddenKey{batch[i], r.job.tombstone(&batch[i], keyspace.Unsaved), unknownExpiry}
	}
	return keys
}

// part says what the tombstone holds of its key.
func (k *hiddenKey) part() value.Part {
	found, _ := keyspace.ParseTombstone([]byte(k.tombstone))
	return tombstones.PartIn(found.State)
}

func (r *run) hasExpired(k *hiddenKey) bool {
	return k.expiresAt != unknownExpiry && k.expiresAt <= r.link.PrimaryFor(k.tombstone).Now()
}

// free removes the tombstones of one batch, and counts what the server says it removed.
func (r *run) free(ctx context.Context, keys []hiddenKey) error {
	again, err := r.job.AnnounceFreeing(keys[0].Index, keys[len(keys)-1].Index+1)
	if err != nil {
		return err
	}
	r.changed = true
	removed, repeated, err := r.removeTombstones(ctx, keys)
	if err != nil {
		return err
	}
	if again || repeated {
		removed = len(keys) // those that were missing went with the first try
	}
	if removed < len(keys) {
		if keys, err = r.withoutReturned(ctx, keys, len(keys)-removed); err != nil {
			return err
		}
	}
	for i := range keys {
		if i < removed {
			r.tally.Count(&keys[i].Target)
		} else {
			r.tally.Missing++
		}
	}
	return nil
}

// withoutReturned is for a batch of which so many tombstones were missing. Unless
// they have expired, someone may have put them back: the keys that exist are
// listed, and the others returned.
func (r *run) withoutReturned(ctx context.Context, keys []hiddenKey, absent int) (gone []hiddenKey, err error) {
	names := make([]string, len(keys))
	for i := range keys {
		names[i] = r.job.original(&keys[i].Target)
		if r.hasExpired(&keys[i]) {
			absent--
		}
	}
	if absent <= 0 || r.job.Trim != nil {
		return keys, nil
	}
	found, err := r.link.Exist(ctx, names...)
	for i, exists := range found {
		if exists {
			r.job.leave(&keys[i].Target, LeftUncertain, "it may have been put back by --resume --abandon", "")
		} else {
			gone = append(gone, keys[i])
		}
	}
	return gone, err
}

// removeTombstones returns how many there were, and whether a command had to be repeated.
func (r *run) removeTombstones(ctx context.Context, keys []hiddenKey) (removed int, repeated bool, err error) {
	if keys[0].Action != journal.Unlink {
		return r.removeLarge(ctx, &keys[0])
	}
	// One UNLINK for all spares a server a quarter of the work.
	var cmds []redis.Cmder
	if r.link.Last().StandsAlone() && !r.guard.oneKeyEach {
		args := append(make([]any, 0, 1+len(keys)), "UNLINK")
		for i := range keys {
			args = append(args, &keys[i].tombstone)
		}
		cmds = append(cmds, redis.NewCmd(ctx, args...))
	} else {
		for i := range keys {
			cmds = append(cmds, redis.NewCmd(ctx, "UNLINK", keys[i].tombstone))
		}
	}
	err = r.link.RepeatAll(ctx, cmds...)
	if redis.HasErrorPrefix(cmds[0].Err(), "CROSSSLOT") && !r.guard.oneKeyEach {
		r.guard.oneKeyEach = true
		return r.removeTombstones(ctx, keys)
	}
	r.freeing.Observe(len(keys), r.link.Took())
	for _, cmd := range cmds {
		removed += int(conn.IntOf(cmd))
	}
	return removed, r.link.Repeated(), err
}

func (r *run) removeLarge(ctx context.Context, k *hiddenKey) (removed int, repeated bool, err error) {
	doomed := r.job.tombstone(&k.Target, keyspace.Deleting)
	if doomed != k.tombstone {
		// Renamed once more, so that nobody takes the half-drained value for a whole one.
		rename := redis.NewCmd(ctx, "RENAMENX", k.tombstone, doomed)
		if err := r.link.Repeat(ctx, rename); err != nil {
			return 0, false, err
		}
		if rename.Err() != nil && !conn.IsNoSuchKey(rename.Err()) {
			return 0, false, conn.Refusal(rename)
		}
		r.link.ConfirmFirst()
	}
	found, err := r.link.Exist(ctx, doomed)
	if err != nil || !found[0] {
		return 0, false, err
	}
	return 1, false, r.remover.Remove(ctx, &k.Target, doomed)
}

// putBack gives unsaved tombstones their keys' names again, TTLs and all, and lists
// their ends. Each of the commands that it returns answered 1 if that worked,
// and 0 if the name is taken.
func (r *run) putBack(ctx context.Context, keys []hiddenKey) ([]redis.Cmder, error) {
	answers := make([]redis.Cmder, len(keys))
	var renames []redis.Cmder
	for i := range keys {
		k, name := &keys[i], r.job.original(&keys[i].Target)
		if !k.part().IsListEnd() {
			answers[i] = redis.NewCmd(ctx, "RENAMENX", k.tombstone, name)
			renames = append(renames, answers[i])
			continue
		}
		last, err := r.remover.MoveBack(ctx, k.tombstone, name, k.part())
		if err != nil {
			return nil, err
		}
		if last.Err() == nil {
			last.SetVal(int64(1))
		}
		answers[i] = last
	}
	for len(renames) > 0 {
		batch := renames[:min(r.freeing.Next(), len(renames))]
		renames = renames[len(batch):]
		if err := r.link.Repeat(ctx, batch...); err != nil {
			return nil, err
		}
		r.freeing.Observe(len(batch), r.link.Took())
	}
	return answers, nil
}

// listIfHidden lists a key that putBack left under its tombstone's name, and reports whether it did.
func (r *run) listIfHidden(k *hiddenKey, rename redis.Cmder) bool {
	switch {
	case conn.IsNoSuchKey(rename.Err()), conn.IntOf(rename) == 1:
		return false
	case rename.Err() != nil:
		r.job.leave(&k.Target, LeftUnsaved, rename.Err().Error(), k.tombstone)
	default:
		r.job.leave(&k.Target, LeftNameTaken, "", k.tombstone)
	}
	return true
}
