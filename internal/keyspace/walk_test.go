package keyspace_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

// numbered yields key:FROM up to key:TO, and then fails with err.
type numbered struct {
	from, to int
	err      error
}

func (n numbered) Name() string { return fmt.Sprintf("%d-%d", n.from, n.to) }

func (n numbered) Scan(ctx context.Context, sink *keyspace.Sink) error {
	key := keyspace.Key{Bytes: 10, Known: keyspace.FieldBytes}
	for i := n.from; i < n.to && ctx.Err() == nil; i++ {
		key.Name = strconv.AppendInt(append(key.Name[:0], "key:"...), int64(i), 10)
		sink.Emit(&key)
	}
	return errors.Join(ctx.Err(), n.err)
}

type nameCounts map[string]int

func (nameCounts) Needs() keyspace.Needs     { return keyspace.Needs{} }
func (c nameCounts) Observe(k *keyspace.Key) { c[string(k.Name)]++ }

func walk(ctx context.Context, sources ...keyspace.Source) (nameCounts, *keyspace.Summary, error) {
	seen := nameCounts{}
	summary, err := keyspace.Walk(ctx, keyspace.Pass{Sources: sources, Parallel: 2}, seen)
	return seen, summary, err
}

func TestWalkShowsEveryKeyOnce(t *testing.T) {
	seen, summary, err := walk(t.Context(), numbered{from: 0, to: 20_000}, numbered{from: 20_000, to: 20_003}, numbered{from: 20_003, to: 30_000})
	if err != nil || !summary.Complete() || len(seen) != 30_000 {
		t.Fatalf("saw %d keys, error %v", len(seen), err)
	}
	for i := range 30_000 {
		if n := seen["key:"+strconv.Itoa(i)]; n != 1 {
			t.Fatalf("key %d was seen %d times", i, n)
		}
	}
	if shard := summary.Shards[1]; shard.Keys != 3 || shard.Bytes != 30 {
		t.Errorf("second shard: %+v", shard)
	}
}

// cheapCounts has no lock, so two shards that called it at once would end the test.
type cheapCounts struct{ nameCounts }

func (c cheapCounts) ObserveBatch(keys []keyspace.Key) {
	for i := range keys {
		c.Observe(&keys[i])
	}
}

func TestACheapObserverSeesWhatOthersSee(t *testing.T) {
	pass := keyspace.Pass{
		Sources: []keyspace.Source{numbered{from: 0, to: 20_000}, numbered{from: 20_000, to: 20_003}, numbered{from: 20_003, to: 40_000}},
		Filter:  keyspace.Filter{Match: keyspace.NewGlob("*[0-4]")},
	}
	alone, beside, other := cheapCounts{nameCounts{}}, cheapCounts{nameCounts{}}, nameCounts{}
	for _, observers := range [][]keyspace.Observer{{alone}, {beside, other}} {
		if _, err := keyspace.Walk(t.Context(), pass, observers...); err != nil {
			t.Fatal(err)
		}
	}
	if len(other) != 20_000 || !maps.Equal(alone.nameCounts, other) || !maps.Equal(beside.nameCounts, other) {
		t.Errorf("saw %d keys alone, and %d beside an observer that saw %d", len(alone.nameCounts), len(beside.nameCounts), len(other))
	}
}

// sized yields names of the given lengths, each made of one byte.
type sized []int

func (sized) Name() string { return "sized" }

func (s sized) Scan(_ context.Context, sink *keyspace.Sink) error {
	for i, length := range s {
		sink.Emit(&keyspace.Key{Name: bytes.Repeat([]byte{byte(i)}, length)})
	}
	return nil
}

func TestNamesOfAnyLengthArriveWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 30, 511, 513, 3000, 40_000, 300_000}), 0, 40).Draw(t, "lengths")
		want := nameCounts{}
		for i, length := range lengths {
			want[strings.Repeat(string(rune(i)), length)]++
		}
		if got, _, err := walk(t.Context(), sized(lengths)); err != nil || !maps.Equal(got, want) {
			t.Fatalf("%d names of %d, error %v", len(got), len(want), err)
		}
	})
}

func TestFailureIsAGapUnlessNothingWasRead(t *testing.T) {
	broken := errors.New("broken")
	for _, sources := range [][]keyspace.Source{{numbered{to: 5, err: broken}}, {numbered{to: 5}, numbered{err: broken}}} {
		if seen, summary, err := walk(t.Context(), sources...); err != nil || summary.Complete() || len(seen) != 5 {
			t.Errorf("%v: saw %d keys, error %v; want a partial result of 5", sources, len(seen), err)
		}
	}
	if _, _, err := walk(t.Context(), numbered{err: broken}, numbered{err: broken}); !errors.Is(err, broken) {
		t.Errorf("with nothing read the error is %v", err)
	}
}

func TestStoppedWalkNamesTheCause(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	stop(errors.New("out of time"))
	_, summary, err := walk(ctx, numbered{to: 5})
	if err != nil || summary.Complete() || !strings.Contains(summary.Shards[0].Gaps[0], "out of time") {
		t.Errorf("summary %+v, error %v", summary, err)
	}
}

func TestCopiesAreRefused(t *testing.T) {
	for _, c := range []struct {
		why     string
		a, b    numbered
		refused bool
	}{
		{"the same few keys", numbered{to: 3}, numbered{to: 3}, true},
		{"a later backup", numbered{to: 50_000}, numbered{from: 25_000, to: 90_000}, true},
		{"a backup from when it was small", numbered{to: 2_000}, numbered{to: 20_000}, true},
		{"shards", numbered{to: 50_000}, numbered{from: 50_000, to: 99_000}, false},
		{"shards with a few housekeeping keys in common", numbered{to: 20}, numbered{from: 17, to: 40}, false},
		{"empty shards", numbered{}, numbered{}, false},
	} {
		if _, _, err := walk(t.Context(), c.a, c.b); (err != nil) != c.refused {
			t.Errorf("%s: error %v", c.why, err)
		}
	}
}

// endless yields keys until it is stopped, in the same order as its like.
type endless struct{ prefix, replicationID string }

func (e endless) Name() string { return e.prefix }

func (e endless) Scan(ctx context.Context, sink *keyspace.Sink) error {
	sink.Shard.ReplicationID = e.replicationID
	var key keyspace.Key
	for i := int64(0); ctx.Err() == nil; i++ {
		key.Name = strconv.AppendInt(append(key.Name[:0], e.prefix...), i, 10)
		sink.Emit(&key)
	}
	return ctx.Err()
}

func TestCopiesAreRefusedBeforeTheyAreRead(t *testing.T) {
	for want, sources := range map[string][]keyspace.Source{
		"same replication ID": {endless{"a", "id"}, endless{"b", "id"}},
		"names in common":     {endless{"a", ""}, endless{"a", "id"}},
	} {
		if _, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: sources}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// shardDump yields those of so many names that lie in its slots.
type shardDump struct {
	format            string
	keys, first, last int
}

func (d shardDump) Name() string { return fmt.Sprint(d.first, ".rdb") }

func (d shardDump) Scan(_ context.Context, sink *keyspace.Sink) error {
	sink.Shard.Kind = keyspace.KindDump
	var key keyspace.Key
	for i := range d.keys {
		key.Name = fmt.Appendf(key.Name[:0], d.format, i)
		if slot := keyspace.Slot(key.Name); d.first <= slot && slot <= d.last {
			sink.Emit(&key)
		}
	}
	return nil
}

func TestDumpsOfSomeOfAClustersShardsArePartial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.StringMatching(`[a-z]{1,8}:(%d|%06d|%x|\{%d\})(:[a-z]{1,8})?`).Draw(t, "format")
		keys := rapid.IntRange(0, 6000).Draw(t, "keys")
		bounds := rapid.SampledFrom([][]int{{0, 5461, 10923, 16384}, {0, 3000, 6000, 16384}}).Draw(t, "bounds")
		var dumps []keyspace.Source
		for i := range 3 {
			dumps = append(dumps, shardDump{format, keys, bounds[i], bounds[i+1] - 1})
		}
		if _, summary, err := walk(context.Background(), dumps...); err != nil || !summary.Complete() {
			t.Fatalf("all shards: %v, %v", err, summary.Gaps())
		}
		lost := rapid.IntRange(0, 2).Draw(t, "lost")
		if _, summary, _ := walk(context.Background(), slices.Delete(dumps, lost, lost+1)...); keys >= 1500 && summary.Complete() {
			t.Fatal("a missing shard was not noticed")
		}
	})
}

func TestKeyIsWithinLimitsOnlyIfKnownToBe(t *testing.T) {
	const sized, counted = keyspace.FieldBytes, keyspace.FieldType | keyspace.FieldLength
	limits := keyspace.DefaultLimits()
	for _, c := range []struct {
		key          keyspace.Key
		over, within bool
	}{
		{keyspace.Key{Type: keyspace.TypeString, Length: 10240, Bytes: 12345, Known: sized | counted}, false, true},
		{keyspace.Key{Type: keyspace.TypeString, Length: 10241, Known: counted}, true, false},
		{keyspace.Key{Type: keyspace.TypeList, Length: 5000, Bytes: 1 << 20, Known: sized | counted}, false, true},
		{keyspace.Key{Type: keyspace.TypeList, Length: 5001, Bytes: 10100, Known: sized | counted}, true, false},
		{keyspace.Key{Type: keyspace.TypeHash, Length: 2, Known: counted}, false, false},
		{keyspace.Key{Type: keyspace.TypeString, Bytes: 30_000, Known: sized | keyspace.FieldType}, true, false},
		{keyspace.Key{Type: keyspace.TypeString, Bytes: 24_000, Known: sized | keyspace.FieldType}, false, false},
		{keyspace.Key{Bytes: 900, Known: sized}, false, true},
		{keyspace.Key{Bytes: 50_000, Known: sized}, false, false},
	} {
		if over, within := limits.Over(&c.key), limits.Within(&c.key); over != c.over || within != c.within {
			t.Errorf("%+v: over %v, within %v", c.key, over, within)
		}
	}
}
