package keydesign

import (
	"bytes"
	"cmp"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/topn"
	"redisops/internal/wording"
)

const (
	examplesKept = 3
	// exampleBytes is the most that is kept of a name.
	exampleBytes = 256
)

// sample counts keys, and keeps the worst few, or among equals the first by
// name. So the examples do not depend on the order of the keys.
type sample struct {
	count int64
	// bytes leaves out the keys whose size is unknown.
	bytes int64
	// examples is nil until there is one.
	examples *topn.List[example]
}

type example struct {
	name string
	// nameBytes is the length of the whole name.
	nameBytes int
	weight    float64
	// Sizes are -1 where unknown.
	length, bytes int64
	kind          keyspace.Type
	db            int
	// slowest is the group that holds a stream back, if one is known to.
	slowest *keyspace.StreamGroup
}

func (s *sample) add(k *keyspace.Key, weight float64) {
	s.count++
	if k.Known.Has(keyspace.FieldBytes) {
		s.bytes += k.Bytes
	}
	name := k.Name[:min(len(k.Name), exampleBytes)]
	if last := s.examples.Last(); last != nil && (weight < last.weight || weight == last.weight && string(name) >= last.name) {
		return
	}
	e := example{name: string(name), nameBytes: len(k.Name), weight: weight, length: -1, bytes: -1, kind: k.Type, db: k.DB}
	if k.Known.Has(keyspace.FieldStream) {
		e.slowest = k.Stream.Slowest
	}
	if k.Known.Has(keyspace.FieldLength) {
		e.length = k.Length
	}
	if k.Known.Has(keyspace.FieldBytes) {
		e.bytes = k.Bytes
	}
	s.insert(e)
}

func (s *sample) insert(e example) {
	if s.examples == nil {
		s.examples = topn.New(examplesKept, func(a, b *example) int { return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(b.name, a.name)) })
	}
	// The same name may come from several databases.
	if !slices.ContainsFunc(s.examples.Items(), func(kept example) bool { return kept.name == e.name }) {
		s.examples.Add(e)
	}
}

// worst is the first example. There must be one.
func (s *sample) worst() *example { return &s.examples.Sorted()[0] }

func (s *sample) absorb(other *sample) {
	s.count += other.count
	s.bytes += other.bytes
	for _, e := range other.examples.Items() {
		s.insert(e)
	}
}

func (s *sample) namesHave(what string) string {
	return wording.Counted(s.count, "name has ", "names have ") + what
}

func (s *sample) namesAre(what string) string {
	return wording.Counted(s.count, "name is ", "names are ") + what
}

func (s *sample) keysHave(what string) string {
	return wording.Counted(s.count, "key has ", "keys have ") + what
}

func (e *example) isCut() bool { return e.nameBytes > len(e.name) }

// masked returns the name without personal data, also where the cut fell in some.
func (e *example) masked() []byte {
	name := []byte(e.name)
	for e.isCut() && len(name) > exampleBytes/2 && (inMailbox(name[len(name)-1]) || name[len(name)-1] == '@') {
		name = name[:len(name)-1]
	}
	// The length byte of a Java string could pass for part of an address or number.
	if inner, wrapped := pattern.Unwrap(name); wrapped {
		return slices.Concat(name[:len(name)-len(inner)], MaskPersonal(inner))
	}
	return MaskPersonal(name)
}

// inner returns the masked name, out of its Java wrapping if it has one.
func (e *example) inner() []byte {
	name := []byte(e.name)
	if at := bytes.Index(name, []byte(javaHeader)); at >= 0 {
		if inner, wrapped := pattern.Unwrap(name[at:]); wrapped {
			name = slices.Concat(name[:at], inner)
		}
	}
	return MaskPersonal(name)
}
