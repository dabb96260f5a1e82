package keyspace

import "sync"

// An Observer is one analysis of the key stream. [Walk] calls it from one
// goroutine at a time, however many shards are being read, so it needs no locks.
type Observer interface {
	Needs() Needs
	// Observe may keep neither k nor its name.
	Observe(k *Key)
}

// A Pauser is an [Observer] that wants to know when a source has no more keys
// for now, for instance to flush its output.
type Pauser interface {
	Pause()
}

// A Preparer is an [Observer] with work that depends on nothing but each key.
// [Walk] has that done for several batches at once, while earlier keys are observed.
type Preparer interface {
	// Prepare must touch no state that observing does. Walk calls its result in
	// place of Observe for each of the keys.
	Prepare(keys []Key) (observe func())
}

// A CheapObserver does less with a key than it costs to take turns with the source.
// [Walk] calls it as a part of reading. It must share no state with other observers.
type CheapObserver interface {
	Observer
	// ObserveBatch is called in place of Observe, with some keys of one shard.
	ObserveBatch(keys []Key)
}

// observers are shared by all shards of a walk.
type observers struct {
	cheap     []CheapObserver
	cheapTurn sync.Mutex

	others     []Observer
	othersTurn sync.Mutex
}

func sortObservers(all []Observer) *observers {
	o := new(observers)
	for _, observer := range all {
		if cheap, ok := observer.(CheapObserver); ok {
			o.cheap = append(o.cheap, cheap)
		} else {
			o.others = append(o.others, observer)
		}
	}
	return o
}

func (o *observers) showToCheap(keys []Key) {
	o.cheapTurn.Lock()
	defer o.cheapTurn.Unlock()
	for _, observer := range o.cheap {
		observer.ObserveBatch(keys)
	}
}

// prepare does what needs no turn, and returns the rest of showing a batch to the other observers.
func (o *observers) prepare(b *batch) (show func()) {
	prepared := make([]func(), len(o.others))
	for i, observer := range o.others {
		if preparer, ok := observer.(Preparer); ok {
			prepared[i] = preparer.Prepare(b.keys)
		}
	}
	return func() {
		o.othersTurn.Lock()
		defer o.othersTurn.Unlock()
		for i, observer := range o.others {
			if prepared[i] != nil {
				prepared[i]()
			} else {
				for k := range b.keys {
					observer.Observe(&b.keys[k])
				}
			}
			if pauser, ok := observer.(Pauser); ok && b.beforePause {
				pauser.Pause()
			}
		}
	}
}
