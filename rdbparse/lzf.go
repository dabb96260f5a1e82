package rdbparse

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
	return len(unpacked) == len(dst)
}

// unpackLZF appends at most limit bytes to dst. It returns the instructions that
// it did not carry out in full, because of the limit or because they are faulty.
func unpackLZF(dst, packed []byte, limit int64) (unpacked, rest []byte) {
	start := len(dst)
	for len(packed) > 1 {
		control, room := int(packed[0]), int(min(limit-int64(len(dst)-start), 1<<10))
		if control < lzfFirstRepeat {
			n := min(control+1, len(packed)-1, room)
			if dst = append(dst, packed[1:1+n]...); n <= control {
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
		from := len(dst) - (control%lzfFirstRepeat<<8 | int(packed[size-1])) - 1
		if from < start {
			break
		}
		// A repeat may overlap what it writes; then each round doubles what there is to copy.
		for end := len(dst) + min(length, room); len(dst) < end; {
			dst = append(dst, dst[from:min(len(dst), from+end-len(dst))]...)
		}
		if length > room {
			break
		}
		packed = packed[size:]
	}
	return dst, packed
}
