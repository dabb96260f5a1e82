package lazydelete

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// reading says which tests a look at keys makes, beside those of type and TTL.
type reading struct {
	// begun is as in [change].
	begun bool
	// lengths also compares each key's length with the plan's. That is for a plan
	// that was confirmed long ago, and can only show that a key was replaced, never that it was not.
	lengths bool
}

// questions are the reads that decide one key's verdict. Those that are not needed are nil.
type questions struct{ kind, ttl, bytes, idle, holders, length *redis.Cmd }

// look gives keys the verdict that they would get now, and changes nothing.
func (g *guard) look(ctx context.Context, attempts []*attempt, how reading) error {
	asked, cmds := g.ask(ctx, attempts, how)
	if err := g.link.Repeat(ctx, cmds...); err != nil {
		return err
	}
	g.size.Observe(len(attempts), g.link.Took())
	return g.judge(attempts, asked)
}

func (g *guard) ask(ctx context.Context, attempts []*attempt, how reading) (asked []questions, cmds []redis.Cmder) {
	add := func(wanted bool, args ...any) *redis.Cmd {
		if !wanted {
			return nil
		}
		cmd := redis.NewCmd(ctx, args...)
		cmds = append(cmds, cmd)
		return cmd
	}
	samples := samplesFor(attempts)
	for _, a := range attempts {
		length := a.Type.LengthCommand()
		// Asking for a length can count as a use.
		hasLength := (a.Length != journal.Unknown || a.Type == keyspace.TypeString) && g.conditions.IdleSeconds == 0
		byIdle := g.conditions.IdleSeconds > 0 && !how.begun
		asked = append(asked, questions{
			kind:    add(true, "TYPE", a.Name),
			ttl:     add(g.conditions.Expires != nil || g.conditions.LongerThan > 0, "PTTL", a.Name),
			bytes:   add(g.conditions.MinBytes > 0 && !how.begun, "MEMORY", "USAGE", a.Name, "SAMPLES", samples),
			idle:    add(byIdle, "OBJECT", "IDLETIME", a.Name),
			holders: add(byIdle, "OBJECT", "REFCOUNT", a.Name),
			length:  add(how.lengths && length != "" && hasLength, length, a.Name),
		})
	}
	return asked, cmds
}

// samplesFor weighs keys as the scan did that chose them: whole, unless that would hold the server.
func samplesFor(attempts []*attempt) int {
	const whole, giant = 10_000, 1000
	if slices.ContainsFunc(attempts, func(a *attempt) bool { return a.Elements() > whole }) {
		return giant
	}
	return whole
}

// judge must agree with [guard.script].
func (g *guard) judge(attempts []*attempt, asked []questions) error {
	for i, a := range attempts {
		q := asked[i]
		for _, cmd := range []*redis.Cmd{q.kind, q.ttl, q.bytes, q.idle, q.holders} {
			if cmd != nil && cmd.Err() != nil && !errors.Is(cmd.Err(), redis.Nil) && !conn.ConcernsKeyOnly(cmd.Err()) {
				return conn.Refusal(cmd)
			}
		}
		name, err := q.kind.Text()
		switch kind := keyspace.TypeOf(name); {
		case err != nil:
			a.verdict, a.refusal = refused, err
		case name == "none":
			a.verdict = missing
		case len(g.conditions.Types) > 0 && !slices.Contains(g.conditions.Types, kind.String()),
			g.conditions.Expires != nil && *g.conditions.Expires != (conn.IntOf(q.ttl) >= 0),
			g.conditions.LongerThan > 0 && conn.IntOf(q.ttl) >= 0 && conn.IntOf(q.ttl) <= g.conditions.LongerThan,
			q.bytes != nil && conn.IntOf(q.bytes) < g.conditions.MinBytes,
			q.idle != nil && (conn.IntOf(q.idle) < g.conditions.IdleSeconds || conn.IntOf(q.holders) > 1):
			a.verdict = spared
		case kind != a.Type, q.length != nil && q.length.Err() == nil && looksReplaced(a.Target, conn.IntOf(q.length)):
			a.verdict = replaced
		default:
			a.verdict = fits
		}
	}
	return nil
}

// looksReplaced judges by a key's present length. A collection in use grows and
// shrinks, but one that was written anew starts small.
func looksReplaced(t *journal.Target, length int64) bool {
	switch {
	case t.Length == journal.Unknown:
		return t.Bytes != journal.Unknown && length > t.Bytes
	case t.Type == keyspace.TypeString:
		return length != t.Length
	}
	return 2*length < t.Length
}
