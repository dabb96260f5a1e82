package memmodel

import (
	"math"

	"redisops/internal/keyspace"
)

// List prices a list: Begin, then AddNode for each node that the dump has, or
// Add for each element if it has no nodes, then End.
type List struct {
	model *Model
	// planned is the number of nodes announced by Begin.
	planned, nodes, bytes int64
	allocated             int64
	last                  Node
	// open is the node that Add is filling.
	open        packer
	openEntries int64
}

// Node is one node of a list.
type Node struct {
	// Bytes is the size of its container, or of its only element if it is Plain.
	Bytes int64
	// Compressed is its size under LZF, or 0 if that is not known.
	Compressed int64
	Entries    int64
	Plain      bool
}

// Begin starts a list that has that many nodes in the dump.
func (l *List) Begin(m *Model, nodes int64) {
	*l = List{model: m, planned: nodes, open: m.newPacker()}
}

// AddNode counts a node that the server takes over as it is.
func (l *List) AddNode(node Node) {
	const smallestCompressed, leastSaving = 48, 8
	m, bytes := l.model, node.Bytes
	depth := m.Limit(ListCompressDepth)
	inner := depth > 0 && l.nodes >= depth && l.nodes < l.planned-depth
	if inner && node.Compressed > 0 && bytes >= smallestCompressed && node.Compressed+leastSaving < bytes {
		bytes = node.Compressed + m.compressedNodeHeaderBytes
	}
	l.allocated += m.alloc(m.quicklistNodeBytes) + m.alloc(bytes)
	l.bytes += m.quicklistNodeBytes + m.container(bytes)
	l.nodes++
	l.last = node
}

// Add appends an element, and starts a new node when the last one is full.
func (l *List) Add(element Element) {
	overhead := int64(8)
	if l.open.ziplist {
		overhead = ziplistLink(element.Length) + ziplistBody(Element{Length: element.Length}) - element.Length
	}
	if !l.model.fitsNode(l.open.bytes+element.Length+overhead, l.openEntries+1) {
		l.CloseNode()
	}
	l.Repack(element)
}

// Repack appends an element to the last node however full that is, as the server
// does when it converts a node from one container format to another.
func (l *List) Repack(element Element) {
	l.open.add(element)
	l.openEntries++
}

// CloseNode ends the node that Add or Repack has been filling.
func (l *List) CloseNode() {
	if l.openEntries > 0 {
		l.AddNode(Node{Bytes: l.open.bytes, Entries: l.openEntries})
		l.open, l.openEntries = l.model.newPacker(), 0
	}
}

// End returns the size of the value.
func (l *List) End() Size {
	size := l.EndAsQuicklist()
	if m := l.model; m.listpackLists && l.nodes == 1 && !l.last.Plain && m.fitsNode(l.last.Bytes, l.last.Entries) {
		return m.Packed(keyspace.EncodingListpack, l.last.Bytes)
	}
	return size
}

// EndAsQuicklist is End for a list that the server never turns into a bare listpack.
func (l *List) EndAsQuicklist() Size {
	l.CloseNode()
	header := l.model.quicklistBytes
	return Size{Bytes: header + l.bytes, Uncounted: l.model.rounding(header) + l.allocated - l.bytes, Encoding: keyspace.EncodingQuicklist}
}

// fitsNode applies list-max-listpack-size: a count of entries, or if negative a
// size from 4 KiB (-1) to 64 KiB (-5).
func (m *Model) fitsNode(bytes, entries int64) bool {
	mostBytes, mostEntries := int64(8<<10), int64(math.MaxInt64)
	if limit := m.Limit(ListNodeSize); limit < 0 {
		mostBytes = 2 << 10 << min(-limit, 5)
	} else {
		mostEntries = max(1, limit)
	}
	return bytes <= mostBytes && entries <= mostEntries
}
