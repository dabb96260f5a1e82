package bigkey

import (
	"redisops/internal/keyspace"
	"redisops/internal/topn"
)

// A name may be megabytes long, and a cut one would name another key. So a list ends
// before the key with which its long names would pass a budget. Its first key always stays.
const (
	longNameBytes  = 4 << 10
	longNameBudget = 4 << 20
)

func longBytes(k *keyspace.Key) int {
	if len(k.Name) <= longNameBytes {
		return 0
	}
	return len(k.Name)
}

// ranking keeps the highest-ranking keys.
type ranking struct {
	size    int
	compare func(a, b *keyspace.Key) int
	keys    *topn.List[keyspace.Key]
	// listed holds the ranked keys of servers, since SCAN may repeat a key.
	listed map[keyIdentity]bool
	// longNames is the bytes of the long names among the keys.
	longNames int
	// overBudget is the highest key that was dropped for the budget, or nil. No lower one may be listed.
	overBudget *keyspace.Key
}

type keyIdentity struct {
	db   int
	name string
}

func newRanking(size int, compare func(a, b *keyspace.Key) int) *ranking {
	return &ranking{size: size, compare: compare, keys: topn.New(size, compare), listed: map[keyIdentity]bool{}}
}

// offer ranks k if it is high enough, unless it is a repeat of a ranked key.
func (r *ranking) offer(k *keyspace.Key) (repeated bool) {
	if !r.keys.Admits(k) || r.overBudget != nil && r.compare(k, r.overBudget) <= 0 {
		return false
	}
	if k.Shard.Kind == keyspace.KindServer {
		identity := keyIdentity{k.DB, string(k.Name)}
		if r.listed[identity] {
			return true
		}
		r.listed[identity] = true
	}
	if last := r.keys.Last(); last != nil {
		r.forget(last)
	}
	r.keys.Add(k.Clone())
	r.longNames += longBytes(k)
	if r.longNames > 2*longNameBudget && longBytes(k) > 0 { // twice, so that the sorting is rare
		r.keepToBudget()
	}
	return false
}

func (r *ranking) forget(k *keyspace.Key) {
	delete(r.listed, keyIdentity{k.DB, string(k.Name)})
	r.longNames -= longBytes(k)
}

// keepToBudget drops the lowest keys until the long names of the rest fit.
func (r *ranking) keepToBudget() {
	if r.longNames <= longNameBudget {
		return
	}
	sorted := r.keys.Sorted()
	for len(sorted) > 1 && r.longNames > longNameBudget {
		r.overBudget, sorted = new(sorted[len(sorted)-1]), sorted[:len(sorted)-1]
		r.forget(r.overBudget)
	}
	r.keys = topn.New(r.size, r.compare)
	for _, k := range sorted {
		r.keys.Add(k)
	}
}

func (r *ranking) rows(limits *keyspace.Limits) []keyspace.Row {
	r.keepToBudget()
	rows := []keyspace.Row{}
	for _, k := range r.keys.Sorted() {
		rows = append(rows, keyspace.Row{Key: k, Big: limits.Over(&k)})
	}
	return rows
}
