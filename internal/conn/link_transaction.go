package conn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrKeyWritten says that a transaction did not run because a key that it watched had changed.
var ErrKeyWritten = errors.New("another client wrote to the key")

// Watch is keys under WATCH on one connection.
type Watch struct {
	primary *Primary
	conn    *Conn
}

// Watch starts to watch keys, which must all be of one node, and then runs reads.
// End it with [Watch.Commit].
func (l *Link) Watch(ctx context.Context, keys []string, reads []redis.Cmder) (*Watch, error) {
	args := []any{"WATCH"}
	for _, key := range keys {
		args = append(args, key)
	}
	watch := redis.NewStatusCmd(ctx, args...)
	if err := l.Repeat(ctx, append([]redis.Cmder{watch}, reads...)...); err != nil {
		return nil, err
	}
	if watch.Err() != nil {
		return nil, Refusal(watch)
	}
	return &Watch{l.last, l.last.conn}, nil
}

// Commit runs cmds as one transaction, unless a watched key has changed or the
// connection has, which is [ErrKeyWritten]. Nothing is repeated or sent elsewhere.
// It calls before as [Link.Once] does, and leaves each command's outcome in it.
func (w *Watch) Commit(ctx context.Context, before func() error, cmds []*redis.Cmd) error {
	for _, cmd := range cmds {
		cmd.SetErr(ErrUnsent)
	}
	if w.conn == nil || w.primary.conn != w.conn {
		return ErrKeyWritten
	}
	if err := before(); err != nil {
		return err
	}
	// A refused MULTI would let the commands run unguarded, so its answer comes first.
	ctx = context.WithoutCancel(ctx)
	multi := redis.NewStatusCmd(ctx, "MULTI")
	if err := w.conn.Exec(ctx, multi); err != nil {
		w.primary.Drop()
		return ErrKeyWritten
	}
	if multi.Err() != nil {
		return Refusal(multi)
	}
	queued := make([]redis.Cmder, len(cmds))
	for i, cmd := range cmds {
		queued[i] = redis.NewCmd(ctx, cmd.Args()...)
	}
	exec := redis.NewSliceCmd(ctx, "EXEC")
	// The pacer's readings of the clock would be queued too, so ours must do.
	start := time.Now()
	err := w.conn.Exec(ctx, append(queued, exec)...)
	w.primary.pacer.charge(start, max(time.Since(start)-w.conn.roundTrip, 0), 0)
	if err != nil {
		w.primary.Drop()
		for _, cmd := range cmds {
			cmd.SetErr(ErrLost)
		}
		return nil
	}
	return w.readExec(exec, queued, cmds)
}

func (w *Watch) readExec(exec *redis.SliceCmd, queued []redis.Cmder, cmds []*redis.Cmd) error {
	if errors.Is(exec.Err(), redis.Nil) {
		return ErrKeyWritten
	}
	if exec.Err() != nil {
		w.primary.Drop() // it may still be inside the transaction
		if i := slices.IndexFunc(queued, func(cmd redis.Cmder) bool { return cmd.Err() != nil }); i >= 0 {
			if err := queued[i].Err(); isTransient(err) || isRedirection(err) {
				return ErrKeyWritten
			}
			return Refusal(queued[i])
		}
		return Refusal(exec)
	}
	for i, cmd := range cmds {
		if len(exec.Val()) != len(cmds) {
			cmd.SetErr(ErrLost)
		} else if err, failed := exec.Val()[i].(error); failed {
			cmd.SetErr(err)
		} else {
			cmd.SetVal(exec.Val()[i])
			cmd.SetErr(nil)
		}
	}
	return nil
}
