package bigkey

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
)

var readingTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func testShards(count int) (shards []*keyspace.Shard) {
	for i := range count {
		shards = append(shards, &keyspace.Shard{Index: i, Name: fmt.Sprint("shard", i), Now: readingTime})
	}
	return shards
}

func memoryReport(shards []*keyspace.Shard, keys []*keyspace.Key) *Reading {
	miner := pattern.NewMiner()
	memory := NewMemory(miner, keyspace.DefaultLimits(), len(shards))
	observer := miner.Observer(memory)
	for _, k := range keys {
		k.Shard.Keys++
		observer.Observe(k)
	}
	summary := &keyspace.Summary{Shards: shards}
	return &Reading{Breakdown: memory.Result(summary, false), Sources: shards, Complete: summary.Complete(), Sampled: summary.Sampled()}
}

// hashes makes count keys whose names have their number, or a word made from it,
// in place of <int> or <word>.
func hashes(shard *keyspace.Shard, template string, count int, bytes int64) (keys []*keyspace.Key) {
	for i := range count {
		word := strings.Map(func(digit rune) rune { return digit - '0' + 'k' }, fmt.Sprint(i))
		keys = append(keys, hashKey(shard, strings.NewReplacer("<int>", fmt.Sprint(i), "<word>", word).Replace(template), bytes, 1))
	}
	return keys
}

func drawKeys(t *rapid.T, shards []*keyspace.Shard) (keys []*keyspace.Key) {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	templates := rapid.SampledFrom([]string{"shop:cart:<int>", "shop:<word>", "<word>", "<word>:<word>", "{t}:<int>", "n<int>", "a.<word>.b"})
	for _, template := range rapid.SliceOfDistinct(templates, rapid.ID).Draw(t, "templates") {
		keys = append(keys, hashes(nil, template, rapid.SampledFrom([]int{1, 20, 70, 600}).Draw(t, "count"), 0)...)
	}
	for _, k := range keys {
		k.Shard, k.DB, k.Bytes = shards[r.IntN(len(shards))], r.IntN(3), r.Int64N(1<<r.IntN(26))
		k.Type, k.Encoding = keyspace.Type(r.IntN(int(keyspace.TypeCount))), keyspace.Encoding(r.IntN(int(keyspace.EncodingCount)))
		k.Expires, k.ExpiresAt = r.IntN(2) == 0, readingTime.UnixMilli()-1000+r.Int64N(1<<r.IntN(40))
		k.Idle, k.Frequency = r.Int64N(1<<r.IntN(24)), uint8(r.IntN(256))
		k.Known = keyspace.Fields(r.IntN(256)) | keyspace.FieldBytes
	}
	return keys
}

func sumOf[T any](rows []T, amountOf func(T) keyspace.Amount) [2]int64 {
	sum := keyspace.NoKeys()
	for _, row := range rows {
		sum = sum.Plus(amountOf(row))
	}
	return [2]int64{sum.Keys, *sum.Bytes}
}

func TestRowsAddUpToTheTotal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		shards := testShards(rapid.IntRange(1, 3).Draw(t, "shards"))
		keys := drawKeys(t, shards)
		want := sumOf(keys, func(k *keyspace.Key) keyspace.Amount { return keyspace.Amount{Keys: 1, Bytes: &k.Bytes} })
		covered := rapid.SampledFrom([]float64{1, 1, 0.3, 0.007}).Draw(t, "covered")
		for _, shard := range shards {
			shard.Sampled, shard.Covered = covered < 1, &covered
		}
		m := memoryReport(shards, keys).Breakdown
		total := [2]int64{m.Total.Keys, *m.Total.Bytes}
		if covered == 1 && total != want {
			t.Fatalf("the total is %v, want %v", total, want)
		}
		ofRange := func(r Range) keyspace.Amount { return r.Amount }
		sums := map[string][2]int64{
			"patterns":  sumOf(m.Patterns, func(r PatternRow) keyspace.Amount { return r.Amount }),
			"types":     sumOf(m.Types, func(r TypeRow) keyspace.Amount { return r.Amount }),
			"databases": sumOf(m.Databases, func(r DatabaseRow) keyspace.Amount { return r.Amount }),
			"tree":      sumOf(PrefixTree(m.Patterns, 3), func(p *Prefix) keyspace.Amount { return p.Amount }),
			"ttl":       sumOf(m.TTLRanges, ofRange),
			"size":      sumOf(m.SizeRanges, ofRange),
		}
		if m.IdleRanges != nil {
			sums["idle"] = sumOf(m.IdleRanges, ofRange)
		}
		if m.Balance != nil {
			sums["shards"] = sumOf(m.Balance.Shards, func(r ShardRow) keyspace.Amount { return r.Amount })
		}
		for name, sum := range sums {
			if sum != total {
				t.Fatalf("%s add up to %v, but the total is %v", name, sum, total)
			}
		}
	})
}

func TestReportSurvivesSavingAndReordering(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		shards := testShards(1)
		keys := drawKeys(t, shards)
		first := memoryReport(shards, keys)
		slices.Reverse(keys)
		if diff := cmp.Diff(first.Patterns, memoryReport(shards, keys).Patterns); diff != "" && !first.Capped {
			t.Fatal(diff)
		}
		loaded := &Reading{Breakdown: new(Breakdown), Complete: true}
		saved, err := json.Marshal(first.Breakdown)
		if err == nil {
			err = json.Unmarshal(saved, loaded.Breakdown)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range Compare(loaded, first).Patterns {
			if p.Status != StatusUnchanged {
				t.Fatalf("%s is %s since the report was saved", p.Pattern, p.Status)
			}
		}
	})
}

func TestNoiseIsOneRowAndHidesNoLargeKey(t *testing.T) {
	t.Parallel()
	shards := testShards(1)
	keys := slices.Concat(hashes(shards[0], "a:b#c", 1, 1<<30), hashes(shards[0], "shop:cart:<int>", 50, 100))
	for i := range 3 * pattern.MaxRows {
		name := strings.NewReplacer("0", "w:", "1", "w/", "2", "w|", "3", "w#").Replace(strconv.FormatInt(int64(i+64), 4))
		keys = append(keys, hashKey(shards[0], name, 100, 1))
	}
	var got []string
	for _, row := range memoryReport(shards, keys).Patterns {
		got = append(got, fmt.Sprint(row.Pattern, " ", row.Keys))
	}
	if want := []string{"a:b#c 1", "shop:cart:{int} 50", "{other} 60000"}; !slices.Equal(got, want) {
		t.Errorf("got %.300s", strings.Join(got, ", "))
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	t.Parallel()
	shards := testShards(1)
	keys := slices.Concat(hashes(shards[0], "a:<int>", 3, 100), hashes(shards[0], "b:<int>", 2, 100))
	keys[0].Known = 0
	m := memoryReport(shards, keys).Breakdown
	a := m.Patterns[slices.IndexFunc(m.Patterns, func(p PatternRow) bool { return p.Pattern == "a:{int}" })]
	if m.Total.Bytes != nil || a.Bytes != nil || a.MaxBytes != nil || a.NoTTLShare != nil || a.Types["unknown"] != 1 || m.IdleRanges != nil || m.Hottest != nil {
		t.Errorf("total %+v, row %+v", m.Total, a)
	}
}

func TestTimelineCountsFromTheSourcesTime(t *testing.T) {
	t.Parallel()
	shards := testShards(1)
	keys := hashes(shards[0], "a:<int>", 6, 100)
	for i, ttl := range []time.Duration{-time.Hour, 59 * time.Second, time.Minute, 90 * time.Minute, 50 * time.Hour, 9000 * time.Hour} {
		keys[i].Expires, keys[i].ExpiresAt = true, readingTime.Add(ttl).UnixMilli()
	}
	m := memoryReport(shards, keys).Breakdown
	var starts []int64
	for _, period := range m.Expiries {
		starts = append(starts, period.From)
	}
	var labels []string
	for _, r := range m.TTLRanges {
		labels = append(labels, r.Range)
	}
	if !slices.Equal(starts, []int64{0, minute, hour, 2 * day, 90 * day}) || strings.Join(labels, " ") != "<1m 1m-10m 1h-1d 1d-7d >30d expired" {
		t.Errorf("periods from %v, ranges %v", starts, labels)
	}
}

func TestSkewIsTracedToTagsSlotsAndKeys(t *testing.T) {
	t.Parallel()
	shards := testShards(3)
	keys := slices.Concat(hashes(nil, "even:<int>", 3000, 100), hashes(nil, "{user<int>}:cart", 3000, 100), hashes(nil, "{b}:job:<int>", 2000, 1000), hashes(nil, "bar", 1, 900_000))
	for i := 0; len(keys) < 8021; i++ {
		if name := fmt.Sprint("crowd:", i); keyspace.Slot([]byte(name)) == 7 {
			keys = append(keys, hashKey(nil, name, 15_000, 1))
		}
	}
	for _, k := range keys {
		k.Shard = shards[keyspace.Slot(k.Name)*3/keyspace.SlotCount]
	}
	balance := memoryReport(shards, keys).Balance
	var causes []string
	for _, c := range balance.Causes {
		causes = append(causes, fmt.Sprint(c.Kind, " ", c.Name, " ", *c.Slot, " ", c.Shard))
	}
	if want := []string{"hash_tag {b} 3300 shard0", "key bar 5061 shard0", "slot  7 shard0"}; !slices.Equal(causes, want) || *balance.Skew < 2.5 {
		t.Errorf("skew %v, causes %q, want %q", *balance.Skew, causes, want)
	}
}

func TestReconciliationKnowsOnlyWhatEveryShardTold(t *testing.T) {
	t.Parallel()
	shards := testShards(2)
	shards[0].Memory = &keyspace.MemoryUsage{Used: 1000, KeyTables: new(int64(10)), Clients: new(int64(5))}
	shards[1].Memory = &keyspace.MemoryUsage{Used: 2000, KeyTables: new(int64(20))}
	want := &Reconciliation{MemoryUsage: keyspace.MemoryUsage{Used: 3000, KeyTables: new(int64(30))}, Keys: 700, Unexplained: 2270}
	if diff := cmp.Diff(want, memoryReport(shards, hashes(shards[0], "a:<int>", 7, 100)).Reconciliation); diff != "" {
		t.Error(diff)
	}
	shards[1].Gapf("cut short")
	if r := memoryReport(shards, nil); r.Reconciliation != nil || r.Balance.Skew != nil {
		t.Errorf("a partial reading has %+v and skew %v", r.Reconciliation, r.Balance.Skew)
	}
}

func TestGrowthFoldsBothSidesFirst(t *testing.T) {
	t.Parallel()
	shards := testShards(1)
	s := shards[0]
	before := memoryReport(shards, slices.Concat(
		hashes(s, "user:<word>:cart", 10, 100), hashes(s, "tenant<int>:plan", 5, 100), hashes(s, "gone:<int>", 3, 100),
		hashes(s, "same:<int>", 2, 2<<20), hashes(s, "feed", 1, 100)))
	after := memoryReport(shards, slices.Concat(
		hashes(s, "user:<word>:cart", 1000, 100), hashes(s, "tenant<int>:plan", 30, 100), hashes(s, "fresh:<int>", 4, 100),
		hashes(s, "same:<int>", 2, 2<<20), hashes(s, "feed", 1, 2<<20)))
	g := Compare(before, after)
	var got []string
	for _, p := range g.Patterns {
		got = append(got, fmt.Sprint(p.Pattern, " ", p.Status, " ", p.KeysDelta, *p.BytesDelta))
	}
	want := []string{
		"feed changed 0 2097052", "user:{word}:cart changed 990 99000", "tenant{int}:plan changed 25 2500",
		"fresh:{int} new 4 400", "gone:{int} vanished -3 -300", "same:{int} unchanged 0 0",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if !g.Comparable || len(g.BecameBig) != 1 || string(g.BecameBig[0].Name) != "feed" {
		t.Errorf("comparable %t, became big %v", g.Comparable, g.BecameBig)
	}
}

func TestOldBigkeysBeyondTheListAreNotNew(t *testing.T) {
	t.Parallel()
	shards := testShards(1)
	before := memoryReport(shards, hashes(shards[0], "page:<int>", 3*listedBigkeys, 2<<20))
	keys := hashes(shards[0], "page:<int>", 3*listedBigkeys+1, 2<<20)
	keys[999].Bytes = 9 << 20
	if g := Compare(before, memoryReport(shards, keys)); *g.BecameBigCount != 1 || len(g.BecameBig) > 1 {
		t.Errorf("%d keys became big, %d listed", *g.BecameBigCount, len(g.BecameBig))
	}
}

func TestGrowthRemarksOnlyOnAnotherSeries(t *testing.T) {
	t.Parallel()
	from := func(server string) *Reading {
		shards := testShards(1)
		shards[0].Server, _ = serverinfo.ParseProduct(server) // "" is unknown
		return memoryReport(shards, hashes(shards[0], "a:<int>", 2, 100))
	}
	for server, want := range map[string]int{"Redis 7.4": 0, "Redis 7.4.1": 0, "Redis 7.2": 1, "": 0} {
		if remarks := Compare(from(server), from("Redis 7.4.7")).Remarks; len(remarks) != want {
			t.Errorf("%q: %q", server, remarks)
		}
	}
}
