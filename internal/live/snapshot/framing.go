package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

// The answer to SYNC is any number of bare newlines, and then one of:
//
//	-<error>\r\n
//	$EOF:<mark>\r\n <dump> <mark>     from a child that writes to the socket
//	$<length>\r\n <dump>              from the server's disk
//
// The server may keep the connection open afterwards.
const (
	syncCommand = "*1\r\n$4\r\nSYNC\r\n"
	markBytes   = 40
	// socketBytes is the most that is taken from the socket at once, and the longest first line.
	socketBytes = 64 << 10
)

var errClosed = errors.New("the server closed the connection (its log may say why)")

// payload is the dump inside the answer. It gives io.EOF only where the dump is whole.
type payload struct {
	in *bufio.Reader
	// mark is nil if the server announced a length, of which left is still to come.
	mark []byte
	left int64
}

// openPayload reads up to the dump's first byte.
func openPayload(answer io.Reader) (*payload, error) {
	in := bufio.NewReaderSize(answer, socketBytes)
	var line string
	for line == "" {
		raw, err := in.ReadSlice('\n')
		if err != nil {
			return nil, unexpected(err)
		}
		line = strings.TrimRight(string(raw), "\r\n")
	}
	if reply, refused := strings.CutPrefix(line, "-"); refused {
		return nil, refusedCommand("SYNC", reply)
	}
	if mark, marked := strings.CutPrefix(line, "$EOF:"); marked && len(mark) == markBytes {
		return &payload{in: in, mark: []byte(mark)}, nil
	}
	if length, err := strconv.ParseUint(line[1:], 10, 63); err == nil && line[0] == '$' {
		return &payload{in: in, left: int64(length)}, nil
	}
	return nil, fmt.Errorf("the answer to SYNC begins with %.40q, which is not a dump", line)
}

// Read holds the last bytes back, as they may be the mark. Like a real replica, it looks for that only
// at the end of what has arrived. Should a value end a read with it, the parser finds the dump cut short.
func (p *payload) Read(into []byte) (int, error) {
	if p.mark == nil {
		if p.left == 0 {
			return 0, io.EOF
		}
		n, err := p.in.Read(into[:min(int64(len(into)), p.left)])
		p.left -= int64(n)
		return n, unexpected(err)
	}
	for p.in.Buffered() <= markBytes {
		held, _ := p.in.Peek(p.in.Buffered()) // cannot fail
		if bytes.Equal(held, p.mark) {
			return 0, io.EOF
		}
		if _, err := p.in.Peek(len(held) + 1); err != nil {
			return 0, unexpected(err)
		}
	}
	return p.in.Read(into[:min(len(into), p.in.Buffered()-markBytes)])
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return errClosed
	}
	return err
}

// timedSocket gives each read a deadline.
type timedSocket struct {
	net.Conn
	// start, unless it is zero, is when the dump must have begun. The newlines before it do not count as progress.
	start   time.Time
	timeout time.Duration
}

func (s *timedSocket) Read(into []byte) (int, error) {
	deadline := s.start
	if deadline.IsZero() {
		deadline = time.Now().Add(s.timeout)
	}
	_ = s.SetReadDeadline(deadline) // the read fails too if this does
	n, err := s.Conn.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server sent no data for %v (--timeout)", s.timeout)
	}
	return n, err
}

// ask makes the server fork, after its delay.
func ask(socket net.Conn, delay, timeout time.Duration) (*payload, error) {
	const cronTick = time.Second // the server looks at its waiting replicas that often
	timed := &timedSocket{Conn: socket, start: time.Now().Add(delay + cronTick + timeout), timeout: timeout}
	_ = socket.SetWriteDeadline(timed.start) // the write fails too if this does
	if _, err := io.WriteString(socket, syncCommand); err != nil {
		return nil, err
	}
	dump, err := openPayload(timed)
	timed.start = time.Time{}
	return dump, err
}
