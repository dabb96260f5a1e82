package rdbparse

import (
	"encoding/binary"
	"time"

	"redisops/internal/value"
)

// decodeStream reads the layout that [decoder.measureStream] describes.
func (v *valueDecoder) decodeStream() {
	in := v.in
	for nodes := in.count(); nodes > 0 && in.ok(); nodes-- {
		if v.name = v.appendString(v.name[:0]); len(v.name) != streamIDBytes {
			in.damaged("a stream node whose ID has %d bytes", len(v.name))
			return
		}
		v.decodeStreamNode(idOfRaw(v.name), v.unpacker.entries(in, listpack))
	}
	in.number() // the length
	stream := value.Stream{LastID: v.streamID(), HasHistory: v.layout >= typeStream2}
	if stream.HasHistory {
		v.streamID() // the first entry's
		stream.MaxDeletedID, stream.EntriesAdded = v.streamID(), int64(in.number())
	}
	v.check(v.sink.Stream(&stream))
	for groups := in.count(); groups > 0 && in.ok(); groups-- {
		v.decodeGroup()
	}
	if v.layout >= typeStream4 {
		v.decodeProducers()
	}
}

func (v *valueDecoder) streamID() value.ID { return value.ID{MS: v.in.number(), Seq: v.in.number()} }

func idOfRaw(raw []byte) value.ID {
	return value.ID{MS: binary.BigEndian.Uint64(raw), Seq: binary.BigEndian.Uint64(raw[8:])}
}

// The flags of a stream entry.
const (
	entryDeleted    = 1
	entrySameFields = 2
)

// nodeItems is what is left of a stream node's listpack.
type nodeItems struct {
	*valueDecoder
	rest [][]byte
}

func (n *nodeItems) take(count int64) [][]byte {
	if count < 0 || count > int64(len(n.rest)) {
		n.in.damaged("a stream node that ends inside an entry")
		return nil
	}
	items := n.rest[:count]
	n.rest = n.rest[count:]
	return items
}

func (n *nodeItems) integer() int64 {
	if item := n.take(1); item != nil {
		return n.in.integerOf(item[0])
	}
	return 0
}

// decodeStreamNode reads
//
//	live count, deleted count, n, n × field name, 0
//	each entry:  flags, ms offset, sequence offset,
//	             n × value (if it has the same fields) or m, m × (name, value),
//	             the count of those items
func (v *valueDecoder) decodeStreamNode(base value.ID, items [][]byte) {
	node, entry := nodeItems{v, items}, &v.entry
	live := node.integer()
	node.take(1)
	names := node.take(node.integer())
	for node.take(1); len(node.rest) > 0 && v.in.ok(); node.take(1) {
		flags := node.integer()
		// An offset may be negative, or may have wrapped; unsigned sums undo both.
		entry.ID = value.ID{MS: base.MS + uint64(node.integer()), Seq: base.Seq + uint64(node.integer())}
		entry.Fields = entry.Fields[:0]
		if flags&entrySameFields == 0 {
			entry.Fields = append(entry.Fields, node.take(2*node.integer())...)
		} else {
			for i, text := range node.take(int64(len(names))) {
				entry.Fields = append(entry.Fields, names[i], text)
			}
		}
		if len(entry.Fields) == 0 {
			v.in.damaged("a stream entry without fields")
		}
		if flags&entryDeleted == 0 && v.in.ok() {
			live--
			v.check(v.sink.Entry(entry))
		}
	}
	if live != 0 {
		v.in.damaged("a stream node that disagrees with its own count")
	}
}

// decodeGroup reads the layout that [decoder.measureGroup] describes.
func (v *valueDecoder) decodeGroup() {
	in := v.in
	v.name = v.appendString(v.name[:0])
	group := value.Group{Name: v.name, LastDelivered: v.streamID(), EntriesRead: -1, Lag: -1}
	if v.layout >= typeStream2 {
		group.EntriesRead = int64(in.number()) // all ones if unknown
	}
	group.Pending = in.count()
	v.check(v.sink.Group(&group))

	deliveries := new(pendingList)
	var pending value.Pending
	for n := group.Pending; n > 0 && in.ok(); n-- {
		d := delivery{id: idOfRaw(in.take(streamIDBytes)), at: in.milliseconds(), count: int64(in.number())}
		if v.withoutOwners {
			v.passPending(&pending, d)
		} else {
			deliveries.add(d)
		}
	}
	for consumers := in.count(); consumers > 0 && in.ok(); consumers-- {
		v.name = v.appendString(v.name[:0])
		v.check(v.sink.Consumer(&value.Consumer{Name: v.name, SeenAt: in.milliseconds()}))
		if v.layout >= typeStream3 {
			in.milliseconds()
		}
		pending.Consumer = v.name
		v.decodeOwned(&pending, deliveries)
	}
	if v.layout >= typeStream5 {
		v.decodeOwned(&value.Pending{Released: true}, deliveries)
	}
}

// decodeOwned reads a list of IDs, and passes on their deliveries with the owner in pending.
func (v *valueDecoder) decodeOwned(pending *value.Pending, deliveries *pendingList) {
	for n := v.in.count(); n > 0 && v.in.ok(); n-- {
		if d, found := deliveries.find(idOfRaw(v.in.take(streamIDBytes))); found {
			v.passPending(pending, d)
		} else if !v.withoutOwners {
			v.in.damaged("a consumer's entry that is not pending in its group")
		}
	}
}

func (v *valueDecoder) passPending(pending *value.Pending, d delivery) {
	pending.ID, pending.DeliveredAt, pending.Deliveries = d.id, d.at, d.count
	v.check(v.sink.Pending(pending))
}

// decodeProducers reads the layout that [decoder.measureProducers] describes.
// The IDs that any server would have forgotten by now are no loss.
func (v *valueDecoder) decodeProducers() {
	in := v.in
	settings := value.Idempotency{Seconds: in.count(), MaxSize: in.count()}
	v.check(v.sink.Idempotency(&settings))
	forgottenBefore := uint64(max(0, time.Now().UnixMilli()-1000*settings.Seconds))
	for producers := in.count(); producers > 0 && in.ok(); producers-- {
		in.skipString()
		for ids := in.count(); ids > 0 && in.ok(); ids-- {
			if in.skipString(); v.streamID().MS > forgottenBefore {
				v.lostIdempotentIDs = true
			}
		}
	}
	in.skipNumbers(2)
}
