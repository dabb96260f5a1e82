package keydesign

import (
	"bytes"
	"fmt"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func namingChecks() []check {
	return []check{{
		id: forbiddenBytes, Rule: rule.Rule{
			ID: "name-forbidden-bytes", Group: groupNaming, Severity: rule.High,
			Title:   "Spaces, quotes, control or binary bytes",
			Trigger: "A name has a space, a quote, an invisible character, or bytes that are not UTF-8.",
			Why:     "Scripts split or change such names, so a clean-up misses them or hits other keys.",
			Fix:     "Escape or hash a value before it goes into a name. Write binary ids in hex.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			j.addRenamed(row, h, h.namesHave(describeForbidden(h.traits)))
		},
	}, {
		id: javaSerialised, Rule: rule.Rule{
			ID: "name-java-serialised", Group: groupNaming, Severity: rule.High,
			Title:   "Java-serialised name",
			Trigger: "A name begins with `\\xac\\xed\\x00\\x05`.",
			Why:     "RedisTemplate writes names as Java objects by default, so other clients cannot find the keys.",
			Fix: "Use StringRedisTemplate, or give `setKeySerializer` and `setHashKeySerializer` a `StringRedisSerializer`. " +
				"Existing keys keep their old names: rename them, or let them expire.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			f := j.addName(row, h, h.namesAre("Java-serialised"))
			if name := h.worst().inner(); !bytes.Contains(name, []byte(javaHeader)) {
				f.Suggestion = keyspace.Spell(name)
			}
		},
	}, {
		id: tooLong, Rule: rule.Rule{
			ID: "name-too-long", Group: groupNaming, Severity: rule.Medium,
			Title:   "A name is too long",
			Trigger: "A name is longer than `limits.name_bytes` (default 128 bytes).",
			Why:     "The name takes memory, and is sent with every command.",
			Fix:     "Shorten the fixed words, and replace a long value, such as a URL, with its hash.",
		},
		note: func(e *example) string { return wording.Plural(int64(e.nameBytes), "byte") },
		report: func(j *judge, row *pattern.Row, h *hit) {
			message := h.namesAre(fmt.Sprintf("too long: up to %s (limit %d)",
				wording.Plural(int64(h.worst().nameBytes), "byte"), j.config.NameBytes))
			j.addName(row, h, message).Suggestion = j.shortened(h.worst())
		},
	}, {
		id: brokenHashTag, Rule: rule.Rule{
			ID: "name-hash-tag", Group: groupNaming, Severity: rule.Medium,
			Title:   "Empty or unclosed hash tag",
			Trigger: "The first `{` of a name is followed at once by `}`, or is never closed.",
			Why:     "A cluster then puts related keys in different slots, and commands on several of them fail with CROSSSLOT.",
			Fix:     "Put the shared id between `{` and `}`, or remove the braces.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			j.addName(row, h, h.namesHave("an empty or unclosed hash tag"))
		},
	}, {
		id: unknownBusiness, Rule: rule.Rule{
			ID: "policy-business", Group: groupPolicy, Severity: rule.High,
			Title:   "Business not allowed by the policy",
			Trigger: "A name begins with a word that is not in the policy's `naming.businesses`.",
			Why:     "It is a typing error, or an application that should not use this server.",
			Fix:     "Correct the prefix, or add it to `naming.businesses`.",
		},
		demanded: func(config *Config) bool { return len(config.Businesses) > 0 },
		report: func(j *judge, row *pattern.Row, h *hit) {
			message := wording.Counted(h.count, "name begins", "names begin") + " with a business that the policy does not list"
			j.addName(row, h, message).Suggestion = j.withListedBusiness(h.worst().inner())
		},
	}}
}

func describeForbidden(t traits) string {
	if t&hasBinary != 0 {
		return "binary bytes" // among which is everything else
	}
	var kinds []string
	for i, kind := range []string{"spaces", "quotes", "control or invisible characters"} {
		if t&(hasSpace<<i) != 0 {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(kinds, " and ")
}

// judgeName applies the naming rules to a name of a family.
func (l *Linter) judgeName(f *family, k *keyspace.Key, name *pattern.Name) {
	form := &f.form
	if len(form.shape) == 0 || !bytes.Equal(form.shape, name.Shape()) {
		l.read(form, name)
	}
	if name.Java || form.opaque {
		f.note(javaSerialised, "", k)
	}
	if form.opaque {
		return
	}
	if form.verdict == idSecond || len(name.IDs) >= 3 {
		// Some frameworks are told from such names only by the length of an id.
		form.owner = l.trusted(name.Owner())
	}
	if form.owner.Framework == "" || form.owner.NamedFromValues() {
		judgeContent(f, k, name)
	}
	if form.owner.Framework != "" {
		l.adopt(name)
		return
	}

	if form.traits&forbidden != 0 && form.trace == "" {
		f.note(forbiddenBytes, "", k).traits |= form.traits
	}
	if over := len(name.Text) - l.config.NameBytes; over > 0 {
		f.noteWeighted(tooLong, "", k, float64(over))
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
		// A framework's index must have the user's name in its own.
		isIndex := form.owner.Managed() && form.owner.Role == ""
		if kind, _, _ := findPersonal(name.Text, 0); kind != "" && !isIndex {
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
