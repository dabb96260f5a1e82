package bigkey

import "redisops/internal/pattern"

// RenamePatterns gives each pattern another text, and sums the rows that then look alike.
func (b *Breakdown) RenamePatterns(rename func(string) string) {
	weight := func(row *PatternRow) int64 {
		if row.Other {
			return -1
		}
		return row.Weight()
	}
	b.Patterns = pattern.Regroup(b.Patterns, rename, func(row *PatternRow) *string { return &row.Pattern }, (*PatternRow).add, weight)
	for i := range b.Patterns {
		b.Patterns[i].Share = b.Patterns[i].ShareOf(b.Total)
	}
	if b.Tree != nil {
		b.Tree = PrefixTree(b.Patterns, depthOf(b.Tree))
	}
	for i, text := range b.Declared {
		b.Declared[i] = rename(text)
	}
}

func depthOf(level []*Prefix) (depth int) {
	for _, prefix := range level {
		depth = max(depth, 1+depthOf(prefix.Children))
	}
	return depth
}

// RenamePatterns gives each pattern another text, and sums the rows that then look alike.
func (g *Growth) RenamePatterns(rename func(string) string) {
	weight := func(row *PatternChange) int64 { return magnitude(row.BytesDelta) }
	g.Patterns = pattern.Regroup(g.Patterns, rename, func(row *PatternChange) *string { return &row.Pattern }, (*PatternChange).add, weight)
}

func (p *PatternRow) add(other *PatternRow) {
	p.Amount = p.Plus(other.Amount)
	addKnown(&p.Length, other.Length, false)
	for name, keys := range other.Types {
		p.Types[name] += keys
	}
	if p.Framework != other.Framework || p.Role != other.Role {
		p.Framework, p.Role = "", ""
	}
	if p.MeanBytes = nil; p.Bytes != nil {
		p.MeanBytes = new(*p.Bytes / max(1, p.Keys))
	}
	if p.MaxBytes != nil && other.MaxBytes != nil {
		p.MaxBytes = new(max(*p.MaxBytes, *other.MaxBytes))
	} else {
		p.MaxBytes = nil
	}
	if p.NoTTLKeys != nil && other.NoTTLKeys != nil {
		p.NoTTLKeys = new(*p.NoTTLKeys + *other.NoTTLKeys)
		p.NoTTLShare = new(float64(*p.NoTTLKeys) / float64(max(1, p.Keys)))
	} else {
		p.NoTTLKeys, p.NoTTLShare = nil, nil
	}
}

func (p *PatternChange) add(other *PatternChange) {
	p.Change = changeOf(p.Old.Plus(other.Old), p.New.Plus(other.New))
	if p.Status != other.Status {
		p.Status = StatusChanged
	}
	if p.Framework != other.Framework {
		p.Framework = ""
	}
}
