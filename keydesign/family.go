package keydesign

import (
	"redisops/internal/keyspace"
)

// family is what the linter has noted about the keys of one pattern.
type family struct {
	// form is that of the latest name.
	form  nameForm
	types []typeTally
	hits  []hit
	// conforming counts the names that look like business:data:id one by one.
	conforming int64
	expiring   int64
	largest    int64
	// elements counts those of lists, sets and sorted sets, and one for any other key.
	elements int64
	// longestTTL is in milliseconds.
	longestTTL int64
	lasting    lastingKeys
}

type typeTally struct {
	sample
	kind   keyspace.Type
	module string
	// databases has bit n set for database n, modulo 64.
	databases uint64
}

// hit is the keys of a family that break one rule.
type hit struct {
	sample
	check   checkID
	subject string
	// traits are those of all the names.
	traits traits
	// doubtful counts the keys that alone would not justify a finding.
	doubtful int64
	// fragments counts the other rows whose keys were joined to these.
	fragments int64
}

func (f *family) addMember(k *keyspace.Key) {
	t := f.ofType(k.Type, k.Module)
	t.databases |= 1 << (uint(k.DB) % 64)
	t.add(k, 0)
}

func (f *family) ofType(kind keyspace.Type, module string) *typeTally {
	if kind != keyspace.TypeModule {
		module = ""
	}
	for i := range f.types {
		if t := &f.types[i]; t.kind == kind && t.module == module {
			return t
		}
	}
	f.types = append(f.types, typeTally{kind: kind, module: module})
	return &f.types[len(f.types)-1]
}

// members is all the keys of the family.
func (f *family) members() (all sample) {
	for i := range f.types {
		all.absorb(&f.types[i].sample)
	}
	return all
}

// note counts k as breaking a rule. The result is valid until the next call.
func (f *family) note(c checkID, subject string, k *keyspace.Key) *hit {
	return f.noteWeighted(c, subject, k, 0)
}

// noteWeighted is note for a rule whose worst keys make the best examples.
func (f *family) noteWeighted(c checkID, subject string, k *keyspace.Key, weight float64) *hit {
	h := f.hit(c, subject)
	h.add(k, weight)
	return h
}

func (f *family) hit(c checkID, subject string) *hit {
	for i := range f.hits {
		if h := &f.hits[i]; h.check == c && h.subject == subject {
			return h
		}
	}
	f.hits = append(f.hits, hit{check: c, subject: subject})
	return &f.hits[len(f.hits)-1]
}

func (f *family) absorb(other *family) {
	for i := range other.types {
		from := &other.types[i]
		into := f.ofType(from.kind, from.module)
		into.absorb(&from.sample)
		into.databases |= from.databases
	}
	for i := range other.hits {
		from := &other.hits[i]
		f.hit(from.check, from.subject).absorbHit(from)
	}
	f.conforming += other.conforming
	f.expiring += other.expiring
	f.largest = max(f.largest, other.largest)
	f.elements += other.elements
	f.longestTTL = max(f.longestTTL, other.longestTTL)
	f.lasting.absorb(&other.lasting)
}

func (h *hit) absorbHit(other *hit) {
	h.absorb(&other.sample)
	h.traits |= other.traits
	h.doubtful += other.doubtful
}
