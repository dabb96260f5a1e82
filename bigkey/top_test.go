package bigkey

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func hashKey(shard *keyspace.Shard, name string, bytes, length int64) *keyspace.Key {
	return &keyspace.Key{Name: []byte(name), Shard: shard, Type: keyspace.TypeHash, Bytes: bytes, Length: length, Known: keyspace.FieldsOfRow}
}

func TestTopIsTheHeadOfTheSortedKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOf(rapid.Int64Range(0, 30)).Draw(t, "sizes")
		n := rapid.IntRange(0, 10).Draw(t, "n")
		top, shard := NewTop(n, ByBytes, keyspace.DefaultLimits()), &keyspace.Shard{}
		var all []*keyspace.Key
		for i, size := range sizes {
			all = append(all, hashKey(shard, strconv.Itoa(i), size, 1))
			top.Observe(all[i])
		}
		slices.SortFunc(all, func(a, b *keyspace.Key) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), slices.Compare(a.Name, b.Name))
		})
		rows := top.Result(1).Keys
		if len(rows) != min(n, len(all)) {
			t.Fatalf("%d rows of %d keys", len(rows), len(all))
		}
		for i, row := range rows {
			if string(row.Name) != string(all[i].Name) {
				t.Fatalf("row %d is %s, want %s", i, row.Name, all[i].Name)
			}
		}
	})
}

func TestBatchesGiveWhatSingleKeysGive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := keyspace.Limits{StringBytes: 5, Elements: 6, CollectionBytes: 7}
		size, order := rapid.IntRange(0, 5).Draw(t, "size"), rapid.SampledFrom([]Order{ByBytes, ByLength}).Draw(t, "order")
		single, batched, shard := NewTop(size, order, limits), NewTop(size, order, limits), &keyspace.Shard{Kind: keyspace.KindDump}
		var keys []keyspace.Key
		for i, n := range rapid.SliceOfN(rapid.Int64Range(0, 999), 0, 60).Draw(t, "keys") {
			k := hashKey(shard, strconv.Itoa(int(n/100)), n%10, n/10%10)
			k.DB = i * 37 % 61
			keys = append(keys, *k)
			single.Observe(k)
		}
		for batch := range slices.Chunk(keys, 7) {
			batched.ObserveBatch(batch)
		}
		if got, want := batched.Result(1), single.Result(1); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestLongKeyBehindLargerOnesIsCounted(t *testing.T) {
	top, shard := NewTop(1, ByBytes, keyspace.DefaultLimits()), &keyspace.Shard{}
	top.Observe(hashKey(shard, "heavy", 2<<20, 3))
	top.Observe(hashKey(shard, "long", 30_000, 6000))
	top.Observe(hashKey(shard, "small", 100, 3))
	if over := top.Result(1).OverLimits; over.Keys != 2 || over.ByLengthOnly != 1 || *over.Bytes != 2<<20+30_000 {
		t.Errorf("over the limits: %+v", over)
	}
}

func TestKeyThatScanRepeatsIsListedOnce(t *testing.T) {
	top, shard := NewTop(3, ByBytes, keyspace.DefaultLimits()), &keyspace.Shard{Kind: keyspace.KindServer}
	for _, name := range []string{"a", "b", "a", "c", "d", "a"} {
		top.Observe(hashKey(shard, name, 2<<20, 3))
	}
	if result := top.Result(1); string(result.Keys[1].Name) != "b" || result.OverLimits.Keys != 4 {
		t.Errorf("second row %s, %d bigkeys", result.Keys[1].Name, result.OverLimits.Keys)
	}
}

func TestWithoutSizesKeysRankByLength(t *testing.T) {
	top := NewTop(2, ByBytes, keyspace.DefaultLimits())
	for _, length := range []int64{5, 9000, 70} {
		key := hashKey(&keyspace.Shard{}, strconv.FormatInt(length, 10), 0, length)
		key.Known &^= keyspace.FieldBytes
		top.Observe(key)
	}
	result := top.Result(1)
	if result.SortedBy != "length" || result.Keys[0].Length != 9000 || result.Selected.Bytes != nil || result.OverLimits.Unjudged != 2 {
		t.Errorf("result %+v", result)
	}
}

func TestTopOfVeryLongNamesIsAShorterHead(t *testing.T) {
	t.Parallel()
	padding, shard := strings.Repeat("k", 1<<20-2), &keyspace.Shard{Kind: keyspace.KindDump}
	for _, c := range []struct {
		shortKeys, want int
		shortened       bool
	}{{0, 4, true}, {3, 7, true}, {20, 20, false}} {
		top := NewTop(20, ByBytes, keyspace.DefaultLimits())
		for i := range 20 { // a full list, so that the batch below takes the quick way
			top.Observe(hashKey(shard, strconv.Itoa(i), 1, 1))
		}
		var batch []keyspace.Key
		for i := range 30 {
			size := 10 + i*7%30
			batch = append(batch, *hashKey(shard, strconv.Itoa(size)+padding, int64(size), 1))
		}
		for i := range c.shortKeys {
			batch = append(batch, *hashKey(shard, "short"+strconv.Itoa(i), int64(40+i), 1))
		}
		top.ObserveBatch(append(batch, *hashKey(shard, "small", 2, 1)))
		result := top.Result(1)
		if len(result.Keys) != c.want || result.Shortened != c.shortened {
			t.Errorf("%+v: %d rows, shortened %v", c, len(result.Keys), result.Shortened)
		}
		for i, row := range result.Keys {
			if want := int64(39 + c.shortKeys - i); row.Bytes != want {
				t.Errorf("%+v: row %d has %d bytes, want %d", c, i, row.Bytes, want)
			}
		}
	}
}
