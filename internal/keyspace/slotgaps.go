package keyspace

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// MissingSlots takes the slots that some keys lie in, and words the long runs of
// slots without any, such as "5461-10922". It is empty if chance explains them.
// The keys come from so many dumps.
//
// Names spread evenly over the slots, so such a run is a shard that is not there.
// A dump does not say which slots its node owned.
func MissingSlots(occupied []uint16, dumps int) string {
	// A run is measured against the keys on either side, since shards may have
	// been sampled at different rates. Names that differ only in a counter leave
	// runs that chance would not, so a run must also be about a third of a shard.
	const neighbours, chance = 64, 1e-10
	leastRun := max(128, float64(SlotCount/(3*(dumps+1))))
	slots := slices.Compact(slices.Sorted(slices.Values(occupied)))
	var runs []string
	for i := 0; i <= len(slots) && len(slots) > 0; i++ {
		first, last := 0, SlotCount-1
		if i > 0 {
			first = int(slots[i-1]) + 1
		}
		if i < len(slots) {
			last = int(slots[i]) - 1
		}
		length := float64(last - first + 1)
		couldBeChance := func(side []uint16) bool {
			if len(side) == 0 {
				return false
			}
			span := float64(side[len(side)-1] - side[0] + 1)
			return math.Pow(span/(span+length), float64(len(side)-1)) > chance
		}
		if length >= leastRun && !couldBeChance(slots[max(i-neighbours, 0):i]) && !couldBeChance(slots[i:min(i+neighbours, len(slots))]) {
			runs = append(runs, fmt.Sprintf("%d-%d", first, last))
		}
	}
	const listed = 4
	if len(runs) > listed {
		runs = append(runs[:listed], "and others")
	}
	return strings.Join(runs, ", ")
}

// noteMissingShards marks several dumps as partial if they are evidently only
// some of a cluster's. Sketches are nil when there is nothing to compare.
func (s *Summary) noteMissingShards(sketches []*nameSketch) {
	var occupied []uint16
	for i, shard := range s.Shards {
		if sketches[i] == nil || shard.Kind != KindDump || len(shard.Gaps) > 0 {
			return
		}
		occupied = append(occupied, sketches[i].slots...)
	}
	const enoughKeys = 400 // a few hundred numbered names can leave a shard's worth of slots empty
	switch missing := MissingSlots(occupied, len(s.Shards)); {
	case missing == "":
	case len(occupied) < enoughKeys:
		s.Shards[len(s.Shards)-1].Notef("No dump has a key in slots %s: if these are a cluster's, a shard may be missing.", missing)
	default:
		s.Shards[len(s.Shards)-1].Gapf("These dumps are of a cluster, and none has a key in slots %s: "+
			"add the dumps of the other shards.", missing)
	}
}
