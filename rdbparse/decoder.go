package rdbparse

import (
	"bytes"
	"fmt"
	"math"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// The first byte of a record that is not a key.
const (
	opEnterpriseA   = 107 // Redis Enterprise: one number
	opEnterpriseB   = 121 // the same
	opExempt        = 241 // the next key is never evicted
	opTemplate      = 242 // in Valkey's dialect, a write made during the save
	opKeyMetadata   = 243 // in Valkey's dialect, a slot import in progress
	opSlotInfo      = 244
	opFunction      = 245
	opModuleAux     = 247
	opIdle          = 248
	opFrequency     = 249
	opAux           = 250
	opResize        = 251
	opExpiryMS      = 252
	opExpirySeconds = 253
	opSelect        = 254
	opEnd           = 255
)

// decoder frames the records of one dump.
//
// [decoder.next] stops after each key's name. The caller must then read exactly
// that value from in: with [decoder.measure], or by its own means.
type decoder struct {
	in      *input
	header  header
	dialect dialect
	// key has its name, database, type, expiry, and idle time or frequency after
	// next, and the rest after measure.
	key       keyspace.Key
	valueType valueType
	attached  attachments
	templates templates
	block     block
	// ended says that the end mark was read.
	ended bool

	options  *Options
	shard    *keyspace.Shard
	location *location
	facts    facts
	load     load
	// model is chosen at the first key, when all that a dump says about its server has been read.
	model *memmodel.Model
	// modelIsGuess says that the model was not measured on the server in question.
	modelIsGuess bool

	// These are kept from one key to the next for the sake of their buffers.
	hash        memmodel.Hash
	stream      memmodel.Stream
	packed      packedValue
	container   []byte
	unpacker    unpacker
	label       []byte
	moduleNames map[uint64]string
}

// attachments are what records before a key said of it, and a key record has no field for.
type attachments struct {
	// metadataClasses counts what modules have attached.
	metadataClasses int64
	// exempt says that the key is never evicted.
	exempt, memcachedFlags bool
}

func newDecoder(in *input, options *Options, shard *keyspace.Shard, location *location) *decoder {
	return &decoder{in: in, options: options, shard: shard, location: location}
}

// next reads up to the value of the next key. It reports false at the end of the
// dump, whose checksum it has then verified, or after an error, which is in.err.
func (d *decoder) next() bool {
	in, key := d.in, &d.key
	d.beginKey()
	for {
		first := in.byte()
		if !in.ok() {
			return false
		}
		switch first {
		case opExpiryMS:
			key.ExpiresAt, key.Expires = in.milliseconds(), true
		case opExpirySeconds:
			key.ExpiresAt, key.Expires = 1000*in.uint32(), true
		case opIdle:
			key.Idle, key.Known = int64(min(in.number(), largestCount)), key.Known|keyspace.FieldIdle
		case opFrequency:
			key.Frequency, key.Known = in.byte(), key.Known|keyspace.FieldFrequency
		case opEnd:
			d.readTrailer()
			return false
		default:
			if d.valueType, key.Type = d.dialect[first].layout, d.dialect[first].kind; key.Type != keyspace.TypeUnknown {
				return d.readName()
			}
			d.readOtherRecord(first)
		}
	}
}

func (d *decoder) beginKey() {
	key := &d.key
	key.Known, key.Expires, key.ExpiresAt, key.Idle, key.Frequency = keyspace.FieldType|keyspace.FieldExpiry, false, 0, 0, 0
	d.attached = attachments{}
}

func (d *decoder) readName() bool {
	if d.model == nil {
		d.chooseModel()
	}
	d.key.Name = d.in.appendName(d.key.Name[:0])
	d.facts.count(d.key.Expires)
	if d.attached.exempt {
		d.facts.exemptKeys++
	}
	return d.in.ok()
}

func (d *decoder) readOtherRecord(first byte) {
	switch in := d.in; first {
	case opSelect:
		db := in.number()
		if db > math.MaxInt32 {
			in.damaged("database %d", db)
		}
		d.selectDatabase(int(db))
	case opResize:
		in.skipNumbers(2) // keys, and keys with an expiry
	case opAux:
		d.readAux()
	case opSlotInfo:
		d.facts.noteSlot(in.number())
		in.skipNumbers(2) // keys, and keys with an expiry
		d.beginSlot()
	case opFunction:
		in.skipString()
	case opModuleAux:
		d.readModuleAux()
	case opKeyMetadata:
		if d.header.valkey {
			d.skipSlotImport()
		} else {
			d.skipKeyMetadata()
		}
	case opEnterpriseA, opEnterpriseB:
		in.number()
	default:
		if !d.readRecordOfDialect(first) {
			in.fail(&unknownRecordError{first: first, offset: in.offset() - 1, header: d.header})
		}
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

// skipSlotImport passes over a job's name and its ranges of slots.
func (d *decoder) skipSlotImport() {
	d.in.skipString()
	for ranges := d.in.count(); ranges > 0 && d.in.ok(); ranges-- {
		d.in.skipNumbers(2)
	}
}

// unknownRecordError ends a dump, because a record does not say how long it is.
type unknownRecordError struct {
	first  byte
	offset int64
	header header
}

func (e *unknownRecordError) Error() string {
	const moduleBeforeRelease, functionBeforeRelease = 6, 246
	cause := "the dump is damaged, or comes from another product with types of its own"
	switch {
	case e.header.newerThanKnown():
		cause = fmt.Sprintf("format %s is newer than this program", e.header)
	case e.first == moduleBeforeRelease || e.first == functionBeforeRelease:
		cause = "only a release candidate of Redis wrote it, or the dump is damaged"
	}
	return fmt.Sprintf("unknown type byte %d (%#02x) at offset %d, so nothing after it could be read: %s; scan the server itself", e.first, e.first, e.offset, cause)
}
