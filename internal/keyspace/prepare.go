package keyspace

// A Preparer is an [Observer] with work that depends on nothing but each key.
// [Walk] has that done on another goroutine, while earlier keys are observed.
type Preparer interface {
	// Prepare must touch no state that observing does. Walk calls its result in
	// place of Observe for each of the keys.
	Prepare(keys []Key) (observe func())
}

// preparedBatch holds the result of Prepare for each observer; nil if it has none.
type preparedBatch struct {
	batch
	observe []func()
}

// prepare is the stage between the sources and the observers.
func prepare(filled <-chan batch, observers []Observer) <-chan preparedBatch {
	prepared := make(chan preparedBatch, cap(filled))
	go func() {
		defer close(prepared)
		for b := range filled {
			observe := make([]func(), len(observers))
			for i, observer := range observers {
				if preparer, ok := observer.(Preparer); ok {
					observe[i] = preparer.Prepare(b.keys)
				}
			}
			prepared <- preparedBatch{b, observe}
		}
	}()
	return prepared
}
