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
)

// largestZstdWindow is also the zstd command's own limit. The decoder holds one
// window, of the size that the file claims.
const largestZstdWindow = 128 << 20

// content is the bytes of a dump, with any compression undone.
type content struct {
	io.Reader
	// bytes is their number, or unknownSize.
	bytes int64
	close func()
}

// openContent tells the compression from the first bytes, since a pipe has no
// name. It takes over file, and adds the bytes that it reads from it to progress.
func openContent(file io.ReadCloser, size int64, progress *atomic.Int64) (*content, error) {
	closeFile := func() { _ = file.Close() } // nothing was written
	// Reads of a whole chunk bypass this buffer.
	buffered := bufio.NewReaderSize(countingReader{file, progress}, 64<<10)
	start, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		closeFile()
		return nil, err
	}
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(buffered)
		if err != nil {
			closeFile()
			return nil, fmt.Errorf("gzip: %w", err)
		}
		return &content{Reader: reader, bytes: unknownSize, close: closeFile}, nil
	case bytes.Equal(start, []byte("\x28\xb5\x2f\xfd")), bytes.HasSuffix(start, []byte("\x2a\x4d\x18")): // a frame, or pzstd's skippable one
		reader, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(largestZstdWindow))
		if err != nil {
			closeFile()
			return nil, fmt.Errorf("zstd: %w", err)
		}
		return &content{Reader: reader, bytes: unknownSize, close: func() { closeFile(); reader.Close() }}, nil
	default:
		return &content{Reader: buffered, bytes: size, close: closeFile}, nil
	}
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
