package keydesign

import (
	"cmp"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

func prefixChecks() []check {
	return []check{{
		id: caseClash, Rule: rule.Rule{
			ID: "name-case-clash", Group: groupNaming, Severity: rule.Medium, Detail: rule.AmongAllKeys,
			Title:   "Prefixes that differ only in case",
			Trigger: "The first segments are spelled in several ways (`User:` and `user:`).",
			Why:     "Code that uses one spelling does not find the keys that have the other.",
			Fix:     "Build the prefix in one place, and rename the other keys.",
		},
		find: (*judge).findCaseClashes,
	}}
}

func segmentsIn(p *pattern.Pattern, separator string) int {
	segments := 1
	for _, part := range p.Parts {
		segments += strings.Count(part.Text, separator)
	}
	return segments
}

// fixedSegments returns the segments at the start of a pattern that are
// fixed text and not its last, and the text of the segment after them.
func fixedSegments(p *pattern.Pattern, separator string) (fixed []string, next string) {
	for i, part := range p.Parts {
		if i == 0 && part.Class == pattern.Literal {
			fixed = strings.Split(part.Text, separator)
			fixed, next = fixed[:len(fixed)-1], fixed[len(fixed)-1]
		} else if part.Class != pattern.Literal {
			next += part.Placeholder()
		} else if end, _, ends := strings.Cut(part.Text, separator); ends {
			return fixed, next + end
		} else {
			next += part.Text
		}
	}
	return fixed, next
}

// clashDepth leaves out deeper segments, which often hold what users typed.
const clashDepth = 2

// findCaseClashes reports the rows whose prefix is a rarer spelling of another's.
func (j *judge) findCaseClashes() {
	prefixes := make([][]string, len(j.rows))
	for i := range j.rows {
		if row := &j.rows[i]; row.Pattern != nil && j.frameworkOf(row) == "" {
			prefixes[i], _ = fixedSegments(row.Pattern, j.config.Separator)
		}
	}
	// usual[i] becomes row i's prefix with each segment in its commonest spelling.
	usual := make([][]string, len(j.rows))
	for depth := range clashDepth {
		keys := map[string]map[string]int64{}
		place := func(i int) string { return strings.ToLower(strings.Join(prefixes[i][:depth+1], "\x00")) }
		for i, prefix := range prefixes {
			if len(prefix) > depth {
				if keys[place(i)] == nil {
					keys[place(i)] = map[string]int64{}
				}
				keys[place(i)][prefix[depth]] += j.rows[i].Keys
			}
		}
		for i, prefix := range prefixes {
			if len(prefix) > depth {
				usual[i] = append(usual[i], commonest(keys[place(i)]))
			}
		}
	}
	for i, spelling := range usual {
		if own := prefixes[i][:len(spelling)]; !slices.Equal(own, spelling) {
			j.reportClash(&j.rows[i], strings.Join(own, j.config.Separator), strings.Join(spelling, j.config.Separator))
		}
	}
}

// commonest prefers small letters where counts are equal.
func commonest(keys map[string]int64) (best string) {
	most := int64(-1)
	for spelling, n := range keys {
		if cmp.Or(cmp.Compare(n, most), cmp.Compare(spelling, best)) > 0 {
			best, most = spelling, n
		}
	}
	return best
}

func (j *judge) reportClash(row *pattern.Row, own, usual string) {
	members := j.families.Of(row).members()
	if members.count == 0 {
		return
	}
	f := j.add(caseClash, row, &members, members.namesHave("a prefix that differs from the usual one only in upper or lower case"))
	if rest, found := strings.CutPrefix(string(members.worst().inner()), own); found && !members.worst().isCut() {
		f.Suggestion = keyspace.Spell(MaskPersonal([]byte(usual + rest)))
	}
}
