package keyspace

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
)

// Batches are large enough to hide the cost of taking turns, and small enough to
// stay in the processor's cache.
const (
	batchKeys      = 2048
	batchNameBytes = 256 << 10
	// A batch that is not handed over stays in the processor's first-level cache.
	keptBatchKeys = 128
	// A new record has room for a name of usualNameBytes. A longer one may get memory of its own.
	usualNameBytes = 512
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

	// keys and nameBytes say how much of batch is in use.
	batch           batch
	keys, nameBytes int
	observers       *observers
	// handOver returns with another batch in place. It is nil if there are only cheap observers.
	handOver func()
	// fullKeys is how many keys make a batch.
	fullKeys int
	// names and copies are nil where there is no other shard to compare with.
	names  *nameSketch
	copies *copyWatch
	// selective is false if no key needs a look from the filter or the sketch.
	selective bool
	// refuse ends the scan of a shard whose keys the filter cannot judge.
	refuse context.CancelCauseFunc
}

type batch struct {
	keys  []Key
	names []byte
	// overfull says that the last name was too long for names.
	overfull bool
	// beforePause says that the source handed it over to wait, or to end.
	beforePause bool
}

func (b *batch) empty() {
	b.keys = b.keys[:cap(b.keys)]
	if b.overfull {
		*b = batch{} // one giant name must not pin its memory
	}
}

// Emit passes on a copy of k if the filter keeps it, so the caller may reuse k
// and its name at once. It waits while the observers are behind.
func (s *Sink) Emit(k *Key) {
	record := s.Begin()
	name := append(record.Name, k.Name...) //nolint:gocritic // the record is overwritten next
	*record = *k
	record.Name, record.Shard = name, s.Shard
	s.Commit()
}

// Begin and [Sink.Commit] are [Sink.Emit] in two steps, for a source so fast that
// copying the record would slow it down. Begin returns a record that has only its
// shard, for the source to fill in. Its Name is empty, and is to be appended to.
// A record that is not committed is dropped by the next Begin.
func (s *Sink) Begin() *Key {
	if s.keys == len(s.batch.keys) || s.nameBytes+usualNameBytes > len(s.batch.names) {
		s.grow()
	}
	k := &s.batch.keys[s.keys]
	*k = Key{}
	k.Name, k.Shard = s.batch.names[s.nameBytes:s.nameBytes], s.Shard
	return k
}

// grow lets a batch start small, since most shards of a large cluster are. The
// keys already in it go on pointing at the old names.
func (s *Sink) grow() {
	if b := &s.batch; s.keys == len(b.keys) {
		b.keys = append(b.keys, make([]Key, max(batchKeys/64, 3*len(b.keys)))...)
	}
	if b, needed := &s.batch, s.nameBytes+usualNameBytes; needed > len(b.names) {
		b.names = make([]byte, min(4*needed, batchNameBytes+batchNameBytes/8))
	}
}

// Commit passes on the record from [Sink.Begin] if the filter keeps it.
func (s *Sink) Commit() {
	k, shard := &s.batch.keys[s.keys], s.Shard
	shard.Scanned++
	if s.selective && !s.keeps(k) {
		return
	}
	shard.Keys++
	if k.Known.Has(FieldBytes) {
		shard.Bytes += k.Bytes
	}
	k.Name = slices.Clip(k.Name)
	s.keys++
	s.nameBytes += len(k.Name)
	if s.keys == s.fullKeys || s.nameBytes >= batchNameBytes {
		s.passOn(false)
	}
}

func (s *Sink) keeps(k *Key) bool {
	if s.names != nil {
		s.names.add(k.DB, k.Name)
		// The first key brings the replication ID.
		if n := s.Shard.Scanned; n&(n-1) == 0 && (n == 1 || n >= firstComparison) {
			s.copies.report(s.Shard, s.names, false)
		}
	}
	if s.Filter.Idle > 0 && s.Shard.Kind == KindDump && !k.Known.Has(FieldIdle) {
		s.refuse(errNoIdleTimes) // a dump has them for all keys or for none
	}
	return s.Filter.Keeps(k)
}

var errNoIdleTimes = errors.New("--idle needs idle times, and a dump has them only if its server's maxmemory-policy was " +
	"allkeys-lru or volatile-lru: read the server itself, which knows them under any policy but LFU")

// Flush hands over the keys emitted so far. A slow source calls it before it
// waits, so that streamed rows appear when they are found.
func (s *Sink) Flush() {
	if s.keys > 0 {
		s.passOn(true)
	}
}

func (s *Sink) passOn(beforePause bool) {
	s.batch.keys = s.batch.keys[:s.keys]
	s.batch.overfull, s.batch.beforePause = s.nameBytes > len(s.batch.names), beforePause
	s.keys, s.nameBytes = 0, 0
	s.observers.showToCheap(s.batch.keys)
	if s.handOver == nil {
		s.batch.empty()
	} else {
		s.handOver()
	}
}

// fillFrom scans the source. A shard that the filter cannot judge counts as not read.
func (s *Sink) fillFrom(ctx context.Context, source Source) error {
	s.selective = s.names != nil || !reflect.ValueOf(*s.Filter).IsZero()
	s.fullKeys = batchKeys
	if s.handOver == nil {
		s.fullKeys = keptBatchKeys
	}
	ctx, s.refuse = context.WithCancelCause(ctx)
	defer s.refuse(nil)
	err := source.Scan(ctx, s)
	s.Flush()
	if errors.Is(context.Cause(ctx), errNoIdleTimes) {
		s.Shard.Scanned = s.Shard.Keys
		return errNoIdleTimes
	}
	return err
}
