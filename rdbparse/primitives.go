package rdbparse

import (
	"encoding/binary"
	"math"
	"strconv"

	"redisops/internal/memmodel"
)

// largestCount is above any real length or count, and low enough that sums and
// small multiples of it cannot overflow.
const largestCount = 1 << 48

// longestName is the server's own limit on a key's name, in bytes.
const longestName = 512 << 20

// The first byte of a number or a string:
//
//	00-3F  the number itself
//	40-7F  its upper six bits, and a byte with the lower eight
//	80 81  four or eight bytes follow, big-endian
//	C0-C2  a string that is an integer: one, two or four bytes follow, little-endian
//	C3     a string under LZF: two numbers, its stored and its real length, follow
const (
	prefix14Bit = 0x40
	prefix32Bit = 0x80
	prefix64Bit = 0x81
	prefixInt8  = 0xC0
	prefixInt16 = 0xC1
	prefixInt32 = 0xC2
	prefixLZF   = 0xC3
)

// number reads an unsigned number that may use all 64 bits.
func (in *input) number() uint64 {
	first := in.byte()
	if first < prefix14Bit {
		return uint64(first)
	}
	return in.numberAfter(first)
}

func (in *input) numberAfter(first byte) uint64 {
	switch {
	case first < prefix14Bit:
		return uint64(first)
	case first < prefix32Bit:
		return uint64(first-prefix14Bit)<<8 | uint64(in.byte())
	case first == prefix32Bit:
		return uint64(binary.BigEndian.Uint32(in.take(4)))
	case first == prefix64Bit:
		return binary.BigEndian.Uint64(in.take(8))
	}
	in.damaged("no length begins with byte %#02x", first)
	return 0
}

// count reads a number that is a length or a count. It is only a claim: loop on
// it while [input.ok] holds, and allocate nothing by it.
func (in *input) count() int64 {
	first := in.byte()
	if first < prefix14Bit {
		return int64(first)
	}
	return in.countAfter(first)
}

func (in *input) countAfter(first byte) int64 {
	n := in.numberAfter(first)
	if n > largestCount {
		in.damaged("a length of %d", n)
		return 0
	}
	return int64(n)
}

func (in *input) skipNumbers(n int) {
	for range n {
		in.number()
	}
}

func (in *input) uint32() int64 { return int64(binary.LittleEndian.Uint32(in.take(4))) }

// milliseconds reads a Unix time.
func (in *input) milliseconds() int64 { return int64(binary.LittleEndian.Uint64(in.take(8))) }

func (in *input) binaryScore() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(in.take(8)))
}

// textScore reads a length byte and that much text; three lengths stand for a score themselves.
func (in *input) textScore() float64 {
	switch length := in.byte(); length {
	case 253:
		return math.NaN()
	case 254:
		return math.Inf(1)
	case 255:
		return math.Inf(-1)
	default:
		in.scratch = in.appendBytes(in.scratch[:0], int64(length))
	}
	score, err := strconv.ParseFloat(string(in.scratch), 64)
	if err != nil {
		in.damaged("a score that is not a number")
	}
	return score
}

// stringForm is how a string is stored.
type stringForm uint8

const (
	formPlain stringForm = iota
	formInteger
	formLZF
)

// stringHeader is what precedes the bytes of a string.
type stringHeader struct {
	// length is that of the text, and stored the number of bytes that follow.
	length, stored int64
	// integer is the whole string if the form is formInteger.
	integer int64
	form    stringForm
}

// stringHeader begins a string. To end it, skip its stored bytes or call [input.appendBody].
func (in *input) stringHeader() stringHeader {
	var integer int64
	switch first := in.byte(); first {
	case prefixInt8:
		integer = int64(int8(in.byte()))
	case prefixInt16:
		integer = int64(int16(binary.LittleEndian.Uint16(in.take(2))))
	case prefixInt32:
		integer = int64(int32(binary.LittleEndian.Uint32(in.take(4))))
	case prefixLZF:
		stored, length := in.count(), in.count()
		if length > stored*lzfBestRatio || stored > 2*length {
			in.damaged("%d compressed bytes cannot hold %d", stored, length)
			return stringHeader{}
		}
		return stringHeader{length: length, stored: stored, form: formLZF}
	default:
		length := int64(first)
		if first >= prefix14Bit {
			length = in.countAfter(first)
		}
		return stringHeader{length: length, stored: length}
	}
	return stringHeader{length: memmodel.IntegerElement(integer).Length, integer: integer, form: formInteger}
}

// peekBody returns the first n bytes of a string's text, or all of a shorter
// one, and reads nothing. They last until the next read. LZF may need two stored
// bytes for each, so n must not exceed half of headroom.
func (in *input) peekBody(header stringHeader, n int) []byte {
	n = int(min(int64(n), header.length))
	switch header.form {
	case formInteger:
		return strconv.AppendInt(in.small[:0], header.integer, 10)[:n]
	case formLZF:
		if !lzfStart(in.small[:n], in.peek(int(min(header.stored, 2*int64(n))))) {
			in.damaged("a compressed string does not unpack")
		}
		return in.small[:n]
	default:
		return in.peek(n)
	}
}

// appendBody reads a string's text onto dst.
func (in *input) appendBody(dst []byte, header stringHeader) []byte {
	switch header.form {
	case formInteger:
		return strconv.AppendInt(dst, header.integer, 10)
	case formLZF:
		packed := in.window[in.at:]
		if header.stored <= int64(len(packed)) {
			packed = in.take(int(header.stored))
		} else {
			in.scratch = in.appendBytes(in.scratch[:0], header.stored)
			packed = in.scratch
		}
		dst, ok := appendLZF(dst, packed, header.length)
		if !ok {
			in.damaged("a compressed string does not unpack")
		}
		return dst
	default:
		return in.appendBytes(dst, header.stored)
	}
}

// shortString reads a plain string of under 64 bytes that lies in the window, as
// most do. If the next string is another kind, it reads nothing.
func (in *input) shortString() (text []byte, ok bool) {
	if rest := in.window[in.at:]; len(rest) > prefix14Bit && rest[0] < prefix14Bit {
		in.at += 1 + int(rest[0])
		return rest[1 : 1+rest[0]], true
	}
	return nil, false
}

// appendName reads the name of a key, a group or the like onto dst.
func (in *input) appendName(dst []byte) []byte {
	if text, ok := in.shortString(); ok {
		return append(dst, text...)
	}
	header := in.stringHeader()
	if header.length > longestName {
		in.damaged("a name of %d bytes", header.length)
		return dst
	}
	return in.appendBody(dst, header)
}

// skipString returns the length of the string's text.
func (in *input) skipString() int64 {
	header := in.stringHeader()
	in.skip(header.stored)
	return header.length
}

// element skips a string, and returns what its cost depends on.
func (in *input) element() memmodel.Element {
	if text, ok := in.shortString(); ok {
		return memmodel.ElementOf(text)
	}
	return in.elementAfter(in.stringHeader())
}

// elementAfter is element for a string that has been begun.
func (in *input) elementAfter(header stringHeader) memmodel.Element {
	element := memmodel.Element{Length: header.length, Integer: header.integer, IsInteger: header.form == formInteger}
	if !element.IsInteger && header.length <= int64(memmodel.LongestInteger) {
		element = memmodel.ElementOf(in.peekBody(header, memmodel.LongestInteger))
	}
	in.skip(header.stored)
	return element
}
