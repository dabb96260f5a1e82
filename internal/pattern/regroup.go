package pattern

import (
	"cmp"
	"slices"
)

// Regroup gives rows new patterns, sums those that have become alike, and sorts
// them by falling weight.
func Regroup[R any](rows []R, rename func(string) string, pattern func(*R) *string, add func(into, from *R), weight func(*R) int64) []R {
	merged := []R{}
	index := map[string]int{}
	for _, row := range rows {
		renamed := rename(*pattern(&row))
		if i, seen := index[renamed]; seen {
			add(&merged[i], &row)
			continue
		}
		*pattern(&row), index[renamed] = renamed, len(merged)
		merged = append(merged, row)
	}
	slices.SortStableFunc(merged, func(a, b R) int { return cmp.Compare(weight(&b), weight(&a)) })
	return merged
}
