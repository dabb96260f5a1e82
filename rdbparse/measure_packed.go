package rdbparse

import (
	"encoding/binary"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// packedValue is a listpack or ziplist that has been begun. Most keep their form
// when they are loaded, so their size and count are all that is needed, and the
// rest is skipped. [decoder.entriesOf] is for the others.
type packedValue struct {
	stringHeader
	format  containerFormat
	entries int64
	// loaded says that the container has been read into decoder.container.
	loaded bool
}

// beginPacked reads the count of a container whose entries come in groups of
// stride. The result lasts until the next call.
func (d *decoder) beginPacked(format containerFormat, stride int64) *packedValue {
	packed := &d.packed
	packed.stringHeader, packed.format, packed.entries, packed.loaded = d.in.stringHeader(), format, 0, false
	headerBytes := format.headerBytes()
	start := d.in.peekBody(packed.stringHeader, headerBytes)
	if packed.length <= int64(headerBytes) || int64(binary.LittleEndian.Uint32(start)) != packed.length {
		d.in.damaged("a %s that disagrees with its own size", format.encoding())
		return packed
	}
	packed.entries = int64(binary.LittleEndian.Uint16(start[headerBytes-2:]))
	if packed.entries == uncountedEntries {
		packed.entries = 0
		for entries := d.entriesOf(packed); entries.more(); entries.next() {
			packed.entries++
		}
	}
	if stride > 1 && packed.entries%stride != 0 {
		d.in.damaged("a %s with an entry missing", format.encoding())
	}
	return packed
}

func (d *decoder) entriesOf(packed *packedValue) containerEntries {
	if !packed.loaded {
		d.container, packed.loaded = d.in.appendBody(d.container[:0], packed.stringHeader), true
	}
	return containerEntries{in: d.in, format: packed.format, rest: d.container[min(len(d.container), packed.format.headerBytes()):]}
}

func (d *decoder) skipPacked(packed *packedValue) {
	if !packed.loaded {
		d.in.skip(packed.stored)
	}
}

// keepsForm reports whether the server takes the container over as it is, and
// then skips it. The key's length must be set.
func (d *decoder) keepsForm(packed *packedValue, limit memmodel.Limit) bool {
	if d.key.Length > d.model.PackedLimit(limit) {
		return false
	}
	d.noteEntries(limit, d.key.Length)
	if packed.format.encoding() != d.model.Packing() {
		return false
	}
	d.skipPacked(packed)
	return true
}

func (d *decoder) measurePackedSet() memmodel.Size {
	packed := d.beginPacked(listpack, 1)
	if d.key.Length = packed.entries; d.model.ListpackSets() && d.keepsForm(packed, memmodel.SetEntries) {
		return d.model.Packed(keyspace.EncodingListpack, packed.length)
	}
	var set memmodel.Set
	set.Begin(d.model, memmodel.FromPacked, d.key.Length)
	for entries := d.entriesOf(packed); entries.more(); {
		set.Add(entries.next())
	}
	return set.End()
}

func (d *decoder) measurePackedSortedSet(format containerFormat) memmodel.Size {
	packed := d.beginPacked(format, 2)
	if d.key.Length = packed.entries / 2; d.keepsForm(packed, memmodel.SortedSetEntries) {
		return d.model.Packed(format.encoding(), packed.length)
	}
	var set memmodel.SortedSet
	set.Begin(d.model, memmodel.FromPacked, d.key.Length)
	for entries := d.entriesOf(packed); entries.more(); {
		set.AddPacked(entries.next(), entries.next())
	}
	return set.End()
}

func (d *decoder) measurePackedHash(format containerFormat) memmodel.Size {
	packed := d.beginPacked(format, 2)
	if d.key.Length = packed.entries / 2; d.keepsForm(packed, memmodel.HashEntries) {
		return d.model.Packed(format.encoding(), packed.length)
	}
	d.hash.Begin(d.model, memmodel.FromPacked, d.key.Length)
	for entries := d.entriesOf(packed); entries.more(); {
		d.hash.Add(entries.next(), entries.next(), 0)
	}
	return d.endHash()
}

func (d *decoder) measurePackedExpiringHash() memmodel.Size {
	if d.valueType == typeHashListpackEx {
		d.in.milliseconds()
	}
	packed := d.beginPacked(listpack, 3)
	if d.key.Length = packed.entries / 3; d.model.ExpiringListpacks() && d.keepsForm(packed, memmodel.HashEntries) {
		return d.model.Packed(keyspace.EncodingListpackEx, packed.length)
	}
	d.hash.BeginExpiring(d.model, memmodel.FromPacked, d.key.Length)
	for entries := d.entriesOf(packed); entries.more(); {
		d.hash.Add(entries.next(), entries.next(), entries.next().Integer)
	}
	return d.endHash()
}

func (d *decoder) measurePackedExpiringSet() memmodel.Size {
	d.in.milliseconds()
	packed := d.beginPacked(listpack, 2)
	d.skipPacked(packed)
	d.key.Length = packed.entries / 2
	size := d.model.Packed(keyspace.EncodingListpackEx, packed.length)
	size.Estimated = true
	return size
}

func (d *decoder) measureZipmap() memmodel.Size {
	packed := &packedValue{stringHeader: d.in.stringHeader(), format: zipmap}
	d.key.Length = 0
	for entries := d.entriesOf(packed); entries.more(); d.key.Length++ {
		entries.next()
		entries.next()
	}
	d.hash.Begin(d.model, memmodel.FromElements, d.key.Length)
	for entries := d.entriesOf(packed); entries.more(); {
		d.hash.Add(entries.next(), entries.next(), 0)
	}
	return d.endHash()
}

const intsetHeaderBytes = 8

// checkIntset reads the start of an intset of that many bytes:
//
//	u32 width, u32 count, count × a little-endian integer of that width
func (in *input) checkIntset(start []byte, bytes int64) (width, count int64) {
	if len(start) >= intsetHeaderBytes {
		width, count = int64(binary.LittleEndian.Uint32(start)), int64(binary.LittleEndian.Uint32(start[4:]))
	}
	if width != 2 && width != 4 && width != 8 || intsetHeaderBytes+width*count != bytes {
		in.damaged("an intset that disagrees with its own size")
	}
	return width, count
}

func (d *decoder) measureIntset() memmodel.Size {
	header := d.in.stringHeader()
	width, count := d.in.checkIntset(d.in.peekBody(header, intsetHeaderBytes), header.length)
	if !d.in.ok() {
		return memmodel.Size{}
	}
	if d.key.Length = count; count <= d.model.PackedLimit(memmodel.SetIntsetEntries) {
		d.noteEntries(memmodel.SetIntsetEntries, count)
		d.in.skip(header.stored)
		return d.model.Packed(keyspace.EncodingIntset, header.length)
	}
	var set memmodel.Set
	set.BeginTable(d.model, count)
	d.container = d.in.appendBody(d.container[:0], header)
	for at := int64(intsetHeaderBytes); at < header.length && d.in.ok(); at += width {
		set.Add(memmodel.IntegerElement(littleEndianSigned(d.container[at : at+width])))
	}
	return set.End()
}

func (d *decoder) measureZiplistList() memmodel.Size {
	packed := d.beginPacked(ziplist, 1)
	d.key.Length = packed.entries
	var list memmodel.List
	list.Begin(d.model, 0)
	for entries := d.entriesOf(packed); entries.more(); {
		list.Add(entries.next())
	}
	return list.EndAsQuicklist()
}

// measureNodes reads a list that was saved node by node.
func (d *decoder) measureNodes(format containerFormat) memmodel.Size {
	var list memmodel.List
	in, nodes := d.in, d.in.count()
	list.Begin(d.model, nodes)
	for d.key.Length = 0; nodes > 0 && in.ok(); nodes-- {
		kind := uint64(nodePacked)
		if format == listpack {
			kind = in.number()
		}
		switch kind {
		case nodePlain:
			element := in.stringHeader()
			in.skip(element.stored)
			list.AddNode(memmodel.Node{Bytes: element.length, Compressed: element.compressedBytes(), Entries: 1, Plain: true})
			d.key.Length++
		case nodePacked:
			d.key.Length += d.measurePackedNode(&list, format)
		default:
			in.damaged("a list node of kind %d", kind)
		}
	}
	return list.End()
}

func (d *decoder) measurePackedNode(list *memmodel.List, format containerFormat) (entries int64) {
	packed := d.beginPacked(format, 1)
	if format.encoding() != d.model.Packing() {
		for entries := d.entriesOf(packed); entries.more(); {
			list.Repack(entries.next())
		}
		list.CloseNode()
		return packed.entries
	}
	if d.skipPacked(packed); packed.entries > 0 {
		list.AddNode(memmodel.Node{Bytes: packed.length, Compressed: packed.compressedBytes(), Entries: packed.entries})
	}
	return packed.entries
}

// compressedBytes is 0 for a string that is not compressed.
func (h stringHeader) compressedBytes() int64 {
	if h.form != formLZF {
		return 0
	}
	return h.stored
}
