package keydesign

import (
	"bytes"
	"fmt"
	"strings"

	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// The rules on the order of segments. A name breaks at most one: see [splitter.verdict].

func conventionChecks() []check {
	return []check{{
		id: fewSegments, Rule: rule.Rule{
			ID: SegmentsRule, Group: groupNaming, Severity: rule.High,
			Title:   "Too few segments",
			Trigger: "A name has one segment (`leaderboard`), or one word and an id (`user:1`).",
			Why:     "The name does not say which business owns the key, so two applications can overwrite each other's data.",
			Fix: "Name keys `business:data:id`, as in `login:user:10`. " +
				"To allow `user:10`, set `naming.min_segments = 2` in the policy.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			source := strings.Join([]string{"business", "data", "id"}, j.config.Separator)
			if j.config.MinSegments != conventionSegments {
				source = "naming.min_segments"
			}
			j.addRenamed(row, h, h.namesHave(fmt.Sprintf("fewer than %d segments (%s)", j.config.MinSegments, source)))
		},
	}, {
		id: emptySegment, Rule: rule.Rule{
			ID: "name-empty-segment", Group: groupNaming, Severity: rule.High,
			Title:   "Empty segment",
			Trigger: "A name begins or ends with the separator, or has two in a row.",
			Why:     "Usually a variable was empty, so all callers with an empty value share one key.",
			Fix:     "Do not build a name from an empty value, or remove the extra separator.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) { j.addRenamed(row, h, h.namesHave("an empty segment")) },
	}, {
		id: idFirst, Rule: rule.Rule{
			ID: "name-id-first", Group: groupNaming, Severity: rule.High,
			Title:   "A name begins with an id",
			Trigger: "The first segment is a number, UUID, hash, date, address or token (medium for a word with very many values).",
			Why:     "The keys have no common prefix, so no ACL or `SCAN MATCH` can select them.",
			Fix:     "Begin with the business and put the id last.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			f := j.addRenamed(row, h, h.namesHave(describeID(h)+" as the first segment"))
			if h.subject == varyingWord {
				f.Severity = rule.Medium // very many businesses would look the same
			}
		},
	}, {
		id: idSecond, Rule: rule.Rule{
			ID: "name-id-second", Group: groupNaming, Severity: rule.Low,
			Title:   "An id is the second segment",
			Trigger: "The second of three or more segments is an id (`user:1:email`), outside a hash tag.",
			Why:     "The name does not say what the id is, and no prefix selects the data.",
			Fix:     "Name the data before the id, as in `user:email:1` or `user:userid:1:email`.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			j.addRenamed(row, h, h.namesHave(describeID(h)+" as the second segment"))
		},
	}, {
		id: singleton, Rule: rule.Rule{
			ID: "name-singleton", Group: groupNaming, Severity: rule.Low,
			Title:   "Two-word name",
			Trigger: "A name is two fixed words (`config:flags`).",
			Why:     "The name has no place for an id, and another business may use the same words.",
			Fix:     "Put the business first, as in `shop:config:flags`.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) { j.addRenamed(row, h, h.namesAre("only two words")) },
	}, {
		id: otherSeparator, Rule: rule.Rule{
			ID: "name-separator", Group: groupNaming, Severity: rule.High,
			Title:   "Wrong separator",
			Trigger: "A name has too few segments, because `.`, `/`, `|`, `#`, `_` or `-` joins its parts.",
			Why:     "Tools that split names at the separator see only one word.",
			Fix:     "Join segments with the separator, or set `naming.separator` in the policy.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			j.addRenamed(row, h, h.namesAre(fmt.Sprintf("joined by %q instead of %q", h.subject, j.config.Separator)))
		},
	}}
}

func describeID(h *hit) string {
	if h.subject == varyingWord {
		return "a word with very many values"
	}
	return "an id"
}

// verdict holds the name against the convention. Traced says that a bug's
// trace stands where an id would.
func (s *splitter) verdict(traced bool) (c checkID, joiner string) {
	count := s.segments()
	first, _ := s.bare(0)
	switch {
	case count > 1 && s.hasEmptySegment():
		return emptySegment, ""
	case count >= max(2, s.minSegments) && s.isID(first):
		return idFirst, ""
	case count >= s.minSegments && s.minSegments >= conventionSegments && s.isID(s.segment(1)):
		return idSecond, "" // where user:1 is a name, user:1:email is one too
	case count >= s.minSegments:
		return conforms, ""
	case count == 2 && len(s.ids) == 0 && !traced:
		return singleton, ""
	}
	if joiner, joins := s.joiner(first.end, strongJoiners); joins > 0 {
		return otherSeparator, string(rune(joiner))
	}
	if joiner, joins := s.joiner(first.end, weakJoiners); count == 1 && (joins >= 2 || joins == 1 && len(s.ids) > 0) {
		return otherSeparator, string(rune(joiner))
	}
	return fewSegments, ""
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
