package bigkey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// listpackSavings has one saving for each pair of limits, such as those of hashes,
// that is worth raising.
func (t *savingsTally) listpackSavings() (savings []Saving) {
	type limits struct {
		kind keyspace.Type
		into keyspace.Encoding
	}
	groups := map[limits][]compactionTally{}
	for _, c := range t.compactions {
		if c.kind != keyspace.TypeString {
			group := limits{c.kind, c.needs.Into}
			groups[group] = append(groups[group], c)
		}
	}
	for _, group := range groups {
		if raised := lowestGoodLimits(group); raised.pays() {
			savings = append(savings, raised.asSaving())
		}
	}
	return savings
}

// lowestGoodLimits finds the limits that give most of what any would save, since
// higher ones make commands slower. The result sums every key that they would pack.
func lowestGoodLimits(group []compactionTally) compactionTally {
	const mostOfIt = 0.9
	var choices []compactionTally
	for _, forEntries := range group {
		for _, forLength := range group {
			choice := compactionTally{kind: forEntries.kind, needs: forEntries.needs}
			choice.needs.LengthBits = forLength.needs.LengthBits
			for _, c := range group {
				if c.needs.EntriesBits <= choice.needs.EntriesBits && c.needs.LengthBits <= choice.needs.LengthBits {
					choice.absorb(c)
				}
			}
			choices = append(choices, choice)
		}
	}
	best := slices.MaxFunc(choices, func(a, b compactionTally) int { return cmp.Compare(a.saved, b.saved) })
	choices = slices.DeleteFunc(choices, func(c compactionTally) bool { return best.saved > 0 && float64(c.saved) < mostOfIt*float64(best.saved) })
	return slices.MinFunc(choices, func(a, b compactionTally) int {
		return cmp.Or(cmp.Compare(a.needs.EntriesBits, b.needs.EntriesBits), cmp.Compare(a.needs.LengthBits, b.needs.LengthBits))
	})
}

func (c *compactionTally) asSaving() Saving {
	s := Saving{Kind: SavingListpack, Bytes: c.saved, Keys: c.keys, Settings: map[string]int64{}}
	var lines []string
	raise := func(name string, bits uint8) {
		if bits > 0 {
			s.Settings[name] = 1 << bits
			lines = append(lines, fmt.Sprintf("%s %d", name, s.Settings[name]))
		}
	}
	entries, length := memmodel.LimitNames(c.kind, c.needs.Into)
	raise(entries, c.needs.EntriesBits)
	raise(length, c.needs.LengthBits)
	s.Change = "set " + strings.Join(lines, " and ")
	s.How = fmt.Sprintf("Put `%s` in the configuration of the primary and of its replicas. Keys that exist shrink only when they "+
		"are loaded again, as at a restart. Commands on them take more CPU time, so try it on a copy first.", strings.Join(lines, "` and `"))
	return s
}
