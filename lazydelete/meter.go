package lazydelete

import (
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
)

// meter moves the progress bar. That counts a unit for each key, and one more for
// each element of a key that is taken apart, so that it moves within a large key
// too. The elements count twice if they are saved first.
type meter struct {
	progress *keyspace.Progress
	// shown is how many elements of the current key have been counted.
	shown int64
}

// elementsOfWork is how many elements of t the bar counts in one pass over it.
func elementsOfWork(t *journal.Target) int64 {
	if elementsMatter(t) {
		return t.Elements()
	}
	return 0
}

// showElements moves the bar within the current key.
func (m *meter) showElements(t *journal.Target, n int64) {
	n = min(n, elementsOfWork(t)-m.shown)
	m.shown += n
	m.progress.Done.Add(n)
}

// endSaving moves the bar to the end of the first pass over a key.
func (m *meter) endSaving(t *journal.Target) {
	m.progress.Done.Add(elementsOfWork(t) - m.shown)
	m.shown = 0
}

// showKey moves the bar to the end of a key.
func (m *meter) showKey(t *journal.Target) {
	m.progress.Done.Add(1 + elementsOfWork(t) - m.shown)
	m.shown = 0
}

// counting returns a sink that moves the bar while t is saved.
func (m *meter) counting(sink value.Sink, t *journal.Target) value.Sink {
	return meteredSink{sink, m, t}
}

type meteredSink struct {
	value.Sink
	meter *meter
	key   *journal.Target
}

func (m meteredSink) Element(e *value.Element) error {
	m.meter.showElements(m.key, 1)
	return m.Sink.Element(e)
}

func (m meteredSink) Entry(e *value.Entry) error {
	m.meter.showElements(m.key, 1)
	return m.Sink.Entry(e)
}
