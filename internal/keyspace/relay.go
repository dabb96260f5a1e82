package keyspace

import (
	"iter"
	"runtime"
	"sync"
	"time"
)

// A relay reads one shard on several processors without moving keys between them,
// which can cost more than all the work on a key. Each runner has a batch of its
// own. It takes a turn at the source to fill that, prepares it, and takes a turn
// at the observers. The source is a coroutine, so it runs where its caller does.
type relay struct {
	sink      *Sink
	observers *observers

	sourceTurn sync.Mutex
	// fill runs the source until it hands over the sink's batch, or ends.
	fill func() (struct{}, bool)
	// shown is closed when the batch that was filled last has been observed.
	shown chan struct{}
}

// runRelay returns when scan has ended and all its keys have been observed, in order.
func runRelay(runners int, sink *Sink, observers *observers, scan func()) {
	r := &relay{sink: sink, observers: observers, shown: make(chan struct{})}
	close(r.shown)
	var stop func()
	r.fill, stop = iter.Pull(func(yield func(struct{}) bool) {
		sink.handOver = func() { yield(struct{}{}) }
		scan()
	})
	defer stop()
	var all sync.WaitGroup
	for range runners {
		all.Go(r.run)
	}
	all.Wait()
}

func (r *relay) run() {
	own := new(batch)
	for {
		r.sourceTurn.Lock()
		r.sink.batch = *own
		_, more := r.fill()
		*own = r.sink.batch
		earlier, shown := r.shown, make(chan struct{})
		r.shown = shown
		r.sourceTurn.Unlock()
		if !more {
			return
		}

		show := r.observers.prepare(own)
		awaitClosely(earlier)
		show()
		close(shown)
		own.empty()
	}
}

// awaitClosely keeps looking for about as long as a batch takes, before it sleeps.
// Waking a thread takes nearly as long, and the observers would be idle meanwhile.
func awaitClosely(done <-chan struct{}) {
	const patience = 300 * time.Microsecond
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		select {
		case <-done:
			return
		default:
		}
	}
	<-done
}
