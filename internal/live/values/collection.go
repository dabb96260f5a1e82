package values

import (
	"context"
	"hash/maphash"
	"math/bits"
	"slices"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

func (k *keyRead) readString(ctx context.Context) error {
	if err := k.checkServerTakes(ctx, "the string", k.length, bulkLimit); err != nil {
		return err
	}
	if k.length > 0 {
		return k.readRanked(ctx)
	}
	cmd, err := k.ask(ctx, "TYPE", k.name) // STRLEN says 0 for a missing key too
	if err == nil && cmd.Val() != "string" {
		return ErrKeyGone
	}
	return err
}

// readRanked reads a string, list or sorted set by position. A sample is runs
// of elements spread evenly from the first to the last.
func (k *keyRead) readRanked(ctx context.Context) error {
	p := k.first
	for at, pages := int64(0), 1; ; pages++ {
		if err := k.pass(ctx, p); err != nil {
			return err
		}
		n, _ := p.size()
		if at += n; n == 0 || at >= k.length {
			return k.checkCount(ctx, pages)
		}
		if k.mustSample() {
			at = k.skipAhead(at, n)
		}
		var err error
		if p, err = k.fetch(ctx, k.atIndex(at)); err != nil {
			return err
		}
	}
}

// skipAhead returns where the next run of a sample starts, after one of n elements.
func (k *keyRead) skipAhead(at, n int64) int64 {
	next := k.count
	if k.key.Type == keyspace.TypeString {
		next = k.budget().page
	}
	gap := float64(n) * (float64(k.length)/float64(k.sampleSize()) - 1)
	to := max(at, min(at+int64(gap), k.length-next))
	if to > at {
		k.sampled = "spread evenly from the first to the last"
	}
	return to
}

const (
	// scanPasses allows for a cursor that a failover or a slot migration carried
	// to another process, where it means something else.
	scanPasses = 3
	// reclaimWait lets a server's expiry cycle remove the fields that HLEN still
	// counts and HSCAN no longer shows.
	reclaimWait = 250 * time.Millisecond
	// recentNames is how many a mere look remembers: SCAN's repeats come close together.
	recentNames = 1 << 17
)

// readScanned reads a hash or a set. SCAN's order is that of a hash function,
// so its start is a fair sample.
func (k *keyRead) readScanned(ctx context.Context) error {
	if err := k.applyExpiries(ctx, k.first); err != nil {
		return err
	}
	if k.first.last && int64(len(k.first.elements)) == k.length {
		return k.pass(ctx, k.first)
	}
	expected := k.length
	if !k.strict {
		expected = min(expected, recentNames)
	}
	seen := newSeenNames(expected)
	for p, pass := k.first, 1; ; pass++ {
		if err := k.scanFrom(ctx, p, seen); err != nil || !k.strict {
			return err
		}
		now, err := k.currentLength(ctx)
		if err != nil {
			return err
		}
		// Only fields that expire can make a key shrink when nobody writes to it.
		mayShrink := k.mayHaveFieldTTLs()
		switch {
		case now == 0:
			return ErrKeyGone
		case now <= k.read && k.read <= k.length && (mayShrink || now == k.length):
			return nil
		case k.read > k.length || pass == scanPasses:
			return k.changed(now)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reclaimWait):
		}
		if p, err = k.fetch(ctx, k.start()); err != nil {
			return err
		}
	}
}

// scanFrom passes on the new elements of p and of the pages after it.
func (k *keyRead) scanFrom(ctx context.Context, p *valuePage, seen *seenNames) error {
	for {
		if !k.strict && seen.used >= recentNames {
			seen.forget()
		}
		p.elements = slices.DeleteFunc(p.elements, func(e value.Element) bool { return !seen.add(e.Name) })
		if err := k.pass(ctx, p); err != nil || p.last {
			return err
		}
		if k.read > 0 && k.mustSample() && k.read >= k.sampleSize() {
			k.sampled = "the first that a scan returned, in random order"
			return nil
		}
		var err error
		if p, err = k.fetch(ctx, k.atCursor(p.cursor)); err != nil {
			return err
		}
	}
}

// seenNames is a set of 64-bit hashes, in a quarter of a map's memory. Should
// two names share a hash, the count comes out short and the reading fails.
type seenNames struct {
	seed  maphash.Seed
	slots []uint64
	used  int
}

func newSeenNames(expected int64) *seenNames {
	return &seenNames{seed: maphash.MakeSeed(), slots: make([]uint64, expected+expected/4+16)}
}

func (s *seenNames) forget() {
	clear(s.slots)
	s.used = 0
}

// add reports whether name is new.
func (s *seenNames) add(name []byte) bool {
	if s.used > len(s.slots)/8*7 {
		old := s.slots
		s.slots, s.used = make([]uint64, 2*len(old)), 0
		for _, hash := range old {
			if hash != 0 {
				s.insert(hash)
			}
		}
	}
	return s.insert(max(maphash.Bytes(s.seed, name), 1))
}

func (s *seenNames) insert(hash uint64) bool {
	size := uint64(len(s.slots))
	at, _ := bits.Mul64(hash, size)
	for ; s.slots[at] != 0; at = (at + 1) % size {
		if s.slots[at] == hash {
			return false
		}
	}
	s.slots[at] = hash
	s.used++
	return true
}
