package values

import (
	"context"
	"errors"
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
	rows, err := k.xinfo(ctx, 1, "STREAM")
	switch {
	case redis.HasErrorPrefix(err, "no such key"):
		return ErrKeyGone
	case err != nil:
		return err
	case len(rows) == 0:
		return malformedReply("XINFO")
	}
	info := conn.FieldsOf(rows[0])
	stream := value.Stream{EntriesAdded: info.Number("entries-added")}
	stream.HasHistory = stream.EntriesAdded >= 0
	if stream.LastID, err = idField(info, "last-generated-id"); err == nil && stream.HasHistory {
		stream.MaxDeletedID, err = idField(info, "max-deleted-entry-id")
	}
	if err != nil {
		return malformedReply("XINFO")
	}
	if now := info.Number("length"); k.strict && (k.read != k.length || now != k.length) {
		return k.changed(now)
	}
	if err := k.sink.Stream(&stream); err != nil {
		return err
	}
	if err := k.readGroups(ctx, info.Number("groups")); err != nil {
		return err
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
		if err := k.pass(ctx, p); err != nil {
			return err
		}
		last := p.entries[len(p.entries)-1].ID
		from, more := idAfter(last)
		if !more || k.read >= k.length || p.last {
			return nil
		}
		var err error
		if k.mustSample() && k.read >= k.sampleSize()/2 {
			return k.readNewest(ctx, from)
		}
		if p, err = k.fetch(ctx, position{"XRANGE", from, "+"}); err != nil {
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
		p, err := k.fetch(ctx, position{"XREVRANGE", end, floor})
		if err != nil {
			return err
		}
		if err := k.pass(ctx, p); err != nil || k.read >= k.sampleSize() || p.last {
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

func (k *keyRead) readGroups(ctx context.Context, count int64) error {
	groups, err := k.xinfo(ctx, count, "GROUPS")
	if errors.Is(err, ErrUnsavable) && !k.strict {
		k.leftOut = append(k.leftOut, fmt.Sprintf("its %d consumer groups (listing so many would harm the server)", count))
		return nil
	} else if err != nil {
		return err
	}
	for _, reply := range groups {
		info := conn.FieldsOf(reply)
		group := value.Group{
			Name: replyBytes(info["name"]), EntriesRead: info.Number("entries-read"),
			Pending: info.Number("pending"), Consumers: info.Number("consumers"), Lag: info.Number("lag"),
		}
		if group.LastDelivered, err = idField(info, "last-delivered-id"); err != nil {
			return malformedReply("XINFO")
		}
		if err := k.sink.Group(&group); err != nil {
			return err
		}
		longestName, err := k.readConsumers(ctx, &group)
		if err != nil {
			return err
		}
		if err := k.readPending(ctx, &group, longestName); err != nil {
			return err
		}
	}
	return nil
}

// readConsumers is for backups only: XINFO CONSUMERS cannot be paged, and a mere
// look is not worth the stall.
func (k *keyRead) readConsumers(ctx context.Context, group *value.Group) (longestName int64, err error) {
	if !k.strict {
		return 0, nil
	}
	rows, err := k.xinfo(ctx, group.Consumers, "CONSUMERS", string(group.Name))
	if err != nil {
		return 0, err
	}
	now := time.Now().UnixMilli()
	for _, row := range rows {
		info := conn.FieldsOf(row)
		consumer := value.Consumer{Name: replyBytes(info["name"]), SeenAt: now - info.Number("idle")}
		if err := k.sink.Consumer(&consumer); err != nil {
			return 0, err
		}
		longestName = max(longestName, int64(len(consumer.Name)))
	}
	return longestName, nil
}

// readPending sizes its pages for rows that all name the longest consumer.
func (k *keyRead) readPending(ctx context.Context, group *value.Group, longestName int64) error {
	wanted := group.Pending
	if !k.strict {
		wanted = min(wanted, 1)
	}
	var read int64
	for from, more := "-", true; more && read < wanted; {
		clock := redis.NewCmd(ctx, "TIME")
		cmd, err := k.askWithin(ctx, func(b budget) *redis.Cmd {
			k.count = min(max(b.page/(rowBytes+longestName), 1), k.mostCount, pageElements/2, wanted-read)
			return redis.NewCmd(ctx, "XPENDING", k.name, string(group.Name), from, "+", k.count)
		}, clock)
		if err != nil {
			return err
		}
		now := time.Now().UnixMilli() // where TIME is refused
		if parts, err := clock.Int64Slice(); err == nil && len(parts) == 2 {
			now = parts[0]*1000 + parts[1]/1000
		}
		rows, _ := cmd.Val().([]any)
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
