package lazydelete

import "redisops/internal/value"

// The progress bar counts a unit for each key, and one more for each element of
// a key that is taken apart, so that it moves within a large key too.

func (t *target) work() int64 {
	if t.action.drains() || t.action.inPlace() {
		return 1 + t.elements()
	}
	return 1
}

// showElements moves the bar within the current key.
func (r *run) showElements(t *target, n int64) {
	n = min(n, t.work()-1-r.shown)
	r.shown += n
	r.options.Progress.Done.Add(n)
}

// showDone moves the bar to the end of a batch.
func (r *run) showDone(batch []target) {
	work := -r.shown
	for i := range batch {
		work += batch[i].work()
	}
	r.shown = 0
	r.options.Progress.Done.Add(work)
}

// meteredSink moves the bar while a large key is saved.
type meteredSink struct {
	value.Sink
	run *run
	key *target
}

func (m meteredSink) Element(e *value.Element) error {
	m.run.showElements(m.key, 1)
	return m.Sink.Element(e)
}

func (m meteredSink) Entry(e *value.Entry) error {
	m.run.showElements(m.key, 1)
	return m.Sink.Entry(e)
}
