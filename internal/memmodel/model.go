// Package memmodel says what a key costs on each server version: the figure
// that MEMORY USAGE with SAMPLES 0 gives once the server has loaded the key
// from a dump, and what the key then adds to used_memory.
//
// Start at [New]. [Model.String] prices a whole string key. Any other key costs
// [Model.Key] plus the [Size] of its value, which [Hash], [Set], [SortedSet],
// [List], [Stream] and [Array] work out from one element after another, without
// keeping the elements.
package memmodel

import (
	"cmp"
	"math/bits"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// tabulated is the length below which string costs are looked up, not computed.
const tabulated = 256

// objectBytes is the header of every value: type, encoding, clock, reference
// count and a pointer.
const objectBytes = 16

// Model prices keys for one server version and its settings. It is safe for
// concurrent use.
type Model struct {
	traits
	release  release
	quantum  int64
	settings Settings

	stringCosts [tabulated]int64
	memberCosts [tabulated]float64
	// sharesIntegers says that the values 0 to 9999 have one object each, for all keys.
	sharesIntegers bool
	keyCosts       [tabulated]int64
}

// Size is the cost of a value, or of a whole key, and the form it takes.
type Size struct {
	Bytes int64
	// Uncounted is what the allocator gives beyond Bytes. It is negative where
	// MEMORY USAGE counts what the server does not spend.
	Uncounted int64
	Encoding  keyspace.Encoding
	// Estimated says that Bytes rests on a guess.
	Estimated bool
}

// Allocated is what the value or key adds to used_memory, apart from the keyspace tables.
func (s Size) Allocated() int64 { return s.Bytes + s.Uncounted }

// New returns the model of the newest known release that is not newer than
// server, or else of the oldest. See [Model.Covers].
func New(server serverinfo.Product, settings Settings) *Model {
	m := &Model{settings: settings, quantum: cmp.Or(settings.Quantum, defaultQuantum)}
	m.release, m.traits = releaseFor(server)
	m.sharesIntegers = !m.nameInObject && !settings.evictsByUse()
	for n := range int64(tabulated) {
		m.stringCosts[n] = m.computeString(n)
		m.keyCosts[n] = m.computeKey(n, false)
		m.memberCosts[n] = m.computeMember(n)
	}
	return m
}

// Name is the release that the model describes, and the allocator it assumes.
func (m *Model) Name() keyspace.SizeModel {
	return keyspace.SizeModel{Release: m.release.server, Quantum: m.quantum}
}

// Covers reports whether the model was measured on server's release series. If
// not, it is only the nearest one.
func (m *Model) Covers(server serverinfo.Product) bool {
	return m.release.evidence == measured && m.release.server.Series() == server.Series()
}

// Key is what every key costs apart from its value: the name, the object header
// and, where the server counts it, the entry in the keyspace.
func (m *Model) Key(nameLength int64, expires bool) int64 {
	if uint64(nameLength) < tabulated && !expires {
		return m.keyCosts[nameLength]
	}
	return m.computeKey(nameLength, expires)
}

func (m *Model) computeKey(nameLength int64, expires bool) int64 {
	if m.nameInObject {
		// A long name reserves room for an expiry, so that setting one need not move it.
		return m.alloc(objectBytes + embeddedName(nameLength, expires || nameLength >= 128))
	}
	bytes := objectBytes + dictEntryBytes + m.separateString(nameLength)
	if m.settings.Cluster {
		bytes += m.slotLinkBytes
	}
	return bytes
}

// embeddedName is the room that a name and an expiry take inside an object.
func embeddedName(length int64, expires bool) int64 {
	bytes := 1 + stringRequest(length)
	if expires {
		bytes += 8
	}
	return bytes
}

// String prices a whole key that holds a string.
func (m *Model) String(nameLength int64, value Element, expires bool) Size {
	const longestEmbedded, sharedIntegers = 44, 10_000
	key, length := m.Key(nameLength, expires), value.Length
	// An embedded value always has the three-byte header and a terminator.
	embedded := length + 4
	var uncounted int64
	switch {
	case value.IsInteger:
		if m.sharesIntegers && uint64(value.Integer) < sharedIntegers {
			uncounted = -objectBytes
		}
		return Size{Bytes: key, Uncounted: uncounted, Encoding: keyspace.EncodingInt}
	case m.embedding == embedCountingAllocation && length <= longestEmbedded:
		key += m.alloc(objectBytes+embedded) - objectBytes
	case m.embedding == embedCountingText && length <= longestEmbedded:
		key += length + 2
		uncounted = m.alloc(objectBytes+embedded) - objectBytes - (length + 2)
	case m.embedding == embedWithName && nameLength+length <= longestEmbedded-3,
		m.embedding == embedInCacheLine && objectBytes+embeddedName(nameLength, expires)+embedded <= 64:
		key = m.alloc(objectBytes + embeddedName(nameLength, expires) + embedded)
	case m.embedding == embedOverPointer && objectBytes-8+embeddedName(nameLength, expires)+embedded <= 128:
		key = m.alloc(objectBytes - 8 + embeddedName(nameLength, expires) + max(8, embedded))
	default:
		return Size{Bytes: key + m.separateString(length), Uncounted: m.stringRounding(length), Encoding: keyspace.EncodingRaw}
	}
	return Size{Bytes: key, Uncounted: uncounted, Encoding: keyspace.EncodingEmbstr}
}

// alloc is jemalloc's size class for a request: four classes for each doubling,
// and none closer together than the quantum.
func (m *Model) alloc(request int64) int64 {
	if request <= 8 {
		return 8
	}
	step := max(m.quantum, powerOfTwo(request)>>3)
	return (request + step - 1) &^ (step - 1)
}

// powerOfTwo is the smallest power of two that is at least n.
func powerOfTwo(n int64) int64 { return 1 << bits.Len64(uint64(max(n, 1)-1)) }

// stringRequest is what the server asks the allocator for to hold a string: a
// header that grows with the length, the text and a terminator.
func stringRequest(length int64) int64 {
	switch {
	case length < 1<<5:
		return length + 2
	case length < 1<<8:
		return length + 4
	case length < 1<<16:
		return length + 6
	default:
		return length + 10
	}
}

// separateString is the cost of a string in an allocation of its own.
func (m *Model) separateString(length int64) int64 {
	if uint64(length) < tabulated {
		return m.stringCosts[length]
	}
	return m.computeString(length)
}

func (m *Model) computeString(length int64) int64 {
	if m.shortStringsUnrounded && length > 0 && length < 1<<5 {
		return stringRequest(length)
	}
	return m.alloc(stringRequest(length))
}

// stringRounding is the part of a separate string that MEMORY USAGE leaves out.
func (m *Model) stringRounding(length int64) int64 {
	if !m.shortStringsUnrounded || length >= 1<<5 {
		return 0
	}
	return m.rounding(m.stringCosts[length])
}

// rounding is what the allocator adds to a request.
func (m *Model) rounding(request int64) int64 { return m.alloc(request) - request }

// container is the cost of a listpack, ziplist or intset of that many bytes.
func (m *Model) container(bytes int64) int64 {
	if m.containersUnrounded {
		return bytes
	}
	return m.alloc(bytes)
}
