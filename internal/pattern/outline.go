package pattern

import (
	"slices"
	"strings"
)

// outline is all that is known about the names of a leaf, byte by byte. It can
// tell whether a pattern matches all of them or none, though they are long gone.
type outline struct {
	leaf     *leaf
	skeleton string
	atoms    []atom
	// lead is the text that all the names begin with.
	lead string
	// isProvisional says that the leaf cannot be a row as it is.
	isProvisional bool
}

// atom is a byte that all the names have, or the part of a word or id that varies.
type atom struct {
	// varies is empty for a fixed byte.
	varies symbols
	fixed  byte
	// token is the index of the word or id, or -1 between them.
	token int8
	class Class
	// around is the number of fixed bytes of its token before and after a part that varies.
	before, after uint8
	mayLackDigit  bool
}

func newOutline(skeleton string, l *leaf) *outline {
	o := &outline{leaf: l, skeleton: skeleton, atoms: make([]atom, 0, len(skeleton)+l.fixedBytes())}
	skeleton = strings.TrimPrefix(skeleton, javaSkeleton)
	words, ids := 0, 0
	for i := 0; i < len(skeleton); i++ {
		switch {
		case skeleton[i] != mark:
			o.atoms = append(o.atoms, atom{fixed: skeleton[i], token: -1})
			continue
		case Class(skeleton[i+1]) == Word:
			o.addToken(words+ids, Word, l.wordTexts[words])
			words++
		default:
			text := l.idTexts[ids]
			text.someLackDigit = !Int.covers(l.ids[ids])
			if l.ids[ids] == Opaque {
				text.between |= lettersAndDigits
			} else {
				text.between |= symbolsOf[l.ids[ids]]
			}
			o.addToken(words+ids, l.ids[ids], text)
			ids++
		}
		i++
	}
	o.lead = fixedStart(o.atoms)
	return o
}

// javaSkeleton begins the skeleton of a Java-serialised name.
const javaSkeleton = "\xff\xfe"

func (o *outline) isJava() bool { return strings.HasPrefix(o.skeleton, javaSkeleton) }

func (o *outline) text() string { return build(o.skeleton, o.leaf.words, o.leaf.ids).String() }

func (l *leaf) fixedBytes() (size int) {
	for _, texts := range [...][]sharedText{l.wordTexts, l.idTexts} {
		for _, text := range texts {
			size += len(text.start)
		}
	}
	return size
}

func (o *outline) addToken(token int, class Class, text sharedText) {
	addFixed := func(fixed string) {
		for i := range len(fixed) {
			o.atoms = append(o.atoms, atom{fixed: fixed[i], token: int8(token), class: class})
		}
	}
	if addFixed(text.start); text.isOne {
		return
	}
	if size := o.leaf.spans[spanIndex(token, token)]; len(text.start)+len(text.end) > int(size.least) {
		text.between, text.end = text.within(len(text.start), 0), ""
	}
	o.atoms = append(o.atoms, atom{
		varies: text.between, token: int8(token), class: class,
		before: uint8(len(text.start)), after: uint8(len(text.end)), mayLackDigit: text.someLackDigit,
	})
	addFixed(text.end)
}

func (a atom) isVariable() bool { return a.varies != 0 }

// fixedStart returns the bytes before the first atom that varies.
func fixedStart(atoms []atom) string {
	text := make([]byte, 0, maxStencil)
	for _, a := range atoms {
		if a.isVariable() {
			break
		}
		text = append(text, a.fixed)
	}
	return string(text)
}

// sizesOf returns the lengths that the names have in a range of the atoms.
func (o *outline) sizesOf(atoms []atom) sizes {
	first, last := slices.IndexFunc(atoms, atom.isVariable), len(atoms)-1
	if first < 0 {
		return exactly(len(atoms))
	}
	for !atoms[last].isVariable() {
		last--
	}
	from, to := atoms[first], atoms[last]
	return o.leaf.spans[spanIndex(int(from.token), int(to.token))].plus(first - int(from.before) + len(atoms) - 1 - last - int(to.after))
}

// answer says how many of a leaf's names match.
type answer uint8

const (
	noName answer = iota
	everyName
	maybeSome
)

// match holds the names against a pattern whose part at the given index is its
// only sized one. With everyName it returns the atoms that this part takes.
func (o *outline) match(p *Pattern, sized int) (answer, []atom) {
	if p.Java != o.isJava() {
		return noName, nil
	}
	rest, before := cutParts(o.atoms, p.Parts[:sized], false)
	if before == noName {
		return noName, nil
	}
	rest, after := cutParts(rest, p.Parts[sized+1:], true)
	result := after
	switch {
	case after == noName:
	case before == everyName && after == everyName:
		result = o.matchSized(rest, p.Parts[sized])
	default:
		result = maybeSome
	}
	if result == maybeSome && !canMeet(p.steps(), o.steps()) {
		return noName, nil
	}
	return result, rest
}

// cutParts takes the atoms that parts match off the start or the end.
func cutParts(atoms []atom, parts []Part, atEnd bool) ([]atom, answer) {
	taken := 0
	nth := func(i int) atom {
		if atEnd {
			i = len(atoms) - 1 - i
		}
		return atoms[i]
	}
	for p := range parts {
		if atEnd {
			p = len(parts) - 1 - p
		}
		part := &parts[p]
		for i := range len(part.Text) {
			if atEnd {
				i = len(part.Text) - 1 - i
			}
			switch {
			case taken < len(atoms) && nth(taken).isVariable():
				return atoms, maybeSome
			case taken == len(atoms) || nth(taken).fixed != part.Text[i]:
				return atoms, noName
			}
			taken++
		}
		if part.Class == Literal {
			continue
		}
		if taken == len(atoms) || nth(taken).token < 0 {
			return atoms, noName
		}
		first, isWhole := nth(taken), taken == 0 || nth(taken-1).token != nth(taken).token
		// The digits that end a word are an {int} too.
		isNumbered := part.Class == Int && first.class == Word
		isSuffix := isNumbered && !isWhole && !atEnd && symbolOf[nth(taken-1).fixed] != digits
		for ; taken < len(atoms) && nth(taken).token == first.token; taken++ {
			a := nth(taken)
			isSuffix = isSuffix && (a.varies == digits || !a.isVariable() && symbolOf[a.fixed] == digits)
		}
		switch {
		case isWhole && first.class.kind() == part.Class.kind(), isSuffix:
		case isNumbered && (atEnd || !isWhole):
			return atoms, maybeSome
		default:
			return atoms, noName
		}
	}
	if atEnd {
		return atoms[:len(atoms)-taken], everyName
	}
	return atoms[taken:], everyName
}

func (o *outline) matchSized(atoms []atom, part Part) answer {
	var fixed, varying symbols
	hasDigit := false
	for i, a := range atoms {
		if !a.isVariable() {
			fixed |= symbolOf[a.fixed]
			continue
		}
		varying |= a.varies
		hasDigit = hasDigit || !a.mayLackDigit && i >= int(a.before) && len(atoms)-1-i >= int(a.after)
		if a.class == UUID || a.class == Date {
			fixed |= signs
		} else if a.class > UUID && a.class != Opaque && a.class != DateTime {
			fixed |= otherSymbols
		}
	}
	size, allowed := o.sizesOf(atoms), symbolsOf[part.Class]
	switch {
	case !part.sizes.meets(size) || fixed&^allowed != 0 || part.Class == Code && (fixed|varying)&digits == 0:
		return noName
	case !part.sizes.holds(size) || varying&^allowed != 0 || part.Class == Code && !hasDigit && fixed&digits == 0:
		return maybeSome
	}
	return everyName
}

func (o *outline) steps() []step {
	steps := make([]step, 0, 2*len(o.atoms))
	for i, a := range o.atoms {
		if a.isVariable() {
			steps = appendSteps(steps, a.varies, o.sizesOf(o.atoms[i:i+1]))
		} else {
			steps = append(steps, step{fixed: a.fixed})
		}
	}
	return steps
}
