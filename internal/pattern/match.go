package pattern

import (
	"slices"
	"sync"
)

// Matches reports whether the name has the pattern's form. To learn whether it
// is in the pattern's row, where declared patterns come first, use [Selector].
func (p *Pattern) Matches(n *Name) bool {
	return p.Java == n.Java && matchParts(p.Parts, n, 0)
}

func matchParts(parts []Part, n *Name, at int) bool {
	for i, part := range parts {
		switch part.Class {
		case Literal:
			if !hasPrefix(n.Text[at:], part.Text) {
				return false
			}
			at += len(part.Text)
		case Rest:
			return true
		case Any:
			return matchAny(parts[i+1:], n, at)
		default:
			if at = n.placeholderEnd(part.Class, at); at < 0 {
				return false
			}
		}
	}
	return at == len(n.Text)
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// matchAny lets {any} take one byte or more of the segment, or a whole id.
func matchAny(after []Part, n *Name, at int) bool {
	if end := n.placeholderEnd(ID, at); end >= 0 && matchParts(after, n, end) {
		return true
	}
	end, _ := run(n.Text, at, ^hard)
	if end-at > maxSegment {
		return matchParts(after, n, end)
	}
	for ; end > at; end-- {
		if matchParts(after, n, end) {
			return true
		}
	}
	return false
}

// placeholderEnd returns the end of the token of the given class that begins at
// start, or -1.
func (n *Name) placeholderEnd(class Class, start int) int {
	if class != Word {
		for _, id := range n.IDs {
			if id.Start == start && class.covers(id.Class) {
				return id.End
			}
		}
		if class != Int && class != ID {
			return -1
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

// firstMatch returns the index of the first pattern that n matches, or -1.
func firstMatch(patterns []*Pattern, n *Name) int {
	for i, p := range patterns {
		if p.Matches(n) {
			return i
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
	names := sync.Pool{New: func() any { return new(Name) }}
	return func(name []byte) bool {
		if !hasPrefix(name, prefix) {
			return false
		}
		n := names.Get().(*Name)
		defer names.Put(n)
		n.Read(name)
		return p.Matches(n) && firstMatch(earlier, n) < 0
	}
}

func (p *Pattern) equal(other *Pattern) bool {
	return p.Java == other.Java && slices.Equal(p.Parts, other.Parts)
}
