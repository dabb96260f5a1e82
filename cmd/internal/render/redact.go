package render

import (
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// RedactedNote explains the aliases. A saved report that has it needs no second redaction.
const RedactedNote = "Redacted: patterns stand for key names. {word1}, {word2} and so on each stand for one word that may be private."

// HiddenReason stands for the text of an error in a report that is redacted after it was saved.
const HiddenReason = "the reason may name a key: show the report without --redact to read it"

// Redact replaces every key name by its pattern, and every word that is not known to
// be harmless by an alias. It comes last: baselines and suppressions need real names.
func (r *Report) Redact(names *pattern.Redactor) {
	r.Redacted = true
	r.Notes = append(r.Notes, RedactedNote)
	r.Selection = r.Selection.Masked("REDACTED")
	r.Declarations, r.Commands = nil, nil
	for _, s := range r.sections() {
		s.redact(names)
	}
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

// redactKey redacts a spelled name, which may be empty, and a message that may begin with it.
func redactKey(names *pattern.Redactor, key, message string) (string, string) {
	if key == "" {
		return "", message
	}
	redacted := redactSpelled(names, key)
	if rest, found := strings.CutPrefix(message, key+" "); found {
		message = redacted + " " + rest
	}
	return redacted, message
}
