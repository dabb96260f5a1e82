package bigkey

// RenamePatterns gives each pattern another text. Different patterns must stay different.
func (b *Breakdown) RenamePatterns(rename func(string) string) {
	for i, row := range b.Patterns {
		b.Patterns[i].Pattern = rename(row.Pattern)
	}
	for i, saving := range b.Savings {
		b.Savings[i].Pattern = rename(saving.Pattern)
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
