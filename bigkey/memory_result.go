package bigkey

import "redisops/internal/keyspace"

// Breakdown says where the memory goes. Patterns, Types, Databases, TTLRanges and
// SizeRanges each add up to Total exactly, and so does IdleRanges if present.
type Breakdown struct {
	Total keyspace.Amount `json:"total"`
	// Patterns are the largest first, except that the other row is last.
	Patterns []PatternRow `json:"patterns"`
	// Declared lists the user's own patterns, whether or not a key matched.
	Declared []string `json:"declared_patterns,omitempty"`
	// Capped says that the names had more variety than is kept apart.
	Capped bool `json:"patterns_capped,omitempty"`

	// Owners are the largest first, and add up to Total. They are nil if no pattern has one.
	Owners []OwnerRow `json:"owners,omitempty"`
	// Savings are the largest first. UnknownSavings says which the sources could not show.
	Savings        []Saving `json:"savings"`
	UnknownSavings string   `json:"savings_unknown,omitempty"`
	// Fit is nil unless every source is a dump that was read to its end.
	Fit *Fit `json:"fit,omitempty"`

	Types      []TypeRow     `json:"types"`
	Databases  []DatabaseRow `json:"databases"`
	TTLRanges  []Range       `json:"ttl_ranges"`
	SizeRanges []Range       `json:"size_ranges"`
	// IdleRanges is nil if no key's idle time is known.
	IdleRanges []Range `json:"idle_ranges"`
	// Expiries lists the periods in which keys will expire, soonest first.
	Expiries []ExpiryPeriod `json:"expiry_timeline"`
	// Hottest is nil without LFU counters.
	Hottest []keyspace.Row `json:"hottest"`
	// Balance is nil for a single shard.
	Balance *Balance `json:"balance,omitempty"`
	// Reconciliation is nil if used_memory is unknown or only some keys were read.
	Reconciliation *Reconciliation `json:"reconciliation"`
	Big            BigList         `json:"big"`
	Tree           []*Prefix       `json:"tree,omitempty"`
}

// PatternRow describes the keys of one pattern. Nil is unknown.
type PatternRow struct {
	Pattern string `json:"pattern"`
	keyspace.Amount
	// Share is of all bytes, from 0 to 1.
	Share *float64 `json:"share"`
	// Types counts keys by type.
	Types map[string]int64 `json:"types"`
	// Databases may hold the keys. They are left out if all keys of all patterns are in one.
	Databases []int  `json:"databases,omitempty"`
	MeanBytes *int64 `json:"mean_bytes"`
	MaxBytes  *int64 `json:"max_bytes"`
	// Length sums the keys' lengths. A scan of a server seldom learns them all.
	Length *int64 `json:"length,omitempty"`
	// NoTTLShare is of the row's keys, from 0 to 1.
	NoTTLKeys  *int64   `json:"no_ttl_keys"`
	NoTTLShare *float64 `json:"no_ttl_share"`
	// MeanIdle and LeastIdle are left out unless every key's idle time is known.
	MeanIdle  *int64 `json:"mean_idle_seconds,omitempty"`
	LeastIdle *int64 `json:"min_idle_seconds,omitempty"`
	// Owner is who the policy says is responsible for the pattern.
	Owner string `json:"owner,omitempty"`
	// Example is the spelled name of the largest key. It is empty if every name
	// is too long to keep.
	Example   string `json:"example,omitempty"`
	Framework string `json:"framework,omitempty"`
	Role      string `json:"role,omitempty"`
	Declared  bool   `json:"declared,omitempty"`
	// Other marks the row of the names that share no pattern.
	Other bool `json:"other,omitempty"`
}

// OwnerRow is the keys of one owner's patterns, or with an empty Owner, of all others.
type OwnerRow struct {
	Owner string `json:"owner"`
	keyspace.Amount
}

// TypeRow is the keys of one type and encoding; either may be "unknown".
type TypeRow struct {
	Type     string `json:"type"`
	Encoding string `json:"encoding"`
	keyspace.Amount
}

// DatabaseRow is the keys of one database.
type DatabaseRow struct {
	DB int `json:"db"`
	keyspace.Amount
}

// Range is the keys whose TTL, idle time or size is in a range, such as "1h-1d".
type Range struct {
	Range string `json:"range"`
	keyspace.Amount
}

// ExpiryPeriod is the keys that expire from From to just before To seconds after
// the source's own time. A period is a minute in the first hour, an hour up to
// two days, and a day up to 90; To is nil for all that is later.
type ExpiryPeriod struct {
	From int64  `json:"from_seconds"`
	To   *int64 `json:"to_seconds"`
	keyspace.Amount
}

// BigList holds the bigkeys, so that a later diff can tell which are new.
type BigList struct {
	Limits keyspace.Limits `json:"limits"`
	Count  int64           `json:"count"`
	// Keys are the largest of them.
	Keys []keyspace.Row `json:"keys"`
	// Fingerprints holds 8 bytes for each bigkey, in rising order: a hash of its
	// database and name. It is nil if there are too many.
	Fingerprints []byte `json:"fingerprints"`
	// Unjudged counts keys that may be over a limit, for all that could be learned.
	Unjudged   int64           `json:"unjudged,omitempty"`
	Tombstones keyspace.Amount `json:"tombstones"`
}

// Balance compares the shards of a deployment.
type Balance struct {
	// Shards are in the order of the sources.
	Shards []ShardRow `json:"shards"`
	// Skew is the largest shard's bytes over the mean: 1 is even. It is nil
	// unless every key of every shard was sized.
	Skew *float64 `json:"skew"`
	// Causes are the largest first. One key may also be part of a tag and a slot.
	Causes []SkewCause `json:"causes"`
}

// ShardRow is the keys of one shard.
type ShardRow struct {
	Shard string `json:"shard"`
	keyspace.Amount
	// Slots counts the cluster slots that hold a key. It is left out if the
	// shards are not divided by slots.
	Slots   int  `json:"slots,omitempty"`
	Partial bool `json:"partial,omitempty"`
}

// The kinds of [SkewCause].
const (
	CauseKey     = "key"
	CauseHashTag = "hash_tag"
	CauseSlot    = "slot"
)

// SkewCause is something indivisible that is a large part of what a shard holds
// above the mean. An estimated hash tag holds at least the amount given.
type SkewCause struct {
	Kind  string `json:"kind"`
	Shard string `json:"shard"`
	// Name is the spelled key or hash tag; empty for a slot.
	Name string `json:"name,omitempty"`
	// Slot is nil if the shards are not divided by slots.
	Slot *int `json:"slot,omitempty"`
	keyspace.Amount
}

// Reconciliation explains used_memory, summed over the shards. The parts that
// are known and Unexplained add up to Used; Unexplained is negative if the
// server's sizes for keys add up to more than it allocated.
type Reconciliation struct {
	keyspace.MemoryUsage
	Keys        int64 `json:"keys"`
	Unexplained int64 `json:"unexplained"`
}

// Prefix is the keys whose patterns begin in one way.
type Prefix struct {
	Prefix string `json:"prefix"`
	keyspace.Amount
	// Children are the largest first. They add up to the prefix, if there are any.
	Children []*Prefix `json:"children,omitempty"`
}
