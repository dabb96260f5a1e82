package conn

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"time"
)

// Stream is a socket for replies that go-redis cannot read, such as those of MONITOR.
// A context that ends closes it.
type Stream struct {
	*bufio.Reader
	// Refusals counts the commands of the greeting that got an error.
	Refusals int64

	socket net.Conn
	stop   func() bool
}

// streamBuffer is the longest line that a stream's reader holds whole.
const streamBuffer = 64 << 10

// StreamGreeting lists the commands that [Deployment.DialStream] sends, as INFO names them.
func (c *Conn) StreamGreeting() []string {
	if c.login == (Credentials{}) {
		return []string{"client|setname"}
	}
	return []string{"auth", "client|setname"}
}

// DialStream connects to the node of another connection, logs in as that did
// and takes a name. A login that fails shows in the replies to what is sent next.
func (d *Deployment) DialStream(ctx context.Context, like *Conn, name string) (*Stream, error) {
	socket, err := d.openSocket(ctx, like.Node, like.timeout)
	if err != nil {
		return nil, err
	}
	s := &Stream{Reader: bufio.NewReaderSize(socket, streamBuffer), socket: socket}
	s.stop = context.AfterFunc(ctx, func() { _ = socket.Close() })
	greeting := [][]string{{"CLIENT", "SETNAME", name}}
	if login := like.login; login != (Credentials{}) {
		auth := []string{"AUTH", login.Password}
		if login.User != "" {
			auth = []string{"AUTH", login.User, login.Password}
		}
		greeting = [][]string{auth, greeting[0]}
	}
	err = s.Send(like.timeout, greeting...)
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
