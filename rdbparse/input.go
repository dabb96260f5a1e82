package rdbparse

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"redisops/internal/crc64jones"
)

// input is a window that moves over the bytes of a dump.
//
// Its first error sticks, and after it every read gives zeros. So decoders check
// [input.ok] once for each turn of a loop, and not after each read.
type input struct {
	window []byte
	at     int
	// base is the offset of window[0] in the dump.
	base int64
	err  error

	// feed is nil if the window is all there is.
	feed    *feed
	current *chunk

	// capture, if not nil, receives the bytes read since window[captureFrom].
	capture     io.Writer
	captureFrom int

	// scratch serves the reads that cannot point into the window.
	scratch []byte
	small   [headroom]byte
}

// reset makes in read data, such as the captured bytes of one value.
func (in *input) reset(data []byte) { *in = input{window: data, scratch: in.scratch} }

func (in *input) ok() bool { return in.err == nil }

// offset is that of the next byte, counted after decompression.
func (in *input) offset() int64 { return in.base + int64(in.at) }

// fail ends all reading with err, unless there is an earlier error.
func (in *input) fail(err error) {
	if in.err == nil {
		in.err, in.base, in.window, in.at, in.capture = err, in.offset(), nil, 0, nil
	}
}

// damaged fails on bytes that no server writes.
func (in *input) damaged(format string, args ...any) {
	if in.err == nil {
		in.fail(fmt.Errorf("the dump is damaged before offset %d (%s): copy it again or take a new one", in.offset(), fmt.Sprintf(format, args...)))
	}
}

func (in *input) cutShort(offset int64) {
	in.fail(fmt.Errorf("the dump is truncated at offset %d: copy it again or take a new one", offset))
}

// slide moves the window to the next chunk, and keeps the bytes not yet read, of
// which there must be fewer than headroom. It reports false at the end.
func (in *input) slide() bool {
	if in.err != nil || in.feed == nil {
		return false
	}
	if in.current != nil && in.current.err != nil {
		in.failUnlessAtEnd(in.current.err)
		return false
	}
	next, err := in.feed.next()
	if err != nil {
		in.fail(err)
		return false
	}
	if in.flushCapture(); in.err != nil {
		return false
	}
	unread := in.window[in.at:]
	window := next.buffer[headroom-len(unread):]
	copy(window, unread)
	if in.current != nil {
		in.feed.free <- in.current
	}
	in.base, in.window, in.at, in.captureFrom, in.current = in.offset(), window, 0, 0, next
	return true
}

func (in *input) failUnlessAtEnd(err error) {
	switch end := in.base + int64(len(in.window)); {
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a decompressor's complaint
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		in.fail(fmt.Errorf("the compressed file is truncated, at offset %d of the dump inside: copy it again or take a new one", end))
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		in.fail(errors.New("the zstd window is over 128 MiB: pipe the file through `zstd -dc --long=31` and give - as the source"))
	case end == 0:
		in.fail(err)
	default:
		in.fail(fmt.Errorf("reading failed at offset %d of the dump: %w", end, err))
	}
}

// peekUpTo returns the next n bytes, or fewer at the end, without reading past
// them. They last until the next read; n must not exceed headroom.
func (in *input) peekUpTo(n int) []byte {
	for len(in.window)-in.at < n {
		if !in.slide() {
			return in.window[in.at:]
		}
	}
	return in.window[in.at : in.at+n]
}

// peek is [input.peekUpTo] for bytes that have to be there.
func (in *input) peek(n int) []byte {
	if data := in.peekUpTo(n); len(data) == n {
		return data
	}
	in.cutShort(in.base + int64(len(in.window)))
	clear(in.small[:])
	return in.small[:n]
}

// take reads n bytes, which last until the next read. Unless they lie in the
// window, n must not exceed headroom.
func (in *input) take(n int) []byte {
	if end := in.at + n; end <= len(in.window) {
		data := in.window[in.at:end]
		in.at = end
		return data
	}
	data := in.peek(n)
	if in.ok() {
		in.at += n
	}
	return data
}

func (in *input) byte() byte {
	if in.at < len(in.window) {
		in.at++
		return in.window[in.at-1]
	}
	return in.byteOfNextChunk()
}

// byteOfNextChunk is apart so that [input.byte] is small enough to be inlined.
//
//go:noinline
func (in *input) byteOfNextChunk() byte { return in.take(1)[0] }

// takeSome reads between 1 and n bytes, which last until the next read. It
// returns none only after an error.
func (in *input) takeSome(n int64) []byte {
	if in.peek(1); !in.ok() {
		return nil
	}
	data := in.window[in.at:]
	data = data[:min(n, int64(len(data)))]
	in.at += len(data)
	return data
}

func (in *input) skip(n int64) {
	if n <= int64(len(in.window)-in.at) {
		in.at += int(n)
		return
	}
	in.skipAcrossChunks(n)
}

func (in *input) skipAcrossChunks(n int64) {
	for n > 0 && in.ok() {
		n -= int64(len(in.takeSome(n)))
	}
}

// appendBytes reads n bytes onto dst. It grows dst as they arrive, never by n,
// which a damaged file may only claim.
func (in *input) appendBytes(dst []byte, n int64) []byte {
	if in.feed != nil && in.feed.bytes > 0 && n > in.feed.bytes-in.offset() {
		in.cutShort(in.feed.bytes)
		return dst
	}
	for n > 0 && in.ok() {
		data := in.takeSome(n)
		dst, n = append(dst, data...), n-int64(len(data))
	}
	return dst
}

// skipToEnd returns the number of bytes that were left.
func (in *input) skipToEnd() int64 {
	start := in.offset()
	if in.feed != nil && in.feed.bytes >= in.base+int64(len(in.window)) {
		return in.feed.bytes - start
	}
	for more := true; more; more = in.slide() {
		in.at = len(in.window)
	}
	return in.offset() - start
}

// checksum is that of all bytes read. It needs a feed, and that the last read
// took all that was peeked at.
func (in *input) checksum() uint64 {
	unread := len(in.window) - in.at
	return crc64jones.Update(in.current.checksum, in.current.buffer[headroom:len(in.current.buffer)-unread])
}

// startCapture copies to w, exactly as the dump has them, all bytes that are
// read or skipped until [input.stopCapture]. An error of w ends all reading.
func (in *input) startCapture(w io.Writer) { in.capture, in.captureFrom = w, in.at }

func (in *input) stopCapture() {
	in.flushCapture()
	in.capture = nil
}

func (in *input) flushCapture() {
	if in.capture == nil {
		return
	}
	if _, err := in.capture.Write(in.window[in.captureFrom:in.at]); err != nil {
		in.fail(err)
	}
}
