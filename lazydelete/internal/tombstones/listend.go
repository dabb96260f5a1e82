package tombstones

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
)

// MoveLua moves up to `most` items from the ARGV[1] end of the list `from` to the
// ARGV[2] end of the list `to`, and counts them in `moved`. It stops early after
// ARGV[4] bytes. The LTRIM changes nothing, but counts as a write, after which a
// server that is out of memory takes LMOVE too.
const MoveLua = `local moved, bytes = 0, 0
if most > 0 then redis.call('LTRIM', from, 0, -1) end
while moved < most and bytes < tonumber(ARGV[4]) do
  local item = redis.call('LMOVE', from, to, ARGV[1], ARGV[2])
  if not item then break end
  moved, bytes = moved + 1, bytes + #item
end
`

const moveBackScript = `local from, to, most = KEYS[1], KEYS[2], tonumber(ARGV[3])
` + MoveLua + `if ARGV[5] == '1' then collectgarbage() end
return moved`

// PartIn says what a tombstone in the given state holds of its key.
func PartIn(state keyspace.TombstoneState) value.Part {
	return map[keyspace.TombstoneState]value.Part{keyspace.LeftEnd: value.LeftEnd, keyspace.RightEnd: value.RightEnd}[state]
}

// StateOf is the reverse of [PartIn], for the end of a list.
func StateOf(end value.Part) keyspace.TombstoneState {
	return map[value.Part]keyspace.TombstoneState{value.LeftEnd: keyspace.LeftEnd, value.RightEnd: keyspace.RightEnd}[end]
}

// MoveBack gives the list called key the items of a tombstone that holds one of its
// ends. Each item is in one of the two at every moment, so it can be cut off and
// repeated. It returns the last command, with the server's refusal if there was one.
func (r *Remover) MoveBack(ctx context.Context, tombstone, key string, end value.Part) (*redis.Cmd, error) {
	side := map[value.Part]string{value.LeftEnd: "LEFT", value.RightEnd: "RIGHT"}[end]
	for size := NewBatches(r.Link, new(journal.Target)); ; {
		script := redis.NewCmd(ctx, "EVAL", moveBackScript, 2, tombstone, key, "LEFT", side, size.Next(), r.Link.Budget(), r.Link.IsTight())
		if err := r.Link.Repeat(ctx, script); err != nil || conn.IntOf(script) == 0 {
			return script, err
		}
		size.Observe(int(conn.IntOf(script)))
	}
}
