package rdbparse

import (
	"encoding/binary"
	"math"
	"strconv"

	"redisops/internal/crc64jones"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// valueDecoder turns the stored bytes of one value, which are all of its input,
// into calls of a sink.
type valueDecoder struct {
	in        *input
	sink      value.Sink
	layout    valueType
	version   int
	templates *templates
	// sinkErr is also the input's error, which stops the decoding.
	sinkErr error

	withoutOwners     bool
	lostIdempotentIDs bool
	hadMemberExpiries bool
	keyType           keyspace.Type

	// These are kept from one key to the next for the sake of their buffers.
	unpacker   unpacker
	element    value.Element
	name, text []byte
	entry      value.Entry
}

func (v *valueDecoder) check(sinkErr error) {
	if sinkErr != nil && v.sinkErr == nil {
		v.sinkErr = sinkErr
		v.in.fail(sinkErr)
	}
}

// decode begins the key, and leaves ending it to the caller.
func (v *valueDecoder) decode(key *keyspace.Key) {
	v.keyType, v.element, v.lostIdempotentIDs, v.hadMemberExpiries = key.Type, value.Element{}, false, false
	v.check(v.sink.BeginKey(key))
	if value.IsOpaque(key.Type) {
		v.decodePayload()
		return
	}
	switch v.layout {
	case typeString:
		v.decodeString()
	case typeList, typeSet, typeZSet, typeZSetTextScores, typeHash, typeHashExpiry, typeHashExpiryRC, typeSetExpiry,
		typeValkeyHashExpiry, typeValkeySetExpiry, typeDragonflyHashExpiry, typeDragonflySetExpiry:
		v.decodePlain()
	case typeTemplate, typeTemplatePacked, typeOwnTemplate, typeOwnTemplatePacked:
		v.decodeTemplateHash()
	case typeSetListpackEx:
		v.in.milliseconds()
		v.decodePacked(listpack, key.Type, 2)
	case typeListOfZiplists, typeListOfListpacks:
		v.decodeNodes()
	case typeSetIntset:
		v.passEntries(v.unpacker.intset(v.in), keyspace.TypeSet, 1)
	case typeListZiplist:
		v.decodePacked(ziplist, key.Type, 1)
	case typeSetListpack:
		v.decodePacked(listpack, key.Type, 1)
	case typeHashZipmap:
		v.decodePacked(zipmap, key.Type, 2)
	case typeZSetZiplist, typeHashZiplist:
		v.decodePacked(ziplist, key.Type, 2)
	case typeZSetListpack, typeHashListpack:
		v.decodePacked(listpack, key.Type, 2)
	case typeHashListpackEx, typeHashListpackExRC:
		if v.layout == typeHashListpackEx {
			v.in.milliseconds()
		}
		v.decodePacked(listpack, key.Type, 3)
	default:
		v.decodeStream()
	}
}

// decodePayload wraps the stored bytes as DUMP does:
//
//	type byte, value, u16 format version, checksum of all that
func (v *valueDecoder) decodePayload() {
	var checksum uint64
	pass := func(piece []byte) {
		checksum = crc64jones.Update(checksum, piece)
		v.check(v.sink.Bytes(piece))
	}
	pass([]byte{byte(v.layout)})
	for len(v.in.peekUpTo(1)) > 0 {
		pass(v.in.takeSome(heldBytes))
	}
	pass(binary.LittleEndian.AppendUint16(nil, uint16(v.version)))
	pass(binary.LittleEndian.AppendUint64(nil, checksum))
}

func (v *valueDecoder) decodeString() {
	switch header := v.in.stringHeader(); {
	case header.form == formPlain:
		for left := header.stored; left > 0 && v.in.ok(); {
			piece := v.in.takeSome(left)
			left -= int64(len(piece))
			v.check(v.sink.Bytes(piece))
		}
	case header.length > heldBytes:
		v.decodeLongLZF(header)
	default:
		if v.text = v.in.appendBody(v.text[:0], header); v.in.ok() {
			v.check(v.sink.Bytes(v.text))
		}
	}
}

// decodeLongLZF unpacks a string piece by piece. Each piece becomes a stream of
// its own by leading with the text that its repeats can reach, as literals.
func (v *valueDecoder) decodeLongLZF(header stringHeader) {
	const reach, pieceBytes = 8 << 10, 256 << 10
	in, end := v.in, v.in.offset()+header.stored
	var packed, history []byte
	left := header.length
	for in.ok() && in.offset() < end {
		packed = packed[:0]
		for rest := history; len(rest) > 0; rest = rest[min(len(rest), lzfFirstRepeat):] {
			run := rest[:min(len(rest), lzfFirstRepeat)]
			packed = append(append(packed, byte(len(run)-1)), run...)
		}
		length := 0
		for length < pieceBytes && in.ok() && in.offset() < end {
			instruction, yields := takeLZFInstruction(in)
			packed, length = append(packed, instruction...), length+yields
		}
		known := len(history)
		var whole bool
		if v.text, whole = appendLZF(v.text[:0], packed, int64(known+length)); !whole {
			break
		}
		left -= int64(length)
		v.check(v.sink.Bytes(v.text[known:]))
		history = v.text[max(0, len(v.text)-reach):]
	}
	if left != 0 || in.offset() != end {
		in.damaged("a compressed string does not unpack")
	}
}

// takeLZFInstruction returns the next instruction, and the length of its text.
func takeLZFInstruction(in *input) (instruction []byte, yields int) {
	switch control := int(in.peek(1)[0]); {
	case control < lzfFirstRepeat:
		return in.take(control + 2), control + 1
	case control>>5 < lzfLongRepeat:
		return in.take(2), control>>5 + 2
	}
	instruction = in.take(3)
	return instruction, lzfLongRepeat + 2 + int(instruction[1])
}

// appendString reads a whole string onto dst.
func (v *valueDecoder) appendString(dst []byte) []byte {
	if text, ok := v.in.shortString(); ok {
		return append(dst, text...)
	}
	return v.in.appendBody(dst, v.in.stringHeader())
}

// decodePlain reads a collection that is stored one element after another.
func (v *valueDecoder) decodePlain() {
	in, e, expiries := v.in, &v.element, v.in.beginExpiries(v.layout)
	for n := in.count(); n > 0 && in.ok(); n-- {
		e.ExpiresAt = expiries.before(in)
		v.name = v.appendString(v.name[:0])
		e.Name = v.name
		switch {
		case v.layout == typeZSet:
			e.Score = in.binaryScore()
		case v.layout == typeZSetTextScores:
			e.Score = in.textScore()
		case v.keyType == keyspace.TypeHash:
			v.text = v.appendString(v.text[:0])
			e.Value = v.text
		}
		e.ExpiresAt += expiries.after(in)
		v.passElement()
	}
}

func (v *valueDecoder) passElement() {
	if math.IsNaN(v.element.Score) {
		v.in.damaged("a score that is not a number")
	}
	if v.element.ExpiresAt != 0 && v.keyType == keyspace.TypeSet {
		v.hadMemberExpiries = true
	}
	if v.in.ok() {
		v.check(v.sink.Element(&v.element))
	}
}

func (v *valueDecoder) decodeNodes() {
	for nodes := v.in.count(); nodes > 0 && v.in.ok(); nodes-- {
		switch {
		case v.layout == typeListOfZiplists:
			v.decodePacked(ziplist, keyspace.TypeList, 1)
		case v.in.number() == nodePlain:
			v.name = v.appendString(v.name[:0])
			v.element.Name = v.name
			v.passElement()
		default:
			v.decodePacked(listpack, keyspace.TypeList, 1)
		}
	}
}

func (v *valueDecoder) decodePacked(format containerFormat, t keyspace.Type, stride int) {
	v.passEntries(v.unpacker.entries(v.in, format), t, stride)
}

// passEntries takes each stride of entries as a name, then a score or a value if
// the type has one, then an expiry.
func (v *valueDecoder) passEntries(entries [][]byte, t keyspace.Type, stride int) {
	if len(entries)%stride != 0 {
		v.in.damaged("a container with an entry missing")
	}
	for e := &v.element; len(entries) > 0 && v.in.ok(); entries = entries[stride:] {
		e.Name = entries[0]
		switch t {
		case keyspace.TypeZSet:
			var err error
			if e.Score, err = strconv.ParseFloat(string(entries[1]), 64); err != nil {
				e.Score = math.NaN()
			}
		case keyspace.TypeHash:
			e.Value = entries[1]
		}
		if stride == 3 || stride == 2 && t == keyspace.TypeSet {
			e.ExpiresAt = v.in.integerOf(entries[stride-1])
		}
		v.passElement()
	}
}

func (in *input) integerOf(entry []byte) int64 {
	n, err := strconv.ParseInt(string(entry), 10, 64)
	if err != nil {
		in.damaged("text where a container must have a number")
	}
	return n
}
