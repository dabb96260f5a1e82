package render

import (
	"cmp"
	"fmt"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Redact replaces every key name by its pattern, and masks the words of patterns
// that few keys have. It comes last: baselines and suppressions need real names.
func (r *Report) Redact() {
	r.Redacted = true
	r.Notes = append(r.Notes, fmt.Sprintf("Redacted: patterns stand for key names, and {word} for any word that fewer than %d keys have.", pattern.CommonKeys))
	names := r.redactor()
	r.Selection = r.Selection.Masked("REDACTED")
	r.Declarations = nil
	for _, s := range r.sections() {
		s.redact(names)
	}
}

// redactor learns from the keys that were read, and from those that a comparison lists.
func (r *Report) redactor() *pattern.Redactor {
	names := new(pattern.Redactor)
	if g := cmp.Or(r.Growth, r.Diff); g != nil && !r.Sampled && g.Comparable { // else one key of a sample may count for hundreds
		var rows []pattern.Row
		for _, change := range g.Patterns {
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
