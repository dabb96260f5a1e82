package rdbparse

import (
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// A module saves a run of items, each after a number that tells its kind. So its
// data can be passed over without the module.
const (
	itemEnd      = 0
	itemSigned   = 1
	itemUnsigned = 2
	itemFloat    = 3
	itemDouble   = 4
	itemString   = 5
)

// mostModules is above the number of module types that any server has loaded.
const mostModules = 1024

// item is one thing that a module saved: a number, or the header of a string.
type item struct {
	kind, number uint64
	text         stringHeader
}

// bytes is the item's size before compression.
func (i item) bytes() int64 {
	return [...]int64{itemSigned: 8, itemUnsigned: 8, itemFloat: 4, itemDouble: 8, itemString: i.text.length}[i.kind]
}

// skipItem gives an item of kind itemEnd after an error.
func (in *input) skipItem() item {
	next := item{kind: in.number()}
	switch next.kind {
	case itemEnd:
	case itemSigned, itemUnsigned:
		next.number = in.number()
	case itemFloat, itemDouble:
		in.skip(next.bytes())
	case itemString:
		next.text = in.stringHeader()
		in.skip(next.text.stored)
	default:
		in.damaged("module data of kind %d", next.kind)
		return item{}
	}
	return next
}

// skipItems returns the size of the items before compression.
func (in *input) skipItems() (bytes int64) {
	for next := in.skipItem(); next.kind != itemEnd; next = in.skipItem() {
		bytes += next.bytes()
	}
	return bytes
}

// moduleName reads a module ID: nine 6-bit characters and a 10-bit version.
func (d *decoder) moduleName() string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	id := d.in.number() >> 10
	if name, known := d.moduleNames[id]; known {
		return name
	}
	if len(d.moduleNames) == mostModules {
		d.in.damaged("over %d module types", mostModules)
		return ""
	}
	var name [9]byte
	for i := range name {
		name[i] = alphabet[id>>(6*(len(name)-1-i))&63]
	}
	if d.moduleNames == nil {
		d.moduleNames = make(map[uint64]string)
	}
	d.moduleNames[id] = string(name[:])
	return d.moduleNames[id]
}

func (d *decoder) readModuleAux() {
	name := d.moduleName()
	d.in.skipItem() // whether the data belongs before or after the keys
	if bytes := d.in.skipItems(); d.in.ok() {
		if d.facts.moduleBytes == nil {
			d.facts.moduleBytes = make(map[string]int64)
		}
		d.facts.moduleBytes[name] += bytes
	}
}

// skipKeyMetadata passes over n × (u32 class, items).
func (d *decoder) skipKeyMetadata() {
	d.attached.metadataClasses = d.in.count()
	for n := d.attached.metadataClasses; n > 0 && d.in.ok(); n-- {
		d.in.skip(4)
		d.in.skipItems()
	}
}

func (d *decoder) measureModule() memmodel.Size {
	if d.key.Module = d.moduleName(); d.key.Module == "vectorset" {
		return d.measureVectorSet()
	}
	return d.guess(d.in.skipItems())
}

// guess stands for a value of which only its module knows the size and length.
func (d *decoder) guess(bytes int64) memmodel.Size {
	d.key.Length, d.key.Known = 0, d.key.Known&^keyspace.FieldLength
	return memmodel.Size{Bytes: bytes, Encoding: keyspace.EncodingRaw, Estimated: true}
}

// measureVectorSet reads the items
//
//	dimension, count, quantisation | M<<8, flags, if flag 1: input dimension, projection
//	count × (name, if flag 2: attributes, vector, n × number)
//
// It goes by the kinds of the items, so another layout gives a poor size but is
// still framed right.
func (d *decoder) measureVectorSet() memmodel.Size {
	const hasProjection, hasAttributes = 1, 2
	var header [4]uint64
	for i := range header {
		next := d.in.skipItem()
		if next.kind == itemEnd {
			return d.guess(0)
		}
		header[i] = next.number
	}
	set := memmodel.VectorSet{Links: int64(header[2] >> 8 & 0xFFFF)}
	projected, labels := header[3]&hasProjection != 0, 1
	if header[3]&hasAttributes != 0 {
		labels = 2
	}
	place := 0
	for next := d.in.skipItem(); next.kind != itemEnd; next = d.in.skipItem() {
		switch {
		case next.kind != itemString:
		case projected:
			set.ProjectionBytes, projected = next.text.length, false
		case place == labels:
			set.Elements, set.VectorBytes, place = set.Elements+1, set.VectorBytes+next.text.length, 0
		default:
			if place++; place == 1 || next.text.length > 0 {
				set.LabelBytes += d.model.VectorLabel(next.text.length, next.text.form == formPlain)
			}
		}
	}
	d.key.Length = int64(min(header[1], largestCount))
	return d.model.VectorSet(set)
}

// measureOtherType passes over a built-in type that has no model, and sizes it like a module's.
func (d *decoder) measureOtherType() memmodel.Size {
	var bytes int64
	switch in, key := d.in, d.key; d.valueType {
	case typeBitmap:
		in.number()
		key.Module, bytes = "bitmap", in.skipString()
	case typeRateLimiter, typeEarlyRateLimiter:
		in.number()
		key.Module, bytes = "gcra", 8
	case typeValkeyPathHash:
		key.Module = "pathhash"
		for paths := in.count(); paths > 0 && in.ok(); paths-- {
			bytes += in.skipString()
			bytes += in.skipStrings(2 * in.count())
		}
	case typeKeyDBCron:
		key.Module, bytes = "cron", in.skipString()
		in.skip(2 * 8)
		bytes += in.skipStrings(in.count())
		bytes += in.skipStrings(in.count())
	default:
		key.Module, bytes = in.skipDragonflyValue(d.valueType)
	}
	size := d.guess(bytes)
	if d.facts.product == "" { // Redis and Valkey have encodings of their own for these
		size.Encoding, d.key.Known = keyspace.EncodingUnknown, d.key.Known&^keyspace.FieldEncoding
	}
	return size
}

// skipStrings returns the length of their texts.
func (in *input) skipStrings(n int64) (bytes int64) {
	for ; n > 0 && in.ok(); n-- {
		bytes += in.skipString()
	}
	return bytes
}
