package keyspace

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// sketchSize gives an overlap estimate within a few percent.
const sketchSize = 512

// nameSketch keeps the lowest hashes of a shard's names, in rising order. Below
// any common bound two sketches hold the same fair sample of their names.
type nameSketch struct {
	lowest []uint64
	// slots has the cluster slot of each of those names.
	slots []uint16
}

func (s *nameSketch) add(db int, name []byte) {
	hash := xxhash.Sum64(name) + uint64(db)*0x9e3779b97f4a7c15
	if len(s.lowest) == sketchSize && hash >= s.lowest[sketchSize-1] {
		return
	}
	if at, found := slices.BinarySearch(s.lowest, hash); !found {
		s.lowest = slices.Insert(s.lowest, at, hash)
		s.slots = slices.Insert(s.slots, at, uint16(Slot(name)))
		kept := min(len(s.lowest), sketchSize)
		s.lowest, s.slots = s.lowest[:kept], s.slots[:kept]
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

// firstComparison is after how many keys a shard's names are first compared. They
// are again each time that number has doubled.
const firstComparison = 1 << 16

// copyWatch compares shards while they are read, so that copies of one data set
// are refused early. Shards report to it side by side.
type copyWatch struct {
	// stop ends the walk.
	stop func()

	mu      sync.Mutex
	latest  []*shardSample
	refusal error
}

// shardSample is what was known of a shard at one moment.
type shardSample struct {
	name, replicationID string
	names               nameSketch
	ended               bool
}

// report compares what a shard has shown so far with the latest from each other.
func (w *copyWatch) report(shard *Shard, names *nameSketch, ended bool) {
	sample := &shardSample{shard.Name, shard.ReplicationID, nameSketch{lowest: slices.Clone(names.lowest)}, ended}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest[shard.Index] = sample
	for i, other := range w.latest {
		if other == nil || i == shard.Index || w.refusal != nil {
			continue
		}
		if sign := sample.signOfCopy(other); sign != "" {
			first, second := w.latest[min(i, shard.Index)], w.latest[max(i, shard.Index)]
			w.refusal = fmt.Errorf("%s and %s are copies of one data set (%s), and their sum would count keys twice; "+
				"name one of them, compare them with `redisops diff`, or add --allow-copies", first.name, second.name, sign)
			w.stop()
		}
	}
}

// signOfCopy says what shows two shards to be copies, if anything does. Real shards
// have no name in common, except for a few housekeeping keys, so even a fifth is
// evident: two nights' backups of a busy cache may share no more. Until both have
// ended, the names read may be untypical, and it takes half of many.
func (s *shardSample) signOfCopy(other *shardSample) string {
	if s.replicationID != "" && s.replicationID == other.replicationID {
		return "same replication ID"
	}
	share, common := s.names.overlap(&other.names)
	same := common >= 64 && share >= 0.5
	if s.ended && other.ended {
		same = common > 0 && slices.Equal(s.names.lowest, other.names.lowest) || common >= 8 && share >= 0.2
	}
	if !same {
		return ""
	}
	return fmt.Sprintf("about %.0f%% of names in common", 100*share)
}
