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
	// firstWeightOfList is higher, since each call of Measure starts anew.
	firstWeightOfList = 512
	mostWeight        = 4000
)

// measurer measures a queue of keys in rounds. A key may need several, since its
// type decides the next command; one round serves keys at every stage.
type measurer struct {
	chooser
	// finished receives each key once, and may pass it to release when done with it.
	finished func(*pendingKey)
	// refusals lists the commands that the server denied, as ACL rules name them.
	refusals []string

	queue, spare []*pendingKey
	size         *conn.BatchSize

	// The round under way: it serves the first taken keys of the queue.
	taken   int
	queries []*query
	cmds    []redis.Cmder
	batches [][]redis.Cmder
	weights []int
	pools   [questionCount][]*query
}

func newMeasurer(ch chooser, finished func(*pendingKey)) *measurer {
	return &measurer{chooser: ch, finished: finished, size: newMeasureSize()}
}

func newMeasureSize() *conn.BatchSize {
	return conn.NewBatchSizeFor(firstWeight, mostWeight, conn.MeasureTarget)
}

func (m *measurer) newKey(db int, name string) *pendingKey {
	var p *pendingKey
	if last := len(m.spare) - 1; last >= 0 {
		p, m.spare = m.spare[last], m.spare[:last]
	} else {
		p = new(pendingKey)
	}
	p.reset(db, name)
	return p
}

func (m *measurer) release(p *pendingKey) { m.spare = append(m.spare, p) }

// add queues a key, or finishes it at once if nothing is left to ask.
func (m *measurer) add(p *pendingKey) {
	m.choose(p)
	if p.next == 0 {
		m.finished(p)
	} else {
		m.queue = append(m.queue, p)
	}
}

// prepare returns the commands of the next round, in up to count batches, whose
// replies take about `budget` bytes at most. They may be sent any number of times
// before settle.
func (m *measurer) prepare(count, budget int) [][]redis.Cmder {
	var used [questionCount]int
	m.taken, m.queries, m.cmds, m.batches, m.weights = 0, m.queries[:0], m.cmds[:0], m.batches[:0], m.weights[:0]
	mostCommands := budget / replyFraming
	for len(m.batches) < count && len(m.cmds) < mostCommands && m.taken < len(m.queue) {
		first, weight := len(m.cmds), 0
		for ; m.taken < len(m.queue); m.taken++ {
			p := m.queue[m.taken]
			more := p.weight()
			if weight > 0 && (weight+more > m.size.Next() || len(m.cmds) >= mostCommands) {
				break
			}
			weight += more
			m.enlist(p, &used)
		}
		m.batches, m.weights = append(m.batches, m.cmds[first:]), append(m.weights, weight)
	}
	return m.batches
}

func (m *measurer) enlist(p *pendingKey, used *[questionCount]int) {
	for q := question(0); p.next>>q != 0; q++ {
		if !p.next.has(q) {
			continue
		}
		if used[q] == len(m.pools[q]) {
			m.pools[q] = append(m.pools[q], newQuery(q, m.sampling))
		}
		y := m.pools[q][used[q]]
		used[q]++
		y.aim(p)
		m.queries, m.cmds = append(m.queries, y), append(m.cmds, y.cmd)
	}
}

// settle takes in the replies to the round, whose batches took the given times.
func (m *measurer) settle(took []time.Duration, now time.Time) {
	var weight int
	var total time.Duration
	for i := range took {
		weight, total = weight+m.weights[i], total+took[i]
	}
	if len(took) > 0 {
		m.size.Observe(weight/len(took), total/time.Duration(len(took)))
	}

	for _, y := range m.queries {
		p := y.about
		p.asked.add(y.question)
		if p.err != nil {
			continue
		}
		if err := y.cmd.Err(); err != nil {
			p.err = m.failureOf(y, err)
		} else {
			p.err = y.record(now)
		}
	}
	// Unfinished keys go to the back, so keys of unlike cost stay mixed.
	for i := range m.taken {
		m.add(m.queue[i])
	}
	m.queue = m.queue[:copy(m.queue, m.queue[m.taken:])]
	m.taken = 0
}

// failureOf returns the error for the key, or nil if the failure concerns the
// command, which is then not sent again.
func (m *measurer) failureOf(y *query, err error) error {
	text := err.Error()
	switch {
	case errors.Is(err, redis.Nil), strings.HasPrefix(text, "WRONGTYPE"), strings.HasPrefix(text, "NOGROUP"), text == "ERR no such key":
		return ErrNoKey
	case strings.Contains(text, "maxmemory policy"): // the server tracks idle time or frequency, never both
		m.unavailable.add(y.question)
		return nil
	case !conn.Refused(err):
		return err
	case y.question == askLength:
		m.uncounted[y.about.key.Type] = true
	default:
		m.unavailable.add(y.question)
	}
	if y.question != askExpireTime && !slices.Contains(m.refusals, y.grant()) { // PTTL stands in
		m.refusals = append(m.refusals, y.grant())
	}
	return nil
}

// Measure learns the given fields of keys in the connection's database, as a
// scan would. Fields that the server refuses to tell are left out of Key.Known.
// Unless the length or a stream's state is asked for, no key counts as used.
//
// Each name has a key and an error: nil, [ErrNoKey], or the server's answer,
// such as MOVED or NOPERM. The last result is that of [conn.Conn.Exec].
func Measure(
	ctx context.Context, connection *conn.Conn, pacer *conn.Pacer, names []string, fields keyspace.Fields,
) ([]keyspace.Key, []error, error) {
	keys, failures := make([]keyspace.Key, len(names)), make([]error, len(names))
	choice := newChooser(connection.Server, keyspace.Needs{Every: fields})
	choice.fewLengths = !connection.NoTouch && !fields.Has(keyspace.FieldLength)
	m := newMeasurer(choice, func(p *pendingKey) {
		keys[p.index], failures[p.index] = p.key, p.err
		keys[p.index].Name = []byte(p.name)
	})
	m.size = conn.NewBatchSizeFor(firstWeightOfList, mostWeight, conn.MeasureTarget)
	for i, name := range names {
		p := m.newKey(connection.DB(), name)
		p.index = i
		m.add(p)
	}
	for len(m.queue) > 0 {
		took, err := pacer.ExecBatches(ctx, connection, m.prepare(pacer.BatchesInFlight(connection), unknownRoomBytes))
		if err != nil {
			return nil, nil, err
		}
		m.settle(took, connection.Now())
	}
	return keys, failures, nil
}
