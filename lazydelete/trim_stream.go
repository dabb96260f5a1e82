package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// heldLua finds the lowest ID that any group of the stream `key` has yet to read or
// to acknowledge, as `held`, and that group, as `holder`. They are false without groups.
// The parts of an ID can be too large for Lua's numbers, so they are compared as text.
const heldLua = `local function lower(a, b)
  local function padded(id) return (id:gsub('%d+', function(n) return string.rep('0', 20 - #n) .. n end)) end
  return padded(a) < padded(b)
end
local held, holder = false, false
for _, row in ipairs(redis.call('XINFO', 'GROUPS', key)) do
  local group = {}
  for n = 1, #row, 2 do group[row[n]] = row[n+1] end
  local ms, seq = group['last-delivered-id']:match('(%d+)-(%d+)')
  local id = ms .. '-' .. (#seq < 15 and string.format('%d', seq + 1) or seq)
  if group.pending > 0 then
    local pending = redis.call('XPENDING', key, group.name, '-', '+', 1)[1][1]
    if lower(pending, id) then id = pending end
  end
  if not held or lower(id, held) then held, holder = id, group.name end
end
`

// streamStateScript returns a stream's length, first ID, last ID, held and holder, or nothing if it is empty.
const streamStateScript = `local key = KEYS[1]
local length = redis.call('XLEN', key)
if length == 0 then return {} end
` + heldLua + `return {length, redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1][1],
  redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1][1], held or '', holder or ''}`

// walkScript passes over up to ARGV[4] entries with the command ARGV[1], from ARGV[2]
// to ARGV[3], and returns their number and the last one's ID. No command counts a
// range. It stops early after ARGV[5] bytes, and leaves none of them in the server's memory.
const walkScript = `local at, count, bytes, last = ARGV[2], 0, 0, ''
local function walk()
  while count < tonumber(ARGV[4]) and bytes < tonumber(ARGV[5]) do
    local entries = redis.call(ARGV[1], KEYS[1], at, ARGV[3], 'COUNT', math.min(16, ARGV[4] - count))
    if #entries == 0 then return end
    for _, entry in ipairs(entries) do
      for _, text in ipairs(entry[2]) do bytes = bytes + #text end
    end
    count, last = count + #entries, entries[#entries][1]
    at = '(' .. last
  end
end
walk()
if ARGV[6] == '1' then collectgarbage() end
return {count, last}`

// streamState is a stream at one moment.
type streamState struct {
	name        string
	length      int64
	first, last value.ID
	// holder, if hasGroups, has yet to read or acknowledge the entries from held on.
	hasGroups bool
	held      value.ID
	holder    string
}

func (c *cutter) readStream(ctx context.Context, name string) (*streamState, error) {
	script := redis.NewCmd(ctx, "EVAL", streamStateScript, 1, name)
	err := c.link.RepeatAll(ctx, script)
	s := &streamState{name: name}
	if reply, _ := script.Val().([]any); len(reply) == 5 {
		s.length, _ = reply[0].(int64)
		s.first, s.last, s.held = idOf(reply[1]), idOf(reply[2]), idOf(reply[3])
		s.hasGroups = reply[3] != ""
		s.holder, _ = reply[4].(string)
	}
	return s, err
}

func idOf(reply any) value.ID {
	text, _ := reply.(string)
	id, _ := value.ParseID([]byte(text)) // the lowest ID, which cuts nothing, stands for none
	return id
}

// after returns the next higher ID, if there is one.
func after(id value.ID) value.ID {
	switch {
	case id.Seq < math.MaxUint64:
		id.Seq++
	case id.MS < math.MaxUint64:
		id = value.ID{MS: id.MS + 1}
	}
	return id
}

// cutStream finds the ID under which entries go. Entries are added only above the
// last, so whatever happens to the stream later, no more lie under it than now.
func (c *cutter) cutStream(ctx context.Context, name string, cut *PlannedCut) error {
	if c.End == Right {
		return errors.New("a stream can only lose its oldest entries: leave out --end right")
	}
	s, err := c.readStream(ctx, name)
	if err != nil || s.length == 0 {
		return err
	}
	cut.Length = s.length
	var end value.ID
	switch {
	case c.Keep != nil:
		cut.Removes = max(0, s.length-*c.Keep)
		end, err = c.idAfterFirst(ctx, s, cut.Removes)
	case !c.hasTimesForIDs(s):
		return fmt.Errorf("its IDs, from %v to %v, are not times, so its entries have no age: use --keep", s.first, s.last)
	default:
		cut.Before = &c.before
		end = value.ID{MS: uint64(max(0, c.before.UnixMilli()))}
		if end.Compare(s.last) > 0 {
			end = after(s.last)
		}
		cut.Removes, err = c.countBefore(ctx, s, end)
	}
	if err == nil && s.hasGroups && cut.Removes > 0 && s.held.Compare(end) < 0 {
		var finished int64
		finished, err = c.countBefore(ctx, s, s.held)
		if needed := cut.Removes - finished; needed > 0 && c.DropUnread {
			cut.Unread, cut.Group = needed, keyspace.Spell([]byte(s.holder))
		} else if needed > 0 {
			cut.Removes, cut.HeldBack, cut.Group = finished, needed, keyspace.Spell([]byte(s.holder))
		}
		if !c.DropUnread {
			end = s.held
		}
	}
	cut.bound = end.String()
	return err
}

// hasTimesForIDs allows for clocks that are up to a day ahead of the server's.
func (c *cutter) hasTimesForIDs(s *streamState) bool {
	aDayAhead := c.before.Add(c.OlderThan + 24*time.Hour)
	return areTimes(float64(s.first.MS), float64(s.last.MS), 1000) && s.last.MS <= uint64(aDayAhead.UnixMilli())
}

// idAfterFirst returns an ID that has n entries under it. It walks from the nearer end.
func (c *cutter) idAfterFirst(ctx context.Context, s *streamState, n int64) (value.ID, error) {
	switch {
	case n == 0:
		return s.first, nil
	case n == s.length:
		return after(s.last), nil
	case n < s.length/2:
		_, last, err := c.walk(ctx, s.name, "XRANGE", s.first.String(), s.last.String(), n)
		return after(last), err
	}
	_, last, err := c.walk(ctx, s.name, "XREVRANGE", s.last.String(), s.first.String(), s.length-n)
	return last, err
}

// countBefore counts the entries under end. It walks the side that is shorter, going by the IDs.
func (c *cutter) countBefore(ctx context.Context, s *streamState, end value.ID) (int64, error) {
	switch {
	case end.Compare(s.first) <= 0:
		return 0, nil
	case end.Compare(s.last) > 0:
		return s.length, nil
	case end.MS-s.first.MS <= s.last.MS-end.MS:
		n, _, err := c.walk(ctx, s.name, "XRANGE", s.first.String(), "("+end.String(), s.length)
		return n, err
	}
	n, _, err := c.walk(ctx, s.name, "XRANGE", end.String(), s.last.String(), s.length)
	return s.length - n, err
}

// walk passes over up to most entries, and returns their number and the last one's ID.
func (c *cutter) walk(ctx context.Context, name, command, from, to string, most int64) (count int64, last value.ID, err error) {
	const firstEntries, mostEntries, mostBytes = 16, 5000, 1 << 20
	for size := conn.NewBatchSize(firstEntries, mostEntries); count < most; from = "(" + last.String() {
		n := min(int64(size.Next()), most-count)
		script := redis.NewCmd(ctx, "EVAL", walkScript, 1, name, command, from, to, n, mostBytes, c.link.IsTight())
		if err := c.link.RepeatAll(ctx, script); err != nil {
			return 0, last, err
		}
		reply, _ := script.Val().([]any)
		if len(reply) != 2 || reply[0] == int64(0) {
			break
		}
		walked, _ := reply[0].(int64)
		count, last = count+walked, idOf(reply[1])
		size.Observe(int(walked), c.link.Took())
	}
	return count, last, nil
}
