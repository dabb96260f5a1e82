package memmodel

import (
	"encoding/binary"
	"slices"
)

const (
	// vectorFields is the most fields that the index keeps in one sorted vector.
	vectorFields = 127
	// windowMS is the span of expiry times that share a vector, and spanMS the
	// finest that a crowded window is split into.
	windowMS, spanMS = 8192, 16
	// indexedFields bounds our memory to 8 MiB. The cost of further fields is extrapolated.
	indexedFields = 1 << 20
)

// expiryIndex prices Valkey's index over the expiring fields of a hash: one
// vector, or a radix tree of time windows that each hold a vector or a table.
type expiryIndex struct {
	times  []int64
	fields int64
	tree   radixTree
}

func (x *expiryIndex) reset() { x.times, x.fields = x.times[:0], 0 }

func (x *expiryIndex) add(expiresAt int64) {
	if x.fields++; x.fields <= indexedFields {
		x.times = append(x.times, expiresAt)
	}
}

func (x *expiryIndex) size(m *Model) (bytes int64, estimated bool) {
	if x.fields <= vectorFields {
		return m.fieldVector(x.fields), false
	}
	slices.Sort(x.times)
	x.tree.begin(m)
	for rest := x.times; len(rest) > 0; {
		end, count := rest[0]&^(windowMS-1)+windowMS, 1
		for count < len(rest) && rest[count] < end {
			count++
		}
		var key [8]byte
		binary.BigEndian.PutUint64(key[:], uint64(end))
		x.tree.add(key[:])
		switch fields := int64(count); {
		case fields <= vectorFields:
			bytes += m.fieldVector(fields)
		case rest[0]/spanMS == rest[count-1]/spanMS:
			bytes += m.grownTable(fields)
		default:
			// How the window was split depends on the order of arrival.
			const bytesPerField = 10
			bytes, estimated = bytes+bytesPerField*fields, true
		}
		rest = rest[count:]
	}
	bytes += x.tree.end()
	if x.fields > indexedFields {
		return int64(float64(bytes) * float64(x.fields) / indexedFields), true
	}
	return bytes, estimated
}

func (m *Model) fieldVector(fields int64) int64 {
	if fields < 2 {
		return 0 // a lone field is held in the pointer itself
	}
	return m.alloc(8 + 8*fields)
}
