package keyspace

import "sync"

// A CheapObserver does less with a key than it costs to move the key's record to
// another processor. [Walk] calls it where the key was read: on each source's own
// goroutine, but never on two at once. It must share no state with other observers.
type CheapObserver interface {
	Observer
	// Cheap may say no, to be treated as any other observer.
	Cheap() bool
}

// cheapObservers are shared by all shards of a walk.
type cheapObservers struct {
	turn sync.Mutex
	all  []Observer
}

func splitCheap(observers []Observer) (cheap *cheapObservers, others []Observer) {
	cheap = new(cheapObservers)
	for _, observer := range observers {
		if candidate, ok := observer.(CheapObserver); ok && candidate.Cheap() {
			cheap.all = append(cheap.all, observer)
		} else {
			others = append(others, observer)
		}
	}
	return cheap, others
}

func (c *cheapObservers) observe(keys []Key) {
	c.turn.Lock()
	defer c.turn.Unlock()
	for _, observer := range c.all {
		for i := range keys {
			observer.Observe(&keys[i])
		}
	}
}
