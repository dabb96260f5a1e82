package live

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// A SCAN that ends has not always listed all keys: a proxy may send each page to
// another server. So what was seen is held against the server's own counts, both
// from before and from after the scan, since keys may have gone meanwhile.

// farFewer allows for keys that come and go during a scan.
func farFewer(seen, counted int64) bool { return counted-seen > max(32, counted*15/100) }

// compareWithKeyCount follows a listing that has ended, of a database that had `before` keys.
func (c *scanner) compareWithKeyCount(ctx context.Context, list *listing, visited, before int64) error {
	seen := visited
	if list.options != nil {
		seen = list.asked
		if c.Conn.Server.Product.Valkey {
			seen *= 3 // it looks at up to so many more keys than COUNT says
		}
	}
	if !farFewer(seen, before) {
		return nil
	}
	var after *databaseList
	db := c.Conn.DB()
	if err := c.Retry(ctx, func(connection *conn.Conn) (err error) {
		after, err = listDatabases(ctx, connection, &db)
		return err
	}); err != nil {
		return err
	}
	counted := min(before, after.keys())
	if list.options != nil && farFewer(seen, counted) {
		// Servers differ in what COUNT means beside MATCH, so only names can settle it.
		var err error
		if seen, err = c.countNames(ctx); err != nil {
			return err
		}
	}
	switch {
	case !farFewer(seen, counted):
	case c.state.isReplica() && !farFewer(seen+after.databases[0].Expires, counted):
		c.sink.Shard.Notef("SCAN listed %s of the %s in database %d. A replica counts expired keys until its primary deletes them.",
			humanize.Comma(seen), wording.Plural(counted, "key"), db)
	default:
		c.cutShort, c.visited = true, c.visited-visited+seen
		c.sink.Shard.Gapf("SCAN listed only %s of the %s that the server counts in database %d: "+
			"if this is a proxy, name the servers behind it; otherwise run again, or read a dump.",
			humanize.Comma(seen), wording.Plural(counted, "key"), db)
	}
	return nil
}

// countNames lists the whole database.
func (c *scanner) countNames(ctx context.Context) (names int64, err error) {
	for list := newListing(c.Conn, nil, unknownKeys); !list.ended; {
		count := list.count(replyBudget(c.Room()))
		page := list.command(ctx, count)
		took, err := c.Run(ctx, [][]redis.Cmder{{page}})
		if err != nil {
			return 0, err
		}
		listed, err := list.advance(page, count, took[0])
		if err != nil {
			return 0, err
		}
		names += int64(len(listed))
	}
	return names, nil
}

// compareWithMemory follows a scan of all databases. It applies if every key was weighed.
func (c *scanner) compareWithMemory(ctx context.Context) error {
	shard := c.sink.Shard
	if c.unsized > c.impossible || c.serverFilter.options != nil || shard.Sampled || shard.Stray > 0 || len(shard.Gaps) > 0 {
		return nil
	}
	if !farLess(c.bytes, dataBytes(c.state.info)) {
		return nil
	}
	var after serverinfo.Info
	if err := c.Retry(ctx, func(connection *conn.Conn) (err error) {
		after, err = connection.Info(ctx, "memory")
		return err
	}); err != nil {
		return err
	}
	if counted := min(dataBytes(c.state.info), dataBytes(after)); farLess(c.bytes, counted) {
		shard.Gapf("The keys that were seen take %s, but the server counts %s of data. A very long key may be larger than its estimate, "+
			"a module may keep an index, or a proxy may hide servers. A dump shows every key at its full size.",
			keyspace.FormatSize(c.bytes), keyspace.FormatSize(counted))
	}
	return nil
}

// farLess is wide, since the server's figure has all that it cannot put elsewhere.
func farLess(seen, counted int64) bool { return counted-seen > max(32<<20, counted*2/3) }

// dataBytes is what INFO memory puts down to keys and values, or 0 if it does not tell.
func dataBytes(info serverinfo.Info) int64 {
	if freeing, _ := info.Int("lazyfree_pending_objects"); freeing > 0 {
		return 0
	}
	dataset, _ := info.Int("used_memory_dataset")
	lua, _ := info.Int("used_memory_vm_total") // part of the data set from Redis 7.4 on
	return max(dataset-lua, 0)
}
