package lazydelete

import (
	"context"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

// UNLINK frees in the background only what it guesses to be over 64 units of
// work. For a stream it guesses from the number of groups and the first one's
// pending list, and so frees a million pending entries of a second group, or
// 300,000 consumers, in one stall. With this many empty groups it never does.
const paddingGroups = 65

// unlinkStreamScript pads and unlinks in one step. The XACK changes nothing, but
// counts as a write: after one, a server that is out of memory lets a script go
// on to commands that it would refuse, such as XGROUP CREATE.
const unlinkStreamScript = `if redis.call('TYPE', KEYS[1]).ok == 'stream' then
  redis.call('XACK', KEYS[1], ARGV[1], '0-0')
  for i = 1, tonumber(ARGV[2]) do redis.call('XGROUP', 'CREATE', KEYS[1], ARGV[1] .. i, '$') end
end
return redis.call('UNLINK', KEYS[1])`

func (r *run) paddingPrefix() string { return clientNamePrefix + r.Run + "-" }

// unlinkStream removes a stream without a stall. It returns the command that
// did so, or failed to, whose reply is that of UNLINK.
func (r *run) unlinkStream(ctx context.Context, name string, send sender) (redis.Cmder, error) {
	group := r.paddingPrefix()
	if !r.noScripts {
		script := redis.NewIntCmd(ctx, "EVAL", unlinkStreamScript, 1, name, group, paddingGroups)
		if err := send(ctx, script); err != nil || !conn.IsReply(script.Err()) {
			return script, err
		}
	}

	unlink := redis.NewIntCmd(ctx, "UNLINK", name)
	unlink.SetErr(errUnsent)
	padding := make([]redis.Cmder, paddingGroups)
	for i := range padding {
		padding[i] = redis.NewStatusCmd(ctx, "XGROUP", "CREATE", name, group+strconv.Itoa(i+1), "$")
	}
	if err := send(ctx, padding...); err != nil {
		return unlink, err
	}
	if err := padding[paddingGroups-1].Err(); redis.HasErrorPrefix(err, "OOM") || conn.Refused(err) {
		r.notef("XGROUP CREATE was refused, so the UNLINK of a stream with very many consumers may have held the server.")
		if err := r.acknowledgeAll(ctx, name); err != nil && !errors.Is(err, errRefused) {
			return unlink, err
		}
	}
	unlink.SetErr(nil)
	return unlink, send(ctx, unlink)
}

// drainStream empties the pending lists, which XTRIM leaves behind, and then the entries.
func (r *run) drainStream(ctx context.Context, t *target, name string) error {
	length := redis.NewIntCmd(ctx, "XLEN", name)
	if err := r.sendAll(ctx, length); err != nil {
		return err
	}
	if err := r.acknowledgeAll(ctx, name); err != nil {
		return err
	}
	left := length.Val()
	for size := elementBatches(t); left > 0; {
		n := min(int64(size.Next()), left)
		left -= n
		// An exact length, since "~" removes whole nodes only and may remove none.
		if err := r.sendAll(ctx, redis.NewIntCmd(ctx, "XTRIM", name, "MAXLEN", left)); err != nil {
			return err
		}
		size.Observe(int(n), r.link.took)
		r.showElements(t, n)
	}
	return nil
}

func (r *run) acknowledgeAll(ctx context.Context, name string) error {
	groups := redis.NewSliceCmd(ctx, "XINFO", "GROUPS", name)
	if err := r.sendAll(ctx, groups); err != nil && !isNoSuchKey(groups.Err()) {
		return err
	}
	size := conn.NewBatchSize(firstBatchElements, mostBatchElements)
	for _, group := range groups.Val() {
		if pending, _ := fieldOf(group, "pending").(int64); pending > 0 {
			groupName, _ := fieldOf(group, "name").(string)
			if err := r.acknowledge(ctx, name, groupName, size); err != nil {
				return err
			}
		}
	}
	return nil
}

// fieldOf looks a name up in a reply of XINFO, which alternates names and values.
func fieldOf(reply any, name string) any {
	pairs, _ := reply.([]any)
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i] == name {
			return pairs[i+1]
		}
	}
	return nil
}

// acknowledge empties one group's pending list. Each round trip acknowledges the
// page before and fetches the next.
func (r *run) acknowledge(ctx context.Context, name, group string, size *conn.BatchSize) error {
	var cmds []redis.Cmder
	for {
		n := size.Next()
		page := redis.NewSliceCmd(ctx, "XPENDING", name, group, "-", "+", n)
		err := r.sendAll(ctx, append(cmds, page)...)
		if redis.HasErrorPrefix(page.Err(), "NOGROUP") {
			return nil
		}
		if err != nil || len(page.Val()) == 0 {
			return err
		}
		size.Observe(n, r.link.took)
		args := []any{"XACK", name, group}
		for _, entry := range page.Val() {
			if parts, ok := entry.([]any); ok && len(parts) > 0 {
				args = append(args, parts[0])
			}
		}
		cmds = []redis.Cmder{redis.NewIntCmd(ctx, args...)}
	}
}
