package keydesign

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// suggest returns a better name for a hit's first example, or "" if there is no
// evident one. It works on the masked name, so that no reordering can unmask it.
func (j *judge) suggest(h *hit) string {
	e := h.worst()
	name := e.inner()
	if e.isCut() || h.subject == varyingWord {
		return ""
	}
	segments := j.segmentsOf(name, h)
	if len(segments) == 0 || h.check == emptySegment && len(segments) < 3 {
		return "" // a value is missing, not a word
	}
	better := strings.Join(j.arranged(segments), j.config.Separator)
	j.read([]byte(better))
	if j.parts.traits&forbidden != 0 || j.parts.trace() != "" || !j.parts.conforms() {
		return ""
	}
	return keyspace.Spell([]byte(better))
}

func (j *judge) read(text []byte) {
	name := new(pattern.Name)
	name.Read(text)
	j.parts.split(name)
}

func (s *splitter) conforms() bool {
	verdict, _ := s.verdict(false)
	return verdict == conforms
}

// segmentsOf returns the name's segments without forbidden bytes and empty ones.
// Too few are split further, at the name's own joiner and before a final id.
func (j *judge) segmentsOf(name []byte, h *hit) (segments []string) {
	j.read(name)
	parts := &j.parts
	ends := slices.Clone(parts.cuts)
	if verdict, joiner := parts.verdict(false); verdict == otherSeparator {
		for at, c := range name {
			if c == joiner[0] && !slices.ContainsFunc(parts.ids, func(id pattern.Token) bool { return id.Start <= at && at < id.End }) {
				ends = append(ends, at)
			}
		}
	} else if last := len(parts.ids) - 1; h.check == fewSegments && last >= 0 {
		if id := parts.ids[last]; id.Start > 0 && id.End == len(name) && parts.traitsOf[name[id.Start-1]]&hasJoiner != 0 {
			ends = append(ends, id.Start-1)
		}
	}
	slices.Sort(ends)
	start := 0
	for _, end := range append(ends, len(name)) {
		if segment := cleaned(name[min(start, end):end]); segment != "" {
			segments = append(segments, segment)
		}
		start = end + 1
		if slices.Contains(parts.cuts, end) {
			start = end + len(j.config.Separator)
		}
	}
	return segments
}

// cleaned writes raw bytes in hex, drops quotes and joins words by dashes.
func cleaned(segment []byte) string {
	if unicodeTraits(segment)&hasBinary != 0 {
		return hex.EncodeToString(segment)
	}
	unquoted := strings.Map(func(r rune) rune {
		if strings.ContainsRune("\"'`", r) || unicodeTraits([]byte(string(r)))&hasQuote != 0 {
			return -1
		}
		return r
	}, string(segment))
	return strings.Join(strings.FieldsFunc(unquoted, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), "-")
}

// arranged puts two words in front, made up if the name has too few.
func (j *judge) arranged(segments []string) []string {
	var front, rest []string
	for i, segment := range segments {
		j.read([]byte(segment))
		whole, tagged := j.parts.bare(0)
		isID := j.parts.isID(whole) && (!tagged || i == 0) || strings.HasPrefix(segment, "***")
		if len(front) < 2 && !isID {
			front = append(front, segment)
		} else {
			rest = append(rest, segment)
		}
	}
	if len(front) == 0 {
		front = []string{"data"}
	}
	if len(front) == 1 || len(rest) == 0 {
		if j.businesses[front[0]] {
			front = slices.Insert(front, 1, "data")
		} else {
			front = slices.Insert(front, 0, j.someBusiness())
		}
	}
	if len(front)+len(rest) < 3 {
		rest = []string{"main"}
	}
	return append(front, rest...)
}

func (j *judge) someBusiness() string {
	if len(j.config.Businesses) > 0 {
		return j.config.Businesses[0]
	}
	return "app"
}

// shortened keeps up to two segments, and shows a hash in the place of the rest.
func (j *judge) shortened(e *example) string {
	const hashBytes = 16
	name := e.inner()
	j.read(name)
	if !j.parts.conforms() {
		return ""
	}
	rest := j.parts.segment(min(2, j.parts.segments()-1)).start
	sum := sha256.Sum256(name[rest:])
	if better := hex.AppendEncode(name[:rest:rest], sum[:hashBytes]); len(better) <= j.config.NameBytes {
		return keyspace.Spell(better)
	}
	return ""
}

// withListedBusiness corrects a business that differs from a listed one in case only.
func (j *judge) withListedBusiness(name []byte) string {
	first, rest, _ := strings.Cut(string(name), j.config.Separator)
	for _, business := range j.config.Businesses {
		if strings.EqualFold(business, first) {
			return keyspace.Spell([]byte(business + j.config.Separator + rest))
		}
	}
	return ""
}
