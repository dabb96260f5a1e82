package rdbparse

import (
	"bufio"
	"bytes"
	"encoding/binary"

	"github.com/hdt3213/rdb/core"
	"github.com/hdt3213/rdb/model"

	"redisops/internal/keyspace"
)

// trustedBytes bounds the containers that hdt3213/rdb decodes. From this size
// up it can go wrong in two ways: it stops at 65,535 entries, and it misreads
// the listpack entry of exactly 16,383 bytes as Redis 8.8 and Valkey 9 write it.
const trustedBytes = 16383

// smallBytes is the size below which to set up the library's decoder costs more than all of a container's entries.
const smallBytes = 1 << 10

// An unpacker gives the entries of packed containers as text.
//
// The library reads only whole dumps, up to format 12, so each container is
// handed over as the single value of a tiny one. That value is always a list or
// a set: the library puts hashes and stream entries in maps, which lose the
// order of fields, and the repeated ones that a stream entry may have.
type unpacker struct {
	// dump is the tiny dump, which ends in the container.
	dump     []byte
	source   bytes.Reader
	buffered *bufio.Reader
	// walked and digits hold the entries of a container that the library did not decode.
	walked [][]byte
	digits []byte
}

// The tiny dump, up to its value: the layout, an empty name and a 64-bit length go in the gaps.
const (
	tinyDump     = "REDIS0012" + "?\x00" + "\x81????????"
	tinyLayoutAt = headerBytes
	tinyLengthAt = len(tinyDump) - 8
)

// load reads the string that holds a container, and returns the container.
func (u *unpacker) load(in *input) []byte {
	u.dump = in.appendBody(append(u.dump[:0], tinyDump...), in.stringHeader())
	return u.dump[len(tinyDump):]
}

// entries reads a container. The entries last until the next one is read.
func (u *unpacker) entries(in *input, format containerFormat) [][]byte {
	switch container := u.load(in); {
	case !in.ok():
		return nil
	case len(container) <= format.headerBytes() || container[len(container)-1] != containerEnd:
		in.damaged("a container without its header or its end")
		return nil
	case format == zipmap, len(container) < smallBytes, len(container) >= trustedBytes,
		// A container that was once long keeps this count until something walks it.
		binary.LittleEndian.Uint16(container[format.headerBytes()-2:]) == uncountedEntries:
		return u.walk(containerEntries{in: in, format: format, rest: container[format.headerBytes():]})
	case format == ziplist:
		return u.handOver(in, typeListZiplist)
	}
	return u.handOver(in, typeSetListpack)
}

func (u *unpacker) intset(in *input) [][]byte {
	u.walked, u.digits = u.walked[:0], u.digits[:0]
	container := u.load(in)
	width, _ := in.checkIntset(container, int64(len(container)))
	for at := int64(intsetHeaderBytes); at < int64(len(container)) && in.ok(); at += width {
		u.addInteger(littleEndianSigned(container[at : at+width]))
	}
	return u.walked
}

func (u *unpacker) addInteger(n int64) {
	start := len(u.digits)
	u.digits = keyspace.AppendInt(u.digits, n)
	u.walked = append(u.walked, u.digits[start:])
}

func (u *unpacker) handOver(in *input, layout valueType) (entries [][]byte) {
	u.dump[tinyLayoutAt] = byte(layout)
	binary.BigEndian.PutUint64(u.dump[tinyLengthAt:], uint64(len(u.dump)-len(tinyDump)))
	if u.source.Reset(u.dump); u.buffered == nil {
		u.buffered = bufio.NewReader(nil) // the library then makes no buffer of its own
	}
	u.buffered.Reset(&u.source)
	err := core.NewDecoder(u.buffered).Parse(func(object model.RedisObject) bool {
		switch object := object.(type) {
		case *model.ListObject:
			entries = object.Values
		case *model.SetObject:
			entries = object.Members
		}
		return false
	})
	if err != nil {
		in.damaged("a container that does not decode")
	}
	return entries
}

func (u *unpacker) walk(entries containerEntries) [][]byte {
	u.walked, u.digits = u.walked[:0], u.digits[:0]
	for entries.more() {
		if entry := entries.next(); entry.IsInteger {
			u.addInteger(entry.Integer)
		} else {
			u.walked = append(u.walked, entries.lastText)
		}
	}
	return u.walked
}
