package bigkey

import (
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/pattern"
	"redisops/internal/redistest"
	"redisops/rdbparse"
)

// entry is one value, as a string key and as the hash field that the advice makes of it.
type entry struct{ key, hash, field, value string }

const savingKeys = 20_000

var layouts = map[string]struct {
	advice string
	entry  func(i int) entry
}{
	"columns": {"one hash per entity", func(i int) entry {
		user, column := fmt.Sprint("user:userid:", 1000+i/4), [...]string{"name", "email", "age", "country"}[i%4]
		value := [...]string{fmt.Sprintf("name%x", i) + " Lee", fmt.Sprintf("name%x", i) + "@mail.example.com", fmt.Sprint(18 + i%60), "NZ"}[i%4]
		return entry{user + ":" + column, user, column, value}
	}},
	"dense counters": {"id / 100", func(i int) entry {
		id := 500_000 + i
		return entry{fmt.Sprint("shop:stock:", id), fmt.Sprint("shop:stock:", id/100), fmt.Sprint(id % 100), fmt.Sprint(i * 7 % 12_000)}
	}},
	"spread texts": {"id / 100", func(i int) entry {
		id := i * 3
		return entry{fmt.Sprintf("catalogue:product:%d:title", id), fmt.Sprintf("catalogue:product:%d:title", id/100), fmt.Sprint(id % 100), strings.Repeat("x", 10+i%50)}
	}},
	"hex ids": {"crc32(id) % 200 ", func(i int) entry {
		id := fmt.Sprintf("e%015x", uint64(i+1)*0x9e3779b97f4a7c15>>4)
		return entry{"auth:device:" + id, fmt.Sprint("auth:device:", crc32.ChecksumIEEE([]byte(id))%200), id, fmt.Sprint("user-", i)}
	}},
}

// The prediction comes from a dump of the strings; the truth is the difference
// in used_memory when the same server holds the advised hashes instead.
func TestPredictedSavingIsWithin15PercentOfTheServers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		var settings []string
		if build.AtLeast(7, 0) {
			settings = []string{"--latency-tracking", "no"} // each command's first use would take memory
		}
		server := build.Start(t, settings...)
		for name, layout := range layouts {
			asHashes := memoryAfter(t, server, func(i int) []any { e := layout.entry(i); return []any{"HSET", e.hash, e.field, e.value} })
			asStrings := memoryAfter(t, server, func(i int) []any { e := layout.entry(i); return []any{"SET", e.key, e.value} })
			s := onlySaving(t, savingsIn(t, dumpOf(t, server)), SavingSmallStrings)
			requireNear(t, name, s.Bytes, asStrings-asHashes, 0.15)
			if s.Keys != savingKeys || s.Estimated || !strings.Contains(s.Change+s.How, layout.advice) {
				t.Errorf("%s: got %+v", name, s)
			}
			// A scan asks for no lengths, and so can only estimate.
			if s = onlySaving(t, savingsIn(t, scanOf(t, server)), SavingSmallStrings); !s.Estimated {
				t.Errorf("%s: a scan gives %+v", name, s)
			}
			requireNear(t, name+", scanned", s.Bytes, asStrings-asHashes, 0.3)
		}
	})
}

// memoryAfter returns the memory that the commands' keys take once reloaded,
// which leaves no table half rehashed.
func memoryAfter(t *testing.T, server *redistest.Server, command func(i int) []any) int64 {
	t.Helper()
	server.Do("FLUSHALL", "SYNC")
	pipe := server.Client.Pipeline()
	for i := range savingKeys {
		pipe.Do(t.Context(), command(i)...)
	}
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	server.Save()
	return memoryAfterRestart(t, server)
}

func memoryAfterRestart(t *testing.T, server *redistest.Server, args ...string) int64 {
	t.Helper()
	server.Restart(args...)
	var info string
	redistest.Eventually(t, "the client has reconnected", func() bool {
		info = server.Client.Info(t.Context(), "memory").Val()
		return info != ""
	})
	used, err := strconv.ParseInt(regexp.MustCompile(`used_memory:(\d+)`).FindStringSubmatch(info)[1], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return used
}

// savingsIn reads one source as `memory` does.
func savingsIn(t *testing.T, source keyspace.Source) *Breakdown {
	t.Helper()
	miner := pattern.NewMiner()
	memory := NewMemory(miner, keyspace.DefaultLimits(), 1)
	summary, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: []keyspace.Source{source}}, miner.Observer(memory))
	if err != nil {
		t.Fatal(err)
	}
	return memory.Result(summary, false)
}

func dumpOf(t *testing.T, server *redistest.Server) keyspace.Source {
	t.Helper()
	var options rdbparse.Options
	if strings.Contains(server.Do("MEMORY", "MALLOC-STATS").String(), "Quantum size: 16") {
		options.Settings.Quantum = 16
	}
	dumps, err := rdbparse.Open([]string{server.Save()}, options)
	if err != nil {
		t.Fatal(err)
	}
	return dumps[0]
}

func scanOf(t *testing.T, server *redistest.Server) keyspace.Source {
	t.Helper()
	address, err := conn.ParseAddress(server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	deployment, err := conn.Discover(t.Context(), address, conn.Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return live.Sources(t.Context(), deployment, live.ScanOptions{MaxLoad: 100})[0]
}

func onlySaving(t *testing.T, b *Breakdown, kind string) Saving {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(b.Savings), func(s Saving) bool { return s.Kind != kind })
	if len(found) != 1 {
		t.Fatalf("want one saving of kind %s, got %+v", kind, b.Savings)
	}
	return found[0]
}

func requireNear(t *testing.T, what string, predicted, saved int64, within float64) {
	t.Helper()
	off := float64(predicted)/float64(saved) - 1
	t.Logf("%s: predicted %d, saved %d (%+.1f%%)", what, predicted, saved, 100*off)
	if math.Abs(off) > within {
		t.Errorf("%s: predicted %d bytes, and the server saved %d", what, predicted, saved)
	}
}

func TestSmallStringsOfJoinedRowsAreThoseOfTheWhole(t *testing.T) {
	t.Parallel()
	var whole, first, second smallTally
	for i := range 3000 {
		k := keyspace.Key{Name: fmt.Appendf(nil, "shop:%d:stock", i), Known: keyspace.FieldsOfRow, Bytes: 72, Length: int64(1 + i%70)}
		var name pattern.Name
		name.Read(k.Name)
		whole.add(&k, &name, ":")
		[]*smallTally{&first, &second}[i%2].add(&k, &name, ":")
	}
	first.absorb(&second)
	byLength := cmpopts.SortSlices(func(a, b valueCount) bool { return a.length < b.length })
	if diff := cmp.Diff(whole, first, cmp.AllowUnexported(smallTally{}, valueCount{}, groupSize{}), byLength); diff != "" {
		t.Error(diff)
	}
}
