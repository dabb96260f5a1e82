package rdbparse

// valueType is the layout of a value. Its low byte is the record's first byte.
type valueType uint16

// The layouts. "n ×" is a count and that many repetitions.
const (
	typeString            valueType = 0  // string
	typeList              valueType = 1  // n × string
	typeSet               valueType = 2  // n × string
	typeZSetTextScores    valueType = 3  // n × (member, text score)
	typeHash              valueType = 4  // n × (field, value)
	typeZSet              valueType = 5  // n × (member, binary score)
	typeModule            valueType = 7  // module ID, items
	typeHashZipmap        valueType = 9  // zipmap
	typeListZiplist       valueType = 10 // ziplist
	typeSetIntset         valueType = 11 // intset
	typeZSetZiplist       valueType = 12 // ziplist of member, score
	typeHashZiplist       valueType = 13 // ziplist of field, value
	typeListOfZiplists    valueType = 14 // n × ziplist
	typeStream1           valueType = 15 // see measureStream
	typeHashListpack      valueType = 16 // listpack of field, value
	typeZSetListpack      valueType = 17 // listpack of member, score
	typeListOfListpacks   valueType = 18 // n × (node kind, element or listpack)
	typeStream2           valueType = 19
	typeSetListpack       valueType = 20 // listpack
	typeStream3           valueType = 21
	typeHashExpiryRC      valueType = 22 // n × (expiry or 0, field, value)
	typeHashListpackExRC  valueType = 23 // listpack of field, value, expiry or 0
	typeHashExpiry        valueType = 24 // earliest ms, n × (expiry - earliest + 1 or 0, field, value)
	typeHashListpackEx    valueType = 25 // earliest ms, listpack of field, value, expiry or 0
	typeStream4           valueType = 26
	typeStream5           valueType = 27
	typeArray             valueType = 28 // see measureArray
	typeOwnTemplatePacked valueType = 29 // see template
	typeTemplatePacked    valueType = 30
	typeOwnTemplate       valueType = 31
	typeTemplate          valueType = 32
	typeBitmap            valueType = 33 // size as a plain bitmap, string
	typeSetListpackEx     valueType = 34 // earliest ms, listpack of member, expiry or 0
	typeSetExpiry         valueType = 35 // earliest ms, n × (expiry - earliest + 1 or 0, member)
	typeRateLimiter       valueType = 36 // number
	typeKeyDBCron         valueType = 64 // script, ms, ms, n × string, n × string

	typeEarlyRateLimiter valueType = 1<<8 | 33 // number
	typeValkeyHashExpiry valueType = 1<<8 | 22 // n × (field, value, ms or -1)
	typeValkeyPathHash   valueType = 1<<8 | 23 // n × (path, n × (field, value))
	typeValkeySetExpiry  valueType = 1<<8 | 24 // n × (member, ms or -1)

	typeDragonflyJSON        valueType = 2<<8 | 30 // see skipDragonflyValue
	typeDragonflyHashExpiry  valueType = 2<<8 | 31 // n × (field, value, expiry as text)
	typeDragonflySetExpiry   valueType = 2<<8 | 32 // n × (member, expiry as text)
	typeDragonflyBloom       valueType = 2<<8 | 33
	typeDragonflyBloomPieces valueType = 2<<8 | 34
	typeDragonflyCountMin    valueType = 2<<8 | 35
	typeDragonflyTopK        valueType = 2<<8 | 36
	typeDragonflyCuckoo      valueType = 2<<8 | 37
)

// The kinds of node in a typeListOfListpacks.
const (
	nodePlain  = 1
	nodePacked = 2
)
