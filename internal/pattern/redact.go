package pattern

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CommonKeys is the number of keys that must share a word for it to outlast
// redaction. A rarer word may be somebody's name.
const CommonKeys = 20

// maxRemembered bounds the words and the results that a redactor keeps.
const maxRemembered = 100_000

// Redactor turns names into patterns that are fit to leave the team: ids become
// placeholders, and so does every word that few keys have. The zero value masks
// all words. It is for one goroutine.
type Redactor struct {
	common map[string]bool
	// rows has the declared patterns first, as they claim names first.
	rows []Row
	// rowOf remembers the masked row for each masked name.
	rowOf map[string]string
	// byOutline remembers results, so that most names need no pattern built.
	byOutline map[string]string
	outline   []byte
	name      Name
}

// Learn makes rows the patterns that names are replaced by, and adds to the
// words that are kept. A word in a position that folded counts for nothing.
func (r *Redactor) Learn(rows []Row) {
	if r.common == nil {
		r.common = map[string]bool{}
	}
	r.rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Pattern == nil })
	slices.SortStableFunc(r.rows, func(a, b Row) int { return rank(a) - rank(b) })
	r.rowOf, r.byOutline = map[string]string{}, map[string]string{}
	keysWith := map[string]int64{}
	for _, row := range r.rows {
		var words []string
		for _, part := range row.Pattern.Parts {
			words = append(words, strings.FieldsFunc(part.Text, isPunctuation)...)
		}
		slices.Sort(words)
		for _, word := range slices.Compact(words) {
			if keysWith[word] += row.Keys; keysWith[word] >= CommonKeys && len(r.common) < maxRemembered {
				r.common[word] = true
			}
		}
	}
}

func rank(row Row) int {
	if row.Declared < 0 {
		return maxRemembered
	}
	return row.Declared
}

func isPunctuation(r rune) bool {
	return r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// Name returns the spelled and masked pattern of a name.
func (r *Redactor) Name(name []byte) string {
	r.name.Read(name)
	// The shape has the kind of each id, and the pattern its class.
	r.outline = append(r.outline[:0], r.name.shape...)
	for _, id := range r.name.IDs {
		r.outline = append(r.outline, mark, byte(id.Class))
	}
	isWhole := len(r.name.Text) < maxShape && len(r.name.IDs) <= maxTokens && bytes.IndexByte(name, mark) < 0
	if known, ok := r.byOutline[string(r.outline)]; ok && isWhole {
		return known
	}
	masked := r.maskedRow()
	if isWhole && r.byOutline != nil && len(r.byOutline) < maxSearches {
		r.byOutline[string(r.outline)] = masked
	}
	return masked
}

func (r *Redactor) maskedRow() string {
	own := r.mask(r.name.Pattern())
	if row, known := r.rowOf[own]; known {
		return row
	}
	if len(r.rows) == 0 || len(r.rowOf) == maxSearches {
		return own
	}
	row := own
	if i := slices.IndexFunc(r.rows, func(row Row) bool { return row.Pattern.Matches(&r.name) }); i >= 0 {
		row = r.mask(r.rows[i].Pattern)
	}
	r.rowOf[own] = row
	return row
}

// maxSearches bounds the time spent on finding rows. A name beyond it gets its
// own pattern, which is masked just as well.
const maxSearches = 1000

// Pattern masks the rare words of a spelled pattern.
func (r *Redactor) Pattern(spelled string) string {
	if spelled == "" {
		return ""
	}
	p, err := Parse(spelled)
	if err != nil {
		return Other
	}
	return r.mask(p)
}

func (r *Redactor) mask(p *Pattern) string {
	masked := Pattern{Java: p.Java}
	for _, part := range p.Parts {
		if part.Class != Literal {
			masked.Parts = append(masked.Parts, part)
		}
		for text := part.Text; text != ""; {
			rest := strings.TrimLeftFunc(text, isPunctuation)
			masked.addLiteral(text[:len(text)-len(rest)])
			text = strings.TrimLeftFunc(rest, func(c rune) bool { return !isPunctuation(c) })
			if word := rest[:len(rest)-len(text)]; word == "" || r.common[word] {
				masked.addLiteral(word)
			} else {
				masked.Parts = append(masked.Parts, Part{Class: Word})
			}
		}
	}
	return masked.String()
}
