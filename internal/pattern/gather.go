package pattern

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// One name cannot always show where its id is: a short token may look like a
// word or a number, and a long one may have a sign after a few letters. So one
// family ends up in many leaves. Gathering makes one row of them, whose
// placeholder goes by the alphabet and length that the family's ids turn out to
// have. It does so only where it can prove that the row's text matches the names
// of those leaves and no others.

// gathering is a row of one or more leaves.
type gathering struct {
	pattern *Pattern
	// sized is the index of the part that goes by alphabet and length.
	sized   int
	members []member
	keys    int64
}

// member is a leaf of a gathering, and what its names have in the place of the id.
type member struct {
	*outline
	id []atom
}

const (
	// leastAnchorKeys is the number of names that show what a family's ids are like.
	leastAnchorKeys = 5
	// maxComparisons bounds the time spent. The largest families come first.
	maxComparisons = 500_000
)

type gatherer struct {
	// sorted has all outlines by their lead, and variable those that go on after it.
	sorted      []*outline
	variable    map[string][]*outline
	comparisons int
	// lost describes the names in Other, which no row's text may match.
	lost [][]step
	// near is scratch space for the outlines that a row may match.
	near [][]*outline
}

// gather plans the gatherings and marks their leaves. It merges nothing.
func (m *Miner) gather() (rows []*gathering) {
	g := gatherer{variable: map[string][]*outline{}, lost: m.lost}
	for skeleton, f := range m.families {
		f.root.outlines(skeleton, false, func(o *outline) {
			o.leaf.gathered = nil
			if g.sorted = append(g.sorted, o); len(o.lead) < len(o.atoms) {
				g.variable[o.lead] = append(g.variable[o.lead], o)
			}
		})
	}
	anchors := slices.DeleteFunc(slices.Clone(g.sorted), func(o *outline) bool { return o.leaf.keys < leastAnchorKeys })
	slices.SortFunc(g.sorted, func(a, b *outline) int { return strings.Compare(a.lead, b.lead) })
	slices.SortFunc(anchors, func(a, b *outline) int {
		if order := cmp.Or(cmp.Compare(b.leaf.keys, a.leaf.keys), strings.Compare(a.lead, b.lead)); order != 0 {
			return order
		}
		return strings.Compare(a.text(), b.text())
	})
	for _, anchor := range anchors {
		if anchor.leaf.gathered != nil || g.comparisons > maxComparisons {
			continue
		}
		if row := g.best(anchor); row != nil {
			for _, member := range row.members {
				member.leaf.gathered = row
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// outlines yields the outline of each leaf below n.
func (n *node) outlines(skeleton string, isFramed bool, yield func(*outline)) {
	if n.leaf != nil {
		n.leaves(func(l *leaf) {
			if l.outline == nil {
				l.outline = newOutline(skeleton, l)
			}
			l.outline.isProvisional = isFramed || len(n.leaf.byHead) > 1
			yield(l.outline)
		})
	}
	if n.wild != nil {
		n.wild.outlines(skeleton, isFramed, yield)
	}
	for key, next := range n.branches.all {
		next.outlines(skeleton, isFramed || strings.HasPrefix(key, frameMark), yield)
	}
}

// best returns the gathering around a leaf that has the most keys, in the
// narrowest alphabet, or nil if the leaf is as good a row by itself.
func (g *gatherer) best(anchor *outline) (best *gathering) {
	for at, a := range anchor.atoms {
		if !a.isVariable() {
			continue
		}
		before, after := anchor.fixedAround(at)
		size := anchor.leaf.spans[spanIndex(int(a.token), int(a.token))].plus(-len(before) - len(after))
		for _, id := range placeholdersFor(a.class, size) {
			row := anchor.propose(a.token, before, id, after)
			switch {
			case row == nil || !g.collect(row) || !slices.ContainsFunc(row.members, func(m member) bool { return m.outline == anchor }):
			case !row.hasOddMember(a.class) && (id.Class == Code || before+after == "" && !anchor.isProvisional):
			case (best == nil || row.keys > best.keys) && row.isOneFamily(a.class):
				best = row
			}
		}
	}
	return best
}

// placeholdersFor lists what could stand for a position that mostly holds the given class.
func placeholdersFor(class Class, size sizes) []Part {
	const widestRangeOfWords = 3 // a wider one is of names or titles
	switch {
	case size.most > longestID:
	case class == Int && size.most <= longestCode:
		return []Part{{Class: Code, sizes: sizes{1, longestCode}}}
	case size.least < shortestID, class == Word && size.most-size.least > widestRangeOfWords:
	case class == ShortHex || class == Hex:
		return []Part{{Class: Alnum, sizes: size}}
	case class == Word || class == Opaque:
		return []Part{{Class: Alnum, sizes: size}, {Class: SignedToken, sizes: size}, {Class: Base64, sizes: size}}
	}
	return nil
}

// fixedAround returns the prefix and the suffix that are read as part of the token
// that varies at the given atom. Ids may share their start too, if they hold a
// time, so each must be set off by a separator, or else be a word.
func (o *outline) fixedAround(at int) (before, after string) {
	const surelyAWord = 6
	start, end := fixedStart(o.atoms[at-int(o.atoms[at].before):]), fixedStart(o.atoms[at+1:at+1+int(o.atoms[at].after)])
	before = start[:1+strings.LastIndexFunc(start, isSeparator)]
	word := []byte(start[len(before):])
	if _, seen := run(word, 0, wordByte); len(word) >= 3 && isOrdinaryPhrase(word) || len(word) >= surelyAWord && isWord(word, seen) {
		before = start
	}
	if i := strings.IndexFunc(end, isSeparator); i >= 0 && strings.Trim(end[i:], "=") != "" {
		after = end[i:]
	}
	return before, after
}

func isSeparator(c rune) bool { return c < utf8.RuneSelf && traitsOf[c]&soft != 0 }

// propose returns the leaf's pattern with other text in the place of one word
// or id, or nil if that is a word with a number, as in user{int}.
func (o *outline) propose(token int8, before string, id Part, after string) *gathering {
	row := &gathering{pattern: &Pattern{Java: o.isJava()}}
	p, words := row.pattern, o.leaf.words
	for i, a := range o.atoms {
		var word sharedWord
		switch {
		case a.token < 0:
			p.addLiteral(string([]byte{a.fixed}))
			continue
		case i > 0 && o.atoms[i-1].token == a.token:
			continue
		case a.class == Word:
			word, words = words[0], words[1:]
		}
		switch {
		case a.token == token && word.anyDigits:
			return nil
		case a.token == token:
			p.addLiteral(before)
			row.sized, p.Parts = len(p.Parts), append(p.Parts, id)
			p.addLiteral(after)
		case a.class == Word:
			p.addWord(word)
		default:
			p.Parts = append(p.Parts, Part{Class: a.class})
		}
	}
	return row
}

// collect finds the members of a row. It fails if some leaf may match in part, or is in another row.
func (g *gatherer) collect(row *gathering) bool {
	lead := row.pattern.Parts[0].Text
	from, _ := slices.BinarySearchFunc(g.sorted, lead, func(o *outline, lead string) int { return strings.Compare(o.lead, lead) })
	to := from
	for to < len(g.sorted) && strings.HasPrefix(g.sorted[to].lead, lead) {
		to++
	}
	g.near = append(g.near[:0], g.sorted[from:to])
	for size := range len(lead) {
		g.near = append(g.near, g.variable[lead[:size]])
	}
	for _, outlines := range g.near {
		g.comparisons += len(outlines)
		for _, o := range outlines {
			switch answer, id := o.match(row.pattern, row.sized); {
			case answer == noName:
			case answer == maybeSome || o.leaf.gathered != nil:
				return false
			default:
				row.members, row.keys = append(row.members, member{o, id}), row.keys+o.leaf.keys
			}
		}
	}
	if len(g.lost) == 0 {
		return true
	}
	steps := row.pattern.steps()
	g.comparisons += len(g.lost)
	return !slices.ContainsFunc(g.lost, func(lost []step) bool { return canMeet(steps, lost) })
}

// longestCode is the length in bytes up to which a code such as B56 and the numbers around it are one family.
const longestCode = 5

// class returns what the scan took the member's ids for, or Literal if for several things.
func (m member) class() Class {
	if m.id[0].token != m.id[len(m.id)-1].token {
		return Literal
	}
	return m.id[0].class
}

// hasOddMember reports whether the row joins leaves that chance has kept apart.
func (row *gathering) hasOddMember(usual Class) bool {
	return slices.ContainsFunc(row.members, func(m member) bool { return m.class().kind() != usual.kind() })
}

// isOneFamily reports whether one source of ids, mostly of the given class,
// could have given all the members by chance.
func (row *gathering) isOneFamily(usual Class) bool {
	id := row.pattern.Parts[row.sized]
	var numbers, hex int64
	for _, m := range row.members {
		switch only := m.class(); {
		case Int.covers(only):
			numbers += m.leaf.keys
		case id.Class == Code:
		case only == ShortHex || only == Hex:
			hex += m.leaf.keys
		case usual == ShortHex || usual == Hex || only >= UUID && only != Opaque || m.hasFixedText(row.keys, id.sizes):
			return false
		}
	}
	if id.Class == Code {
		return 3*numbers >= 2*row.keys
	}
	if usual != ShortHex && usual != Hex {
		numbers += hex
	}
	// Hardly any alphabet is more than four fifths digits, or hex digits.
	return float64(numbers) <= 2+float64(row.keys)*math.Pow(0.8, float64(id.sizes.least))
}

// hasFixedText reports whether the member has text of its own where the others
// have an id: ordinary words, or bytes that too many names share for chance.
func (m member) hasFixedText(keysOfRow int64, size sizes) bool {
	if text := []byte(fixedStart(m.id)); len(text) == len(m.id) {
		// The wider the range of lengths, the less a word's length is a coincidence.
		return isOrdinaryPhrase(text) || size.most-size.least > 3 && isPlainText(text)
	}
	// Time-ordered ids share their start, so only text beside a separator counts.
	fixed, isSetOff := 0, false
	for _, a := range m.id {
		if !a.isVariable() {
			fixed += has(a.fixed, wordByte)
			isSetOff = isSetOff || has(a.fixed, soft|hard) == 1 && a.fixed != '='
		}
	}
	return isSetOff && fixed > 0 && float64(m.leaf.keys) > leastAnchorKeys+float64(keysOfRow)*math.Pow(0.25, float64(fixed))
}

// finalPattern widens the numbers beside the id to cover those of all members.
func (row *gathering) finalPattern() *Pattern {
	for i, part := range row.pattern.Parts {
		if part.Class.kind() != Int {
			continue
		}
		for _, m := range row.members {
			row.pattern.Parts[i].Class = row.pattern.Parts[i].Class.join(m.classAt(row, i))
		}
	}
	return row.pattern
}

// classAt returns the class of the member's id that the row's part of the given index takes.
func (m member) classAt(row *gathering, part int) Class {
	var next atom
	if parts := row.pattern.Parts; part < row.sized {
		rest, _ := cutParts(m.atoms, parts[:part], false)
		next = rest[0]
	} else {
		rest, _ := cutParts(m.atoms, parts[part+1:], true)
		next = rest[len(rest)-1]
	}
	if next.class == Word {
		return Int
	}
	return next.class
}

// isGathered reports whether all the leaves below n are in gatherings of at least so many keys.
func (n *node) isGathered(keys int64) bool {
	all := true
	n.leaves(func(l *leaf) { all = all && l.gathered != nil && l.gathered.keys >= keys })
	return all
}
