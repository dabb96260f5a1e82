package restore

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/value"
	"redisops/lazydelete/internal/tombstones"
)

// The items that were cut off a list are built as a list of their own, which is then
// renamed to a tombstone that says which end it is, and moved into the key in batches.

// edges knows the first and the last item of a record, which are the innermost and
// the outermost of a list's end.
type edges struct {
	first, last uint64
	seen        bool
}

func (e *edges) add(command value.Command) {
	for item := range command.Elements() {
		e.last = xxhash.Sum64(item.Name)
		if !e.seen {
			e.first, e.seen = e.last, true
		}
	}
}

// hasEnd reports whether an earlier restore has evidently put the items back: the
// list is as long as it was before the cut, and has their first and last in their places.
func (f *foreseer) hasEnd(ctx context.Context, k *foreseen) (bool, error) {
	outer, inner := int64(0), k.length-1
	if k.Part == value.RightEnd {
		outer, inner = -1, -k.length
	}
	length := redis.NewCmd(ctx, "LLEN", k.name)
	first, last := redis.NewStringCmd(ctx, "LINDEX", k.name, inner), redis.NewStringCmd(ctx, "LINDEX", k.name, outer)
	if err := f.link.RepeatAll(ctx, length, first, last); err != nil {
		return false, err
	}
	return conn.IntOf(length) >= k.Kept+k.length && xxhash.Sum64String(first.Val()) == k.edges.first &&
		xxhash.Sum64String(last.Val()) == k.edges.last, nil
}

func (b *builder) endTombstone(k *building) string {
	return tombstones.Name(k.name, b.plan.file.run, tombstones.StateOf(k.Part))
}

// decideEnd finishes the move of a restore that was cut off, and otherwise has the items built.
func (b *builder) decideEnd(ctx context.Context, k *building) error {
	moving, err := b.link.Exist(ctx, b.endTombstone(k))
	switch {
	case err != nil:
		return err
	case moving[0]:
		return b.moveEnd(ctx, k)
	case b.plan.identical[k.place]:
		b.done.Existing++
	default:
		k.into, k.wanted = k.temporary, true
	}
	return nil
}

// attachEnd takes items that have been built whole.
func (b *builder) attachEnd(ctx context.Context, k *building) error {
	rename := redis.NewCmd(ctx, "RENAMENX", k.temporary, b.endTombstone(k))
	if err := b.link.Once(nil)(ctx, rename); err != nil {
		return err
	}
	if rename.Err() != nil {
		return b.fail(ctx, k, rename)
	}
	k.into = ""
	return b.moveEnd(ctx, k)
}

func (b *builder) moveEnd(ctx context.Context, k *building) error {
	b.changed = true
	existed, err := b.link.Exist(ctx, k.name)
	if err != nil {
		return err
	}
	last, err := b.remover.MoveBack(ctx, b.endTombstone(k), k.name, k.Part)
	switch {
	case err != nil:
		return err
	case last.Err() != nil:
		return b.fail(ctx, k, last)
	}
	b.done.addMerged(k.name)
	if existed[0] || !k.Expires || k.hadExpired {
		return nil
	}
	return b.link.RepeatAll(ctx, redis.NewCmd(ctx, "PEXPIREAT", k.name, k.ExpiresAt))
}
