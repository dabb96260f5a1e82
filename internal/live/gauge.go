package live

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

const (
	firstWeight = 64
	mostWeight  = 4000
)

// gauge measures a queue of keys in rounds. A key may need several, since its
// type decides the next command; one round serves keys at every stage.
type gauge struct {
	planner
	// finished receives each key once, and may pass it to release when done with it.
	finished func(*probe)
	// refusals lists the commands that the server denied, as ACL rules name them.
	refusals []string

	queue, spare []*probe
	size         *conn.BatchSize

	// The round under way: it serves the first taken keys of the queue.
	taken   int
	queries []*query
	cmds    []redis.Cmder
	batches [][]redis.Cmder
	weights []int
	pools   [questionCount][]*query
}

func newGauge(pl planner, finished func(*probe)) *gauge {
	return &gauge{planner: pl, finished: finished, size: newGaugeSize()}
}

func newGaugeSize() *conn.BatchSize {
	return conn.NewBatchSizeFor(firstWeight, mostWeight, conn.MeasureTarget)
}

func (g *gauge) newProbe(db int, name string) *probe {
	var p *probe
	if last := len(g.spare) - 1; last >= 0 {
		p, g.spare = g.spare[last], g.spare[:last]
	} else {
		p = new(probe)
	}
	p.reset(db, name)
	return p
}

func (g *gauge) release(p *probe) { g.spare = append(g.spare, p) }

// add queues a key, or finishes it at once if nothing is left to ask.
func (g *gauge) add(p *probe) {
	if g.plan(p); p.next == 0 {
		g.finished(p)
	} else {
		g.queue = append(g.queue, p)
	}
}

// prepare returns the commands of the next round, in up to count batches. They
// may be sent any number of times before settle.
func (g *gauge) prepare(count int) [][]redis.Cmder {
	var used [questionCount]int
	g.taken, g.queries, g.cmds, g.batches, g.weights = 0, g.queries[:0], g.cmds[:0], g.batches[:0], g.weights[:0]
	for len(g.batches) < count && g.taken < len(g.queue) {
		first, weight := len(g.cmds), 0
		for ; g.taken < len(g.queue); g.taken++ {
			p := g.queue[g.taken]
			more := p.weight()
			if weight > 0 && weight+more > g.size.Next() {
				break
			}
			weight += more
			g.enlist(p, &used)
		}
		g.batches, g.weights = append(g.batches, g.cmds[first:]), append(g.weights, weight)
	}
	return g.batches
}

func (g *gauge) enlist(p *probe, used *[questionCount]int) {
	for q := question(0); p.next>>q != 0; q++ {
		if !p.next.has(q) {
			continue
		}
		if used[q] == len(g.pools[q]) {
			g.pools[q] = append(g.pools[q], newQuery(q, g.sampling))
		}
		y := g.pools[q][used[q]]
		used[q]++
		y.aim(p)
		g.queries, g.cmds = append(g.queries, y), append(g.cmds, y.cmd)
	}
}

// settle takes in the replies to the round, whose batches took the given times.
func (g *gauge) settle(took []time.Duration, now time.Time) {
	var weight int
	var total time.Duration
	for i := range took {
		weight, total = weight+g.weights[i], total+took[i]
	}
	if len(took) > 0 {
		g.size.Observe(weight/len(took), total/time.Duration(len(took)))
	}

	for _, y := range g.queries {
		p := y.probe
		if p.asked.add(y.question); p.err != nil {
			continue
		}
		if err := y.cmd.Err(); err != nil {
			p.err = g.judge(y, err)
		} else {
			p.err = y.record(now)
		}
	}
	// Unfinished keys go to the back, so keys of unlike cost stay mixed.
	for i := range g.taken {
		g.add(g.queue[i])
	}
	g.queue = g.queue[:copy(g.queue, g.queue[g.taken:])]
	g.taken = 0
}

// judge returns the error for the key, or nil if the failure concerns the
// command, which is then not sent again.
func (g *gauge) judge(y *query, err error) error {
	text := err.Error()
	switch {
	case errors.Is(err, redis.Nil), strings.HasPrefix(text, "WRONGTYPE"), strings.HasPrefix(text, "NOGROUP"), text == "ERR no such key":
		return ErrNoKey
	case strings.Contains(text, "maxmemory policy"): // the server tracks idle time or frequency, never both
		g.unavailable.add(y.question)
		return nil
	case !conn.Refused(err):
		return err
	case y.question == askLength:
		g.uncounted[y.probe.key.Type] = true
	default:
		g.unavailable.add(y.question)
	}
	if y.question != askExpireTime && !slices.Contains(g.refusals, y.grant()) { // PTTL stands in
		g.refusals = append(g.refusals, y.grant())
	}
	return nil
}

// Measure learns the given fields of keys in the connection's database, as a
// scan would. Fields that the server refuses to tell are left out of Key.Known.
//
// Each name has a key and an error: nil, [ErrNoKey], or the server's answer,
// such as MOVED or NOPERM. The last result is that of [conn.Conn.Exec].
func Measure(ctx context.Context, connection *conn.Conn, pacer *conn.Pacer, names []string, fields keyspace.Fields) ([]keyspace.Key, []error, error) {
	keys, failures := make([]keyspace.Key, len(names)), make([]error, len(names))
	g := newGauge(newPlanner(connection.Server, keyspace.Needs{Every: fields}), func(p *probe) {
		keys[p.index], failures[p.index] = p.key, p.err
		keys[p.index].Name = []byte(p.name)
	})
	if connection.MeasureSize == nil {
		connection.MeasureSize = g.size
	}
	g.size = connection.MeasureSize
	for i, name := range names {
		p := g.newProbe(connection.DB(), name)
		p.index = i
		g.add(p)
	}
	for len(g.queue) > 0 {
		took, err := pacer.ExecBatches(ctx, connection, g.prepare(pacer.BatchesInFlight(connection)))
		if err != nil {
			return nil, nil, err
		}
		g.settle(took, connection.Now())
	}
	return keys, failures, nil
}
