package conn

import (
	"context"
	"math"
	"strings"

	"redisops/internal/serverinfo"
)

// Room is a server's memory budget at one moment. Names, query buffers, reply
// buffers and restored data all count against it.
type Room struct {
	// Known is false if the server refuses INFO.
	Known bool
	// Limit is maxmemory; 0 is none.
	Limit int64
	// Used is the part of used_memory that counts towards the limit.
	Used   int64
	Policy string
}

// RoomOf reads INFO memory.
func RoomOf(info serverinfo.Info) Room {
	used, known := info.Int("used_memory")
	limit, _ := info.Int("maxmemory")
	exempt, _ := info.Int("mem_not_counted_for_evict")
	return Room{Known: known, Limit: limit, Used: used - exempt, Policy: info["maxmemory_policy"]}
}

// Room asks the server for its room. A refusal is no error.
func (c *Conn) Room(ctx context.Context) (Room, error) {
	info, err := c.Info(ctx, "memory")
	return RoomOf(info), err
}

// Free is how many bytes can be added before the server evicts keys or refuses
// writes. It is negative over the limit, and math.MaxInt64 where no limit is known.
func (r Room) Free() int64 {
	if r.Limit == 0 {
		return math.MaxInt64
	}
	return r.Limit - r.Used
}

// Evicts reports whether the server drops keys when it has no room, instead of refusing writes.
func (r Room) Evicts() bool { return r.Limit > 0 && r.Policy != "noeviction" }

// EvictsByUse reports whether reading a key makes it less likely to be evicted.
func (r Room) EvictsByUse() bool {
	return strings.HasSuffix(r.Policy, "lru") || strings.HasSuffix(r.Policy, "lfu")
}

// Budget is how many bytes one exchange may hold in the server's buffers: a
// quarter of what is free, since buffers grow by doubling and other clients need
// theirs, but from least to most. Where the room is not known it is least.
func (r Room) Budget(least, most int64) int64 {
	if !r.Known {
		return least
	}
	return min(max(r.Free()/4, least), most)
}
