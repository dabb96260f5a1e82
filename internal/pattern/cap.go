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
	maxWeight = 12 << 20
	// tokenWeight is what a word or id takes beyond its two copies: a node and a leaf's entries.
	tokenWeight = 96
)

func (m *Miner) liveRows() int { return m.slots - len(m.freeSlots) - len(m.fixedRows) }

func (m *Miner) isFull() bool { return m.liveRows() >= MaxRows || m.weight >= maxWeight }

// makeRoom folds early what would probably fold at the end, and then gives up
// the families whose rows are worth least. It gives them up whole and for
// good, because a row that came back would lack the names it had lost.
func (m *Miner) makeRoom() {
	m.capped = true
	m.timesFull++
	type candidate struct {
		skeleton    string
		worthPerRow float64
	}
	candidates := make([]candidate, 0, len(m.families))
	for skeleton, f := range m.families {
		worth, rows := f.root.worthAndRows()
		if rows >= min(wordsInsteadOfFold, fewWordsBesideID) { // fewer can neither be framed nor fold
			m.frameThinBelow(&f.root, f.fewWords)
			m.foldThinBelow(&f.root, f.fewWords)
			worth, rows = f.root.worthAndRows()
		}
		candidates = append(candidates, candidate{skeleton, float64(worth) / float64(rows)})
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.worthPerRow, b.worthPerRow), strings.Compare(a.skeleton, b.skeleton))
	})
	for _, c := range candidates {
		if m.liveRows() <= MaxRows/2 && m.weight <= maxWeight/2 {
			break
		}
		m.families[c.skeleton].root.ends(m.moveToOther)
		m.lost = [][]step{anyText}
		delete(m.families, c.skeleton)
		m.abandoned.add(xxhash.Sum64String(c.skeleton))
	}
}

func (m *Miner) moveToOther(l *leaf) {
	m.joinHeads(l)
	m.moveCounts(m.other(), l)
}

var anyText = appendSteps(nil, anySymbol, sizes{0, anySize})

// loseName remembers how a name begins that goes straight to Other.
func (m *Miner) loseName(n *Name) {
	const keptBytes, mostLost = 12, 100
	if len(m.lost) == 1 && len(m.lost[0]) == len(anyText) {
		return
	}
	end := min(len(n.Text), keptBytes)
	if len(n.IDs) > 0 {
		end = min(end, n.IDs[0].Start) // later names of this shape do not come here
	}
	start := Pattern{Parts: []Part{{Text: string(n.Text[:end])}, {Class: Rest}}}
	if steps := start.steps(); len(m.lost) == mostLost {
		m.lost = [][]step{anyText}
	} else if !slices.ContainsFunc(m.lost, func(lost []step) bool { return slices.Equal(lost, steps) }) {
		m.lost = append(m.lost, steps)
	}
}

// admits reports whether a new family gets rows. Once a skeleton is refused it
// always is. When the names keep filling the miner, most new skeletons are noise,
// and only the tidy ones are worth the time to take in and give up again.
func (m *Miner) admits(skeleton []byte) bool {
	const patience = 3
	return (m.timesFull < patience || isTidy(skeleton)) && !m.abandoned.has(xxhash.Sum64(skeleton))
}

// isTidy reports whether a skeleton has few parts and at most two different separators.
func isTidy(skeleton []byte) bool {
	const maxParts = 8
	var first, second byte
	parts := 0
	for i := 0; i < len(skeleton); i++ {
		switch c := skeleton[i]; {
		case c == mark:
			parts++
			i++
		case c == '{' || c == '}' || traitsOf[c]&wordByte != 0:
		case first == 0 || c == first:
			first = c
		case second == 0 || c == second:
			second = c
		default:
			return false
		}
	}
	return parts <= maxParts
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
