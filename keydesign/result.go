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
	// lengthsUnknown says that a family of small strings could not be priced.
	lengthsUnknown bool
	// texts holds recent names and messages, which findings tend to have in common.
	texts map[string]string
}

// Result ends the mining and judges the keys of the walk that summary describes.
// It may be called once.
func (l *Linter) Result(summary *keyspace.Summary) rule.Result {
	j := &judge{Linter: l, summary: summary, rows: l.miner.Rows(), texts: map[string]string{}}
	for i := range j.rows {
		j.noteFoldedWords(&j.rows[i])
	}
	j.joinFragments()
	hits := 0
	for i := range j.rows {
		hits += len(j.families.Of(&j.rows[i]).hits)
	}
	j.findings = make([]rule.Finding, 0, hits+hits/8) // growing a long list would double the peak
	for i := range j.rows {
		j.judgeFamily(&j.rows[i])
		j.families.Of(&j.rows[i]).dropHits()
	}
	if j.demands(caseClash) {
		j.findCaseClashes()
	}
	if j.whyNot(smallStrings) == "" {
		j.findSavings()
	}
	if j.whyNot(heavyHashTag) == "" {
		j.findHeavyTags()
	}

	result := rule.Result{Findings: j.findings, Skipped: []rule.Skipped{}}
	for c := range checkCount {
		id := rules[c].ID
		switch reason := j.whyNot(c); {
		case !j.demands(c):
		case reason != "":
			result.Skipped = append(result.Skipped, rule.Skipped{Rule: id, Reason: reason})
		case j.unjudged[c] > 0:
			result.Skipped = append(result.Skipped, j.withheld(c))
		case !slices.ContainsFunc(j.findings, func(f rule.Finding) bool { return f.Rule == id }):
			result.Passed = append(result.Passed, id)
		}
	}
	result.Sort()
	return result
}

// dropHits frees what findings have taken over. A survey still counts other separators.
func (f *family) dropHits() {
	var kept []hit
	for _, h := range f.hits {
		if h.check == otherSeparator {
			kept = append(kept, h)
		}
	}
	f.hits = kept
}

func (j *judge) reads(kind keyspace.Kind) bool {
	return slices.ContainsFunc(j.summary.Shards, func(s *keyspace.Shard) bool { return s.Kind == kind })
}

// whyNot says why a rule cannot apply to this kind of run, if it cannot.
func (j *judge) whyNot(c check) string {
	switch {
	case j.keys == 0 && !j.config.OnlySizes:
		return "there were no keys to judge"
	case c < bigKey || c == unknownBusiness:
		return ""
	case j.reads(keyspace.KindNames):
		return "a list of names has no types, sizes or TTLs: lint a dump or a server for these"
	case c == smallStrings && j.summary.Sampled():
		return "a sample does not show which keys would share a hash"
	case c == smallStrings && j.lengthsUnknown:
		return "the server was not asked for, or did not give, the lengths of small strings: lint a dump or a replica"
	case c == heavyHashTag && j.config.Filtered:
		return "a share of all data cannot be told from selected keys"
	}
	return ""
}

// demands is false for a rule that was not asked for, or that the policy gives nothing to check.
func (j *judge) demands(c check) bool {
	anyContract := func(has func(Contract) bool) bool { return slices.ContainsFunc(j.config.Contracts, has) }
	if j.config.OnlySizes && c != bigKey && c != oversized {
		return false
	}
	switch c {
	case unknownBusiness:
		return len(j.businesses) > 0
	case wrongType:
		return anyContract(func(c Contract) bool { return c.Type != keyspace.TypeUnknown })
	case missingTTL:
		return anyContract(func(c Contract) bool { return c.requiresTTL() })
	case oversized:
		return anyContract(func(c Contract) bool { return c.MaxBytes > 0 || c.MaxLength > 0 })
	}
	return true
}

func (j *judge) withheld(c check) rule.Skipped {
	keys := wording.Counted(j.unjudged[c], "key", "keys")
	if !j.reads(keyspace.KindServer) {
		return rule.Skipped{Rule: rules[c].ID, Reason: "the dump does not give the size of " + keys}
	}
	return rule.Skipped{Rule: rules[c].ID, Refused: true,
		Reason: "the server did not give the type, size or TTL of " + keys + ": the user needs +type +pttl +memory|usage +object|encoding and the length commands"}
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
			frameworks[i] = fmt.Sprintf("%s (%s)", framework, wording.Counted(owned[framework], "key", "keys"))
		}
		notes = append(notes, "Recognised, and not blamed for their shape: "+strings.Join(frameworks, ", ")+".")
	}
	if l.tombstones > 0 {
		notes = append(notes, "Not linted: "+wording.Counted(l.tombstones, "key", "keys")+" that `redisops delete` or `restore` has not finished with.")
	}
	if summary.Sampled() {
		notes = append(notes, "Findings count the keys of the sample only.")
	}
	return notes
}

func (l *Linter) frameworkOf(row *pattern.Row) string { return l.trusted(row.Owner).Framework }

// add appends a finding with the rule's own explanation. The result is valid
// until the next call.
func (j *judge) add(c check, row *pattern.Row, keys *sample, message string) *rule.Finding {
	r := &rules[c]
	f := rule.Finding{
		Rule: r.ID, Severity: r.Severity, Pattern: j.shared(maskPattern(j.shared(row.Text))), Owner: j.contract(row.Declared).Owner,
		Message: j.shared(message), Why: r.Why, Fix: r.Fix, Count: keys.count,
	}
	for _, e := range keys.examples {
		shown := spelled(e.masked(), e.name)
		if e.isCut() {
			shown += "..."
		}
		// Masking makes different names alike, but each note needs its example.
		if c == bigKey || c == oversized || c == tooLong || !slices.Contains(f.Examples, shown) {
			f.Examples = append(f.Examples, j.shared(shown))
		}
	}
	j.findings = append(j.findings, f)
	return &j.findings[len(j.findings)-1]
}

// shared returns an earlier copy of text if there is a recent one.
func (j *judge) shared(text string) string {
	const mostTexts = 1000
	if known, seen := j.texts[text]; seen {
		return known
	}
	if len(j.texts) == mostTexts {
		clear(j.texts)
	}
	j.texts[text] = text
	return text
}

func (e *example) isCut() bool { return e.nameBytes > len(e.name) }

// masked returns the name without personal data, also where the cut fell in some.
func (e *example) masked() []byte {
	name := []byte(e.name)
	for e.isCut() && len(name) > exampleBytes/2 && (inMailbox(name[len(name)-1]) || name[len(name)-1] == '@') {
		name = name[:len(name)-1]
	}
	// The length byte of a Java string could pass for part of an address or number.
	if inner, wrapped := pattern.Unwrap(name); wrapped {
		return slices.Concat(name[:len(name)-len(inner)], MaskPersonal(inner))
	}
	return MaskPersonal(name)
}

// maskPattern is for the personal data that the miner took for fixed text.
func maskPattern(text string) string {
	raw, err := keyspace.ParseName(text)
	if err != nil {
		return text
	}
	return spelled(MaskPersonal(raw), text)
}

// spelled is [keyspace.Spell], without a copy if the result is the likely one.
func spelled(name []byte, likely string) string {
	if string(name) == likely && keyspace.IsPlain(name) {
		return likely
	}
	return keyspace.Spell(name)
}
