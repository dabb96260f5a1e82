package lazydelete

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
)

// putBack gives unsaved tombstones their keys' names again, TTLs and all. A
// tombstone whose name has been taken stays.
func (r *run) putBack(ctx context.Context, batch []target) error {
	cmds := make([]redis.Cmder, len(batch))
	for i := range batch {
		cmds[i] = redis.NewIntCmd(ctx, "RENAMENX", r.tombstone(&batch[i], keyspace.Unsaved), r.original(&batch[i]))
	}
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return err
	}
	r.keys.Observe(len(cmds), r.link.took)
	for i, cmd := range cmds {
		t := &batch[i]
		switch tombstone := r.tombstone(t, keyspace.Unsaved); {
		case isNoSuchKey(cmd.Err()):
		case cmd.Err() != nil:
			r.leave(t, LeftUnsaved, cmd.Err().Error(), tombstone)
		case intOf(cmd) == 0:
			r.leave(t, LeftNameTaken, "", tombstone)
		default:
			r.Tally.PutBack++
			r.changed = true
		}
	}
	return nil
}

// reclaim removes the tombstones of a batch. Every command is safe to repeat.
func (r *run) reclaim(ctx context.Context, batch []target) error {
	r.changed = true
	if batch[0].action != actUnlink {
		err := r.reclaimLarge(ctx, &batch[0])
		if err == nil {
			r.Tally.count(&batch[0], 1)
		}
		return err
	}
	if err := r.unlinkTombstones(ctx, batch); err != nil {
		return err
	}
	for i := range batch {
		r.Tally.count(&batch[i], 1)
	}
	return nil
}

func (r *run) unlinkTombstones(ctx context.Context, batch []target) error {
	unlinks, err := r.unlinkNames(ctx, batch, r.unsavedNames(batch), r.link.repeat)
	for _, u := range unlinks {
		err = cmp.Or(err, firstRefusal(u.cmd))
	}
	return err
}

func (r *run) reclaimLarge(ctx context.Context, t *target) error {
	tombstone := r.tombstone(t, keyspace.Deleting)
	if r.Backup != "" {
		// Renamed once more, so that nobody takes the half-drained value for a whole one.
		rename := redis.NewIntCmd(ctx, "RENAMENX", r.tombstone(t, keyspace.Unsaved), tombstone)
		if err := r.link.repeat(ctx, rename); err != nil {
			return err
		}
		if rename.Err() != nil && !isNoSuchKey(rename.Err()) {
			return refusal(rename)
		}
		r.link.confirmFirst()
	}
	if t.action.drains() {
		err := r.drain(ctx, t, tombstone)
		if errors.Is(err, errRefused) {
			r.notef("A %s was freed with one UNLINK instead of being drained, because %v.", t.kind, err)
		} else if err != nil {
			return err
		}
	}
	if t.kind == keyspace.TypeStream {
		last, err := r.unlinkStream(ctx, tombstone, r.link.repeat)
		return cmp.Or(err, firstRefusal(last))
	}
	last := redis.NewIntCmd(ctx, "UNLINK", tombstone)
	err := r.link.repeat(ctx, last)
	return cmp.Or(err, firstRefusal(last))
}
