package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// ErrBroken marks the failure of a connection, as opposed to a refusal by the
// server. The commands that were under way may or may not have run.
var ErrBroken = errors.New("connection lost")

// Conn is one socket to one server process, for one goroutine at a time.
//
// It never repeats a command and never reconnects: once broken it stays so, and
// the caller decides what is safe to do on a new one. A context that ends while
// commands are under way breaks it; pass [context.WithoutCancel] for commands
// whose reply must be seen.
type Conn struct {
	Node *Node
	// Server is what the other end said about itself.
	Server Identity
	// NoTouch says that reads leave idle times and access counts alone. It is
	// set by [Conn.Prepare].
	NoTouch bool

	client *redis.Client
	// login is what the server accepted, for a [Stream] to use again.
	login   Credentials
	socket  *spacedSocket
	timeout time.Duration
	db      int
	sent    int64
	// roundTrip is the shortest exchange so far: the network's part of each one.
	roundTrip time.Duration
	// authenticated is set once go-redis is through with its handshake.
	authenticated bool
	// noClock does without TIME, as after the server has refused it.
	noClock bool
	// clockOffset is how far the server's clock is ahead of ours.
	clockOffset time.Duration
	// readOnlyErr is the server's refusal to serve reads as a cluster replica.
	readOnlyErr error
	// arrival is nil unless a [Footprint] follows the node.
	arrival *arrival
}

// newConn makes a go-redis client whose pool can only ever hold socket.
func newConn(node *Node, socket net.Conn, credentials Credentials, timeout time.Duration) *Conn {
	var taken atomic.Bool
	if credentials.User != "" && credentials.Password == "" {
		// go-redis would skip AUTH and act as the default user. A nopass user accepts anything.
		credentials.Password = "-"
	}
	c := &Conn{Node: node, login: credentials, socket: &spacedSocket{Conn: socket}, timeout: timeout}
	c.client = redis.NewClient(&redis.Options{
		Addr: node.Addr,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if taken.Swap(true) {
				return nil, net.ErrClosed
			}
			return c.socket, nil
		},
		OnConnect: func(context.Context, *redis.Conn) error {
			c.authenticated = true
			return nil
		},
		Username: credentials.User, Password: credentials.Password,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone},
		MaxRetries:               -1, DialerRetries: 1,
		PoolSize: 1, PipelinePoolSize: -1, ConnMaxIdleTime: -1,
		ReadTimeout: timeout, WriteTimeout: timeout,
	})
	return c
}

// Close ends the connection.
func (c *Conn) Close() {
	// Nothing is buffered, so a failure to close loses nothing.
	_ = c.client.Close()
	_ = c.socket.Close()
}

// Exec sends the commands as one pipeline, at once. It fails only with ctx's
// error or with [ErrBroken]; the server's answer to each command, an error
// included, is left in the command.
func (c *Conn) Exec(ctx context.Context, cmds ...redis.Cmder) error {
	err := ctx.Err()
	if err == nil && len(cmds) > 0 {
		err = c.exchange(ctx, cmds)
	}
	return err
}

func (c *Conn) exchange(ctx context.Context, cmds []redis.Cmder) error {
	// go-redis does not interrupt a read when its context ends.
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	defer stop()

	pipeline := c.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, cmds...) // it only queues
	start := time.Now()
	_, err := pipeline.Exec(ctx)
	elapsed := time.Since(start)
	c.sent += int64(len(cmds))

	var netErr net.Error
	switch {
	case err == nil || IsReply(err):
		if c.roundTrip == 0 || elapsed < c.roundTrip {
			c.roundTrip = elapsed
		}
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &netErr) && netErr.Timeout():
		return fmt.Errorf("%w: no reply within %v", ErrBroken, c.timeout)
	}
	return fmt.Errorf("%w: %w", ErrBroken, rootCause(err))
}

// Do sends one command. Its error is that of [Conn.Exec], or else the server's.
func (c *Conn) Do(ctx context.Context, args ...any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, args...)
	if err := c.Exec(ctx, cmd); err != nil {
		cmd.SetErr(err)
	}
	return cmd
}

// Prepare readies the connection for work on keys: it takes the name
// "redisops", stops its reads from counting as use, and on a cluster replica
// asks to be served there. The server may refuse any of these.
func (c *Conn) Prepare(ctx context.Context) error {
	cmds := []redis.Cmder{c.Naming(ctx, "redisops")}
	readOnly := redis.NewStatusCmd(ctx, "READONLY")
	if c.Server.Mode == ModeCluster && c.Server.Role == RoleReplica {
		cmds = append(cmds, readOnly)
	}
	noTouch := redis.NewStatusCmd(ctx, "CLIENT", "NO-TOUCH", "ON")
	if !c.Server.Before(7, 2) && !c.LacksRoomFor("client|no-touch") {
		cmds = append(cmds, noTouch)
	}
	err := c.Exec(ctx, cmds...)
	c.NoTouch, c.readOnlyErr = noTouch.Val() == "OK", readOnly.Err()
	return err
}

// Naming is the command that gives the connection a name.
func (c *Conn) Naming(ctx context.Context, name string) redis.Cmder {
	if c.LacksRoomFor("client|setname") {
		return redis.NewCmd(ctx, "HELLO", 2, "SETNAME", name)
	}
	return redis.NewCmd(ctx, "CLIENT", "SETNAME", name)
}

// Select moves to a database. It sends nothing if the connection is there
// already, so database 0 needs no permission.
func (c *Conn) Select(ctx context.Context, db int) error {
	if db == c.db {
		return nil
	}
	if err := c.Do(ctx, "SELECT", db).Err(); err != nil {
		if c.Server.Mode == ModeCluster && lacksDatabase(err) {
			return &NoDatabaseError{db, err}
		}
		return fmt.Errorf("cannot select database %d: %w", db, err)
	}
	c.db = db
	return nil
}

// Socket gives up the connection's socket, with no reply outstanding, for an exchange that is
// no command and reply. The caller sets its own deadlines, and may use c only to close it.
func (c *Conn) Socket() net.Conn { return c.socket.Conn }

// Timeout is how long a reply may take.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// DB is the database that the connection is in.
func (c *Conn) DB() int { return c.db }

// RoundTrip is the shortest exchange so far.
func (c *Conn) RoundTrip() time.Duration { return c.roundTrip }

// Distant reports whether the link is so long that one round trip must carry several batches.
func (c *Conn) Distant() bool { return c.roundTrip >= distantRoundTrip }

// Remote reports whether the server was reached over a network, and not on this machine.
func (c *Conn) Remote() bool {
	address, ok := c.socket.RemoteAddr().(*net.TCPAddr)
	return ok && !address.IP.IsLoopback() && !address.IP.IsUnspecified()
}

// Now is the server's time, as far as it is known, and otherwise ours.
func (c *Conn) Now() time.Time { return time.Now().Add(c.clockOffset) }

// IsReply reports whether err is the server's answer, a nil reply included.
func IsReply(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

// Refused reports whether err says that the server does not offer a command, or
// not to this user.
func Refused(err error) bool {
	if !IsReply(err) {
		return false
	}
	text := strings.ToLower(err.Error())
	for _, sign := range []string{"noperm", "unknown command", "unknown subcommand", "unsupported", "not supported", "not allowed", "disabled"} {
		if strings.Contains(text, sign) && !KeyDenied(err) {
			return true
		}
	}
	return false
}

// KeyDenied reports whether err says that a key lies outside the user's ACL patterns.
func KeyDenied(err error) bool {
	return IsReply(err) && strings.HasPrefix(err.Error(), "NOPERM") && strings.Contains(err.Error(), "permissions to access")
}

// ErrorCode is the first word of a server's error, which never holds a key's name.
func ErrorCode(err error) string {
	code, _, _ := strings.Cut(err.Error(), " ")
	return code
}

// rootCause drops the layers that repeat addresses and system call names.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
