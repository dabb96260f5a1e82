package keydesign

import (
	"slices"

	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// Keys hold much of the memory from this share of all keys, and this size, up.
const (
	largeShare = 0.2
	largeBytes = 1 << 20
	holdMuch   = " 20% of all keys' memory and at least 1 MiB."
)

// comparesSizes reports whether shares of all keys mean anything, and skips the rule if not.
func (j *judge) comparesSizes(id checkID) bool {
	if j.config.Filtered {
		j.skipped[id] = "needs all keys, and only some were selected"
	}
	return !j.config.Filtered
}

func (j *judge) isMuch(bytes int64) bool {
	return float64(bytes)*j.summary.Scale() >= largeBytes && float64(bytes) >= largeShare*float64(j.bytes)
}

// addHolding is add for keys whose size is the problem.
func (j *judge) addHolding(id checkID, row *pattern.Row, keys *sample, message string) *rule.Finding {
	f := j.add(id, row, keys, message)
	f.Bytes = keys.bytes
	return f
}

// heldKeys are keys of one framework that hold memory for one reason.
type heldKeys struct {
	count, bytes int64
	rows         []*pattern.Row
	// heaviest is the row that has most of the bytes, and owner is its owner.
	heaviest      *pattern.Row
	heaviestBytes int64
	owner         pattern.Owner
}

type byFramework []*heldKeys

// add counts so many bytes of a row, and returns the framework's sum.
func (b *byFramework) add(owner pattern.Owner, row *pattern.Row, bytes int64) *heldKeys {
	i := slices.IndexFunc(*b, func(held *heldKeys) bool { return held.owner.Framework == owner.Framework })
	if i < 0 {
		i, *b = len(*b), append(*b, new(heldKeys))
	}
	held := (*b)[i]
	held.bytes += bytes
	held.rows = append(held.rows, row)
	if held.heaviest == nil || bytes > held.heaviestBytes {
		held.heaviest, held.heaviestBytes, held.owner = row, bytes, owner
	}
	return held
}

func (j *judge) addHeld(id checkID, held *heldKeys, message string) *rule.Finding {
	for _, row := range held.rows {
		j.explained[row] = true
	}
	keys := j.families.Of(held.heaviest).members()
	keys.count, keys.bytes = held.count, held.bytes
	f := j.addHolding(id, held.heaviest, &keys, message)
	f.Subject = held.owner.Framework
	return f
}
