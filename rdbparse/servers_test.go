package rdbparse

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/redistest"
)

func TestChecksumAndCompressionSettingsChangeNothing(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		ordinary := scanBytes(smallDump(t, build)).whole(t)
		bare := scanBytes(smallDump(t, build, "--rdbchecksum", "no", "--rdbcompression", "no")).whole(t)
		// What compression would save is known only where the server has compressed the value.
		if diff := cmp.Diff(ordinary.records(), bare.records(), cmpopts.IgnoreFields(keyspace.Key{}, "Compaction")); diff != "" {
			t.Error(diff)
		}
		if ordinary.notes() != "" {
			t.Errorf("an ordinary dump has notes: %s", ordinary.notes())
		}
		requireText(t, bare.notes(), "without a checksum")
	})
}

func TestChunkBoundariesChangeNothing(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"noeviction", "allkeys-lru", "allkeys-lfu"} {
		server := redistest.Start(t, "--maxmemory-policy", policy)
		f := newFiller(t, server)
		f.strings()
		f.streams()
		f.flush()
		dump := readFile(t, server.Save())
		want := scanInChunks(dump, defaultChunkBytes, Options{}).whole(t).records()
		for _, chunkBytes := range []int{61, 1000} {
			if diff := cmp.Diff(want, scanInChunks(dump, chunkBytes, Options{}).whole(t).records()); diff != "" {
				t.Errorf("%s in chunks of %d: %s", policy, chunkBytes, diff)
			}
		}
	}
}

// Chunks of 61 bytes never have a record in view, so each key is measured by itself.
func TestKeysOfOneSignatureHaveOneSize(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		f := newFiller(t, server)
		random := f.random
		element := func() any {
			number := random.Int64N(2<<random.IntN(40)) - 1<<random.IntN(12)
			return []any{number, number, f.text(random.IntN(4)), f.text(20), strings.Repeat("ab", 10+random.IntN(40))}[random.IntN(5)]
		}
		for i := range 20_000 {
			name := fmt.Sprintf("%s%05d", strings.Repeat("n", []int{1, 1, 1, 58, 59, 443, 444}[random.IntN(7)]), i)
			f.do([][]any{
				{"SET", name, element()}, {"SET", name, element()}, {"RPUSH", name, element(), element()}, {"SADD", name, element(), element()},
				{"HSET", name, element(), element(), "f", element()}, {"ZADD", name, i, element(), 1.5, element()},
			}[random.IntN(6)]...)
			if random.IntN(3) == 0 {
				f.do("EXPIRE", name, 3600)
			}
		}
		f.flush()
		dump := readFile(t, server.Save())
		var low memmodel.Settings
		for _, limit := range []memmodel.Limit{memmodel.HashEntries, memmodel.SetEntries, memmodel.SetIntsetEntries, memmodel.SortedSetEntries} {
			if err := low.Set(limit.String(), "1"); err != nil {
				t.Fatal(err)
			}
		}
		for _, options := range []Options{{}, {Settings: low}, {Server: new(serverOf(redistest.Newest(t)))}} {
			remembered, alone := scanInChunks(dump, defaultChunkBytes, options).whole(t), scanInChunks(dump, 61, options).whole(t)
			if got, want := remembered.records(), alone.records(); !reflect.DeepEqual(got, want) {
				t.Error(cmp.Diff(want, got))
			}
			if diff := cmp.Diff(alone.shards[0], remembered.shards[0]); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestIdleTimeAndFrequency(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("SET", "k", "value")
		payload, _ := server.Do("DUMP", "k").Text()
		read := func(policy string, option ...any) keyspace.Key {
			server.Do("CONFIG", "SET", "maxmemory-policy", policy)
			server.Do(append([]any{"RESTORE", "k", 0, payload, "REPLACE"}, option...)...)
			return scanPaths(Options{}, server.Save()).whole(t).key(t, "k")
		}
		const both = keyspace.FieldIdle | keyspace.FieldFrequency
		if k := read("noeviction"); k.Known&both != 0 {
			t.Errorf("without eviction: %+v", k)
		}
		if k := read("allkeys-lru", "IDLETIME", 100000); k.Known&both != keyspace.FieldIdle || k.Idle < 100000 || k.Idle > 101000 {
			t.Errorf("under LRU: %+v", k)
		}
		// The counter loses one for each minute that begins.
		if k := read("allkeys-lfu", "FREQ", 200); k.Known&both != keyspace.FieldFrequency || k.Frequency < 195 || k.Frequency > 200 {
			t.Errorf("under LFU: %+v", k)
		}
	})
}

func TestWhatADumpSaysAboutItsServer(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server, began := build.Start(t, "--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0"), time.Now().Truncate(time.Second)
		server.Do("SET", "k", "value")
		piped, err := exec.CommandContext(t.Context(), build.Tool("cli"), "-h", "127.0.0.1", "-p", strconv.Itoa(server.Port), "--rdb", "-").Output()
		if err != nil {
			t.Fatal(err)
		}
		result := scanBytes(piped).whole(t)
		shard := result.shards[0]
		if len(result.keys) != 1 || len(shard.Notes) > 0 || shard.Kind != keyspace.KindDump || shard.Cluster ||
			shard.Server != serverOf(build) || shard.ReplicationID != server.InfoField("master_replid") ||
			shard.Now.Before(began) || shard.Now.After(time.Now()) || shard.Memory.Used < 100<<10 {
			t.Errorf("%d keys from %+v", len(result.keys), shard)
		}
	})
}

func TestAnOldBackupKeepsItsExpiredKeys(t *testing.T) {
	t.Parallel()
	saved := time.Now().AddDate(0, -1, 0).Truncate(time.Second)
	expiry := "\xfc" + millisecondsOf(saved.Add(time.Hour).UnixMilli())
	result := scanBytes(dumpOf("REDIS0011", auxOf("ctime", fmt.Sprint(saved.Unix())), expiry, stringKey("k"))).whole(t)
	if ttl := time.UnixMilli(result.key(t, "k").ExpiresAt).Sub(result.shards[0].Now); ttl != time.Hour {
		t.Errorf("TTL %v", ttl)
	}
}

func TestLongValuesAndUncountedListpacks(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--hash-max-ziplist-entries", "40000")
		f := newFiller(t, server)
		f.add("RPUSH", "long", 30, func(int) []any { return []any{f.text(10000)} })
		f.flush()
		// Built by commands, a packed hash of 70,000 entries takes the server many seconds.
		server.Do("RESTORE", "uncounted", 0, uncountedHashPayload(35000))
		dump, _ := compareWithServer(t, server)
		if long, uncounted := dump.key(t, "long"), dump.key(t, "uncounted"); long.Length != 30 || uncounted.Length != 35000 || uncounted.Encoding == keyspace.EncodingHashtable {
			t.Errorf("%+v\n%+v", long, uncounted)
		}
	})
}

// uncountedHashPayload is a ziplist, which every version accepts.
func uncountedHashPayload(fields int) []byte {
	var entries []byte
	for i := range fields {
		entries = fmt.Appendf(entries, "%c\x06f%05d\x08\xf1", min(i, 1)*2, i)
	}
	header := binary.LittleEndian.AppendUint32(nil, uint32(11+len(entries)))
	header = binary.LittleEndian.AppendUint32(header, uint32(10+len(entries)-2))
	container := string(header) + "\xff\xff" + string(entries) + "\xff"
	return withChecksum([]byte("\x0d" + stringOf(container) + "\x09\x00"))
}

func TestStreamState(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for ms := 1000; ms < 1010; ms++ {
			server.Do("XADD", "stream", fmt.Sprint(ms, "-0"), "a", "b")
		}
		for group, after := range map[string]string{"a": "1004-0", "b": "1001-0", "c": "$"} {
			server.Do("XGROUP", "CREATE", "stream", group, after)
			server.Do("XREADGROUP", "GROUP", group, "worker", "COUNT", 3, "STREAMS", "stream", ">")
		}
		k := scanPaths(Options{}, server.Save()).whole(t).key(t, "stream")
		if want := (keyspace.StreamState{Pending: 6, OldestPending: 1002}); k.Stream.Pending != want.Pending || k.Stream.OldestPending != want.OldestPending || !k.Known.Has(keyspace.FieldStream) {
			t.Errorf("%+v", k)
		}
	})
}

func TestAppendOnlyFiles(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--appendonly", "yes", "--appendfsync", "always", "--appendfilename", "my shop.aof")
		server.Do("SET", "before", "value")
		server.Do("BGREWRITEAOF")
		redistest.Eventually(t, "the rewrite ends", func() bool {
			return server.InfoField("aof_rewrite_in_progress") == "0" && server.InfoField("aof_rewrite_scheduled") == "0"
		})
		path := filepath.Join(server.Dir, "my shop.aof")
		if build.AtLeast(7, 0) {
			path = filepath.Join(server.Dir, "appendonlydir")
		}
		scanPaths(Options{}, path).whole(t).key(t, "before")

		server.Do("SET", "after", "value")
		commands := "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n*3\r\n$3\r\nSET\r\n$5\r\nafter\r\n$5\r\nvalue\r\n"
		for _, path := range []string{path, server.Dir} {
			result := scanPaths(Options{}, path)
			requireText(t, result.problems(), fmt.Sprintf("%d bytes of commands", len(commands)))
			if result.err != nil || len(result.keys) != 1 {
				t.Errorf("%s: %d keys and error %v", path, len(result.keys), result.err)
			}
		}

		// Beside a snapshot they hold the same data, and are not summed with it.
		server.Save()
		result := scanPaths(Options{}, server.Dir).whole(t)
		if len(result.keys) != 2 || !strings.Contains(result.notes(), filepath.Base(path)) {
			t.Errorf("%d keys; notes: %s", len(result.keys), result.notes())
		}
	})
}
