package render

import (
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// listedReasons is the most reasons that are given one by one for rules that do
// not apply to the target.
const listedReasons = 2

// briefSkippedBlocks sum up the rules that do not apply to the target. What a
// server refused makes the result partial, and is always given in full.
func briefSkippedBlocks(list []rule.Skipped) []block {
	var refused, inapplicable []rule.Skipped
	var flags []string
	for _, skipped := range list {
		if skipped.Refused {
			refused = append(refused, skipped)
			continue
		}
		inapplicable = append(inapplicable, skipped)
		if skipped.Needs != "" && !slices.Contains(flags, skipped.Needs) {
			flags = append(flags, skipped.Needs)
		}
	}
	rules, commonest := countReasons(inapplicable)
	if len(rules) <= listedReasons {
		return skippedBlocks(list)
	}
	summary := item{
		badge: textCell("NOT CHECKED").toned(toneFaint),
		title: wording.Plural(int64(len(inapplicable)), "rule") + " need other input; --format json lists them",
		facts: facts{{"Mainly", textCell(commonest)}},
	}
	if len(flags) > 0 {
		summary.facts = append(summary.facts, fact{"Also", textCell("give " + strings.Join(flags, ", "))})
	}
	return append(skippedBlocks(refused), summary)
}

func countReasons(list []rule.Skipped) (rules map[string]int, commonest string) {
	rules = map[string]int{}
	for _, skipped := range list {
		if rules[skipped.Reason]++; rules[skipped.Reason] > rules[commonest] {
			commonest = skipped.Reason
		}
	}
	return rules, commonest
}

// skippedBlocks give each reason once, with all the rules that it kept from being judged.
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
