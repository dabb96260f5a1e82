package keyspace

import (
	"slices"
	"time"
)

// Filter selects keys. The zero value selects all of them.
//
// [Sink.Emit] applies it, so a source never has to; but a source may use
// [Filter.KeepsName] and the fields to avoid work on keys that would be dropped.
type Filter struct {
	// DB is nil for every database.
	DB *int
	// Match is nil for every name.
	Match *Glob
	// Name is a further test of the name, or nil. It is called from one
	// goroutine per shard.
	Name func(name []byte) bool
	// Types is empty for every type.
	Types    []Type
	MinBytes int64
	// Expires selects keys with (true) or without (false) a TTL; nil, both.
	Expires *bool
	// Idle, if not 0, selects keys that nothing has used for at least so long.
	Idle time.Duration
	// Big, if set, selects the keys over these limits.
	Big *Limits
}

// Needs returns the fields without which the filter cannot judge a key.
func (f *Filter) Needs() Needs {
	var needs Needs
	if len(f.Types) > 0 {
		needs.Every |= FieldType
	}
	if f.MinBytes > 0 {
		needs.Every |= FieldBytes
	}
	if f.Expires != nil {
		needs.Every |= FieldExpiry
	}
	if f.Idle > 0 {
		needs.Every |= FieldIdle
	}
	if f.Big != nil {
		needs.Large, needs.Limits = FieldType|FieldBytes|FieldLength, *f.Big
	}
	return needs
}

// KeepsName applies the part of the filter that needs only a key's place and name.
func (f *Filter) KeepsName(db int, name []byte) bool {
	return (f.DB == nil || *f.DB == db) &&
		(f.Match == nil || f.Match.Matches(name)) &&
		(f.Name == nil || f.Name(name))
}

// Keeps reports whether k is selected. A key that lacks a field the filter
// tests is not.
func (f *Filter) Keeps(k *Key) bool {
	return (len(f.Types) == 0 || slices.Contains(f.Types, k.Type)) &&
		(f.MinBytes == 0 || k.Bytes >= f.MinBytes && k.Known.Has(FieldBytes)) &&
		(f.Expires == nil || *f.Expires == k.Expires && k.Known.Has(FieldExpiry)) &&
		(f.Idle == 0 || k.Idle >= f.IdleSeconds() && k.Known.Has(FieldIdle)) &&
		(f.Big == nil || f.Big.Over(k)) &&
		f.KeepsName(k.DB, k.Name)
}

// IdleSeconds is the least answer of OBJECT IDLETIME that the filter keeps.
func (f *Filter) IdleSeconds() int64 { return int64((f.Idle + time.Second - 1) / time.Second) }
