package keydesign

import (
	"bytes"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// judgeName applies the naming rules to a name of the family's current form.
func (l *Linter) judgeName(f *family, k *keyspace.Key, name *pattern.Name) {
	form := &f.form
	if name.Java || form.opaque {
		f.note(javaSerialised, "", k)
	}
	if form.opaque {
		return
	}
	if form.verdict == idSecond {
		// Some frameworks are told from such names only by the length of an id.
		form.owner = l.trusted(name.Owner())
	}
	// Of a framework's keys, the application names only those that hold its data.
	if form.owner.Framework == "" || form.owner.Role != "" {
		judgeContent(f, k, name)
	}
	if form.owner.Framework != "" {
		l.adopt(form.owner.Framework, name.Text)
		return
	}

	if form.traits&forbidden != 0 && form.trace == "" {
		f.note(forbiddenBytes, "", k).traits |= form.traits
	}
	if over := len(name.Text) - l.config.NameBytes; over > 0 {
		f.noteWeighted(tooLong, "", k, float64(over)).excess += int64(over)
	}
	if form.brokenTag {
		f.note(brokenHashTag, "", k)
	}
	if form.unlistedBusiness {
		f.note(unknownBusiness, "", k)
	}
	switch form.verdict {
	case conforms:
		f.conforming++
	case idFirst, idSecond:
		h, id := f.note(form.verdict, "", k), name.IDs[form.misplaced]
		if mayBeWord(name.Text[id.Start:id.End]) {
			h.doubtful++
		}
	default:
		f.note(form.verdict, form.joiner, k)
	}
}

// judgeContent looks for what should not have got into a name.
func judgeContent(f *family, k *keyspace.Key, name *pattern.Name) {
	form := &f.form
	if form.traits&hasBinary == 0 && mayBePersonal(name, form.traits) {
		if kind, _, _ := findPersonal(name.Text, 0); kind != "" {
			f.note(personalData, kind, k)
		}
	}
	if form.trace != "" {
		f.note(bugTrace, form.trace, k).traits |= form.traits
	}
}

// mayBeWord reports whether an id could as well be a name with a number, as
// cafe24 could. A family of real hex ids has few of that form.
func mayBeWord(id []byte) bool {
	letters := leading(id, isLetter)
	return len(letters) >= 2 && len(id) <= 12 && len(leading(id[len(letters):], isDigit)) == len(id)-len(letters)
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
