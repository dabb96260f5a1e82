package pattern

import "slices"

// When a position folds. See also [node.isThin].
const (
	// maxWords is the most different words that a position keeps apart.
	maxWords = 500
	// maxSuffixes is the same for the digits that end one stem: v1 and v2 stay
	// apart, user1 to user99 do not.
	maxSuffixes = 16
)

// family holds the names of one skeleton.
type family struct {
	// root does not fold until the end. It keeps its first maxWords words beside
	// its wild branch, so that names without any pattern cannot swallow a large
	// family that happens to have their skeleton.
	root node
	// fewWords has, for each word of the names, the most different ones that never fold.
	fewWords []uint8
	// overflowed says that the root had too many words, and finishOverflow has yet to run.
	overflowed bool
}

// node is a position in the names of a family. Each word takes one level for its
// stem and, if it ends in digits and has not folded, a second level for those.
type node struct {
	// branches has a key for each stem or suffix. The key of a stem that digits
	// follow ends in a zero byte, which no word holds.
	branches branches
	// frames lists the branches that are frames, the most specific first.
	frames []framed
	// wild takes every word once the node has folded.
	wild *node
	// leaf is set at the end of the names.
	leaf     *leaf
	isSuffix bool
}

// place finds or makes the leaf of a name.
func (m *Miner) place(n *Name) *leaf {
	m.placed++
	if m.isFull() {
		m.makeRoom()
	}
	var ok bool
	if m.skeleton, ok = n.appendSkeleton(m.skeleton[:0]); !ok {
		m.loseName(n)
		return m.other()
	}
	f := m.families[string(m.skeleton)]
	if f == nil {
		if !m.admits(m.skeleton) {
			m.loseName(n)
			return m.other()
		}
		f = &family{fewWords: fewWordsAt(n)}
		m.families[string(m.skeleton)] = f
	}

	at := &f.root
	for i := range n.tokens {
		if token := &n.tokens[i]; token.Class == Word {
			at = m.descend(at, n.Text[token.Start:token.End], at == &f.root)
		}
	}
	if at.leaf == nil {
		at.leaf = m.newLeaf(n)
		if len(headOf(n)) > 0 {
			at.leaf.byHead = []*leaf{}
		}
	}
	return at.leaf
}

func (m *Miner) other() *leaf { return m.fixedRows[0] }

// descend follows one word from a node.
func (m *Miner) descend(from *node, word []byte, isRoot bool) *node {
	if from.wild != nil && !isRoot {
		return from.wild
	}
	for _, f := range from.frames {
		if f.fits(word) {
			return f.next
		}
	}
	var buffer [maxSegment + 1]byte
	key := stemKey(buffer[:0], word)
	if from.wild == nil && from.branches.len() >= maxWords && from.branches.find(key) == nil && m.frameOverflow(from) {
		return m.descend(from, word, isRoot)
	}
	next := m.branch(from, key, isRoot)
	switch {
	case !next.isSuffix:
		return next
	case next.wild != nil:
		return next.wild
	}
	return m.branch(next, word[len(key)-1:], false)
}

// stemKey returns the key of a word's branch, in buffer if it is not the word itself.
func stemKey(buffer, word []byte) []byte {
	if size := stemLength(word); size < len(word) {
		return append(append(buffer, word[:size]...), 0)
	}
	return word
}

func (m *Miner) branch(from *node, key []byte, isRoot bool) *node {
	if next := from.branches.find(key); next != nil {
		return next
	}
	switch {
	case from.branches.len() < from.limit():
		next := &node{isSuffix: key[len(key)-1] == 0}
		from.branches.add(string(key), next)
		return next
	case !isRoot:
		m.fold(from)
	case from.wild == nil:
		from.wild = new(node)
	}
	return from.wild
}

func (n *node) limit() int {
	if n.isSuffix {
		return maxSuffixes
	}
	return maxWords
}

// fold merges all branches of a node into its wild one.
func (m *Miner) fold(n *node) {
	m.folds++
	if n.wild == nil {
		n.wild = new(node)
	}
	for _, next := range n.branches.all {
		m.mergeWord(n.wild, next)
	}
	n.branches, n.frames = branches{}, nil
}

// mergeWord merges what follows a word into wild, dropping the word's digits.
func (m *Miner) mergeWord(wild, next *node) {
	if next.isSuffix {
		m.fold(next)
		next = next.wild
	}
	m.merge(wild, next)
}

// merge moves the names below from to the same places below into.
func (m *Miner) merge(into, from *node) {
	if from.leaf != nil {
		if into.leaf == nil {
			into.leaf = from.leaf
		} else {
			m.mergeLeaf(into.leaf, from.leaf)
		}
		return
	}
	if from.wild != nil {
		m.fold(into)
		m.merge(into.wild, from.wild)
	}
	for key, next := range from.branches.all {
		if into.wild != nil {
			m.mergeWord(into.wild, next)
		} else if same := into.branches.find([]byte(key)); same != nil {
			m.merge(same, next)
		} else {
			m.adopt(into, from, key, next)
		}
	}
}

// adopt gives into a branch of from that it lacks.
func (m *Miner) adopt(into, from *node, key string, next *node) {
	if i := slices.IndexFunc(from.frames, func(f framed) bool { return f.next == next }); i >= 0 {
		into.addFrame(from.frames[i].frame, next)
	} else {
		into.branches.add(key, next)
	}
	if into.branches.len() > into.limit() && !m.frameOverflow(into) {
		m.fold(into)
	}
}

// leaves yields the leaves below n that hold names, in no fixed order.
func (n *node) leaves(yield func(*leaf)) {
	n.ends(func(l *leaf) {
		if l.byHead == nil {
			yield(l)
		}
		for _, part := range l.byHead {
			yield(part)
		}
	})
}

// ends yields the leaf at the end of each path from n.
func (n *node) ends(yield func(*leaf)) {
	if n.leaf != nil {
		yield(n.leaf)
	}
	if n.wild != nil {
		n.wild.ends(yield)
	}
	for _, next := range n.branches.all {
		next.ends(yield)
	}
}

func (n *node) keys() (keys int64) {
	n.leaves(func(l *leaf) { keys += l.keys })
	return keys
}

// worth measures what would be lost by moving the names below n to Other. A key
// of a gigabyte deserves its row as much as a million small ones.
func (n *node) worth() int64 {
	worth, _ := n.worthAndRows()
	return worth
}

func (n *node) worthAndRows() (worth, rows int64) {
	n.leaves(func(l *leaf) { worth, rows = worth+l.keys+l.bytes>>10, rows+1 })
	return worth, rows
}
