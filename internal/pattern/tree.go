package pattern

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
}

// node is a position in the names of a family. Each word takes one level for its
// stem and, if it ends in digits and has not folded, a second level for those.
type node struct {
	// branches has a key for each stem or suffix. The key of a stem that digits
	// follow ends in a zero byte, which no word holds.
	branches branches
	// wild takes every word once the node has folded.
	wild *node
	// leaf is set at the end of the names.
	leaf     *leaf
	isSuffix bool
}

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
	words      []sharedWord
	mergedInto *leaf
}

// place finds or makes the leaf of a name.
func (m *Miner) place(n *Name) *leaf {
	if m.isFull() {
		m.makeRoom()
	}
	var ok bool
	if m.skeleton, ok = n.appendSkeleton(m.skeleton[:0]); !ok {
		return m.other()
	}
	m.words = m.words[:0]
	for _, token := range n.tokens {
		if token.Class == Word {
			m.words = append(m.words, n.Text[token.Start:token.End])
		}
	}
	f := m.families[string(m.skeleton)]
	if f == nil {
		if !m.admits(m.skeleton) {
			return m.other()
		}
		f = &family{fewWords: fewWordsAt(n)}
		m.families[string(m.skeleton)] = f
	}

	at := &f.root
	for i, word := range m.words {
		at = m.descend(at, word, i == 0)
	}
	if at.leaf == nil {
		at.leaf = m.newLeaf(n)
	}
	for i, word := range m.words {
		at.leaf.words[i].add(word)
	}
	return at.leaf
}

func (m *Miner) other() *leaf { return m.fixedRows[0] }

func (m *Miner) newLeaf(n *Name) *leaf {
	l := &leaf{slot: m.newSlot(), ids: make([]Class, len(n.IDs)), words: make([]sharedWord, len(m.words))}
	for i, id := range n.IDs {
		l.ids[i] = id.Class
	}
	for i, word := range m.words {
		l.words[i].text = string(word)
		l.weight += wordWeight + 2*len(word)
	}
	m.weight += l.weight
	return l
}

// descend follows one word from a node.
func (m *Miner) descend(from *node, word []byte, isRoot bool) *node {
	if from.wild != nil && !isRoot {
		return from.wild
	}
	size := stemLength(word)
	if size == len(word) {
		return m.branch(from, word, isRoot)
	}
	var buffer [maxSegment + 1]byte
	next := m.branch(from, append(append(buffer[:0], word[:size]...), 0), isRoot)
	switch {
	case !next.isSuffix:
		return next
	case next.wild != nil:
		return next.wild
	}
	return m.branch(next, word[size:], false)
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
	if n.wild == nil {
		n.wild = new(node)
	}
	for _, next := range n.branches.all {
		m.mergeWord(n.wild, next)
	}
	n.branches = branches{}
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
		} else if into.branches.add(key, next); into.branches.len() > into.limit() {
			m.fold(into)
		}
	}
}

func (m *Miner) mergeLeaf(into, from *leaf) {
	into.keys += from.keys
	into.bytes += from.bytes
	for i, class := range into.ids {
		into.ids[i] = class.join(from.ids[i])
	}
	for i, word := range into.words {
		into.words[i] = word.join(from.words[i])
	}
	for _, c := range m.columns {
		c.move(into.slot, from.slot)
	}
	m.freeSlots = append(m.freeSlots, from.slot)
	m.weight -= from.weight
	*from = leaf{mergedInto: into}
}

// leaves yields the leaves below n, in no fixed order.
func (n *node) leaves(yield func(*leaf)) {
	if n.leaf != nil {
		yield(n.leaf)
	}
	if n.wild != nil {
		n.wild.leaves(yield)
	}
	for _, next := range n.branches.all {
		next.leaves(yield)
	}
}

func (n *node) keys() (keys int64) {
	n.leaves(func(l *leaf) { keys += l.keys })
	return keys
}

// worth measures what would be lost by moving the names below n to Other. A key
// of a gigabyte deserves its row as much as a million small ones.
func (n *node) worth() (worth int64) {
	n.leaves(func(l *leaf) { worth += l.keys + l.bytes>>10 })
	return worth
}
