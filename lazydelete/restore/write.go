package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete/internal/tombstones"
)

// sent is a command, and the key that it builds.
type sent struct {
	key *building
	cmd *redis.Cmd
}

// build sends the commands that have been read. None is repeated, since RPUSH
// and APPEND would add their data twice.
func (b *builder) build(ctx context.Context) error {
	var all, now []sent
	for _, k := range b.pending {
		for _, q := range k.commands {
			if k.into == "" {
				break
			}
			q.args[q.keyAt] = k.into
			s := sent{k, redis.NewCmd(ctx, q.args...)}
			all = append(all, s)
			if !s.waitsForField() {
				now = append(now, s)
			}
		}
		k.commands = nil
	}
	if len(all) == 0 {
		return nil
	}
	if err := b.write(ctx, now); err != nil {
		return err
	}
	b.size.Observe(b.weight, b.link.Took())

	// A field that was there already keeps its own TTL, or lack of one.
	var expiries []sent
	for i, s := range all {
		if s.waitsForField() && i > 0 && all[i-1].cmd.Val() == int64(1) {
			expiries = append(expiries, s)
		}
	}
	return b.write(context.WithoutCancel(ctx), expiries)
}

// waitsForField reports whether the command sets the TTL of a field in a key that is in use.
func (s sent) waitsForField() bool {
	return s.key.into == s.key.name && s.cmd.Args()[0] == "HPEXPIREAT"
}

func (b *builder) write(ctx context.Context, batch []sent) error {
	cmds := make([]redis.Cmder, len(batch))
	for i, s := range batch {
		cmds[i] = s.cmd
	}
	if err := b.link.Once(nil)(ctx, cmds...); err != nil {
		return err
	}
	for _, s := range batch {
		switch k := s.key; {
		case k.into == "":
		case s.cmd.Err() != nil:
			if err := b.fail(ctx, k, s.cmd); err != nil {
				return err
			}
		default:
			b.changed = b.changed || k.into == k.name
			k.grow(s.cmd)
		}
	}
	return nil
}

// grow follows the length that the key should have after a command.
func (k *building) grow(cmd *redis.Cmd) {
	switch args := cmd.Args(); args[0] {
	case "SET", "APPEND":
		text, _ := args[2].(string)
		k.length += int64(len(text))
	case "SETRANGE":
		text, _ := args[3].(string)
		k.length += int64(len(text))
	case "RPUSH":
		k.length += int64(len(args) - 2)
	case "SADD", "ZADD", "HSET", "HSETNX":
		added, _ := cmd.Val().(int64)
		k.length += added
	case "XADD", "RESTORE":
		k.length++
	case "XTRIM":
		k.length = 0
	case "HPEXPIREAT":
		k.slack++
	}
}

// finishWhole renames the keys that have all their commands into place. It first
// checks their lengths: a temporary key that was evicted, or lost in a failover,
// would have started again from nothing without any error.
func (b *builder) finishWhole(ctx context.Context) error {
	var built []*building
	var lengths []redis.Cmder
	for _, k := range b.pending {
		if k.whole && k.into == k.temporary {
			built = append(built, k)
			lengths = append(lengths, redis.NewCmd(ctx, lengthCommand(k.Type), k.temporary))
		}
	}
	if err := b.link.Repeat(ctx, lengths...); err != nil {
		return err
	}
	var expiries []sent
	for i, k := range built {
		var err error
		switch length := conn.IntOf(lengths[i]); {
		case lengths[i].Err() != nil:
			err = b.fail(ctx, k, lengths[i])
		case length > k.length || length < k.length-k.slack:
			why := fmt.Sprintf("its length is %d instead of %d, perhaps after an eviction or a failover; run the restore again", length, k.length)
			err = b.giveUp(ctx, k, why)
		case length == 0 && k.Type == keyspace.TypeHash:
			k.into = "" // every field has expired
			b.done.Expired++
		case k.Part.IsListEnd():
			err = b.attachEnd(ctx, k)
		case k.Expires && !k.hadExpired:
			expiries = append(expiries, sent{k, redis.NewCmd(ctx, "PEXPIREAT", k.temporary, k.ExpiresAt)})
		}
		if err != nil {
			return err
		}
	}
	if err := b.write(ctx, expiries); err != nil {
		return err
	}
	return b.rename(ctx, slices.DeleteFunc(built, func(k *building) bool { return k.into == "" }))
}

func (b *builder) rename(ctx context.Context, built []*building) error {
	cmds := make([]redis.Cmder, len(built))
	for i, k := range built {
		cmds[i] = redis.NewCmd(ctx, "RENAMENX", k.temporary, k.name)
	}
	err := b.link.Once(nil)(ctx, cmds...)
	for i, k := range built {
		cmd := cmds[i]
		if errors.Is(cmd.Err(), conn.ErrUnsent) {
			continue
		}
		k.overwrites = cmd.Err() == nil && conn.IntOf(cmd) == 0 && b.plan.request.Replace && k.Part != value.Members
		if k.overwrites && err == nil {
			cmd, err = b.overwrite(ctx, k)
		}
		b.changed = b.changed || !conn.DidNotRun(cmd)
		switch {
		case cmd.Err() == nil && conn.IntOf(cmd) == 1:
			k.into = ""
			b.done.addRestored(k.overwrites, k.hadExpired)
		case err != nil:
		case cmd.Err() == nil:
			b.leaveExisting(k)
			k.into = ""
			err = b.remover.Discard(ctx, k.temporary)
		case conn.IsNoSuchKey(cmd.Err()) && (k.Expires && b.passed(k.ExpiresAt) || k.slack > 0):
			k.into = ""
			b.done.Expired++
		default:
			err = b.fail(ctx, k, cmd)
		}
	}
	return err
}

// replaceScript puts a key in the place of another, in one step. A plain RENAME
// would free the old value in one stall.
var replaceScript = `if redis.call('EXISTS', KEYS[2]) == 0 then return redis.error_reply('ERR no such key') end
` + tombstones.UnlinkLua + `return redis.call('RENAMENX', KEYS[2], KEYS[1])`

// overwrite is called when RENAMENX has just found the name taken, and so is known to be allowed.
func (b *builder) overwrite(ctx context.Context, k *building) (redis.Cmder, error) {
	send := b.link.Once(nil)
	script := redis.NewCmd(ctx, "EVAL", replaceScript, 2, k.name, k.temporary, b.remover.PaddingPrefix())
	if err := send(ctx, script); err != nil || !conn.IsReply(script.Err()) || conn.IsNoSuchKey(script.Err()) {
		return script, err
	}
	rename := redis.NewCmd(ctx, "RENAMENX", k.temporary, k.name)
	return rename, send(ctx, redis.NewCmd(ctx, "UNLINK", k.name), rename)
}
