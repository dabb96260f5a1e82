package memmodel

import "math"

const (
	dictEntryBytes = 24
	dictLinkBytes  = 16
	dictSlotBytes  = 8
	dictMinSlots   = 4

	bucketBytes   = 64
	bucketEntries = 7
)

// table is the cost of a hash table that was sized for its entries beforehand.
func (m *Model) table(entries int64) int64 {
	if m.bucketTables {
		return m.tableBytes + bucketArray(bucketsFor(entries), entries)
	}
	return m.dict(slotsFor(entries), entries)
}

// dict is the cost of a chained table. The server charges a whole entry for each
// element, even where the real one is smaller.
func (m *Model) dict(slots, entries int64) int64 {
	return m.tableBytes + dictSlotBytes*slots + dictEntryBytes*entries
}

// tableUncounted is what a table takes beyond [Model.table]. If bare, its entries
// hold no value: each is a link, and the last of a chain needs none.
func (m *Model) tableUncounted(entries int64, bare bool) int64 {
	switch {
	case m.bucketTables:
		return 0
	case bare:
		return m.rounding(m.tableBytes) + links(entries) - dictEntryBytes*entries
	default:
		return m.rounding(m.tableBytes) + m.rounding(dictEntryBytes)*entries
	}
}

func links(entries int64) int64 {
	return int64(dictLinkBytes * (float64(entries) - occupiedSlots(slotsFor(entries), entries)))
}

func slotsFor(entries int64) int64 { return max(dictMinSlots, powerOfTwo(entries)) }

// dictGrowth replays, on counters alone, how a chained table grows while it is
// loaded. A table that ends in mid-rehash keeps both slot arrays until commands
// touch it, and both are counted.
type dictGrowth struct {
	slots, oldSlots, entries int64
	// unmoved is the expected number of occupied old slots. Each add moves one.
	unmoved float64
}

func (d *dictGrowth) reserve(entries int64) {
	slots := slotsFor(entries)
	if d.oldSlots > 0 || slots <= d.slots {
		return
	}
	if d.entries > 0 {
		d.oldSlots, d.unmoved = d.slots, occupiedSlots(d.slots, d.entries)
	}
	d.slots = slots
}

func (d *dictGrowth) add(count int64) {
	for range count {
		if d.oldSlots > 0 {
			if d.unmoved--; d.unmoved < 0.5 {
				d.oldSlots = 0
			}
		}
		if d.entries >= d.slots {
			d.reserve(d.entries + 1)
		}
		d.entries++
	}
}

// occupiedSlots is the expected number of slots that hold at least one entry.
func occupiedSlots(slots, entries int64) float64 {
	return float64(slots) * (1 - power(1-1/float64(slots), entries))
}

// power is several times as fast as math.Pow for the small exponents of most tables.
func power(base float64, exponent int64) float64 {
	result := 1.0
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}

// grownTable is the cost of a table that began empty and grew with each entry.
func (m *Model) grownTable(entries int64) int64 {
	if m.bucketTables {
		growth := bucketGrowth{buckets: 1}
		growth.add(entries)
		return m.tableBytes + growth.bytes()
	}
	var growth dictGrowth
	growth.add(entries)
	return m.dict(growth.slots+growth.oldSlots, entries)
}

// bucketsFor is the number of buckets that a table reserves for its entries.
func bucketsFor(entries int64) int64 { return powerOfTwo((5*entries + 31) / 32) }

func bucketArray(buckets, entries int64) int64 {
	return int64(math.Round(bucketBytes * (float64(buckets) + overflowBuckets(buckets, entries))))
}

// overflowBuckets is the expected number of buckets chained to full ones. The
// real number depends on the server's random hash seed.
func overflowBuckets(buckets, entries int64) float64 {
	// A full bucket gives up its last place for the link to the next.
	chained := func(load int64) float64 { return float64((load - 2) / (bucketEntries - 1)) }
	if entries <= bucketEntries {
		return 0
	}
	if buckets == 1 {
		return chained(entries)
	}
	// A bucket's load is binomial with a mean of at most 7; past 40 nothing is left to add.
	odds := 1 / float64(buckets-1)
	probability, expected := power(1-1/float64(buckets), entries), 0.0
	for load := int64(1); load <= min(entries, 40); load++ {
		probability *= float64(entries-load+1) / float64(load) * odds
		if load > bucketEntries {
			expected += probability * chained(load)
		}
	}
	return expected * float64(buckets)
}

// bucketGrowth is [dictGrowth] for a bucket table, where each add moves one old bucket.
type bucketGrowth struct {
	buckets, entries              int64
	oldBuckets, oldEntries, moved int64
}

func (b *bucketGrowth) resize(buckets int64) {
	if b.oldBuckets == 0 && buckets > b.buckets {
		b.oldBuckets, b.oldEntries, b.moved, b.buckets = b.buckets, b.entries, 0, buckets
	}
}

func (b *bucketGrowth) add(count int64) {
	for range count {
		if b.moved++; b.moved >= b.oldBuckets {
			b.oldBuckets = 0
		}
		if b.entries >= bucketEntries*b.buckets {
			b.resize(2 * b.buckets)
		}
		b.entries++
	}
}

func (b *bucketGrowth) bytes() int64 {
	if b.oldBuckets == 0 {
		return bucketArray(b.buckets, b.entries)
	}
	unmoved := 1 - float64(b.moved)/float64(b.oldBuckets)
	old := float64(b.oldBuckets) + unmoved*overflowBuckets(b.oldBuckets, b.oldEntries)
	return bucketArray(b.buckets, b.entries-int64(unmoved*float64(b.oldEntries))) + int64(bucketBytes*old)
}

// KeyspaceTables is the memory of the two tables that index one database, or one
// cluster slot, after loading: only the part that no key's own size includes.
func (m *Model) KeyspaceTables(keys, expiring int64) (keyTable, expiryTable int64) {
	keyTable, expiryTable = m.keyspaceTable(keys), m.keyspaceTable(expiring)
	if !m.nameInObject {
		keyTable -= dictEntryBytes * keys // each key's own size has its entry
	}
	if m.settings.Cluster {
		keyTable += m.slotStatsBytes
	}
	return keyTable, expiryTable
}

func (m *Model) keyspaceTable(entries int64) int64 {
	slots := slotsFor(entries)
	switch {
	case entries == 0:
		return 0
	case m.bucketTables:
		return m.table(entries)
	case m.nameInObject:
		return m.dict(slots, 0) + links(entries)
	default:
		return m.dict(slots, 0) + m.alloc(dictEntryBytes)*entries
	}
}
