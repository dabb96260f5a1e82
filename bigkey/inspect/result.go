package inspect

import (
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

// Result is the inside of one key. Parts that do not apply to its type are absent.
type Result struct {
	Key keyspace.Row `json:"key"`
	// Slot is nil in a redacted report.
	Slot *int `json:"slot"`
	// Node is the server or the dump that holds the key.
	Node    string  `json:"node"`
	Reading Reading `json:"reading"`

	Sizes   *ElementSizes  `json:"element_sizes,omitempty"`
	Largest []LargeElement `json:"largest,omitempty"`
	// FieldPatterns describe the field names of a hash or of a stream's entries.
	FieldPatterns  []FieldPattern `json:"field_patterns,omitempty"`
	ExpiringFields int64          `json:"expiring_fields,omitempty"`
	Scores         *ScoreRange    `json:"scores,omitempty"`
	Stream         *StreamHealth  `json:"stream,omitempty"`
	Content        *Content       `json:"content,omitempty"`
	// Compressed is what gzip leaves of a string, or of the longer elements one
	// by one, as a share of their size. It is measured on a sample.
	Compressed *float64 `json:"compressed_share,omitempty"`
	Advice     []Advice `json:"advice"`
}

// Reading says how much of the key the figures rest on.
type Reading struct {
	// Elements counts those read, or the bytes of a string.
	Elements int64 `json:"elements"`
	Sampled  bool  `json:"sampled"`
	// Method says how a sample was chosen.
	Method string `json:"method,omitempty"`
	// Opaque says that the contents of this type of key are not read.
	Opaque bool `json:"opaque,omitempty"`
}

// ElementSizes is the distribution of the bytes of data in each element that
// was read, without the server's overhead.
type ElementSizes struct {
	Total   int64        `json:"total"`
	Min     int64        `json:"min"`
	Mean    int64        `json:"mean"`
	Max     int64        `json:"max"`
	Buckets []SizeBucket `json:"buckets"`
}

// SizeBucket counts the elements of From to To bytes.
type SizeBucket struct {
	From     int64 `json:"from"`
	To       int64 `json:"to"`
	Elements int64 `json:"elements"`
	Bytes    int64 `json:"bytes"`
}

// LargeElement is one of the largest elements.
type LargeElement struct {
	Bytes int64 `json:"bytes"`
	// Name is what finds the element without showing users' data: a field's
	// name, an entry's ID, an item's index or a member's score.
	Name string `json:"name,omitempty"`
	Content
}

// Content says what a run of bytes is.
type Content struct {
	// Holds is a kind such as "json", "gzip" or "binary".
	Holds string `json:"holds"`
	// Value is the start of the bytes in the key spelling, if it was asked for.
	Value string `json:"value,omitempty"`
	// Cut says that Value is not all of them.
	Cut bool `json:"value_cut,omitempty"`
}

// FieldPattern counts the fields whose names share a pattern.
type FieldPattern struct {
	Pattern string `json:"pattern"`
	Fields  int64  `json:"fields"`
	Bytes   int64  `json:"bytes"`
}

// ScoreRange is that of a sorted set. Scores are text, since JSON has no infinity.
type ScoreRange struct {
	Min string `json:"min"`
	Max string `json:"max"`
	// Unit is "seconds", "milliseconds", "microseconds" or "nanoseconds" if all
	// finite scores look like Unix times, which Earliest and Latest then give.
	Unit     string    `json:"unit,omitempty"`
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest,omitzero"`
}

// StreamHealth is a stream's age and the state of its groups.
type StreamHealth struct {
	// Oldest and Newest are nil for a stream without entries, or if not reached.
	Oldest *StreamPlace `json:"oldest"`
	Newest *StreamPlace `json:"newest"`
	// GroupCount is nil if the groups could not be read.
	GroupCount *int64 `json:"group_count"`
	// Groups are those with the most unfinished work.
	Groups []StreamGroup `json:"groups"`
}

// StreamPlace is an entry's ID, with its time if the ID looks like one.
type StreamPlace struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time,omitzero"`
}

// StreamGroup is one consumer group.
type StreamGroup struct {
	Name      string `json:"name"`
	Consumers int64  `json:"consumers"`
	// Lag counts the entries not yet delivered; nil if unknown.
	Lag           *int64       `json:"lag"`
	LagEstimated  bool         `json:"lag_estimated,omitempty"`
	Pending       int64        `json:"pending"`
	OldestPending *StreamPlace `json:"oldest_pending"`
}

// LeaveToFramework is the action for a framework's key. Its text is the framework's
// own way to clean up, and holds nothing from the key.
const LeaveToFramework = "framework"

// Advice is one thing to do about the key.
type Advice struct {
	// Action is a word for scripts, such as "split", "trim" or "compress".
	Action string `json:"action"`
	Text   string `json:"text"`
	// Command carries it out, if redisops can. Whoever knows how the server is reached writes it from Remedy.
	Command string       `json:"command,omitempty"`
	Remedy  *rule.Remedy `json:"-"`
}
