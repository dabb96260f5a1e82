package values

// No command that pages through a key takes a limit in bytes, and nothing tells
// how large the next elements are. These read-only scripts find out inside the
// server, where a reply that is too large can still be dropped: a server evicts
// keys and cuts clients off only between commands.

// Both scripts begin with scriptStart, define run, and end with scriptEnd.
//
// ARGV[1] is the budget in bytes. From Redis 7.4 on, Lua's garbage counts as
// used memory, so it is collected if ARGV[2] is 1. That is left out where other
// scripts have made the heap so large that collecting it would stall the server.
const (
	scriptStart = `local key, budget = KEYS[1], tonumber(ARGV[1])
local collect = ARGV[2] == '1' and collectgarbage('count') < 8192
`
	scriptEnd = `
local reply = run()
if collect then collectgarbage() end
return reply`
)

// pageScript reads a page in steps that start at one element and grow, and stops
// before the step that would pass the budget. It returns
//
//	{next, step, step, ...}
//
// where next is the position to go on from, or empty at the key's end. Each step
// is packed as MessagePack, which weighs it, and costs the server far less than a
// reply of its parts. An element counts 32 bytes more, for commands that name it.
//
// A first step can pass the budget by itself: it may be one large element, a
// bucket of a hash table, or a whole listpack. It is returned if it is within
// `most`, or is one element within `single`. Otherwise the reply is a part of it:
//
//	{next, total, sha1, part}
//
// The part has `most` bytes from `offset` on, of the `total` that the step takes.
// Only the first part comes with the checksum.
const pageScript = scriptStart + `local command, at, bound = ARGV[3], ARGV[4], ARGV[5]
local count, mostStep = tonumber(ARGV[6]), tonumber(ARGV[7])
local most, single, offset = tonumber(ARGV[8]), tonumber(ARGV[9]), tonumber(ARGV[10])
local width = (command == 'HSCAN' or command == 'ZSCAN' or command == 'ZRANGE') and 2 or 1
local function read(n)
  local items
  if command == 'DUMP' then
    return {redis.call(command, key) or nil}, ''
  elseif command == 'LRANGE' then
    items = redis.call(command, key, at, string.format('%d', at + n - 1))
  elseif command == 'ZRANGE' then
    items = redis.call(command, key, at, string.format('%d', at + n - 1), 'WITHSCORES')
  elseif command == 'XRANGE' or command == 'XREVRANGE' then
    items = redis.call(command, key, at, bound, 'COUNT', n)
    return items, #items < n and '' or '(' .. items[n][1]
  else
    local page = redis.call(command, key, at, 'COUNT', n, 'MATCH', bound)
    return page[2], page[1] == '0' and '' or page[1]
  end
  return items, #items < n * width and '' or string.format('%d', at + n)
end
local function run()
  local page, step = {''}, 1
  while step > 0 and at ~= '' do
    local items, after = read(step)
    local packed = cmsgpack.pack(items)
    local bytes = #packed + 32 * #items
    if #page > 1 and bytes > budget then break end
    if offset > 0 or bytes > most and (#items > width or bytes > single) then
      return {after, #packed, offset == 0 and redis.sha1hex(packed) or '', packed:sub(offset + 1, offset + most)}
    end
    page[#page + 1], at, budget, count = packed, after, budget - bytes, count - step
    step = math.min(4 * step, mostStep, count, math.floor(budget * step / bytes))
  end
  page[1] = at
  return page
end` + scriptEnd

// xinfoScript runs XINFO, which has no pages, with ARGV[4] and what follows. It
// passes over ARGV[3] rows, and returns as many of the next as the budget holds,
// at least one. Of XINFO STREAM it makes one row, without the two whole entries.
// A number that Lua would round is an error.
const xinfoScript = scriptStart + `local function run()
  local rows, page = redis.call('XINFO', ARGV[4], key, unpack(ARGV, 5)), {}
  if ARGV[4] == 'STREAM' then
    for i = 1, #rows do
      if type(rows[i]) == 'table' then rows[i] = false end
    end
    rows = {rows}
  end
  for i = ARGV[3] + 1, #rows do
    for _, item in ipairs(rows[i]) do
      if type(item) == 'number' and item >= 2^53 then error('a number is too large for Lua') end
      budget = budget - 32 - (type(item) == 'string' and #item or 0)
    end
    if budget < 0 and #page > 0 then break end
    page[#page + 1] = rows[i]
  end
  return page
end` + scriptEnd

// scriptCommands are tried in this order. EVAL_RO, of Redis 7.0, makes the server
// itself forbid writes, and is enough for a user with read-only key patterns.
var scriptCommands = []string{"EVAL_RO", "EVAL"}
