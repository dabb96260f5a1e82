package rdbparse

import (
	"math"
	"testing"

	"redisops/internal/memmodel"
	"redisops/internal/redistest"
)

// Each shape takes about 10 MiB, half of the size from which 3% is promised. None
// leaves a large table half rehashed, so no figure depends on when it is read.
var fitShapes = map[string]string{
	"tiny keys": `for i = 1, 41000 do
		r('SET', 'count:' .. i, i % 20000) r('SET', 'some:rather:long:name:of:a:key:' .. i, string.rep('v', i % 30))
		r('SET', 'session:' .. i, 'value-' .. i, 'EX', 864000) if i % 2 == 0 then r('EXPIRE', 'count:' .. i, 864000) end
	end`,
	"mixed keys": `for i = 1, 3500 do
		r('SET', 'page:' .. i, string.rep('text ', i % 400))
		for j = 1, 2 + i % 12 do
			r('HSET', 'user:' .. i, 'field' .. j, 'value' .. i * j) r('HSET', 'note:' .. i, i .. ':' .. j, string.rep('v', 40 * j))
			r('ZADD', 'rank:' .. i, j / 7, 'm' .. j) r('SADD', 'tags:' .. i, 't' .. j) r('RPUSH', 'log:' .. i, 'item' .. j)
		end
	end`,
	"large collections": `for i = 1, 5 do
		for j = 1, 2000 * i do
			r('HSET', 'hash:' .. i, 'field:' .. j, string.rep('v', j % 40)) r('SADD', 'set:' .. i, 'member:' .. j)
			r('ZADD', 'zset:' .. i, j / 7, 'member:' .. j) r('RPUSH', 'list:' .. i, 'an item of a long list: ' .. j)
			r('XADD', 'stream:' .. i, 1700000000000 + 37 * j .. '-0', 'event', 'number ' .. j)
		end
		r('XGROUP', 'CREATE', 'stream:' .. i, 'g', 0) r('XREADGROUP', 'GROUP', 'g', 'c', 'COUNT', 1000 * i, 'STREAMS', 'stream:' .. i, '>')
	end`,
}

func TestFitIsWithin3PercentOfTheServerThatLoadsTheDump(t *testing.T) {
	t.Parallel()
	oldest, dumps := oldestRedis(t), map[string][]byte{}
	writer := oldest.Start(t)
	for name, script := range fitShapes {
		writer.Do("FLUSHALL")
		writer.Do("EVAL", "local r = redis.call "+script, 0)
		dumps[name] = readFile(t, writer.Save())
	}
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if build.Valkey && oldest.AtLeast(7, 4) {
			return // it does not load such a dump
		}
		server := build.Start(t)
		quantum := quantumOf(server)
		for name, dump := range dumps {
			path := writeFile(t, server.Dir, "dump.rdb", dump)
			// An LRU policy keeps small integers from being shared.
			for _, policy := range []string{"noeviction", "allkeys-lru"} {
				if policy != "noeviction" && name != "tiny keys" {
					continue
				}
				settings := memmodel.Settings{Quantum: quantum, Policy: policy}
				server.Restart("--maxmemory", "1gb", "--maxmemory-policy", policy)
				used := server.InfoNumber("used_memory")
				fit := scanPaths(Options{Server: new(serverOf(build)), Settings: settings}, path).whole(t).shards[0].Fit
				off := float64(fit.Used)/float64(used) - 1
				t.Logf("%s, %s: predicted %d, used %d (%+.1f%%)", name, policy, fit.Used, used, 100*off)
				if quantum != 0 && (math.Abs(off) > 0.03 || fit.Estimated) {
					t.Errorf("%s, %s: predicted %+v, and the server uses %d", name, policy, fit, used)
				}
			}
		}
	})
}

func TestFitOfAClusterNodeCountsEachSlotThatHasKeys(t *testing.T) {
	t.Parallel()
	writer := oldestRedis(t).Start(t)
	writer.Do("DEBUG", "POPULATE", 300_000)
	withoutSlots := readFile(t, writer.Save())
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if build.Valkey || !build.AtLeast(7, 4) {
			return
		}
		node := build.StartCluster(t, 1, false).Primaries[0]
		options := Options{Server: new(serverOf(build)), Settings: memmodel.Settings{Quantum: quantumOf(node), Cluster: true}}
		path := writeFile(t, node.Dir, "dump.rdb", withoutSlots)
		for _, dump := range []string{"without slots", "with slots"} {
			node.Restart()
			fit, used := scanPaths(options, path).whole(t).shards[0].Fit, node.InfoNumber("used_memory")
			t.Logf("%s: predicted %d, used %d", dump, fit.Used, used)
			if math.Abs(float64(fit.Used)/float64(used)-1) > 0.1 {
				t.Errorf("%s: predicted %+v, and the node uses %d", dump, fit, used)
			}
			path = node.Save()
		}
	})
}
