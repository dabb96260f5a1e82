package conn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// DefaultMaxLoad is in percent of a server's main thread.
	DefaultMaxLoad = 30
	// pauseSlack is how much of an overslept pause the next one makes up for.
	pauseSlack = 2 * time.Millisecond
	// queueTolerance is the delay that says nothing about the server's health.
	queueTolerance = 3 * time.Millisecond
	// longestBackoff bounds the pause that a stall caused by others adds.
	longestBackoff = time.Second
)

// Pacer keeps the work sent to one server within a share of its main thread.
// It outlives connections, and is for one goroutine.
type Pacer struct {
	share float64
	due   time.Time
	// busy sums the batches so far, and longest is the worst of them.
	busy, longest time.Duration
	cpu           cpuMeter
	cmds          []redis.Cmder
}

// NewPacer allows maxLoad percent, from 1 to 100.
func NewPacer(maxLoad int) *Pacer {
	return &Pacer{share: float64(min(max(maxLoad, 1), 100)) / 100}
}

// Wait returns when the server has rested enough, or with ctx's error.
// [Pacer.Exec] calls it; call it first to stop between batches, never inside one.
func (p *Pacer) Wait(ctx context.Context) error {
	return Sleep(ctx, time.Until(p.due))
}

// Exec waits for its turn, runs the commands like [Conn.Exec], and returns how
// long they held the server.
//
// That time is read from the server's clock, with a TIME at each end of the
// batch, so the network has no part in it. Where TIME is refused it is the
// time of the exchange less the connection's shortest round trip.
func (p *Pacer) Exec(ctx context.Context, conn *Conn, cmds ...redis.Cmder) (time.Duration, error) {
	took, err := p.ExecBatches(ctx, conn, [][]redis.Cmder{cmds})
	if err != nil {
		return 0, err
	}
	return took[0], nil
}

// BatchesInFlight is how many batches one round trip must carry for the
// server to be given its share of work.
func (p *Pacer) BatchesInFlight(conn *Conn) int {
	if conn.roundTrip < distantRoundTrip {
		if p.share > 0.5 {
			return 2 // no pause hides the turn from one round to the next, so take it less often
		}
		return 1
	}
	share := min(p.share, 0.5)
	return min(1+int(float64(conn.roundTrip)*share/(1-share)/float64(MeasureTarget)), mostInFlight)
}

// ExecBatches is Exec for several batches in one round trip, each timed by itself.
func (p *Pacer) ExecBatches(ctx context.Context, conn *Conn, batches [][]redis.Cmder) ([]time.Duration, error) {
	if err := p.Wait(ctx); err != nil {
		return nil, err
	}
	var clocks []*redis.TimeCmd
	p.cmds = p.cmds[:0]
	for _, batch := range batches {
		if conn.noClock {
			p.cmds = append(p.cmds, batch...)
			continue
		}
		before, after := redis.NewTimeCmd(ctx, batchOpener), redis.NewTimeCmd(ctx, "TIME")
		p.cmds, clocks = append(append(append(p.cmds, before), batch...), after), append(clocks, before, after)
	}
	spaced := len(batches) > 1 && conn.roundTrip >= distantRoundTrip && !conn.noClock
	cpu := redis.NewStringCmd(ctx, "INFO", "cpu")
	if spaced && !p.cpu.unavailable {
		p.cmds = append(p.cmds, cpu)
	}

	conn.socket.space(spaced)
	start := time.Now()
	err := conn.Exec(ctx, p.cmds...)
	elapsed := time.Since(start)
	conn.socket.space(false)
	clear(p.cmds)
	if err != nil {
		return nil, err
	}

	beyondNetwork := max(elapsed-conn.roundTrip, 0)
	took := conn.readClocks(clocks, elapsed)
	if took == nil {
		took = slices.Repeat([]time.Duration{beyondNetwork / time.Duration(max(len(batches), 1))}, len(batches))
	}
	queued := beyondNetwork - sum(took) - max(queueTolerance, conn.roundTrip/2)
	if spaced {
		queued -= time.Duration(len(batches)) * batchSpacing
		if !p.cpu.discount(took, cpu) {
			queued = 0 // the link is what is slow
		}
	}
	p.charge(start, sum(took), queued)
	for i := range took {
		took[i] = max(took[i], time.Microsecond)
		p.longest = max(p.longest, took[i])
	}
	return took, nil
}

// readClocks returns the time between each pair of TIME replies, or nil if
// there are none.
func (c *Conn) readClocks(clocks []*redis.TimeCmd, elapsed time.Duration) []time.Duration {
	var spans []time.Duration
	for pair := range slices.Chunk(clocks, 2) {
		if err := cmp.Or(pair[0].Err(), pair[1].Err()); err != nil {
			c.noClock = !redis.HasErrorPrefix(err, "BUSY")
			return nil
		}
		spans = append(spans, min(max(pair[1].Val().Sub(pair[0].Val()), 0), elapsed)) // the clock may step
		c.clockOffset = time.Until(pair[1].Val()) + c.roundTrip/2
	}
	return spans
}

func sum(durations []time.Duration) (total time.Duration) {
	for _, d := range durations {
		total += d
	}
	return total
}

// charge sets the time of the next batch. A batch that had to queue behind
// other work shows a server in trouble, which is given a longer rest.
func (p *Pacer) charge(start time.Time, took, queued time.Duration) {
	p.busy += took
	if earliest := start.Add(-pauseSlack); p.due.Before(earliest) {
		p.due = earliest
	}
	p.due = p.due.Add(time.Duration(float64(took) / p.share))
	if queued > 0 {
		p.due = p.due.Add(queued + min(time.Duration(float64(queued)*(1/p.share-1)), longestBackoff))
	}
}

// Sleep waits for pause or until ctx ends, and returns ctx's error.
func Sleep(ctx context.Context, pause time.Duration) error {
	if pause > 0 {
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	return ctx.Err()
}
