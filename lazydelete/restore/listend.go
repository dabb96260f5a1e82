package restore

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/value"
	"redisops/lazydelete"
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

// expectEnd finds out whether a list is to get its end back. An earlier restore has
// evidently done that if the first and last items are in their places, counted from either end.
// A list that is shorter than the cut left it lacks items, which may belong in between.
func (f *foreseer) expectEnd(ctx context.Context, k *foreseen) error {
	places := []int64{k.length - 1, 0, -k.Kept - 1, -k.Kept - k.length}
	if k.Part == value.RightEnd {
		places = []int64{-k.length, -1, k.Kept, k.Kept + k.length - 1}
	}
	length := redis.NewCmd(ctx, "LLEN", k.name)
	cmds := []redis.Cmder{length}
	for _, place := range places {
		cmds = append(cmds, redis.NewStringCmd(ctx, "LINDEX", k.name, place))
	}
	if err := f.link.RepeatAll(ctx, cmds...); err != nil {
		return err
	}
	sum := func(i int) uint64 { return xxhash.Sum64String(cmds[1+i].(*redis.StringCmd).Val()) }
	inPlace := func(i int) bool { return sum(i) == k.edges.first && sum(i+1) == k.edges.last }
	switch items := conn.IntOf(length); {
	case items >= k.Kept+k.length && (inPlace(0) || inPlace(2)):
		f.plan.identical[k.place] = true
		f.plan.Expected.Existing++
	case items > 0 && items < k.Kept && !f.plan.request.Replace:
		f.plan.shortened[k.place] = true
		f.plan.Expected.addLeft(f.db, k.name, lazydelete.LeftShortened, "")
	default:
		f.expectWritten(k, extended, 0)
	}
	return nil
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
	case b.plan.shortened[k.place]:
		b.done.addLeft(b.db, k.name, lazydelete.LeftShortened, "")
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
