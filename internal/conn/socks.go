package conn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"
)

// Proxy is a SOCKS5 server, such as `ssh -D` opens. It looks up host names itself.
// The zero value is none.
type Proxy struct {
	addr  string
	login Credentials
}

// ParseProxy reads socks5://[user:password@]host:port. No error quotes any part of it.
func ParseProxy(text string) (Proxy, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "socks5" && u.Scheme != "socks5h" || strings.Trim(u.Path, "/") != "" || u.RawQuery+u.Fragment != "" {
		return Proxy{}, errors.New("write the proxy as socks5://HOST:PORT, such as socks5://localhost:1080 after `ssh -D 1080 BASTION`")
	}
	addr, err := withPort(u.Host, "")
	if err != nil {
		return Proxy{}, errors.New("the proxy needs a host and a port, as in socks5://localhost:1080")
	}
	password, _ := u.User.Password()
	return Proxy{addr: addr, login: Credentials{User: u.User.Username(), Password: password}}, nil
}

// String leaves out the login. It is empty for no proxy.
func (p Proxy) String() string {
	if p.addr == "" {
		return ""
	}
	return "socks5://" + p.addr
}

// dial has the proxy connect to a node.
func (p Proxy) dial(ctx context.Context, addr string) (net.Conn, error) {
	if isSocket(addr) {
		return nil, errors.New("a Unix socket cannot be reached through --proxy: name the server's host and port")
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", p.addr)
	if err != nil {
		return nil, fmt.Errorf("%w to the proxy %s: %w; check that it runs, as with `ssh -N -D PORT BASTION`",
			ErrUnreachable, p, whyUnreached(ctx, err))
	}
	var login *proxy.Auth
	if p.login != (Credentials{}) {
		login = &proxy.Auth{User: p.login.User, Password: p.login.Password}
	}
	dialer, err := proxy.SOCKS5("tcp", p.addr, login, openedSocket{socket})
	if err == nil {
		_, err = dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", addr)
	}
	if err != nil {
		_ = socket.Close()
		cause := strings.TrimPrefix(whyUnreached(ctx, err).Error(), "unknown error ")
		if errors.Is(err, io.EOF) {
			cause = "it hung up" // as ssh does when it cannot reach the server
		}
		return nil, fmt.Errorf("%w through the proxy %s: %s; check that it speaks SOCKS5, and can reach this server", ErrUnreachable, p, cause)
	}
	far, _ := netip.ParseAddrPort(addr) // only the proxy knows what a name stands for
	if !far.IsValid() {
		far = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	return proxiedSocket{socket, net.TCPAddrFromAddrPort(far)}, nil
}

// openedSocket hands the SOCKS client a connection that is open already, so that a
// dead proxy can be told from a dead server.
type openedSocket struct{ socket net.Conn }

func (o openedSocket) Dial(string, string) (net.Conn, error) { return o.socket, nil }

// proxiedSocket names the server as its other end, and not the proxy.
type proxiedSocket struct {
	net.Conn
	server net.Addr
}

func (s proxiedSocket) RemoteAddr() net.Addr { return s.server }
