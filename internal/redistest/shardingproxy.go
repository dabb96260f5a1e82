package redistest

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"strings"
	"testing"
)

// ShardingProxy sends each command to one of several real servers, by its own hash
// of the first key. A command without a key goes to the first server.
type ShardingProxy struct {
	// Addr is host:port on loopback.
	Addr    string
	servers []*Server
}

// StartShardingProxy listens until the test ends.
func StartShardingProxy(t testing.TB, servers ...*Server) *ShardingProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	p := &ShardingProxy{Addr: listener.Addr().String(), servers: servers}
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

// Owner returns the server that a key's commands go to.
func (p *ShardingProxy) Owner(key string) *Server {
	return p.servers[crc32.ChecksumIEEE([]byte(key))%uint32(len(p.servers))]
}

func (p *ShardingProxy) ownerOfCommand(words []string) *Server {
	at := 1
	switch strings.ToUpper(words[0]) {
	case "HELLO", "INFO", "CLIENT", "CONFIG", "SELECT", "SCAN", "CLUSTER":
		at = len(words)
	case "MEMORY", "OBJECT", "XINFO", "XGROUP":
		at = 2
	case "EVAL", "EVAL_RO", "EVALSHA":
		at = 3
	}
	if at >= len(words) {
		return p.servers[0]
	}
	return p.Owner(words[at])
}

// serve ends with any connection's failure.
func (p *ShardingProxy) serve(client net.Conn) {
	defer client.Close()
	backends := map[*Server]*bufio.ReadWriter{}
	for _, server := range p.servers {
		socket, err := net.Dial("tcp", server.Addr)
		if err != nil {
			return
		}
		defer socket.Close()
		backends[server] = bufio.NewReadWriter(bufio.NewReader(socket), bufio.NewWriter(socket))
	}
	for requests := bufio.NewReader(client); ; {
		var request, reply bytes.Buffer
		words, err := copyMessage(&request, requests)
		if err != nil {
			return
		}
		backend := backends[p.ownerOfCommand(words)]
		_, _ = backend.Write(request.Bytes()) // a failure shows in the reply
		_ = backend.Flush()
		if _, err := copyMessage(&reply, backend.Reader); err != nil {
			return
		}
		_, _ = client.Write(reply.Bytes())
	}
}

// copyMessage copies one RESP2 value, and returns its strings.
func copyMessage(to *bytes.Buffer, from *bufio.Reader) (words []string, err error) {
	line, err := from.ReadString('\n')
	if err != nil {
		return nil, err
	}
	to.WriteString(line)
	var n int
	_, _ = fmt.Sscanf(line[1:], "%d", &n) // other lines need no number
	if line[0] == '$' && n >= 0 {
		start := to.Len()
		if _, err := io.CopyN(to, from, int64(n)+2); err != nil {
			return nil, err
		}
		return []string{string(to.Bytes()[start : start+n])}, nil
	}
	for ; line[0] == '*' && n > 0 && err == nil; n-- {
		var more []string
		more, err = copyMessage(to, from)
		words = append(words, more...)
	}
	return words, err
}
