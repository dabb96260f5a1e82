package rdbparse

import (
	"encoding/binary"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// shortRecordBytes is more than a record of a short string can take.
const shortRecordBytes = 512

// emitShortStrings is a shortcut through next, measure and Commit for the records
// that dumps of many millions of keys are made of: a short name with an integer
// or a short plain string. It has each whole record in view, so it needs no
// checks between fields, and it stops before the first record of any other kind.
func (d *decoder) emitShortStrings(sink *keyspace.Sink) {
	window, start := d.in.window, d.in.at
records:
	for len(window)-start >= shortRecordBytes {
		record, at := (*[shortRecordBytes]byte)(window[start:]), 0
		known := keyspace.FieldsOfRow

		var expiresAt, idle int64
		var frequency uint8
		expires := record[0] == opExpiryMS
		if expires {
			expiresAt, at = int64(binary.LittleEndian.Uint64(record[1:])), 9
		}
		switch record[at] {
		case opFrequency:
			frequency, at, known = record[at+1], at+2, known|keyspace.FieldFrequency
		case opIdle:
			if seconds, size := smallNumber(record[at+1:]); size > 0 {
				idle, at, known = seconds, at+1+size, known|keyspace.FieldIdle
			}
		}
		if valueType(record[at]) != typeString {
			break
		}
		nameLength, size := smallNumber(record[at+1:])
		if at += 1 + size; size == 0 || nameLength > shortRecordBytes/2 {
			break
		}
		name, rest := record[at:][:nameLength], record[at+int(nameLength):]

		var value memmodel.Element
		switch rest[0] {
		case prefixInt8:
			value, size = memmodel.IntegerElement(int64(int8(rest[1]))), 2
		case prefixInt16:
			value, size = memmodel.IntegerElement(int64(int16(binary.LittleEndian.Uint16(rest[1:])))), 3
		case prefixInt32:
			value, size = memmodel.IntegerElement(int64(int32(binary.LittleEndian.Uint32(rest[1:])))), 5
		default:
			value.Length, size = smallNumber(rest)
			if size == 0 || value.Length > int64(len(rest)-size) {
				break records
			}
			if value.Length <= int64(memmodel.LongestInteger) {
				value = memmodel.ElementOf(rest[size:][:value.Length])
			}
			size += int(value.Length)
		}
		start += at + int(nameLength) + size

		cost := d.model.String(nameLength, value, expires)
		key := sink.Begin()
		key.Name = append(key.Name, name...)
		key.DB, key.Type, key.Known = d.db, keyspace.TypeString, known
		key.Bytes, key.Encoding, key.Length, key.Estimated = cost.Bytes, cost.Encoding, value.Length, d.modelIsGuess
		key.Expires, key.ExpiresAt, key.Idle, key.Frequency = expires, expiresAt, idle, frequency
		sink.Commit()
		d.facts.count(expires)
		d.load.add(cost, expires, expiresAt)
	}
	d.in.at = start
}

// smallNumber reads a number of up to 32 bits. Its size is 0 if data begins with anything else.
func smallNumber(data []byte) (number int64, size int) {
	switch first := data[0]; {
	case first < prefix14Bit:
		return int64(first), 1
	case first < prefix32Bit:
		return int64(first-prefix14Bit)<<8 | int64(data[1]), 2
	case first == prefix32Bit:
		return int64(binary.BigEndian.Uint32(data[1:])), 5
	}
	return 0, 0
}
