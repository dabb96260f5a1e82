package rdbparse

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

var lengthCommands = map[string]string{
	"string": "STRLEN", "list": "LLEN", "set": "SCARD", "zset": "ZCARD", "hash": "HLEN",
	"stream": "XLEN", "array": "ARCOUNT", "vectorset": "VCARD",
}

// quantumOf is 0 for a build without jemalloc, whose sizes no model describes.
func quantumOf(server *redistest.Server) int64 {
	stats, _ := server.Do("MEMORY", "MALLOC-STATS").Text()
	match := regexp.MustCompile(`Quantum size: (\d+)`).FindStringSubmatch(stats)
	if match == nil {
		return 0
	}
	quantum, _ := strconv.ParseInt(match[1], 10, 64)
	return quantum
}

func serverOf(build redistest.Build) serverinfo.Product {
	return serverinfo.Product{Valkey: build.Valkey, Version: build.Version}
}

// accuracy compares predicted sizes with a server's own.
type accuracy struct {
	keys, exact, within1Percent int
	predicted, actual           int64
}

func (a accuracy) totalError() float64 { return float64(a.predicted-a.actual) / float64(a.actual) }
func (a accuracy) share(n int) float64 { return float64(n) / float64(a.keys) }

// compareWithServer saves and restarts the server, and requires that the dump
// gives exactly its keys with their types, encodings, lengths and expiries, and
// sizes that differ by no more than chance can explain. The settings, as in
// name=value, are those that the server has from now on.
func compareWithServer(t *testing.T, server *redistest.Server, settings ...string) (*scanned, accuracy) {
	t.Helper()
	return compareWithLoaded(t, server, server.Save(), Options{}, settings...)
}

// compareWithLoaded is compareWithServer for a dump that is already in the server's directory.
func compareWithLoaded(t *testing.T, server *redistest.Server, path string, options Options, settings ...string) (*scanned, accuracy) {
	t.Helper()
	options.Settings.Quantum = quantumOf(server)
	var args []string
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if err := options.Settings.Set(name, value); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--"+name, value)
	}
	dump := scanPaths(options, path).whole(t)
	server.Restart(args...)
	if keys, _ := server.Do("DBSIZE").Int(); keys != len(dump.keys) {
		t.Fatalf("%d keys, and the server has %d", len(dump.keys), keys)
	}

	pipe := server.Client.Pipeline()
	replies := make([][5]*redis.Cmd, len(dump.keys))
	for i, k := range dump.keys {
		for j, args := range [][]any{
			{"MEMORY", "USAGE", k.Name, "SAMPLES", 0}, {"TYPE", k.Name}, {"OBJECT", "ENCODING", k.Name},
			{lengthCommands[k.TypeName()], k.Name}, {"PTTL", k.Name},
		} {
			if args[0] == "PTTL" && server.Build.AtLeast(7, 0) {
				args[0] = "PEXPIRETIME"
			}
			replies[i][j] = pipe.Do(t.Context(), args...)
		}
	}
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}

	var a accuracy
	model := serverOf(server.Build)
	modelled := options.Settings.Quantum != 0 && memmodel.New(model, options.Settings).Covers(model)
	for i, k := range dump.keys {
		reply, name := replies[i], string(k.Name[:min(len(k.Name), 28)])
		if k.TypeName() != reply[1].Val() || k.Length != reply[3].Val() || modelled && k.Encoding.String() != reply[2].Val() {
			t.Errorf("%s: %s %s of %d, and the server says %v %v of %v", name, k.Encoding, k.TypeName(), k.Length, reply[2].Val(), reply[1].Val(), reply[3].Val())
		}
		if expiry, _ := reply[4].Int64(); k.Expires != (expiry >= 0) || k.Expires && server.Build.AtLeast(7, 0) && k.ExpiresAt != expiry {
			t.Errorf("%s: expiry %d, and the server says %d", name, k.ExpiresAt, expiry)
		}
		if !modelled {
			continue
		}
		actual, _ := reply[0].Int64()
		miss := math.Abs(float64(k.Bytes - actual))
		if miss > allowance(&k, server.Build) {
			t.Errorf("%s: %s of %d takes %d bytes, and the server says %d", name, k.Encoding, k.Length, k.Bytes, actual)
		}
		a.keys, a.predicted, a.actual = a.keys+1, a.predicted+k.Bytes, a.actual+actual
		if miss == 0 {
			a.exact++
		}
		if miss <= float64(actual)/100 {
			a.within1Percent++
		}
	}
	return dump, a
}

// allowance is how far a size may be off, in bytes. It is 1 for rounding, except
// where the server's own figure differs from one load to the next.
func allowance(k *keyspace.Key, build redistest.Build) float64 {
	// A skiplist node's height, or a bucket's overflow, varies by at most 24 bytes an element.
	chance := 256 + 6*24*math.Sqrt(float64(k.Length))
	switch {
	case k.Estimated:
		return float64(k.Bytes) / 5
	case k.Encoding == keyspace.EncodingSkiplist && !build.AtLeast(7, 2):
		return chance + 8*float64(k.Length) // converted from a packed one, it may end in mid-rehash
	case k.Encoding == keyspace.EncodingSkiplist, k.Encoding == keyspace.EncodingHashtable && build.Valkey:
		return chance
	case k.Encoding == keyspace.EncodingHashtable && k.Type == keyspace.TypeHash:
		return 32 + 8*float64(k.Length) // a rehash may end just before or just after the last field
	default:
		return 1
	}
}

func TestSizesMatchTheServer(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		newFiller(t, server).everyType()
		_, a := compareWithServer(t, server)
		if a.keys == 0 {
			t.Log("no model describes this build, so only types, lengths and expiries were compared")
			return
		}
		t.Logf("%d keys, %d bytes: total %+.3f%%, %.1f%% of keys exact, %.1f%% within 1%%",
			a.keys, a.actual, 100*a.totalError(), 100*a.share(a.exact), 100*a.share(a.within1Percent))
		wanted := 0.98
		if build.Valkey {
			wanted = 0.95
		}
		if math.Abs(a.totalError()) > 0.001 || a.share(a.within1Percent) < wanted {
			t.Errorf("want the total within 0.1%% and %.0f%% of keys within 1%%", 100*wanted)
		}

		t.Run("with lowered limits", func(t *testing.T) {
			settings := []string{
				"hash-max-ziplist-entries=16", "hash-max-ziplist-value=24", "set-max-intset-entries=40",
				"zset-max-ziplist-entries=16", "zset-max-ziplist-value=24", "list-max-ziplist-size=-1", "list-compress-depth=1",
			}
			if build.AtLeast(7, 2) {
				settings = append(settings, "set-max-listpack-entries=8", "set-max-listpack-value=24")
			}
			compareWithServer(t, server, settings...)
		})
	})
}

func TestSizesInClusterMode(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		f := newFiller(t, server)
		f.strings()
		f.flush()
		// A node that loads keys takes their slots, and may be read without the wait for a whole cluster.
		server.Save()
		server.Restart("--cluster-enabled", "yes", "--cluster-allow-reads-when-down", "yes")
		// Only later versions write slot records, which show the mode.
		revealed := build.AtLeast(7, 4) || build.Valkey && build.Version[0] >= 8
		var settings []string
		if !revealed {
			settings = append(settings, "cluster-enabled=yes")
		}
		if dump, _ := compareWithServer(t, server, settings...); !dump.shards[0].Cluster {
			t.Error("the shard is not marked as a cluster node")
		}
	})
}

func TestRaisedLimitsAreSeenInTheDump(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--hash-max-ziplist-entries", "40000", "--zset-max-ziplist-entries", "1000", "--set-max-intset-entries", "1000")
		f := newFiller(t, server)
		f.hash("hash", 600, 8, 8)
		f.add("ZADD", "zset", 600, func(i int) []any { return []any{i, i} })
		f.add("SADD", "set", 600, func(i int) []any { return []any{i} })
		f.flush()
		dump, _ := compareWithServer(t, server)
		requireText(t, dump.notes(), "hash-max-listpack-entries to at least 600", "zset-max-listpack-entries", "set-max-intset-entries")
	})
}

func oldestRedis(t *testing.T) redistest.Build {
	t.Helper()
	builds, err := redistest.Builds()
	if err != nil {
		t.Fatal(err)
	}
	oldest := builds[0]
	for _, build := range builds {
		if !build.Valkey {
			oldest = build
		}
	}
	return oldest
}

// A newer server converts what an older one wrote, as --server-version foretells.
func TestSizesAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	oldest := oldestRedis(t)
	writer := oldest.Start(t)
	newFiller(t, writer).everyType()
	dump := readFile(t, writer.Save())
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if build.Valkey && oldest.AtLeast(7, 4) {
			return // it does not load such a dump
		}
		server := build.Start(t)
		compareWithLoaded(t, server, writeFile(t, server.Dir, "dump.rdb", dump), Options{Server: new(serverOf(build))})
	})
}

func TestKeyspaceTablesExplainUsedMemory(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		usedMemory := func() int64 {
			used, _ := strconv.ParseInt(server.InfoField("used_memory"), 10, 64)
			return used
		}
		empty, quantum := usedMemory(), quantumOf(server)
		server.Do("EVAL", `for i = 1, 50000 do redis.call('SET', 'key:' .. i, string.rep('v', 150), 'EX', 86400) end`, 0)
		shard := scanPaths(Options{Settings: memmodel.Settings{Quantum: quantum}}, server.Save()).whole(t).shards[0]
		server.Restart()
		growth, predicted := usedMemory()-empty, shard.Bytes+*shard.Memory.KeyTables+*shard.Memory.ExpiryTables
		t.Logf("predicted %d, grew by %d", predicted, growth)
		if quantum != 0 && math.Abs(float64(predicted-growth)) > 0.02*float64(growth) {
			t.Errorf("keys and tables take %d bytes, and used_memory grew by %d", predicted, growth)
		}
	})
}
