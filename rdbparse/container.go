package rdbparse

import (
	"encoding/binary"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// containerFormat is a way of packing entries into one string:
//
//	listpack  u32 size, u16 count, entries, FF
//	ziplist   u32 size, u32 offset of the last entry, u16 count, entries, FF
//	zipmap    u8 count, entries, FF
type containerFormat uint8

const (
	listpack containerFormat = iota
	ziplist
	zipmap
)

const (
	containerEnd = 0xFF
	// uncountedEntries stands for any count that does not fit in the header.
	uncountedEntries = 0xFFFF
	// wideLength begins a five-byte length in a ziplist or zipmap.
	wideLength = 0xFE
)

func (f containerFormat) headerBytes() int { return [...]int{listpack: 6, ziplist: 10, zipmap: 1}[f] }

func (f containerFormat) encoding() keyspace.Encoding {
	if f == listpack {
		return keyspace.EncodingListpack
	}
	return keyspace.EncodingZiplist
}

// containerEntries walks the entries of a container in memory. A faulty one is an error of in.
type containerEntries struct {
	in     *input
	format containerFormat
	rest   []byte
	// atValue says that a zipmap's next entry is a value.
	atValue bool
	// lastText is the latest entry that was not stored as an integer.
	lastText []byte
}

func (c *containerEntries) more() bool {
	return c.in.ok() && (len(c.rest) != 1 || c.rest[0] != containerEnd)
}

// next returns what the cost of the next entry depends on.
func (c *containerEntries) next() memmodel.Element {
	switch c.format {
	case listpack:
		return c.nextInListpack()
	case ziplist:
		return c.nextInZiplist()
	default:
		return c.nextInZipmap()
	}
}

// take gives eight zeros after a fault, which is enough for any fixed field.
func (c *containerEntries) take(n int64) []byte {
	if n >= int64(len(c.rest)) { // the end mark must remain
		c.in.damaged("an entry that runs past the end of its container")
		c.rest = nil
		return make([]byte, 8)
	}
	data := c.rest[:n]
	c.rest = c.rest[n:]
	return data
}

func (c *containerEntries) byte() int64 { return int64(c.take(1)[0]) }

func (c *containerEntries) text(length int64) memmodel.Element {
	c.lastText = c.take(length)
	return memmodel.ElementOf(c.lastText)
}

func (c *containerEntries) integer(width int64) memmodel.Element {
	return memmodel.IntegerElement(littleEndianSigned(c.take(width)))
}

func littleEndianSigned(data []byte) int64 {
	var word [8]byte
	copy(word[8-len(data):], data)
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*len(data))
}

// nextInListpack reads an entry and then its size, seven bits to a byte:
//
//	00-7F  the integer itself          E0-EF  text; 12-bit length
//	80-BF  text; 6-bit length          F0     text; u32 length
//	C0-DF  13-bit integer              F1-F4  integer of 2, 3, 4 or 8 bytes
func (c *containerEntries) nextInListpack() (element memmodel.Element) {
	before := len(c.rest)
	switch first := c.byte(); {
	case first < 0x80:
		element = memmodel.IntegerElement(first)
	case first < 0xC0:
		element = c.text(first & 0x3F)
	case first < 0xE0:
		element = memmodel.IntegerElement((first<<8 | c.byte()) << 51 >> 51)
	case first < 0xF0:
		element = c.text(first&0x0F<<8 | c.byte())
	case first == 0xF0:
		element = c.text(int64(binary.LittleEndian.Uint32(c.take(4))))
	case first <= 0xF4:
		element = c.integer([...]int64{2, 3, 4, 8}[first-0xF1])
	default:
		c.in.damaged("a listpack entry of kind %#02x", first)
	}
	sizeBytes := int64(1)
	for size := before - len(c.rest); size >= 1<<7; size >>= 7 {
		sizeBytes++
	}
	// Before Redis 8.8 a size of all ones, such as 16383, has a leading zero byte.
	if len(c.rest) > 0 && c.rest[0] == 0 {
		sizeBytes++
	}
	c.take(sizeBytes)
	return element
}

// nextInZiplist reads the size of the entry before, and then an entry:
//
//	00-3F  text; 6-bit length          FE C0 F0 D0 E0  integer of 1, 2, 3, 4 or 8 bytes
//	40-7F  text; 14-bit length         F1-FD           the integers 0 to 12
//	80     text; big-endian u32 length
func (c *containerEntries) nextInZiplist() memmodel.Element {
	c.shortOrWideLength()
	switch first := c.byte(); {
	case first < 0x40:
		return c.text(first)
	case first < 0x80:
		return c.text(first&0x3F<<8 | c.byte())
	case first == 0x80:
		return c.text(int64(binary.BigEndian.Uint32(c.take(4))))
	case first == 0xFE:
		return c.integer(1)
	case first == 0xC0:
		return c.integer(2)
	case first == 0xF0:
		return c.integer(3)
	case first == 0xD0:
		return c.integer(4)
	case first == 0xE0:
		return c.integer(8)
	case first > 0xF0 && first < 0xFE:
		return memmodel.IntegerElement(first - 0xF1)
	default:
		c.in.damaged("a ziplist entry of kind %#02x", first)
		return memmodel.Element{}
	}
}

// nextInZipmap reads a field (length, text) or a value (length, u8 padding, text, padding).
func (c *containerEntries) nextInZipmap() memmodel.Element {
	length, padding := c.shortOrWideLength(), int64(0)
	if c.atValue {
		padding = c.byte()
	}
	c.atValue = !c.atValue
	element := c.text(length)
	c.take(padding)
	return element
}

func (c *containerEntries) shortOrWideLength() int64 {
	if length := c.byte(); length != wideLength {
		return length
	}
	return int64(binary.LittleEndian.Uint32(c.take(4)))
}
