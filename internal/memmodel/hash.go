package memmodel

import "redisops/internal/keyspace"

// Hash prices a hash: Begin or BeginExpiring, Add for each field, End. It may be
// reused, and then allocates nothing.
type Hash struct {
	model  *Model
	origin Origin
	count  int64
	// pairs is the cost of the fields and values in a table, and rounding what that leaves out.
	pairs, rounding int64
	// expiring says that the hash was saved in a form with field expiry.
	expiring bool
	// overflowed says that a field or value was too long; fitted counts the pairs before that one.
	overflowed bool
	fitted     int64
	packing    packing
	index      expiryIndex
}

// Begin starts a hash of count fields, none of which expires.
func (h *Hash) Begin(m *Model, origin Origin, count int64) {
	h.index.reset()
	h.model, h.origin, h.count, h.packing = m, origin, count, m.newPacking(origin, count, HashEntries, HashValue)
	h.pairs, h.rounding, h.fitted, h.expiring, h.overflowed = 0, 0, 0, false, false
}

// BeginExpiring starts a hash that was saved with field expiry.
func (h *Hash) BeginExpiring(m *Model, origin Origin, count int64) {
	h.Begin(m, origin, count)
	h.expiring, h.packing.open = true, h.packing.open && m.ExpiringListpacks()
}

// ExpiringListpacks reports whether a hash with field expiry can be a listpack.
func (m *Model) ExpiringListpacks() bool { return m.expiringListpackBytes > 0 }

// Add counts one field. Its expiry is Unix time in milliseconds, or 0 for none.
func (h *Hash) Add(field, value Element, expiresAt int64) {
	pair, rounding := h.model.pair(field.Length, value.Length, expiresAt != 0)
	h.pairs += pair
	h.rounding += rounding
	if expiresAt != 0 && h.model.countsExpiryIndex {
		h.index.add(expiresAt)
	}
	if !h.packing.takes(max(field.Length, value.Length)) {
		return
	}
	h.packing.add(field)
	h.packing.add(value)
	if h.expiring {
		h.packing.add(IntegerElement(expiresAt))
	}
	if h.packing.fits() {
		h.fitted++
	} else {
		h.overflowed = h.packing.countFits
	}
}

// End returns the size of the value.
func (h *Hash) End() Size {
	m := h.model
	if h.packing.fits() {
		return m.Packed(h.packedEncoding(), h.packing.bytes)
	}
	index, estimated := h.index.size(m)
	size := Size{Bytes: m.tableHashBytes + h.table() + h.pairs + index, Encoding: keyspace.EncodingHashtable, Estimated: estimated}
	size.Uncounted = h.rounding + m.tableUncounted(h.count, m.pairs == pairInEntry)
	if m.pairs == pairInEntry {
		const tableMetadataBytes = 8
		size.Uncounted += tableMetadataBytes
	}
	return size
}

// Compaction is what higher limits would save on the value whose size End returned.
func (h *Hash) Compaction(size Size) keyspace.Compaction {
	return h.packing.compaction(h.model, size, h.count, h.packedEncoding())
}

func (h *Hash) packedEncoding() keyspace.Encoding {
	if h.expiring {
		return keyspace.EncodingListpackEx
	}
	return h.model.Packing()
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

// pair is the cost of a field and its value in a table, and the rounding that this leaves out.
func (m *Model) pair(field, value int64, expires bool) (bytes, rounding int64) {
	var expiry int64
	if expires {
		expiry = m.fieldExpiryBytes
	}
	switch m.pairs {
	case pairOfStrings:
		return m.separateString(field) + m.separateString(value), 0
	case pairWithTaggedField:
		request := stringRequest(field)
		if field >= 1<<8 && field < 1<<16 {
			request -= 2 // the header has no capacity, only a length
		}
		return m.alloc(request+expiry) + m.separateString(value), 0
	default:
		return m.entry(field, value, expiry)
	}
}

func (m *Model) entry(field, value, expiry int64) (bytes, rounding int64) {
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
		return request + separate, m.rounding(request)
	}
	return m.alloc(request) + separate, 0
}
