package rdbparse

import (
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// measure passes over the value that [decoder.next] stopped at, and completes
// the key record. It reports false after an error.
func (d *decoder) measure() bool {
	d.measureKey()
	return d.in.ok()
}

func (d *decoder) measureKey() memmodel.Size {
	key, nameLength := d.key, int64(len(d.key.Name))
	key.Known |= keyspace.FieldsOfRow

	var size memmodel.Size
	if d.valueType == typeString {
		size = d.measureString()
	} else {
		size = d.measureCollection()
		size.Bytes += d.model.Key(nameLength, key.Expires)
	}
	d.load.add(size, key.Expires, key.ExpiresAt)
	// Each class of metadata takes a pointer, and whatever its module hangs on that.
	classes := d.attached.metadataClasses
	key.Bytes, key.Estimated = size.Bytes+8*classes, size.Estimated || classes > 0 || d.modelIsGuess
	key.Encoding = size.Encoding
	return size
}

// measureString returns the size of the whole key.
func (d *decoder) measureString() memmodel.Size {
	key, header := d.key, d.in.stringHeader()
	nameLength, value := int64(len(key.Name)), d.in.elementAfter(header)
	key.Length = value.Length
	size := d.model.String(nameLength, value, key.Expires)
	if header.form == formLZF {
		key.Compaction = d.model.Compressed(nameLength, size, header.stored, key.Expires)
	}
	return size
}

// measureCollection and the functions that it calls set the key's length, and
// return the size of its value.
func (d *decoder) measureCollection() memmodel.Size {
	switch d.valueType {
	case typeList:
		return d.measureList()
	case typeListZiplist:
		return d.measureZiplistList()
	case typeListOfZiplists:
		return d.measureNodes(ziplist)
	case typeListOfListpacks:
		return d.measureNodes(listpack)
	case typeSet:
		return d.measureSet()
	case typeSetIntset:
		return d.measureIntset()
	case typeSetListpack:
		return d.measurePackedSet()
	case typeZSet, typeZSetTextScores:
		return d.measureSortedSet()
	case typeZSetZiplist:
		return d.measurePackedSortedSet(ziplist)
	case typeZSetListpack:
		return d.measurePackedSortedSet(listpack)
	case typeHash:
		return d.measureHash()
	case typeHashExpiry, typeHashExpiryRC, typeValkeyHashExpiry, typeDragonflyHashExpiry:
		return d.measureExpiringHash()
	case typeSetExpiry, typeValkeySetExpiry, typeDragonflySetExpiry:
		return d.measureExpiringSet()
	case typeSetListpackEx:
		return d.measurePackedExpiringSet()
	case typeTemplate, typeTemplatePacked, typeOwnTemplate, typeOwnTemplatePacked:
		return d.measureTemplateHash()
	case typeHashZipmap:
		return d.measureZipmap()
	case typeHashZiplist:
		return d.measurePackedHash(ziplist)
	case typeHashListpack:
		return d.measurePackedHash(listpack)
	case typeHashListpackEx, typeHashListpackExRC:
		return d.measurePackedExpiringHash()
	case typeArray:
		return d.measureArray()
	case typeModule:
		return d.measureModule()
	case typeStream1, typeStream2, typeStream3, typeStream4, typeStream5:
		return d.measureStream()
	default:
		return d.measureOtherType()
	}
}

// readLength reads the count that begins a collection.
func (d *decoder) readLength() int64 {
	d.key.Length = d.in.count()
	return d.key.Length
}

func (d *decoder) measureList() memmodel.Size {
	var list memmodel.List
	list.Begin(d.model, 0)
	for n := d.readLength(); n > 0 && d.in.ok(); n-- {
		list.Add(d.in.element())
	}
	return list.End()
}

func (d *decoder) measureSet() memmodel.Size {
	var set memmodel.Set
	set.Begin(d.model, memmodel.FromElements, d.readLength())
	for n := d.key.Length; n > 0 && d.in.ok(); n-- {
		set.Add(d.in.element())
	}
	size := set.End()
	d.key.Compaction = set.Compaction(size)
	return size
}

func (d *decoder) measureSortedSet() memmodel.Size {
	var set memmodel.SortedSet
	set.Begin(d.model, memmodel.FromElements, d.readLength())
	for in, n := d.in, d.key.Length; n > 0 && in.ok(); n-- {
		if member := in.element(); d.valueType == typeZSet {
			set.Add(member, in.binaryScore())
		} else {
			set.Add(member, in.textScore())
		}
	}
	size := set.End()
	d.key.Compaction = set.Compaction(size)
	return size
}

func (d *decoder) measureHash() memmodel.Size {
	d.hash.Begin(d.model, memmodel.FromElements, d.readLength())
	for in, n := d.in, d.key.Length; n > 0 && in.ok(); n-- {
		d.hash.Add(in.element(), in.element(), 0)
	}
	return d.endHash()
}

func (d *decoder) measureExpiringHash() memmodel.Size {
	in, expiries := d.in, d.in.beginExpiries(d.valueType)
	d.hash.BeginExpiring(d.model, memmodel.FromElements, d.readLength())
	for n := d.key.Length; n > 0 && in.ok(); n-- {
		expiresAt := expiries.before(in)
		d.hash.Add(in.element(), in.element(), expiresAt+expiries.after(in))
	}
	return d.endHash()
}

func (d *decoder) measureExpiringSet() memmodel.Size {
	in, expiries := d.in, d.in.beginExpiries(d.valueType)
	var set memmodel.Set
	var expiring int64
	set.BeginTable(d.model, d.readLength())
	for n := d.key.Length; n > 0 && in.ok(); n-- {
		expiresAt := expiries.before(in)
		set.Add(in.element())
		if expiresAt+expiries.after(in) != 0 {
			expiring++
		}
	}
	return d.model.WithMemberExpiries(set.End(), expiring)
}

// endHash keeps a count that the file only claimed from the model, which replays
// a hash's growth field by field.
func (d *decoder) endHash() memmodel.Size {
	if !d.in.ok() {
		return memmodel.Size{}
	}
	size := d.hash.End()
	d.key.Compaction = d.hash.Compaction(size)
	return size
}

// The kinds of element in an array.
const (
	arrayString      = 0
	arrayInteger     = 1
	arrayFloat       = 2
	arrayShortString = 3
)

// measureArray reads
//
//	count, flag, insert cursor if the flag is 1, count × (index, kind, element)
func (d *decoder) measureArray() memmodel.Size {
	var array memmodel.Array
	array.Begin(d.model)
	in, n := d.in, d.readLength()
	if in.number() == 1 {
		in.number()
	}
	for ; n > 0 && in.ok(); n-- {
		switch index, kind := in.number(), in.number(); kind {
		case arrayString:
			array.AddString(index, in.skipString())
		case arrayInteger, arrayFloat:
			in.skip(8)
			array.Add(index)
		case arrayShortString:
			in.skipString()
			array.Add(index)
		default:
			in.damaged("an array element of kind %d", kind)
		}
	}
	return array.End()
}
