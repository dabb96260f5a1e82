package redistest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy passes bytes to a real server, and delays or cuts them on request.
type Proxy struct {
	// Addr is host:port on loopback.
	Addr string

	mu      sync.Mutex
	target  string
	delay   time.Duration
	trap    *trap
	rewrite func([]byte) []byte
	sockets []net.Conn
}

// trap waits for a client to send its text for the nth time.
type trap struct {
	text      []byte
	remaining int
	spring    func() Fault
}

// Fault is what a [Proxy] does with a request that it was told to watch for.
type Fault int

// The faults.
const (
	// Pass sends the request on as usual.
	Pass Fault = iota
	// DropRequest cuts the connection before the server sees the request.
	DropRequest
	// DropReply lets the server run the request, and cuts the connection instead of answering.
	DropReply
)

// StartProxy listens until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// SetDelay adds roundTrip to every exchange, half in each direction, without
// limiting how much is under way.
func (p *Proxy) SetDelay(roundTrip time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = roundTrip / 2
}

// SetTarget sends new connections to another server.
func (p *Proxy) SetTarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// On calls spring once, when the nth read from a client that contains text
// arrives, and holds that request back meanwhile. It replaces an earlier On,
// and spring may call it again.
func (p *Proxy) On(text string, nth int, spring func() Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{text: []byte(text), remaining: nth, spring: spring}
}

// RewriteReplies passes each read from the server through rewrite, for answers
// that a test's server is too small to give.
func (p *Proxy) RewriteReplies(rewrite func([]byte) []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rewrite = rewrite
}

// Cut closes all current connections. New ones are still accepted.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		_ = socket.Close()
	}
	p.sockets = nil
}

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	server, err := net.Dial("tcp", p.target)
	if err == nil {
		p.sockets = append(p.sockets, client, server)
	}
	p.mu.Unlock()
	if err != nil {
		_ = client.Close()
		return
	}
	var dropReply atomic.Bool
	go p.relay(server, client, func(reply []byte) ([]byte, bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.rewrite != nil {
			reply = p.rewrite(reply)
		}
		return reply, !dropReply.Load()
	})
	p.relay(client, server, func(request []byte) ([]byte, bool) {
		fault := p.faultFor(request)
		if fault == DropReply {
			dropReply.Store(true)
		}
		return request, fault != DropRequest
	})
}

func (p *Proxy) faultFor(request []byte) Fault {
	p.mu.Lock()
	spring := func() Fault { return Pass }
	if p.trap != nil && bytes.Contains(request, p.trap.text) {
		if p.trap.remaining--; p.trap.remaining == 0 {
			spring, p.trap = p.trap.spring, nil
		}
	}
	p.mu.Unlock()
	return spring()
}

// relay copies until from ends or admit says no, and then closes to.
func (p *Proxy) relay(from, to net.Conn, admit func([]byte) ([]byte, bool)) {
	type parcel struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan parcel, 4096)
	defer close(underWay)
	go func() {
		for parcel := range underWay {
			time.Sleep(time.Until(parcel.due))
			_, _ = to.Write(parcel.data) // the opposite relay notices a broken socket
		}
		_ = to.Close()
	}()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		data, admitted := admit(buffer[:n])
		if !admitted {
			return
		}
		p.mu.Lock()
		due := time.Now().Add(p.delay)
		p.mu.Unlock()
		underWay <- parcel{bytes.Clone(data), due}
	}
}
