package tombstones

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
)

// PaddingGroups is how many empty groups make UNLINK free a stream in the background.
//
// It does that only for what it guesses to be over 64 units of work. For a stream
// it guesses from the number of groups and the first one's pending list, and so
// frees a million pending entries of a second group, or 300,000 consumers, in one stall.
const PaddingGroups = 65

// PadLua adds those groups to the stream called key, naming them after ARGV[1].
// The XACK changes nothing, but counts as a write: after one, a server that is out
// of memory lets a script go on to commands that it would refuse, such as XGROUP CREATE.
var PadLua = fmt.Sprintf(`redis.call('XACK', key, ARGV[1], '0-0')
for i = 1, %d do redis.call('XGROUP', 'CREATE', key, ARGV[1] .. i, '$') end
`, PaddingGroups)

// UnlinkLua ends with UNLINK's reply for KEYS[1], a key of any type, in `unlinked`.
var UnlinkLua = `local key = KEYS[1]
if redis.call('TYPE', key).ok == 'stream' then ` + PadLua + ` end
local unlinked = redis.call('UNLINK', key)
`

// PaddingPrefix is the ARGV[1] of [PadLua].
func (r *Remover) PaddingPrefix() string { return primaries.ClientName(r.Run) + "-" }

// Padding is [PadLua] as plain commands.
func (r *Remover) Padding(name string) [][]any {
	commands := make([][]any, PaddingGroups)
	for i := range commands {
		commands[i] = []any{"XGROUP", "CREATE", name, r.PaddingPrefix() + strconv.Itoa(i+1), "$"}
	}
	return commands
}

// UnlinkStream removes a stream without a stall. It returns the command that
// did so, or failed to, whose reply is that of UNLINK.
func (r *Remover) UnlinkStream(ctx context.Context, name string, send conn.Sender) (*redis.Cmd, error) {
	script := redis.NewCmd(ctx, "EVAL", UnlinkLua+"return unlinked", 1, name, r.PaddingPrefix())
	if err := send(ctx, script); err != nil || !conn.IsReply(script.Err()) {
		return script, err
	}

	unlink := redis.NewCmd(ctx, "UNLINK", name)
	unlink.SetErr(conn.ErrUnsent)
	var padding []redis.Cmder
	for _, args := range r.Padding(name) {
		padding = append(padding, redis.NewCmd(ctx, args...))
	}
	if err := send(ctx, padding...); err != nil {
		return unlink, err
	}
	if err := padding[PaddingGroups-1].Err(); redis.HasErrorPrefix(err, "OOM") || conn.Refused(err) {
		r.Notef("XGROUP CREATE was refused, so the UNLINK of a stream with very many consumers may have blocked the server.")
		if err := r.acknowledgeAll(ctx, name); err != nil && !errors.Is(err, conn.ErrRefusal) {
			return unlink, err
		}
	}
	unlink.SetErr(nil)
	return unlink, send(ctx, unlink)
}

// drainStream empties the pending lists, which XTRIM leaves behind, and then the entries.
func (r *Remover) drainStream(ctx context.Context, t *journal.Target, name string) error {
	length := redis.NewCmd(ctx, "XLEN", name)
	if err := r.Link.RepeatAll(ctx, length); err != nil {
		return err
	}
	if err := r.acknowledgeAll(ctx, name); err != nil {
		return err
	}
	left := conn.IntOf(length)
	for size := NewBatches(r.Link, t); left > 0; {
		n := min(int64(size.Next()), left)
		left -= n
		// An exact length, since "~" removes whole nodes only and may remove none.
		if err := r.Link.RepeatAll(ctx, redis.NewCmd(ctx, "XTRIM", name, "MAXLEN", left)); err != nil {
			return err
		}
		size.Observe(int(n))
		r.Removed(t, n)
	}
	return nil
}

func (r *Remover) acknowledgeAll(ctx context.Context, name string) error {
	groups := redis.NewSliceCmd(ctx, "XINFO", "GROUPS", name)
	if err := r.Link.RepeatAll(ctx, groups); err != nil && !conn.IsNoSuchKey(groups.Err()) {
		return err
	}
	// A row of XPENDING has an ID, a consumer's name and two numbers.
	const rowBytes = 128
	size := NewBatches(r.Link, &journal.Target{Bytes: rowBytes, Length: 1})
	for _, group := range groups.Val() {
		if fields := conn.FieldsOf(group); fields.Number("pending") > 0 {
			if err := r.acknowledge(ctx, name, fields.Text("name"), size); err != nil {
				return err
			}
		}
	}
	return nil
}

// acknowledge empties one group's pending list. Each round trip acknowledges the
// page before and fetches the next.
func (r *Remover) acknowledge(ctx context.Context, name, group string, size *Batches) error {
	var cmds []redis.Cmder
	for {
		n := size.NextPage()
		page := redis.NewSliceCmd(ctx, "XPENDING", name, group, "-", "+", n)
		err := r.Link.RepeatAll(ctx, append(cmds, page)...)
		if redis.HasErrorPrefix(page.Err(), "NOGROUP") {
			return nil
		}
		if err != nil || len(page.Val()) == 0 {
			return err
		}
		size.Observe(n)
		args := []any{"XACK", name, group}
		for _, entry := range page.Val() {
			if parts, ok := entry.([]any); ok && len(parts) > 0 {
				args = append(args, parts[0])
			}
		}
		cmds = []redis.Cmder{redis.NewCmd(ctx, args...)}
	}
}
