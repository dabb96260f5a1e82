package memmodel

import "redisops/internal/keyspace"

// Hash prices a hash: Begin or BeginExpiring, Add for each field, End. It may be
// reused, and then allocates nothing.
type Hash struct {
	model  *Model
	origin Origin
	count  int64
	pairs  int64
	// expiring says that the hash was saved in a form with field expiry.
	expiring bool
	// packed holds until a field or value is too long; fitted counts the pairs before that one.
	packed, overflowed bool
	fitted, longest    int64
	packer             packer
	index              expiryIndex
}

// Begin starts a hash of count fields, none of which expires.
func (h *Hash) Begin(m *Model, origin Origin, count int64) {
	most, longest := m.limitsFor(origin, HashEntries, HashValue)
	h.index.reset()
	h.model, h.origin, h.count, h.longest, h.packer = m, origin, count, longest, m.newPacker()
	h.pairs, h.fitted, h.expiring, h.packed, h.overflowed = 0, 0, false, count <= most, false
}

// BeginExpiring starts a hash that was saved with field expiry.
func (h *Hash) BeginExpiring(m *Model, origin Origin, count int64) {
	h.Begin(m, origin, count)
	h.expiring, h.packed = true, h.packed && m.ExpiringListpacks()
}

// ExpiringListpacks reports whether a hash with field expiry can be a listpack.
func (m *Model) ExpiringListpacks() bool { return m.expiringListpackBytes > 0 }

// Add counts one field. Its expiry is Unix time in milliseconds, or 0 for none.
func (h *Hash) Add(field, value Element, expiresAt int64) {
	h.pairs += h.model.pair(field.Length, value.Length, expiresAt != 0)
	if expiresAt != 0 && h.model.countsExpiryIndex {
		h.index.add(expiresAt)
	}
	if !h.packed {
		return
	}
	if field.Length > h.longest || value.Length > h.longest {
		h.packed, h.overflowed = false, true
		return
	}
	h.fitted++
	h.packer.add(field)
	h.packer.add(value)
	if h.expiring {
		h.packer.add(IntegerElement(expiresAt))
	}
}

// End returns the size of the value.
func (h *Hash) End() Size {
	m := h.model
	switch {
	case h.packed && h.expiring:
		return m.Packed(keyspace.EncodingListpackEx, h.packer.bytes)
	case h.packed:
		return m.Packed(m.Packing(), h.packer.bytes)
	}
	index, estimated := h.index.size(m)
	return Size{Bytes: m.tableHashBytes + h.table() + h.pairs + index, Encoding: keyspace.EncodingHashtable, Estimated: estimated}
}

func (h *Hash) table() int64 {
	switch m := h.model; {
	case h.overflowed && m.bucketTables:
		return h.bucketsAfterOverflow()
	case h.overflowed:
		return h.dictAfterOverflow()
	case h.origin == FromPacked && !m.hashConversionPresizes,
		h.origin == FromElements && h.expiring && !m.bucketTables:
		return m.grownTable(h.count)
	default:
		return m.table(h.count)
	}
}

// dictAfterOverflow replays the load of a hash that began as a listpack and
// moved into a table at its first over-long field or value.
func (h *Hash) dictAfterOverflow() int64 {
	m := h.model
	var growth dictGrowth
	if m.hashConversionPresizes {
		growth.reserve(h.fitted)
	}
	growth.add(h.fitted)
	if !h.expiring {
		growth.add(1)
	}
	if rest := h.count - h.fitted - 1; m.presizeForWholeHash {
		growth.reserve(h.count)
	} else if rest > dictMinSlots {
		growth.reserve(rest)
	}
	growth.add(h.count - growth.entries)
	return m.dict(growth.slots+growth.oldSlots, h.count)
}

// bucketsAfterOverflow is [Hash.dictAfterOverflow] for a bucket table.
func (h *Hash) bucketsAfterOverflow() int64 {
	growth := bucketGrowth{buckets: bucketsFor(h.fitted), entries: h.fitted}
	growth.add(1)
	rest := h.count - growth.entries
	if rest >= growth.entries {
		growth.resize(bucketsFor(rest))
	}
	growth.add(rest)
	return h.model.tableBytes + growth.bytes()
}

// pair is the cost of a field and its value in a table.
func (m *Model) pair(field, value int64, expires bool) int64 {
	var expiry int64
	if expires {
		expiry = m.fieldExpiryBytes
	}
	switch m.pairs {
	case pairOfStrings:
		return m.separateString(field) + m.separateString(value)
	case pairWithTaggedField:
		request := stringRequest(field)
		if field >= 1<<8 && field < 1<<16 {
			request -= 2 // the header has no capacity, only a length
		}
		return m.alloc(request+expiry) + m.separateString(value)
	default:
		return m.entry(field, value, expiry)
	}
}

func (m *Model) entry(field, value, expiry int64) int64 {
	const largestEntry, pointerBytes = 128, 8
	// Flags for an expiry or a separate value need a header of at least three bytes.
	flagged := max(stringRequest(field), field+4)
	request, separate := stringRequest(field)+value+4, int64(0)
	if expiry > 0 {
		request = expiry + flagged + value + 4
	}
	if request > largestEntry {
		request, separate = expiry+pointerBytes+flagged, m.separateString(value)
	}
	if m.pairsUnrounded {
		return request + separate
	}
	return m.alloc(request) + separate
}
