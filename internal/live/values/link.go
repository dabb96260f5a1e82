package values

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

// Through returns a reader that follows its keys to whichever primary of a link has them.
func Through(link *conn.Link) *Reader {
	send := func(ctx context.Context, reads []*redis.Cmd) error {
		cmds := make([]redis.Cmder, len(reads))
		for i, read := range reads {
			cmds[i] = read
		}
		if err := link.Once(nil)(ctx, cmds...); err != nil {
			return err
		}
		if slices.ContainsFunc(reads, func(read *redis.Cmd) bool { return errors.Is(read.Err(), conn.ErrLost) }) {
			return conn.ErrBroken
		}
		return nil
	}
	return &Reader{Send: send, Room: link.Room}
}
