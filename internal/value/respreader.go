package value

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

var (
	// ErrTruncated means that a command file stops before its end record.
	ErrTruncated = errors.New("the file is cut short")
	// ErrDamaged means that a command file holds something its writer did not put there.
	ErrDamaged = errors.New("the file is damaged or was edited")
)

// maxHeader bounds an argument's length and a command's argument count, above
// anything a server accepts by default.
const maxHeader = 1 << 31

// respReader splits a file into commands and keeps its checksum.
type respReader struct {
	in *bufio.Reader
	// args is the last command; raw is its text, and bounds its arguments' places there.
	args   [][]byte
	raw    []byte
	bounds []int
	// offset and crc describe the bytes before the last command.
	offset int64
	crc    uint32
}

func (r *respReader) damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s at byte %d; use another copy of it", ErrDamaged, fmt.Sprintf(format, args...), r.offset)
}

func (r *respReader) readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it has no end record, and its last whole command ends at byte %d", ErrTruncated, r.offset)
	}
	return err
}

// after describes the bytes up to the end of the last command.
func (r *respReader) after() (offset int64, crc uint32) {
	return r.offset + int64(len(r.raw)), crc32.Update(r.crc, crc32.IEEETable, r.raw)
}

// next reads a command of at least two words.
func (r *respReader) next() error {
	r.offset, r.crc = r.after()
	r.raw, r.bounds, r.args = r.raw[:0], r.bounds[:0], r.args[:0]

	count, err := r.header('*')
	if err != nil {
		return err
	}
	if count < 2 {
		return r.damaged("a command without arguments")
	}
	for range count {
		if err := r.argument(); err != nil {
			return err
		}
	}
	for i := 0; i < len(r.bounds); i += 2 {
		r.args = append(r.args, r.raw[r.bounds[i]:r.bounds[i+1]])
	}
	return nil
}

func (r *respReader) header(kind byte) (int, error) {
	line, err := r.in.ReadSlice('\n')
	if r.endsInZeros(line) {
		return 0, r.readError(io.EOF)
	}
	if len(line) > 0 && line[0] != kind || errors.Is(err, bufio.ErrBufferFull) {
		return 0, r.damaged("text that is not a command")
	}
	if err != nil {
		return 0, r.readError(err)
	}
	r.raw = append(r.raw, line...)
	digits, ended := bytes.CutSuffix(line[1:], []byte("\r\n"))
	if !ended || len(digits) == 0 {
		return 0, r.damaged("a changed line ending")
	}
	n := 0
	for _, digit := range digits {
		if n = n*10 + int(digit-'0'); digit-'0' > 9 || n >= maxHeader {
			return 0, r.damaged("an impossible length")
		}
	}
	return n, nil
}

func (r *respReader) argument() error {
	length, err := r.header('$')
	if err != nil {
		return err
	}
	r.bounds = append(r.bounds, len(r.raw), len(r.raw)+length)
	// Memory grows with the bytes that are there, not with the length claimed.
	for left := length + 2; left > 0; {
		start, step := len(r.raw), min(left, max(len(r.raw), chunkBytes))
		r.raw = slices.Grow(r.raw, step)[:start+step]
		if _, err := io.ReadFull(r.in, r.raw[start:]); err != nil {
			return r.readError(err)
		}
		left -= step
	}
	if !bytes.HasSuffix(r.raw, []byte("\r\n")) {
		if r.endsInZeros(r.raw) {
			return r.readError(io.EOF)
		}
		return r.damaged("an argument of the wrong length")
	}
	return nil
}

// endsInZeros reports whether text, which is not as it should be, runs into zeros
// that last to the end. Some file systems leave those of a write that a power cut stopped.
func (r *respReader) endsInZeros(text []byte) bool {
	if len(text) == 0 || text[len(text)-1] != 0 {
		return false
	}
	for {
		if b, err := r.in.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}
