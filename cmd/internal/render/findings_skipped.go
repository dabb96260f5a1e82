package render

import (
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// listsSkipped reports whether the user asked to see each rule that was not checked.
func (r *Report) listsSkipped() bool {
	return r.Result.ListsSkipped || r.Check != nil && r.Check.Detailed || r.Traffic != nil && r.Traffic.View.All
}

// skippedNote is the one line on rules that a flag would let run; empty if there are none.
// What a server refused needs no line here, since it stands above the result as the reason for "partial".
func (r *Report) skippedNote() string {
	if r.Result == nil || len(r.Result.Skipped) == 0 {
		return ""
	}
	if r.Audit != nil && len(r.Audit.Nodes) == 0 {
		return "Not checked: the server's settings. Add --conf FILE, since a dump has none."
	}
	var flags []string
	var rules int64
	for _, skipped := range r.Result.Skipped {
		if skipped.Needs != "" && !skipped.Refused {
			flags = append(flags, skipped.Needs)
			rules++
		}
	}
	if rules == 0 {
		return ""
	}
	slices.Sort(flags)
	return fmt.Sprintf("To check %s, add %s.", wording.Plural(rules, "more rule"), strings.Join(slices.Compact(flags), " and "))
}

// skippedBlocks give each reason once, with all the rules that were skipped for it.
func skippedBlocks(list []rule.Skipped) []block {
	var reasons []rule.Skipped
	rules := map[rule.Skipped][]string{}
	for _, skipped := range list {
		reason := rule.Skipped{Reason: skipped.Reason, Refused: skipped.Refused}
		if rules[reason] == nil {
			reasons = append(reasons, reason)
		}
		rules[reason] = append(rules[reason], skipped.Rule)
	}
	var blocks []block
	for _, reason := range reasons {
		badge := textCell("NOT CHECKED").toned(toneFaint)
		if reason.Refused {
			badge = badge.toned(toneWarning)
		}
		blocks = append(blocks, item{badge: badge, title: reason.Reason, facts: facts{{"Rules", textCell(strings.Join(rules[reason], ", "))}}})
	}
	return blocks
}
