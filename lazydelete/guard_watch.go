package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

const (
	// mostWatched bounds one transaction. The cost of WATCH grows with the square of its keys.
	mostWatched = 100
	// mostWatchTries is how often in a row another client may get to a key first.
	mostWatchTries = 8
)

// tryWatching runs a transaction that only reads.
func (g *guard) tryWatching(ctx context.Context, key string) error {
	watch, err := g.link.Watch(ctx, []string{key}, nil)
	if err == nil {
		err = watch.Commit(ctx, func() error { return nil }, []*redis.Cmd{redis.NewCmd(ctx, "TYPE", key)})
	}
	if errors.Is(err, conn.ErrKeyWritten) {
		return nil
	}
	return err
}

// byTransaction looks at keys under WATCH, so that the change runs only if nobody has written to them since.
func (g *guard) byTransaction(ctx context.Context, attempts []*attempt, c *change, announce func() error) error {
	together := 1
	if g.link.Last().StandsAlone() {
		together = mostWatched
	}
	for group := range slices.Chunk(attempts, together) {
		if err := g.watchGroup(ctx, group, c, announce); err != nil {
			return err
		}
	}
	return nil
}

// watchGroup halves a group that a writer disturbs, so that one busy key holds up no other.
func (g *guard) watchGroup(ctx context.Context, group []*attempt, c *change, announce func() error) error {
	for range mostWatchTries {
		err := g.watchOnce(ctx, group, c, announce)
		if !errors.Is(err, conn.ErrKeyWritten) {
			return err
		}
		if half := len(group) / 2; half > 0 {
			if err := g.watchGroup(ctx, group[:half], c, announce); err != nil {
				return err
			}
			return g.watchGroup(ctx, group[half:], c, announce)
		}
	}
	group[0].verdict = written
	return nil
}

func (g *guard) watchOnce(ctx context.Context, group []*attempt, c *change, announce func() error) error {
	asked, reads := g.ask(ctx, group, reading{begun: c.begun})
	watch, err := g.link.Watch(ctx, namesOf(group), append(reads, c.reads...))
	if err != nil {
		return err
	}
	g.size.Observe(len(group), g.link.Took())
	if err := g.judge(group, asked); err != nil {
		for _, a := range group {
			a.verdict = unsent
		}
		return err
	}
	fitting := having(fits, group)
	each, all := commandsFor(ctx, fitting, c)
	err = watch.Commit(ctx, announce, all)
	return cmp.Or(err, readCommands(fitting, each))
}
