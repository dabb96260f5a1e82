package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// A batch of whole keys starts small, and is bounded by time and by count.
const firstBatchKeys, mostBatchKeys = 32, 2000

// verdict is what became of an attempt to change a key.
type verdict uint8

const (
	// unsent keys have not been looked at.
	unsent verdict = iota
	// fits says that the key is still as planned and, after a change, that it was changed.
	fits
	missing
	// spared keys no longer meet the conditions that chose them.
	spared
	// replaced keys still meet them, but are evidently not the keys of the plan.
	replaced
	// written keys were written to each time that they were about to be changed.
	written
	refused
	// unanswered keys may or may not have been changed.
	unanswered
)

// attempt is one key on its way through the guard.
type attempt struct {
	*journal.Target
	verdict verdict
	// replies are the change's, if the key fits. Refusal is the server's, if it refused.
	replies []any
	refusal error
}

func attemptsOn(batch []journal.Target) []*attempt {
	store, attempts := make([]attempt, len(batch)), make([]*attempt, len(batch))
	for i := range batch {
		store[i].Target = &batch[i]
		attempts[i] = &store[i]
	}
	return attempts
}

// having returns the attempts with a verdict.
func having(v verdict, attempts []*attempt) (found []*attempt) {
	for _, a := range attempts {
		if a.verdict == v {
			found = append(found, a)
		}
	}
	return found
}

func namesOf(attempts []*attempt) []string {
	names := make([]string, len(attempts))
	for i, a := range attempts {
		names[i] = a.Name
	}
	return names
}

// A change is what is done to each key that still fits, both as Lua and as plain commands.
type change struct {
	// each is the Lua for one key, `key`, of the type numbered `kind`. It appends
	// `replies` values to `out`. Before and after stand around the loop over the keys.
	before, each, after string
	replies             int
	// args are ARGV, but for its last element, which is the guard's.
	args []any
	// argument, if set, adds one for each key after those.
	argument func(t *journal.Target) int64
	// second, if set, names the second key that each acts on, `KEYS[i+1]`.
	second func(t *journal.Target) string
	// commands do the same without a script, if they can. Only the last may not fail.
	commands func(t *journal.Target) [][]any
	// reads, if any, are sent under WATCH, and have their replies when commands is called.
	reads []redis.Cmder
	// outsideTransaction, if set, takes their place where there is none.
	outsideTransaction func(ctx context.Context, t *journal.Target, send conn.Sender) (*redis.Cmd, error)
	// repeatable says that the conditions admit no key that has had the change, so one in doubt is tried again.
	repeatable bool
	// ready, if set, can call the change off when all waiting is over.
	ready func() error
	// begun is for a key that our own work has been shrinking, and using. Its size and idle time are not tested.
	begun bool
}

// guard changes keys under their own names, each only if it is still as planned.
// The plan is old by the time it runs, so test and change are one atomic step: a
// script, or else a transaction under WATCH. Only where keys were chosen by name
// alone may they be two.
type guard struct {
	link       *conn.Link
	conditions journal.Conditions
	// size is the length of the next batch of whole keys.
	size *conn.BatchSize
	// triedOn is the key on which commands are tried.
	triedOn string
	// scripts is set if the server runs them.
	scripts bool
	// oneKeyEach is set once a script could not be given many keys, and noHashes once EVALSHA was refused.
	oneKeyEach, noHashes bool
	// hashes are those of the scripts sent so far.
	hashes map[string]string
}

// newGuard finds out on one of the plan's keys, which it leaves as it is, what the server allows.
func newGuard(ctx context.Context, link *conn.Link, conditions journal.Conditions, key string) (*guard, error) {
	g := &guard{
		link: link, conditions: conditions, triedOn: key,
		size: conn.NewBatchSize(firstBatchKeys, mostBatchKeys), hashes: map[string]string{},
	}
	trial := redis.NewCmd(ctx, "EVAL", "return 1", 1, key)
	// Some proxies refuse a command by hanging up, so this one is not repeated for long.
	for range 3 {
		if err := link.Once(nil)(ctx, trial); err != nil {
			return nil, err
		}
		if !errors.Is(trial.Err(), conn.ErrLost) {
			break
		}
	}
	g.scripts = trial.Err() == nil || conn.ConcernsKeyOnly(trial.Err())
	if g.scripts || conditions.IsZero() {
		return g, nil
	}
	err := g.tryWatching(ctx, key)
	if errors.Is(err, conn.ErrRefusal) {
		return nil, fmt.Errorf("each key must be tested against the filters in the same step that changes it, "+
			"and that needs a script or a transaction. Here scripts fail (%v), and %w\nGrant +eval, or +watch +multi +exec", trial.Err(), err)
	}
	return g, err
}

// apply makes a change to the keys that are unsent, and gives each its verdict. It
// calls announce before the first command that may change one. After an error some
// are still unsent.
func (g *guard) apply(ctx context.Context, attempts []*attempt, c *change, announce func() error) error {
	attempts = having(unsent, attempts)
	announced := false
	once := func() error {
		if announced {
			return nil
		}
		announced = true
		return announce()
	}
	if len(attempts) == 0 {
		return nil
	}
	if g.scripts {
		// Plain commands can go on where one that the change can do without is denied.
		if err := g.byScript(ctx, attempts, c, once); c.outsideTransaction == nil || !errors.Is(err, conn.ErrRefusal) {
			return err
		}
	}
	if c.commands == nil {
		return fmt.Errorf("%w scripts: grant +eval", conn.ErrRefusal)
	}
	if !g.conditions.IsZero() || c.reads != nil {
		return g.byTransaction(ctx, attempts, c, once)
	}
	return g.inTwoSteps(ctx, attempts, c, g.link.Once(once))
}

// inTwoSteps looks at the keys' types, and a round trip later changes them.
func (g *guard) inTwoSteps(ctx context.Context, attempts []*attempt, c *change, send conn.Sender) error {
	if err := g.look(ctx, attempts, reading{}); err != nil {
		return err
	}
	attempts = having(fits, attempts)
	if c.outsideTransaction != nil && len(attempts) == 1 {
		cmd, err := c.outsideTransaction(ctx, attempts[0].Target, send)
		return cmp.Or(err, readCommands(attempts, [][]*redis.Cmd{{cmd}}))
	}
	each, all := commandsFor(ctx, attempts, c)
	cmds := make([]redis.Cmder, len(all))
	for i, cmd := range all {
		cmds[i] = cmd
	}
	err := send(ctx, cmds...)
	g.size.Observe(len(attempts), g.link.Took())
	return cmp.Or(err, readCommands(attempts, each))
}

// commandsFor returns a change's plain commands for each key, and all of them in a row.
func commandsFor(ctx context.Context, attempts []*attempt, c *change) (each [][]*redis.Cmd, all []*redis.Cmd) {
	for _, a := range attempts {
		first := len(all)
		for _, args := range c.commands(a.Target) {
			all = append(all, redis.NewCmd(ctx, args...))
		}
		each = append(each, all[first:])
	}
	return each, all
}

// readCommands gives each key the verdict of its last command. It returns a refusal that concerns all keys.
func readCommands(attempts []*attempt, each [][]*redis.Cmd) (failure error) {
	for i, a := range attempts {
		last := each[i][len(each[i])-1]
		if !a.readFailure(last.Err()) {
			failure = cmp.Or(failure, refusalOf(last))
		}
		for _, cmd := range each[i] {
			a.replies = append(a.replies, cmd.Val())
		}
	}
	return failure
}

// readFailure takes the verdict from a command's error, which may be nil. It
// reports false for a refusal that is not about this key alone.
func (a *attempt) readFailure(err error) bool {
	a.replies = nil
	switch {
	case err == nil:
		a.verdict = fits
	case errors.Is(err, conn.ErrLost):
		a.verdict = unanswered
	case conn.IsNoSuchKey(err):
		a.verdict = missing
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		a.verdict = replaced
	case conn.ConcernsKeyOnly(err):
		a.verdict, a.refusal = refused, err
	default:
		a.verdict = unsent
		return errors.Is(err, conn.ErrUnsent)
	}
	return true
}

func refusalOf(cmd redis.Cmder) error {
	if cmd.Name() == "renamenx" {
		return tombstones.RenameRefusal(cmd)
	}
	return conn.Refusal(cmd)
}
