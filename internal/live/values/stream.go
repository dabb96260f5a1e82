package values

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/value"
)

func (k *keyRead) readStream(ctx context.Context) error {
	if err := k.readEntries(ctx); err != nil {
		return err
	}
	cmd, err := k.ask(ctx, "XINFO", "STREAM", k.name)
	if redis.HasErrorPrefix(err, "no such key") {
		return ErrKeyGone
	} else if err != nil {
		return err
	}
	info := conn.FieldsOf(cmd.Val())
	stream := value.Stream{EntriesAdded: info.Number("entries-added")}
	stream.HasHistory = stream.EntriesAdded >= 0
	if stream.LastID, err = idField(info, "last-generated-id"); err == nil && stream.HasHistory {
		stream.MaxDeletedID, err = idField(info, "max-deleted-entry-id")
	}
	if err != nil {
		return malformedReply(cmd)
	}
	if now := info.Number("length"); k.strict && (k.read != k.length || now != k.length) {
		return k.changed(now)
	}
	if err := k.sink.Stream(&stream); err != nil {
		return err
	}
	if info.Number("groups") != 0 {
		if err := k.readGroups(ctx); err != nil {
			return err
		}
	}
	if info.Number("iids-tracked") > 0 && k.strict {
		k.leftOut = append(k.leftOut, value.IdempotentIDs)
	}
	if seconds := info.Number("idmp-duration"); seconds >= 0 {
		return k.sink.Idempotency(&value.Idempotency{Seconds: seconds, MaxSize: info.Number("idmp-maxsize")})
	}
	return nil
}

// idAfter returns the ID that follows id. Servers before 6.2 have no exclusive ranges.
func idAfter(id value.ID) (next string, exists bool) {
	if id.Seq < math.MaxUint64 {
		return value.ID{MS: id.MS, Seq: id.Seq + 1}.String(), true
	}
	return value.ID{MS: id.MS + 1}.String(), id.MS < math.MaxUint64
}

// readEntries reads in order, and stops at the length that the stream had at
// first, so a busy producer cannot keep it going.
func (k *keyRead) readEntries(ctx context.Context) error {
	for p := k.first; len(p.entries) > 0; {
		if err := k.pass(p); err != nil {
			return err
		}
		last := p.entries[len(p.entries)-1].ID
		from, more := idAfter(last)
		if !more || k.read >= k.length || int64(len(p.entries)) < p.asked {
			return nil
		}
		var err error
		if k.overBudget() && k.read >= k.budget()/2 {
			return k.readNewest(ctx, from)
		}
		if p, err = k.fetch(ctx, redis.NewCmd(ctx, "XRANGE", k.name, from, "+", "COUNT", k.count)); err != nil {
			return err
		}
	}
	return nil
}

// readNewest completes a sample from the stream's other end, backwards, down to
// the ID called floor at most.
func (k *keyRead) readNewest(ctx context.Context, floor string) error {
	k.sampled = "the oldest and the newest"
	for end := "+"; ; {
		p, err := k.fetch(ctx, redis.NewCmd(ctx, "XREVRANGE", k.name, end, floor, "COUNT", k.count))
		if err != nil {
			return err
		}
		if err := k.pass(p); err != nil || k.read >= k.budget() || int64(len(p.entries)) < p.asked {
			return err
		}
		last := p.entries[len(p.entries)-1].ID
		if last.Seq == 0 {
			last.MS--
		}
		last.Seq-- // wraps to the highest
		end = last.String()
	}
}

func (k *keyRead) readGroups(ctx context.Context) error {
	cmd, err := k.ask(ctx, "XINFO", "GROUPS", k.name)
	if err != nil {
		return err
	}
	groups, _ := cmd.Val().([]any)
	for _, reply := range groups {
		info := conn.FieldsOf(reply)
		group := value.Group{
			Name: replyBytes(info["name"]), EntriesRead: info.Number("entries-read"),
			Pending: info.Number("pending"), Consumers: info.Number("consumers"), Lag: info.Number("lag"),
		}
		if group.LastDelivered, err = idField(info, "last-delivered-id"); err != nil {
			return malformedReply(cmd)
		}
		if err := k.sink.Group(&group); err != nil {
			return err
		}
		if err := k.readConsumers(ctx, &group); err != nil {
			return err
		}
		if err := k.readPending(ctx, &group); err != nil {
			return err
		}
	}
	return nil
}

// askWithClock runs a command whose reply has idle times, and returns its rows
// and the moment those are measured from, in Unix milliseconds. Our own clock
// stands in where TIME is refused.
func (k *keyRead) askWithClock(ctx context.Context, args ...any) (rows []any, now int64, err error) {
	cmd, clock := redis.NewCmd(ctx, args...), redis.NewCmd(ctx, "TIME")
	if err := k.send(ctx, clock, cmd); err != nil {
		return nil, 0, err
	}
	now = time.Now().UnixMilli()
	if parts, err := clock.Int64Slice(); err == nil && len(parts) == 2 {
		now = parts[0]*1000 + parts[1]/1000
	}
	rows, err = cmd.Slice()
	return rows, now, err
}

// readConsumers is for backups only: XINFO CONSUMERS cannot be paged, and a mere
// look is not worth the stall.
func (k *keyRead) readConsumers(ctx context.Context, group *value.Group) error {
	if group.Consumers == 0 || !k.strict {
		return nil
	}
	rows, now, err := k.askWithClock(ctx, "XINFO", "CONSUMERS", k.name, string(group.Name))
	if err != nil {
		return err
	}
	for _, row := range rows {
		info := conn.FieldsOf(row)
		if err := k.sink.Consumer(&value.Consumer{Name: replyBytes(info["name"]), SeenAt: now - info.Number("idle")}); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyRead) readPending(ctx context.Context, group *value.Group) error {
	page, wanted := int64(pageElements/2), group.Pending
	if !k.strict {
		page, wanted = 1, min(wanted, 1)
	}
	var read int64
	for from, more := "-", true; more && read < wanted; {
		rows, now, err := k.askWithClock(ctx, "XPENDING", k.name, string(group.Name), from, "+", page)
		if err != nil {
			return err
		}
		more = false
		for _, row := range rows {
			pending, err := pendingOfReply(row, now)
			if err == nil {
				err = k.sink.Pending(&pending)
			}
			if err != nil {
				return err
			}
			read++
			from, more = idAfter(pending.ID)
		}
	}
	if k.strict && read != wanted {
		return fmt.Errorf("%w: a group had %d pending entries, and %d were read", ErrKeyChanged, wanted, read)
	}
	return nil
}

func pendingOfReply(row any, now int64) (value.Pending, error) {
	parts, _ := row.([]any)
	if len(parts) != 4 {
		return value.Pending{}, fmt.Errorf("XPENDING answered with a row of %d parts instead of 4", len(parts))
	}
	id, err := value.ParseID(replyBytes(parts[0]))
	idle, _ := parts[2].(int64)
	deliveries, _ := parts[3].(int64)
	return value.Pending{ID: id, Consumer: replyBytes(parts[1]), Released: idle < 0, DeliveredAt: now - idle, Deliveries: deliveries}, err
}

func idField(f conn.Fields, name string) (value.ID, error) { return value.ParseID(replyBytes(f[name])) }
