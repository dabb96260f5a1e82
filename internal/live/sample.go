package live

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"redisops/internal/serverinfo"
)

// KeySample spreads a number of keys over all the sources made with it, even
// those of several deployments, so that every shard and database gives the same
// share of its keys. SCAN lists keys in the order of their hashes, so the first
// ones are a fair sample.
type KeySample struct {
	keys int64

	mu      sync.Mutex
	sources []*nodeSource
	counted sync.Once
	share   float64
}

// NewKeySample asks for about this many keys in all.
func NewKeySample(keys int64) *KeySample { return &KeySample{keys: keys} }

func (s *KeySample) enrol(source *nodeSource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sources = append(s.sources, source)
}

// shareOf counts the keys of all sources when the first of them starts. A node
// that does not answer adds none, and its own scan reports why.
func (s *KeySample) shareOf(ctx context.Context, filterDB *int) float64 {
	s.counted.Do(func() {
		var total atomic.Int64
		var counting sync.WaitGroup
		for _, source := range s.sources {
			counting.Go(func() { total.Add(max(0, source.countKeys(ctx, filterDB))) })
		}
		counting.Wait()
		s.share = min(1, float64(s.keys)/float64(max(1, total.Load())))
	})
	return s.share
}

func (n *nodeSource) countKeys(ctx context.Context, filterDB *int) int64 {
	connection, err := n.deployment.Dial(ctx, n.node)
	if err != nil {
		return unknownKeys
	}
	defer connection.Close()
	v, err := listDatabases(ctx, connection, n.onlyDB(filterDB))
	if err != nil {
		return unknownKeys
	}
	return v.keys()
}

// quotas returns how many keys each database gives. Rounding is carried over:
// rounding each one up would make every tiny database count for 1/share keys.
func quotas(databases []serverinfo.Database, share float64) []int64 {
	result := make([]int64, len(databases))
	var keys, given int64
	largest := 0
	for i, db := range databases {
		keys += db.Keys
		result[i] = int64(math.Round(float64(keys)*share)) - given
		given += result[i]
		if db.Keys > databases[largest].Keys {
			largest = i
		}
	}
	if given == 0 && keys > 0 {
		result[largest] = 1
	}
	return result
}
