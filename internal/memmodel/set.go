package memmodel

import "redisops/internal/keyspace"

// Set prices a set: Begin, Add for each member, End.
type Set struct {
	model   *Model
	count   int64
	members int64
	// integerBits is the width of the widest member, while intset holds.
	integerBits      int
	intset, listpack bool
	longest          int64
	packer           packer
}

// Begin starts a set of count members.
func (s *Set) Begin(m *Model, origin Origin, count int64) {
	most, longest := m.limitsFor(origin, SetEntries, SetValue)
	*s = Set{
		model: m, count: count, longest: longest, packer: m.newPacker(),
		intset:   origin == FromElements && !m.settings.KeepTables && count <= m.Limit(SetIntsetEntries),
		listpack: m.listpackSets && count <= most,
	}
}

// BeginTable starts a set that is a table whatever its members are.
func (s *Set) BeginTable(m *Model, count int64) { *s = Set{model: m, count: count} }

// Add counts one member.
func (s *Set) Add(member Element) {
	s.members += s.model.separateString(member.Length)
	if s.intset {
		s.intset, s.integerBits = member.IsInteger, max(s.integerBits, signedBits(member.Integer))
	}
	if s.listpack {
		s.listpack = member.Length <= s.longest
		s.packer.add(member)
	}
}

// End returns the size of the value.
func (s *Set) End() Size {
	switch m := s.model; {
	case s.intset:
		width := max(2, powerOfTwo(int64(s.integerBits))/8)
		return m.Packed(keyspace.EncodingIntset, emptyIntsetBytes+s.count*width)
	case s.listpack:
		return m.Packed(keyspace.EncodingListpack, s.packer.bytes)
	default:
		return Size{Bytes: m.table(s.count) + s.members, Encoding: keyspace.EncodingHashtable}
	}
}

// ListpackSets reports whether the server can keep a set as a listpack.
func (m *Model) ListpackSets() bool { return m.listpackSets }
