package pattern

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// Row is one finished pattern.
type Row struct {
	// Text is the pattern's String, or [Other].
	Text string
	// Pattern is nil for Other.
	Pattern *Pattern
	// Declared is the pattern's index among the declared ones, or -1.
	Declared int
	Owner    Owner
	Keys     int64

	slot int
}

// Rows ends the mining and returns the rows that hold names, by falling number of
// them. Every name is in exactly one. Further calls return the same slice.
func (m *Miner) Rows() []Row {
	if m.families == nil {
		return m.rows
	}
	for skeleton, f := range m.families {
		m.finishFamily(f)
		f.root.leaves(func(l *leaf) { m.addRow(build(skeleton, l.words, l.ids), -1, l) })
	}
	m.families, m.recent, m.stencils = nil, nil, nil
	for i, p := range m.declared {
		m.addRow(p, i, m.fixedRows[1+i])
	}
	if other := m.other(); other.keys > 0 {
		m.rows = append(m.rows, Row{Text: Other, Declared: -1, Keys: other.keys, slot: other.slot})
	}
	slices.SortFunc(m.rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Keys, a.Keys), strings.Compare(a.Text, b.Text))
	})
	return m.rows
}

func (m *Miner) addRow(p *Pattern, declared int, l *leaf) {
	if l.keys > 0 {
		m.rows = append(m.rows, Row{Text: p.String(), Pattern: p, Declared: declared, Owner: p.Owner(), Keys: l.keys, slot: l.slot})
	}
}

// build puts words and ids back into a skeleton.
func build(skeleton string, words []sharedWord, ids []Class) *Pattern {
	p := new(Pattern)
	for {
		literal, rest, found := strings.Cut(skeleton, "\xff")
		if p.addLiteral(literal); !found {
			return p
		}
		switch skeleton = rest[1:]; {
		case rest[0] == javaMark:
			p.Java = true
		case Class(rest[0]) != Word:
			p.Parts, ids = append(p.Parts, Part{Class: ids[0]}), ids[1:]
		case words[0].text == "":
			p.Parts, words = append(p.Parts, Part{Class: Word}), words[1:]
		default:
			if p.addLiteral(words[0].text); words[0].anyDigits {
				p.Parts = append(p.Parts, Part{Class: Int})
			}
			words = words[1:]
		}
	}
}

// The most different words that never fold. Words that share a segment with an
// id are more often chance: a slug with a number in it, or the start of a token.
const (
	fewWords         = 50
	fewWordsBesideID = 5
)

// fewWordsAt returns the limit for each word of a name.
func fewWordsAt(n *Name) (limits []uint8) {
	isSegmented := n.hasHardSeparator()
	joined := func(i int) bool {
		return isSegmented && i > 0 && i < len(n.tokens) && !bytes.ContainsAny(n.Text[n.tokens[i-1].End:n.tokens[i].Start], hardSeparators)
	}
	for i, token := range n.tokens {
		switch {
		case token.Class != Word:
		case joined(i) || joined(i+1):
			limits = append(limits, fewWordsBesideID)
		default:
			limits = append(limits, fewWords)
		}
	}
	return limits
}

// isThin reports whether a position has many more different words than names
// for the average word. User names and slugs do; the names of a hundred busy
// caches do not. It is not monotone, so it is judged when all names are in.
func (n *node) isThin(few uint8) bool {
	words := int64(n.branches.len())
	return words > int64(few) && n.keys()/words <= words*int64(few)/fewWords+1
}

// foldThin folds the thin positions from n down. Few has the limit for n's word
// and for each later one.
func (m *Miner) foldThin(n *node, few []uint8) {
	if len(few) > 0 && n.isThin(few[0]) {
		m.fold(n)
	}
	m.foldThinBelow(n, few)
}

func (m *Miner) foldThinBelow(n *node, few []uint8) {
	if n.wild != nil {
		m.foldThin(n.wild, few[1:])
	}
	for _, next := range n.branches.all {
		if next.isSuffix {
			m.foldThinBelow(next, few)
		} else {
			m.foldThin(next, few[1:])
		}
	}
}

// finishFamily makes the folds that had to wait for the last name.
func (m *Miner) finishFamily(f *family) {
	root := &f.root
	switch {
	case root.wild != nil:
		m.finishOverflow(root)
	case len(f.fewWords) > 1 && root.isThin(fewWords) && sharesEndings(root):
		m.fold(root)
	}
	m.foldThinBelow(root, f.fewWords)
}

// sharesEndings reports whether the names differ mostly in their first word, as
// ann:inbox and bob:inbox do. Sixty unrelated keys do not.
func sharesEndings(root *node) bool {
	endings := map[sharedWord]bool{}
	root.leaves(func(l *leaf) { endings[l.words[len(l.words)-1]] = true })
	return len(endings)*4 <= root.branches.len()
}

// finishOverflow folds a first position that had more than maxWords words. If no
// fixed word is left then, the names share no pattern and go to Other, except
// those of the first words that are common.
func (m *Miner) finishOverflow(root *node) {
	threshold := max(fewWords, root.worth()/(maxWords/2))
	var common branches
	for key, next := range root.branches.all {
		if next.worth() >= threshold {
			common.add(key, next)
		} else {
			m.mergeWord(root.wild, next)
		}
	}
	root.branches = common
	if !m.dropPatternless(root) {
		m.fold(root)
		m.dropPatternless(root)
	}
}

// dropPatternless moves the wild branch of a root to Other if all its words are
// folded. Ids still make a pattern, unless it would overlap the other branches.
func (m *Miner) dropPatternless(root *node) bool {
	end := root.wild
	for end.wild != nil {
		end = end.wild
	}
	l := end.leaf
	if l == nil || slices.ContainsFunc(l.words, func(w sharedWord) bool { return w.text != "" }) || len(l.ids) > 0 && root.branches.len() == 0 {
		return false
	}
	m.mergeLeaf(m.other(), l)
	root.wild, m.capped = nil, true
	return true
}
