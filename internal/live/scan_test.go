package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/bigkey"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/rdbparse"
)

var (
	everyField   = keyspace.Needs{Every: keyspace.FieldsOfRow}
	bigkeysNeeds = bigkey.NewTop(5, bigkey.ByBytes, keyspace.DefaultLimits()).Needs()
)

// collected is an observer that keeps every key, under "db/name".
type collected struct {
	needs keyspace.Needs
	keys  map[string]keyspace.Key
	count int
	*keyspace.Summary
}

func (c *collected) Needs() keyspace.Needs { return c.needs }

func (c *collected) Observe(k *keyspace.Key) {
	c.keys[fmt.Sprintf("%d/%s", k.DB, k.Name)] = k.Clone()
	c.count++
}

func tryCollect(ctx context.Context, sources []keyspace.Source, needs keyspace.Needs, filter keyspace.Filter) (c *collected, err error) {
	c = &collected{needs: needs, keys: map[string]keyspace.Key{}}
	c.Summary, err = keyspace.Walk(ctx, keyspace.Pass{Sources: sources, Filter: filter}, c)
	return c, err
}

func collect(t *testing.T, sources []keyspace.Source, needs keyspace.Needs, filter keyspace.Filter) *collected {
	t.Helper()
	c, err := tryCollect(t.Context(), sources, needs, filter)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func sourcesAt(t *testing.T, arg string) []keyspace.Source {
	t.Helper()
	return Sources(t.Context(), discover(t, arg, conn.Options{}), ScanOptions{MaxLoad: 100})
}

func scan(t *testing.T, arg string, needs keyspace.Needs) *collected {
	t.Helper()
	return collect(t, sourcesAt(t, arg), needs, keyspace.Filter{})
}

func (c *collected) remarks() (gaps, notes string) {
	for _, shard := range c.Shards {
		gaps += strings.Join(shard.Gaps, "\n")
		notes += strings.Join(shard.Notes, "\n")
	}
	return gaps, notes
}

func (c *collected) wantWhole(t *testing.T, keys int) {
	t.Helper()
	if gaps, _ := c.remarks(); gaps != "" || c.count != keys || len(c.keys) != keys {
		t.Errorf("got %d keys (%d distinct), want %d; gaps: %s", c.count, len(c.keys), keys, gaps)
	}
}

func (c *collected) wantGap(t *testing.T, text string) {
	t.Helper()
	if gaps, _ := c.remarks(); !strings.Contains(gaps, text) {
		t.Errorf("got gaps %q, want one with %q", gaps, text)
	}
}

func (c *collected) wantNote(t *testing.T, text string) {
	t.Helper()
	if _, notes := c.remarks(); !strings.Contains(notes, text) {
		t.Errorf("got notes %q, want one with %q", notes, text)
	}
}

// loop runs a Lua statement for i from 1 to n.
func loop(server *redistest.Server, n int, statement string) {
	server.Do("EVAL", fmt.Sprintf("for i = 1, %d do %s end", n, statement), 0)
}

func populated(t *testing.T, keys int, args ...string) *redistest.Server {
	server := redistest.Start(t, args...)
	server.Do("DEBUG", "POPULATE", keys)
	return server
}

// commandsRun returns the calls of each command since CONFIG RESETSTAT, without subcommands.
func commandsRun(server *redistest.Server) map[string]int {
	calls := map[string]int{}
	text, _ := server.Do("INFO", "commandstats").Text()
	for line := range strings.Lines(text) {
		var name string
		var n int
		if _, err := fmt.Sscanf(strings.Replace(line, ":", " ", 1), "cmdstat_%s calls=%d", &name, &n); err == nil {
			name, _, _ = strings.Cut(name, "|")
			calls[name] += n
		}
	}
	return calls
}

func TestServerAndItsDumpGiveTheSameAnswers(t *testing.T) {
	t.Parallel()
	shop, err := os.ReadFile(filepath.Join(redistest.ProjectRoot(), "examples", "shop.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	limits := keyspace.DefaultLimits()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		if err := os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), shop, 0o600); err != nil {
			t.Fatal(err)
		}
		server.Restart()
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "sparse", 1000, "x", "y")
		}
		path := server.Save()
		server.Restart()
		var options rdbparse.Options
		if strings.Contains(server.Do("MEMORY", "MALLOC-STATS").String(), "Quantum size: 16") {
			options.Settings.Quantum = 16
		}

		for name, filter := range map[string]keyspace.Filter{
			"all":      {},
			"db":       {DB: new(1)},
			"match":    {Match: keyspace.NewGlob("shop:cart:*"), Types: []keyspace.Type{keyspace.TypeString}},
			"types":    {Types: []keyspace.Type{keyspace.TypeZSet, keyspace.TypeStream}},
			"expiring": {Expires: new(true), Name: func(name []byte) bool { return name[0] == 'w' }},
			"size":     {MinBytes: 100 << 10},
			"big":      {Big: &limits},
		} {
			dumps, err := rdbparse.Open([]string{path}, options)
			if err != nil {
				t.Fatal(err)
			}
			needs := keyspace.Needs{Every: keyspace.FieldsOfRow | keyspace.FieldStream}
			want := collect(t, []keyspace.Source{dumps[0]}, needs, filter)
			got := collect(t, sourcesAt(t, server.Addr), needs, filter)
			got.wantWhole(t, max(1, want.count))
			for id, k := range want.keys {
				if difference := differenceOf(k, got.keys[id], build); difference != "" {
					t.Fatalf("%s: %s (-dump +server):\n%s", name, id, difference)
				}
			}
		}

		// A scan that asks little must rank and judge like one that asks everything.
		lean, full := bigkey.NewTop(300, bigkey.ByBytes, limits), bigkey.NewTop(300, bigkey.ByBytes, limits)
		for _, observers := range [][]keyspace.Observer{{lean}, {full, &collected{needs: everyField, keys: map[string]keyspace.Key{}}}} {
			if _, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: sourcesAt(t, server.Addr)}, observers...); err != nil {
				t.Fatal(err)
			}
		}
		got, want := lean.Result(1), full.Result(1)
		for i := range want.Keys {
			if difference := differenceOf(want.Keys[i].Key, got.Keys[i].Key, build); difference != "" {
				t.Fatalf("place %d (-full +lean):\n%s", i, difference)
			}
		}
		if got.OverLimits.Keys != 4 || got.OverLimits.Unjudged != 0 {
			t.Errorf("over the limits: %+v", got.OverLimits)
		}
	})
}

// differenceOf allows for the memory model's error, and for the drift of PTTL.
func differenceOf(want, got keyspace.Key, build redistest.Build) string {
	if max(want.Bytes-got.Bytes, got.Bytes-want.Bytes) <= want.Bytes/5+16 {
		got.Bytes = want.Bytes
	}
	if !build.AtLeast(7, 0) && max(want.ExpiresAt-got.ExpiresAt, got.ExpiresAt-want.ExpiresAt) < 30_000 {
		got.ExpiresAt = want.ExpiresAt
	}
	if got.Known.Has(keyspace.FieldsOfRow) {
		got.Known = want.Known
	}
	got.Shard, want.Shard = nil, nil
	got.Compaction = want.Compaction // it comes from the values, which only a dump shows
	return cmp.Diff(want, got)
}

func TestSamplingHidesNoLargeKey(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--list-compress-depth", "1")
		server.Do("DEBUG", "POPULATE", 200, "filler", 3000)
		heavy := strings.Repeat("x", 2<<20)
		loop(server, 20, `redis.call('HSET', 'few', i, 'v')`)
		loop(server, 4000, `redis.call('HSET', 'many', i, 'v') redis.call('ZADD', 'ranked', i, i) redis.call('SADD', 'set', 'm' .. i)`)
		loop(server, 12_000, `redis.call('SADD', 'giant', 'm' .. i) redis.call('RPUSH', 'compressed', 1)`)
		server.Do("HSET", "few", "heavy", heavy)
		server.Do("HSET", "many", "heavy", heavy)
		server.Do("ZADD", "ranked", 1e6, heavy)
		server.Do("SADD", "set", heavy)
		server.Do("LPUSH", "compressed", strings.Repeat("x", 8200)) // a small node of its own at each end
		server.Do("LSET", "compressed", 0, 1)
		server.Do("CONFIG", "SET", "slowlog-log-slower-than", 0)
		server.Do("CONFIG", "SET", "slowlog-max-len", 10_000)

		got := scan(t, server.Addr, keyspace.Needs{Every: keyspace.FieldBytes, Large: keyspace.FieldsOfRow, Limits: keyspace.DefaultLimits()})
		log := server.Do("SLOWLOG", "GET", 10_000).String()
		if strings.Contains(log, "samples 0") || strings.Contains(log, "giant samples 10000") {
			t.Error("a command walked a whole giant key")
		}
		for _, name := range []string{"few", "many", "ranked", "set"} {
			k := got.keys["0/"+name]
			exact, _ := server.Do("MEMORY", "USAGE", name, "SAMPLES", 0).Int64()
			// Asking moves a table's rehashing along, which frees a little.
			if k.Bytes < exact || k.Bytes > exact*21/20 || k.Estimated || !k.Known.Has(keyspace.FieldsOfRow) {
				t.Errorf("%s takes %d bytes, got %+v", name, exact, k)
			}
		}
		if k := got.keys["0/giant"]; k.Length != 12_000 || k.Estimated == build.AtLeast(8, 6) {
			t.Errorf("giant: %+v", k)
		}
		if k := got.keys["0/compressed"]; k.Length != 12_001 {
			t.Errorf("compressed: %+v", k)
		}
	})
}

func TestScanOnlyReadsAndTouchesLittle(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
		server.Do("SET", "model", "v")
		payload := server.Do("DUMP", "model").Val()
		server.Do("DEL", "model")
		const keys = 500
		for i := range keys {
			server.Do("RESTORE", i, 0, payload, "IDLETIME", 5000)
		}
		touched := func() int64 {
			n, _ := server.Do("EVAL", `local n = 0 for i = 0, ARGV[1] - 1 do
				if redis.call('OBJECT', 'IDLETIME', i) < 4000 then n = n + 1 end end return n`, 0, keys).Int64()
			return n
		}

		server.Do("CONFIG", "RESETSTAT")
		scan(t, server.Addr, bigkeysNeeds).wantWhole(t, keys)
		calls := commandsRun(server)
		if calls["memory"] != keys || calls["type"] != bigkeysNeeds.Top {
			t.Errorf("asked for more than is used: %v", calls)
		}
		allowed := strings.Fields("client config hello info memory object pexpiretime pttl scan strlen time type")
		if others := slices.DeleteFunc(slices.Collect(maps.Keys(calls)), func(name string) bool { return slices.Contains(allowed, name) }); len(others) > 0 {
			t.Errorf("sent %v", others)
		}

		got := scan(t, server.Addr, everyField)
		if !build.AtLeast(7, 2) {
			got.wantNote(t, "The length of 500 keys was not read")
		}
		if n := touched(); n != 0 {
			t.Errorf("%d keys were touched", n)
		}
	})
}

func TestOnlyALengthThatDecidesSomethingCountsAsAUse(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
		server.Do("SET", "page", strings.Repeat("x", 50_000))
		server.Do("SET", "near", strings.Repeat("x", 10_241))
		loop(server, 6000, `redis.call('SADD', 'numbers', i) redis.call('HSET', 'heavy', i, string.rep('x', 200))`)
		loop(server, 12_000, `redis.call('HSET', 'giant', i, string.rep('x', 100))`)
		names := []string{"giant", "heavy", "near", "numbers", "page"}
		expectTouched := func(want string, read func()) {
			t.Helper()
			for _, name := range names {
				server.Do("RESTORE", name, 0, server.Do("DUMP", name).Val(), "REPLACE", "IDLETIME", 5000)
			}
			read()
			touched := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return server.Do("OBJECT", "IDLETIME", name).Val().(int64) > 4000 })
			if build.AtLeast(7, 2) {
				want = ""
			}
			if got := strings.Join(touched, " "); got != want {
				t.Errorf("touched %q, want %q", got, want)
			}
		}

		expectTouched("near numbers", func() {
			for name, k := range scan(t, server.Addr, bigkeysNeeds).keys {
				if !bigkeysNeeds.Limits.Over(&k) {
					t.Errorf("%s is not known to be big: %+v", name, k)
				}
			}
		})
		counting := bigkeysNeeds.Union(keyspace.Needs{CountLarge: true})
		expectTouched("giant heavy near numbers", func() { scan(t, server.Addr, counting) })
		const sizes = keyspace.FieldsOfRow &^ keyspace.FieldLength
		expectTouched("", func() { scan(t, server.Addr, keyspace.Needs{Every: sizes, Top: 5}) })
		expectTouched("", func() {
			connection := connect(t, server.Addr)
			if _, _, err := Measure(t.Context(), connection, conn.NewPacer(100), names, sizes); err != nil {
				t.Error(err)
			}
		})
	})
}

func TestListsAndStreamsAreWeighedToTheirEnd(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--stream-node-max-entries", "10", "--list-max-ziplist-size", "10")
		loop(server, 11_200, `local text = string.rep('x', i > 11000 and 20000 or 10)
			redis.call('RPUSH', 'list', text) redis.call('XADD', 'stream', i, 'f', text)`)
		for name, k := range scan(t, server.Addr, bigkeysNeeds).keys {
			if exact, _ := server.Do("MEMORY", "USAGE", k.Name, "SAMPLES", 0).Int64(); k.Bytes != exact || k.Estimated {
				t.Errorf("%s takes %d bytes, got %+v", name, exact, k)
			}
		}
	})
}

func TestScanGoesOnWhenOneKeyFillsABatch(t *testing.T) {
	t.Parallel()
	c := &scanner{Session: &conn.Session{Conn: new(conn.Conn), Pacer: conn.NewPacer(1)}, measurer: new(measurer)}
	c.keysPerBatch = 1
	if c.pageSize(newListing(c.Conn, nil, unknownKeys)) == 0 {
		t.Error("with nothing left to measure, no keys are asked for")
	}
}

func TestMemoryAccountAddsUp(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		var args []string
		if build.AtLeast(7, 0) {
			args = []string{"--latency-tracking", "no"} // it allocates for each new command
		}
		server := build.Start(t, args...)
		const keys = 12_000
		loop(server, keys, `redis.call('SET', 'key:' .. (100000 + i), 'value', 'EX', 9999)`)
		server.Do("DEBUG", "RELOAD")
		needs := keyspace.Needs{Every: keyspace.FieldBytes, Overhead: true}
		shard := scan(t, server.Addr, needs).Shards[0]
		full := shard.Memory
		server.Do("FLUSHALL", "SYNC") // Valkey frees in the background by default
		empty := scan(t, server.Addr, needs).Shards[0].Memory
		grown := full.Used - *full.Clients - empty.Used + *empty.Clients
		explained := shard.Bytes + *full.KeyTables + *full.ExpiryTables
		// The server counts 24 bytes for each of the two entries of a key, where some allocators give 32.
		if perKey := (grown - explained) / keys; perKey < -8 || perKey > 20 {
			t.Errorf("the keys take %d bytes, and %d are explained: %d in keys, %d and %d in tables", grown, explained, shard.Bytes, *full.KeyTables, *full.ExpiryTables)
		}
	})
}

func TestSampleGivesEveryDatabaseTheSameShare(t *testing.T) {
	t.Parallel()
	a, b := populated(t, 6000), redistest.Start(t)
	loop(a, 2000, `redis.call('SELECT', 3) redis.call('SET', i, 1)`)
	loop(b, 2000, `redis.call('SET', 'other' .. i, 1)`)
	options := ScanOptions{MaxLoad: 100, Sample: NewKeySample(1000)}
	sources := slices.Concat(Sources(t.Context(), discover(t, a.Addr, conn.Options{}), options), Sources(t.Context(), discover(t, b.Addr, conn.Options{}), options))
	got := collect(t, sources, bigkeysNeeds, keyspace.Filter{})
	got.wantWhole(t, 1000)
	counts := map[[2]int]int{}
	for _, k := range got.keys {
		counts[[2]int{k.Shard.Index, k.DB}]++
	}
	if want := map[[2]int]int{{0, 0}: 600, {0, 3}: 200, {1, 0}: 200}; !maps.Equal(counts, want) || !got.Sampled() || got.Scale() != 10 {
		t.Errorf("got %v, scale %v", counts, got.Scale())
	}

	options.Sample = NewKeySample(5000)
	if whole := collect(t, Sources(t.Context(), discover(t, b.Addr, conn.Options{}), options), bigkeysNeeds, keyspace.Filter{}); whole.Sampled() || whole.count != 2000 {
		t.Errorf("a sample larger than the server gave %d keys, sampled: %v", whole.count, whole.Sampled())
	}
}

func TestMeasureTakesNamesLiterally(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("RPUSH", "a[1]", "x", "y")
	server.Do("SET", "", "")
	keys, failures, err := Measure(t.Context(), connect(t, server.Addr), conn.NewPacer(100), []string{"a1", "a[1]", ""}, keyspace.FieldsOfRow)
	if err != nil || !errors.Is(failures[0], ErrNoKey) || failures[1] != nil || failures[2] != nil {
		t.Fatal(err, failures)
	}
	if k := keys[1]; string(k.Name) != "a[1]" || k.Type != keyspace.TypeList || k.Length != 2 || k.Known != keyspace.FieldsOfRow {
		t.Errorf("got %+v", k)
	}
}

func TestScanStaysWithinMaxLoad(t *testing.T) {
	t.Parallel()
	sources := Sources(t.Context(), discover(t, populated(t, 20_000).Addr, conn.Options{}), ScanOptions{MaxLoad: 20})
	cost := collect(t, sources, bigkeysNeeds, keyspace.Filter{}).Shards[0].Cost
	// The last round is not followed by a pause, and one pause may make up for 2 ms of another.
	if paced := cost.ServerSeconds - 2*cost.LongestBatchMS/1000; cost.Commands < 20_000 || cost.ServerSeconds == 0 || paced > 0.2*(cost.Seconds+0.002) {
		t.Errorf("got %+v", cost)
	}
}
