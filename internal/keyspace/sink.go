package keyspace

import "sync/atomic"

// Batches are large enough to hide the cost of the hand-over between
// goroutines, and small enough to stay in the processor's cache.
const (
	batchKeys       = 1024
	batchNameBytes  = 64 << 10
	batchesPerShard = 4
)

// Progress counts work for a display on another goroutine to draw. The unit is
// the source's choice: bytes for files, keys for servers.
type Progress struct {
	Done atomic.Int64
	// Total stays 0 while unknown.
	Total atomic.Int64
}

// Sink takes the keys of one shard to the observers. It is for one goroutine.
type Sink struct {
	// Shard is for the source to fill in; its Index and Name are set.
	Shard *Shard
	// Needs is the union of what the observers and the filter need.
	Needs    Needs
	Filter   *Filter
	Progress *Progress

	batch  *batch
	free   chan *batch
	filled chan<- *batch
	names  *nameSketch
}

type batch struct {
	keys  []Key
	names []byte
	home  chan<- *batch
}

// Emit passes on a copy of k if the filter keeps it, so the caller may reuse k
// and its name at once. It waits while the observers are behind.
func (s *Sink) Emit(k *Key) {
	s.Shard.Scanned++
	if s.names != nil {
		s.names.add(k.DB, k.Name)
	}
	if !s.Filter.Keeps(k) {
		return
	}
	s.Shard.Keys++
	if k.Known.Has(FieldBytes) {
		s.Shard.Bytes += k.Bytes
	}

	b := s.batch
	start := len(b.names)
	b.names = append(b.names, k.Name...)
	b.keys = append(b.keys, *k)
	copied := &b.keys[len(b.keys)-1]
	copied.Name, copied.Shard = b.names[start:len(b.names):len(b.names)], s.Shard
	if len(b.keys) == batchKeys || len(b.names) >= batchNameBytes {
		s.Flush()
	}
}

// Flush hands over the keys emitted so far. A slow source calls it before it
// waits, so that streamed rows appear when they are found.
func (s *Sink) Flush() {
	if len(s.batch.keys) == 0 {
		return
	}
	s.filled <- s.batch
	s.batch = <-s.free
	s.batch.keys, s.batch.names = s.batch.keys[:0], s.batch.names[:0]
	if cap(s.batch.names) > 4*batchNameBytes {
		s.batch.names = nil // one giant name must not pin its memory
	}
}

func (s *Sink) open(filled chan<- *batch) {
	s.filled = filled
	s.free = make(chan *batch, batchesPerShard)
	s.batch = &batch{home: s.free}
	for range batchesPerShard - 1 {
		s.free <- &batch{home: s.free}
	}
}
