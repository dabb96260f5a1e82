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
	// ends says where each name's ids and shape end.
	ends []nameEnds
}

type nameEnds struct {
	ids, shape int32
	java       bool
}

var spareNames = sync.Pool{New: func() any { return new(readNames) }}

// Prepare implements [keyspace.Preparer]. Taking names apart needs no miner, and
// is a third of the work on a dump of small keys.
func (o *observer) Prepare(keys []keyspace.Key) (observe func()) {
	read, _ := spareNames.Get().(*readNames)
	read.ids, read.shapes, read.ends = read.ids[:0], read.shapes[:0], read.ends[:0]
	var n Name
	read.sortByStart(keys)
	for _, i := range read.order {
		o.stencils.read(&n, keys[i].Name)
		read.ids, read.shapes = append(read.ids, n.IDs...), append(read.shapes, n.shape...)
		read.ends = append(read.ends, nameEnds{int32(len(read.ids)), int32(len(read.shapes)), n.Java})
	}
	return func() {
		var from nameEnds
		for i, to := range read.ends {
			k := &keys[read.order[i]]
			if n.Text = k.Name; to.java {
				n.Text, _ = Unwrap(k.Name)
			}
			n.Java, n.IDs, n.shape = to.java, read.ids[from.ids:to.ids:to.ids], read.shapes[from.shape:to.shape:to.shape]
			n.isSplit, n.owner = false, nil
			o.observeRead(k, &n)
			from = to
		}
		spareNames.Put(read)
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
