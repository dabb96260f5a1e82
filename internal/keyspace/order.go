package keyspace

import (
	"bytes"
	"cmp"
)

// CompareSizes is positive if a ranks above b in a list of the largest keys. Keys
// without a size go by length. Ties go by name, so that the list does not depend
// on the order of reading.
func CompareSizes(a, b *Key) int { return compareRanks(a, b, a.sizeOrLength(), b.sizeOrLength()) }

// CompareLengths is [CompareSizes] for a list of the longest keys.
func CompareLengths(a, b *Key) int { return compareRanks(a, b, a.knownLength(), b.knownLength()) }

func compareRanks(a, b *Key, rankOfA, rankOfB int64) int {
	if rankOfA != rankOfB {
		return cmp.Compare(rankOfA, rankOfB)
	}
	return cmp.Or(bytes.Compare(b.Name, a.Name), cmp.Compare(b.DB, a.DB))
}

func (k *Key) sizeOrLength() int64 {
	if k.Known.Has(FieldBytes) {
		return k.Bytes
	}
	return k.knownLength()
}

func (k *Key) knownLength() int64 {
	if k.Known.Has(FieldLength) {
		return k.Length
	}
	return -1
}
