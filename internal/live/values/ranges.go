package values

import (
	"context"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// ReadRanks gives visit the members of a sorted set that may be in use, page by
// page from a rank upwards, until visit reports false or the members end.
func (r *Reader) ReadRanks(ctx context.Context, key *keyspace.Key, rank int64, visit func(page []value.Element) bool) error {
	read := r.newRead(&StoredKey{Name: key.Name, As: *key}, nil)
	read.strict = true
	for {
		p, err := read.fetchRestorable(ctx, read.atIndex(rank))
		if err != nil || len(p.elements) == 0 || !visit(p.elements) || p.last {
			return err
		}
		rank += int64(len(p.elements))
	}
}

// ReadEntriesBefore passes the sink a stream's entries with IDs under end, oldest
// first. The caller begins and ends the key.
func (r *Reader) ReadEntriesBefore(ctx context.Context, key *keyspace.Key, end value.ID, sink value.Sink) error {
	read := r.newRead(&StoredKey{Name: key.Name, As: *key}, sink)
	read.strict = true
	for from := "-"; ; {
		p, err := read.fetch(ctx, position{"XRANGE", from, "(" + end.String()})
		if err != nil {
			return err
		}
		if err := read.pass(ctx, p); err != nil || p.last || len(p.entries) == 0 {
			return err
		}
		from = "(" + p.entries[len(p.entries)-1].ID.String()
	}
}

// fetchRestorable is fetch for a page that goes to no sink.
func (k *keyRead) fetchRestorable(ctx context.Context, at position) (*valuePage, error) {
	p, err := k.fetch(ctx, at)
	if err != nil {
		return nil, err
	}
	return p, k.checkServerTakes(ctx, "one element", p.largest(), bulkLimit, queryLimit)
}
