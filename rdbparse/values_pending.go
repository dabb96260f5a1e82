package rdbparse

import (
	"encoding/binary"
	"slices"

	"redisops/internal/value"
)

// delivery is an entry of a pending list. The dump tells its consumer later.
type delivery struct {
	id        value.ID
	at, count int64
}

// deliveriesPerRun trades memory against the entries decoded for one look-up.
const deliveriesPerRun = 32

// pendingList holds a group's deliveries until their consumers are known. Each
// is stored as its difference from the one before, in a handful of bytes.
type pendingList struct {
	runs  []deliveryRun
	data  []byte
	last  delivery
	count int
}

// deliveryRun is a delivery in full, and where the differences after it start.
type deliveryRun struct {
	first delivery
	start int
}

// add takes deliveries in the rising order of their IDs.
func (l *pendingList) add(d delivery) {
	if l.count%deliveriesPerRun == 0 {
		l.runs = append(l.runs, deliveryRun{first: d, start: len(l.data)})
	} else {
		for _, difference := range [...]int64{int64(d.id.MS - l.last.id.MS), int64(d.id.Seq - l.last.id.Seq), d.at - l.last.at, d.count - l.last.count} {
			l.data = binary.AppendVarint(l.data, difference)
		}
	}
	l.last = d
	l.count++
}

func (l *pendingList) find(id value.ID) (d delivery, found bool) {
	at, found := slices.BinarySearchFunc(l.runs, id, func(run deliveryRun, id value.ID) int { return run.first.id.Compare(id) })
	if !found {
		if at--; at < 0 {
			return delivery{}, false
		}
	}
	d, rest := l.runs[at].first, l.data[l.runs[at].start:]
	next := func() int64 {
		difference, size := binary.Varint(rest)
		rest = rest[size:]
		return difference
	}
	for n := 1; n < deliveriesPerRun && len(rest) > 0 && d.id != id; n++ {
		d = delivery{value.ID{MS: d.id.MS + uint64(next()), Seq: d.id.Seq + uint64(next())}, d.at + next(), d.count + next()}
	}
	return d, d.id == id
}
