package report

import (
	"fmt"
	"slices"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// Redact replaces every key name by its pattern, and masks the words of patterns
// that few keys have. It comes last: baselines and suppressions need real names.
func (r *Report) Redact() {
	r.Redacted = true
	r.Notes = append(r.Notes, fmt.Sprintf("Redacted: patterns stand for key names, and {word} for any word that fewer than %d keys have.", pattern.CommonKeys))
	names := r.redactor()
	r.Selection = r.Selection.Masked("REDACTED")
	if r.Bigkeys != nil {
		r.Keys = redactRows(names, r.Keys)
	}
	if r.Memory != nil {
		r.redactMemory(names)
	}
	if r.Growth != nil {
		r.Growth.redact(names)
	}
	if r.Inspection != nil {
		r.Inspection.redact(names)
	}
	if r.Result != nil {
		for _, list := range [][]rule.Finding{r.Findings, r.Suppressed} {
			for i := range list {
				redactFinding(names, &list[i])
			}
		}
	}
}

// redactor learns from the keys that were read, and from those that a comparison lists.
func (r *Report) redactor() *pattern.Redactor {
	names := new(pattern.Redactor)
	if r.Growth != nil && !r.Sampled && r.Growth.Comparable { // else one key of a sample may count for hundreds
		var rows []pattern.Row
		for _, change := range r.Growth.Patterns {
			if p, err := pattern.Parse(change.Pattern); err == nil {
				rows = append(rows, pattern.Row{Pattern: p, Declared: -1, Keys: max(change.Old.Keys, change.New.Keys)})
			}
		}
		names.Learn(rows)
	}
	if r.Mined != nil {
		names.Learn(r.Mined)
	}
	return names
}

// RedactKey returns k with its pattern for a name.
func RedactKey(names *pattern.Redactor, k keyspace.Key) keyspace.Key {
	k.Name, _ = keyspace.ParseName(names.Name(k.Name)) // a pattern is always well spelled
	return k
}

// redactRows returns a copy, since sections may share rows.
func redactRows(names *pattern.Redactor, rows []keyspace.Row) []keyspace.Row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Key = RedactKey(names, rows[i].Key)
	}
	return rows
}

func redactSpelled(names *pattern.Redactor, spelled string) string {
	name, err := keyspace.ParseName(spelled)
	if err != nil {
		return pattern.Other
	}
	return names.Name(name)
}

func redactFinding(names *pattern.Redactor, f *rule.Finding) {
	if f.Pattern != "" || len(f.Examples) > 0 {
		f.Commands = nil
	}
	f.Pattern, f.Suggestion = names.Pattern(f.Pattern), ""
	examples := make([]string, len(f.Examples))
	for i, example := range f.Examples {
		examples[i] = redactSpelled(names, example)
	}
	if f.Examples = examples; len(f.ExampleNotes) == 0 {
		f.Examples = slices.Compact(examples)
	}
}

func (m *Memory) redactMemory(names *pattern.Redactor) {
	m.RenamePatterns(names.Pattern)
	for i := range m.Patterns {
		m.Patterns[i].Example = ""
	}
	m.Hottest, m.Big.Keys = redactRows(names, m.Hottest), redactRows(names, m.Big.Keys)
	// A hash of a name confirms a guess at it.
	m.Big.Fingerprints, m.View.Declarations = nil, nil
	if m.Balance != nil {
		for i, cause := range m.Balance.Causes {
			if cause.Kind == bigkey.CauseKey {
				m.Balance.Causes[i].Name = redactSpelled(names, cause.Name)
			} else if cause.Name != "" {
				// A heavy tag is in many keys, and still names one customer.
				m.Balance.Causes[i].Name = redactSpelled(new(pattern.Redactor), cause.Name)
			}
		}
	}
}

func (g *Growth) redact(names *pattern.Redactor) {
	g.BecameBig = redactRows(names, g.BecameBig)
	g.RenamePatterns(names.Pattern)
}

// redact has one name to go by, so it masks all of its words. Field names and
// groups are masked too: they are as often an id as a key's name is.
func (n *Inspection) redact(names *pattern.Redactor) {
	n.Key.Key = RedactKey(names, n.Key.Key)
	if n.Content != nil {
		n.Content.Value, n.Content.Cut = "", false
	}
	for i := range n.Largest {
		element := &n.Largest[i]
		if element.Value, element.Cut = "", false; n.Key.Type == keyspace.TypeHash {
			element.Name = redactSpelled(names, element.Name)
		}
	}
	n.RenamePatterns(names.Pattern)
	for i := range n.Advice {
		n.Advice[i].Text = "The details may name fields or groups: run without --redact to see them."
	}
	if n.Stream != nil {
		for i, group := range n.Stream.Groups {
			n.Stream.Groups[i].Name = redactSpelled(names, group.Name)
		}
	}
}
