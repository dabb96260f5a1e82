package pattern

import (
	"encoding/binary"
	"slices"
	"sync"

	"redisops/internal/keyspace"
)

// readNames holds the names of a batch of keys, taken apart and laid end to end.
type readNames struct {
	// order lists the keys' indexes so that names which begin alike are together.
	order []int32
	names []readName
	ids   []Token
	// shapes holds those that no stencil lends.
	shapes []byte
	// tokens and skeletons are filled only if isSplit.
	isSplit   bool
	tokens    []Token
	skeletons []byte
	// stencils stay with their batch, since several are prepared at once.
	stencils stencils
}

type readName struct {
	shape     []byte
	shapeHash uint64
	// These say where the name's parts end.
	ids, tokens, skeleton int32
	java                  bool
}

var spareNames = sync.Pool{New: func() any { return new(readNames) }}

// Prepare implements [keyspace.Preparer]. Taking names apart needs no miner, and
// is a third of the work on a dump of small keys.
func (o *observer) Prepare(keys []keyspace.Key) (observe func()) {
	read, _ := spareNames.Get().(*readNames)
	read.ids, read.shapes, read.names = read.ids[:0], read.shapes[:0], slices.Grow(read.names[:0], len(keys))[:len(keys)]
	read.tokens, read.skeletons, read.isSplit = read.tokens[:0], read.skeletons[:0], o.splitAhead.Load()
	var n Name
	read.sortByStart(keys)
	for i, key := range read.order {
		read.take(&read.names[i], &n, keys[key].Name)
	}
	return func() {
		placed := o.miner.placed
		o.observeAll(keys, read)
		o.splitAhead.Store(o.miner.placed-placed > len(keys)/2)
		spareNames.Put(read)
	}
}

// take has n put its parts where they are to stay: reading back what was just written is slow.
func (r *readNames) take(into *readName, n *Name, name []byte) {
	r.ids = slices.Grow(r.ids, maxTokens+1)
	n.IDs = r.ids[len(r.ids):]
	isLent := r.stencils.read(n, name)
	r.ids = r.ids[:len(r.ids)+len(n.IDs)]
	into.shape, into.shapeHash, into.ids, into.java = n.shape, n.shapeHash, int32(len(r.ids)), n.Java
	if !isLent {
		r.shapes = append(r.shapes, n.shape...)
		into.shape = r.shapes[len(r.shapes)-len(n.shape):]
	}
	if r.isSplit {
		r.tokens = append(r.tokens, n.Tokens()...)
		if longer, ok := n.appendSkeleton(r.skeletons); ok {
			r.skeletons = longer
		}
		into.tokens, into.skeleton = int32(len(r.tokens)), int32(len(r.skeletons))
	}
}

func (o *observer) observeAll(keys []keyspace.Key, read *readNames) {
	var n Name
	from := new(readName)
	for i := range read.names {
		k, to := &keys[read.order[i]], &read.names[i]
		if n.Text = k.Name; to.java {
			n.Text, _ = Unwrap(k.Name)
		}
		n.Java, n.IDs, n.shape, n.shapeHash = to.java, read.ids[from.ids:to.ids:to.ids], to.shape, to.shapeHash
		n.isSplit, n.owner = read.isSplit, nil
		if read.isSplit {
			n.tokens, n.skeleton = read.tokens[from.tokens:to.tokens:to.tokens], read.skeletons[from.skeleton:to.skeleton]
		}
		o.observeRead(k, &n)
		from = to
	}
}

// sortByStart is a counting sort on a hash of each name's first bytes. A dump
// mixes its families at random, and the processor then mispredicts most branches
// of every analysis. No analysis depends on the order of the keys.
func (r *readNames) sortByStart(keys []keyspace.Key) {
	bucketOf := func(name []byte) uint8 {
		if len(name) < 8 {
			return 0
		}
		return uint8(binary.LittleEndian.Uint64(name) * 0x9e3779b97f4a7c15 >> 56)
	}
	var next [256]int32
	for i := range keys {
		next[bucketOf(keys[i].Name)]++
	}
	var sum int32
	for bucket, size := range next {
		next[bucket], sum = sum, sum+size
	}
	r.order = slices.Grow(r.order[:0], len(keys))[:len(keys)]
	for i := range keys {
		bucket := bucketOf(keys[i].Name)
		r.order[next[bucket]] = int32(i)
		next[bucket]++
	}
}
