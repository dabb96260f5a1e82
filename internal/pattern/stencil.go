package pattern

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A stencil recognises, eight bytes at a time, the names that differ from an
// earlier one only in the digits of its ids. They have its shape, so they
// need no scan, which takes twice as long. Most names of a large keyspace do.
type stencil struct {
	length int
	isJava bool
	chunks []chunk
	ids    []Token
	// shape is never changed, so names may keep it.
	shape     []byte
	shapeHash uint64
	// misses counts the names in a row that had missedHash and did not fit.
	missedHash, misses uint64
}

// chunk describes eight bytes of a name.
type chunk struct {
	// text holds the bytes that are 0xff in fixed.
	text, fixed uint64
	// digits and hex have the top bit of each byte that must be such a digit.
	digits, hex uint64
}

const (
	stencilBits = 10
	// Stencils are for names of 8 to maxStencil bytes.
	maxStencil = 128

	everyByte = 0x0101010101010101
	topBits   = 0x80 * everyByte
)

// inRange sets the top bit of each byte of w that is from low to high, which are ASCII.
func inRange(w, low, high uint64) uint64 {
	ascii := w &^ topBits
	return (ascii + (0x80-low)*everyByte) &^ (ascii + (0x7f-high)*everyByte) &^ w & topBits
}

// chunkAt returns the eight bytes from offset, or the last eight if fewer are left.
func chunkAt(text []byte, offset int) uint64 {
	return binary.LittleEndian.Uint64(text[min(offset, len(text)-8):])
}

// stencils is a cache with one place for each hash.
type stencils struct {
	table [1 << stencilBits]stencil
	// seen describes the latest name, with nothing fixed.
	seen [maxStencil / 8]chunk
	// shapes is the block that new stencils have their shapes in.
	shapes []byte
}

// read is [Name.Read]. It reports whether a stencil lent the shape.
func (all *stencils) read(n *Name, name []byte) (isLent bool) {
	text, isJava := Unwrap(name)
	if len(text) < 8 || len(text) > maxStencil {
		n.read(text, isJava)
		return false
	}
	seen := all.seen[:(len(text)+7)/8]
	hash := uint64(len(text))
	for i := range seen {
		w := chunkAt(text, 8*i)
		digits := inRange(w, '0', '9')
		hex := digits | inRange(w, 'a', 'f')
		seen[i].text, seen[i].digits, seen[i].hex = w, digits, hex
		hash = bits.RotateLeft64(hash, 11) + w&^(hex-hex>>7) // hex digits have no part in it
	}
	s := &all.table[(hash^hash>>32)*0x9e3779b97f4a7c15>>(64-stencilBits)]
	if s.length == len(text) && s.isJava == isJava && s.read(n, text, seen) {
		return true
	}
	n.read(text, isJava)
	// Cutting at every miss would be slow for names that never come again, and
	// for two shapes that share a place.
	if s.missedHash != hash {
		s.missedHash, s.misses = hash, 0
	} else if s.misses++; s.misses%8 == 1 && hasStableIDs(n) {
		s.cut(n, all.keep(n.shape))
	}
	return false
}

func (s *stencil) read(n *Name, text []byte, seen []chunk) bool {
	var misfits uint64
	for i := range s.chunks[:len(seen)] {
		want, got := &s.chunks[i], &seen[i]
		misfits |= (want.text^got.text)&want.fixed | want.digits&^got.digits | want.hex&^got.hex
	}
	if misfits != 0 {
		return false
	}
	n.IDs = n.IDs[:0]
	for _, id := range s.ids {
		if value := text[id.Start:id.End]; id.Class == Int && len(value) >= len("yyyymmdd") {
			id.Class = numberClass(bytes.TrimPrefix(value, []byte("-")))
		} else if id.Class == Date && !isDate(value, value[5:], value[8:]) {
			return false
		}
		n.IDs = append(n.IDs, id)
	}
	n.Text, n.Java, n.isSplit = text, s.isJava, false
	n.shape, n.shapeHash, n.owner = s.shape, s.shapeHash, nil
	return true
}

// keep returns a copy of a shape that is never overwritten.
func (all *stencils) keep(shape []byte) []byte {
	const blockBytes = 32 << 10
	if len(shape) > cap(all.shapes)-len(all.shapes) {
		all.shapes = make([]byte, 0, blockBytes)
	}
	all.shapes = append(all.shapes, shape...)
	return all.shapes[len(all.shapes)-len(shape):]
}

// cut makes s the stencil of n, which has that shape.
func (s *stencil) cut(n *Name, shape []byte) {
	s.length, s.isJava = len(n.Text), n.Java
	s.shape, s.shapeHash, s.ids, s.chunks = shape, n.shapeHash, s.ids[:0], s.chunks[:0]
	var free, digits, hex [maxStencil]byte
	for _, id := range n.IDs {
		s.ids = append(s.ids, Token{Start: id.Start, End: id.End, Class: id.Class.kind()})
		for at := id.Start; at < id.End; at++ {
			switch {
			case traitsOf[n.Text[at]]&hexDigit == 0:
			case id.Class == Hex || id.Class == UUID:
				free[at], hex[at] = 0xff, 0x80
			default:
				free[at], digits[at] = 0xff, 0x80
			}
		}
	}
	for offset := 0; offset < s.length; offset += 8 {
		s.chunks = append(s.chunks, chunk{
			chunkAt(n.Text, offset), ^chunkAt(free[:s.length], offset), chunkAt(digits[:s.length], offset), chunkAt(hex[:s.length], offset),
		})
	}
}

// hasStableIDs rules out what the scan decides by the values of digits: three
// numbers may be a date and four an address, "::" may be within one, up to 20 hex
// digits may be a number, and hex digits beside capitals may be part of a token.
func hasStableIDs(n *Name) bool {
	numbers, hasHex := 0, false
	for _, id := range n.IDs {
		switch {
		case id.Class == UUID || id.Class == Hex && id.End-id.Start > 20:
			hasHex = true
		case Int.covers(id.Class):
			numbers++
		case id.Class != Date:
			return false
		}
	}
	isCapital := func(c byte) bool { return traitsOf[c]&upper != 0 }
	return numbers < 3 && !bytes.Contains(n.Text, []byte("::")) && (!hasHex || !slices.ContainsFunc(n.Text, isCapital))
}
