// Package bigkey explains what takes the memory.
//
// Start at [Top], which ranks keys and counts those over the limits. Like the
// other analyses here it observes a [keyspace.Walk] and then returns its result.
package bigkey

import (
	"container/heap"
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
	ranked ranking
	// listed holds the ranked keys of servers, since SCAN may repeat a key.
	listed map[keyIdentity]bool

	selected, over, tombstones amount
	byLengthOnly, unjudged     int64
}

type keyIdentity struct {
	db   int
	name string
}

// NewTop returns an observer that keeps the size largest keys.
func NewTop(size int, order Order, limits keyspace.Limits) *Top {
	return &Top{size: size, limits: limits, ranked: ranking{order: order}, listed: map[keyIdentity]bool{}}
}

// Needs implements [keyspace.Observer].
func (t *Top) Needs() keyspace.Needs {
	if t.ranked.order == ByLength {
		return keyspace.Needs{Every: keyspace.FieldsOfRow, CountLarge: true}
	}
	return keyspace.Needs{Every: keyspace.FieldBytes, Large: keyspace.FieldsOfRow, Limits: t.limits, Top: t.size}
}

// Observe implements [keyspace.Observer].
func (t *Top) Observe(k *keyspace.Key) {
	if t.outranksLast(k) && !t.admit(k) {
		return
	}
	t.selected.add(k)
	switch {
	case t.limits.OverSize(k):
		t.over.add(k)
	case t.limits.OverLength(k):
		t.over.add(k)
		t.byLengthOnly++
	case !t.limits.Within(k):
		t.unjudged++
	}
	if keyspace.IsTombstone(k.Name) {
		t.tombstones.add(k)
	}
}

func (t *Top) outranksLast(k *keyspace.Key) bool {
	if len(t.ranked.keys) < t.size {
		return true
	}
	return t.size > 0 && t.ranked.compare(k, &t.ranked.keys[0]) > 0
}

// admit ranks k in place of the last key, unless k is ranked already.
func (t *Top) admit(k *keyspace.Key) bool {
	if k.Shard.Kind == keyspace.KindServer {
		identity := keyIdentity{k.DB, string(k.Name)}
		if t.listed[identity] {
			return false
		}
		t.listed[identity] = true
	}
	if len(t.ranked.keys) < t.size {
		if t.ranked.keys = append(t.ranked.keys, k.Clone()); len(t.ranked.keys) == t.size {
			heap.Init(&t.ranked)
		}
		return true
	}
	last := &t.ranked.keys[0]
	delete(t.listed, keyIdentity{last.DB, string(last.Name)})
	*last, last.Name = *k, last.Name[:0]
	last.Name = append(last.Name, k.Name...)
	heap.Fix(&t.ranked, 0)
	return true
}

// Result ends the observation. Scale extrapolates the totals of a sample.
func (t *Top) Result(scale float64) *Largest {
	slices.SortFunc(t.ranked.keys, func(a, b keyspace.Key) int { return t.ranked.compare(&b, &a) })
	result := &Largest{
		Keys:       make([]keyspace.Row, len(t.ranked.keys)),
		SortedBy:   t.ranked.order,
		Limits:     t.limits,
		Selected:   t.selected.scaled(scale),
		Tombstones: t.tombstones.scaled(scale),
		OverLimits: OverLimits{
			Amount:       t.over.scaled(scale),
			ByLengthOnly: extrapolate(t.byLengthOnly, scale),
			Unjudged:     extrapolate(t.unjudged, scale),
		},
	}
	for i, k := range t.ranked.keys {
		result.Keys[i] = keyspace.Row{Key: k, Big: t.limits.Over(&k)}
	}
	if t.selected.keys > 0 && t.selected.unsized == t.selected.keys {
		result.SortedBy = ByLength
	}
	return result
}

// ranking is a heap of fixed size with the lowest-ranking key first.
type ranking struct {
	// Interface is nil: heap.Init and heap.Fix never push or pop.
	heap.Interface
	order Order
	keys  []keyspace.Key
}

func (r *ranking) Len() int           { return len(r.keys) }
func (r *ranking) Less(i, j int) bool { return r.compare(&r.keys[i], &r.keys[j]) < 0 }
func (r *ranking) Swap(i, j int)      { r.keys[i], r.keys[j] = r.keys[j], r.keys[i] }

// compare is positive if a ranks above b.
func (r *ranking) compare(a, b *keyspace.Key) int {
	if r.order == ByLength {
		return keyspace.CompareLengths(a, b)
	}
	return keyspace.CompareSizes(a, b)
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
