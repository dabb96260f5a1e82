package pattern

import (
	"encoding/binary"
	"slices"
	"sync"

	"redisops/internal/keyspace"
)

// readNames holds the names of a batch of keys, taken apart and laid end to end,
// so that little has to pass from one processor's cache to another's.
type readNames struct {
	// order lists the keys' indexes so that names which begin alike are together.
	order  []int32
	ids    []Token
	shapes []byte
	// tokens and skeletons are filled only if isSplit.
	isSplit   bool
	tokens    []Token
	skeletons []byte
	// ends says where each name's parts end.
	ends []nameEnds
	// fetched keeps the compiler from dropping the reads of [readNames.fetch].
	fetched byte
}

type nameEnds struct {
	ids, shape, tokens, skeleton int32
	java                         bool
}

var spareNames = sync.Pool{New: func() any { return new(readNames) }}

// Prepare implements [keyspace.Preparer]. Taking names apart needs no miner, and
// is a third of the work on a dump of small keys.
func (o *observer) Prepare(keys []keyspace.Key) (observe func()) {
	read, _ := spareNames.Get().(*readNames)
	read.ids, read.shapes, read.ends = read.ids[:0], read.shapes[:0], read.ends[:0]
	read.tokens, read.skeletons, read.isSplit = read.tokens[:0], read.skeletons[:0], o.splitAhead.Load()
	var n Name
	read.sortByStart(keys)
	for _, i := range read.order {
		o.stencils.read(&n, keys[i].Name)
		read.add(&n)
	}
	return func() {
		placed := o.miner.placed
		o.observeAll(keys, read)
		o.splitAhead.Store(o.miner.placed-placed > len(keys)/2)
		spareNames.Put(read)
	}
}

func (r *readNames) add(n *Name) {
	r.ids, r.shapes = append(r.ids, n.IDs...), append(r.shapes, n.shape...)
	if r.isSplit {
		r.tokens = append(r.tokens, n.Tokens()...)
		if longer, ok := n.appendSkeleton(r.skeletons); ok {
			r.skeletons = longer
		}
	}
	r.ends = append(r.ends, nameEnds{int32(len(r.ids)), int32(len(r.shapes)), int32(len(r.tokens)), int32(len(r.skeletons)), n.Java})
}

func (o *observer) observeAll(keys []keyspace.Key, read *readNames) {
	var n Name
	var from nameEnds
	read.fetch(keys)
	for i, to := range read.ends {
		k := &keys[read.order[i]]
		if n.Text = k.Name; to.java {
			n.Text, _ = Unwrap(k.Name)
		}
		n.Java, n.IDs, n.shape = to.java, read.ids[from.ids:to.ids:to.ids], read.shapes[from.shape:to.shape:to.shape]
		n.isSplit, n.owner = read.isSplit, nil
		if read.isSplit {
			n.tokens, n.skeleton = read.tokens[from.tokens:to.tokens:to.tokens], read.skeletons[from.skeleton:to.skeleton]
		}
		o.observeRead(k, &n)
		from = to
	}
}

// fetch draws the keys into this processor's cache. In the order of memory that
// is several times quicker than in the order in which they are observed.
func (r *readNames) fetch(keys []keyspace.Key) {
	var sum byte
	for i := range keys {
		if k := &keys[i]; len(k.Name) > 0 {
			sum += k.Name[0] + byte(k.Known)
		}
	}
	r.fetched = sum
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
