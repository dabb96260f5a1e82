package pattern

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

// Whether names are split ahead depends on timing, so it must not show in the rows.
func TestSplittingAheadChangesNoRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := append(drawNames(t), "", java("user:7"), strings.Repeat("a:", 60), "bull:mail:wait")
		var keys []keyspace.Key
		for _, name := range names {
			keys = append(keys, keyspace.Key{Name: []byte(name)})
		}
		want := keysByRow(mine(names))
		for _, ahead := range []bool{false, true} {
			o := &observer{miner: NewMiner()}
			for batch := range slices.Chunk(keys, 100) {
				o.splitAhead.Store(ahead)
				o.Prepare(batch)()
			}
			if got := keysByRow(o.miner); !maps.Equal(got, want) {
				t.Fatalf("ahead %v: got %v, want %v", ahead, got, want)
			}
		}
	})
}
