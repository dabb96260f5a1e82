package keyspace_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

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
		{keyspace.Key{Bytes: 900, Known: sized}, false, true},
		{keyspace.Key{Bytes: 50_000, Known: sized}, false, false},
	} {
		if over, within := limits.Over(&c.key), limits.Within(&c.key); over != c.over || within != c.within {
			t.Errorf("%+v: over %v, within %v", c.key, over, within)
		}
	}
}
