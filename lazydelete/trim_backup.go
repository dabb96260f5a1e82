package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// trimAll saves what it removes before that goes, a key at a time.
func (b *backup) trimAll(ctx context.Context) error {
	for t, err := range b.job.Targets.From(b.job.Done()) {
		if err != nil {
			return err
		}
		p, saved := pass{b.run, &t}, t.Index < b.job.Checkpoint().Saved
		switch t.Type {
		case keyspace.TypeList:
			err = b.trimList(ctx, p, saved)
		case keyspace.TypeZSet:
			err = p.carryOut(ctx, func() error { return b.trimSortedSet(ctx, p, saved) })
		default:
			err = p.carryOut(ctx, func() error { return b.trimStream(ctx, p, saved) })
		}
		if err != nil {
			return err
		}
		if b.job.Done() <= t.Index {
			if err := b.settle([]journal.Target{t}); err != nil {
				return err
			}
		}
	}
	return nil
}

// endUnsaved ends the pass over a key that could not be read, and passes any other error on.
func (b *backup) endUnsaved(p pass, err error) error {
	if !cannotBeSaved(err) {
		return err
	}
	b.file.AbandonKey()
	return p.leaveAs(LeftNotSaved, err.Error())
}

// trimStream saves all entries under the cut first. They cannot change, nor can more come.
func (b *backup) trimStream(ctx context.Context, p pass, saved bool) error {
	if t := p.key; !saved {
		key := keyspace.Key{Name: []byte(t.Name), DB: b.job.DB, Type: t.Type, Length: t.Length, Bytes: max(0, t.Bytes)}
		b.file.Part = value.Entries
		if err := b.file.BeginKey(&key); err != nil {
			return err
		}
		if err := b.reader.ReadEntriesBefore(ctx, &key, idOf(t.Cut), b.meter.counting(b.file, t)); err != nil {
			return b.endUnsaved(p, err)
		}
		b.meter.endSaving(t)
		if err := b.file.EndKey(); err != nil {
			return err
		}
		if err := b.file.checkpoint(t.Index+1, journal.Tally{}); err != nil {
			return err
		}
	}
	return p.trim(ctx)
}

// trimSortedSet saves a chunk of members from the end that goes, and then removes
// those of them whose scores are still the saved ones.
func (b *backup) trimSortedSet(ctx context.Context, p pass, finished bool) error {
	t := p.key
	size := tombstones.NewBatches(b.link, t)
	for most := int64(firstChunkKeys); !finished; most = min(2*most, mostChunkKeys) {
		before := b.job.Pass()
		members, err := b.saveMembersBeyondCut(ctx, t, min(most, t.Length-before.MostRemoved()))
		if err != nil {
			return b.endUnsaved(p, err)
		}
		for rest := members; len(rest) > 0; {
			batch := leadingMembers(rest, size.NextPage(), b.link.Budget())
			rest = rest[len(batch):]
			if err := p.removeUnchanged(ctx, size, batch, journal.Pass{Sending: int64(len(batch))}); err != nil {
				return err
			}
			size.Observe(len(batch))
		}
		now := b.job.Pass()
		b.meter.progress.Done.Add(now.Removed - before.Removed) // for their saving
		b.meter.showElements(t, now.Removed-before.Removed)
		finished = now.MostRemoved() == before.MostRemoved()
		if finished && now.Unanswered+now.Sending > 0 {
			b.job.leave(t, LeftUnfinished, "", "")
		}
	}
	return nil
}

// saveMembersBeyondCut saves up to most of the members that are to go, and returns them once they are on disk.
func (b *backup) saveMembersBeyondCut(ctx context.Context, t *journal.Target, most int64) (members []savedMember, err error) {
	length := redis.NewCmd(ctx, "ZCARD", t.Name)
	if err := b.link.Repeat(ctx, length); err != nil || length.Err() != nil {
		return nil, cmp.Or(err, length.Err())
	}
	most = min(most, conn.IntOf(length)-b.job.Trim.Keep)
	if most <= 0 {
		return nil, nil
	}
	key, err := b.describeLive(ctx, t)
	if err != nil {
		return nil, err
	}
	b.file.Part = value.Members
	if err := b.file.BeginKey(&key); err != nil {
		return nil, err
	}
	rank, beyond := int64(0), beyondCut(t.Cut, b.job.Trim.Right)
	if b.job.Trim.Right {
		rank = conn.IntOf(length) - most
	}
	var bytes int
	var failure error
	err = b.reader.ReadRanks(ctx, &key, rank, func(page []value.Element) bool {
		for i := 0; i < len(page) && most > 0 && failure == nil; i, most = i+1, most-1 {
			if e := &page[i]; beyond(e.Score) {
				failure = b.file.Element(e)
				members = append(members, savedMember{string(e.Name), string(value.AppendScore(nil, e.Score))})
				bytes += len(e.Name)
			}
		}
		return most > 0 && bytes < mostChunkBytes && failure == nil
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if err := b.file.EndKey(); err != nil || len(members) == 0 {
		return nil, err
	}
	return members, b.file.checkpoint(t.Index, journal.Tally{})
}

// beyondCut reads a bound as ZCOUNT does.
func beyondCut(cut string, right bool) func(score float64) bool {
	text, exclusive := strings.CutPrefix(cut, "(")
	bound, err := strconv.ParseFloat(text, 64)
	return func(score float64) bool {
		return err == nil && (score == bound && !exclusive || score != bound && score > bound == right)
	}
}

// movingEndLua moves items from the end that goes to the tombstone, until that has
// the plan's number. It replies how many the tombstone has, and 1 if more could go.
// Counting there makes it safe to repeat.
const movingEndLua = `local from, to = key, KEYS[i+1]
local aside, planned = redis.call('LLEN', to), tonumber(ARGV[6])
local beyond = math.min(redis.call('LLEN', key) - ARGV[5], planned - aside)
if aside < tonumber(ARGV[7]) then beyond = 0 end
local most = math.min(tonumber(ARGV[3]), beyond)
` + tombstones.MoveLua + `out[#out+1] = aside + moved
out[#out+1] = beyond > moved and 1 or 0`

// trimList first moves the items to a tombstone, which is then saved and freed like
// any hidden key. A list's items have no names, and consumers shift their places, so
// only that makes the file hold exactly what was removed.
func (b *backup) trimList(ctx context.Context, p pass, saved bool) error {
	k := b.asHidden([]journal.Target{*p.key})[0]
	k.Action, k.expiresAt = journal.Drain, never
	if saved {
		return b.freeAndSettle(ctx, []hiddenKey{partMoved(k, b.job.Pass().Removed)})
	}
	b.chunk = chunk{hidden: []hiddenKey{k}, keys: 1, end: k.Index + 1}
	if err := b.moveEnd(ctx, p, k.tombstone); err != nil && !errors.Is(err, errKeyEnded) {
		return err
	}
	aside, kept := redis.NewCmd(ctx, "LLEN", k.tombstone), redis.NewCmd(ctx, "LLEN", k.Name)
	live, err := b.describeLive(ctx, p.key)
	if err = cmp.Or(err, b.link.Repeat(ctx, aside, kept), conn.FirstRefusal(aside)); err != nil {
		return err
	}
	moved := conn.IntOf(aside)
	if moved < b.job.Pass().Removed {
		b.job.leave(p.key, LeftLost, lostItems, "")
	}
	if moved == 0 {
		b.chunk.hidden = nil
		b.meter.showKey(p.key)
		return b.endChunk(ctx)
	}
	if err := b.job.EndStep(p.key, journal.Pass{Begun: true, Removed: moved}); err != nil {
		return err
	}
	k = partMoved(k, moved)
	b.chunk.hidden[0], b.file.Kept = k, conn.IntOf(kept)
	k.expiresAt = live.ExpiresAt
	if err := b.save(ctx, []toSave{{hiddenKey: k, kind: keyspace.TypeList}}); err != nil {
		return err
	}
	return b.endChunk(ctx)
}

// partMoved gives k the length and memory of the items that were moved.
func partMoved(k hiddenKey, moved int64) hiddenKey {
	k.Bytes = k.BytesOf(moved, k.Length)
	k.Length = moved
	return k
}

func (b *backup) moveEnd(ctx context.Context, p pass, tombstone string) error {
	end := "LEFT"
	if b.job.Trim.Right {
		end = "RIGHT"
	}
	size := tombstones.NewBatches(b.link, p.key)
	for more := true; more; {
		before := b.job.Pass().Removed
		c := &change{
			each: movingEndLua, replies: 2, second: func(*journal.Target) string { return tombstone },
			args: []any{end, "LEFT", size.Next(), b.link.Budget(), b.job.Trim.Keep, p.key.Length, before},
		}
		answered := false
		moved, err := p.step(ctx, journal.Pass{Sending: 1}, c, b.guard.apply, func(replies []any) int64 {
			answered, more = true, replies[1] == int64(1)
			aside, _ := replies[0].(int64)
			return max(0, aside-before)
		})
		if err != nil || !answered && b.job.Pass().Sending == 0 {
			return err
		}
		size.Observe(int(moved))
	}
	return nil
}
