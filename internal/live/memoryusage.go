package live

import (
	"math"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// memoryUsageOf joins INFO and the reply to MEMORY STATS. Either may be empty.
func memoryUsageOf(info serverinfo.Info, stats conn.Fields, product serverinfo.Product) *keyspace.MemoryUsage {
	// field returns the sum of the INFO fields, the first of which must be there, or else the statistic.
	field := func(statistic string, names ...string) *int64 {
		var total int64
		for _, name := range names {
			n, _ := info.Int(name)
			total += n
		}
		if _, found := info.Int(names[0]); found {
			return &total
		}
		if n, found := stats[statistic].(int64); found {
			return &n
		}
		return nil
	}
	used := field("total.allocated", "used_memory")
	if used == nil {
		return nil
	}
	usage := &keyspace.MemoryUsage{
		Used:        *used,
		Limit:       field("", "maxmemory"),
		Policy:      info["maxmemory_policy"],
		Resident:    field("", "used_memory_rss"),
		Startup:     field("startup.allocated", "used_memory_startup"),
		Clients:     field("clients.normal", "mem_clients_normal"),
		Replication: field("replication.backlog", "mem_replication_backlog", "mem_clients_slaves"),
		AOF:         field("aof.buffer", "mem_aof_buffer"),
		Scripts:     field("lua.caches", "used_memory_scripts"),
	}
	if scripts, known := info.ScriptBytes(product); known {
		usage.Scripts = &scripts
	}
	if _, found := stats["keys.count"]; found && product.Known() {
		usage.KeyTables, usage.ExpiryTables = keyspaceTables(stats, info.Databases(), product)
	}
	return usage
}

// keyspaceTables takes from the server's figures what the keys' own sizes include.
func keyspaceTables(stats conn.Fields, databases []serverinfo.Database, product serverinfo.Product) (keys, expiries *int64) {
	const objectBytes, entryBytes = 16, 24
	var main, expiring int64
	for name, db := range stats {
		if strings.HasPrefix(name, "db.") {
			tables := conn.FieldsOf(db)
			main += tables.Number("overhead.hashtable.main")
			expiring += tables.Number("overhead.hashtable.expires")
		}
	}
	count := stats.Number("keys.count")
	main -= count * objectBytes
	switch {
	case product.AtLeast(8, 2):
		var withTTL int64
		for _, db := range databases {
			withTTL += db.Expires
		}
		main, expiring = withoutChainEnds(main, count), withoutChainEnds(expiring, withTTL)
	case !product.Valkey || slices.Compare(product.Version[:2], []int{8, 1}) < 0:
		main -= count * entryBytes
	}
	return new(max(main, 0)), &expiring
}

// withoutChainEnds corrects a table's reported size on Redis 8.2 and later, which
// counts a link for every key although the last of each chain has none.
func withoutChainEnds(reported, keys int64) int64 {
	const linkBytes, slotBytes = 16, 8
	slots := float64(reported-keys*linkBytes) / slotBytes
	if slots <= 0 {
		return reported
	}
	return reported - int64(linkBytes*slots*(1-math.Exp(-float64(keys)/slots)))
}
