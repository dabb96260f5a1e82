package pattern

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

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
// Words that are ids of a gathering, or that a busy one has, do not count.
func (n *node) isThin(few uint8) bool {
	if n.branches.len() <= int(few) {
		return false
	}
	busy := func(words int64) int64 { return words*int64(few)/fewWords + 1 }
	var words, keys int64
	for _, next := range n.branches.all {
		if !next.isGathered(busy(int64(n.branches.len())) + 1) {
			words, keys = words+1, keys+next.keys()
		}
	}
	return words > int64(few) && keys/words <= busy(words)
}

// eachBelow calls visit for the next position after each word of n. Few has the
// limit for n's word and for each later one.
func (n *node) eachBelow(few []uint8, visit func(*node, []uint8)) {
	if n.wild != nil {
		visit(n.wild, few[1:])
	}
	for _, next := range n.branches.all {
		if next.isSuffix {
			next.eachBelow(few, visit)
		} else {
			visit(next, few[1:])
		}
	}
}

func (m *Miner) frameThinBelow(n *node, few []uint8) {
	n.eachBelow(few, func(n *node, few []uint8) {
		switch {
		case len(few) == 0:
		case len(n.frames) > 0 || n.isThin(few[0]):
			m.frameWords(n, wordsInsteadOfFold, maxWords)
		case n.isThin(wordsOfOneLength):
			m.frameWords(n, wordsOfOneLength, maxWords)
		}
		m.frameThinBelow(n, few)
	})
}

func (m *Miner) foldThinBelow(n *node, few []uint8) {
	n.eachBelow(few, func(n *node, few []uint8) {
		if len(few) > 0 && n.isThin(few[0]) {
			m.fold(n)
		}
		m.foldThinBelow(n, few)
	})
}

// foldFramesBelow folds the positions whose frames are of no use by the given test.
func (m *Miner) foldFramesBelow(n *node, few []uint8, isUseless func(*node) bool) {
	n.eachBelow(few, func(n *node, few []uint8) {
		if isUseless(n) {
			m.fold(n)
		}
		m.foldFramesBelow(n, few, isUseless)
	})
}

// isOneBareFrame reports whether {word} says as much as the frames of n do.
func (n *node) isOneBareFrame() bool {
	return n.branches.len() == 1 && len(n.frames) == 1 && n.frames[0].before+n.frames[0].after == ""
}

// finish makes the folds that had to wait for the last name, and returns the
// gatherings. A fold changes what can be gathered, and a gathering spares its
// words a fold, so the two take turns until nothing folds.
func (m *Miner) finish() []*gathering {
	for skeleton, f := range m.families {
		f.overflowed = f.root.wild != nil || len(f.root.frames) > 0
		switch {
		case f.root.wild == nil && (f.overflowed || f.hasThinRoot()):
			m.frameWords(&f.root, wordsInsteadOfFold, maxWords)
		case f.root.wild != nil && !f.root.isBoundForOther():
			m.finishRoot(skeleton, f)
		}
		m.frameThinBelow(&f.root, f.fewWords)
		m.foldFramesBelow(&f.root, f.fewWords, (*node).isOneBareFrame)
	}
	for {
		gatherings, before := m.gather(), m.folds
		for skeleton, f := range m.families {
			m.finishRoot(skeleton, f)
			m.foldThinBelow(&f.root, f.fewWords)
		}
		if m.folds == before {
			for _, f := range m.families {
				m.giveUpLoose(f)
			}
		}
		if m.folds == before {
			return gatherings
		}
	}
}

// giveUpLoose undoes the frames and heads that no gathering has made rows of.
func (m *Miner) giveUpLoose(f *family) {
	if !f.overflowed && f.root.hasLooseFrames() {
		m.fold(&f.root)
	}
	m.foldFramesBelow(&f.root, f.fewWords, (*node).hasLooseFrames)
	f.root.ends(func(l *leaf) {
		if len(l.byHead) > 1 && slices.ContainsFunc(l.byHead, func(part *leaf) bool { return part.gathered == nil }) {
			m.joinHeads(l)
			m.folds++
		}
	})
}

func (m *Miner) finishRoot(skeleton string, f *family) {
	switch root := &f.root; {
	case f.overflowed && (root.hasLooseFrames() || root.wild != nil && !root.wild.isGathered(0)):
		f.overflowed = false
		m.finishOverflow(skeleton, root)
	case !f.overflowed && root.wild == nil && f.hasThinRoot():
		m.fold(root)
	}
}

func (f *family) hasThinRoot() bool {
	return len(f.fewWords) > 1 && f.root.isThin(fewWords) && sharesEndings(&f.root)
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
func (m *Miner) finishOverflow(skeleton string, root *node) {
	m.folds++
	root.wild = cmp.Or(root.wild, new(node))
	threshold := max(fewWords, root.worth()/(maxWords/2))
	var common branches
	for key, next := range root.branches.all {
		if next.worth() >= threshold && !strings.HasPrefix(key, frameMark) {
			common.add(key, next)
		} else {
			m.mergeWord(root.wild, next)
		}
	}
	root.branches, root.frames = common, nil
	if !m.dropPatternless(skeleton, root) {
		m.fold(root)
		m.dropPatternless(skeleton, root)
	}
}

// patternless returns the only leaf of a root's wild branch if all its words are folded.
func (n *node) patternless() *leaf {
	for n = n.wild; n.wild != nil; {
		n = n.wild
	}
	if n.leaf == nil || slices.ContainsFunc(n.leaf.words, func(w sharedWord) bool { return w.text != "" }) {
		return nil
	}
	return n.leaf
}

// isBoundForOther reports whether only a gathering can give the names of a root's wild branch a row.
func (n *node) isBoundForOther() bool {
	l := n.patternless()
	return l != nil && len(l.ids) == 0
}

// dropPatternless moves the wild branch of a root to Other if all its words are
// folded. Ids still make a pattern, unless it would overlap the other branches.
func (m *Miner) dropPatternless(skeleton string, root *node) bool {
	l := root.patternless()
	if l == nil || len(l.ids) > 0 && root.branches.len() == 0 {
		return false
	}
	m.joinHeads(l)
	m.lost = append(m.lost, newOutline(skeleton, l).steps())
	m.moveToOther(l)
	root.wild, m.capped = nil, true
	return true
}
