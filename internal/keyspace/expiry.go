package keyspace

// SlowToFreeElements is the length from which a collection that expires, or is
// evicted, holds a server noticeably, unless that frees in the background.
const SlowToFreeElements = 10_000

// Many keys expire together when, within one minute, SpikeKeys or more do, and
// they are SpikeShare or more of all keys with a TTL.
const (
	SpikeKeys  = 1000
	SpikeShare = 0.10
)
