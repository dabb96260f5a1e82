package memmodel

import (
	"math"

	"redisops/internal/keyspace"
)

// SortedSet prices a sorted set: Begin, Add or AddPacked for each member, End.
type SortedSet struct {
	model   *Model
	origin  Origin
	count   int64
	nodes   float64
	packing packing
	// fractions counts the scores of a skiplist that are not whole, and fraction is a recent one's text.
	fractions int
	fraction  Element
}

// Begin starts a sorted set of count members.
func (s *SortedSet) Begin(m *Model, origin Origin, count int64) {
	*s = SortedSet{model: m, origin: origin, count: count, packing: m.newPacking(origin, count, SortedSetEntries, SortedSetValue)}
}

// Add counts one member.
func (s *SortedSet) Add(member Element, score float64) {
	s.addNode(member.Length)
	if s.packing.takes(member.Length) {
		s.packing.add(member)
		s.packing.add(s.scoreText(score))
	}
}

// scoreText lets some fractions stand for the rest where only a saving is at
// stake, since writing them as text is slow.
func (s *SortedSet) scoreText(score float64) Element {
	const sampleOneIn = 16
	if s.packing.fits() || score == math.Trunc(score) {
		return s.model.scoreElement(score)
	}
	if s.fractions%sampleOneIn == 0 {
		s.fraction = s.model.scoreElement(score)
	}
	s.fractions++
	return s.fraction
}

// AddPacked counts one member whose score is already text.
func (s *SortedSet) AddPacked(member, score Element) {
	s.addNode(member.Length)
	if s.packing.takes(member.Length) {
		s.packing.add(member)
		s.packing.add(score)
	}
}

func (s *SortedSet) addNode(length int64) {
	if uint64(length) < tabulated {
		s.nodes += s.model.memberCosts[length]
	} else {
		s.nodes += s.model.computeMember(length)
	}
}

// End returns the size of the value.
func (s *SortedSet) End() Size {
	m := s.model
	if s.packing.fits() {
		return m.Packed(m.Packing(), s.packing.bytes)
	}
	table := m.table(s.count)
	if s.origin == FromPacked && !m.sortedSetConversionPresizes {
		table = m.grownTable(s.count)
	}
	return Size{
		Bytes: m.skiplistBytes + table + int64(math.Round(s.nodes)), Encoding: keyspace.EncodingSkiplist,
		Uncounted: m.skiplistUncounted + m.tableUncounted(s.count, m.memberInNode),
	}
}

// Compaction is what higher limits would save on the value whose size End returned.
func (s *SortedSet) Compaction(size Size) keyspace.Compaction {
	return s.packing.compaction(s.model, size, s.count, s.model.Packing())
}

// computeMember is the expected cost of a member and its skiplist node. The
// node's height is random: each further level has a chance of one in four.
func (m *Model) computeMember(length int64) float64 {
	// Taller nodes are too rare to move the mean by a thousandth of a byte.
	const levelBytes, levels = 16, 10
	node, expected := m.skiplistNodeBytes, 0.0
	if m.memberInNode {
		node += stringRequest(length)
	} else {
		expected = float64(m.computeString(length))
	}
	chance := 0.75
	for range levels {
		node += levelBytes
		expected += chance * float64(m.alloc(node))
		chance /= 4
	}
	return expected + chance/0.75*float64(m.alloc(node+levelBytes))
}
