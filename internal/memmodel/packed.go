package memmodel

import (
	"bytes"
	"math"
	"strconv"

	"redisops/internal/keyspace"
)

// The sizes of empty containers: header and end mark.
const (
	emptyListpackBytes = 7
	emptyZiplistBytes  = 11
	emptyIntsetBytes   = 8
)

// Packing is the encoding of small collections: listpack, or ziplist on old servers.
func (m *Model) Packing() keyspace.Encoding {
	if m.ziplists {
		return keyspace.EncodingZiplist
	}
	return keyspace.EncodingListpack
}

// Packed prices a value that is one container of that encoding and size.
func (m *Model) Packed(encoding keyspace.Encoding, bytes int64) Size {
	size := Size{Bytes: m.container(bytes), Encoding: encoding}
	size.Uncounted = m.alloc(bytes) - size.Bytes
	if encoding == keyspace.EncodingListpackEx {
		size.Bytes += m.expiringListpackBytes
	}
	return size
}

// packer works out the size of the listpack or ziplist that a server builds by
// appending elements.
type packer struct {
	bytes   int64
	ziplist bool
	// previous is the size of a ziplist's last entry, which the next one repeats.
	previous int64
}

func (m *Model) newPacker() packer {
	if m.ziplists {
		return packer{bytes: emptyZiplistBytes, ziplist: true}
	}
	return packer{bytes: emptyListpackBytes}
}

func (p *packer) add(e Element) {
	if !p.ziplist {
		p.bytes += listpackEntry(e)
		return
	}
	entry := ziplistLink(p.previous) + ziplistBody(e)
	p.bytes += entry
	p.previous = entry
}

func listpackEntry(e Element) int64 {
	if e.IsInteger {
		switch width := signedBits(e.Integer); {
		case uint64(e.Integer) < 1<<7:
			return 2
		case width <= 13:
			return 3
		case width <= 32:
			return 2 + int64(width+7)/8
		default:
			return 10
		}
	}
	entry := e.Length + 5
	if e.Length < 1<<6 {
		entry = e.Length + 1
	} else if e.Length < 1<<12 {
		entry = e.Length + 2
	}
	// The entry ends with its own length, seven bits to a byte.
	return entry + int64(signedBits(entry)+5)/7
}

func ziplistLink(previous int64) int64 {
	if previous < 254 {
		return 1
	}
	return 5
}

func ziplistBody(e Element) int64 {
	switch {
	case e.IsInteger && uint64(e.Integer) <= 12:
		return 1
	case e.IsInteger && signedBits(e.Integer) <= 32:
		return 1 + int64(signedBits(e.Integer)+7)/8
	case e.IsInteger:
		return 9
	case e.Length < 1<<6:
		return 1 + e.Length
	case e.Length < 1<<14:
		return 2 + e.Length
	default:
		return 5 + e.Length
	}
}

// scoreElement is a score as the server writes it into a packed sorted set.
func (m *Model) scoreElement(score float64) Element {
	switch {
	case math.IsInf(score, 1) || math.IsNaN(score):
		return Element{Length: int64(len("inf"))}
	case math.IsInf(score, -1):
		return Element{Length: int64(len("-inf"))}
	case score == 0 && math.Signbit(score) && m.ziplists:
		return Element{Length: int64(len("-0"))}
	case score == math.Trunc(score) && (math.Abs(score) < 1e17 || math.Abs(score) <= 1<<62 && !m.ziplists):
		return IntegerElement(int64(score))
	case m.shortestScores:
		return shortestScore(score)
	default:
		var text [32]byte
		return ElementOf(strconv.AppendFloat(text[:0], score, 'g', 17, 64))
	}
}

// shortestScore follows the server's choice between plain and exponent form. Its
// exponent has no leading zero, as in 1e-7.
func shortestScore(score float64) Element {
	var buffer [48]byte
	text := strconv.AppendFloat(buffer[:0], score, 'e', -1, 64)
	mantissa, exponentText, _ := bytes.Cut(text, []byte("e"))
	exponent, _ := strconv.Atoi(string(exponentText)) // AppendFloat wrote it
	digits := max(1, len(bytes.TrimPrefix(mantissa, []byte("-")))-1)
	scale, magnitude := exponent-digits+1, max(exponent, -exponent)
	if scale >= 0 && magnitude < digits+7 || scale < 0 && (scale > -7 || magnitude < 4) {
		return ElementOf(strconv.AppendFloat(buffer[:0], score, 'f', -1, 64))
	}
	return Element{Length: int64(len(mantissa)+len("e+")) + IntegerElement(int64(magnitude)).Length}
}
