package keydesign

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"redisops/internal/pattern"
)

// traits says which kinds of bytes a name holds.
type traits uint16

const (
	hasSeparator traits = 1 << iota // must be 1: split counts with it
	hasSpace
	hasQuote
	hasControl
	hasBinary
	hasNonASCII
	hasBrace
	// hasSign is punctuation that a placeholder or an address would need.
	hasSign
	// hasJoiner is punctuation that could stand in for the separator.
	hasJoiner

	forbidden = hasSpace | hasQuote | hasControl | hasBinary
)

// Weak joiners also join the words of one segment.
const (
	strongJoiners = ":./|#"
	weakJoiners   = "_-"
)

// span is a range of a name's text.
type span struct{ start, end int }

// mostCuts bounds the separators that are told apart. Any further ones
// count as part of the last segment.
const mostCuts = 64

// splitter cuts one name after another into segments.
type splitter struct {
	separator   string
	minSegments int
	traitsOf    [256]traits

	text   []byte
	ids    []pattern.Token
	traits traits
	// cuts holds where each separator starts.
	cuts     []int
	cutSpace [mostCuts]int
}

func newSplitter(separator string, minSegments int) splitter {
	s := splitter{separator: separator, minSegments: minSegments}
	mark := func(chars string, t traits) {
		for i := range len(chars) {
			s.traitsOf[chars[i]] |= t
		}
	}
	for c := range s.traitsOf {
		if c >= utf8.RuneSelf {
			s.traitsOf[c] = hasNonASCII
		} else if unicode.IsControl(rune(c)) {
			s.traitsOf[c] = hasControl
		}
	}
	mark(" ", hasSpace)
	mark("\"'`", hasQuote)
	mark("{", hasBrace)
	mark("%$[<@", hasSign)
	mark(strings.ReplaceAll(strongJoiners+weakJoiners, separator, ""), hasJoiner)
	mark(separator[:1], hasSeparator)
	return s
}

func (s *splitter) split(name *pattern.Name) {
	s.text, s.ids = name.Text, name.IDs
	// Where a separator falls is unpredictable, so this loop has no branch on it.
	var all traits
	found := uint(0)
	for i, c := range s.text {
		t := s.traitsOf[c]
		s.cutSpace[min(found, mostCuts-1)] = i
		found += uint(t & hasSeparator)
		all |= t
	}
	if all&(hasNonASCII|hasControl) != 0 {
		all |= unicodeTraits(s.text)
	}
	s.traits, s.cuts = all, s.cutSpace[:min(found, mostCuts-1)]
	for _, id := range s.ids {
		if id.Class >= pattern.UUID || s.separator[0] == '-' {
			s.keepWhole(id)
		}
	}
	if len(s.separator) > 1 {
		s.keepDoubled()
	}
}

// keepWhole drops the cuts inside an id, such as an address or a time.
func (s *splitter) keepWhole(id pattern.Token) {
	kept := s.cuts[:0]
	for _, cut := range s.cuts {
		if cut < id.Start || cut >= id.End {
			kept = append(kept, cut)
		}
	}
	s.cuts = kept
}

func (s *splitter) keepDoubled() {
	kept := s.cuts[:0]
	for i := 0; i+1 < len(s.cuts); i++ {
		if s.cuts[i+1] == s.cuts[i]+1 {
			kept = append(kept, s.cuts[i])
			i++
		}
	}
	s.cuts = kept
}

func (s *splitter) segments() int { return len(s.cuts) + 1 }

func (s *splitter) segment(i int) span {
	whole := span{0, len(s.text)}
	if i > 0 {
		whole.start = s.cuts[i-1] + len(s.separator)
	}
	if i < len(s.cuts) {
		whole.end = s.cuts[i]
	}
	return whole
}

// bare returns a segment without the braces of a hash tag, and whether it had any.
func (s *splitter) bare(i int) (inner span, tagged bool) {
	inner = s.segment(i)
	if inner.start < inner.end && s.text[inner.start] == '{' {
		inner.start, tagged = inner.start+1, true
	}
	if inner.start < inner.end && s.text[inner.end-1] == '}' {
		inner.end, tagged = inner.end-1, true
	}
	return inner, tagged
}

func (s *splitter) bytes(part span) []byte { return s.text[part.start:part.end] }

// isID reports whether a segment is one id, or several with nothing but
// punctuation between them.
func (s *splitter) isID(segment span) bool {
	at := segment.start
	for _, id := range s.ids {
		if id.Start <= at && at < id.End || id.Start == at+1 && at > segment.start {
			at = id.End
			if at >= segment.end {
				return true
			}
		}
	}
	return false
}

// joiner returns the punctuation, out of those given, that most often stands
// outside the ids in the text before end, and how often it does.
func (s *splitter) joiner(end int, choices string) (joiner byte, count int) {
	if s.traits&hasJoiner == 0 {
		return 0, 0
	}
	var counts [len(strongJoiners)]int
	ids := s.ids
	for at := 0; at < end; at++ {
		if len(ids) > 0 && at == ids[0].Start {
			at, ids = ids[0].End-1, ids[1:]
		} else if c := s.text[at]; s.traitsOf[c]&hasJoiner != 0 {
			if i := strings.IndexByte(choices, c); i >= 0 {
				counts[i]++
				if counts[i] > count {
					joiner, count = c, counts[i]
				}
			}
		}
	}
	return joiner, count
}

// unicodeTraits finds the forbidden characters that are not ASCII, and tells
// raw bytes from text with a stray control character.
func unicodeTraits(text []byte) (found traits) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		switch {
		case r == utf8.RuneError && size == 1, r == 0:
			return hasBinary
		case r < utf8.RuneSelf:
		case unicode.IsSpace(r):
			found |= hasSpace
		case r >= '‘' && r <= '‟':
			found |= hasQuote
		case !unicode.IsPrint(r):
			found |= hasControl
		}
	}
	return found
}
