package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// detachScript renames a key if it still has the planned type. It has no #!lua
// line, because a server that is out of memory refuses scripts that do. PERSIST
// follows since a tombstone that expired would be freed in one stall.
const detachScript = `local kind = redis.call('TYPE', KEYS[1]).ok
if kind == ARGV[1] and redis.call('RENAMENX', KEYS[1], KEYS[2]) == 1 then redis.pcall('PERSIST', KEYS[2]) end
return kind`

// detachAndDrain deletes a large collection. The rename is atomic, so readers
// never see half a value, and what is written under the name afterwards is a
// new key that no later command addresses.
func (r *run) detachAndDrain(ctx context.Context, t *target) error {
	tombstone := r.tombstone(t, keyspace.Deleting)
	if !r.inDoubt(t.index) {
		same, verdicts, err := r.stillAsPlanned(ctx, []target{*t})
		if r.record(verdicts); err != nil || len(same) == 0 {
			return err
		}
		kind, err := r.detach(ctx, t, tombstone)
		switch {
		case err != nil:
			return err
		case kind == "none":
			r.Tally.Missing++
			return nil
		case kind != t.kind.String():
			r.leave(t, LeftChanged, "", "")
			return nil
		}
	}

	if !r.Detached {
		// Whatever became of the rename, it is never sent again.
		found, err := r.exist(ctx, tombstone)
		if err != nil {
			return err
		}
		if !found[0] {
			return r.settleDoubts(ctx, []target{*t})
		}
		r.Detached = true
		if err := r.journal.save(&r.progress, false); err != nil {
			return err
		}
		r.link.confirmFirst()
	}
	return r.reclaim(ctx, []target{*t})
}

// detach returns the type that the key had. If that is the planned one, the key
// was renamed, or the reply was lost.
func (r *run) detach(ctx context.Context, t *target, tombstone string) (kind string, err error) {
	planned, send := t.kind.String(), r.announcing([]target{*t})
	if !r.noScripts {
		script := redis.NewStringCmd(ctx, "EVAL", detachScript, 2, t.name, tombstone, planned)
		err := send(ctx, script)
		if ran := r.ran(t, script); err != nil || ran {
			return cmp.Or(script.Val(), planned), err
		}
		// The script can fail only before its first change. The plain commands say why, or succeed.
		r.noScripts = true
	}

	current := r.link.ask(ctx, "TYPE", t.name)
	if conn.IsReply(current.Err()) {
		return "", refusal(current)
	}
	if kind, err = current.Text(); err != nil || kind != planned {
		return kind, err
	}
	rename := redis.NewIntCmd(ctx, "RENAMENX", t.name, tombstone)
	err = send(ctx, rename)
	switch ran := r.ran(t, rename); {
	case err != nil || ran:
		return planned, err
	case isNoSuchKey(rename.Err()):
		return "none", nil
	}
	return "", r.renameRefusal(rename)
}

func (r *run) renameRefusal(rename redis.Cmder) error {
	if redis.HasErrorPrefix(rename.Err(), "MISCONF") { // no write of any kind is taken
		return refusal(rename)
	}
	choices := `  - use --method unlink, which frees each key in the background without renaming it; or
  - use --in-place, which drains a key under its own name, where readers see it shrink and a writer's changes can be lost`
	if r.Backup != "" {
		choices = "  - go without --backup, which can only save a key that no writer can reach"
	}
	return fmt.Errorf("%w\nKeys are renamed to KEY:redisops-* before they are taken apart. You can:\n"+
		"  - grant +renamenx and a key pattern that covers those names, or connect past the proxy; or\n%s", refusal(rename), choices)
}

// rehearse tries the commands that the job cannot do without on names that do
// not exist, so that a refusal comes before the first change and not half-way.
func (r *run) rehearse(ctx context.Context) error {
	if r.resumed || r.orphans || r.Members != "" || r.renamed == nil {
		return nil
	}
	from, to := r.tombstone(r.renamed, keyspace.Restoring), r.tombstone(r.renamed, keyspace.Deleting)
	rename, exists, unlink := redis.NewIntCmd(ctx, "RENAMENX", from, to), redis.NewIntCmd(ctx, "EXISTS", from), redis.NewIntCmd(ctx, "UNLINK", from)
	// Some proxies refuse a command by hanging up, so this one is not repeated for long.
	for range 3 {
		if err := r.link.once(nil)(ctx, rename); err != nil {
			return err
		}
		if !errors.Is(rename.Err(), errLost) {
			break
		}
	}
	if err := r.link.repeat(ctx, exists, unlink); err != nil {
		return err
	}
	if rename.Err() != nil && !isNoSuchKey(rename.Err()) {
		return r.renameRefusal(rename)
	}
	return firstRefusal(exists, unlink)
}
