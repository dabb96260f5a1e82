package inspect

import (
	"redisops/internal/pattern"
)

// fieldPatterns sorts field names into the same kind of patterns as key names.
type fieldPatterns struct {
	miner *pattern.Miner
	bytes *pattern.Tallies[int64]
}

func (f *fieldPatterns) add(name []byte, size int64) {
	if f.miner == nil {
		f.miner = pattern.NewMiner()
		f.bytes = pattern.Attach(f.miner, func(into, from *int64) { *into += *from })
	}
	f.miner.Add(name)
	*f.bytes.Current() += size
}

// top returns the n patterns with the most fields, and one row for all the others.
func (f *fieldPatterns) top(n int) []FieldPattern {
	// Where no two names share a pattern, as in a record, there is nothing to add to the list of fields.
	if f.miner == nil || n == 0 || f.miner.Rows()[0].Keys == 1 {
		return nil
	}
	var top []FieldPattern
	other := FieldPattern{Pattern: pattern.Other}
	for _, row := range f.miner.Rows() {
		if bytes := *f.bytes.Of(&row); len(top) < n && row.Pattern != nil {
			top = append(top, FieldPattern{Pattern: row.Text, Fields: row.Keys, Bytes: bytes})
		} else {
			other.Fields, other.Bytes = other.Fields+row.Keys, other.Bytes+bytes
		}
	}
	if other.Fields > 0 {
		top = append(top, other)
	}
	return top
}
