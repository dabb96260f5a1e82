package live

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"redisops/internal/keyspace"
)

// largest holds back the biggest keys seen so far. Only those still in it at the
// end need details, which spares the many that were biggest for a while from
// being touched. It is a heap with the smallest first.
type largest struct {
	room   int
	probes []*probe
}

// newLargest keeps a reserve, for keys that are gone by the end.
func newLargest(top int) *largest {
	if top <= 0 {
		return new(largest)
	}
	return &largest{room: max(top, top+min(top, 1000)+64)}
}

func (l *largest) admits(p *probe) bool {
	return len(l.probes) < l.room || l.room > 0 && compareProbes(p, l.probes[0]) > 0
}

// hold takes a key that admits accepted, and returns the one it pushes out, if any.
func (l *largest) hold(p *probe) *probe {
	if len(l.probes) < l.room {
		heap.Push(l, p)
		return nil
	}
	p, l.probes[0] = l.probes[0], p
	heap.Fix(l, 0)
	return p
}

// takeAll empties the heap and returns its keys, biggest first.
func (l *largest) takeAll() []*probe {
	probes := l.probes
	l.probes = nil
	slices.SortFunc(probes, func(a, b *probe) int { return compareProbes(b, a) })
	return probes
}

// compareProbes is positive if a ranks above b. It must agree with the order of
// the top list: by size, or by length where there is none, and then by name.
func compareProbes(a, b *probe) int {
	if order := cmp.Compare(a.rank(), b.rank()); order != 0 {
		return order
	}
	return strings.Compare(b.name, a.name)
}

func (p *probe) rank() int64 {
	if p.key.Known.Has(keyspace.FieldBytes) {
		return p.key.Bytes
	}
	return p.key.Length
}

func (l *largest) Len() int           { return len(l.probes) }
func (l *largest) Less(i, j int) bool { return compareProbes(l.probes[i], l.probes[j]) < 0 }
func (l *largest) Swap(i, j int)      { l.probes[i], l.probes[j] = l.probes[j], l.probes[i] }
func (l *largest) Pop() any           { panic("keys leave only through hold and takeAll") }

func (l *largest) Push(item any) {
	p, _ := item.(*probe)
	l.probes = append(l.probes, p)
}
