package value

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// A command file is plain RESP. Its framing rides in ECHO commands, which
// `redis-cli --pipe` sends like any other and which change nothing:
//
//	ECHO "redisops commands 1 LABEL" the format, its version and any text
//	SELECT db                        before the first key, and when it changes
//	ECHO "key TYPE [EXPIRY]"         the commands up to the next mark rebuild a key
//	ECHO "merge TYPE [EXPIRY]"       they add members to a key that may exist
//	ECHO "left list KEPT [EXPIRY]"   version 2: also right, entries and ttl; see [Part]
//	ECHO "synced KEYS CRC"           version 2: a file that is cut off holds up to here
//	ECHO "end KEYS CRC [partial]"    the last command of the file
//
// CRC is the CRC-32 (IEEE) of every byte before that ECHO command.
const (
	// formatVersion is the newest layout of a command file that this program knows.
	// A file without checkpoints is written as version 1.
	formatVersion = 2

	markFormat  = "redisops commands "
	markSynced  = "synced"
	markEnd     = "end"
	markPartial = " partial"
)

func countingMark(word string, keys int64, crc uint32) string {
	return fmt.Sprintf("%s %d %08x", word, keys, crc)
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
	// Label is kept in the file's first record, such as the ID of the run that wrote it.
	Label string
	// Checkpoints allows [CommandWriter.Checkpoint].
	Checkpoints bool
	// SpoolDir is where a large key waits until it is whole; empty for the
	// system's temporary folder.
	SpoolDir string
}

// NewCommandWriter starts a command file. Write errors show at a later call,
// and always at [CommandWriter.Close].
func NewCommandWriter(w io.Writer, options CommandOptions) *CommandWriter {
	c := newCommandWriter(w, options)
	version := "1"
	if options.Checkpoints {
		version = "2"
	}
	_, _ = c.out.Write(appendCommand(nil, "ECHO", strings.TrimSuffix(markFormat+version+" "+options.Label, " ")))
	return c
}

func newCommandWriter(w io.Writer, options CommandOptions) *CommandWriter {
	c := &CommandWriter{sum: summingWriter{w: w}, db: -1}
	c.out = bufio.NewWriterSize(&c.sum, outputBuffer)
	c.held.dir, c.body.dir = options.SpoolDir, options.SpoolDir
	return c
}

// ContinueCommands reads a file that ends at a checkpoint, and returns a writer for what is to follow.
func ContinueCommands(written io.Reader, w io.Writer, options CommandOptions) (*CommandWriter, error) {
	r := NewReader(written)
	if err := r.skipAll(); err != nil {
		return nil, err
	}
	c := newCommandWriter(w, options)
	c.keys = r.summary.Keys
	_, c.sum.crc = r.resp.after()
	return c, nil
}

// Checkpoint writes out the keys so far, with a mark up to which a [Reader] takes
// the file even if it never gets its end.
func (c *CommandWriter) Checkpoint() error { return c.mark(markSynced, "") }

// Close writes the end record. It does not close the underlying writer.
func (c *CommandWriter) Close() error { return c.mark(markEnd, "") }

// ClosePartial is [CommandWriter.Close] for a file that lacks some of the data
// it was meant to hold, such as the export of a damaged dump.
func (c *CommandWriter) ClosePartial() error { return c.mark(markEnd, markPartial) }

func (c *CommandWriter) mark(word, suffix string) error {
	if c.failure != nil {
		return c.failure
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	_, _ = c.out.Write(appendCommand(nil, "ECHO", countingMark(word, c.keys, c.sum.crc)+suffix))
	return c.out.Flush()
}
