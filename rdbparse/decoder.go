package rdbparse

import (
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
	// key is a record of the sink, for the caller to commit. It has its name, database,
	// type, expiry, and idle time or frequency after next, and the rest after measure.
	key       *keyspace.Key
	db        int
	valueType valueType
	attached  attachments
	templates templates
	block     block
	// ended says that the end mark was read.
	ended bool

	options  *Options
	sink     *keyspace.Sink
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

	// signatures is a cache with one place for each hash.
	signatures [1 << signatureBits]measured
}

// attachments are what records before a key said of it, and a key record has no field for.
type attachments struct {
	// metadataClasses counts what modules have attached.
	metadataClasses int64
	// exempt says that the key is never evicted.
	exempt, memcachedFlags bool
}

func newDecoder(in *input, options *Options, sink *keyspace.Sink, location *location) *decoder {
	return &decoder{in: in, options: options, sink: sink, shard: sink.Shard, location: location}
}

// next reads up to the value of the next key. It reports false at the end of the
// dump, whose checksum it has then verified, or after an error, which is in.err.
func (d *decoder) next() bool {
	d.beginKey()
	in, key := d.in, d.key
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

// beginKey gives the same record, cleared, until that is committed.
func (d *decoder) beginKey() {
	d.key, d.attached = d.sink.Begin(), attachments{}
	d.key.Known = keyspace.FieldType | keyspace.FieldExpiry
}

func (d *decoder) readName() bool {
	if d.model == nil {
		d.chooseModel()
	}
	d.key.DB, d.key.Name = d.db, d.in.appendName(d.key.Name)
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
	return fmt.Sprintf("unknown type byte %d (%#02x) at offset %d, so nothing after it could be read: %s; scan the server itself",
		e.first, e.first, e.offset, cause)
}
