package bigkey

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/pattern"
)

// longestPackedValue is the default hash-max-listpack-value, in bytes.
const longestPackedValue = 64

// mayBeSmallString judges by size alone, which a server gives for every key.
func mayBeSmallString(k *keyspace.Key) bool {
	const mostOverhead = 112 // of any release, with the allocator's rounding
	return k.Type == keyspace.TypeString && !k.Expires && k.Bytes <= int64(len(k.Name))+longestPackedValue+mostOverhead &&
		k.Known.Has(keyspace.FieldsOfRow&^keyspace.FieldLength)
}

// smallTally holds what it takes to price a family's small strings as hash fields.
type smallTally struct {
	keys, bytes, nameBytes int64
	longestName            int
	// values describes the keys whose length is known to fit a packed hash, and
	// tooLong counts those whose length is known not to.
	values            []valueCount
	measured, tooLong int64
	// A server is not asked for lengths. These count its integers, and its other values and their keys' bytes.
	integers, texts, textBytes int64
	// entities groups the keys by all but their last segment, and buckets by all
	// but the last two digits of their last id.
	entities, buckets groupSample
}

// valueCount counts the values of one length that are, or are not, integers.
type valueCount struct {
	length  uint8
	integer bool
	count   int64
}

func (t *smallTally) add(k *keyspace.Key, name *pattern.Name, separator string) {
	t.keys++
	t.bytes += k.Bytes
	t.nameBytes += int64(len(name.Text))
	t.longestName = max(t.longestName, len(name.Text))
	switch {
	case !k.Known.Has(keyspace.FieldLength) && k.Encoding == keyspace.EncodingInt:
		t.integers++
	case !k.Known.Has(keyspace.FieldLength):
		t.texts++
		t.textBytes += k.Bytes
	case k.Length > longestPackedValue:
		t.tooLong++
	default:
		t.addValues(valueCount{uint8(k.Length), k.Encoding == keyspace.EncodingInt, 1})
	}

	var afterIDs int
	if len(name.IDs) > 0 {
		lastID := &name.IDs[len(name.IDs)-1]
		afterIDs = lastID.End
		if lastID.Class >= pattern.Int && lastID.Class <= pattern.CompactDate {
			t.buckets.add(groupOf(k.DB, name.Text[:max(lastID.Start, lastID.End-2)]), 1)
		}
	}
	if afterIDs == len(name.Text) {
		return
	}
	if cut := bytes.LastIndex(name.Text[afterIDs:], []byte(separator)); cut >= 0 {
		t.entities.add(groupOf(k.DB, name.Text[:afterIDs+cut]), 1)
	}
}

func groupOf(db int, prefix []byte) uint64 {
	return xxhash.Sum64(prefix) + uint64(db)*0x9e3779b97f4a7c15
}

func (t *smallTally) addValues(values valueCount) {
	t.measured += values.count
	for i := range t.values {
		if v := &t.values[i]; v.length == values.length && v.integer == values.integer {
			v.count += values.count
			return
		}
	}
	t.values = append(t.values, values)
}

// guessLengths stands in for the lengths that a server was not asked for: the
// texts all get the length that gives their mean size.
func (t *smallTally) guessLengths(model *memmodel.Model) {
	// A mean near the limit means that many are over it.
	const usualDigits, longestSafeMean = 4, 48
	if t.integers > 0 {
		t.addValues(valueCount{usualDigits, true, t.integers})
	}
	if t.texts == 0 {
		return
	}
	var length uint8
	size := func(length int64) int64 {
		return model.String(t.nameBytes/t.keys, memmodel.Element{Length: length}, false).Bytes
	}
	// Sizes rise in steps, of which the middle is taken.
	for length = 1; length <= longestSafeMean && size(int64(length)+4) <= t.textBytes/t.texts; {
		length++
	}
	if length > longestSafeMean {
		t.tooLong += t.texts
	} else {
		t.addValues(valueCount{length, false, t.texts})
	}
}

func (t *smallTally) absorb(other *smallTally) {
	t.keys += other.keys
	t.bytes += other.bytes
	t.tooLong += other.tooLong
	t.integers += other.integers
	t.texts += other.texts
	t.textBytes += other.textBytes
	t.nameBytes += other.nameBytes
	t.longestName = max(t.longestName, other.longestName)
	for _, values := range other.values {
		t.addValues(values)
	}
	t.entities.absorb(other.entities)
	t.buckets.absorb(other.buckets)
}

// sampledGroups puts the mean size of a group within a few percent.
const sampledGroups = 96

// groupSample has the exact sizes of the groups with the lowest hashes, in rising
// order. It is a fair sample, and the same one in each family that has the group.
type groupSample []groupSize

type groupSize struct{ hash, keys uint32 }

func (s *groupSample) add(wideHash uint64, keys uint32) {
	hash, groups := uint32(wideHash), *s
	if len(groups) == sampledGroups && hash > groups[sampledGroups-1].hash {
		return
	}
	if at, found := groups.find(hash); found {
		groups[at].keys += keys
	} else {
		*s = slices.Insert(groups[:min(len(groups), sampledGroups-1)], at, groupSize{hash, keys})
	}
}

func (s groupSample) find(hash uint32) (at int, found bool) {
	return slices.BinarySearchFunc(s, hash, func(g groupSize, hash uint32) int { return cmp.Compare(g.hash, hash) })
}

func (s *groupSample) absorb(other groupSample) {
	for _, g := range other {
		s.add(uint64(g.hash), g.keys)
	}
}

func (s groupSample) keys() (keys int64) {
	for _, g := range s {
		keys += int64(g.keys)
	}
	return keys
}
