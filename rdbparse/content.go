package rdbparse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// largestZstdWindow is also the zstd command's own limit. The decoder holds one
// window, of the size that the file claims.
const largestZstdWindow = 128 << 20

// The first bytes of each kind of compressed file.
const (
	magicGzip   = "\x1f\x8b"
	magicZstd   = "\x28\xb5\x2f\xfd"
	magicLZ4    = "\x04\x22\x4d\x18"
	magicValkey = "VCS"
)

// content is the bytes of a dump, with any compression undone.
type content struct {
	io.Reader
	// bytes is their number, or unknownSize.
	bytes int64
	// checked says that the server compressed them under a checksum, which reading verifies.
	checked bool
	close   func()
}

// openContent tells the compression from the first bytes, since a pipe has no
// name. It takes over file, and adds the bytes that it reads from it to progress.
func openContent(file io.ReadCloser, size int64, progress *atomic.Int64) (*content, error) {
	c := &content{Reader: countingReader{file, progress}, bytes: size, close: func() { _ = file.Close() }} // nothing was written
	// A backup script may have compressed what the server had compressed already.
	for _, unwrap := range []func(start []byte) error{c.unwrapArchive, c.unwrapValkey} {
		// Reads of a whole chunk bypass this buffer.
		buffered := bufio.NewReaderSize(c.Reader, 64<<10)
		c.Reader = buffered
		start, err := buffered.Peek(valkeyHeaderBytes + frameFlagsAt + 1)
		if len(start) > 0 || errors.Is(err, io.EOF) {
			err = unwrap(start)
		}
		if err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (c *content) unwrapArchive(start []byte) (err error) {
	switch {
	case bytes.HasPrefix(start, []byte(magicGzip)):
		c.bytes = unknownSize
		if c.Reader, err = gzip.NewReader(c.Reader); err != nil {
			return fmt.Errorf("gzip: %w", err)
		}
	case bytes.HasPrefix(start, []byte(magicZstd)), len(start) >= 4 && string(start[1:4]) == "\x2a\x4d\x18": // or pzstd's skippable frame
		return c.unwrapZstd()
	case bytes.HasPrefix(start, []byte(magicLZ4)):
		c.Reader, c.bytes = lz4.NewReader(c.Reader), unknownSize
	}
	return nil
}

func (c *content) unwrapZstd() error {
	reader, err := zstd.NewReader(c.Reader, zstd.WithDecoderMaxWindow(largestZstdWindow))
	if err != nil {
		return fmt.Errorf("zstd: %w", err)
	}
	closeBelow := c.close
	c.Reader, c.bytes, c.close = reader, unknownSize, func() { closeBelow(); reader.Close() }
	return nil
}

// Under `rdbcompression lz4` or `zstd`, Valkey writes
//
//	"VCS", version 1, codec, 0, kind 1, one frame of that codec
//
// The dump in the frame has no checksum of its own.
const (
	valkeyHeaderBytes = 7
	// frameFlagsAt is the byte of a frame, in either codec, that says which checksums it has.
	frameFlagsAt = 4
)

func (c *content) unwrapValkey(start []byte) error {
	const lz4Header, zstdHeader = magicValkey + "\x01\x01\x00\x01", magicValkey + "\x01\x02\x00\x01"
	const contentChecksum = 1 << 2
	if !bytes.HasPrefix(start, []byte(magicValkey)) {
		return nil
	}
	if len(start) <= valkeyHeaderBytes+frameFlagsAt {
		return io.ErrUnexpectedEOF
	}
	kind := string(start[:valkeyHeaderBytes+frameFlagsAt])
	c.checked = start[valkeyHeaderBytes+frameFlagsAt]&contentChecksum != 0
	_, err := io.CopyN(io.Discard, c.Reader, valkeyHeaderBytes)
	switch kind {
	case lz4Header + magicLZ4:
		c.Reader, c.bytes = lz4.NewReader(c.Reader), unknownSize
	case zstdHeader + magicZstd:
		err = errors.Join(err, c.unwrapZstd())
	default:
		return fmt.Errorf("it is one of Valkey's compressed files, but not a dump in LZ4 or zstd (bytes % x follow VCS): "+
			"save the dump with `rdbcompression yes`, or scan the server itself", kind[len(magicValkey):])
	}
	c.Reader = firstFrame{c.Reader}
	return err
}

// firstFrame ignores other bytes after a whole frame, as the server does.
type firstFrame struct{ io.Reader }

func (f firstFrame) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, lz4.ErrInvalidFrame) || errors.Is(err, zstd.ErrMagicMismatch) {
		err = io.EOF
	}
	return n, err
}

type countingReader struct {
	reader io.Reader
	count  *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}
