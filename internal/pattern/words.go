package pattern

// sharedWord is what some words have in common: everything, the stem, or nothing.
type sharedWord struct {
	// text is empty for nothing.
	text string
	// anyDigits says that text is a stem, which various digits follow.
	anyDigits bool
}

func (w sharedWord) stem() (stem string, hasDigits bool) {
	if w.anyDigits {
		return w.text, true
	}
	size := stemLength(w.text)
	return w.text[:size], size < len(w.text)
}

func (w sharedWord) join(other sharedWord) sharedWord {
	if w == other {
		return w
	}
	stem, hasDigits := w.stem()
	if otherStem, otherHasDigits := other.stem(); hasDigits && otherHasDigits && stem == otherStem {
		return sharedWord{stem, true}
	}
	return sharedWord{}
}

// add is join for a word that is not yet a string.
func (w *sharedWord) add(word []byte) {
	if w.text == "" || !w.anyDigits && w.text == string(word) {
		return
	}
	stem, hasDigits := w.stem()
	if size := stemLength(word); hasDigits && size < len(word) && stem == string(word[:size]) {
		*w = sharedWord{stem, true}
	} else {
		*w = sharedWord{}
	}
}

// branches maps words to nodes. Most nodes have one branch, and a map for each
// would take most of the miner's memory.
type branches struct {
	firstKey string
	first    *node
	more     map[string]*node
}

func (b *branches) len() int {
	if b.first == nil {
		return 0
	}
	return 1 + len(b.more)
}

func (b *branches) find(key []byte) *node {
	if b.firstKey == string(key) {
		return b.first
	}
	return b.more[string(key)]
}

func (b *branches) add(key string, next *node) {
	switch {
	case b.first == nil:
		b.firstKey, b.first = key, next
	case b.more == nil:
		b.more = map[string]*node{key: next}
	default:
		b.more[key] = next
	}
}

func (b *branches) all(yield func(string, *node) bool) {
	if b.first == nil || !yield(b.firstKey, b.first) {
		return
	}
	for key, next := range b.more {
		if !yield(key, next) {
			return
		}
	}
}
