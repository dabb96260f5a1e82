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
	packed  bool
	longest int64
	packer  packer
}

// Begin starts a sorted set of count members.
func (s *SortedSet) Begin(m *Model, origin Origin, count int64) {
	most, longest := m.limitsFor(origin, SortedSetEntries, SortedSetValue)
	*s = SortedSet{model: m, origin: origin, count: count, packed: count <= most, longest: longest, packer: m.newPacker()}
}

// Add counts one member.
func (s *SortedSet) Add(member Element, score float64) {
	var text Element
	if s.packed {
		text = s.model.scoreElement(score)
	}
	s.AddPacked(member, text)
}

// AddPacked counts one member whose score is already text.
func (s *SortedSet) AddPacked(member, score Element) {
	if uint64(member.Length) < tabulated {
		s.nodes += s.model.memberCosts[member.Length]
	} else {
		s.nodes += s.model.computeMember(member.Length)
	}
	if s.packed {
		s.packed = member.Length <= s.longest
		s.packer.add(member)
		s.packer.add(score)
	}
}

// End returns the size of the value.
func (s *SortedSet) End() Size {
	m := s.model
	if s.packed {
		return m.Packed(m.Packing(), s.packer.bytes)
	}
	table := m.table(s.count)
	if s.origin == FromPacked && !m.sortedSetConversionPresizes {
		table = m.grownTable(s.count)
	}
	return Size{Bytes: m.skiplistBytes + table + int64(math.Round(s.nodes)), Encoding: keyspace.EncodingSkiplist}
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
