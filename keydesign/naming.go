package keydesign

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// conforms is the verdict on a name that breaks no rule of the convention.
const conforms = checkCount

const javaHeader = "\xac\xed\x00\x05"

// judgeName applies the naming rules to the name that l.parts holds.
func (l *Linter) judgeName(f *family, k *keyspace.Key, name *pattern.Name, owner pattern.Owner) {
	parts := &l.parts
	if parts.traits&(hasNonASCII|hasControl) != 0 {
		parts.traits |= unicodeTraits(parts.text)
	}
	// Serialised objects, and strings after a prefix, cannot be unwrapped.
	opaque := parts.traits&hasBinary != 0 && bytes.Contains(parts.text, []byte(javaHeader))
	if name.Java || opaque {
		f.note(javaSerialised, "", k)
	}
	if opaque {
		return
	}

	if owner.Framework != "" {
		l.adopt(owner.Framework, parts.text)
		// The application has a say only in the keys that hold its own data.
		if owner.Role != "" {
			l.judgeContent(f, k)
		}
		return
	}
	traced := l.judgeContent(f, k)
	if parts.traits&forbidden != 0 && !traced {
		f.note(forbiddenBytes, "", k).traits |= parts.traits
	}
	if over := len(parts.text) - l.config.NameBytes; over > 0 {
		h := f.hit(tooLong, "")
		h.add(k, float64(over))
		h.excess += int64(over)
	}
	if parts.traits&(hasBrace|hasBinary) == hasBrace {
		if _, closed := keyspace.HashTag(parts.text); !closed {
			f.note(brokenHashTag, "", k)
		}
	}
	l.judgeShape(f, k, traced)
}

// trusted drops the claim of Spring's cacheName::key where "::" is the separator.
func (l *Linter) trusted(owner pattern.Owner) pattern.Owner {
	if l.config.Separator == "::" && owner.Framework == "Spring Cache" {
		return pattern.Owner{}
	}
	return owner
}

const mostAdopted = 1000

// adopt remembers the key that a framework's companion key belongs to: a
// Redisson object or a Celery queue has whatever plain name it was given.
func (l *Linter) adopt(framework string, name []byte) {
	var main []byte
	switch framework {
	case "Redisson":
		main, _ = keyspace.HashTag(name)
	case "Celery":
		if queue, found := bytes.CutPrefix(name, []byte("_kombu.binding.")); found {
			main = queue
		} else if queue, _, found := bytes.Cut(name, []byte("\x06\x16")); found {
			main = queue
		}
	}
	if len(main) > 0 && len(main) <= exampleBytes && len(l.adopted) < mostAdopted {
		l.adopted[string(main)] = true
	}
}

// unicodeTraits finds the forbidden characters that are not ASCII, and tells
// raw bytes from text with a stray control character.
func unicodeTraits(text []byte) (found traits) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch text = text[size:]; {
		case r == utf8.RuneError && size == 1, r == 0:
			return hasBinary
		case r < utf8.RuneSelf:
		case unicode.IsSpace(r):
			found |= hasSpace
		case r >= '‘' && r <= '‟':
			found |= hasQuote
		case !unicode.IsPrint(r):
			found |= hasControl
		}
	}
	return found
}

// judgeContent looks for what should not have got into a name, and reports
// whether it found the trace of a bug.
func (l *Linter) judgeContent(f *family, k *keyspace.Key) (traced bool) {
	parts := &l.parts
	if parts.traits&hasBinary != 0 {
		return false // raw bytes spell anything by chance
	}
	if parts.mayBePersonal() {
		if kind, _, _ := findPersonal(parts.text, 0); kind != "" {
			f.note(personalData, kind, k)
		}
	}
	trace := parts.trace()
	if trace != "" {
		f.note(bugTrace, trace, k).traits |= parts.traits
	}
	return trace != ""
}

// mayBePersonal spares most names the search for personal data: it takes an
// address's sign, or nine digits in one id or in ids that follow one another.
func (s *splitter) mayBePersonal() bool {
	if s.traits&hasSign != 0 {
		return true
	}
	start, end := 0, -2
	for _, id := range s.ids {
		if id.Class > pattern.Hex && id.Class != pattern.Opaque || id.End-id.Start > longestPersonalNumber {
			continue
		}
		if id.Start != end+1 || s.text[end] == ':' {
			start = id.Start
		}
		if end = id.End; end-start >= shortestPersonalNumber && isDigit(s.text[start]) {
			return true
		}
	}
	return false
}

func (s *splitter) trace() string {
	if s.traits&(hasSign|hasBrace|hasSpace) != 0 {
		if trace := leftover(s.text); trace != "" {
			return trace
		}
	}
	for i := range s.segments() {
		if trace := missingValue(s.bytes(s.segment(i))); trace != "" {
			return trace
		}
	}
	return ""
}

// judgeShape holds the name against business:data:id.
func (l *Linter) judgeShape(f *family, k *keyspace.Key, traced bool) {
	parts := &l.parts
	verdict, joiner := parts.verdict(traced)
	first, _ := parts.bare(0)
	switch verdict {
	case conforms:
		f.conforming++
	case otherSeparator:
		f.note(verdict, string(rune(joiner)), k)
	case idFirst, idSecond:
		id := first
		if verdict == idSecond {
			id = parts.segment(1)
		}
		if h := f.note(verdict, "", k); mayBeWord(parts.bytes(id)) {
			h.doubtful++
		}
	default:
		f.note(verdict, "", k)
	}
	hasBusiness := parts.segments() > 1 && first.end > first.start && verdict != otherSeparator && !parts.isID(first)
	if len(l.businesses) > 0 && hasBusiness && !l.businesses[string(parts.bytes(first))] && l.miner.Declared() < 0 {
		f.note(unknownBusiness, "", k)
	}
}

// verdict returns the one rule of the convention that says best what is wrong
// with the name. Traced says that a bug's trace stands where an id would.
func (s *splitter) verdict(traced bool) (c check, joiner byte) {
	count := s.segments()
	first, _ := s.bare(0)
	switch {
	case count > 1 && s.hasEmptySegment():
		return emptySegment, 0
	case count >= 3 && s.isID(first):
		return idFirst, 0
	case count >= 3 && s.isID(s.segment(1)):
		return idSecond, 0
	case count >= 3:
		return conforms, 0
	case count == 2 && len(s.ids) == 0 && !traced:
		return singleton, 0
	}
	if joiner, joins := s.joiner(first.end, strongJoiners); joins > 0 {
		return otherSeparator, joiner
	}
	if joiner, joins := s.joiner(first.end, weakJoiners); count == 1 && (joins >= 2 || joins == 1 && len(s.ids) > 0) {
		return otherSeparator, joiner
	}
	return fewSegments, 0
}

func (s *splitter) hasEmptySegment() bool {
	for i := range s.segments() {
		if segment := s.segment(i); segment.start == segment.end {
			// The IPv6 loopback address is too short to be known as an id.
			return i != s.segments()-3 || !bytes.HasSuffix(s.text, []byte(":::1"))
		}
	}
	return false
}

// mayBeWord reports whether an id could as well be a name with a number, as
// cafe24 could. A family of real hex ids has few of that form.
func mayBeWord(id []byte) bool {
	letters := leading(id, isLetter)
	return len(letters) >= 2 && len(id) <= 12 && len(leading(id[len(letters):], isDigit)) == len(id)-len(letters)
}
