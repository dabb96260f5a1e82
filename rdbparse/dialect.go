package rdbparse

import (
	"bytes"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// sharedLayouts mean the same in every dialect, under any header: other products
// write new types under old versions.
var sharedLayouts = map[keyspace.Type][]valueType{
	keyspace.TypeString: {typeString},
	keyspace.TypeList:   {typeList, typeListZiplist, typeListOfZiplists, typeListOfListpacks},
	keyspace.TypeSet:    {typeSet, typeSetIntset, typeSetListpack},
	keyspace.TypeZSet:   {typeZSetTextScores, typeZSet, typeZSetZiplist, typeZSetListpack},
	keyspace.TypeHash:   {typeHash, typeHashZipmap, typeHashZiplist, typeHashListpack},
	keyspace.TypeStream: {typeStream1, typeStream2, typeStream3},
	keyspace.TypeModule: {typeModule},
}

// A dialect says what each first byte of a key's record means in one dump. A byte
// that begins no key has keyspace.TypeUnknown. Types that this program has no name
// for count as a module's, as they do on a live server.
type dialect [256]struct {
	layout valueType
	kind   keyspace.Type
}

func (d *dialect) add(kind keyspace.Type, layouts ...valueType) {
	for _, layout := range layouts {
		d[byte(layout)].layout, d[byte(layout)].kind = layout, kind
	}
}

// The versions of Redis's format that gave a new meaning to some bytes.
const (
	formatFieldExpiry  = 12
	formatTemplates    = 15
	formatEvictionFlag = 16
	formatMemberExpiry = 17
)

// dialectOf gives a number that products disagree on a meaning only where the
// header or the product settles it. To stop is better than to misread.
func dialectOf(h header, product string) (d dialect) {
	for kind, layouts := range sharedLayouts {
		d.add(kind, layouts...)
	}
	switch {
	case product == productDragonfly:
		d.add(keyspace.TypeHash, typeDragonflyHashExpiry)
		d.add(keyspace.TypeSet, typeDragonflySetExpiry)
		d.add(keyspace.TypeModule, typeDragonflyJSON, typeDragonflyBloom, typeDragonflyBloomPieces,
			typeDragonflyCountMin, typeDragonflyTopK, typeDragonflyCuckoo)
	case product == productKeyDB:
		d.add(keyspace.TypeModule, typeKeyDBCron)
	case h.valkey:
		d.addValkey(h.version)
	default:
		d.addRedis(h.version)
	}
	return d
}

func (d *dialect) addRedis(version int) {
	d.add(keyspace.TypeHash, typeHashListpackExRC, typeHashExpiry, typeHashListpackEx)
	d.add(keyspace.TypeStream, typeStream4, typeStream5)
	d.add(keyspace.TypeArray, typeArray)
	if version >= formatFieldExpiry {
		d.add(keyspace.TypeHash, typeHashExpiryRC)
	}
	if version >= formatTemplates {
		d.add(keyspace.TypeHash, typeOwnTemplatePacked, typeTemplatePacked, typeOwnTemplate, typeTemplate)
	}
	if version == formatTemplates {
		d.add(keyspace.TypeModule, typeEarlyRateLimiter)
	}
	if version >= formatMemberExpiry {
		d.add(keyspace.TypeSet, typeSetListpackEx, typeSetExpiry)
		d.add(keyspace.TypeModule, typeBitmap, typeRateLimiter)
	}
}

// The versions of Valkey's format after its first.
const (
	formatValkeyPathHash     = 81
	formatValkeyMemberExpiry = 82
)

func (d *dialect) addValkey(version int) {
	d.add(keyspace.TypeHash, typeValkeyHashExpiry)
	if version >= formatValkeyPathHash {
		d.add(keyspace.TypeModule, typeValkeyPathHash)
	}
	if version >= formatValkeyMemberExpiry {
		d.add(keyspace.TypeSet, typeValkeySetExpiry)
	}
}

// readRecordOfDialect reports false, and reads nothing, if the dump's dialect has no such record.
func (d *decoder) readRecordOfDialect(first byte) bool {
	switch h := d.header; {
	case d.facts.product == productDragonfly:
		return d.readDragonflyRecord(first)
	case first == opTemplate && h.valkey && h.version >= formatValkeyPathHash:
		start := d.in.offset()
		d.in.skipCommand()
		d.facts.laterWriteBytes += d.in.offset() - start
	case first == opTemplate && !h.valkey && h.version >= formatTemplates:
		d.templates.read(d.in)
	case first == opExempt && !h.valkey && h.version >= formatEvictionFlag:
		d.attached.exempt = true
	default:
		return false
	}
	return true
}

// skipCommand passes over a command as a client sends it.
func (in *input) skipCommand() {
	for words := in.respLength('*'); words > 0 && in.ok(); words-- {
		in.skip(in.respLength('$') + int64(len("\r\n")))
	}
}

// respLength reads a line such as *3 or $5.
func (in *input) respLength(kind byte) int64 {
	in.scratch = in.scratch[:0]
	for c := in.byte(); c != '\n' && in.ok() && len(in.scratch) <= memmodel.LongestInteger; c = in.byte() {
		in.scratch = append(in.scratch, c)
	}
	digits, found := bytes.CutPrefix(bytes.TrimSuffix(in.scratch, []byte("\r")), []byte{kind})
	length := memmodel.ElementOf(digits)
	if !found || !length.IsInteger || uint64(length.Integer) > largestCount {
		in.damaged("a command that is malformed")
		return 0
	}
	return length.Integer
}
