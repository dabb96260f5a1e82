package pattern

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

func (b *branches) remove(key string) *node {
	next := b.find([]byte(key))
	if key == b.firstKey {
		b.firstKey, b.first = "", nil
		for key = range b.more {
			b.firstKey, b.first = key, b.more[key]
			break
		}
	}
	delete(b.more, key)
	return next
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
