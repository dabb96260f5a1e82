package bigkey

import (
	"strconv"
	"time"

	"redisops/internal/keyspace"
)

// Growth compares two readings of a keyspace.
type Growth struct {
	Old GrowthSide `json:"old"`
	New GrowthSide `json:"new"`
	// Comparable is false exactly when there are Differences: reasons, other than
	// growth, why the sides differ.
	Comparable  bool     `json:"comparable"`
	Differences []string `json:"differences,omitempty"`
	Total       Change   `json:"total"`
	// Patterns are the largest change first, and add up to Total.
	Patterns []PatternChange `json:"patterns"`
	// BecameBigCount counts the keys that are over the limits now, and were smaller
	// or absent before; BecameBig lists the largest. Both are nil if that could not
	// be checked.
	BecameBigCount *int64         `json:"became_big_count"`
	BecameBig      []keyspace.Row `json:"became_big"`
	// Remarks say what could not be told.
	Remarks []string     `json:"remarks,omitempty"`
	Limit   *GrowthLimit `json:"max_growth,omitempty"`

	partial, otherSelection bool
	// doubtful is the part of the growth, in bytes, that may be only a difference of measure.
	doubtful int64
}

// GrowthSide describes one of the two readings.
type GrowthSide struct {
	Sources []string `json:"sources"`
	// Time is the earliest of the sources' own times.
	Time time.Time `json:"time,omitzero"`
	// Bigkeys counts the keys over the limits.
	Bigkeys int64 `json:"bigkeys"`
}

// Change is the difference between two amounts.
type Change struct {
	KeysDelta int64 `json:"keys_delta"`
	// BytesDelta is nil if a side's size is unknown.
	BytesDelta *int64          `json:"bytes_delta"`
	Old        keyspace.Amount `json:"old"`
	New        keyspace.Amount `json:"new"`
}

// The states of a [PatternChange].
const (
	StatusNew       = "new"
	StatusVanished  = "vanished"
	StatusChanged   = "changed"
	StatusUnchanged = "unchanged"
)

// PatternChange is the growth of one pattern.
type PatternChange struct {
	Pattern string `json:"pattern"`
	Status  string `json:"status"`
	Change
	Framework string `json:"framework,omitempty"`

	// lengths sum those of the keys on each side; nil is unknown.
	lengths [2]*int64
	// appended says that the pattern has lists or streams.
	appended bool
}

// GrowthLimit is the most that the total may grow: Bytes, or else Percent.
type GrowthLimit struct {
	Bytes   *int64   `json:"bytes,omitempty"`
	Percent *float64 `json:"percent,omitempty"`
	// Exceeded is nil if the limit could not be checked.
	Exceeded *bool `json:"exceeded"`
}

func (l *GrowthLimit) String() string {
	if l.Bytes != nil {
		return keyspace.FormatSize(*l.Bytes)
	}
	if l.Percent != nil {
		return strconv.FormatFloat(*l.Percent, 'f', -1, 64) + "%"
	}
	return ""
}

func changeOf(before, after keyspace.Amount) Change {
	c := Change{KeysDelta: after.Keys - before.Keys, Old: before, New: after}
	if before.Bytes != nil && after.Bytes != nil {
		c.BytesDelta = new(*after.Bytes - *before.Bytes)
	}
	return c
}
