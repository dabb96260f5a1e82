package redistest

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// Bastion is a SOCKS5 server on loopback. It looks up no name, and connects only
// to the servers that it was given.
type Bastion struct {
	// URL is socks5://host:port.
	URL string

	routes  map[string]string
	mu      sync.Mutex
	reached []string
}

// StartBastion starts a proxy that leads from each address that a client may ask for to a test's server.
func StartBastion(t testing.TB, routes map[string]string) *Bastion {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	b := &Bastion{URL: "socks5://" + listener.Addr().String(), routes: routes}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go b.serve(client)
		}
	}()
	return b
}

// Reached lists the addresses that clients were connected to, each once, in order of their text.
func (b *Bastion) Reached() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(b.reached)))
}

// serve follows RFC 1928, without a login:
//
//	client: 5, number of methods, methods      proxy: 5, 0
//	client: 5, 1, 0, kind, host, port          proxy: 5, status, 0, 1, six bytes
func (b *Bastion) serve(client net.Conn) {
	const version, kindName, refused = 5, 3, 5
	defer client.Close()
	read := func(n byte) []byte {
		bytes := make([]byte, n)
		_, _ = io.ReadFull(client, bytes) // zeros then lead to no route
		return bytes
	}
	read(read(2)[1])
	_, _ = client.Write([]byte{version, 0})
	var host string
	if kind := read(4)[3]; kind == kindName {
		host = string(read(read(1)[0]))
	} else {
		host = net.IP(read(net.IPv4len)).String()
	}
	asked := net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(read(2)))))
	answer := func(status byte) { _, _ = client.Write([]byte{version, status, 0, 1, 0, 0, 0, 0, 0, 0}) }
	if b.routes[asked] == "" {
		answer(refused)
		return
	}
	server, err := net.Dial("tcp", b.routes[asked])
	if err != nil {
		answer(refused)
		return
	}
	b.mu.Lock()
	b.reached = append(b.reached, asked)
	b.mu.Unlock()
	answer(0)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
