package tombstones

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// mostPasses allows for cursors that a move to another node has spoilt.
// Whatever is left after them goes with the final UNLINK.
const mostPasses = 4

// VectorSet is what TYPE answers for the one module type that can be drained.
// UNLINK frees it in one stall.
const VectorSet = "vectorset"

// drain empties a tombstone in short commands.
func (r *Remover) drain(ctx context.Context, t *journal.Target, name string) error {
	persist := redis.NewCmd(ctx, "PERSIST", name)
	if err := r.Link.Repeat(ctx, persist); err != nil {
		return err
	}
	if persist.Err() != nil {
		r.Notef("PERSIST was refused (grant +persist). If a large key expired during the run, freeing it may have blocked the server.")
	}
	switch {
	case t.Type == keyspace.TypeStream:
		return r.drainStream(ctx, t, name)
	case t.Type == keyspace.TypeModule:
		return r.drainVectorSet(ctx, t, name)
	case t.Type == keyspace.TypeList:
		return r.shorten(ctx, t, name, func(n int) []any { return []any{"LTRIM", name, 0, -n - 1} })
	case t.Type == keyspace.TypeZSet && t.Action == journal.Drain:
		return r.shorten(ctx, t, name, func(n int) []any { return []any{"ZREMRANGEBYRANK", name, 0, n - 1} })
	}
	size := NewBatches(r.Link, t)
	for range mostPasses {
		if err := r.drainPass(ctx, t, name, size); err != nil {
			return err
		}
		if found, err := r.Link.Exist(ctx, name); err != nil || !found[0] {
			return err
		}
	}
	return nil
}

// shorten repeats a command that removes n elements, until none is left.
func (r *Remover) shorten(ctx context.Context, t *journal.Target, name string, removal func(n int) []any) error {
	for size := NewBatches(r.Link, t); ; {
		n := size.Next()
		remove, length := redis.NewCmd(ctx, removal(n)...), redis.NewCmd(ctx, t.Type.LengthCommand(), name)
		if err := r.Link.RepeatAll(ctx, remove, length); err != nil || conn.IntOf(length) == 0 {
			return err
		}
		size.Observe(n)
		r.Removed(t, int64(n))
	}
}

// drainPass follows one cursor to its end. Each round trip removes the members
// of the page before and fetches the next. COUNT is only a hint, so what a page
// has beyond one batch waits for the next.
func (r *Remover) drainPass(ctx context.Context, t *journal.Target, name string, size *Batches) error {
	var queue []string
	for cursor, more := uint64(0), true; more || len(queue) > 0; {
		n := size.NextPage()
		var cmds []redis.Cmder
		doomed := size.Leading(queue, n+n/4)
		queue = queue[len(doomed):]
		if len(doomed) > 0 {
			cmds = append(cmds, redis.NewCmd(ctx, Removal(t.Type, name, doomed)...))
		}
		var scan *redis.ScanCmd
		if more && len(queue) < n {
			scan = r.ScanMembers(ctx, t.Type, name, cursor, n-len(queue), "")
			cmds = append(cmds, scan)
		}
		if err := r.Link.Repeat(ctx, cmds...); err != nil {
			return err
		}
		if scan != nil && r.LacksNoValues(t.Type, scan) {
			continue
		}
		if err := conn.FirstRefusal(cmds...); err != nil {
			return err
		}
		// An empty page is work too: a call visits up to ten buckets for each member asked for.
		size.Observe(n)
		r.Removed(t, int64(len(doomed)))
		if scan == nil {
			continue
		}
		var page []string
		page, cursor = size.Members(scan)
		more = cursor != 0
		if len(queue) > 0 {
			page = slices.Concat(queue, page)
		}
		queue = page
	}
	return nil
}

// drainVectorSet removes members one by one, as VREM must. Each round trip removes
// those of the page before and draws the next.
func (r *Remover) drainVectorSet(ctx context.Context, t *journal.Target, name string) error {
	var cmds []redis.Cmder
	for size := NewBatches(r.Link, t); ; {
		n := size.NextPage()
		page := redis.NewStringSliceCmd(ctx, "VRANDMEMBER", name, n)
		if err := r.Link.RepeatAll(ctx, append(cmds, page)...); err != nil || len(page.Val()) == 0 {
			return err
		}
		size.Observe(len(cmds))
		size.weigh(page.Val(), len(page.Val()))
		cmds = cmds[:0]
		for _, member := range page.Val() {
			cmds = append(cmds, redis.NewCmd(ctx, "VREM", name, member))
		}
	}
}
