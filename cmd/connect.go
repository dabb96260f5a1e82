package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
)

// connection holds the flags that say how servers are reached and read. Where
// redis-cli has the same flag, it has the same name.
type connection struct {
	user, sentinelUser       string
	askpass, sentinelAskpass bool
	tls                      tlsFlags
	singleNode               bool
	timeout                  time.Duration

	maxLoad int
	replica bool
	sample  countValue

	// options and keySample are made once and shared by all server arguments.
	options   *conn.Options
	keySample *live.KeySample
}

// register adds the flags for reaching a server.
func (c *connection) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.user, "user", "", "log in as this ACL user `name`; the password comes from REDISCLI_AUTH, --askpass or the URL")
	flags.BoolVar(&c.askpass, "askpass", false, "ask for the password")
	c.tls.register(command)
	flags.StringVar(&c.sentinelUser, "sentinel-user", "", "log in to sentinels as this ACL user `name`; the password comes from REDISOPS_SENTINEL_AUTH")
	flags.BoolVar(&c.sentinelAskpass, "sentinel-askpass", false, "ask for the sentinels' password")
	flags.BoolVar(&c.singleNode, "single-node", false, "stay on the cluster node that was named, as through a port-forward")
	flags.DurationVar(&c.timeout, "timeout", conn.DefaultTimeout, "how long to wait for a connection or a reply")
}

// registerLoad adds --max-load.
func (c *connection) registerLoad(command *cobra.Command) {
	c.maxLoad = conn.DefaultMaxLoad
	command.Flags().Var((*percentValue)(&c.maxLoad), "max-load", "the most of each server's main thread to take")
}

// registerScan adds the flags for reading all keys, --max-load among them.
func (c *connection) registerScan(command *cobra.Command) {
	c.registerLoad(command)
	command.Flags().BoolVar(&c.replica, "replica", false, "read from replicas, and spare the primaries")
	command.Flags().Var(&c.sample, "sample", "read only about this many of a server's keys, and extrapolate the totals")
}

// isServer reports whether an argument names a server. An existing file wins,
// since backups have names like dump-10:30.
func isServer(arg string) bool {
	if _, err := os.Stat(arg); err == nil {
		return false
	}
	return conn.IsAddress(arg)
}

// deployment finds the nodes behind a server argument.
func (c *connection) deployment(ctx context.Context, s *streams, arg string) (*conn.Deployment, error) {
	// A key or a file in the server's place must not be dialled as a host on the usual port.
	if !conn.IsAddress(arg) {
		return nil, errors.New("the first argument must be a server: host:port, such as localhost:6379, or a URL")
	}
	address, options, err := c.resolve(ctx, s, arg)
	if err != nil {
		return nil, err
	}
	return discover(ctx, address, options)
}

// resolve reads a server argument and the flags, without connecting.
func (c *connection) resolve(ctx context.Context, s *streams, arg string) (conn.Address, *conn.Options, error) {
	address, err := conn.ParseAddress(arg)
	if err == nil && c.options == nil {
		c.options, err = c.buildOptions(ctx, s)
	}
	return address, c.options, err
}

func discover(ctx context.Context, address conn.Address, options *conn.Options) (*conn.Deployment, error) {
	deployment, err := conn.Discover(ctx, address, *options)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%s had not answered yet: %w", address, context.Cause(ctx))
	}
	return deployment, err
}

// sources returns a source for each shard of a deployment.
func (c *connection) sources(ctx context.Context, deployment *conn.Deployment) []keyspace.Source {
	if c.sample > 0 && c.keySample == nil {
		c.keySample = live.NewKeySample(int64(c.sample))
	}
	return live.Sources(ctx, deployment, live.ScanOptions{MaxLoad: c.maxLoad, Replica: c.replica, Sample: c.keySample})
}

func (c *connection) buildOptions(ctx context.Context, s *streams) (*conn.Options, error) {
	if c.timeout <= 0 {
		return nil, errors.New("--timeout must be above zero, such as 10s")
	}
	options := &conn.Options{
		Credentials: conn.Credentials{User: c.user, Password: os.Getenv("REDISCLI_AUTH")},
		Sentinel:    conn.Credentials{User: c.sentinelUser, Password: os.Getenv("REDISOPS_SENTINEL_AUTH")},
		SingleNode:  c.singleNode,
		Timeout:     c.timeout,
	}
	var err error
	options.TLS, err = c.tls.config()
	if err == nil && c.askpass {
		options.Credentials.Password, err = askPassword(ctx, s, "Password: ")
	}
	if err == nil && c.sentinelAskpass {
		options.Sentinel.Password, err = askPassword(ctx, s, "Sentinel password: ")
	}
	if err != nil {
		return nil, err
	}
	return options, nil
}

// askPassword reads a line without echo from a terminal, or as it is from a
// pipe. Ctrl-C ends the wait and puts the terminal back as it was.
func askPassword(ctx context.Context, s *streams, prompt string) (string, error) {
	read := func() ([]byte, error) { return readLineUnbuffered(s) }
	if s.inIsTerminal {
		fd := int(os.Stdin.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprint(s.err, prompt) // a hidden prompt still takes its answer
		defer func() {
			_ = term.Restore(fd, state)
			s.warnf("")
		}()
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}

	var line []byte
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		line, err = read()
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-answered:
	}
	if len(line) == 0 && err != nil {
		return "", fmt.Errorf("no password was given on standard input (%w): set REDISCLI_AUTH instead", err)
	}
	return strings.TrimPrefix(strings.TrimSuffix(string(line), "\r"), "\ufeff"), nil
}

// readLineUnbuffered leaves the rest of standard input for a list of keys or a confirmation.
func readLineUnbuffered(s *streams) ([]byte, error) {
	const longestPassword = 16 << 10 // servers take no longer argument before a login
	var line []byte
	for next := make([]byte, 1); len(line) <= longestPassword; line = append(line, next[0]) {
		if _, err := io.ReadFull(s.in, next); err != nil || next[0] == '\n' {
			return line, err
		}
	}
	return nil, errors.New("its first line is longer than 16 KB")
}

// percentValue is a flag that takes 1 to 100, with or without a percent sign.
type percentValue int

func (v *percentValue) Type() string   { return "percent" }
func (v *percentValue) String() string { return strconv.Itoa(int(*v)) }

func (v *percentValue) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
	if err != nil || n < 1 || n > 100 {
		return errors.New("use a whole number from 1 to 100")
	}
	*v = percentValue(n)
	return nil
}
