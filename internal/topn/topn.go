// Package topn keeps the highest-ranking few of any number of items, in memory
// that depends only on how many are kept.
package topn

import "slices"

// List keeps the highest-ranking items that it was offered.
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
	if len(l.items) < l.size || l.size == 0 {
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
	switch {
	case len(l.items) < l.size:
		l.items = append(l.items, item)
		if len(l.items) == l.size {
			for i := l.size/2 - 1; i >= 0; i-- {
				l.sink(i)
			}
		}
	case l.Admits(&item):
		l.items[0] = item
		l.sink(0)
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

// Sorted returns a copy of the items, the highest-ranking first.
func (l *List[T]) Sorted() []T {
	sorted := slices.Clone(l.items)
	slices.SortFunc(sorted, func(a, b T) int { return l.compare(&b, &a) })
	return sorted
}
