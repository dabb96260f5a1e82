package live

import (
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// memoryUsageOf joins INFO memory and the reply to MEMORY STATS. Either may be empty.
func memoryUsageOf(info serverinfo.Info, stats replyFields, product serverinfo.Product) *keyspace.MemoryUsage {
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
		Startup:     field("startup.allocated", "used_memory_startup"),
		Clients:     field("clients.normal", "mem_clients_normal"),
		Replication: field("replication.backlog", "mem_replication_backlog", "mem_clients_slaves"),
		AOF:         field("aof.buffer", "mem_aof_buffer"),
		Scripts:     field("lua.caches", "used_memory_scripts"),
	}
	if _, found := stats["keys.count"]; found && product.Known() {
		var main, expiries int64
		for name, db := range stats {
			if strings.HasPrefix(name, "db.") {
				tables := fieldsOfReply(db)
				main += tables.number("overhead.hashtable.main")
				expiries += tables.number("overhead.hashtable.expires")
			}
		}
		usage.KeyTables = new(max(0, main-stats.number("keys.count")*countedTwice(product)))
		usage.ExpiryTables = &expiries
	}
	return usage
}

// countedTwice is the bytes of each key that both overhead.hashtable.main and
// the key's own MEMORY USAGE include.
func countedTwice(product serverinfo.Product) int64 {
	const object, tableEntry = 16, 24
	if product.AtLeast(8, 2) || product.Valkey && product.Version[0]*100+product.Version[1] >= 801 {
		return object // the name moved into the object, and the entry out of the key's size
	}
	return object + tableEntry
}
