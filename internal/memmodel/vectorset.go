package memmodel

import "redisops/internal/keyspace"

// VectorSet is what the cost of a vector set depends on.
type VectorSet struct {
	Elements int64
	// Links is the graph's M: the links of a node on each upper layer.
	Links int64
	// VectorBytes, ProjectionBytes and LabelBytes are totals; see [Model.VectorLabel].
	VectorBytes, ProjectionBytes, LabelBytes int64
}

// VectorLabel is the cost of an element's name or attributes. The server embeds
// a short one only if the dump holds it as plain text.
func (m *Model) VectorLabel(length int64, plain bool) int64 {
	if plain && length <= 44 {
		return m.alloc(objectBytes + length + 4)
	}
	return objectBytes + m.alloc(stringRequest(length))
}

// VectorSet prices a vector set. It is an estimate, because the server itself
// extrapolates from 20 elements.
func (m *Model) VectorSet(set VectorSet) Size {
	const headerBytes, nodeBytes = 1784, 360
	links := set.Elements * set.Links
	bytes := headerBytes + nodeBytes*set.Elements + 16*links + 8*links/3 + set.VectorBytes + set.ProjectionBytes + set.LabelBytes
	return Size{Bytes: bytes, Encoding: keyspace.EncodingRaw, Estimated: true}
}
