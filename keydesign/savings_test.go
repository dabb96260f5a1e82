package keydesign

import (
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/redistest"
	"redisops/internal/rule"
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
		value := [...]string{madeUpWord(i) + " Lee", madeUpWord(i) + "@mail.example.com", fmt.Sprint(18 + i%60), "NZ"}[i%4]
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
			f := only(t, withoutLasting(lintDump(t, server)), "small-strings")
			off := float64(f.SavingBytes)/float64(asStrings-asHashes) - 1
			t.Logf("%s: predicted %d, saved %d (%+.1f%%)", name, f.SavingBytes, asStrings-asHashes, 100*off)
			if math.Abs(off) > 0.15 || f.Count != savingKeys || !strings.Contains(f.Message+f.Fix, layout.advice) {
				t.Errorf("%s: off by %.0f%%: %+v", name, 100*off, f)
			}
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
	server.Restart()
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

func lintDump(t *testing.T, server *redistest.Server) rule.Result {
	t.Helper()
	var options rdbparse.Options
	if strings.Contains(server.Do("MEMORY", "MALLOC-STATS").String(), "Quantum size: 16") {
		options.Settings.Quantum = 16
	}
	dumps, err := rdbparse.Open([]string{server.Save()}, options)
	if err != nil {
		t.Fatal(err)
	}
	miner := pattern.NewMiner()
	linter := New(miner, DefaultConfig())
	summary, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: []keyspace.Source{dumps[0]}}, miner.Observer(linter))
	if err != nil {
		t.Fatal(err)
	}
	return linter.Result(summary)
}

func TestSmallStringsOfJoinedRowsAreThoseOfTheWhole(t *testing.T) {
	t.Parallel()
	var whole, first, second smallTally
	for i, k := range like(smallString, 3000, "shop:stock:<n>") {
		var name pattern.Name
		name.Read(k.Name)
		k.Length = int64(1 + i%70)
		whole.add(&k, &name, 0)
		[]*smallTally{&first, &second}[i%2].add(&k, &name, 0)
	}
	first.absorb(&second)
	byLength := cmpopts.SortSlices(func(a, b valueCount) bool { return a.length < b.length })
	if diff := cmp.Diff(whole, first, cmp.AllowUnexported(smallTally{}, valueCount{}, groupSize{}), byLength); diff != "" {
		t.Error(diff)
	}
}
