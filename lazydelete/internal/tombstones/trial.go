package tombstones

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// ScratchKeys is how many keys [TryRenaming] renames. A proxy that spreads keys over
// two servers keeps them all within reach once in 16 million times.
const ScratchKeys = 24

// scratchScript writes a key that expires by itself. The UNLINK changes nothing, but
// counts as a write, after which a server that is out of memory takes the SET too.
const scratchScript = `redis.call('UNLINK', KEYS[1]) return redis.call('SET', KEYS[1], '', 'PX', 60000)`

var (
	// ErrCannotRename is wrapped by the errors of [TryRenaming] that concern renaming itself.
	ErrCannotRename = errors.New("keys cannot be renamed here")
	errScattered    = errors.New("a test key was not found under its new name. " +
		"This happens behind a proxy that spreads keys over servers by its own hash")
)

// cannotRename is a refusal that is also [ErrCannotRename].
type cannotRename struct{ error }

func (e cannotRename) Unwrap() []error { return []error{e.error, ErrCannotRename, conn.ErrRefusal} }

// RenameRefusal is [conn.Refusal] for a RENAMENX.
func RenameRefusal(rename redis.Cmder) error {
	if redis.HasErrorPrefix(rename.Err(), "MISCONF") { // no write of any kind is taken
		return conn.Refusal(rename)
	}
	return cannotRename{conn.Refusal(rename)}
}

// TryRenaming goes through the life of a tombstone on scratch keys that are named
// after some of the real ones, so that a refusal comes before the first change and
// not half-way. Where no scratch key can be written, it only tries the commands.
func TryRenaming(ctx context.Context, link *conn.Link, keys []string) error {
	from, to := make([]string, ScratchKeys), make([]string, ScratchKeys)
	for i := range from {
		key, run := keys[i%len(keys)], journal.NewRunID()
		from[i], to[i] = Name(key, run, keyspace.Restoring), Name(key, run, keyspace.Deleting)
	}
	if err := tryCommands(ctx, link, from[0], to[0]); err != nil || link.Deployment().Mode == conn.ModeCluster {
		return err // in a cluster, a tombstone's name puts it in its key's slot
	}
	renames, err := renameScratchKeys(ctx, link, from, to)
	if err != nil {
		return err
	}
	unlinks := make([]redis.Cmder, len(to))
	for i, name := range to {
		unlinks[i] = redis.NewCmd(ctx, "UNLINK", name)
	}
	if err := link.Repeat(context.WithoutCancel(ctx), unlinks...); err != nil || link.Repeated() {
		return err
	}
	unreachable := 0
	for i := range unlinks {
		if conn.IntOf(renames[i]) == 1 && unlinks[i].Err() == nil && conn.IntOf(unlinks[i]) == 0 {
			unreachable++
		}
	}
	// One may have been evicted, since it has a TTL.
	if unreachable > 1 {
		return cannotRename{fmt.Errorf("%w: name each server behind the proxy instead", errScattered)}
	}
	return nil
}

func tryCommands(ctx context.Context, link *conn.Link, from, to string) error {
	rename := redis.NewCmd(ctx, "RENAMENX", from, to)
	// Some proxies refuse a command by hanging up, so this one is not repeated for long.
	for range 3 {
		if err := link.Once(nil)(ctx, rename); err != nil {
			return err
		}
		if !errors.Is(rename.Err(), conn.ErrLost) {
			break
		}
	}
	if rename.Err() != nil && !conn.IsNoSuchKey(rename.Err()) {
		return RenameRefusal(rename)
	}
	return link.RepeatAll(ctx, redis.NewCmd(ctx, "UNLINK", from))
}

// renameScratchKeys returns a RENAMENX for each. Its reply is 1 if the key could be written.
func renameScratchKeys(ctx context.Context, link *conn.Link, from, to []string) (renames []redis.Cmder, err error) {
	for _, write := range []func(name string) []any{
		func(name string) []any { return []any{"SET", name, "", "PX", 60_000} },
		func(name string) []any { return []any{"EVAL", scratchScript, 1, name} },
	} {
		var cmds []redis.Cmder
		renames = renames[:0]
		for i := range from {
			rename := redis.NewCmd(ctx, "RENAMENX", from[i], to[i])
			cmds = append(cmds, redis.NewCmd(ctx, write(from[i])...), rename)
			renames = append(renames, rename)
		}
		if err := link.Repeat(ctx, cmds...); err != nil || !redis.HasErrorPrefix(cmds[0].Err(), "OOM") {
			return renames, err
		}
	}
	return renames, nil
}
