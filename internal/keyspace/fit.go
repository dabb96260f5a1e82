package keyspace

// Compaction is what a dump tells of a smaller form of a value: a string compressed,
// or a collection packed under higher limits. The zero value is none.
type Compaction struct {
	// Saved is in bytes of used_memory. It is negative for a packing that is larger.
	Saved int32
	// Into is the encoding afterwards; raw for a string.
	Into Encoding
	// The limits on entries and on their length must be at least 2 to the power
	// of these. A limit that need not change has 0.
	EntriesBits, LengthBits uint8
}

// FitMargin is the share by which a [Fit] may be off.
const FitMargin = 0.03

// Fit is the memory of a server that has just loaded a dump and has no clients, in
// bytes. The parts add up to Used.
type Fit struct {
	Used int64 `json:"used_memory"`
	// Keys is what the allocator gives them, which MEMORY USAGE only approaches.
	// It leaves out the keys that had expired when the dump was saved.
	Keys         int64 `json:"keys"`
	KeyTables    int64 `json:"key_tables"`
	ExpiryTables int64 `json:"expiry_tables"`
	Startup      int64 `json:"startup"`
	// Estimated says that some part rests on a guess, and may be off by over 3%.
	Estimated bool `json:"estimated,omitempty"`
}

// Plus returns the sum for two servers.
func (f Fit) Plus(other Fit) Fit {
	return Fit{
		Used: f.Used + other.Used, Keys: f.Keys + other.Keys, KeyTables: f.KeyTables + other.KeyTables,
		ExpiryTables: f.ExpiryTables + other.ExpiryTables, Startup: f.Startup + other.Startup, Estimated: f.Estimated || other.Estimated,
	}
}

// LargestFit finds the dump that needs the most memory. It is nil unless every shard has a [Fit].
func LargestFit(shards []*Shard) (largest *Shard) {
	for _, shard := range shards {
		if shard.Fit == nil {
			return nil
		}
		if largest == nil || shard.Fit.Used > largest.Fit.Used {
			largest = shard
		}
	}
	return largest
}
