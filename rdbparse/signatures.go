package rdbparse

import (
	"encoding/binary"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// A signature is all that the size of a key depends on, if its value is one string or one
// packed container. Millions of keys share a few hundred signatures, so the decoder measures
// one key of each and remembers the result.
type signature struct {
	// lengths has the first bytes of the record and of the value, the name's length, whether the key
	// expires, and the bytes that the value takes.
	lengths uint64
	// content is a container's header, or an integer's sign and number of digits, or a compressed string's real length.
	content uint64
}

const (
	// signatureBits gives a table that stays in the processor's cache.
	signatureBits = 12
	// Larger values are few, and vary too much to be worth remembering.
	largestRemembered = 1 << 14
)

func (s signature) place() uint64 {
	const oddAndMixed = 0x9e3779b97f4a7c15
	return (s.lengths*oddAndMixed + s.content) * oddAndMixed >> (64 - signatureBits)
}

// measured is what [decoder.measure] found for a key of some signature.
type measured struct {
	signature  signature
	size       memmodel.Size
	length     int64
	compaction keyspace.Compaction
	estimated  bool
}

func (m *measured) describe(key *keyspace.Key) {
	key.Bytes, key.Encoding, key.Length = m.size.Bytes, m.size.Encoding, m.length
	key.Estimated, key.Compaction = m.estimated, m.compaction
}

// measureAndRemember is [decoder.measure]. It does not remember a size for which the entries had
// to be read into d.container, since that depends on more than the signature.
func (d *decoder) measureAndRemember(s signature, hasSignature bool) bool {
	d.container = d.container[:0]
	size := d.measureKey()
	if key := d.key; hasSignature && len(d.container) == 0 {
		d.signatures[s.place()] = measured{s, size, key.Length, key.Compaction, key.Estimated}
	}
	return d.in.ok()
}

// shortStrings has, by their first byte, the strings that have no longer header: the bytes that they take,
// and what turns the four bytes after the first into their integer, which is 0 for a text.
var shortStrings = func() (table [256]struct {
	size, spareBits uint8
	mask            int32
}) {
	for length := range uint8(prefix14Bit) {
		table[length].size = 1 + length
	}
	for prefix, bytes := range map[byte]uint8{prefixInt8: 1, prefixInt16: 2, prefixInt32: 4} {
		table[prefix].size, table[prefix].spareBits, table[prefix].mask = 1+bytes, 32-8*bytes, -1
	}
	return table
}()

// integerSignature is the content for an integer. The server shares those of up to four digits,
// so all of one sign and length cost the same.
func integerSignature(integer int64) uint64 {
	return uint64(memmodel.IntegerElement(integer).Length)<<1 | uint64(integer)>>63
}

// textSignature returns the content for the signature of a string that is not stored as an integer,
// and the bytes that it takes. Those are 0 if it has no signature.
func textSignature(value []byte) (content uint64, size int) {
	header, headerBytes := peekStringHeader(value)
	size = (headerBytes + int(header.stored)) * oneIf(headerBytes > 0 && header.stored <= largestRemembered)
	if header.length > int64(memmodel.LongestInteger) {
		return uint64(header.length)<<8 | uint64(header.form)<<4 | uint64(headerBytes), size
	}
	if headerBytes != 1 { // no server writes this, and it may hide an integer
		return 0, 0
	}
	if text := memmodel.ElementOf(value[1:size]); text.IsInteger {
		return integerSignature(text.Integer) << 1, size
	}
	return 0, size
}

// packedForms has the types whose value may be one packed container.
var packedForms = [256]struct {
	// headerMask picks the four bytes that begin the container, and then the count of entries, which is at countAt.
	headerMask uint64
	countAt    uint8
	// A list has a count of one node, and then the node's kind, before the container.
	leadBytes      uint8
	lead, leadMask uint16
}{
	typeSetIntset:       {headerMask: 1<<64 - 1, countAt: 4},
	typeSetListpack:     {headerMask: 1<<48 - 1, countAt: 4},
	typeHashListpack:    {headerMask: 1<<48 - 1, countAt: 4},
	typeZSetListpack:    {headerMask: 1<<48 - 1, countAt: 4},
	typeListOfListpacks: {headerMask: 1<<48 - 1, countAt: 4, leadBytes: 2, lead: nodePacked<<8 | 1, leadMask: 0xffff},
	typeHashZiplist:     {headerMask: 1<<48 - 1, countAt: 8},
	typeZSetZiplist:     {headerMask: 1<<48 - 1, countAt: 8},
	typeListOfZiplists:  {headerMask: 1<<48 - 1, countAt: 8, leadBytes: 1, lead: 1, leadMask: 0xff},
}

// packedSignature is [textSignature] for the other types. A compressed container has none, since its header is not in view.
func packedSignature(first byte, value []byte) (content uint64, size int) {
	form := &packedForms[first]
	stored, headerBytes := smallNumber(value[form.leadBytes:])
	if form.headerMask == 0 || binary.LittleEndian.Uint16(value)&form.leadMask != form.lead || headerBytes == 0 || stored > largestRemembered {
		return 0, 0
	}
	at := int(form.leadBytes) + headerBytes
	header := uint64(binary.LittleEndian.Uint32(value[at:])) | uint64(binary.LittleEndian.Uint32(value[at+int(form.countAt):]))<<32
	return header&form.headerMask ^ uint64(at)<<56, at + int(stored)
}
