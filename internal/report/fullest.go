package report

import "redisops/internal/keyspace"

// fullestShard finds the shard that is nearest to its own maxmemory, or nil if
// none has one. A sum over shards would hide the one that refuses writes.
func fullestShard(shards []*keyspace.Shard) (fullest *keyspace.Shard, share float64) {
	for _, shard := range shards {
		if m := shard.Memory; m != nil && m.Limit != nil && *m.Limit > 0 {
			if used := float64(m.Used) / float64(*m.Limit); fullest == nil || used > share {
				fullest, share = shard, used
			}
		}
	}
	return fullest, share
}
