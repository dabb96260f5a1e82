package keyspace

import "encoding/binary"

// IsSimple reports whether text is printable ASCII without any of " \ , and ;
// so that neither JSON nor CSV has anything to escape. It looks at eight bytes at a
// time, since most names are such text, and a dump has millions.
func IsSimple(text []byte) bool {
	if len(text) < 8 {
		word := uint64('a' * everyByte)
		for _, c := range text {
			word = word<<8 | uint64(c)
		}
		return specialBytes(word) == 0
	}
	special := specialBytes(binary.LittleEndian.Uint64(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		special |= specialBytes(binary.LittleEndian.Uint64(text))
	}
	return special == 0
}

const everyByte = 0x0101010101010101

// specialBytes is 0 if all eight bytes are simple. Each term leaves the top bit of
// a simple byte clear, and only a byte that is not simple carries into the next.
func specialBytes(word uint64) uint64 {
	return ((word - ' '*everyByte) | (word + everyByte) |
		(word ^ '"'*everyByte - everyByte) | (word ^ '\\'*everyByte - everyByte) |
		(word ^ ','*everyByte - everyByte) | (word ^ ';'*everyByte - everyByte)) & (0x80 * everyByte)
}
