package keyspace

import "sync"

// A CheapObserver does less with a key than it costs to move the key's record to
// another processor. [Walk] calls it where the key was read: on each source's own
// goroutine, but never on two at once. It must share no state with other observers.
type CheapObserver interface {
	Observer
	// ObserveBatch is called in place of Observe, with some keys of one shard.
	ObserveBatch(keys []Key)
}

// cheapObservers are shared by all shards of a walk.
type cheapObservers struct {
	turn sync.Mutex
	all  []CheapObserver
}

func splitCheap(observers []Observer) (cheap *cheapObservers, others []Observer) {
	cheap = new(cheapObservers)
	for _, observer := range observers {
		if candidate, ok := observer.(CheapObserver); ok {
			cheap.all = append(cheap.all, candidate)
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
		observer.ObserveBatch(keys)
	}
}
