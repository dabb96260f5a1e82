package rdbparse

import "slices"

// An LZF stream is a run of instructions, told apart by their first byte:
//
//	000LLLLL                    copy the next L+1 bytes
//	LLLDDDDD DDDDDDDD           repeat L+2 bytes from D+1 bytes back
//	111DDDDD LLLLLLLL DDDDDDDD  repeat L+9 bytes from D+1 bytes back
const (
	lzfFirstRepeat = 1 << 5
	lzfLongRepeat  = 7
	// lzfBestRatio is the longest repeat over the size of its instruction.
	lzfBestRatio = (255 + 9) / 3
)

// appendLZF unpacks all of packed onto dst, and reports whether that gave
// exactly length bytes.
func appendLZF(dst, packed []byte, length int64) ([]byte, bool) {
	start := len(dst)
	dst, rest := unpackLZF(dst, packed, length)
	return dst, len(rest) == 0 && int64(len(dst)-start) == length
}

// lzfStart fills dst with the first bytes of a stream, of which packed may be
// only the beginning.
func lzfStart(dst, packed []byte) bool {
	unpacked, _ := unpackLZF(dst[:0], packed, int64(len(dst)))
	return copy(dst, unpacked) == len(dst)
}

// unpackLZF appends at most limit bytes to dst. It returns the instructions that
// it did not carry out in full, because of the limit or because they are faulty.
//
// Most instructions are short, so it copies a fixed stride, which needs no call,
// and lets the next instruction overwrite the excess.
func unpackLZF(dst, packed []byte, limit int64) (unpacked, rest []byte) {
	const literalStride, repeatStride = lzfFirstRepeat, 16
	start, at := len(dst), len(dst)
	end := start + int(min(limit, int64(len(packed))*lzfBestRatio))
	dst = slices.Grow(dst, end-start+literalStride)[:end+literalStride]
	for len(packed) > 1 {
		control := int(packed[0])
		if control < lzfFirstRepeat {
			if len(packed) > literalStride {
				copy32(dst[at:], packed[1:])
			} else {
				copy(dst[at:], packed[1:])
			}
			n := min(control+1, len(packed)-1, end-at)
			if at += n; n <= control {
				break
			}
			packed = packed[1+n:]
			continue
		}
		length, size := control>>5+2, 2
		if control>>5 == lzfLongRepeat {
			length, size = length+int(packed[1]), 3
		}
		if size > len(packed) {
			break
		}
		distance := 1 + (control%lzfFirstRepeat<<8 | int(packed[size-1]))
		if distance > at-start {
			break
		}
		from, stop := at-distance, min(at+length, end)
		if distance >= max(length, repeatStride) {
			for to := at; to < stop; to += repeatStride {
				*(*[repeatStride]byte)(dst[to:]) = [repeatStride]byte(dst[to-distance:])
			}
		} else {
			// The repeat may overlap what it writes; then each round doubles what there is to copy.
			for to := at; to < stop; {
				to += copy(dst[to:stop], dst[from:to])
			}
		}
		whole := stop == at+length
		if at = stop; !whole {
			break
		}
		packed = packed[size:]
	}
	return dst[:at], packed
}
