package topn

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestListIsTheHeadOfTheSortedItems(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, items := rapid.IntRange(0, 12).Draw(t, "size"), rapid.SliceOf(rapid.IntRange(0, 30)).Draw(t, "items")
		list := New(size, func(a, b *int) int { return cmp.Compare(*a, *b) })
		for _, item := range items {
			list.Add(item)
		}
		slices.Sort(items)
		slices.Reverse(items)
		want := items[:min(size, len(items))]
		if got := list.Sorted(); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if last, isFull := list.Last(), size > 0 && len(want) == size; isFull != (last != nil) || isFull && *last != want[size-1] {
			t.Fatalf("the last of %v is %v", want, last)
		}
	})
}

func TestVoteEndsWithTheMajority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var vote Vote
		var leader uint64
		var weights [4]int64
		for _, candidate := range rapid.SliceOf(rapid.Uint64Range(1, 3)).Draw(t, "candidates") {
			weight := rapid.Int64Range(1, 50).Draw(t, "weight")
			weights[candidate] += weight
			if _, newly := vote.Cast(candidate, weight); newly {
				leader = candidate
			}
		}
		for candidate, weight := range weights {
			if 2*weight > weights[1]+weights[2]+weights[3] && uint64(candidate) != leader {
				t.Fatalf("%d leads, with the weights %v", leader, weights)
			}
		}
	})
}
