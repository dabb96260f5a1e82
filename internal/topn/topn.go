// Package topn keeps the highest-ranking few of any number of items, in memory
// that depends only on how many are kept.
package topn

import (
	"slices"
	"sort"
)

// List keeps the highest-ranking items that it was offered. A nil list may be read.
type List[T any] struct {
	size    int
	compare func(a, b *T) int
	// items become a heap, with the lowest-ranking first, once there are size of them.
	items []T
}

// New returns a list of at most size items. Compare is positive if a ranks above
// b. A full list refuses an item that only ties with its last.
func New[T any](size int, compare func(a, b *T) int) *List[T] {
	return &List[T]{size: size, compare: compare}
}

// Last returns the item that the next one must outrank, or nil if there is none:
// while the list has room, or if its size is 0.
func (l *List[T]) Last() *T {
	if l == nil || len(l.items) < l.size || l.size == 0 {
		return nil
	}
	return &l.items[0]
}

// Admits reports whether Add would keep the item. Ask it first where an item is
// costly to copy.
func (l *List[T]) Admits(item *T) bool {
	return len(l.items) < l.size || l.size > 0 && l.compare(item, &l.items[0]) > 0
}

// Add keeps the item if the list has room, or else in place of a lower last one.
func (l *List[T]) Add(item T) {
	// The item is compared from a spare place in the list. A pointer to the argument would make each call allocate.
	l.items = append(l.items, item)
	switch {
	case len(l.items) == l.size:
		for i := l.size/2 - 1; i >= 0; i-- {
			l.sink(i)
		}
	case len(l.items) > l.size:
		spare := &l.items[l.size]
		l.items = l.items[:l.size]
		if l.Admits(spare) {
			l.items[0] = *spare
			l.sink(0)
		}
	}
}

// sink moves an item down the heap until nothing below it ranks lower.
func (l *List[T]) sink(at int) {
	for {
		lowest := at
		for child := 2*at + 1; child <= 2*at+2 && child < len(l.items); child++ {
			if l.compare(&l.items[child], &l.items[lowest]) < 0 {
				lowest = child
			}
		}
		if lowest == at {
			return
		}
		l.items[at], l.items[lowest] = l.items[lowest], l.items[at]
		at = lowest
	}
}

// Items returns the list's own items, in no order.
func (l *List[T]) Items() []T {
	if l == nil {
		return nil
	}
	return l.items
}

// Sorted returns a copy of the items, the highest-ranking first.
func (l *List[T]) Sorted() []T {
	sorted := slices.Clone(l.Items())
	sort.Slice(sorted, func(i, j int) bool { return l.compare(&sorted[i], &sorted[j]) > 0 })
	return sorted
}

// Vote finds, in fixed space, the candidate with most of the weight if there is
// one (Boyer and Moore). One that far outweighs the rest leads early, and stays.
type Vote struct {
	leader uint64
	lead   int64
}

// Cast gives weight to a candidate. It says whether that one now leads, and whether
// it has only just begun to.
func (v *Vote) Cast(candidate uint64, weight int64) (leads, newly bool) {
	switch {
	case v.leader == candidate:
		v.lead += weight
		return true, false
	case v.lead >= weight:
		v.lead -= weight
		return false, false
	}
	v.leader, v.lead = candidate, weight-v.lead
	return true, true
}
