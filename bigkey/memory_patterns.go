package bigkey

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/report"
)

// maxExample bounds the name that each pattern keeps, in bytes.
const maxExample = 1024

func (m *Memory) patternRows(total report.Amount, scale float64) []report.PatternRow {
	mined := m.miner.Rows()
	rows := []report.PatternRow{}
	parts := scaler{scale: scale}
	hasOther := slices.ContainsFunc(mined, func(row pattern.Row) bool { return row.Pattern == nil })
	var other patternTally
	for i := range mined {
		row, tally := &mined[i], m.patterns.Of(&mined[i])
		if row.Pattern == nil || hasOther && m.miner.Capped() && row.Declared < 0 && tally.isNoise(total, scale) {
			other.merge(tally)
		} else {
			rows = append(rows, tally.row(row, parts.next(tally.amount), total))
		}
	}
	if hasOther {
		rows = append(rows, other.row(&pattern.Row{Text: pattern.Other, Declared: -1}, parts.next(other.amount), total))
	}
	slices.SortFunc(rows, func(a, b report.PatternRow) int {
		switch {
		case a.Other:
			return 1
		case b.Other:
			return -1
		}
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), strings.Compare(a.Pattern, b.Pattern))
	})
	return rows
}

// patternTally sums the keys of one pattern.
type patternTally struct {
	amount
	types             [keyspace.TypeCount]int64
	noTTL, unknownTTL int64
	largest           int64
	// example is the largest key with a name short enough to keep, and the first
	// by name among equals, so that it does not depend on the order of reading.
	example      []byte
	exampleBytes int64
}

func (t *patternTally) add(k *keyspace.Key) {
	t.amount.add(k)
	t.types[knownType(k)]++
	if !k.Known.Has(keyspace.FieldExpiry) {
		t.unknownTTL++
	} else if !k.Expires {
		t.noTTL++
	}
	size := knownBytes(k)
	t.largest = max(t.largest, size)
	if size >= t.exampleBytes && len(k.Name) <= maxExample {
		t.offerExample(k.Name, size)
	}
}

func (t *patternTally) offerExample(name []byte, size int64) {
	if t.example == nil || size > t.exampleBytes || size == t.exampleBytes && bytes.Compare(name, t.example) < 0 {
		if t.example == nil {
			t.example = []byte{} // the empty name is an example too
		}
		t.example, t.exampleBytes = append(t.example[:0], name...), size
	}
}

func (t *patternTally) merge(from *patternTally) {
	t.amount.merge(from.amount)
	for i, keys := range from.types {
		t.types[i] += keys
	}
	t.noTTL += from.noTTL
	t.unknownTTL += from.unknownTTL
	t.largest = max(t.largest, from.largest)
	if from.example != nil {
		t.offerExample(from.example, from.exampleBytes)
	}
}

// isNoise reports whether, among names that share no pattern, the row is only one
// of those that the miner happened to be holding at the end.
func (t *patternTally) isNoise(total report.Amount, scale float64) bool {
	const fewKeys, smallShare = 10, 1e-4
	return t.keys < fewKeys && t.largest < 10<<10 && total.Keys > pattern.MaxRows && float64(t.keys)*scale < smallShare*float64(total.Keys)
}

// row describes the tally. Scaled is its amount in the whole deployment.
func (t *patternTally) row(mined *pattern.Row, scaled, total report.Amount) report.PatternRow {
	row := report.PatternRow{
		Pattern: mined.Text, Amount: scaled, Share: scaled.ShareOf(total), Types: map[string]int64{},
		Framework: mined.Owner.Framework, Role: string(mined.Owner.Role), Declared: mined.Declared >= 0, Other: mined.Pattern == nil,
	}
	scale := float64(scaled.Keys) / float64(t.keys)
	types := scaler{scale: scale}
	for i, keys := range t.types {
		if keys > 0 {
			row.Types[keyspace.Type(i).String()] = types.next(amount{keys: keys}).Keys
		}
	}
	if t.unsized == 0 {
		row.MeanBytes, row.MaxBytes = new(int64(math.Round(float64(t.bytes)/float64(t.keys)))), &t.largest
	}
	if t.unknownTTL == 0 {
		row.NoTTLKeys, row.NoTTLShare = new(extrapolate(t.noTTL, scale)), new(float64(t.noTTL)/float64(t.keys))
	}
	if t.example != nil {
		row.Example = keyspace.Spell(t.example)
	}
	return row
}
