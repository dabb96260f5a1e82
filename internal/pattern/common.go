package pattern

import (
	"fmt"
	"slices"
)

// form is a pattern in the miner's terms, in which two can be compared word by word.
type form struct {
	skeleton string
	words    []sharedWord
	ids      []Class
}

// form reports false for a pattern that a miner would not produce.
func (p *Pattern) form() (f form, ok bool) {
	// The placeholders say where the ids are: a scan of made-up ones might join them.
	scanned := p.sample()
	name := Name{Text: scanned.Text, Java: p.Java}
	placeholderTo := map[int]Class{}
	end := 0
	for _, part := range p.Parts {
		start := end
		end += len(part.sample())
		switch isSuffix := part.Class == Int && start > 0 && traitsOf[name.Text[start-1]]&wordByte != 0; {
		case part.Class > Binary,
			part.Class == Literal && slices.ContainsFunc(scanned.IDs, func(id Token) bool { return id.Start >= start && id.End <= end }):
			return f, false
		case part.Class == Word || isSuffix:
			placeholderTo[end] = part.Class
		case part.Class != Literal:
			name.addID(start, end, part.Class)
		}
	}
	name.endShape()
	skeleton, ok := name.appendSkeleton(nil)
	if !ok {
		return f, false
	}
	f.skeleton = string(skeleton)
	for _, token := range name.Tokens() {
		switch text := string(name.Text[token.Start:token.End]); {
		case token.Class == Literal:
		case token.Class != Word:
			f.ids = append(f.ids, token.Class)
		case placeholderTo[token.End] == Word:
			f.words = append(f.words, sharedWord{})
		case placeholderTo[token.End] == Int:
			f.words = append(f.words, sharedWord{text[:stemLength(text)], true})
		default:
			f.words = append(f.words, sharedWord{text: text})
		}
	}
	return f, f.pattern().equal(p)
}

func (f *form) pattern() *Pattern { return build(f.skeleton, f.words, f.ids) }

// overlaps compares forms of one skeleton. Their ids are of the same kinds, and
// which class of that kind a row shows is a matter of chance.
func (f *form) overlaps(other *form) bool {
	for i, a := range f.words {
		b := other.words[i]
		if both := a.join(b); both != a && both != b {
			return false
		}
	}
	return true
}

func (f *form) absorb(other *form) {
	for i, word := range f.words {
		f.words[i] = word.join(other.words[i])
	}
	for i, class := range f.ids {
		f.ids[i] = class.join(other.ids[i])
	}
}

// Covers reports whether every name of other is also a name of p. Where one of
// them has {any}, {id}, {rest} or a literal id, it judges by a typical name. A
// family that is gathered on one day and not on another covers itself.
func (p *Pattern) Covers(other *Pattern) bool {
	if p.hasSized() || other.hasSized() {
		return p.fixedBytes() <= other.fixedBytes() && p.mayOverlap(other)
	}
	a, aMined := p.form()
	b, bMined := other.form()
	if !aMined || !bMined {
		return p.equal(other) || p.Matches(other.sample())
	}
	if a.skeleton != b.skeleton {
		return false
	}
	a.absorb(&b)
	return a.pattern().equal(p)
}

// Common folds the rows of several runs to the same degree. It maps each text to
// a pattern that stands for its family in all of them. A text that is not a mined
// pattern, such as [Other], maps to itself.
func Common(runs ...[]string) map[string]string {
	common := foldAlike(slices.Concat(runs...))
	joinRegrouped(common, runs)
	return common
}

// foldAlike maps each text to a pattern that covers it, and no two of those overlap.
func foldAlike(texts []string) map[string]string {
	common := make(map[string]string, len(texts))
	families := map[string][]*group{}
	for _, text := range texts {
		if _, seen := common[text]; seen {
			continue
		}
		common[text] = text
		if p, err := Parse(text); err == nil {
			if f, ok := p.form(); ok {
				families[f.skeleton] = append(families[f.skeleton], &group{f, []string{text}})
			}
		}
	}
	for _, groups := range families {
		for _, g := range mergeOverlapping(groups) {
			text := g.pattern().String()
			for _, member := range g.members {
				common[member] = text
			}
		}
	}
	return common
}

// group is the join of some overlapping patterns.
type group struct {
	form
	members []string
}

func (g *group) take(other *group) {
	g.absorb(&other.form)
	g.members = append(g.members, other.members...)
}

// mergeOverlapping joins groups of one skeleton until none overlap. Groups without
// a folded word overlap only if their words are equal, so the usual case takes
// no comparison of pairs.
func mergeOverlapping(groups []*group) []*group {
	var folded, disjoint []*group
	byWords := map[string]*group{}
	for _, g := range groups {
		key := fmt.Sprintf("%#v", g.words)
		if slices.ContainsFunc(g.words, func(w sharedWord) bool { return w.text == "" || w.anyDigits }) {
			folded = append(folded, g)
		} else if same := byWords[key]; same != nil {
			same.take(g)
		} else {
			byWords[key] = g
			disjoint = append(disjoint, g)
		}
	}
	for _, g := range folded {
		// Taking a group can widen g, so that it overlaps some that it had passed.
		for before := -1; before != len(disjoint); {
			before = len(disjoint)
			disjoint = slices.DeleteFunc(disjoint, func(other *group) bool {
				overlaps := g.overlaps(&other.form)
				if overlaps {
					g.take(other)
				}
				return overlaps
			})
		}
		disjoint = append(disjoint, g)
	}
	return disjoint
}
