package memmodel

import "redisops/internal/keyspace"

// Set prices a set: Begin, Add for each member, End.
type Set struct {
	model *Model
	count int64
	// members is the cost of the members in a table, and rounding what that leaves out.
	members, rounding int64
	// integerBits is the width of the widest member, while all are integers.
	integerBits int
	// integers holds while the set could be an intset, and intsetFits if the limit allows one.
	integers, intsetFits bool
	packing              packing
}

// Begin starts a set of count members.
func (s *Set) Begin(m *Model, origin Origin, count int64) {
	*s = Set{model: m, count: count, packing: m.newPacking(origin, count, SetEntries, SetValue)}
	s.intsetFits = count <= m.Limit(SetIntsetEntries)
	s.integers = origin == FromElements && !m.settings.KeepTables && (s.intsetFits || count <= mostAdvisedEntries)
	s.packing.open = s.packing.open && m.listpackSets
}

// BeginTable starts a set that is a table whatever its members are.
func (s *Set) BeginTable(m *Model, count int64) { *s = Set{model: m, count: count} }

// Add counts one member.
func (s *Set) Add(member Element) {
	s.members += s.model.separateString(member.Length)
	s.rounding += s.model.stringRounding(member.Length)
	if s.integers {
		s.integers, s.integerBits = member.IsInteger, max(s.integerBits, signedBits(member.Integer))
	}
	if s.packing.takes(member.Length) {
		s.packing.add(member)
	}
}

// End returns the size of the value.
func (s *Set) End() Size {
	switch m := s.model; {
	case s.integers && s.intsetFits:
		return s.intset()
	case s.packing.fits():
		return m.Packed(keyspace.EncodingListpack, s.packing.bytes)
	default:
		// Sets lost their entries' values when they gained listpacks.
		uncounted := s.rounding + m.tableUncounted(s.count, m.listpackSets)
		return Size{Bytes: m.table(s.count) + s.members, Uncounted: uncounted, Encoding: keyspace.EncodingHashtable}
	}
}

func (s *Set) intset() Size {
	width := max(2, powerOfTwo(int64(s.integerBits))/8)
	return s.model.Packed(keyspace.EncodingIntset, emptyIntsetBytes+s.count*width)
}

// Compaction is what higher limits would save on the value whose size End returned.
func (s *Set) Compaction(size Size) keyspace.Compaction {
	switch {
	case size.Encoding != keyspace.EncodingHashtable:
		return keyspace.Compaction{}
	case s.integers:
		saved := size.Allocated() - s.intset().Allocated()
		return keyspace.Compaction{Saved: int32(saved), Into: keyspace.EncodingIntset, EntriesBits: bitsFor(s.count)}
	}
	return s.packing.compaction(s.model, size, s.count, keyspace.EncodingListpack)
}

// ListpackSets reports whether the server can keep a set as a listpack.
func (m *Model) ListpackSets() bool { return m.listpackSets }
