package conn

import (
	"net"
	"strings"
)

// MachineOf names the machine of an address, for work that takes turns there. Every
// way to name this machine's loopback, a Unix socket included, gives the same name.
func MachineOf(addr string) string {
	host, _, err := net.SplitHostPort(addr)
	if host = strings.ToLower(host); err != nil || host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "127.0.0.1"
	}
	return host
}
