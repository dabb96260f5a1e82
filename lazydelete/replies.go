package lazydelete

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

// isTransient reports whether a reply turns a command away for the time being.
func isTransient(err error) bool {
	for _, prefix := range []string{"TRYAGAIN ", "CLUSTERDOWN ", "LOADING ", "READONLY ", "MASTERDOWN ", "BUSY ", "NOREPLICAS ", "UNBLOCKED ", "REDIRECT "} {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}

// didNotRun reports whether a command is known to have changed nothing.
func didNotRun(cmd redis.Cmder) bool {
	return errors.Is(cmd.Err(), errUnsent) || conn.IsReply(cmd.Err())
}

// intOf is the reply of a command that was made with [redis.NewIntCmd].
func intOf(cmd redis.Cmder) int64 { return cmd.(*redis.IntCmd).Val() }

// errRefused marks a failure that trying again will not mend.
var errRefused = errors.New("the server refused")

func refusal(cmd redis.Cmder) error {
	advice := ""
	if redis.HasErrorPrefix(cmd.Err(), "NOPERM") {
		advice = "; have it granted, or log in with another --user"
	} else if redis.HasErrorPrefix(cmd.Err(), "OOM") {
		advice = " Free some memory or raise maxmemory, and run this again."
	}
	return fmt.Errorf("%w %s: %v%s", errRefused, cmd.Args()[0], cmd.Err(), advice) //nolint:errorlint // it must not pass for a reply
}

func firstRefusal(cmds ...redis.Cmder) error {
	for _, cmd := range cmds {
		if conn.IsReply(cmd.Err()) && !errors.Is(cmd.Err(), redis.Nil) {
			return refusal(cmd)
		}
	}
	return nil
}

func isNoSuchKey(err error) bool { return redis.HasErrorPrefix(err, "no such key") }

// concernsKeyOnly reports whether other keys may fare better after a refusal.
func concernsKeyOnly(err error) bool {
	return conn.KeyDenied(err) || redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
}
