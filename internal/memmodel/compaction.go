package memmodel

import (
	"math/bits"

	"redisops/internal/keyspace"
)

// Every command on a listpack walks it, so no advice goes beyond these limits.
const (
	mostAdvisedEntries = 2048
	longestAdvised     = 1024
)

// packing follows a collection as a listpack: while the server would keep it as
// one, and on from there for as long as higher limits could be advised.
type packing struct {
	packer
	// open holds while the collection could be packed.
	open bool
	// The packer has the entries whose number, counted in seen, has no bit of skipped.
	seen, skipped int64
	// longest is the length of the longest element so far.
	longest int64
	// countFits and lengthLimit are by the server's own limits.
	countFits   bool
	lengthLimit int64
}

func (m *Model) newPacking(origin Origin, count int64, entries, value Limit) packing {
	most, longest := m.limitsFor(origin, entries, value)
	p := packing{
		packer: m.newPacker(), open: count <= max(most, mostAdvisedEntries), countFits: count <= most, lengthLimit: longest,
	}
	// A size that serves only for a saving rests on a sample, which keeps reading fast.
	const leastSampled, sampleOneIn = 128, 16
	if !p.countFits && count > leastSampled {
		p.skipped = sampleOneIn - 1
	}
	return p
}

// takes notes an entry by its longest element, and reports whether the packer is to be given it.
func (p *packing) takes(length int64) bool {
	p.longest = max(p.longest, length)
	p.seen++
	return p.open && p.seen&p.skipped == 0
}

// fits reports whether the server keeps the elements so far packed.
func (p *packing) fits() bool { return p.open && p.countFits && p.longest <= p.lengthLimit }

// compaction compares a value in table form with its packing.
func (p *packing) compaction(m *Model, table Size, count int64, into keyspace.Encoding) keyspace.Compaction {
	if !p.open || p.fits() || p.longest > max(p.lengthLimit, longestAdvised) || p.seen != count {
		return keyspace.Compaction{}
	}
	bytes := p.bytes
	if p.skipped > 0 {
		empty := m.newPacker().bytes
		bytes = empty + (bytes-empty)*count/(count/(p.skipped+1))
	}
	c := keyspace.Compaction{Saved: int32(table.Allocated() - m.Packed(into, bytes).Allocated()), Into: into}
	if !p.countFits {
		c.EntriesBits = bitsFor(count)
	}
	if p.longest > p.lengthLimit {
		c.LengthBits = bitsFor(p.longest)
	}
	return c
}

func bitsFor(n int64) uint8 { return uint8(bits.Len64(uint64(max(n, 2) - 1))) }

// Compressed is what a string key would save if its value were only so long.
func (m *Model) Compressed(nameLength int64, whole Size, length int64, expires bool) keyspace.Compaction {
	saved := whole.Allocated() - m.String(nameLength, Element{Length: length}, expires).Allocated()
	return keyspace.Compaction{Saved: int32(min(max(saved, 0), 1<<30)), Into: keyspace.EncodingRaw}
}

// LimitNames names the settings that bound the entries of a packed value, and their length.
// An intset has none for the length.
func LimitNames(t keyspace.Type, into keyspace.Encoding) (entries, length string) {
	packing := "-max-listpack-"
	switch into {
	case keyspace.EncodingIntset:
		return SetIntsetEntries.String(), ""
	case keyspace.EncodingZiplist:
		packing = "-max-ziplist-"
	}
	return t.String() + packing + "entries", t.String() + packing + "value"
}
