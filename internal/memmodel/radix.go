package memmodel

// radixTree prices a radix tree from its keys in rising order. The tree's shape
// depends only on the set of keys, so the path to the latest key is all that has
// to be kept.
type radixTree struct {
	model              *Model
	keys, nodes, bytes int64
	previous           []byte
	path               []radixPoint
}

// radixPoint is the root, the end of a key, or a place where keys diverge.
type radixPoint struct {
	depth, children int64
	// firstEdge is the distance to the first child. How that stretch is stored
	// is known only when a second child comes, or none does.
	firstEdge int64
	endsKey   bool
}

func (t *radixTree) begin(m *Model) {
	t.model, t.keys, t.nodes, t.bytes = m, 0, 0, 0
	t.previous, t.path = t.previous[:0], append(t.path[:0], radixPoint{})
}

func (t *radixTree) add(key []byte) {
	shared := 0
	for shared < len(key) && shared < len(t.previous) && key[shared] == t.previous[shared] {
		shared++
	}
	t.retreat(int64(shared))
	if shared == len(key) {
		t.path[len(t.path)-1].endsKey = true
	} else {
		t.path = append(t.path, radixPoint{depth: int64(len(key)), endsKey: true})
	}
	t.previous = append(t.previous[:0], key...)
	t.keys++
}

// retreat finishes every point below depth, which no later key can reach.
func (t *radixTree) retreat(depth int64) {
	for top := len(t.path) - 1; t.path[top].depth > depth; top = len(t.path) - 1 {
		child := t.path[top]
		t.finish(child)
		if t.path[top-1].depth < depth {
			t.path[top] = radixPoint{depth: depth}
		} else {
			t.path = t.path[:top]
		}
		parent := &t.path[len(t.path)-1]
		edge := child.depth - parent.depth
		// A branch holds the first byte of each edge; the rest of it is a run.
		switch parent.children++; parent.children {
		case 1:
			parent.firstEdge = edge
		case 2:
			t.run(parent.firstEdge - 1)
			fallthrough
		default:
			t.run(edge - 1)
		}
	}
}

func (t *radixTree) finish(point radixPoint) {
	characters, pointers := point.children, point.children
	if point.children == 1 {
		characters = point.firstEdge
	}
	if point.endsKey {
		pointers++
	}
	t.node(characters, pointers)
}

func (t *radixTree) run(characters int64) {
	if characters > 0 {
		t.node(characters, 1)
	}
}

// node counts a four-byte header, the characters padded to a word, and the pointers.
func (t *radixTree) node(characters, pointers int64) {
	t.nodes++
	t.bytes += t.model.alloc((4+characters+7)&^7 + 8*pointers)
}

// allocated is what the tree takes, once it has ended.
func (t *radixTree) allocated() int64 {
	const headerBytes, oldHeaderBytes = 32, 24
	if t.model.exactRadixTrees {
		return headerBytes + t.bytes
	}
	return t.model.alloc(oldHeaderBytes) + t.bytes
}

// end returns the cost of the tree.
func (t *radixTree) end() int64 {
	const flatKeyBytes, flatNodeBytes = 16, 244
	t.retreat(0)
	t.finish(t.path[0])
	if t.model.exactRadixTrees {
		return t.allocated()
	}
	return flatKeyBytes*t.keys + flatNodeBytes*t.nodes
}
