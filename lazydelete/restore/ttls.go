package restore

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/value"
	"redisops/lazydelete"
)

// What [undoScript] found.
const ttlIsOurs, keyIsGone = 1, 2

// undoScript gives a key the expiry ARGV[2], or none if that is empty, if its own
// is still ARGV[1]. With ARGV[3] set to 0 it only looks. Before Redis 7.0 an expiry
// is the sum of two readings, which can be a millisecond or two apart.
const undoScript = `local key, at, slack = KEYS[1], nil, 0
if ARGV[4] == '1' then at = redis.call('PEXPIRETIME', key) else
  local now, left = redis.call('TIME'), redis.call('PTTL', key)
  at, slack = left < 0 and left or left + now[1] * 1000 + math.floor(now[2] / 1000), 5
end
if at == -2 then return 2 elseif math.abs(at - ARGV[1]) > slack then return 0 end
if ARGV[3] == '1' and ARGV[2] == '' then redis.call('PERSIST', key)
elseif ARGV[3] == '1' then redis.call('PEXPIREAT', key, ARGV[2]) end
return 1`

// ttlUndoer takes off the TTLs that `expire` gave, where they are still those.
type ttlUndoer struct {
	link    *conn.Link
	db      int
	done    *Receipt
	size    *conn.BatchSize
	pending []redis.Cmder
}

func newTTLUndoer(link *conn.Link, db int, done *Receipt) *ttlUndoer {
	return &ttlUndoer{link: link, db: db, done: done, size: conn.NewBatchSize(firstLookKeys, mostLookKeys)}
}

func (u *ttlUndoer) add(ctx context.Context, _ int, key *value.SavedKey, saved *value.Reader) error {
	command, err := saved.NextCommand()
	if err != nil {
		return err
	}
	var before string
	if len(command.Args) > 2 {
		before = string(command.Args[2])
	}
	exact := u.link.Last().Server.Product.AtLeast(7, 0)
	u.pending = append(u.pending, redis.NewCmd(ctx, "EVAL", undoScript, 1, string(key.Name), key.ExpiresAt, before, !u.done.DryRun, exact))
	if len(u.pending) < u.size.Next() {
		return nil
	}
	return u.flush(ctx)
}

// flush may repeat its commands. A key that was changed then counts as one whose TTL is not ours.
func (u *ttlUndoer) flush(ctx context.Context) error {
	scripts := u.pending
	u.pending = nil
	if err := u.link.Repeat(ctx, scripts...); err != nil {
		return err
	}
	u.size.Observe(len(scripts), u.link.Took())
	for _, script := range scripts {
		switch name, _ := script.Args()[3].(string); {
		case conn.ConcernsKeyOnly(script.Err()):
			u.done.Failed++
			u.done.list(u.db, name, lazydelete.LeftRefused, script.Err().Error())
		case script.Err() != nil:
			return conn.Refusal(script)
		case conn.IntOf(script) == ttlIsOurs:
			u.done.TTLsUndone++
		case conn.IntOf(script) == keyIsGone:
			u.done.Gone++
		default:
			u.done.TTLsKept++
		}
	}
	return nil
}
