package lazydelete

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// unlinking ends with one UNLINK for all the keys that fit.
var unlinking = &change{
	before:   `local doomed = {}`,
	each:     `doomed[#doomed+1] = key`,
	after:    `if #doomed > 0 then redis.call('UNLINK', unpack(doomed)) end`,
	commands: func(t *journal.Target) [][]any { return [][]any{{"UNLINK", t.Name}} },
}

// unlinkingStream is the change that frees one stream in the background.
func (r *run) unlinkingStream() *change {
	return &change{
		each:     tombstones.PadLua + `redis.call('UNLINK', key)`,
		args:     []any{r.remover.PaddingPrefix()},
		commands: func(t *journal.Target) [][]any { return append(r.remover.Padding(t.Name), []any{"UNLINK", t.Name}) },
		outsideTransaction: func(ctx context.Context, t *journal.Target, send conn.Sender) (*redis.Cmd, error) {
			return r.remover.UnlinkStream(ctx, t.Name, send)
		},
	}
}

// unlink deletes keys under their own names.
func (r *run) unlink(ctx context.Context, batch []journal.Target) error {
	c := unlinking
	if batch[0].Action == journal.UnlinkStream {
		c = r.unlinkingStream()
	}
	attempts, err := r.change(ctx, batch, c)
	if err != nil {
		return err
	}
	doubtful := having(unanswered, attempts)
	for _, a := range attempts {
		if a.verdict == fits && len(a.replies) > 0 && a.replies[len(a.replies)-1] == int64(0) {
			a.verdict = missing // it went between the look and a plain UNLINK
		}
		if a.verdict == fits {
			r.tally.Count(a.Target)
		}
		r.account(a)
	}
	gone, err := r.settleDoubts(ctx, doubtful)
	for _, a := range gone {
		r.tally.Count(a.Target)
	}
	return err
}
