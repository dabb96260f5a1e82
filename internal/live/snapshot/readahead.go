package snapshot

import (
	"context"
	"errors"
	"io"
	"time"
)

// The server's child can write only as fast as we read, and holds its copy of the memory meanwhile.
// So the socket is read apart from the consumer, and the transfer ends when that falls too far behind.
const (
	chunkBytes = 256 << 10
	// chunksAhead makes 16 MiB, which are allocated only as the consumer falls behind.
	chunksAhead = 64
	// patience is the longest single wait for the consumer. All waits together may take that
	// and as long again as the reading itself.
	patience = time.Second
)

var errSlowConsumer = errors.New("the output was too slow, and would have kept the server's fork running " +
	"(write to a file with --output, or select fewer keys)")

// errCut stands for every cause, since one that wraps io.EOF would pass for the end of the dump.
var errCut = errors.New("the transfer was cut")

// readAhead is a pipe of bounded size whose writer gives up instead of waiting long.
type readAhead struct {
	filled, free chan []byte
	// err says why filled was closed: io.EOF if the dump is whole.
	err error

	// These belong to the writer.
	allocated int
	bytes     int64
	waited    time.Duration
	// These belong to the reader.
	current, unread []byte
}

func newReadAhead() *readAhead {
	return &readAhead{filled: make(chan []byte, chunksAhead), free: make(chan []byte, chunksAhead)}
}

// fill reads from until that fails or ends. It does not close the pipe.
func (r *readAhead) fill(ctx context.Context, from io.Reader) error {
	start := time.Now()
	for {
		chunk, err := r.nextFree(ctx, time.Since(start)-r.waited)
		if err != nil {
			return err
		}
		length := 0
		for length < len(chunk) && err == nil {
			var n int
			n, err = from.Read(chunk[length:])
			length += n
		}
		r.bytes += int64(length)
		r.filled <- chunk[:length]
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *readAhead) nextFree(ctx context.Context, reading time.Duration) ([]byte, error) {
	if len(r.free) > 0 {
		return <-r.free, nil
	}
	if r.allocated < chunksAhead {
		r.allocated++
		return make([]byte, chunkBytes), nil
	}
	start := time.Now()
	defer func() { r.waited += time.Since(start) }()
	select {
	case chunk := <-r.free:
		return chunk, nil
	case <-time.After(min(patience, patience+reading-r.waited)):
		return nil, errSlowConsumer
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// close has Read give io.EOF, or else errCut, once all that was filled in has been read.
func (r *readAhead) close(whole bool) {
	if r.err = errCut; whole {
		r.err = io.EOF
	}
	close(r.filled)
}

func (r *readAhead) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.current != nil {
			r.free <- r.current[:chunkBytes]
		}
		if r.current = <-r.filled; r.current == nil {
			return 0, r.err
		}
		r.unread = r.current
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
