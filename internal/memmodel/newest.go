package memmodel

// The forms in this file are newer than any server that was measured. Their sizes
// follow from published layouts, and are always estimates.

import (
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// HasTemplates reports whether hashes on server can share their field names.
func HasTemplates(server serverinfo.Product) bool {
	return !server.Valkey && slices.Compare(server.Version[:], firstWithTemplates.Version[:]) >= 0
}

// TemplateHash prices a hash that holds only its values: Begin, Add for each, End.
// Its share of the template is left out, since that depends on keys yet to come.
type TemplateHash struct {
	model  *Model
	packed bool
	bytes  int64
	count  int64
}

// Begin starts a hash whose values are in one listpack, or else separate strings.
func (h *TemplateHash) Begin(m *Model, packed bool) { *h = TemplateHash{model: m, packed: packed} }

// Add counts one value.
func (h *TemplateHash) Add(value Element) {
	h.count++
	if h.packed {
		h.bytes += listpackEntry(value)
	} else {
		h.bytes += h.model.separateString(value.Length)
	}
}

// End returns the size of the value.
func (h *TemplateHash) End() Size {
	const idEntryBytes, arrayHeaderBytes, pointerBytes = 2, 16, 8
	if h.packed {
		bytes := h.model.container(emptyListpackBytes + idEntryBytes + h.bytes)
		return Size{Bytes: bytes, Encoding: keyspace.EncodingTemplateListpack, Estimated: true}
	}
	bytes := h.model.alloc(arrayHeaderBytes+pointerBytes*h.count) + h.bytes
	return Size{Bytes: bytes, Encoding: keyspace.EncodingTemplateArray, Estimated: true}
}

// WithMemberExpiries adds to the size of a set what so many expiry times would
// take on the fields of a hash.
func (m *Model) WithMemberExpiries(set Size, expiring int64) Size {
	const timeBytes = 8
	return Size{Bytes: set.Bytes + expiring*max(timeBytes, m.fieldExpiryBytes), Encoding: set.Encoding, Estimated: true}
}
