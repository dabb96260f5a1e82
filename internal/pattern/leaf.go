package pattern

import "slices"

// leaf is a row while it is being mined.
type leaf struct {
	slot int
	keys int64
	// bytes is the memory of the keys, if the miner was told.
	bytes int64
	// weight is what the leaf added to the miner's.
	weight int
	// ids holds the narrowest class for each id of the names.
	ids []Class
	// words holds what all the names have in common at each word. So a row keeps
	// its own fixed words even where other rows made the position fold.
	words []sharedWord
	// wordTexts and idTexts tell more about each word and each id of class Opaque.
	wordTexts, idTexts []sharedText
	// spans has the length from each word or id to the end of each later one: see spanIndex.
	spans []sizes

	// owner is set while all the names have the same [Name.ownerByIDs].
	owner *Owner

	// byHead holds the names, in the leaf's stead, as long as their first tokens
	// have few different heads. Those may be prefixes that the scan took for
	// part of the token, as in sk_TOKEN and pk_TOKEN.
	byHead []*leaf
	head   string

	mergedInto *leaf
	// outline is made once all names are in.
	outline *outline
	// gathered is the row that the leaf is to be a part of, if any.
	gathered *gathering
}

// maxHeads is the most heads that a leaf keeps apart.
const maxHeads = 32

// spanIndex is the place in [leaf.spans] for the words and ids from first to last.
func spanIndex(first, last int) int { return last*(last+1)/2 + first }

// newLeaf returns a leaf that knows the form of n, and has not counted it.
func (m *Miner) newLeaf(n *Name) *leaf {
	l := &leaf{slot: m.newSlot(), owner: n.ownerByIDs(), ids: make([]Class, 0, len(n.IDs)), idTexts: make([]sharedText, 0, len(n.IDs))}
	mostWords := max(0, len(n.Tokens())-len(n.IDs))
	l.words, l.wordTexts = make([]sharedWord, 0, mostWords), make([]sharedText, 0, mostWords)
	for _, token := range n.Tokens() {
		text := n.Text[token.Start:token.End]
		switch token.Class {
		case Literal:
			continue
		case Word:
			word := string(text)
			l.words, l.wordTexts = append(l.words, sharedWord{text: word}), append(l.wordTexts, onlyText(word))
		case Opaque:
			l.ids, l.idTexts = append(l.ids, Opaque), append(l.idTexts, onlyToken(text))
		default:
			l.ids, l.idTexts = append(l.ids, token.Class), append(l.idTexts, sharedText{})
		}
		l.weight += tokenWeight + 2*min(len(text), maxSegment)
	}
	l.spans = slices.Repeat([]sizes{{least: anySize}}, spanIndex(0, len(l.words)+len(l.ids)))
	m.weight += l.weight
	return l
}

// learn adds what only [Name.Tokens] shows. It need not see a name whose shape and
// [lengthsOfIDs] it has seen.
func (l *leaf) learn(n *Name) {
	tokens, count, words := n.Tokens(), 0, 0
	// While only one length varies, it decides all the spans.
	varying, isKnown := 0, true
	for i := range tokens {
		text := n.Text[tokens[i].Start:tokens[i].End]
		switch class := tokens[i].Class; {
		case class == Literal:
			continue
		case class == Word:
			switch word, shared := &l.words[words], &l.wordTexts[words]; {
			case shared.isOne && word.text == string(text):
			case shared.start == "" && shared.end == "" && shared.someLackDigit:
				shared.between |= symbolsIn(text)
			default:
				word.add(text)
				shared.add(text)
			}
			words++
		case text[0] == '-' && class != Opaque:
			l.idTexts[count-words].between |= signs
		}
		size := l.spans[spanIndex(count, count)]
		isKnown = isKnown && len(text) >= int(size.least) && len(text) <= int(size.most)
		if size.least != size.most {
			varying++
		}
		count++
	}
	if !isKnown || varying > 1 {
		l.learnSpans(tokens)
	}
}

func (l *leaf) learnSpans(tokens []Token) {
	starts, spans := make([]int, 0, maxTokens), l.spans
	for _, token := range tokens {
		if token.Class == Literal {
			continue
		}
		starts = append(starts, token.Start)
		for i, start := range starts {
			spans[i] = spans[i].join(exactly(token.End - start))
		}
		spans = spans[len(starts):]
	}
}

// lengthsOfIDs hashes the lengths of a name's ids, and which of them are negative numbers.
func lengthsOfIDs(n *Name) (hash uint64) {
	for _, id := range n.IDs {
		hash = (hash + uint64(2*(id.End-id.Start)+has(n.Text[id.Start], base64Sign))) * 0x9e3779b97f4a7c15
	}
	return hash
}

// count adds a name's ids.
func (l *leaf) count(n *Name) {
	l.keys++
	if l.owner != nil && l.owner != n.ownerByIDs() {
		l.owner = nil
	}
	for i, class := range l.ids {
		id := &n.IDs[i]
		l.ids[i] = class.join(id.Class)
		switch text := &l.idTexts[i]; {
		case class != Opaque:
		case text.start == "" && text.end == "":
			text.between |= id.marks
		default:
			text.add(n.Text[id.Start:id.End])
		}
	}
}

// headOf returns the start of a name's first token if that could be a prefix: a
// short piece with its sign, or the letters of a word.
func headOf(n *Name) []byte {
	const longestPiece, leastLetters = 12, 4
	i := slices.IndexFunc(n.IDs, func(id Token) bool { return id.Class == Opaque })
	if i < 0 {
		return nil
	}
	token := n.Text[n.IDs[i].Start:n.IDs[i].End]
	if wordEnd(token, 0) >= leastLetters {
		return token[:leastLetters]
	}
	if end, _ := run(token, 0, digit|letter); end > 0 && end <= longestPiece && end < len(token) {
		return token[:end+1]
	}
	return nil
}

// partOf returns the leaf, l or one of its byHead, that is to count n.
func (m *Miner) partOf(l *leaf, n *Name) *leaf {
	head := headOf(n)
	for _, part := range l.byHead {
		if part.head == string(head) {
			return part
		}
	}
	if len(head) == 0 || len(l.byHead) == maxHeads {
		m.joinHeads(l)
		return l
	}
	part := m.newLeaf(n)
	part.head = string(head)
	l.byHead = append(l.byHead, part)
	return part
}

func (m *Miner) joinHeads(l *leaf) {
	parts := l.byHead
	l.byHead = nil
	for _, part := range parts {
		m.mergeLeaf(l, part)
	}
}

func (m *Miner) mergeLeaf(into, from *leaf) {
	if into.byHead == nil || from.byHead == nil {
		m.joinHeads(into)
		m.joinHeads(from)
	}
	for _, part := range from.byHead {
		if i := slices.IndexFunc(into.byHead, func(l *leaf) bool { return l.head == part.head }); i >= 0 {
			m.mergeLeaf(into.byHead[i], part)
		} else {
			into.byHead = append(into.byHead, part)
		}
	}
	if len(into.byHead) > maxHeads {
		m.joinHeads(into)
	}
	into.absorbForm(from)
	m.moveCounts(into, from)
}

func (l *leaf) absorbForm(other *leaf) {
	l.outline = nil
	for i, class := range l.ids {
		l.ids[i], l.idTexts[i] = class.join(other.ids[i]), l.idTexts[i].join(other.idTexts[i])
	}
	for i, word := range l.words {
		l.words[i], l.wordTexts[i] = word.join(other.words[i]), l.wordTexts[i].join(other.wordTexts[i])
	}
	for i, span := range l.spans {
		l.spans[i] = span.join(other.spans[i])
	}
	if l.owner != other.owner {
		l.owner = nil
	}
	if l.gathered != other.gathered {
		l.gathered = nil
	}
}

// moveCounts gives the keys and tallies of from to into, and frees from.
func (m *Miner) moveCounts(into, from *leaf) {
	into.keys += from.keys
	into.bytes += from.bytes
	for _, c := range m.columns {
		c.move(into.slot, from.slot)
	}
	m.freeSlots = append(m.freeSlots, from.slot)
	m.weight -= from.weight
	*from = leaf{mergedInto: into}
}
