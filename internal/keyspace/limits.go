package keyspace

import "fmt"

// Limits say what counts as a bigkey. A key must exceed a limit, not just reach it.
type Limits struct {
	// StringBytes bounds the length of a string value.
	StringBytes int64 `json:"string_bytes"`
	// Elements bounds the length of a collection.
	Elements int64 `json:"elements"`
	// CollectionBytes bounds the memory of a collection or a module key.
	CollectionBytes int64 `json:"collection_bytes"`
}

// DefaultLimits are the usual conventions: 10 KB, 5,000 elements and 1 MB.
func DefaultLimits() Limits {
	return Limits{StringBytes: 10 << 10, Elements: 5000, CollectionBytes: 1 << 20}
}

// Flags writes the limits that are not the defaults as they would be typed.
func (l Limits) Flags() (flags []string) {
	add := func(flag string, value, usual int64) {
		if value != usual {
			flags = append(flags, fmt.Sprintf("--%s %d", flag, value))
		}
	}
	usual := DefaultLimits()
	add("string-limit", l.StringBytes, usual.StringBytes)
	add("element-limit", l.Elements, usual.Elements)
	add("collection-limit", l.CollectionBytes, usual.CollectionBytes)
	return flags
}

// OverSize reports whether k is known to hold too many bytes.
func (l *Limits) OverSize(k *Key) bool {
	switch {
	case k.Type != TypeString:
		return k.Bytes > l.CollectionBytes && k.Known.Has(FieldBytes)
	case k.Known.Has(FieldLength):
		return k.Length > l.StringBytes
	}
	// APPEND may double what a string takes, and the allocator adds up to a quarter.
	const recordBytes = 128
	return (k.Bytes-2*int64(len(k.Name))-recordBytes)/5*2 > l.StringBytes && k.Known.Has(FieldBytes)
}

// OverLength reports whether k is known to hold too many elements.
func (l *Limits) OverLength(k *Key) bool {
	return k.Length > l.Elements && k.Type != TypeString && k.Known.Has(FieldType|FieldLength)
}

// Over reports whether k is a bigkey.
func (l *Limits) Over(k *Key) bool { return !l.FarWithin(k) && (l.OverSize(k) || l.OverLength(k)) }

// FarWithin is a quick test that most keys pass. Those that do are [Limits.Within].
func (l *Limits) FarWithin(k *Key) bool {
	return k.Known.Has(FieldType|FieldBytes|FieldLength) && k.Bytes <= l.CollectionBytes && k.Length <= min(l.StringBytes, l.Elements)
}

// Within reports whether k is known to be under every limit. A key of which too
// little was learned is neither within the limits nor over them.
func (l *Limits) Within(k *Key) bool {
	// Every analysis asks this of every key, and of a dump's keys all is known.
	if k.Known.Has(FieldType | FieldBytes | FieldLength) {
		if k.Type == TypeString {
			return k.Length <= l.StringBytes
		}
		return k.Length <= l.Elements && k.Bytes <= l.CollectionBytes
	}
	if l.Over(k) {
		return false
	}
	sized, counted := k.Known.Has(FieldBytes), k.Known.Has(FieldType|FieldLength)
	switch {
	case counted:
		return k.Type == TypeString
	case k.Type == TypeModule:
		return sized
	}
	// Without its length, a key's size must rule out every limit. No element
	// takes less than two bytes.
	fewElements := k.Type == TypeString || k.Bytes/2 <= l.Elements
	shortString := k.Type != TypeString && k.Known.Has(FieldType) || k.Bytes <= l.StringBytes
	return sized && fewElements && shortString
}
