package keyspace

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// sketchSize gives an overlap estimate within a few percent.
const sketchSize = 512

// nameSketch keeps the lowest hashes of a shard's names, in rising order. Below
// any common bound two sketches hold the same fair sample of their names.
type nameSketch struct{ lowest []uint64 }

func (s *nameSketch) add(db int, name []byte) {
	hash := xxhash.Sum64(name) + uint64(db)*0x9e3779b97f4a7c15
	if len(s.lowest) == sketchSize && hash >= s.lowest[sketchSize-1] {
		return
	}
	if at, found := slices.BinarySearch(s.lowest, hash); !found {
		s.lowest = slices.Insert(s.lowest, at, hash)
		s.lowest = s.lowest[:min(len(s.lowest), sketchSize)]
	}
}

// overlap estimates the share of the smaller shard's names that the other has
// too, and says how many common names the estimate rests on.
func (s *nameSketch) overlap(other *nameSketch) (share float64, common int) {
	bound := ^uint64(0)
	for _, sketch := range []*nameSketch{s, other} {
		if len(sketch.lowest) == sketchSize {
			bound = min(bound, sketch.lowest[sketchSize-1])
		}
	}
	a, b := s.upTo(bound), other.upTo(bound)
	for _, hash := range a {
		if _, found := slices.BinarySearch(b, hash); found {
			common++
		}
	}
	return float64(common) / float64(max(1, min(len(a), len(b)))), common
}

func (s *nameSketch) upTo(bound uint64) []uint64 {
	end, found := slices.BinarySearch(s.lowest, bound)
	if found {
		end++
	}
	return s.lowest[:end]
}

// sameData judges whether two shards are copies. Real shards have no name in
// common, except for a few housekeeping keys, so even a fifth is evident: two
// nights' backups of a busy cache may share no more.
func (s *nameSketch) sameData(other *nameSketch) (share float64, same bool) {
	share, common := s.overlap(other)
	identical := common > 0 && slices.Equal(s.lowest, other.lowest)
	return share, identical || common >= 8 && share >= 0.2
}

// refuseCopies fails if summing the shards would count one data set twice.
// Sketches are nil when there is nothing to compare.
func refuseCopies(shards []*Shard, sketches []*nameSketch) error {
	const advice = "and their sum would count keys twice; name one of them, compare them with `redisops diff`, or add --allow-copies"
	for i, a := range shards {
		if sketches[i] == nil {
			continue
		}
		for j, b := range shards[:i] {
			if a.ReplicationID != "" && a.ReplicationID == b.ReplicationID {
				return fmt.Errorf("%s and %s are copies of one data set (same replication ID), %s", b.Name, a.Name, advice)
			}
			if share, same := sketches[i].sameData(sketches[j]); same {
				return fmt.Errorf("%s and %s are copies of one data set (about %.0f%% of names in common), %s", b.Name, a.Name, 100*share, advice)
			}
		}
	}
	return nil
}
