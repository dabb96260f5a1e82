package run

import (
	"fmt"
	"strings"

	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// noteIdlePatterns points out the declared patterns that took no key, since a
// mistyped one would pass its rules without a word.
func (j *job) noteIdlePatterns(miner *pattern.Miner) {
	const mostNotes = 3
	r := j.report
	if j.readNoKey || len(baselineLimits(&r.Header)) > 0 {
		return
	}
	idle := miner.IdlePatterns()
	for _, i := range idle[:min(len(idle), mostNotes)] {
		text, source := j.declared[i].String(), "of the policy"
		if i >= len(j.Policy.Declared) {
			source = "of --declare"
		}
		if j.Redact {
			text = j.redactor.Pattern(text)
		}
		r.Notes = append(r.Notes, fmt.Sprintf("The pattern %s %s matched no key: %s.", text, source, whyIdle(j.declared[i], j.declared[:i])))
	}
	if more := len(idle) - mostNotes; more > 0 {
		r.Notes = append(r.Notes, wording.Counted(int64(more), "more declared pattern", "more declared patterns")+" matched no key.")
	}
}

func whyIdle(p *pattern.Pattern, earlier []*pattern.Pattern) string {
	for _, other := range earlier {
		if other.Covers(p) {
			return "an earlier pattern takes its keys, so put this one first"
		}
	}
	for _, part := range p.Parts {
		switch {
		case strings.ContainsAny(part.Text, "*?"):
			return "* and ? stand for themselves here, so write {any} for one segment or {rest} for all that follows"
		case strings.Contains(part.Text, "{") && strings.Contains(part.Text, "}"):
			return "an unknown word in braces is read as a hash tag, so write {id} or {any} for a part that varies"
		}
	}
	return "compare it with the patterns in `redisops memory`"
}
