package keydesign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// judge turns what a linter noted into findings.
type judge struct {
	*Linter
	summary  *keyspace.Summary
	rows     []pattern.Row
	findings []rule.Finding
	// skipped says, for a rule that turned out not to apply, why.
	skipped [checkCount]string
	// explained holds the rows of which a finding says why their keys stay.
	explained map[*pattern.Row]bool
}

// Result ends the mining and judges the keys of the walk that summary describes.
// It may be called once.
func (l *Linter) Result(summary *keyspace.Summary) rule.Result {
	j := &judge{Linter: l, summary: summary, rows: l.miner.Rows(), findings: []rule.Finding{}, explained: map[*pattern.Row]bool{}}
	j.findBullQueues()
	for i := range j.rows {
		j.noteWordIDs(&j.rows[i])
	}
	j.joinFragments()
	hits := 0
	for i := range j.rows {
		hits += len(j.families.Of(&j.rows[i]).hits)
	}
	j.findings = slices.Grow(j.findings, hits) // a finding is large, and there may be very many
	for i := range j.rows {
		j.reportHits(&j.rows[i])
	}
	result := rule.Result{Skipped: []rule.Skipped{}}
	for _, c := range j.applied {
		switch {
		case j.keys == 0 && !j.config.OnlySizes:
			j.skipped[c.id] = "there were no keys to check"
		case c.lacks != nil && j.reads(keyspace.KindNames):
			j.skipped[c.id] = "a list of names has no types, sizes or TTLs: give a dump or a server"
		case c.find != nil:
			c.find(j)
		}
		switch {
		case j.skipped[c.id] != "":
			result.Skipped = append(result.Skipped, rule.Skipped{Rule: c.ID, Reason: j.skipped[c.id]})
		case j.unjudged[c.id] > 0:
			result.Skipped = append(result.Skipped, j.unmeasured(c))
		case !slices.ContainsFunc(j.findings, func(f rule.Finding) bool { return f.Rule == c.ID }):
			result.Passed = append(result.Passed, c.ID)
		}
	}
	result.Findings = j.findings
	result.Sort()
	return result
}

// reportHits turns what was noted about the keys of one row into findings.
func (j *judge) reportHits(row *pattern.Row) {
	hits := j.families.Of(row).hits
	for i := range hits {
		h, c, before := &hits[i], &j.checks[hits[i].check], len(j.findings)
		if h.count == h.doubtful || c.Topic == rule.AboutNaming && j.adopted[row.Text].Framework != "" {
			continue
		}
		c.report(j, row, h)
		if h.fragments > 0 && len(j.findings) > before {
			j.findings[before].Message += " (including " + wording.Plural(h.fragments, "similar pattern") + ")"
		}
	}
}

func (j *judge) reads(kind keyspace.Kind) bool {
	return slices.ContainsFunc(j.summary.Shards, func(s *keyspace.Shard) bool { return s.Kind == kind })
}

func (j *judge) unmeasured(c *check) rule.Skipped {
	keys := wording.Plural(j.unjudged[c.id], "key")
	if !j.reads(keyspace.KindServer) {
		return rule.Skipped{Rule: c.ID, Reason: "the dump does not give the size of " + keys}
	}
	return rule.Skipped{Rule: c.ID, Refused: true,
		Reason: "the server did not give the type, size or TTL of " + keys +
			": the user needs +type +pttl +memory|usage +object|encoding and the length commands"}
}

// Notes say which keys were left out of which rules. Call it after [Linter.Result].
func (l *Linter) Notes(summary *keyspace.Summary) []string {
	var notes []string
	owned := map[string]int64{}
	for _, row := range l.miner.Rows() {
		if framework := l.frameworkOf(&row); framework != "" {
			owned[framework] += row.Keys
		}
	}
	if len(owned) > 0 {
		frameworks := slices.SortedFunc(maps.Keys(owned), func(a, b string) int { return cmp.Or(cmp.Compare(owned[b], owned[a]), cmp.Compare(a, b)) })
		for i, framework := range frameworks {
			frameworks[i] = fmt.Sprintf("%s (%s)", framework, wording.Plural(owned[framework], "key"))
		}
		notes = append(notes, "Naming rules skipped for: "+strings.Join(frameworks, ", ")+".")
	}
	if l.tombstones > 0 {
		notes = append(notes, "Not checked: "+wording.Plural(l.tombstones, "key")+" of an unfinished `redisops delete` or `restore`.")
	}
	if summary.Sampled() {
		notes = append(notes, "Findings count only the keys in the sample.")
	}
	return notes
}

// add appends a finding with the rule's own explanation. The result is valid
// until the next call.
func (j *judge) add(id checkID, row *pattern.Row, keys *sample, message string) *rule.Finding {
	c := &j.checks[id]
	f := rule.Finding{
		Rule: c.ID, Severity: c.Severity, Pattern: maskPattern(row.Text), Owner: j.contract(row.Declared).Owner,
		Message: message, Why: c.Why, Fix: c.Fix, Count: keys.count,
	}
	for _, e := range keys.examples.Sorted() {
		shown := keyspace.Spell(e.masked())
		if e.isCut() {
			shown += "..."
		}
		// Masking makes different names alike, but each note needs its example.
		if c.note != nil {
			f.ExampleNotes = append(f.ExampleNotes, c.note(&e))
		} else if slices.Contains(f.Examples, shown) {
			continue
		}
		f.Examples = append(f.Examples, shown)
	}
	j.findings = append(j.findings, f)
	return &j.findings[len(j.findings)-1]
}

// addName is add for a rule on names.
func (j *judge) addName(row *pattern.Row, h *hit, message string) *rule.Finding {
	f := j.add(h.check, row, &h.sample, message)
	f.Subject = h.subject
	return f
}

// addRenamed is addName with a better name for the first example.
func (j *judge) addRenamed(row *pattern.Row, h *hit, message string) *rule.Finding {
	f := j.addName(row, h, message)
	f.Suggestion = j.suggest(h)
	return f
}

// maskPattern is for the personal data that the miner took for fixed text.
func maskPattern(text string) string {
	raw, err := keyspace.ParseName(text)
	if err != nil {
		return text
	}
	return keyspace.Spell(MaskPersonal(raw))
}
