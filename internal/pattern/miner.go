package pattern

import (
	"bytes"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
)

// Miner sorts names into rows, one for each pattern. It is for one goroutine.
//
// Ids become placeholders at once. Names with the same separators and kinds of
// ids form a family, whose words are kept in a tree, from left to right; a node
// with very many different words folds them into {word}. Folding is never undone
// and a merged node has at least the words of its parts, so the order of the
// names does not matter unless [Miner.Capped]. At the end, the rows that one
// family's ids fell into by chance are gathered into one. No two rows match the
// same name.
type Miner struct {
	declared []*Pattern
	matcher  *matcher
	families map[string]*family
	// abandoned holds the hashes of the skeletons whose names all go to Other.
	abandoned bitSet
	capped    bool
	timesFull int
	// lost describes the names in Other.
	lost [][]step
	// folds counts the changes that make a plan of gatherings stale.
	folds int
	// placed counts the names whose shape was not a recent one.
	placed int

	// The first rows are Other and the declared patterns.
	fixedRows []*leaf
	columns   []column
	slots     int
	freeSlots []int
	weight    int

	name     Name
	current  *leaf
	recent   *[recentShapes]recentShape
	stencils *stencils
	// skeleton is scratch space for the current name.
	skeleton []byte
	rows     []Row
}

// recentShapes sizes the cache that spares most names the walk through a tree.
const (
	recentShapes   = 1 << 12
	maxRecentShape = 256
)

type recentShape struct {
	hash  uint64
	shape []byte
	leaf  *leaf
	owner *Owner
	// learned holds the lengths of ids with which the leaf has seen this shape.
	learned *[8]uint64
}

// NewMiner returns a miner in which a name that matches a declared pattern is
// counted under the first that it matches.
func NewMiner(declared ...*Pattern) *Miner {
	m := &Miner{
		declared: declared, matcher: newMatcher(declared...),
		families: map[string]*family{}, recent: new([recentShapes]recentShape), stencils: new(stencils),
	}
	for range 1 + len(declared) {
		m.fixedRows = append(m.fixedRows, &leaf{slot: m.newSlot()})
	}
	return m
}

// Add counts a name in its row, which becomes the current one of every attached
// [Tallies]. The result is valid until the next call. Add must not follow [Miner.Rows].
func (m *Miner) Add(name []byte) *Name {
	m.stencils.read(&m.name, name)
	m.add(&m.name)
	return &m.name
}

func (m *Miner) add(n *Name) {
	if i := m.matcher.first(n); i >= 0 {
		m.current = m.fixedRows[1+i]
	} else {
		m.current = m.mine(n)
	}
	m.current.count(n)
}

// Declared returns the index of the declared pattern that the latest name
// matched, or -1.
func (m *Miner) Declared() int {
	if m.current.slot < len(m.fixedRows) {
		return m.current.slot - 1
	}
	return -1
}

// mine returns the leaf that is to count a name.
func (m *Miner) mine(n *Name) *leaf {
	l, recent := m.recall(n)
	lengths := lengthsOfIDs(n) | 1
	if l.byHead != nil {
		if recent == nil {
			l.learn(n) // its own words decide what folds
		}
		l = m.partOf(l, n)
		lengths += xxhash.Sum64String(l.head) << 1
	}
	if recent != nil {
		learned := &recent.learned[lengths>>61]
		if *learned == lengths {
			return l
		}
		*learned = lengths
	}
	if l != m.other() {
		l.learn(n)
	}
	return l
}

// recall is place, with a cache. It returns the name's entry there, if it has one.
func (m *Miner) recall(n *Name) (*leaf, *recentShape) {
	if len(n.shape) > maxRecentShape || len(n.IDs) > maxTokens {
		return m.place(n), nil
	}
	entry := &m.recent[n.shapeHash%recentShapes]
	switch {
	case entry.hash != n.shapeHash:
		// A shape is kept only when it comes a second time, since very many never do.
		entry.hash, entry.leaf = n.shapeHash, nil
		return m.place(n), nil
	case entry.leaf == nil || !bytes.Equal(entry.shape, n.shape):
		entry.shape, entry.leaf, entry.owner = append(entry.shape[:0], n.shape...), m.place(n), shapeOwner(n.shape)
		if entry.learned == nil {
			entry.learned = new([8]uint64)
		}
		clear(entry.learned[:])
	}
	n.owner = entry.owner
	for entry.leaf.mergedInto != nil {
		entry.leaf = entry.leaf.mergedInto
	}
	return entry.leaf, entry
}

// Capped reports whether the names had more variety than the miner keeps. Each
// row is exact all the same, but which rows there are may depend on the order of
// the names.
func (m *Miner) Capped() bool { return m.capped }

// An Analysis observes keys together with their names taken apart.
type Analysis interface {
	Needs() keyspace.Needs
	// ObserveName is called while the key's row is the miner's current one.
	ObserveName(k *keyspace.Key, name *Name)
}

// Observer returns the observer that adds each key to the miner, once, and then
// shows it to the analyses.
func (m *Miner) Observer(analyses ...Analysis) keyspace.Observer {
	return &observer{miner: m, analyses: analyses}
}

type observer struct {
	miner    *Miner
	analyses []Analysis
	// splitAhead gives preparing more of the work while most names have a new shape. It changes no result.
	splitAhead atomic.Bool
}

func (o *observer) Needs() (needs keyspace.Needs) {
	for _, analysis := range o.analyses {
		needs = needs.Union(analysis.Needs())
	}
	return needs
}

func (o *observer) Observe(k *keyspace.Key) {
	o.miner.stencils.read(&o.miner.name, k.Name)
	o.observeRead(k, &o.miner.name)
}

func (o *observer) observeRead(k *keyspace.Key, name *Name) {
	o.miner.add(name)
	if k.Known.Has(keyspace.FieldBytes) {
		o.miner.current.bytes += k.Bytes
	}
	for _, analysis := range o.analyses {
		analysis.ObserveName(k, name)
	}
}

// IdlePatterns returns the indexes of the declared patterns that no name was counted under.
func (m *Miner) IdlePatterns() (indexes []int) {
	for i, l := range m.fixedRows[1:] {
		if l.keys == 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// DeclaredPatterns returns the patterns that the miner was made with.
func (m *Miner) DeclaredPatterns() []*Pattern { return m.declared }
