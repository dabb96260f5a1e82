package memmodel

import (
	"bytes"

	"redisops/internal/keyspace"
)

// mergedPending bounds our memory to 16 MiB when a stream has several groups.
// Past it, the tree of all their pending IDs is estimated.
const mergedPending = 1 << 19

// groupReferenceBytes is the list, with one node, that leads from a pending ID to its groups.
const groupReferenceBytes = 48 + 24

// StreamID is an entry's time and sequence number, both big-endian.
type StreamID = [16]byte

// Stream prices a stream from its parts in the order of a dump: Begin, the
// nodes, then each group with its pending entries and its consumers, then the
// idempotent producers, End. It may be reused, and then allocates nothing.
type Stream struct {
	model            *Model
	bytes, uncounted int64
	// ids is the tree being filled: of nodes, or of a group's or consumer's pending entries.
	ids                                      radixTree
	groupNames, consumerNames, producerNames radixTree
	groups                                   int64

	// merged holds the pending IDs of the groups so far, and next is being
	// filled from it, up to taken, and from the current group.
	merged, next   []StreamID
	taken          int
	mergeAbandoned bool
	largestPending int64
}

// Begin starts a stream.
func (s *Stream) Begin(m *Model) {
	s.model, s.bytes, s.uncounted, s.groups = m, m.streamBytes, m.rounding(m.streamBytes), 0
	s.merged, s.next, s.taken, s.mergeAbandoned, s.largestPending = s.merged[:0], s.next[:0], 0, false, 0
	s.ids.begin(m)
	s.groupNames.begin(m)
	s.producerNames.begin(m)
}

// AddNode counts a listpack of entries.
func (s *Stream) AddNode(first *StreamID, bytes int64) {
	s.ids.add(first[:])
	s.bytes += s.model.container(bytes)
	s.uncounted += s.model.alloc(bytes) - s.model.container(bytes)
}

// EndNodes follows the last node, and says how many groups will come.
func (s *Stream) EndNodes(groups int64) {
	s.groups = groups
	s.endIDs()
}

func (s *Stream) endIDs() int64 {
	tree := s.ids.end()
	s.bytes += tree
	s.uncounted += s.ids.allocated() - tree
	s.ids.begin(s.model)
	return tree
}

// BeginGroup starts a consumer group.
func (s *Stream) BeginGroup(name []byte) {
	s.bytes += s.model.groupBytes
	s.groupNames.add(name)
	s.consumerNames.begin(s.model)
}

// AddPending counts an entry that the group has delivered and not seen acknowledged.
func (s *Stream) AddPending(id *StreamID) {
	s.bytes += s.model.pendingBytes
	s.uncounted += s.model.rounding(s.model.pendingBytes)
	if s.model.countsStreamIndexes {
		s.uncounted += groupReferenceBytes
	}
	s.ids.add(id[:])
	if s.groups == 1 || s.mergeAbandoned || !s.model.countsStreamIndexes {
		return
	}
	for ; s.taken < len(s.merged) && bytes.Compare(s.merged[s.taken][:], id[:]) <= 0; s.taken++ {
		if s.merged[s.taken] != *id {
			s.next = append(s.next, s.merged[s.taken])
		}
	}
	s.next = append(s.next, *id)
	s.mergeAbandoned = len(s.next)+len(s.merged)-s.taken > mergedPending
}

// EndPending follows the group's last pending entry.
func (s *Stream) EndPending() {
	pending := s.ids.keys
	if tree := s.endIDs(); pending > 0 {
		s.largestPending = max(s.largestPending, tree)
	}
	if len(s.next) > 0 {
		s.merged, s.next, s.taken = append(s.next, s.merged[s.taken:]...), s.merged[:0], 0
	}
}

// BeginConsumer starts a consumer of the current group.
func (s *Stream) BeginConsumer(name []byte) {
	length := int64(len(name))
	if s.model.countsStreamIndexes {
		length = s.model.separateString(length)
	}
	s.bytes += s.model.consumerBytes + length
	s.uncounted += s.model.alloc(stringRequest(int64(len(name)))) - length
	s.consumerNames.add(name)
}

// AddOwned counts a pending entry of the current consumer.
func (s *Stream) AddOwned(id *StreamID) { s.ids.add(id[:]) }

// EndConsumer follows the consumer's last pending entry.
func (s *Stream) EndConsumer() { s.endIDs() }

// EndGroup follows the group's last consumer.
func (s *Stream) EndGroup() {
	if tree := s.consumerNames.end(); s.model.countsStreamIndexes {
		s.bytes += tree
	} else {
		s.uncounted += s.consumerNames.allocated()
	}
}

// AddProducer counts an idempotent producer that has at least one ID left.
func (s *Stream) AddProducer(name []byte) {
	const producerBytes = 24
	s.bytes += producerBytes
	s.producerNames.add(name)
}

// AddIdempotentID counts an ID of that length that a producer still remembers.
func (s *Stream) AddIdempotentID(length int64) {
	const entryBytes = 32
	s.bytes += s.model.alloc(entryBytes + length)
}

// End returns the size of the value.
func (s *Stream) End() Size {
	m := s.model
	if m.countsStreamIndexes && s.groups > 0 {
		s.bytes += s.groupNames.end()
		if s.groups == 1 || s.mergeAbandoned || len(s.merged) == 0 {
			s.bytes += s.largestPending
		} else {
			for i := range s.merged {
				s.ids.add(s.merged[i][:])
			}
			s.endIDs()
		}
	}
	if !m.countsStreamIndexes && s.groups > 0 {
		s.groupNames.end()
		s.uncounted += s.groupNames.allocated()
	}
	if m.countsProducerIndex && s.producerNames.keys > 0 {
		s.bytes += s.producerNames.end()
	}
	return Size{Bytes: s.bytes, Uncounted: s.uncounted, Encoding: keyspace.EncodingStream, Estimated: s.mergeAbandoned}
}
