package render

import (
	"slices"
	"strings"

	"redisops/internal/pattern"
	"redisops/internal/rule"
)

func (res *Result) redact(names *pattern.Redactor) {
	for _, f := range rule.PointersTo(res.Findings, res.Suppressed) {
		redactFinding(names, f)
	}
}

func redactFinding(names *pattern.Redactor, f *rule.Finding) {
	if f.Pattern != "" || len(f.Examples) > 0 {
		f.Commands = nil
	}
	f.Key, f.Message = redactKey(names, f.Key, f.Message)
	f.Message, f.Holders = redactHolders(names, f.Message, f.Holders)
	f.Pattern, f.Suggestion = names.Pattern(f.Pattern), ""
	examples := make([]string, len(f.Examples))
	for i, example := range f.Examples {
		examples[i] = redactSpelled(names, example)
	}
	f.Examples = examples
	if len(f.ExampleNotes) == 0 {
		f.Examples = slices.Compact(examples)
	}
}

// redactHolders returns copies, since a finding and its step share them.
func redactHolders(names *pattern.Redactor, message string, holders []rule.Holder) (string, []rule.Holder) {
	var redacted []rule.Holder
	for _, holder := range holders {
		nameless := holder.Redacted(names)
		message = strings.ReplaceAll(message, holder.String(), nameless.String())
		redacted = append(redacted, nameless)
	}
	return message, redacted
}
