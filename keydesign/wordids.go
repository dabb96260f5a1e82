package keydesign

import (
	"slices"
	"strings"

	"redisops/internal/pattern"
)

// manySingletons is how many two-word names of one prefix are a family, whose
// second word is an id.
const manySingletons = 500

// varyingWord is the subject of a misplaced id that looks like a word.
const varyingWord = "varying word"

// noteWordIDs finds the ids that look like words, as user names do. One name does not
// show them: only the number of different words in that place does.
func (j *judge) noteWordIDs(row *pattern.Row) {
	if row.Pattern == nil || row.Declared >= 0 || len(row.Pattern.Parts) == 1 && row.Pattern.Parts[0].Class == pattern.Literal {
		return
	}
	f := j.families.Of(row)
	if i := slices.IndexFunc(f.hits, func(h hit) bool { return h.check == singleton }); i >= 0 {
		if h := f.hits[i]; h.count > manySingletons || !row.Pattern.HasPart(pattern.Word) {
			f.hits = slices.Delete(f.hits, i, i+1)
			f.hit(fewSegments, "").absorbHit(&h)
		}
	}
	if f.conforming == 0 {
		return
	}
	members := f.members()
	members.count = f.conforming
	switch fixed, segment := fixedSegments(row.Pattern, j.config.Separator); {
	case segment != "{word}" && !isStemAndNumber(segment):
	case len(fixed) == 0 && len(j.businesses) == 0 && segmentsIn(row.Pattern, j.config.Separator) > 1:
		f.hit(idFirst, varyingWord).sample = members
	case len(fixed) == 1 && j.config.MinSegments >= conventionSegments:
		f.hit(idSecond, varyingWord).sample = members
	}
}

// isStemAndNumber recognises a segment such as user{int}.
func isStemAndNumber(segment string) bool {
	stem, numbered := strings.CutSuffix(segment, "{int}")
	return numbered && stem != "" && stem != "v" && len(leading([]byte(stem), isLetter)) == len(stem)
}
