package rdbparse

import (
	"encoding/binary"
	"math"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/value"
)

const streamIDBytes = len(memmodel.StreamID{})

// measureStream reads the following, where an ID is two numbers, a raw ID is 16
// bytes, and (2) to (5) mark what each later version of the type added:
//
//	n × node:      raw ID as a string, listpack
//	length, last ID, (2) first ID, highest deleted ID, entries ever added
//	n × group:     see measureGroup
//	(4) idempotent producers: see measureProducers
func (d *decoder) measureStream() memmodel.Size {
	in, stream := d.in, &d.stream
	stream.Begin(d.model)
	for nodes := in.count(); nodes > 0 && in.ok(); nodes-- {
		if d.label = in.appendName(d.label[:0]); len(d.label) != streamIDBytes {
			in.damaged("a stream node whose ID has %d bytes", len(d.label))
			break
		}
		stream.AddNode((*memmodel.StreamID)(d.label), in.skipString())
	}
	d.readLength()
	last, added := value.ID{MS: in.number(), Seq: in.number()}, uint64(0)
	if d.valueType >= typeStream2 {
		in.skipNumbers(4)
		added = in.number()
	}
	groups := in.count()
	for stream.EndNodes(groups); groups > 0 && in.ok(); groups-- {
		d.measureGroup(last, added)
	}
	if d.valueType >= typeStream4 {
		d.measureProducers()
	}
	d.key.Known |= keyspace.FieldStream
	return stream.End()
}

// measureGroup takes the stream's last ID and the entries ever added, and reads
//
//	name, last delivered ID, (2) entries read
//	n × pending:   raw ID, ms of delivery, number of deliveries
//	n × consumer:  name, ms last seen, (3) ms last active, n × raw ID
//	(5) n × raw ID of an entry that a consumer gave back
func (d *decoder) measureGroup(last value.ID, added uint64) {
	in, stream, state := d.in, &d.stream, &d.key.Stream
	d.label = in.appendName(d.label[:0])
	stream.BeginGroup(d.label)
	delivered, read := value.ID{MS: in.number(), Seq: in.number()}, uint64(math.MaxUint64) // which stands for unknown
	if d.valueType >= typeStream2 {
		read = in.number()
	}
	needsFrom, pendingBefore := delivered.MS, state.Pending
	for pending := in.count(); pending > 0 && in.ok(); pending-- {
		id := in.rawID()
		if ms := int64(min(binary.BigEndian.Uint64(id[:]), math.MaxInt64)); state.Pending == 0 || ms < state.OldestPending {
			state.OldestPending = ms
		}
		state.Pending++
		needsFrom = min(needsFrom, binary.BigEndian.Uint64(id[:]))
		stream.AddPending(id)
		in.milliseconds()
		in.number()
	}
	stream.EndPending()
	if needs := &d.sink.Needs; (needs.Every | needs.Large).Has(keyspace.FieldStream) { // describing a group allocates
		state.AddGroup(keyspace.StreamGroup{
			Name: keyspace.Spell(d.label), LastDelivered: delivered.String(), NeedsFrom: needsFrom,
			Pending: state.Pending - pendingBefore, Unread: d.unread(delivered, last, read, added),
		})
	}
	for consumers := in.count(); consumers > 0 && in.ok(); consumers-- {
		d.label = in.appendName(d.label[:0])
		stream.BeginConsumer(d.label)
		in.milliseconds()
		if d.valueType >= typeStream3 {
			in.milliseconds()
		}
		for owned := in.count(); owned > 0 && in.ok(); owned-- {
			stream.AddOwned(in.rawID())
		}
		stream.EndConsumer()
	}
	stream.EndGroup()
	if d.valueType >= typeStream5 {
		in.skip(in.count() * int64(streamIDBytes))
	}
}

// unread counts the entries that a group has yet to read; nil if the dump does not tell.
func (d *decoder) unread(delivered, last value.ID, read, added uint64) *int64 {
	switch {
	case delivered.Compare(last) >= 0:
		return new(int64(0))
	case delivered == value.ID{}:
		return new(d.key.Length)
	case read <= added:
		return new(int64(min(added-read, uint64(d.key.Length))))
	}
	return nil
}

// measureProducers reads
//
//	seconds for which IDs are remembered, most IDs for each producer
//	n × producer:  name, n × (idempotent ID, entry ID)
//	IDs added, duplicates seen
//
// A server that loads the dump forgets the IDs that are too old by then.
func (d *decoder) measureProducers() {
	in := d.in
	forgottenBefore := uint64(max(0, d.shard.Now.UnixMilli()-1000*in.count()))
	in.number()
	for producers := in.count(); producers > 0 && in.ok(); producers-- {
		d.label = in.appendName(d.label[:0])
		remembered := false
		for ids := in.count(); ids > 0 && in.ok(); ids-- {
			if length, ms, _ := in.skipString(), in.number(), in.number(); ms > forgottenBefore {
				d.stream.AddIdempotentID(length)
				remembered = true
			}
		}
		if remembered {
			d.stream.AddProducer(d.label)
		}
	}
	in.skipNumbers(2)
}

// rawID lasts until the next read.
func (in *input) rawID() *memmodel.StreamID { return (*memmodel.StreamID)(in.take(streamIDBytes)) }
