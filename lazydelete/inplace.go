package lazydelete

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// errKeyEnded ends the work on one key, which has been counted or put on the receipt.
var errKeyEnded = errors.New("the key is left as it is")

// pass is one pass over a key under its own name. A loop that ran until the key
// was empty could be kept alive by a writer, and eat its data.
type pass struct {
	*run
	key *journal.Target
}

// removeInPlace removes the members that match, what lies beyond a cut, or all that a key has now.
func (r *run) removeInPlace(ctx context.Context, t *journal.Target) error {
	p := pass{r, t}
	return p.carryOut(ctx, func() error {
		switch {
		case t.Action == journal.Trim:
			return p.trim(ctx)
		case t.Type == keyspace.TypeList:
			return p.emptyList(ctx)
		case t.Type == keyspace.TypeStream:
			return p.emptyStream(ctx)
		}
		return p.sweep(ctx)
	})
}

// carryOut starts or continues the pass, if that is safe, and counts what it removed.
func (p pass) carryOut(ctx context.Context, steps func() error) error {
	err := p.checkResumable(ctx)
	if err == nil {
		err = steps()
	}
	if err != nil && !errors.Is(err, errKeyEnded) {
		return err
	}
	t := p.key
	if t.Action == journal.InPlace && err == nil {
		found, err := p.link.Exist(ctx, t.Name)
		if err != nil {
			return err
		}
		if !found[0] {
			p.tally.Count(t)
			return nil
		}
		p.job.leave(t, LeftWritten, "", "")
	}
	if removed := p.job.Pass().Removed; removed > 0 {
		part := journal.Target{Type: t.Type, Length: removed, Bytes: t.BytesOf(removed, t.Length), Estimated: true}
		p.tally.Count(&part)
		if t.Action == journal.InPlace {
			p.tally.Keys-- // it is still there
		}
	}
	return nil
}

// checkResumable ends the pass of a resumed job where going on could take what was written since.
func (p pass) checkResumable(ctx context.Context) error {
	expected, at := *p.key, p.job.Pass()
	// A trim can go on wherever its count of what was removed has survived, and a stream's needs none.
	counted := at.Begun || !p.job.InDoubt(expected.Index) || expected.Type == keyspace.TypeStream
	if p.job.origin != resumed || expected.Action == journal.Trim && counted && !p.job.Overtaken(expected.Index) {
		return nil
	}
	if p.job.InDoubt(expected.Index) {
		if expected.Action == journal.InPlace || !at.Begun || p.job.Overtaken(expected.Index) {
			return p.leaveAs(LeftUnfinished, "")
		}
		if at.InFlight {
			p.job.leave(p.key, LeftUnfinished, "", "")
		}
		if expected.Length != journal.Unknown {
			expected.Length = max(0, expected.Length-at.Removed)
		}
	}
	a := &attempt{Target: &expected}
	if err := p.guard.look(ctx, []*attempt{a}, reading{lengths: true, begun: at.Begun}); err != nil {
		return err
	}
	return p.endUnless(a)
}

// endUnless ends the pass, unless the key fits or our own steps have emptied it.
func (p pass) endUnless(a *attempt) error {
	if a.verdict == fits || a.verdict == missing && p.job.Pass().Begun {
		return nil
	}
	p.account(a)
	return errKeyEnded
}

func (p pass) leaveAs(reason LeftReason, detail string) error {
	p.job.leave(p.key, reason, detail, "")
	return errKeyEnded
}

// running is the change that runs one command on the key, and replies as that does.
func running(command ...any) *change {
	return &change{
		each:     `out[#out+1] = redis.call(unpack(ARGV, 1, #ARGV-1))`,
		replies:  1,
		args:     command,
		commands: func(*journal.Target) [][]any { return [][]any{command} },
	}
}

// mostStepArguments is under the 8,000 that Lua can pass to one command.
const mostStepArguments = 7000

// stepCommand is step for one plain command that replies with the elements it
// removed, unless removed is positive. Without conditions it needs no test, since
// a key of another type refuses the command.
func (p pass) stepCommand(ctx context.Context, next journal.Pass, removed int64, command ...any) (int64, error) {
	c := running(command...)
	apply := p.guard.apply
	if p.job.Conditions.IsZero() {
		apply = func(ctx context.Context, attempts []*attempt, _ *change, announce func() error) error {
			cmd := redis.NewCmd(ctx, command...)
			err := p.link.Once(announce)(ctx, cmd)
			return cmp.Or(err, readCommands(attempts, [][]*redis.Cmd{{cmd}}))
		}
	}
	count := func(replies []any) int64 {
		n, _ := replies[0].(int64)
		return cmp.Or(removed, n)
	}
	return p.step(ctx, next, c, apply, count)
}

// An applier is [guard.apply], or what stands in for it.
type applier func(ctx context.Context, attempts []*attempt, c *change, announce func() error) error

// step makes one removal within the pass, at most once. Next is where the pass
// stands after it. It returns the elements removed, which count reads from the replies.
func (p pass) step(ctx context.Context, next journal.Pass, c *change, apply applier, count func(replies []any) int64) (int64, error) {
	before := p.job.Pass()
	next.Begun, next.Removed, next.Unanswered = true, before.Removed, before.Unanswered+before.Sending
	c.begun = before.Begun
	a := &attempt{Target: p.key}
	failure := apply(ctx, []*attempt{a}, c, func() error { return p.job.AnnounceStep(p.key, next) })

	switch a.verdict {
	case fits:
		next.Removed += count(a.replies)
		next.Sending = 0
	case unanswered:
		if next.Sending == 0 { // otherwise the caller makes up for it
			p.job.leave(p.key, LeftUnfinished, "", "")
		}
	default:
		before.Unanswered, before.Sending = next.Unanswered, 0
		if err := cmp.Or(p.job.EndStep(p.key, before), failure); err != nil {
			return 0, err
		}
		return 0, p.endUnless(a)
	}
	p.changed = true
	return next.Removed - before.Removed, cmp.Or(p.job.EndStep(p.key, next), failure)
}

// read repeats a command within the pass, and turns a refusal into the end of the key or of the run.
func (p pass) read(ctx context.Context, cmds ...redis.Cmder) error {
	if err := p.link.Repeat(ctx, cmds...); err != nil {
		return err
	}
	return p.endIfRefused(ctx, cmds...)
}

func (p pass) endIfRefused(ctx context.Context, cmds ...redis.Cmder) error {
	for _, cmd := range cmds {
		if cmd.Err() == nil || errors.Is(cmd.Err(), redis.Nil) {
			continue
		}
		a := &attempt{Target: p.key}
		if !a.readFailure(cmd.Err()) {
			return conn.Refusal(cmd)
		}
		if a.verdict == replaced { // which is no failure, if the new key is not selected
			if err := p.guard.look(ctx, []*attempt{a}, reading{}); err != nil {
				return err
			}
			if a.verdict != spared {
				a.verdict = replaced
			}
		}
		return p.endUnless(a)
	}
	return nil
}
