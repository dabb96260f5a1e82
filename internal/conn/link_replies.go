package conn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var transientCodes = []string{"TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "MASTERDOWN", "BUSY", "NOREPLICAS", "UNBLOCKED", "REDIRECT"}

// isTransient reports whether a reply turns a command away for the time being.
func isTransient(err error) bool {
	if !IsReply(err) {
		return false
	}
	code := ErrorCode(err)
	// Redis 6.2 wraps the answer to a script's first write in an error of its own.
	if _, inner, wrapped := strings.Cut(err.Error(), ": -"); wrapped && strings.HasPrefix(err.Error(), "ERR Error running script") {
		code, _, _ = strings.Cut(inner, " ")
	}
	return slices.Contains(transientCodes, code)
}

func isRedirection(err error) bool {
	return redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
}

// DidNotRun reports whether a command of a [Link] is known to have changed nothing.
func DidNotRun(cmd redis.Cmder) bool { return errors.Is(cmd.Err(), ErrUnsent) || IsReply(cmd.Err()) }

// IntOf is the reply of a command that was made with [redis.NewCmd], or 0 if that is no number.
func IntOf(cmd redis.Cmder) int64 {
	n, _ := cmd.(*redis.Cmd).Val().(int64)
	return n
}

// ErrRefusal marks a failure that trying again will not mend.
var ErrRefusal = errors.New("the server refused")

// Refusal words the error that a command was answered with, and the next step.
func Refusal(cmd redis.Cmder) error {
	advice := ""
	if redis.HasErrorPrefix(cmd.Err(), "NOPERM") || deniedInScript(cmd.Err()) {
		advice = "; have it granted, or log in with another --user"
	} else if redis.HasErrorPrefix(cmd.Err(), "OOM") {
		advice = " Free some memory or raise maxmemory, and run this again."
	}
	return fmt.Errorf("%w %s: %v%s", ErrRefusal, cmd.Args()[0], cmd.Err(), advice) //nolint:errorlint // it must not pass for a reply
}

func deniedInScript(err error) bool {
	return strings.Contains(err.Error(), "ACL failure in script") || strings.Contains(err.Error(), "user executing the script")
}

// FirstRefusal is the [Refusal] of the first command that the server answered with an error.
func FirstRefusal(cmds ...redis.Cmder) error {
	for _, cmd := range cmds {
		if cmd.Err() != nil && IsReply(cmd.Err()) && !errors.Is(cmd.Err(), redis.Nil) {
			return Refusal(cmd)
		}
	}
	return nil
}

// IsNoSuchKey reports whether err is the answer to renaming a key that does not exist.
func IsNoSuchKey(err error) bool { return redis.HasErrorPrefix(err, "no such key") }

// ConcernsKeyOnly reports whether other keys may fare better after a refusal.
func ConcernsKeyOnly(err error) bool { return KeyDenied(err) || isRedirection(err) }
