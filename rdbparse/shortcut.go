package rdbparse

import (
	"encoding/binary"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

const (
	// viewBytes is more than a record can take before the content of its value, if its name is short.
	viewBytes      = 512
	shortNameBytes = 448
)

// emitInView is a shortcut through next, measure and Commit, for dumps of many millions of
// small keys. It has the start of each record in view, so it needs no checks between fields.
// It stops before the first record that is no key, has a long name, or is near the window's end.
//
// Kinds of key come in random order, and a branch that the processor guesses wrong costs as
// much as a whole key. So what varies from key to key is done by arithmetic and tables.
func (d *decoder) emitInView(sink *keyspace.Sink) {
	in := d.in
	d.attached = attachments{}
	window, start := in.window, in.at
	var integersOfLate uint32 // not 0 if one of the last 32 values was an integer
	for len(window)-start >= viewBytes {
		record := (*[viewBytes]byte)(window[start:])
		expires := oneIf(record[0] == opExpiryMS)
		at := 9 * expires

		key := sink.Begin()
		key.DB, key.Known = d.db, keyspace.FieldsOfRow
		key.Expires, key.ExpiresAt = expires != 0, int64(binary.LittleEndian.Uint64(record[1:]))&int64(-expires)
		switch record[at] {
		case opFrequency:
			key.Frequency, key.Known, at = record[at+1], key.Known|keyspace.FieldFrequency, at+2
		case opIdle:
			if seconds, size := smallNumber(record[at+1:]); size > 0 {
				key.Idle, key.Known, at = int64(seconds), key.Known|keyspace.FieldIdle, at+1+size
			}
		}
		first := record[at]
		if key.Type = d.dialect[first].kind; key.Type == keyspace.TypeUnknown {
			break
		}
		if length := int(record[at+1]); length < prefix14Bit {
			copy64(key.Name[:64], record[at+2:])
			key.Name, at = key.Name[:length], at+2+length
		} else if size := readLongerName(key, record[at+1:]); size > 0 {
			at += 1 + size
		} else {
			break
		}
		d.facts.count(key.Expires)

		value := (*[32]byte)(record[at:])
		prefix, short := value[0], &shortStrings[value[0]]
		content, size := uint64(0), int(short.size)
		mayBeDigits := oneIf(int(prefix) <= memmodel.LongestInteger) & oneIf(value[1] <= '9')
		integersOfLate = integersOfLate>>1 | uint32(short.mask)
		switch {
		case valueType(first) != typeString:
			content, size = packedSignature(first, value[:])
		case oneIf(size == 0)|mayBeDigits != 0:
			content, size = textSignature(value[:])
		case integersOfLate != 0: // where they are rare, or common, this branch is guessed right
			spare := short.spareBits & 31
			content = integerSignature(int64(int32(binary.LittleEndian.Uint32(value[1:])) << spare >> spare & short.mask))
		}
		signature := signature{uint64(first) | uint64(prefix)<<8 | uint64(len(key.Name)<<1|expires)<<16 | uint64(size)<<32, content}
		start += at
		if known := &d.signatures[signature.place()]; known.signature == signature && size > 0 && size <= len(window)-start {
			known.describe(key)
			d.load.add(known.size, key.Expires, key.ExpiresAt)
			start += size
		} else {
			in.at, d.key, d.valueType = start, key, d.dialect[first].layout
			if !d.measureAndRemember(signature, size > 0) {
				return
			}
			window, start = in.window, in.at
		}
		sink.Commit()
	}
	in.at = start
}

// readLongerName reads a name of 64 bytes or more, or a compressed one, from the start of
// data. It returns the bytes that this took, or 0 if the name is not a short one.
func readLongerName(key *keyspace.Key, data []byte) int {
	header, size := peekStringHeader(data)
	if size == 0 || max(header.length, header.stored) > shortNameBytes {
		return 0
	}
	body, ok := data[size:][:header.stored], true
	if header.form == formLZF {
		key.Name, ok = appendLZF(key.Name, body, header.length)
	} else {
		key.Name = append(key.Name, body...)
	}
	return (size + len(body)) * oneIf(ok)
}

// peekStringHeader is [input.stringHeader] for the header of a plain or compressed string
// that is in view. Its size is 0 if data begins with anything else.
func peekStringHeader(data []byte) (header stringHeader, size int) {
	if data[0] != prefixLZF {
		length, size := smallNumber(data)
		return stringHeader{length: int64(length), stored: int64(length)}, size
	}
	stored, first := smallNumber(data[1:])
	length, second := smallNumber(data[1+first:])
	return stringHeader{length: int64(length), stored: int64(stored), form: formLZF}, (1 + first + second) * oneIf(first*second != 0)
}

// smallNumber reads a number of up to 32 bits. Its size is 0 if data begins with anything else.
func smallNumber(data []byte) (number uint32, size int) {
	switch first := data[0]; {
	case first < prefix14Bit:
		return uint32(first), 1
	case first < prefix32Bit:
		return uint32(first-prefix14Bit)<<8 | uint32(data[1]), 2
	case first == prefix32Bit:
		return binary.BigEndian.Uint32(data[1:]), 5
	}
	return 0, 0
}

// oneIf compiles to an instruction that is no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// copy32 and copy64 go in steps of 16 bytes, the most that the compiler copies without a call.
func copy32(dst, src []byte) {
	to, from := (*[32]byte)(dst), (*[32]byte)(src)
	*(*[16]byte)(to[:]) = [16]byte(from[:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
}

func copy64(dst, src []byte) {
	copy32(dst, src)
	copy32(dst[32:], src[32:])
}
