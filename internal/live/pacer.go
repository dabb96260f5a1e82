package live

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// DefaultMaxLoad is in percent of a server's main thread.
	DefaultMaxLoad = 30
	// batchTarget is how long one batch should hold the server.
	batchTarget = 1200 * time.Microsecond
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
	busy  time.Duration
	cmds  []redis.Cmder
}

// NewPacer allows maxLoad percent, from 1 to 100.
func NewPacer(maxLoad int) *Pacer {
	return &Pacer{share: float64(min(max(maxLoad, 1), 100)) / 100}
}

// Busy is the server time that all batches so far have taken.
func (p *Pacer) Busy() time.Duration { return p.busy }

// Wait returns when the server has rested enough, or with ctx's error.
// [Pacer.Exec] calls it; call it first to stop between batches, never inside one.
func (p *Pacer) Wait(ctx context.Context) error {
	return sleep(ctx, time.Until(p.due))
}

// Exec waits for its turn, runs the commands like [Conn.Exec], and returns how
// long they held the server.
//
// That time is read from the server's clock, with a TIME at each end of the
// batch, so the network has no part in it. Where TIME is refused it is the
// time of the exchange less the connection's shortest round trip.
func (p *Pacer) Exec(ctx context.Context, conn *Conn, cmds ...redis.Cmder) (time.Duration, error) {
	if err := p.Wait(ctx); err != nil {
		return 0, err
	}
	before, after := redis.NewTimeCmd(ctx, "TIME"), redis.NewTimeCmd(ctx, "TIME")
	if !conn.noClock {
		p.cmds = append(append(append(p.cmds[:0], before), cmds...), after)
		cmds = p.cmds
	}
	start := time.Now()
	err := conn.Exec(ctx, cmds...)
	clear(p.cmds)
	if err != nil {
		return 0, err
	}
	elapsed := time.Since(start)

	beyondNetwork := max(elapsed-conn.roundTrip, time.Microsecond)
	took := beyondNetwork
	if conn.noClock = conn.noClock || before.Err() != nil || after.Err() != nil; !conn.noClock {
		took = min(max(after.Val().Sub(before.Val()), time.Microsecond), elapsed) // the clock may step
	}
	p.charge(start, took, beyondNetwork-took-max(queueTolerance, conn.roundTrip/2))
	return took, nil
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

func sleep(ctx context.Context, pause time.Duration) error {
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

// BatchSize finds how many items make a batch that holds the server for 1-2 ms.
type BatchSize struct{ size, most int }

// NewBatchSize starts at first, which should be small because nothing is known
// yet about the items' weight, and never exceeds most.
func NewBatchSize(first, most int) *BatchSize {
	return &BatchSize{size: min(first, most), most: most}
}

// Next is the size for the next batch, at least 1.
func (b *BatchSize) Next() int { return b.size }

// Observe learns from a batch of n items. The size falls at once to what would
// have fitted, and at most doubles.
func (b *BatchSize) Observe(n int, took time.Duration) {
	if n == 0 {
		return
	}
	fits := int(min(float64(n)*float64(batchTarget)/float64(max(took, 1)), float64(b.most)))
	if took <= batchTarget {
		// A short batch is mostly overhead, and no reason to shrink.
		fits = max(min(fits, 2*n), b.size)
	}
	b.size = max(1, min(fits, 2*b.size))
}
