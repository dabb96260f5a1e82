package render

import (
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// Catalogue is the section of `rules`.
type Catalogue struct {
	Rules []rule.Rule `json:"rules"`
}

// blocks explains a single rule, and lists several by group.
func (c *Catalogue) blocks(*Report) []block {
	if len(c.Rules) == 1 {
		r := c.Rules[0]
		return []block{item{badge: severityBadge(r.Severity), title: r.ID + ": " + r.Title, facts: facts{
			{"Group", textCell(r.Group)}, {"When", textCell(r.Trigger)}, {"Why", textCell(r.Why)}, {"Fix", textCell(r.Fix)},
		}}}
	}
	list := table{columns: []string{"group", "severity", "rule", "title"}}
	for i, r := range c.Rules {
		group := r.Group
		if i > 0 && c.Rules[i-1].Group == group {
			group = ""
		}
		severity := textCell(r.Severity.String()).toned(severityBadge(r.Severity).tone)
		list.rows = append(list.rows, []cell{textCell(group), severity, codeCell(r.ID), textCell(r.Title)})
	}
	return []block{list, command{"To explain one rule", "redisops rules " + c.Rules[0].ID}}
}

func (c *Catalogue) csvLines(*Report) [][]byte {
	t := table{columns: []string{"id", "group", "severity", "title", "trigger", "why", "fix"}}
	for _, r := range c.Rules {
		t.rows = append(t.rows, []cell{
			textCell(r.ID), textCell(r.Group), textCell(r.Severity.String()), textCell(r.Title), textCell(r.Trigger), textCell(r.Why), textCell(r.Fix),
		})
	}
	return t.csvLines()
}

// redact has nothing to do: the rules are the same for everyone.
func (*Catalogue) redact(*pattern.Redactor) {}
