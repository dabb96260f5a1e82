package rdbparse

import (
	"encoding/binary"

	"redisops/internal/crc64jones"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// payloadLayouts are those of lists, sets, sorted sets and hashes without field
// TTLs. Their numbers mean the same to every server, so a payload needs no header.
var payloadLayouts = map[valueType]keyspace.Type{
	typeListOfZiplists: keyspace.TypeList, typeListOfListpacks: keyspace.TypeList,
	typeSet: keyspace.TypeSet, typeSetIntset: keyspace.TypeSet, typeSetListpack: keyspace.TypeSet,
	typeZSet: keyspace.TypeZSet, typeZSetZiplist: keyspace.TypeZSet, typeZSetListpack: keyspace.TypeZSet,
	typeHash: keyspace.TypeHash, typeHashZiplist: keyspace.TypeHash, typeHashListpack: keyspace.TypeHash,
}

// Payloads decodes replies of DUMP, and keeps its buffers from one to the next.
type Payloads struct {
	in     input
	values valueDecoder
}

// Decode passes the key to the sink whole, if it is a plain collection of key.Type
// whose checksum holds. Otherwise it reports false, and the sink has nothing of it.
// An error is the sink's.
//
//	layout byte, value, u16 format version, checksum of all that
func (p *Payloads) Decode(payload []byte, key *keyspace.Key, sink value.Sink) (bool, error) {
	const versionBytes, checksumBytes = 2, 8
	summed := len(payload) - checksumBytes
	if summed <= 1+versionBytes || payloadLayouts[valueType(payload[0])] != key.Type || key.Type == keyspace.TypeUnknown ||
		crc64jones.Update(0, payload[:summed]) != binary.LittleEndian.Uint64(payload[summed:]) {
		return false, nil
	}
	v := &p.values
	v.in, v.sink, v.layout, v.sinkErr = &p.in, sink, valueType(payload[0]), nil
	v.in.reset(payload[1 : summed-versionBytes])
	v.decode(key)
	if !v.in.ok() || len(v.in.peekUpTo(1)) > 0 {
		sink.AbandonKey()
		return false, v.sinkErr
	}
	return true, sink.EndKey()
}
