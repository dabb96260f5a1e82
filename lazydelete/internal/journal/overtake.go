package journal

import (
	"hash/maphash"
	"slices"
)

// GiveWayTo records which of the remaining keys a later job is about to delete
// too. People answer Ctrl-C by running the command again, and a --resume weeks
// later must not take the keys that have those names by then.
func (j *Journal) GiveWayTo(later Targets) error {
	var hashes []uint64
	for t, err := range later.From(0) {
		if err != nil {
			return err
		}
		hashes = append(hashes, maphash.String(nameSeed, t.Name))
		if len(hashes) == hashesPerPass || t.Index == later.Count-1 {
			slices.Sort(hashes)
			if err := j.markOvertaken(hashes); err != nil {
				return err
			}
			hashes = hashes[:0]
		}
	}
	return nil
}

// markOvertaken records the remaining keys whose names have one of the sorted hashes.
func (j *Journal) markOvertaken(hashes []uint64) error {
	var marks indexSet
	for t, err := range j.Targets.From(j.progress.Done) {
		if err != nil {
			return err
		}
		if _, found := slices.BinarySearch(hashes, maphash.String(nameSeed, t.Name)); found {
			marks.add(t.Index)
		}
	}
	if marks == nil {
		return nil
	}
	return j.append(record{Overtaken: marks}, true)
}

// Overtaken reports whether a later job has set out to delete the key at index too.
func (j *Journal) Overtaken(index int64) bool { return j.overtaken.has(index) }

// indexSet has a bit for each key of a plan.
type indexSet []byte

func (s *indexSet) add(index int64) {
	if missing := int(index/8) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]byte, missing)...)
	}
	(*s)[index/8] |= 1 << (index % 8)
}

func (s indexSet) has(index int64) bool {
	return index/8 < int64(len(s)) && s[index/8]&(1<<(index%8)) != 0
}

func (s *indexSet) addAll(other indexSet) {
	if len(other) > len(*s) {
		*s, other = other, *s
	}
	for i, bits := range other {
		(*s)[i] |= bits
	}
}
