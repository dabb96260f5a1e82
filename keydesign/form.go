package keydesign

import (
	"bytes"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// conforms is the verdict on a name that breaks no rule of the convention.
const conforms = checkCount

const javaHeader = "\xac\xed\x00\x05"

// nameForm is what a name's fixed text and the places of its ids decide. Most names
// have the form of the one before them in their family, which saves reading them.
type nameForm struct {
	// shape is that of the names with this form; empty if each must be read.
	shape  []byte
	owner  pattern.Owner
	trace  string
	traits traits
	// verdict is the one rule of the convention that says best what is wrong.
	verdict checkID
	// joiner is the subject of the verdict otherSeparator.
	joiner string
	// misplaced is the index of the id that the verdict idFirst or idSecond is about.
	misplaced int
	// opaque is a serialised Java object, or a serialised string after a prefix.
	opaque                      bool
	brokenTag, unlistedBusiness bool
}

// read makes f the form of name.
func (l *Linter) read(f *nameForm, name *pattern.Name) {
	s := &l.parts
	s.split(name)
	*f = nameForm{shape: f.shape[:0], owner: l.trusted(name.Owner()), traits: s.traits}
	if s.traits&hasBinary != 0 {
		f.opaque = bytes.Contains(s.text, []byte(javaHeader))
	} else { // raw bytes spell anything by chance
		f.trace = s.trace()
		if s.endsInCheckLetter() {
			f.traits |= hasSign
		}
		if s.traits&hasBrace != 0 {
			_, closed := keyspace.HashTag(s.text)
			f.brokenTag = !closed
		}
	}
	f.verdict, f.joiner = s.verdict(f.trace != "")
	first, _ := s.bare(0)
	if f.verdict == idSecond {
		f.misplaced = slices.IndexFunc(s.ids, func(id pattern.Token) bool { return id.Start > first.end })
	}
	if len(l.businesses) > 0 && s.segments() > 1 && first.end > first.start && f.verdict != otherSeparator && !s.isID(first) {
		f.unlistedBusiness = !l.businesses[string(s.bytes(first))] && l.miner.Declared() < 0
	}

	// Some ids may hold forbidden bytes or a trace, which the next one does not.
	varies := f.trace != "" || f.traits&(hasSign|hasBinary) != 0 ||
		slices.ContainsFunc(s.ids, func(id pattern.Token) bool { return id.Class == pattern.DateTime || id.Class == pattern.Binary })
	if !varies {
		f.shape = append(f.shape, name.Shape()...)
	}
}
