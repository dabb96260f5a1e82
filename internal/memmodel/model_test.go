package memmodel

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

// The tests of rdbparse compare every model with the installed servers. These
// hold for all of them with none installed.

func TestFiguresOfRealServers(t *testing.T) {
	t.Parallel()
	const name = int64(len("user:1000"))
	letters := func(n int64, expires bool) func(*Model) int64 {
		return func(m *Model) int64 { return m.String(name, Element{Length: n}, expires).Bytes }
	}
	models := []*Model{
		New(redis(6, 2), Settings{}), New(redis(7, 0), Settings{Quantum: 16}), New(redis(7, 4), Settings{}),
		New(redis(8, 6), Settings{}), New(redis(8, 8), Settings{}), New(valkey(9, 1), Settings{}),
	}
	for _, test := range []struct {
		value string
		price func(*Model) int64
		want  []int64
	}{
		{"an integer", func(m *Model) int64 { return m.String(name, IntegerElement(12345), false).Bytes }, []int64{56, 56, 56, 32, 32, 32}},
		{"20 letters", letters(20, false), []int64{78, 88, 80, 56, 56, 48}},
		{"20 letters that expire", letters(20, true), []int64{78, 88, 80, 64, 64, 56}},
		{"100 letters", letters(100, false), []int64{168, 168, 168, 144, 144, 128}},
		{"a hash of ten fields", func(m *Model) int64 {
			var hash Hash
			hash.Begin(m, FromElements, 10)
			for range 10 {
				hash.Add(Element{Length: 6}, Element{Length: 6}, 0)
			}
			return m.Key(name, false) + hash.End().Bytes
		}, []int64{227, 248, 248, 199, 199, 224}},
	} {
		for i, m := range models {
			if got := test.price(m); got != test.want[i] {
				t.Errorf("%s on %s: %d, want %d", test.value, m.Name(), got, test.want[i])
			}
		}
	}
}

func TestIntegersAreWhatTheServerWouldWrite(t *testing.T) {
	t.Parallel()
	texts := rapid.OneOf(rapid.StringMatching(`[-+ ]?[0-9]{0,21}[a.]?`), rapid.StringMatching(`-?922337203685477580[6-9]`))
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		n, err := strconv.ParseInt(text, 10, 64)
		got, want := ElementOf([]byte(text)), err == nil && strconv.FormatInt(n, 10) == text
		if got.IsInteger != want || want && got != IntegerElement(n) {
			t.Fatalf("%+v", got)
		}
	})
}

// trieNodes counts the nodes of a radix tree of sorted keys by its definition.
func trieNodes(keys []string) int64 {
	if len(keys) > 0 && keys[0] == "" {
		keys = keys[1:]
	}
	if len(keys) == 0 {
		return 1
	}
	first, last, shared := keys[0], keys[len(keys)-1], 0
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	children := map[string][]string{}
	for _, key := range keys {
		edge := max(shared, 1)
		children[key[:edge]] = append(children[key[:edge]], key[edge:])
	}
	nodes := int64(1)
	for _, child := range children {
		nodes += trieNodes(child)
	}
	return nodes
}

func TestRadixTreeHasTheNodesOfATrie(t *testing.T) {
	t.Parallel()
	m := New(redis(8, 8), Settings{})
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfDistinct(rapid.StringMatching(`[abc]{0,6}`), rapid.ID).Draw(t, "keys")
		slices.Sort(keys)
		var tree radixTree
		tree.begin(m)
		for _, key := range keys {
			tree.add([]byte(key))
		}
		if tree.end(); tree.nodes != trieNodes(keys) {
			t.Fatalf("%d nodes, want %d", tree.nodes, trieNodes(keys))
		}
	})
}

func TestPastTheirBoundsIndexesAreEstimated(t *testing.T) {
	t.Parallel()
	hashOf := func(fields int64) Size {
		var hash Hash
		hash.BeginExpiring(New(valkey(9, 1), Settings{}), FromElements, fields)
		for i := range fields {
			hash.Add(Element{Length: 8}, Element{Length: 8}, 1<<40+1000*i)
		}
		return hash.End()
	}
	streamOf := func(pending int64) Size {
		var stream Stream
		stream.Begin(New(redis(8, 8), Settings{}))
		stream.EndNodes(2)
		for _, group := range []string{"a", "b"} {
			stream.BeginGroup([]byte(group))
			for i := range pending {
				stream.AddPending(&StreamID{5: byte(i >> 16), 6: byte(i >> 8), 7: byte(i)})
			}
			stream.EndPending()
			stream.EndGroup()
		}
		return stream.End()
	}
	for bound, sizeOf := range map[int64]func(int64) Size{indexedFields: hashOf, mergedPending: streamOf} {
		at, past := sizeOf(bound), sizeOf(bound+1)
		if at.Estimated || !past.Estimated || past.Bytes <= at.Bytes || past.Bytes > at.Bytes+1000 {
			t.Errorf("%+v at the bound, and %+v past it", at, past)
		}
	}
}

func TestSettings(t *testing.T) {
	t.Parallel()
	var settings Settings
	for name, value := range map[string]string{"Hash-Max-Ziplist-Value": "1kb", "hash-max-listpack-entries": "2", "cluster-enabled": "Yes"} {
		if err := settings.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	m := New(redis(7, 2), settings)
	for fields, want := range map[int64]keyspace.Encoding{2: keyspace.EncodingListpack, 3: keyspace.EncodingHashtable} {
		var hash Hash
		hash.Begin(m, FromElements, fields)
		for range fields {
			hash.Add(Element{Length: 1}, Element{Length: 1024}, 0)
		}
		if got := hash.End().Encoding; got != want || !settings.Cluster {
			t.Errorf("%d fields: %s, want %s", fields, got, want)
		}
	}
	for name, value := range map[string]string{"maxclients": "100", "set-max-intset-entries": "-1", "list-max-listpack-size": "big", "cluster-enabled": "1"} {
		if err := settings.Set(name, value); err == nil {
			t.Error(fmt.Sprint(name, "=", value), "was accepted")
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(redis(8, 8), Settings{})
	}
}
