// Package tombstones works on keys that only this program knows by name, where
// every command is safe to repeat. Start at [Remover], and at [TryRenaming] before
// the first key is given such a name.
package tombstones

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// Name is what a run calls a key in the given state.
func Name(key, run string, state keyspace.TombstoneState) string {
	var name [128]byte
	return string(keyspace.Tombstone{Key: []byte(key), Run: run, State: state}.AppendName(name[:0]))
}

// Remover frees keys of any size in short commands.
type Remover struct {
	Link *conn.Link
	Run  string
	// Notef is told what could not be done the usual way.
	Notef func(format string, args ...any)
	// Removed is told of every batch of elements.
	Removed func(t *journal.Target, elements int64)

	// noNoValues is set once the server has refused the NOVALUES of HSCAN.
	noNoValues bool
}

// Remove frees the key called name, which holds t's value, by t's action.
func (r *Remover) Remove(ctx context.Context, t *journal.Target, name string) error {
	if t.Action.Drains() {
		err := r.drain(ctx, t, name)
		if errors.Is(err, conn.ErrRefusal) {
			r.Notef("A %s was freed with one UNLINK instead of in steps, because %v.", t.Type, err)
		} else if err != nil {
			return err
		}
	}
	if t.Type == keyspace.TypeStream {
		return r.Discard(ctx, name)
	}
	return r.Link.RepeatAll(ctx, redis.NewCmd(ctx, "UNLINK", name))
}

// Discard frees a key of any type in the background.
func (r *Remover) Discard(ctx context.Context, name string) error {
	last, err := r.UnlinkStream(ctx, name, r.Link.Repeat)
	return cmp.Or(err, conn.FirstRefusal(last))
}
