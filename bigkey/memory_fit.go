package bigkey

import "redisops/internal/keyspace"

// Fit predicts used_memory for the servers that would load some dumps, one each.
// It is for all their keys, whatever was selected.
type Fit struct {
	keyspace.Fit
	// Limit is each server's maxmemory; nil unless one was given.
	Limit *int64 `json:"maxmemory,omitempty"`
	// Fits says whether the largest dump stays within Limit; nil without one.
	Fits *bool `json:"fits,omitempty"`
}

// fitOf is nil unless all shards are dumps that were read to their end.
func fitOf(shards []*keyspace.Shard, limit *int64) *Fit {
	largest := keyspace.LargestFit(shards)
	if largest == nil {
		return nil
	}
	fit := new(Fit)
	for _, shard := range shards {
		fit.Fit = fit.Plus(*shard.Fit)
	}
	if limit != nil && *limit > 0 {
		fit.Limit, fit.Fits = limit, new(largest.Fit.Used <= *limit)
	}
	return fit
}
