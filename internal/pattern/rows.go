package pattern

import (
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
	gatherings := m.finish()
	for skeleton, f := range m.families {
		f.root.leaves(func(l *leaf) {
			if l.gathered == nil {
				m.addRow(build(skeleton, l.words, l.ids), -1, l)
			}
		})
	}
	for _, row := range gatherings {
		p, whole := row.finalPattern(), row.members[0].leaf
		for _, member := range row.members[1:] {
			m.moveCounts(whole, member.leaf)
		}
		whole.owner = nil
		m.addRow(p, -1, whole)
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
	if l.keys == 0 {
		return
	}
	owner := p.Owner()
	if l.owner != nil && (owner.Framework == "" || owner == springCacheEntry) {
		owner = *l.owner
	}
	m.rows = append(m.rows, Row{Text: p.String(), Pattern: p, Declared: declared, Owner: owner, Keys: l.keys, slot: l.slot})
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
		default:
			p.addWord(words[0])
			words = words[1:]
		}
	}
}

// RowFinder ends the mining. Its result gives the index in [Miner.Rows] of the row
// that counted a name, or -1 for [Other].
func (m *Miner) RowFinder() func(name []byte) int {
	rows := m.Rows()
	// Declared patterns claim their names first.
	patterns, indexes := slices.Clone(m.declared), slices.Repeat([]int{-1}, len(m.declared))
	for i, row := range rows {
		if row.Declared >= 0 {
			indexes[row.Declared] = i
		} else if row.Pattern != nil {
			patterns, indexes = append(patterns, row.Pattern), append(indexes, i)
		}
	}
	matcher, known := newMatcher(patterns...), new(stencils)
	var n Name
	return func(name []byte) int {
		known.read(&n, name)
		if i := matcher.first(&n); i >= 0 {
			return indexes[i]
		}
		return -1
	}
}
