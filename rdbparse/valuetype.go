package rdbparse

import "redisops/internal/keyspace"

// valueType is the layout of a value. Its low byte is the record's first byte.
type valueType uint16

// The layouts. "n ×" is a count and that many repetitions.
const (
	typeString           valueType = 0  // string
	typeList             valueType = 1  // n × string
	typeSet              valueType = 2  // n × string
	typeZSetTextScores   valueType = 3  // n × (member, text score)
	typeHash             valueType = 4  // n × (field, value)
	typeZSet             valueType = 5  // n × (member, binary score)
	typeModule           valueType = 7  // module ID, items
	typeHashZipmap       valueType = 9  // zipmap
	typeListZiplist      valueType = 10 // ziplist
	typeSetIntset        valueType = 11 // intset
	typeZSetZiplist      valueType = 12 // ziplist of member, score
	typeHashZiplist      valueType = 13 // ziplist of field, value
	typeListOfZiplists   valueType = 14 // n × ziplist
	typeStream1          valueType = 15 // see measureStream
	typeHashListpack     valueType = 16 // listpack of field, value
	typeZSetListpack     valueType = 17 // listpack of member, score
	typeListOfListpacks  valueType = 18 // n × (node kind, element or listpack)
	typeStream2          valueType = 19
	typeSetListpack      valueType = 20 // listpack
	typeStream3          valueType = 21
	typeHashExpiryRC     valueType = 22 // n × (expiry or 0, field, value)
	typeHashListpackExRC valueType = 23 // listpack of field, value, expiry or 0
	typeHashExpiry       valueType = 24 // earliest ms, n × (expiry - earliest + 1 or 0, field, value)
	typeHashListpackEx   valueType = 25 // earliest ms, listpack of field, value, expiry or 0
	typeStream4          valueType = 26
	typeStream5          valueType = 27
	typeArray            valueType = 28        // see measureArray
	typeKeyDBCron        valueType = 64        // script, ms, ms, n × string, n × string
	typeValkeyHashExpiry valueType = 1<<8 | 22 // n × (field, value, ms or -1)
)

// The kinds of node in a typeListOfListpacks.
const (
	nodePlain  = 1
	nodePacked = 2
)

var keyTypes = [256]keyspace.Type{
	typeString: keyspace.TypeString,

	typeList: keyspace.TypeList, typeListZiplist: keyspace.TypeList,
	typeListOfZiplists: keyspace.TypeList, typeListOfListpacks: keyspace.TypeList,

	typeSet: keyspace.TypeSet, typeSetIntset: keyspace.TypeSet, typeSetListpack: keyspace.TypeSet,

	typeZSetTextScores: keyspace.TypeZSet, typeZSet: keyspace.TypeZSet,
	typeZSetZiplist: keyspace.TypeZSet, typeZSetListpack: keyspace.TypeZSet,

	typeHash: keyspace.TypeHash, typeHashZipmap: keyspace.TypeHash,
	typeHashZiplist: keyspace.TypeHash, typeHashListpack: keyspace.TypeHash,
	typeHashExpiryRC: keyspace.TypeHash, typeHashListpackExRC: keyspace.TypeHash,
	typeHashExpiry: keyspace.TypeHash, typeHashListpackEx: keyspace.TypeHash,

	typeStream1: keyspace.TypeStream, typeStream2: keyspace.TypeStream, typeStream3: keyspace.TypeStream,
	typeStream4: keyspace.TypeStream, typeStream5: keyspace.TypeStream,

	typeArray:  keyspace.TypeArray,
	typeModule: keyspace.TypeModule,
}

// typeOf gives keyspace.TypeUnknown for a byte that begins no key in this dump's
// dialect. The header's version is otherwise not held against a type, because
// other products write new types under old versions.
func (d *decoder) typeOf(first byte) (valueType, keyspace.Type) {
	const firstWithFieldExpiry = 12
	switch layout := valueType(first); {
	case layout < typeHashExpiryRC: // the dialects part here
		return layout, keyTypes[first]
	case d.header.valkey && layout == typeHashExpiryRC:
		return typeValkeyHashExpiry, keyspace.TypeHash
	case layout == typeKeyDBCron && d.facts.product == productKeyDB:
		return layout, keyspace.TypeModule
	case d.header.valkey, layout == typeHashExpiryRC && d.header.version < firstWithFieldExpiry:
		return layout, keyspace.TypeUnknown
	default:
		return layout, keyTypes[first]
	}
}
