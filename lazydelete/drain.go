package lazydelete

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/values"
)

const (
	firstBatchElements = 16
	// mostBatchElements bounds the harm when light elements are followed by heavy ones.
	mostBatchElements = 5000
	// mostNameBytes bounds the member names in one command.
	mostNameBytes = 256 << 10
	// mostPasses allows for cursors that a move to another node has spoilt.
	// Whatever is left after them goes with the final UNLINK.
	mostPasses = 4
)

// elementBatches sizes the batches for one key: by time as they are measured, and
// from the start by the average size of its elements.
func elementBatches(t *target) *conn.BatchSize {
	most := int64(mostBatchElements)
	if t.bytes > 0 && t.length > 0 {
		most = min(most, max(1, mostBatchBytes/max(1, t.bytes/t.length)))
	}
	return conn.NewBatchSize(firstBatchElements, int(most))
}

// drain empties a tombstone in short commands, all of them safe to repeat.
func (r *run) drain(ctx context.Context, t *target, tombstone string) error {
	persist := redis.NewIntCmd(ctx, "PERSIST", tombstone)
	if err := r.link.repeat(ctx, persist); err != nil {
		return err
	}
	if persist.Err() != nil {
		r.notef("PERSIST was refused, so a key with a TTL could expire, and be freed at once, while it was being drained.")
	}
	switch {
	case t.kind == keyspace.TypeStream:
		return r.drainStream(ctx, t, tombstone)
	case t.kind == keyspace.TypeList:
		return r.shorten(ctx, t, tombstone, func(n int) []any { return []any{"LTRIM", tombstone, 0, -n - 1} })
	case t.kind == keyspace.TypeZSet && t.action == actDrain:
		return r.shorten(ctx, t, tombstone, func(n int) []any { return []any{"ZREMRANGEBYRANK", tombstone, 0, n - 1} })
	}
	size := elementBatches(t)
	for range mostPasses {
		if err := r.drainPass(ctx, t, tombstone, size); err != nil {
			return err
		}
		if found, err := r.exist(ctx, tombstone); err != nil || !found[0] {
			return err
		}
	}
	return nil
}

// shorten repeats a command that removes n elements, until none is left.
func (r *run) shorten(ctx context.Context, t *target, name string, removal func(n int) []any) error {
	for size := elementBatches(t); ; {
		n := size.Next()
		remove, length := redis.NewCmd(ctx, removal(n)...), redis.NewIntCmd(ctx, live.LengthCommand(t.kind), name)
		if err := r.sendAll(ctx, remove, length); err != nil || length.Val() == 0 {
			return err
		}
		size.Observe(n, r.link.took)
		r.showElements(t, int64(n))
	}
}

// sendAll repeats commands, and takes any refusal for a failure.
func (r *run) sendAll(ctx context.Context, cmds ...redis.Cmder) error {
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return err
	}
	return firstRefusal(cmds...)
}

// drainPass follows one cursor to its end. Each round trip removes the members
// of the page before and fetches the next. COUNT is only a hint, so what a page
// has beyond one batch waits for the next.
func (r *run) drainPass(ctx context.Context, t *target, name string, size *conn.BatchSize) error {
	var queue []string
	for cursor, more := uint64(0), true; more || len(queue) > 0; {
		n := size.Next()
		var cmds []redis.Cmder
		doomed := leadingNames(queue, n+n/4)
		if queue = queue[len(doomed):]; len(doomed) > 0 {
			cmds = append(cmds, removeMembers(ctx, t.kind, name, doomed))
		}
		var scan *redis.ScanCmd
		if more && len(queue) < n {
			scan = r.scanMembers(ctx, t.kind, name, cursor, n-len(queue), "")
			cmds = append(cmds, scan)
		}
		if err := r.link.repeat(ctx, cmds...); err != nil {
			return err
		}
		if scan != nil && r.lacksNoValues(t.kind, scan) {
			continue
		}
		if err := firstRefusal(cmds...); err != nil {
			return err
		}
		// An empty page is work too: a call visits up to ten buckets for each member asked for.
		size.Observe(n, r.link.took)
		r.showElements(t, int64(len(doomed)))
		if scan != nil {
			var page []string
			if page, cursor = memberNames(scan); len(queue) == 0 {
				queue = page
			} else {
				queue = slices.Concat(queue, page)
			}
			more = cursor != 0
		}
	}
	return nil
}

// leadingNames returns as many names as fit in one command, and at least one if there is any.
func leadingNames(names []string, most int) []string {
	bytes := 0
	for i, name := range names {
		if bytes += len(name); i == most || i > 0 && bytes > mostNameBytes {
			return names[:i]
		}
	}
	return names
}

var removeCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HDEL", keyspace.TypeSet: "SREM", keyspace.TypeZSet: "ZREM"}

func removeMembers(ctx context.Context, kind keyspace.Type, name string, members []string) *redis.IntCmd {
	args := append(make([]any, 0, 2+len(members)), removeCommands[kind], name)
	for i := range members {
		args = append(args, &members[i]) // a pointer goes into an interface without an allocation
	}
	return redis.NewIntCmd(ctx, args...)
}

// scanMembers asks for a page, of the members that match glob unless that is empty.
func (r *run) scanMembers(ctx context.Context, kind keyspace.Type, name string, cursor uint64, count int, glob string) *redis.ScanCmd {
	args := []any{values.ScanCommand(kind), name, cursor}
	if glob != "" {
		args = append(args, "MATCH", glob)
	}
	if args = append(args, "COUNT", count); kind == keyspace.TypeHash && !r.noNoValues {
		args = append(args, "NOVALUES")
	}
	return redis.NewScanCmd(ctx, nil, args...)
}

// lacksNoValues reports whether scan failed for an option that came with Redis
// 7.4. Later scans then do without it.
func (r *run) lacksNoValues(kind keyspace.Type, scan *redis.ScanCmd) bool {
	lacks := kind == keyspace.TypeHash && !r.noNoValues && conn.IsReply(scan.Err())
	r.noNoValues = r.noNoValues || lacks
	return lacks
}

// memberNames returns a page without its values or scores.
func memberNames(scan *redis.ScanCmd) (names []string, cursor uint64) {
	names, cursor = scan.Val()
	if args := scan.Args(); args[0] == "SSCAN" || args[len(args)-1] == "NOVALUES" {
		return names, cursor
	}
	for i := range len(names) / 2 {
		names[i] = names[2*i]
	}
	clear(names[len(names)/2:])
	return names[:len(names)/2], cursor
}
