package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// saveAndRemoveMembers saves the matching members of all keys, and then removes
// exactly those that the file holds. Saving hides nothing and adds nothing to the
// server, so it needs no chunks.
func (b *backup) saveAndRemoveMembers(ctx context.Context) error {
	if b.job.Checkpoint().Sum == "" {
		if err := b.saveAllMembers(ctx); err != nil {
			return err
		}
	}
	saved := b.file.contents()
	for t, err := range savedTargets(b.job, saved, b.job.Done()) {
		if err != nil {
			return err
		}
		p := pass{b.run, &t}
		if err := p.carryOut(ctx, func() error { return p.removeSaved(ctx, saved) }); err != nil {
			return err
		}
		if err := b.settle([]journal.Target{t}); err != nil {
			return err
		}
	}
	return b.job.Settle(b.job.Keys, b.takeTally())
}

func (b *backup) saveAllMembers(ctx context.Context) error {
	for t, err := range b.job.Targets.From(0) {
		if err != nil {
			return err
		}
		if err := b.saveMembers(ctx, &t); err != nil {
			return err
		}
		b.meter.endSaving(&t)
	}
	return b.file.checkpoint(b.job.Keys, b.takeTally())
}

func (b *backup) saveMembers(ctx context.Context, t *journal.Target) error {
	a := &attempt{Target: t}
	if err := b.guard.look(ctx, []*attempt{a}, reading{}); err != nil {
		return err
	}
	if a.verdict != fits {
		b.account(a)
		return nil
	}
	key, err := b.describeLive(ctx, t)
	if err != nil {
		return err
	}
	server := b.link.Last().Process
	b.file.Part = value.Members
	if err := b.file.BeginKey(&key); err != nil {
		return err
	}
	err = b.reader.ScanMembers(ctx, &key, b.job.memberGlob(), func(page []value.Element) error {
		for i := range page {
			if err := b.file.Element(&page[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if cannotBeSaved(err) {
		b.file.AbandonKey()
		b.job.leave(t, LeftNotSaved, err.Error(), "")
		return nil
	} else if err != nil {
		return err
	}
	if b.link.Last().Process != server {
		b.job.leave(t, LeftUnfinished, "the key moved to another server", "")
	}
	return b.file.EndKey()
}

// describeLive returns a key that is in use as the file is to have it.
func (b *backup) describeLive(ctx context.Context, t *journal.Target) (keyspace.Key, error) {
	expiry := redis.NewCmd(ctx, b.expiryCommand(), t.Name)
	err := b.link.RepeatAll(ctx, expiry)
	return b.asSaved(&toSave{hiddenKey: hiddenKey{Target: *t, expiresAt: b.expiryOf(t.Name, expiry.Val())}, kind: t.Type}), err
}

// cannotBeSaved reports whether a reader's error concerns only the key that it was reading.
func cannotBeSaved(err error) bool {
	return conn.IsReply(err) || errors.Is(err, values.ErrUnsavable) || errors.Is(err, values.ErrKeyChanged)
}

// savedMember is a member as the backup has it. Its value is a field's value or a score.
type savedMember struct{ name, value string }

// mostMemberBytes bounds the names and values in one command.
const mostMemberBytes = 256 << 10

// leadingMembers returns as many as one command may name, and at least one.
func leadingMembers(members []savedMember, most int, budget int64) []savedMember {
	const copies = 3
	room := min(mostMemberBytes, budget/copies)
	for i, member := range members {
		room -= int64(len(member.name) + len(member.value))
		if i == most || i > 0 && room < 0 {
			return members[:i]
		}
	}
	return members
}

// removeSaved uses the count of members read from the file as its cursor.
func (p pass) removeSaved(ctx context.Context, saved *value.Reader) error {
	size, done := tombstones.NewBatches(p.link, p.key), p.job.Pass().Cursor
	var queue []savedMember
	var read uint64
	var bytes int
	for more := true; more; {
		command, err := saved.NextCommand()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		more = err == nil
		for member := range command.Elements() {
			read++
			if read > done {
				queue = append(queue, savedMember{string(member.Name), string(member.Value)})
				bytes += len(member.Name) + len(member.Value)
			}
		}
		for len(queue) > 0 && (!more || len(queue) >= size.NextPage() || bytes >= mostMemberBytes) {
			batch := leadingMembers(queue, size.NextPage(), p.link.Budget())
			queue, bytes = queue[len(batch):], 0
			if err := p.removeUnchanged(ctx, size, batch, journal.Pass{Cursor: read - uint64(len(queue))}); err != nil {
				return err
			}
			size.Observe(len(batch))
		}
	}
	return nil
}

// removeUnchangedLua removes the members whose value or score is still the one
// given, up to a sorted set's last ARGV[3], and replies how many it removed and how many differ.
const removeUnchangedLua = `local removed, changed = 0, 0
local most = ARGV[3] == '0' and #ARGV or redis.call('ZCARD', key) - ARGV[3]
for n = 4, #ARGV-1, 2 do
  if removed >= most then break end
  local now = redis.call(ARGV[1], key, ARGV[n])
  if now == ARGV[n+1] or now and ARGV[1] == 'ZSCORE' and tonumber(now) == tonumber(ARGV[n+1]) then
    removed = removed + redis.call(ARGV[2], key, ARGV[n])
  elseif now then changed = changed + 1 end
end
out[#out+1] = removed
out[#out+1] = changed`

var valueCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HGET", keyspace.TypeZSet: "ZSCORE"}

// removeUnchanged spares a member that was written after it was saved, since
// the backup does not have its present value.
func (p pass) removeUnchanged(ctx context.Context, size *tombstones.Batches, members []savedMember, next journal.Pass) error {
	t := p.key
	if len(members) == 0 {
		return nil
	}
	if t.Type == keyspace.TypeSet {
		names := make([]string, len(members))
		for i, member := range members {
			names[i] = member.name
		}
		return p.removePage(ctx, size, names, len(names), next)
	}
	if !p.guard.scripts && p.job.Trim == nil {
		return p.removeUnchangedByTransaction(ctx, members, next)
	}
	keep := cmp.Or(p.job.Trim, new(journal.Cuts)).Keep
	c := &change{each: removeUnchangedLua, replies: 2, args: []any{valueCommands[t.Type], tombstones.RemoveCommands[t.Type], keep}}
	for _, member := range members {
		c.args = append(c.args, member.name, member.value)
	}
	_, err := p.step(ctx, next, c, p.guard.apply, func(replies []any) int64 {
		if replies[1] != int64(0) && p.job.Trim == nil { // a member whose score has changed is meant to outlive a trim
			p.job.leave(t, LeftWritten, "", "")
		}
		removed, _ := replies[0].(int64)
		return removed
	})
	return err
}

// removeUnchangedByTransaction is the script's work without a script: it reads the members under WATCH.
func (p pass) removeUnchangedByTransaction(ctx context.Context, members []savedMember, next journal.Pass) error {
	t, c, someChanged := p.key, &change{replies: 1}, false
	for _, member := range members {
		c.reads = append(c.reads, redis.NewStringCmd(ctx, valueCommands[t.Type], t.Name, member.name))
	}
	c.commands = func(*journal.Target) [][]any {
		var names []string
		for i, member := range members {
			switch now, err := c.reads[i].(*redis.StringCmd).Result(); {
			case err != nil: // it is gone already, or the read was refused
			case now == member.value, t.Type == keyspace.TypeZSet && sameScore(now, member.value):
				names = append(names, member.name)
			default:
				someChanged = true
			}
		}
		if names == nil {
			return [][]any{{"TYPE", t.Name}} // only to end the WATCH
		}
		return [][]any{tombstones.Removal(t.Type, t.Name, names)}
	}
	_, err := p.step(ctx, next, c, p.guard.apply, func(replies []any) int64 {
		removed, _ := replies[0].(int64)
		return removed
	})
	if someChanged {
		p.job.leave(t, LeftWritten, "", "")
	}
	if err != nil {
		return err
	}
	return p.endIfRefused(ctx, c.reads...)
}

func sameScore(a, b string) bool {
	x, badX := strconv.ParseFloat(a, 64)
	y, badY := strconv.ParseFloat(b, 64)
	return badX == nil && badY == nil && x == y
}
