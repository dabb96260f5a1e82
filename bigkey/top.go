// Package bigkey explains what takes the memory.
//
// Start at [Top], which ranks keys and counts those over the limits. Like the
// other analyses here it observes a [keyspace.Walk] and then returns its result.
package bigkey

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"redisops/internal/keyspace"
)

// Order is what keys are ranked by.
type Order string

// The orders.
const (
	ByBytes  Order = "bytes"
	ByLength Order = "length"
)

// Largest is the list of the largest keys, and the count of all that are over
// the limits.
type Largest struct {
	// Keys are the largest first.
	Keys     []keyspace.Row  `json:"keys"`
	SortedBy Order           `json:"sorted_by"`
	Limits   keyspace.Limits `json:"limits"`
	// Selected is every key that passed the filters.
	Selected   keyspace.Amount `json:"selected"`
	OverLimits OverLimits      `json:"over_limits"`
	// Tombstones are what an unfinished `delete` left behind.
	Tombstones keyspace.Amount `json:"tombstones"`
	// Shortened says that Keys are fewer than were asked for, because their names are very long.
	Shortened bool `json:"shortened,omitempty"`
}

// OverLimits counts the bigkeys, listed or not.
type OverLimits struct {
	keyspace.Amount
	// ByLengthOnly have too many elements but not too many bytes.
	ByLengthOnly int64 `json:"by_length_only"`
	// Unjudged counts keys that may be over a limit, for all that could be learned.
	Unjudged int64 `json:"unjudged,omitempty"`
}

// Top finds the largest keys, in memory proportional to their number.
type Top struct {
	size   int
	limits keyspace.Limits
	order  Order
	ranked *ranking
	// contenders is scratch space for the indexes of a batch's keys.
	contenders []int

	selected, over, tombstones amount
	byLengthOnly, unjudged     int64
}

// NewTop returns an observer that keeps the size largest keys.
func NewTop(size int, order Order, limits keyspace.Limits) *Top {
	compare := keyspace.CompareSizes
	if order == ByLength {
		compare = keyspace.CompareLengths
	}
	return &Top{size: size, limits: limits, order: order, ranked: newRanking(size, compare)}
}

// Needs implements [keyspace.Observer].
func (t *Top) Needs() keyspace.Needs {
	if t.order == ByLength {
		return keyspace.Needs{Every: keyspace.FieldsOfRow, CountLarge: true}
	}
	return keyspace.Needs{Every: keyspace.FieldBytes, Large: keyspace.FieldsOfRow, Limits: t.limits, Top: t.size}
}

// Observe implements [keyspace.Observer].
func (t *Top) Observe(k *keyspace.Key) {
	if repeated := t.ranked.offer(k); !repeated {
		t.count(k)
	}
}

// ObserveBatch implements [keyspace.CheapObserver]. A dump repeats no key and sizes
// all, so its keys can be counted first, and only the large enough ones ranked.
func (t *Top) ObserveBatch(keys []keyspace.Key) {
	last := t.ranked.keys.Last()
	if last == nil || t.order != ByBytes || !last.Known.Has(keyspace.FieldBytes) || keys[0].Shard.Kind != keyspace.KindDump {
		for i := range keys {
			t.Observe(&keys[i])
		}
		return
	}
	// Often a large share of the keys tie with the last, at random. Noting them
	// without a branch spares the processor a wrong guess at each.
	t.contenders = slices.Grow(t.contenders[:0], len(keys))
	contenders, found, least := t.contenders[:len(keys)], 0, last.Bytes
	for i := range keys {
		k := &keys[i]
		if t.limits.FarWithin(k) && !keyspace.IsTombstone(k.Name) {
			t.selected.add(k)
		} else {
			t.count(k)
		}
		contenders[found] = i
		found += int(uint64(least-1-k.Bytes) >> 63)
	}
	for _, i := range contenders[:found] {
		k := &keys[i]
		if last == nil || k.Bytes > last.Bytes || !startsAfter(k.Name, last.Name) && bytes.Compare(k.Name, last.Name) <= 0 {
			t.ranked.offer(k)
			last = t.ranked.keys.Last()
		}
	}
}

// startsAfter compares the first eight bytes, which mostly spares a call.
func startsAfter(a, b []byte) bool {
	return len(a) >= 8 && len(b) >= 8 && binary.BigEndian.Uint64(a) > binary.BigEndian.Uint64(b)
}

func (t *Top) count(k *keyspace.Key) {
	t.selected.add(k)
	switch {
	case t.limits.Within(k):
	case t.limits.OverSize(k):
		t.over.add(k)
	case t.limits.OverLength(k):
		t.over.add(k)
		t.byLengthOnly++
	default:
		t.unjudged++
	}
	if keyspace.IsTombstone(k.Name) {
		t.tombstones.add(k)
	}
}

// Result ends the observation. Scale extrapolates the totals of a sample.
func (t *Top) Result(scale float64) *Largest {
	result := &Largest{
		Keys:       t.ranked.rows(&t.limits),
		SortedBy:   t.order,
		Limits:     t.limits,
		Selected:   t.selected.scaled(scale),
		Tombstones: t.tombstones.scaled(scale),
		OverLimits: OverLimits{
			Amount:       t.over.scaled(scale),
			ByLengthOnly: extrapolate(t.byLengthOnly, scale),
			Unjudged:     extrapolate(t.unjudged, scale),
		},
	}
	result.Shortened = t.ranked.overBudget != nil && len(result.Keys) < t.size
	if t.selected.keys > 0 && t.selected.unsized == t.selected.keys {
		result.SortedBy = ByLength
	}
	return result
}

// amount sums keys and remembers how far the sum can be trusted.
type amount struct {
	keys, bytes, unsized int64
	estimated            bool
}

func (a *amount) add(k *keyspace.Key) {
	a.keys++
	if !k.Known.Has(keyspace.FieldBytes) {
		a.unsized++
		return
	}
	a.bytes += k.Bytes
	a.estimated = a.estimated || k.Estimated
}

func (a *amount) scaled(scale float64) keyspace.Amount {
	result := keyspace.Amount{Keys: extrapolate(a.keys, scale), Estimated: a.estimated || scale != 1}
	if a.unsized == 0 {
		result.Bytes = new(extrapolate(a.bytes, scale))
	}
	return result
}

func extrapolate(n int64, scale float64) int64 { return int64(math.Round(float64(n) * scale)) }
