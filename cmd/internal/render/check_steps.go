package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Step is the worst finding of one rule, with the command that deals with it or shows more.
type Step struct {
	// Cause marks the step that says what holds the memory of a node that is short of it.
	Cause    bool          `json:"cause,omitempty"`
	Rule     string        `json:"rule"`
	Severity rule.Severity `json:"severity"`
	Pattern  string        `json:"pattern,omitempty"`
	// Key is a spelled name, for a finding that has no pattern.
	Key     string        `json:"key,omitempty"`
	Owner   string        `json:"owner,omitempty"`
	Message string        `json:"message"`
	Holders []rule.Holder `json:"holders,omitempty"`
	// Bytes is the memory concerned, and Share its part of all keys, from 0 to 1. For the
	// cause, they are what it holds on that node, and its part of the node's memory.
	Bytes int64    `json:"bytes,omitempty"`
	Share *float64 `json:"share,omitempty"`
	// Alike counts the rule's further findings, and OtherNames all further ones on names.
	Alike      int `json:"alike,omitempty"`
	OtherNames int `json:"other_names,omitempty"`
	// Fix is set for the cause.
	Fix string `json:"fix,omitempty"`
	// When is what to read before running a Command that changes something.
	When string `json:"when,omitempty"`
	// Command is for a shell, or for redis-cli if Node says where to run it.
	Command string `json:"command"`
	Node    string `json:"node,omitempty"`
	// NamelessCommand, if set, takes the place of Command in a redacted report.
	NamelessCommand string `json:"-"`
}

// steps is a numbered list of things to do.
type steps []Step

func (steps) isBlock() {}

func (s *Step) badge() cell {
	if s.Cause {
		return textCell("CAUSE").toned(toneBad)
	}
	return severityBadge(s.Severity)
}

// subject is what the step is about, unless its message begins with that.
func (s *Step) subject() string {
	if s.Key != "" && strings.HasPrefix(s.Message, s.Key+" ") {
		return ""
	}
	return cmp.Or(s.Pattern, s.Key)
}

// text is the message with what it is about.
func (s *Step) text() string {
	if s.subject() == "" {
		return s.Message
	}
	return shorten(s.subject(), 80) + ": " + s.Message
}

func (s *Step) further() string {
	const notableShare = 0.05
	var remarks []string
	if s.Share != nil && *s.Share >= notableShare {
		remarks = append(remarks, wording.Percent(*s.Share)+" of memory")
	}
	if s.Owner != "" {
		remarks = append(remarks, "owner: "+s.Owner)
	}
	if s.Alike > 0 {
		remarks = append(remarks, wording.Plural(int64(s.Alike), "similar finding"))
	}
	if s.OtherNames > 0 {
		remarks = append(remarks, wording.Plural(int64(s.OtherNames), "more finding")+" on key names")
	}
	if remarks == nil {
		return ""
	}
	return " (" + strings.Join(remarks, "; ") + ")"
}

// withFurther ends a text with the step's remarks.
func (s *Step) withFurther(text string) string {
	further, sentence := s.further(), strings.TrimSuffix(text, ".")
	switch {
	case further == "":
		return text
	case strings.HasSuffix(sentence, ")"): // two pairs of brackets in a row are hard to read
		return sentence + "; " + further[len(" ("):len(further)-len(")")]
	}
	return sentence + further
}

// advice is the lines between the message and the command.
func (s *Step) advice() []string {
	when := s.When
	if s.Cause && when == "" {
		when = "To see more:"
	}
	if s.Node != "" {
		when = fmt.Sprintf("%s (in redis-cli, on %s):", strings.TrimSuffix(when, ":"), s.Node)
	}
	return slices.DeleteFunc([]string{s.Fix, when}, func(line string) bool { return line == "" })
}

// causeText says how short of memory a node is, and why. It is empty if none is.
func (r *Report) causeText() string {
	if r.Check == nil || r.Audit == nil || r.Audit.Pressure == nil || len(r.Check.FirstSteps) == 0 {
		return ""
	}
	p, cause := r.Audit.Pressure, &r.Check.FirstSteps[0]
	where := ""
	if len(r.Audit.Nodes) > 1 {
		where = " on " + p.Node
	}
	fill, limit := wording.Percent(p.Fill()), keyspace.FormatSize(p.Limit)
	text := fmt.Sprintf("Memory is %s full%s (maxmemory %s)", fill, where, limit)
	switch p.State {
	case audit.NearRAM:
		text = fmt.Sprintf("The server's process takes %s of the RAM%s (%s)", fill, where, limit)
	case audit.Evicting:
		text += ", and keys have been evicted"
	case audit.Refusing:
		text += ", and writes are refused"
	}
	if cause.Share == nil {
		return text + ". " + cause.Message
	}
	return fmt.Sprintf("%s. The cause holds %s of that memory. %s.", text, wording.Percent(*cause.Share), strings.TrimSuffix(cause.text(), "."))
}

func (p *textPage) steps(list steps) {
	const indent = 3
	margin := strings.Repeat(" ", indent)
	for i, s := range list {
		badge, command := s.badge(), codeCell(s.Command).toned(toneFaint)
		p.line(fmt.Sprintf("%d. %s  ", i+1, p.paint(badge.text, badge.tone)), indent+len(badge.text)+2, textCell(s.withFurther(s.text())))
		for _, line := range s.advice() {
			p.line(margin, indent, textCell(line))
		}
		if s.When != "" {
			command = strongCodeCell(s.Command)
		}
		p.line(margin, indent, command)
	}
}

func (c *Check) redact(names *pattern.Redactor) {
	for i := range c.FirstSteps {
		step := &c.FirstSteps[i]
		step.Pattern = names.Pattern(step.Pattern)
		step.Key, step.Message = redactKey(names, step.Key, step.Message)
		step.Message, step.Holders = redactHolders(names, step.Message, step.Holders)
		if step.Node == "" { // a command for redis-cli names no key
			step.When, step.Command = "", cmp.Or(step.NamelessCommand, "redisops rules "+step.Rule)
		}
	}
}
