package value

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

// A command file is plain RESP. Its framing rides in ECHO commands, which
// `redis-cli --pipe` sends like any other and which change nothing:
//
//	ECHO "redisops commands 1 LABEL" the format, its version and any text
//	SELECT db                        before the first key, and when it changes
//	ECHO "key TYPE [EXPIRY]"         the commands up to the next mark rebuild a key
//	ECHO "merge TYPE [EXPIRY]"       they add members to a key that may exist
//	ECHO "end KEYS CRC [partial]"    the last command of the file
//
// CRC is the CRC-32 (IEEE) of every byte before that ECHO command.
const (
	// formatVersion is the newest layout of a command file that this program knows.
	formatVersion = 1

	markFormat  = "redisops commands "
	markKey     = "key"
	markMerge   = "merge"
	markEnd     = "end"
	markPartial = " partial"
)

func endMark(keys int64, crc uint32) string {
	return fmt.Sprintf("%s %d %08x", markEnd, keys, crc)
}

// summingWriter keeps the checksum of what passes through it.
type summingWriter struct {
	w   io.Writer
	crc uint32
}

func (s *summingWriter) Write(p []byte) (int, error) {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p)
	return s.w.Write(p)
}

// outputBuffer is the size of a write to a file or pipe.
const outputBuffer = 256 << 10

// CommandOptions adjust a [CommandWriter].
type CommandOptions struct {
	// Merge marks every key as a set of members to add to whatever has its name.
	// The commands then never overwrite a field or a score.
	Merge bool
	// Label is kept in the file's first record, such as the ID of the run that wrote it.
	Label string
	// SpoolDir is where a large key waits until it is whole; empty for the
	// system's temporary folder.
	SpoolDir string
}

// NewCommandWriter starts a command file. Write errors show at a later call,
// and always at [CommandWriter.Close].
func NewCommandWriter(w io.Writer, options CommandOptions) *CommandWriter {
	c := &CommandWriter{merge: options.Merge, sum: summingWriter{w: w}, db: -1}
	c.out = bufio.NewWriterSize(&c.sum, outputBuffer)
	c.held.dir, c.body.dir = options.SpoolDir, options.SpoolDir
	_, _ = c.out.Write(appendCommand(nil, "ECHO", strings.TrimSuffix(markFormat+strconv.Itoa(formatVersion)+" "+options.Label, " ")))
	return c
}

// Close writes the end record, without which a [Reader] refuses the file. It
// does not close the underlying writer.
func (c *CommandWriter) Close() error { return c.end("") }

// ClosePartial is [CommandWriter.Close] for a file that lacks some of the data
// it was meant to hold, such as the export of a damaged dump.
func (c *CommandWriter) ClosePartial() error { return c.end(markPartial) }

func (c *CommandWriter) end(suffix string) error {
	if c.failure != nil {
		return c.failure
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	_, _ = c.out.Write(appendCommand(nil, "ECHO", endMark(c.keys, c.sum.crc)+suffix))
	return c.out.Flush()
}
