package pattern

import (
	"slices"
	"sync"
)

// Matches reports whether the name has the pattern's form. To learn whether it
// is in the pattern's row, where declared patterns come first, use [Selector].
func (p *Pattern) Matches(n *Name) bool { return newMatcher(p).first(n) == 0 }

// matcher finds the first of some patterns that a name matches. The patterns
// share a tree, so their number hardly adds to the time.
type matcher struct {
	plain, java fork
	count       int
}

// fork is a place in the patterns that begin alike.
type fork struct {
	// via leads here: literal text, or a placeholder.
	via Part
	// initials has the first byte of each of the literals.
	initials     []byte
	literals     []*fork
	placeholders []*fork
	// earliest is the index of the first pattern that passes here, and ends
	// that of the first one that ends here.
	earliest, ends int
}

func newMatcher(patterns ...*Pattern) *matcher {
	none := len(patterns)
	m := &matcher{plain: fork{ends: none}, java: fork{ends: none}, count: none}
	for i, p := range patterns {
		at := m.root(p.Java)
		for _, part := range p.Parts {
			at = at.extend(part, fork{earliest: i, ends: none})
		}
		at.ends = min(at.ends, i)
	}
	return m
}

func (m *matcher) root(isJava bool) *fork {
	if isJava {
		return &m.java
	}
	return &m.plain
}

// extend returns the fork after part. Those that it has to make start as blank.
func (f *fork) extend(part Part, blank fork) *fork {
	blank.via = part
	if part.Class != Literal {
		if i := slices.IndexFunc(f.placeholders, func(next *fork) bool { return next.via == part }); i >= 0 {
			return f.placeholders[i]
		}
		f.placeholders = append(f.placeholders, &blank)
		return &blank
	}
	if part.Text == "" {
		return f
	}
	i := slices.Index(f.initials, part.Text[0])
	if i < 0 {
		f.initials, f.literals = append(f.initials, part.Text[0]), append(f.literals, &blank)
		return &blank
	}
	next := f.literals[i]
	shared := sharedStart(next.via.Text, part.Text)
	if rest := next.via.Text[shared:]; rest != "" {
		next.via.Text = rest
		f.literals[i] = &fork{
			via: Part{Text: part.Text[:shared]}, initials: []byte{rest[0]}, literals: []*fork{next}, earliest: next.earliest, ends: blank.ends,
		}
	}
	return f.literals[i].extend(Part{Text: part.Text[shared:]}, blank)
}

// first returns the index of the first pattern that n matches, or -1.
func (m *matcher) first(n *Name) int {
	if m.count > 0 {
		if found := m.root(n.Java).search(n, 0, m.count); found < m.count {
			return found
		}
	}
	return -1
}

// search returns the lowest index, if below best, of a pattern whose parts after f match the name from at.
func (f *fork) search(n *Name, at, best int) int {
	for f.earliest < best {
		for _, next := range f.placeholders {
			best = next.searchPlaceholder(n, at, best)
		}
		if at == len(n.Text) {
			return min(best, f.ends)
		}
		i := slices.Index(f.initials, n.Text[at])
		if i < 0 || !hasPrefix(n.Text[at:], f.literals[i].via.Text) {
			break
		}
		f = f.literals[i]
		at += len(f.via.Text)
	}
	return best
}

// searchPlaceholder tries each end that the placeholder before f can have.
func (f *fork) searchPlaceholder(n *Name, at, best int) int {
	first, last := 0, -1
	switch class := f.via.Class; {
	case class == Rest:
		return min(best, f.ends)
	case class.isSized():
		first, last = f.via.sizedEnds(n.Text, at)
	case class == Any:
		// It takes one byte or more of the segment, or a whole id.
		first = at + 1
		if last, _ = run(n.Text, at, ^hard); last-at > maxSegment {
			first = last
		}
		if end := n.idEnd(ID, at); end > last {
			best = f.search(n, end, best)
		}
	default:
		if end := n.placeholderEnd(class, at); end >= 0 {
			return f.search(n, end, best)
		}
	}
	for end := last; end >= first && f.earliest < best; end-- {
		best = f.search(n, end, best)
	}
	return best
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// idEnd returns the end of the id of the given class that begins at start, or -1.
func (n *Name) idEnd(class Class, start int) int {
	for _, id := range n.IDs {
		if id.Start == start && class.covers(id.Class) {
			return id.End
		}
	}
	return -1
}

// placeholderEnd is idEnd for words too, and for the digits that end one.
func (n *Name) placeholderEnd(class Class, start int) int {
	if class != Word {
		if end := n.idEnd(class, start); end >= 0 || class != Int && class != ID {
			return end
		}
		end, _ := run(n.Text, start, digit)
		if end == start {
			return -1
		}
		// No row has %{int}, but stored patterns may, for the digits of an escape.
		if start > 0 && n.Text[start-1] == '%' && endsPiece(n.Text, end) {
			return end
		}
	}
	for _, word := range n.Tokens() {
		switch {
		case word.Class != Word || start < word.Start || start >= word.End:
		case class == Word && start == word.Start,
			class != Word && start == word.Start+stemLength(n.Text[word.Start:word.End]):
			return word.End
		}
	}
	return -1
}

// Selector returns a test, safe for concurrent use, for the names that a [Miner]
// with the same declared patterns counts in the row of p.
func Selector(p *Pattern, declared []*Pattern) func(name []byte) bool {
	earlier := declared
	if own := slices.IndexFunc(declared, p.equal); own >= 0 {
		earlier = declared[:own]
	}
	prefix := ""
	if !p.Java && len(p.Parts) > 0 {
		prefix = p.Parts[0].Text
	}
	patterns := newMatcher(append(slices.Clone(earlier), p)...)
	names := sync.Pool{New: func() any { return new(Name) }}
	return func(name []byte) bool {
		if !hasPrefix(name, prefix) {
			return false
		}
		n := names.Get().(*Name)
		defer names.Put(n)
		n.Read(name)
		return patterns.first(n) == len(earlier)
	}
}

func (p *Pattern) equal(other *Pattern) bool {
	return p.Java == other.Java && slices.Equal(p.Parts, other.Parts)
}
