package rdbparse

import (
	"context"

	"redisops/internal/crc64jones"
)

const (
	// A chunk stays in the processor's cache from being read to being decoded. With smaller
	// ones, waking the feed for each takes a share of the decoder's time.
	defaultChunkBytes = 512 << 10
	chunksAhead       = 4
	// headroom is kept free before each chunk, so that the last bytes of the one
	// before can be put there. It bounds what an input can look at in one piece.
	headroom = 64
)

// chunk is a stretch of a dump.
type chunk struct {
	// buffer is the headroom and then the data.
	buffer []byte
	// checksum is that of all bytes before the data.
	checksum uint64
	// err says why no chunk follows: io.EOF at the end.
	err error
}

// feed opens, reads, decompresses and checksums a dump on a goroutine of its
// own, so that none of this holds up decoding, and a stalled pipe cannot hold up
// an interrupt.
type feed struct {
	filled, free chan *chunk
	ctx          context.Context
	stop         context.CancelFunc
	// bytes is the size of the content, or unknownSize. It is set before the first chunk comes.
	bytes int64
	// checked is set with it: see [content].
	checked bool
}

func startFeed(ctx context.Context, chunkBytes int, open func() (*content, error)) *feed {
	f := &feed{filled: make(chan *chunk, chunksAhead), free: make(chan *chunk, chunksAhead), bytes: unknownSize}
	f.ctx, f.stop = context.WithCancel(ctx)
	for range chunksAhead {
		f.free <- new(chunk)
	}
	go f.run(chunkBytes, open)
	return f
}

func (f *feed) run(chunkBytes int, open func() (*content, error)) {
	content, err := open()
	if err != nil {
		f.filled <- &chunk{buffer: make([]byte, headroom), err: err}
		return
	}
	defer content.close()
	f.bytes, f.checked = content.bytes, content.checked

	var checksum uint64
	for err == nil {
		var next *chunk
		select {
		case next = <-f.free:
		case <-f.ctx.Done():
			return
		}
		if next.buffer == nil {
			next.buffer = make([]byte, headroom+chunkBytes)
		}
		// io.ReadFull would hide the difference between a last chunk and a compressed file cut short.
		buffer, filled := next.buffer[:headroom+chunkBytes], headroom
		for filled < len(buffer) && err == nil {
			var n int
			n, err = content.Read(buffer[filled:])
			filled += n
		}
		next.buffer, next.checksum, next.err = buffer[:filled], checksum, err
		checksum = crc64jones.Update(checksum, buffer[headroom:filled])
		f.filled <- next
	}
}

// next waits for a chunk. The error is that of the feed's context.
func (f *feed) next() (*chunk, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case next := <-f.filled:
		return next, nil
	case <-f.ctx.Done():
		return nil, f.ctx.Err()
	}
}
