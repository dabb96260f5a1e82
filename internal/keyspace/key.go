// Package keyspace is the vocabulary that sources and analyses share.
//
// Start at [Walk]: it reads any number of [Source] shards side by side and
// shows each [Key] to every [Observer], so any set of analyses costs one pass.
package keyspace

import (
	"fmt"
	"slices"
	"strings"
)

// Key is everything known about one key, without its value.
//
// A field means something only if its bit is set in Known. The record and its
// Name are borrowed: an observer that keeps either must [Key.Clone] it.
type Key struct {
	Name  []byte
	Shard *Shard
	// Module is what TYPE answers for a key of [TypeModule], such as "ReJSON-RL".
	Module string
	DB     int
	// Bytes is MEMORY USAGE with SAMPLES 0.
	Bytes int64
	// Length is the element count, or a string's length in bytes.
	Length int64
	// ExpiresAt is Unix time in milliseconds. It holds only if Expires is set.
	ExpiresAt int64
	// Idle is in seconds.
	Idle   int64
	Stream StreamState
	// Compaction comes only from a dump.
	Compaction Compaction
	Known      Fields
	Type       Type
	Encoding   Encoding
	// Frequency is the logarithmic LFU counter.
	Frequency uint8
	Expires   bool
	// Estimated says that Bytes rests on sampling or on a guess.
	Estimated bool
}

// Fields is a set of the optional parts of a [Key]. Name, DB and Shard are
// always known.
type Fields uint8

// The optional parts of a [Key].
const (
	FieldType Fields = 1 << iota
	FieldEncoding
	FieldBytes
	FieldLength
	FieldExpiry
	FieldIdle
	FieldFrequency
	FieldStream

	// FieldsOfRow are the parts that every printed key row has.
	FieldsOfRow = FieldType | FieldEncoding | FieldBytes | FieldLength | FieldExpiry
)

// Has reports whether f includes all of want.
func (f Fields) Has(want Fields) bool { return f&want == want }

// Clone returns a copy that owns its name.
func (k *Key) Clone() Key {
	clone := *k
	clone.Name = slices.Clone(k.Name)
	return clone
}

// TypeName is what the TYPE command answers for the key.
func (k *Key) TypeName() string {
	if k.Type == TypeModule && k.Module != "" {
		return k.Module
	}
	return k.Type.String()
}

// Type is a key's data type.
type Type uint8

// The data types. All module types share one value; see [Key.Module].
const (
	TypeUnknown Type = iota
	TypeString
	TypeList
	TypeSet
	TypeZSet
	TypeHash
	TypeStream
	TypeArray
	TypeModule

	// TypeCount sizes arrays indexed by Type.
	TypeCount
)

var typeNames = [TypeCount]string{"unknown", "string", "list", "set", "zset", "hash", "stream", "array", "module"}

func (t Type) String() string { return typeNames[t] }

// TypeOf classifies a reply of the TYPE command other than "none". Whatever is
// not built in belongs to a module.
func TypeOf(reply string) Type {
	if i := slices.Index(typeNames[:], reply); i > 0 {
		return Type(i)
	}
	return TypeModule
}

// ParseType reads a type as a user writes it. Unlike [TypeOf] it refuses names
// it does not know, because a misspelt filter would silently select nothing.
func ParseType(name string) (Type, error) {
	if i := slices.Index(typeNames[:], strings.ToLower(name)); i > 0 {
		return Type(i), nil
	}
	return TypeUnknown, fmt.Errorf("unknown type %q: use one of %s", name, strings.Join(typeNames[1:], ", "))
}

// Encoding is a key's representation in memory, as OBJECT ENCODING names it.
type Encoding uint8

// The encodings.
const (
	EncodingUnknown Encoding = iota
	EncodingInt
	EncodingEmbstr
	EncodingRaw
	EncodingListpack
	EncodingListpackEx
	EncodingZiplist
	EncodingQuicklist
	EncodingLinkedList
	EncodingIntset
	EncodingHashtable
	EncodingSkiplist
	EncodingStream
	EncodingSlicedArray
	EncodingTemplateListpack
	EncodingTemplateArray

	// EncodingCount sizes arrays indexed by Encoding.
	EncodingCount
)

var encodingNames = [EncodingCount]string{
	"unknown", "int", "embstr", "raw", "listpack", "listpackex", "ziplist", "quicklist",
	"linkedlist", "intset", "hashtable", "skiplist", "stream", "sliced-array", "template-listpack", "template-array",
}

func (e Encoding) String() string { return encodingNames[e] }

// EncodingOf reads a reply of OBJECT ENCODING. A name newer than this program
// gives [EncodingUnknown].
func EncodingOf(reply string) Encoding {
	return Encoding(max(0, slices.Index(encodingNames[:], reply)))
}
