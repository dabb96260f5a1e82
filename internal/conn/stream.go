package conn

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"time"
)

// Stream is a socket for replies that go-redis cannot read, such as those of MONITOR.
// A context that ends closes it.
type Stream struct {
	*bufio.Reader
	// Greeting lists the commands that were sent to log in, as INFO names them.
	Greeting []string
	// Refusals counts those of them that got an error.
	Refusals int64

	socket net.Conn
	stop   func() bool
}

// streamBuffer is the longest line that a stream's reader holds whole.
const streamBuffer = 64 << 10

// DialStream connects to a node that [Deployment.Dial] has reached before, logs in
// and takes a name. A login that fails shows in the replies to what is sent next.
func (d *Deployment) DialStream(ctx context.Context, node *Node, name string) (*Stream, error) {
	timeout := cmp.Or(d.options.Timeout, DefaultTimeout)
	socket, err := d.openSocket(ctx, node, timeout)
	if err != nil {
		return nil, err
	}
	s := &Stream{Reader: bufio.NewReaderSize(socket, streamBuffer), Greeting: []string{"client|setname"}, socket: socket}
	s.stop = context.AfterFunc(ctx, func() { _ = socket.Close() })
	greeting := [][]string{{"CLIENT", "SETNAME", name}}
	if login := d.options.Credentials; login != (Credentials{}) {
		auth := []string{"AUTH", login.Password}
		if login.User != "" {
			auth = []string{"AUTH", login.User, cmp.Or(login.Password, "-")} // a nopass user accepts anything
		}
		greeting, s.Greeting = [][]string{auth, greeting[0]}, append(s.Greeting, "auth")
	}
	err = s.Send(timeout, greeting...)
	for i := 0; i < len(greeting) && err == nil; i++ {
		var reply []byte
		if reply, err = s.ReadSlice('\n'); err == nil && reply[0] == '-' {
			s.Refusals++
		}
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("%w: %w", ErrBroken, rootCause(err))
	}
	return s, nil
}

// Send writes the commands in one piece. Reading fails once the time is over.
func (s *Stream) Send(within time.Duration, commands ...[]string) error {
	var request []byte
	for _, args := range commands {
		request = fmt.Appendf(request, "*%d\r\n", len(args))
		for _, arg := range args {
			request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	_ = s.socket.SetDeadline(time.Now().Add(within)) // the write fails too if this does
	_, err := s.socket.Write(request)
	return err
}

// Close ends the connection.
func (s *Stream) Close() {
	s.stop()
	_ = s.socket.Close() // nothing is buffered for writing
}
