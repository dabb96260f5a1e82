package rdbparse

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"redisops/internal/keyspace"
)

// Dragonfly's own records.
const (
	opDragonflySyncEnd     = 200 // eight bytes
	opDragonflyZstd        = 201 // a string that holds further records, compressed
	opDragonflyLZ4         = 202 // the same
	opDragonflyBlockEnd    = 203 // never in a file: see enterBlock
	opDragonflyWrites      = 210 // number, string
	opDragonflyOffset      = 211 // eight bytes
	opDragonflyKeyFlags    = 220 // u32, and another if its bit 1 is set
	opDragonflyVectorGraph = 222 // see skipVectorGraph
	opDragonflySearchIDs   = 223 // number, string, n × (string, number)
	opDragonflyChunk       = 224 // u32 ID of a value, u32 size, that many bytes of it
)

// largestBlock bounds a compressed block of records, which is held whole.
const largestBlock = 512 << 20

// readDragonflyRecord reports false, and reads nothing, for a record that is not Dragonfly's own.
func (d *decoder) readDragonflyRecord(first byte) bool {
	switch in := d.in; first {
	case opDragonflySyncEnd, opDragonflyOffset:
		in.skip(8)
	case opDragonflyZstd, opDragonflyLZ4:
		d.enterBlock(first)
	case opDragonflyBlockEnd:
		return d.leaveBlock()
	case opDragonflyWrites:
		in.number()
		d.facts.laterWriteBytes += in.skipString()
	case opDragonflyKeyFlags:
		const exempt, hasMemcachedFlags = 1, 2
		flags := in.uint32()
		d.attached.exempt, d.attached.memcachedFlags = flags&exempt != 0, flags&hasMemcachedFlags != 0
		if d.attached.memcachedFlags {
			in.uint32()
		}
	case opDragonflyVectorGraph:
		in.skipVectorGraph()
	case opDragonflySearchIDs:
		in.number()
		in.skipString()
		for n := in.count(); n > 0 && in.ok(); n-- {
			in.skipString()
			in.number()
		}
	case opDragonflyChunk:
		in.uint32()
		size := in.uint32()
		in.skip(size)
		d.facts.chunkedBytes += size
		d.beginKey() // an expiry before the chunk was that of its key
	default:
		return false
	}
	return true
}

// skipVectorGraph passes over
//
//	name, number, n × (u32, u64, u32 level, level+1 times: u32 count, count × u32)
func (in *input) skipVectorGraph() {
	in.skipString()
	in.number()
	for nodes := in.count(); nodes > 0 && in.ok(); nodes-- {
		in.skip(4 + 8)
		for levels := in.uint32() + 1; levels > 0 && in.ok(); levels-- {
			in.skip(4 * in.uint32())
		}
	}
}

// block is the compressed block of records that is being read, if any.
type block struct {
	// outer is the input as it was after the block; nil outside one.
	outer   *input
	packed  []byte
	records bytes.Buffer
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
}

// enterBlock makes the input read a block's records, and then an end mark that
// leads back. Offsets meanwhile count on from the block's own.
func (d *decoder) enterBlock(codec byte) {
	in, b := d.in, &d.block
	start := in.offset()
	header := in.stringHeader()
	if b.outer != nil || header.length > largestBlock {
		in.damaged("a compressed block inside another, or over %s", keyspace.FormatSize(largestBlock))
		return
	}
	if b.packed = in.appendBody(b.packed[:0], header); !in.ok() {
		return
	}
	if err := b.unpack(codec); err != nil || b.records.Len() > largestBlock {
		in.damaged("a compressed block that does not unpack to at most %s", keyspace.FormatSize(largestBlock))
		return
	}
	b.records.WriteByte(opDragonflyBlockEnd)
	b.outer = new(*in)
	in.reset(b.records.Bytes())
	in.base = start
}

func (b *block) unpack(codec byte) (err error) {
	if b.lz4 == nil {
		b.lz4 = lz4.NewReader(nil)
		if b.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestZstdWindow)); err != nil {
			return err
		}
	}
	var frame io.Reader = b.lz4
	if codec == opDragonflyLZ4 {
		b.lz4.Reset(bytes.NewReader(b.packed))
	} else {
		frame = b.zstd
		err = b.zstd.Reset(bytes.NewReader(b.packed))
	}
	if b.records.Reset(); err == nil {
		_, err = b.records.ReadFrom(io.LimitReader(frame, largestBlock+1))
	}
	return err
}

// leaveBlock reports false if the end mark that was read is not the block's.
func (d *decoder) leaveBlock() bool {
	if d.block.outer == nil || d.in.at != len(d.in.window) {
		return false
	}
	*d.in, d.block.outer = *d.block.outer, nil
	return true
}

// dragonflyExpiry reads the seconds since 1 February 2023, or -1, as text.
func (in *input) dragonflyExpiry() int64 {
	const epoch = 1675209600
	switch seconds := in.element(); {
	case !seconds.IsInteger || seconds.Integer > largestCount:
		in.damaged("an expiry that is not a time")
	case seconds.Integer >= 0:
		return 1000 * (epoch + seconds.Integer)
	}
	return 0
}

// skipDragonflyValue passes over a type that Redis has only as a module's. It
// returns that module's name for the type, and the size of the data:
//
//	JSON       text
//	Bloom      number, 2 f64, 3 numbers, n × (number, bits as a string or in pieces)
//	count-min  width, depth, number, width × depth × 8 bytes
//	top-k      4 numbers, f64, n × (string, number), string
//	cuckoo     6 numbers, n × pieces
func (in *input) skipDragonflyValue(layout valueType) (name string, bytes int64) {
	switch layout {
	case typeDragonflyJSON:
		return "ReJSON-RL", in.skipString()
	case typeDragonflyCountMin:
		width, depth := in.count(), in.count()
		in.number()
		if depth > 0 && width > largestCount/depth {
			in.damaged("a sketch of %d by %d counters", width, depth)
			return "", 0
		}
		in.skip(8 * width * depth)
		return "CMSk-TYPE", 8 * width * depth
	case typeDragonflyTopK:
		in.skipNumbers(4)
		in.skip(8)
		for n := in.count(); n > 0 && in.ok(); n-- {
			bytes += in.skipString()
			in.number()
		}
		return "TopK-TYPE", bytes + in.skipString()
	case typeDragonflyCuckoo:
		in.skipNumbers(6)
		for n := in.count(); n > 0 && in.ok(); n-- {
			bytes += in.skipPieces()
		}
		return "MBbloomCF", bytes
	}
	in.number()
	in.skip(2 * 8)
	in.skipNumbers(3)
	for n := in.count(); n > 0 && in.ok(); n-- {
		if in.number(); layout == typeDragonflyBloom {
			bytes += in.skipString()
		} else {
			bytes += in.skipPieces()
		}
	}
	return "MBbloom--", bytes
}

// skipPieces passes over a total, and then (size, bytes) until that is reached.
func (in *input) skipPieces() (total int64) {
	total = in.count()
	for left := total; left > 0 && in.ok(); {
		size := in.count()
		if size == 0 || size > left {
			in.damaged("a piece of %d bytes where %d are left", size, left)
		}
		in.skip(size)
		left -= size
	}
	return total
}
