package keyspace

import "redisops/internal/wording"

// Amount is a number of keys and their memory.
type Amount struct {
	Keys int64 `json:"keys"`
	// Bytes is nil unless the size of every one of the keys is known.
	Bytes     *int64 `json:"bytes"`
	Estimated bool   `json:"estimated,omitempty"`
}

// NoKeys is the amount to begin a sum with.
func NoKeys() Amount { return Amount{Bytes: new(int64)} }

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount {
	sum := Amount{Keys: a.Keys + b.Keys, Estimated: a.Estimated || b.Estimated}
	if a.Bytes != nil && b.Bytes != nil {
		sum.Bytes = new(*a.Bytes + *b.Bytes)
	}
	return sum
}

// ShareOf returns a's part of the bytes of whole, or nil if either is unknown.
func (a Amount) ShareOf(whole Amount) *float64 {
	if a.Bytes == nil || whole.Bytes == nil {
		return nil
	}
	return new(float64(*a.Bytes) / float64(max(1, *whole.Bytes)))
}

// Weight orders amounts: by bytes, or by keys where the bytes are unknown.
func (a Amount) Weight() int64 {
	if a.Bytes == nil {
		return a.Keys
	}
	return *a.Bytes
}

var elementNouns = [TypeCount][2]string{
	TypeString: {"byte", "bytes"}, TypeList: {"item", "items"}, TypeSet: {"member", "members"},
	TypeZSet: {"member", "members"}, TypeHash: {"field", "fields"}, TypeStream: {"entry", "entries"},
}

// ElementsNoun is what the elements of a key of this type are called, such as "fields".
func (t Type) ElementsNoun() string { return elementNouns[t][1] }

// Elements counts the elements of a key of type t, as in "1,200 fields".
func Elements(n int64, t Type) string {
	return wording.Counted(n, elementNouns[t][0], elementNouns[t][1])
}
