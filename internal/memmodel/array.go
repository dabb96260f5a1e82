package memmodel

import "redisops/internal/keyspace"

// An array is cut into slices of 4,096 indexes, and its directory into blocks of
// 2,048 slices. Both are the server's defaults.
const (
	arraySliceBits = 12
	arrayBlockBits = 11
)

// Array prices a sparse array: Begin, Add for each element by rising index, End.
type Array struct {
	model         *Model
	bytes, blocks int64
	// first, last and inSlice describe the slice of the latest element.
	first, last uint64
	inSlice     int64
}

// Begin starts an array.
func (a *Array) Begin(m *Model) {
	const headerBytes = 80
	*a = Array{model: m, bytes: headerBytes}
}

// Add counts an element that fits in its slot: a number or a very short string.
func (a *Array) Add(index uint64) {
	if a.inSlice == 0 || index>>(arraySliceBits+arrayBlockBits) != a.last>>(arraySliceBits+arrayBlockBits) {
		a.blocks++
	}
	if a.inSlice == 0 || index>>arraySliceBits != a.last>>arraySliceBits {
		a.endSlice()
		a.first, a.inSlice = index, 0
	}
	a.last = index
	a.inSlice++
}

// AddString counts an element that needs an allocation of its own.
func (a *Array) AddString(index uint64, length int64) {
	header := int64(2)
	if length >= 1<<15 {
		header = 8
	}
	a.bytes += a.model.alloc(header + length)
	a.Add(index)
}

func (a *Array) endSlice() {
	// A sparse slice has room for 4, 8 or 10 elements; a fuller one is a window of slots.
	switch m := a.model; {
	case a.inSlice == 0:
	case a.inSlice <= 4:
		a.bytes += m.alloc(72)
	case a.inSlice <= 8:
		a.bytes += m.alloc(112)
	case a.inSlice <= 10:
		a.bytes += m.alloc(136)
	default:
		a.bytes += m.alloc(32 + 8*powerOfTwo(int64((a.last-a.first)%(1<<arraySliceBits))+1))
	}
}

// End returns the size of the value.
func (a *Array) End() Size {
	a.endSlice()
	if top := int64(a.last >> arraySliceBits); top < 1<<arrayBlockBits {
		a.bytes += a.model.alloc(8 * powerOfTwo(top+1))
	} else {
		a.bytes += a.model.alloc(24*slotsFor(a.blocks)) + a.blocks*8<<arrayBlockBits
	}
	return Size{Bytes: a.bytes, Encoding: keyspace.EncodingSlicedArray}
}
