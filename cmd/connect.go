package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"redisops/cmd/internal/run"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// addConnection adds the flags that say how servers are reached. Where redis-cli has
// the same flag, it has the same name.
func (v *verb) addConnection() {
	flags, options := v.flags, &v.request.Servers.Options
	var tls tlsFlags
	flags.StringVar(&options.Credentials.User, "user", "",
		"the ACL user `name`; give the password in REDISCLI_AUTH, or with --askpass")
	askpass := flags.Bool("askpass", false, "ask for the password")
	flags.StringVar(&options.PasswordCommand.Line, "password-command", "",
		"a shell `command` that prints the password; it runs for each new connection")
	v.refuseBoth("askpass", "password-command")
	proxy := flags.String("proxy", "", "the `URL` of a SOCKS5 proxy, such as socks5://localhost:1080 after ssh -D 1080")
	tls.register(flags)
	flags.StringVar(&options.Sentinel.User, "sentinel-user", "",
		"the ACL user `name` for sentinels; give the password in REDISOPS_SENTINEL_AUTH")
	sentinelAskpass := flags.Bool("sentinel-askpass", false, "ask for the sentinels' password")
	flags.BoolVar(&options.SingleNode, "single-node", false, "use only the named node of a cluster, as needed through a port-forward")
	flags.DurationVar(&options.Timeout, "timeout", options.Timeout, "how long to wait for a connection or a reply")

	v.completeWith(func(ctx context.Context, q *run.Request) (err error) {
		if !slices.ContainsFunc(q.Sources, run.IsServer) {
			return nil
		}
		if options.Timeout <= 0 {
			return errors.New("--timeout must be above zero, such as 10s")
		}
		q.Typed.Access = v.typed("askpass", "tls", "cacert", "cert", "key", "sni", "any-name", "insecure",
			"sentinel-user", "sentinel-askpass", "single-node")
		if *proxy != "" {
			if options.Proxy, err = conn.ParseProxy(*proxy); err != nil {
				return fmt.Errorf("--proxy: %w", err)
			}
		}
		q.Typed.Access = append(q.Typed.Access, routeFlags(options)...)
		options.Credentials.Password, options.Sentinel.Password = os.Getenv("REDISCLI_AUTH"), os.Getenv("REDISOPS_SENTINEL_AUTH")
		options.TLS, err = tls.config()
		if err == nil && *askpass {
			options.Credentials.Password, err = askPassword(ctx, v.streams, "Password: ")
		}
		if err == nil && *sentinelAskpass {
			options.Sentinel.Password, err = askPassword(ctx, v.streams, "Sentinel password: ")
		}
		return err
	})
}

// routeFlags spell --proxy and --password-command for a suggested command, without the secrets that they may hold.
func routeFlags(options *conn.Options) (flags []string) {
	if options.Proxy != (conn.Proxy{}) {
		flags = append(flags, "--proxy "+keyspace.ShellWord(options.Proxy.String()))
	}
	if options.PasswordCommand.Line != "" {
		flags = append(flags, "--password-command '<your command>'")
	}
	return flags
}

func (v *verb) addMaxLoad() {
	v.flags.Var(percentValue{&v.request.Servers.MaxLoad, 1, 100}, "max-load", "use at most this share of each server's main thread")
}

// addAllowEvictions is for the verbs that only read.
func (v *verb) addAllowEvictions() {
	v.flags.BoolVar(&v.request.Servers.AllowEvictions, "allow-evictions", false,
		"ask a nearly full server for every detail, though it may then evict keys or refuse writes")
}
