package rdbparse

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

const headerBytes = 9

// header is the start of a dump: REDIS and four digits, or VALKEY and three. The
// two dialects give different meanings to some record types.
type header struct {
	valkey  bool
	version int
}

func parseHeader(start []byte) (header, bool) {
	digits, redis := bytes.CutPrefix(start, []byte("REDIS"))
	if !redis {
		digits = bytes.TrimPrefix(start, []byte("VALKEY"))
	}
	version, err := strconv.ParseUint(string(digits), 10, 16)
	return header{valkey: !redis, version: int(version)}, len(start) == headerBytes && err == nil && version > 0
}

func (h header) String() string {
	if h.valkey {
		return fmt.Sprintf("VALKEY%03d", h.version)
	}
	return fmt.Sprintf("REDIS%04d", h.version)
}

// newerThanKnown reports whether the dump may hold records that we cannot frame.
func (h header) newerThanKnown() bool {
	const newestRedis, newestValkey = 17, 81
	return h.valkey && h.version > newestValkey || !h.valkey && h.version > newestRedis
}

func (h header) hasChecksum() bool { return h.version >= 5 }

func (d *decoder) readHeader() bool {
	start := d.in.peekUpTo(headerBytes)
	var ok bool
	if d.header, ok = parseHeader(start); !ok {
		d.in.fail(explainStart(start))
		return false
	}
	d.in.skip(headerBytes)
	d.dialect = dialectOf(d.header, "")
	return true
}

// explainStart says what a file that is not a dump seems to be.
func explainStart(start []byte) error {
	begins := func(text string) bool { return bytes.HasPrefix(start, []byte(text)) }
	for magic, unpack := range map[string]string{"BZh": "bzip2 -dc", "\xfd7zXZ": "xz -dc", "PK\x03\x04": "unzip -p"} {
		if begins(magic) {
			return fmt.Errorf("only gzip, zstd and LZ4 are unpacked: pipe this file through `%s` and give - as the source", unpack)
		}
	}
	switch {
	case len(start) == 0:
		return errors.New("it is empty, not a dump: check that the copy or download finished")
	case len(start) < headerBytes && (begins("REDIS"[:min(5, len(start))]) || begins("VALKEY"[:min(6, len(start))])):
		return fmt.Errorf("the dump is truncated at offset %d, inside its header: copy it again or take a new one", len(start))
	case begins("*") || begins("#TS:"):
		return errors.New("it holds commands, not a dump (like an append-only file without an RDB preamble): " + snapshotAdvice)
	default:
		return errors.New("it does not begin with REDIS or VALKEY and a version, so it is not an RDB dump: " +
			"unpack an archive first; give a redis.conf to `audit`, and a list of names to `lint --names`")
	}
}

// readTrailer follows the end mark. It verifies the checksum, and accounts for
// any bytes after it.
func (d *decoder) readTrailer() {
	if d.block.outer != nil {
		d.in.damaged("the end mark inside a compressed block")
		return
	}
	d.ended = true
	verified := false
	if d.header.hasChecksum() {
		offset, computed := d.in.offset(), d.in.checksum()
		stored := binary.LittleEndian.Uint64(d.in.take(8))
		if stored != 0 && stored != computed {
			d.in.fail(fmt.Errorf("checksum mismatch at offset %d (stored %016x, computed %016x): the dump is damaged somewhere, so any "+
				"name or size may be wrong; copy it again or take a new one", offset, stored, computed))
		}
		verified = stored != 0 || d.in.feed.checked
	}
	if !d.in.ok() {
		return
	}
	if !verified {
		d.shard.Notef("The dump was saved without a checksum, so damage to a name or value would go unnoticed.")
	}
	d.readTail(verified)
}

func (d *decoder) readTail(verified bool) {
	// `redis-cli --rdb -` leaves the mark that ended the transfer: 40 hexadecimal digits.
	const markBytes = 40
	offset, start := d.in.offset(), d.in.peekUpTo(markBytes+1)
	if len(start) == 0 || len(start) == markBytes && len(bytes.Trim(start, "0123456789abcdef")) == 0 {
		return
	}
	commands := d.facts.aofPreamble || start[0] == '*'
	anotherDump := bytes.Contains(start, []byte("REDIS")) || bytes.Contains(start, []byte("VALKEY")) || len(start) > markBytes && start[markBytes] == 'R'
	switch rest := d.in.skipToEnd(); {
	case commands:
		d.shard.Gapf("%s", unappliedCommands(rest))
	case anotherDump || !verified:
		d.shard.Gapf("The dump ends at offset %d, and the %d bytes after it were not read: if they are further dumps, give each as a file "+
			"of its own.", offset, rest)
	default:
		d.shard.Notef("%d bytes after the checksum were ignored, as a server would.", rest)
	}
}
