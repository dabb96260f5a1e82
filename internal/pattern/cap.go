package pattern

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// The cap on what a miner holds.
const (
	// MaxRows is the most patterns.
	MaxRows = 20_000
	// maxWeight bounds the bytes in the trees, for long names with many words.
	maxWeight = 16 << 20
	// wordWeight is what a word takes beyond its two copies: a node and a leaf's entry.
	wordWeight = 96
)

func (m *Miner) liveRows() int { return m.slots - len(m.freeSlots) - len(m.fixedRows) }

func (m *Miner) isFull() bool { return m.liveRows() >= MaxRows || m.weight >= maxWeight }

// makeRoom folds early what would probably fold at the end, and then gives up
// the families with the fewest names to a row. It gives them up whole and for
// good, because a row that came back would lack the names it had lost.
func (m *Miner) makeRoom() {
	m.capped = true
	type candidate struct {
		skeleton   string
		keysPerRow float64
	}
	candidates := make([]candidate, 0, len(m.families))
	for skeleton, f := range m.families {
		m.foldThinBelow(&f.root, f.fewWords)
		var keys, rows float64
		f.root.leaves(func(l *leaf) { keys, rows = keys+float64(l.keys), rows+1 })
		candidates = append(candidates, candidate{skeleton, keys / rows})
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.keysPerRow, b.keysPerRow), strings.Compare(a.skeleton, b.skeleton))
	})
	for _, c := range candidates {
		if m.liveRows() <= MaxRows/2 && m.weight <= maxWeight/2 {
			break
		}
		m.families[c.skeleton].root.leaves(func(l *leaf) { m.mergeLeaf(m.other(), l) })
		delete(m.families, c.skeleton)
		m.abandoned.add(xxhash.Sum64String(c.skeleton))
	}
}

// bitSet is a set of hashes in fixed space. It may claim one that was not added,
// which only sends a new family to Other.
type bitSet struct{ words *[bitSetWords]uint64 }

const bitSetWords = 1 << 18 // 2 MiB

func (s *bitSet) add(hash uint64) {
	if s.words == nil {
		s.words = new([bitSetWords]uint64)
	}
	s.words[hash/64%bitSetWords] |= 1 << (hash % 64)
}

func (s *bitSet) has(hash uint64) bool {
	return s.words != nil && s.words[hash/64%bitSetWords]&(1<<(hash%64)) != 0
}
