package keydesign

import "redisops/internal/keyspace"

// Config is what a team has decided about its keys.
type Config struct {
	Limits keyspace.Limits
	// NameBytes bounds the length of a name.
	NameBytes int
	// Separator is one punctuation character, or the same one twice.
	Separator string
	// MinSegments is the fewest segments of a name: 3 for business:data:id, 2 for user:123.
	MinSegments int
	// Businesses are the allowed first segments; empty allows all.
	Businesses []string
	// Contracts belong to the miner's declared patterns, by index. The miner may
	// have further patterns after those.
	Contracts []Contract
	// Filtered says that only some of the keys are shown to the linter, so that it
	// cannot tell what share of the data anything is.
	Filtered bool
	// OnlySizes applies only the rules on the size of a key, which cost a server less.
	OnlySizes bool
}

// conventionSegments are those of business:data:id.
const conventionSegments = 3

// DefaultConfig is the convention business:data:id with the usual limits.
func DefaultConfig() Config {
	return Config{Limits: keyspace.DefaultLimits(), NameBytes: 128, Separator: ":", MinSegments: conventionSegments}
}

// Contract is what the keys of a declared pattern must be like. A zero field
// demands nothing.
type Contract struct {
	Owner string
	Type  keyspace.Type
	// RequireTTL, if set either way, replaces the guesses that a name's words invite.
	RequireTTL *bool
	// MaxBytes bounds a key's memory and MaxLength its element count or string
	// length. Each replaces the bigkey limit on the same measure.
	MaxBytes, MaxLength int64
}
