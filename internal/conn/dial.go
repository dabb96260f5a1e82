package conn

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// DefaultTimeout outlasts the stalls that a server in trouble shows.
const DefaultTimeout = 10 * time.Second

// Options say how to reach a deployment.
type Options struct {
	// Credentials fill in what the address leaves out.
	Credentials Credentials
	// PasswordCommand, if set, gives each new connection its password, unless the address has one.
	PasswordCommand PasswordCommand
	// LoginAdvice, if set, says in errors how to give Credentials, in place of the flags.
	LoginAdvice string
	// Sentinel holds the sentinels' own credentials. Without any, a sentinel
	// that demands some is offered those of the data servers.
	Sentinel Credentials
	// TLS, if set, is used even when the address does not ask for it.
	TLS *tls.Config
	// Proxy, if set, carries every connection.
	Proxy Proxy
	// SingleNode treats a cluster node as if it stood alone.
	SingleNode bool
	// Timeout bounds connecting and each reply; 0 means [DefaultTimeout].
	Timeout time.Duration
	// Footprint, if set, follows the servers' memory, and lets connections spare one that is nearly full.
	Footprint *Footprint
	// AllowEvictions sends optional commands to such a server too.
	AllowEvictions bool
}

// errNeedsPassword is wrapped by the error of a server that demands credentials.
var errNeedsPassword = errors.New("the server needs a password")

// ErrUnreachable is wrapped by the error of an address where nothing answers.
var ErrUnreachable = errors.New("cannot connect")

// silenceDriver stops go-redis from printing failures that are returned anyway.
var silenceDriver = sync.OnceFunc(logging.Disable)

// Dial connects to one node and learns its [Identity]. It sends only HELLO,
// INFO server and, in a cluster, CLUSTER MYID, and needs none of them to be
// allowed. Call [Conn.Prepare] before working on keys.
func (d *Deployment) Dial(ctx context.Context, node *Node) (*Conn, error) {
	if node.Role != RoleSentinel {
		return d.dialWithLogin(ctx, node)
	}
	conn, err := d.dial(ctx, node, d.options.Sentinel)
	if errors.Is(err, errNeedsPassword) && d.options.Sentinel == (Credentials{}) && d.hasLogin() {
		conn, err = d.dialWithLogin(ctx, node)
	}
	return conn, err
}

func (d *Deployment) hasLogin() bool {
	return d.options.Credentials != Credentials{} || d.options.PasswordCommand.Line != ""
}

// dialWithLogin uses the credentials of the data servers.
func (d *Deployment) dialWithLogin(ctx context.Context, node *Node) (_ *Conn, err error) {
	credentials := d.options.Credentials
	if d.options.PasswordCommand.Line != "" && d.Address.credentials.Password == "" {
		if credentials.Password, err = d.options.PasswordCommand.run(ctx); err != nil {
			return nil, err
		}
	}
	return d.dial(ctx, node, credentials)
}

func (d *Deployment) dial(ctx context.Context, node *Node, credentials Credentials) (*Conn, error) {
	silenceDriver()
	timeout := cmp.Or(d.options.Timeout, DefaultTimeout)
	socket, err := d.openSocket(ctx, node, timeout)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	conn := newConn(node, socket, credentials, timeout)
	if err = conn.identify(ctx); err == nil {
		err = d.options.Footprint.arrive(ctx, d, conn)
	}
	if err != nil {
		conn.Close()
		if errors.Is(err, io.EOF) && d.answersOnlyPing(ctx, node, timeout) {
			return nil, errHangsUp
		}
		return nil, cmp.Or(ctx.Err(), d.explainGreeting(err, node, credentials))
	}
	return conn, nil
}

var errHangsUp = errors.New("this address answers PING but hangs up on HELLO, as twemproxy (nutcracker) does, " +
	"which has no SCAN either: name the servers behind the proxy, or read their dumps")

// answersOnlyPing follows a greeting that was hung up on. It reports whether a
// PING gets a reply, and a second greeting none.
func (d *Deployment) answersOnlyPing(ctx context.Context, node *Node, timeout time.Duration) bool {
	socket, err := d.openSocket(ctx, node, timeout)
	if err != nil {
		return false
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	_ = socket.SetDeadline(time.Now().Add(timeout)) // a read fails too if this does
	replies := bufio.NewReader(socket)
	ask := func(command string) (string, error) {
		_, _ = io.WriteString(socket, command) // likewise
		return replies.ReadString('\n')
	}
	if reply, _ := ask("*1\r\n$4\r\nPING\r\n"); !strings.HasPrefix(reply, "+PONG") && !strings.HasPrefix(reply, "-NOAUTH") {
		return false
	}
	_, err = ask("*2\r\n$5\r\nhello\r\n$1\r\n2\r\n")
	return errors.Is(err, io.EOF)
}

func (d *Deployment) openSocket(ctx context.Context, node *Node, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	dial := dialDirectly
	if d.options.Proxy != (Proxy{}) {
		dial = d.options.Proxy.dial
	}
	socket, err := dial(ctx, node.Addr)
	if err != nil || d.options.TLS == nil {
		return socket, err
	}
	secured := tls.Client(socket, d.tlsConfigFor(node))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, explainHandshake(err)
	}
	return secured, nil
}

func dialDirectly(ctx context.Context, addr string) (net.Conn, error) {
	network := "tcp"
	if isSocket(addr) {
		network = "unix"
	}
	socket, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check the address, and that the server runs and can be reached from here",
			ErrUnreachable, whyUnreached(ctx, err))
	}
	return socket, nil
}

func whyUnreached(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(ctx), rootCause(err))
}

// explainGreeting words a failure of the first exchange. It quotes no reply to
// AUTH, since a server that lacks the command echoes its arguments.
func (d *Deployment) explainGreeting(err error, node *Node, credentials Credentials) error {
	how := cmp.Or(d.options.LoginAdvice, "set REDISCLI_AUTH or use --askpass, with --user for an ACL user; a URL takes user:password@")
	if d.options.PasswordCommand.Line != "" {
		how = "check the user, and what the password command prints"
	}
	if node.Role == RoleSentinel {
		how = "set REDISOPS_SENTINEL_AUTH or use --sentinel-askpass, with --sentinel-user for an ACL user"
	}
	text := err.Error()
	switch {
	case redis.HasErrorPrefix(err, "NOAUTH"):
		return fmt.Errorf("%w: %s", errNeedsPassword, how)
	case strings.Contains(text, "DENIED"):
		return errors.New("the server is in protected mode and takes only local clients: run redisops on its host, or give the server a password")
	case strings.Contains(text, "max number of clients"):
		return errors.New("the server has reached maxclients: free a connection, or read a replica or a dump")
	case redis.HasErrorPrefix(err, "BUSY"):
		return fmt.Errorf("the server is blocked by a script or module: %w", err)
	case IsReply(err) && credentials != Credentials{}:
		return fmt.Errorf("the server rejected the user name or password: %s", how)
	case errors.Is(err, ErrBroken) && d.options.TLS == nil:
		return fmt.Errorf("%w; check that this is a Redis or Valkey port, and whether it needs --tls", err)
	case errors.Is(err, ErrBroken):
		return fmt.Errorf("%w; check whether the server wants a client certificate (--cert and --key)", err)
	}
	return err
}

// AdmitsStrangers tells whether a node serves a client that sends no password;
// nil if that could not be learned.
func (d *Deployment) AdmitsStrangers(ctx context.Context, node *Node) *bool {
	if !d.hasLogin() {
		return new(true)
	}
	conn, err := d.dial(ctx, node, Credentials{})
	switch {
	case err == nil:
		conn.Close()
		return new(true)
	case errors.Is(err, errNeedsPassword):
		return new(false)
	}
	return nil
}
