package value

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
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
//	ECHO "sync KEYS CRC"             all before this was flushed; more may follow
//	ECHO "end KEYS CRC [partial]"    the last command of the file
//
// CRC is the CRC-32 (IEEE) of every byte before that ECHO command.
const (
	// FormatVersion is the newest layout of a command file that this program knows.
	FormatVersion = 1

	markFormat  = "redisops commands "
	markKey     = "key"
	markMerge   = "merge"
	markSync    = "sync"
	markEnd     = "end"
	markPartial = " partial"
)

func tallyMark(word string, keys int64, crc uint32) string {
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
// and always at [CommandWriter.Checkpoint] and [CommandWriter.Close].
func NewCommandWriter(w io.Writer, options CommandOptions) *CommandWriter {
	c := continueCommands(w, options, position{})
	_, _ = c.out.Write(appendCommand(nil, "ECHO", strings.TrimSuffix(markFormat+strconv.Itoa(FormatVersion)+" "+options.Label, " ")))
	return c
}

// position is a place between two keys of a file.
type position struct {
	offset, keys int64
	crc          uint32
}

func continueCommands(w io.Writer, options CommandOptions, at position) *CommandWriter {
	c := &CommandWriter{merge: options.Merge, sum: summingWriter{w: w, crc: at.crc}, keys: at.keys, db: -1}
	c.out = bufio.NewWriterSize(&c.sum, outputBuffer)
	c.held.dir, c.body.dir = options.SpoolDir, options.SpoolDir
	return c
}

// Reopen continues a file whose writer may have been killed. It cuts off the
// end record, or else whatever follows the last checkpoint. A file that is
// damaged rather than cut short, or has another label, is refused and left as it is.
func Reopen(file *os.File, options CommandOptions) (*CommandWriter, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	reader := NewReader(io.NewSectionReader(file, 0, info.Size()))
	if err := reader.skipAll(); err != nil && !errors.Is(err, ErrTruncated) {
		return nil, err
	}
	if reader.resp.offset > 0 && reader.summary.Label != options.Label {
		return nil, errors.New("the file was written by another run: name a new file")
	}
	if err := file.Truncate(reader.durable.offset); err != nil {
		return nil, err
	}
	if _, err := file.Seek(reader.durable.offset, io.SeekStart); err != nil {
		return nil, err
	}
	if reader.durable.offset == 0 {
		return NewCommandWriter(file, options), nil
	}
	c := continueCommands(file, options, reader.durable)
	// What stood before an end record has no checkpoint of its own yet.
	return c, c.Checkpoint()
}

// Checkpoint writes out every key that has ended, and a mark up to which
// [Reopen] keeps them. Syncing the file is left to the caller.
func (c *CommandWriter) Checkpoint() error { return c.tally(markSync, "") }

// Close writes the end record, without which a [Reader] refuses the file. It
// does not close the underlying writer.
func (c *CommandWriter) Close() error { return c.tally(markEnd, "") }

// ClosePartial is [CommandWriter.Close] for a file that lacks some of the data
// it was meant to hold, such as the export of a damaged dump.
func (c *CommandWriter) ClosePartial() error { return c.tally(markEnd, markPartial) }

func (c *CommandWriter) tally(word, suffix string) error {
	if c.failure != nil {
		return c.failure
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	_, _ = c.out.Write(appendCommand(nil, "ECHO", tallyMark(word, c.keys, c.sum.crc)+suffix))
	return c.out.Flush()
}
