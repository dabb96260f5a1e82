package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// errAbandoned ends the work on one key, which has been put on the receipt.
var errAbandoned = errors.New("the key is left as it is")

// removeInPlace makes one pass over a key under its own name. A loop that ran
// until the key was empty could be kept alive by a writer, and eat its data.
func (r *run) removeInPlace(ctx context.Context, t *target) error {
	return r.inPlace(ctx, t, func() error {
		switch t.kind {
		case keyspace.TypeList:
			return r.trimList(ctx, t)
		case keyspace.TypeStream:
			return r.trimStream(ctx, t)
		}
		return r.sweep(ctx, t)
	})
}

// inPlace starts or continues a pass over t, if that is safe, and counts what it removed.
func (r *run) inPlace(ctx context.Context, t *target, makePass func() error) error {
	expected := *t
	if r.inDoubt(t.index) {
		if t.action == actInPlace || !r.Pass.Begun || r.overtaken.has(t.index) {
			return r.endPass(ctx, t, r.abandon(t, LeftUnfinished, ""))
		}
		if r.Pass.InFlight {
			r.leave(t, LeftUnfinished, "", "")
		}
		if expected.length != unknown {
			expected.length = max(0, t.length-r.Pass.Removed)
		}
	}
	same, verdicts, err := r.stillAsPlanned(ctx, []target{expected})
	if err != nil {
		return err
	}
	if len(same) == 0 {
		if verdicts.missing > 0 && r.Pass.Begun {
			return r.endPass(ctx, t, nil)
		}
		r.record(verdicts)
		return r.endPass(ctx, t, errAbandoned)
	}
	return r.endPass(ctx, t, makePass())
}

func (r *run) abandon(t *target, reason LeftReason, detail string) error {
	r.leave(t, reason, detail, "")
	return errAbandoned
}

func (r *run) endPass(ctx context.Context, t *target, failure error) error {
	if failure != nil && !errors.Is(failure, errAbandoned) {
		return failure
	}
	if t.action == actInPlace && failure == nil {
		found, err := r.exist(ctx, t.name)
		if err != nil {
			return err
		}
		if !found[0] {
			r.Tally.count(t, 1)
			return nil
		}
		r.leave(t, LeftWritten, "", "")
	}
	if r.Pass.Removed > 0 {
		part := target{kind: t.kind, length: r.Pass.Removed, bytes: unknown, estimated: true}
		if t.bytes != unknown && t.length > 0 {
			part.bytes = int64(float64(t.bytes) * min(1, float64(part.length)/float64(t.length)))
		}
		if r.Tally.count(&part, 1); t.action == actInPlace {
			r.Tally.Keys-- // it is still there
		}
	}
	return nil
}

// step sends one removal within a pass, at most once. Next is where the pass
// stands after it. The caller adds what was removed to r.Pass.
func (r *run) step(ctx context.Context, t *target, next pass, cmd redis.Cmder) error {
	before := r.Pass
	next.Begun, next.Removed = true, before.Removed
	err := r.link.once(func() error {
		r.Pass, r.Pass.InFlight = next, true
		return r.announce(t.index + 1)
	})(ctx, cmd)

	if didNotRun(cmd) {
		if r.Pass = before; !before.Begun {
			r.markUnsent(t.index)
		}
		return cmp.Or(err, r.passRefusal(t, cmd))
	}
	r.Pass, r.changed = next, true
	if errors.Is(cmd.Err(), errLost) {
		r.leave(t, LeftUnfinished, "", "")
	}
	return nil
}

// stepped counts what a step removed, and records that it is over.
func (r *run) stepped(removed int64) error {
	r.Pass.Removed += removed
	return r.journal.save(&r.progress, false)
}

// passRefusal turns a command's refusal, if there was one, into the end of the key or of the run.
func (r *run) passRefusal(t *target, cmd redis.Cmder) error {
	switch err := cmd.Err(); {
	case !conn.IsReply(err) || errors.Is(err, redis.Nil):
		return nil
	case strings.Contains(err.Error(), "WRONGTYPE"):
		return r.abandon(t, LeftChanged, "")
	case concernsKeyOnly(err):
		return r.abandon(t, LeftRefused, err.Error())
	}
	return refusal(cmd)
}

// read repeats a command within a pass.
func (r *run) read(ctx context.Context, t *target, cmd redis.Cmder) error {
	if err := r.link.repeat(ctx, cmd); err != nil {
		return err
	}
	return r.passRefusal(t, cmd)
}

// sweep removes the members that match, or all, as one cursor comes by them.
func (r *run) sweep(ctx context.Context, t *target) error {
	glob, _ := keyspace.ParseName(r.Members) // it was spelled by this package
	at, continued := r.Pass, r.Pass.Begun
	for size := elementBatches(t); !at.Finished; {
		n := size.Next()
		scan := r.scanMembers(ctx, t.kind, t.name, at.Cursor, n, string(glob))
		if err := r.link.repeat(ctx, scan); err != nil {
			return err
		}
		if r.lacksNoValues(t.kind, scan) {
			continue
		}
		if err := r.passRefusal(t, scan); err != nil {
			return err
		}
		if server := r.link.last.process; at.Cursor != 0 && at.Server != server {
			// A cursor means nothing to another process. Starting over is still the one
			// pass that was asked for, unless members have had time to be written again.
			if continued || t.action == actInPlace {
				return r.abandon(t, LeftUnfinished, "")
			}
			at = pass{}
			continue
		}
		continued = false
		size.Observe(n, r.link.took)
		r.showElements(t, int64(n))
		page, cursor := memberNames(scan)
		at = pass{Cursor: cursor, Server: r.link.last.process, Finished: cursor == 0}
		if err := r.removePage(ctx, t, page, 2*n, at); err != nil {
			return err
		}
	}
	return nil
}

// removePage removes the members of a page, so many at a time.
func (r *run) removePage(ctx context.Context, t *target, page []string, most int, next pass) error {
	for len(page) > 0 {
		members := leadingNames(page, most)
		page = page[len(members):]
		next.InFlight = len(page) > 0 // a run that stops here has not dealt with the whole page
		remove := removeMembers(ctx, t.kind, t.name, members)
		if err := r.step(ctx, t, next, remove); err != nil {
			return err
		}
		if err := r.stepped(remove.Val()); err != nil {
			return err
		}
	}
	return nil
}

// trimList removes as many items from the head as the list has now.
func (r *run) trimList(ctx context.Context, t *target) error {
	length := redis.NewIntCmd(ctx, "LLEN", t.name)
	if err := r.read(ctx, t, length); err != nil {
		return err
	}
	for size, left := elementBatches(t), length.Val(); left > 0; {
		n := min(int64(size.Next()), left)
		if err := r.step(ctx, t, pass{}, redis.NewStatusCmd(ctx, "LTRIM", t.name, n, -1)); err != nil {
			return err
		}
		left -= n
		r.Pass.Removed += n
		size.Observe(int(n), r.link.took)
		r.showElements(t, n)
	}
	return nil
}

// trimStream removes the entries that the stream has now, and then the stream
// itself unless more have come.
func (r *run) trimStream(ctx context.Context, t *target) error {
	newest := redis.NewXMessageSliceCmd(ctx, "XREVRANGE", t.name, "+", "-", "COUNT", 1)
	if err := r.read(ctx, t, newest); err != nil {
		return err
	}
	if entries := newest.Val(); len(entries) > 0 {
		if err := r.trimStreamTo(ctx, t, entries[0].ID); err != nil {
			return err
		}
	}
	length := redis.NewIntCmd(ctx, "XLEN", t.name)
	if err := r.read(ctx, t, length); err != nil || length.Val() > 0 {
		return err
	}
	last, err := r.unlinkStream(ctx, t.name, r.announcing([]target{*t}))
	r.changed = r.changed || !didNotRun(last)
	return cmp.Or(err, r.passRefusal(t, last))
}

func (r *run) trimStreamTo(ctx context.Context, t *target, lastID string) error {
	for size := conn.NewBatchSize(firstBatchElements, mostBatchElements); ; {
		// "~" removes whole nodes only, so the limit must be above a node's length.
		n := size.Next() + streamNodeEntries
		trim := redis.NewIntCmd(ctx, "XTRIM", t.name, "MINID", "~", lastID, "LIMIT", n)
		if err := r.step(ctx, t, pass{}, trim); err != nil {
			return err
		}
		if trim.Val() == 0 && trim.Err() == nil {
			break
		}
		r.Pass.Removed += trim.Val()
		size.Observe(n, r.link.took)
		r.showElements(t, trim.Val())
	}
	for _, args := range [][]any{{"XTRIM", t.name, "MINID", lastID}, {"XDEL", t.name, lastID}} {
		rest := redis.NewIntCmd(ctx, args...)
		if err := r.step(ctx, t, pass{}, rest); err != nil {
			return err
		}
		r.Pass.Removed += rest.Val()
	}
	return nil
}

// streamNodeEntries is ten times the default of stream-node-max-entries.
const streamNodeEntries = 1000
