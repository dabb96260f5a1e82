package lazydelete

import (
	"context"

	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// The Lua of a trim's step has these arguments. It replies how many elements it
// removed, and 1 if more could go.
const trimArguments = `local most, keep, cut, right = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3], ARGV[4] == '1'
`

var trimLua = [keyspace.TypeCount]string{
	keyspace.TypeList: trimArguments + `local beyond = redis.call('LLEN', key) - keep
local n = math.max(0, math.min(most, beyond))
if n > 0 and right then redis.call('LTRIM', key, 0, -n-1) elseif n > 0 then redis.call('LTRIM', key, n, -1) end
out[#out+1] = n
out[#out+1] = beyond > n and 1 or 0`,

	// A member whose score has crossed the cut since the plan stays.
	keyspace.TypeZSet: trimArguments + `local beyond = math.min(redis.call('ZCARD', key) - keep,
  redis.call('ZCOUNT', key, right and cut or '-inf', right and '+inf' or cut))
local n = math.max(0, math.min(most, beyond))
if n > 0 then redis.call('ZREMRANGEBYRANK', key, right and -n or 0, right and -1 or n-1) end
out[#out+1] = n
out[#out+1] = beyond > n and 1 or 0`,

	// "~" removes whole nodes, without looking at their entries. The rest go one by one.
	keyspace.TypeStream: trimArguments + `if ARGV[5] ~= '1' then
` + heldLua + `if held and lower(held, cut) then cut = held end
end
local length = redis.call('XLEN', key)
local room, n = math.min(most, length - keep), 0
if room > 0 then n = redis.call('XTRIM', key, 'MINID', '~', cut, 'LIMIT', room) end
local function more() return length - n > keep and #redis.call('XRANGE', key, '-', '(' .. cut, 'COUNT', 1) > 0 end
if n == 0 then
  while n < math.min(room, 128) and more() do n = n + redis.call('XTRIM', key, 'MAXLEN', length - n - 1) end
end
out[#out+1] = n
out[#out+1] = more() and 1 or 0`,
}

// trim removes what lies beyond the key's cut, a batch at a time. Each step looks at
// the key's length and groups anew, so that it can run beside producers and consumers.
//
// A step whose reply was lost counts in full against the plan's number, so no more
// goes than that. A stream needs no such count: nothing new can come under its cut.
func (p pass) trim(ctx context.Context) error {
	t, how := p.key, p.job.Trim
	size := tombstones.NewBatches(p.link, t)
	for more := true; more; {
		at := p.job.Pass()
		allowed := t.Length - at.MostRemoved()
		n := max(0, min(int64(size.Next()), allowed))
		if t.Type == keyspace.TypeStream {
			n = int64(size.Next()) + streamNodeEntries
		} else if at.Removed >= t.Length {
			return nil
		}
		answered := false
		c := &change{each: trimLua[t.Type], replies: 2, args: []any{n, how.Keep, t.Cut, how.Right, how.DropUnread}}
		removed, err := p.step(ctx, journal.Pass{Sending: n}, c, p.guard.apply, func(replies []any) int64 {
			answered, more = true, replies[1] == int64(1)
			removed, _ := replies[0].(int64)
			return removed
		})
		switch {
		case err != nil:
			return err
		case !answered && p.job.Pass().Sending == 0:
			return nil // the key is gone
		case answered && more && n == 0:
			return p.leaveAs(LeftUnfinished, "")
		}
		size.Observe(int(removed))
		p.meter.showElements(t, removed)
	}
	return nil
}
