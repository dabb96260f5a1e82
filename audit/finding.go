package audit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// finding is what a rule says about a node. Findings with the same message merge, so
// what differs from node to node belongs in the figure. Only findings on what holds a
// node's memory have their sizes in the message, and so stay apart.
type finding struct {
	subject, message string
	// figure is what was measured, beside its limit if it has one.
	figure string
	// key is [rule.Finding.Key].
	key string
	// grade replaces the rule's usual one.
	grade grade
	// first is the severity on [rule.FirstScale], if that was less.
	first    rule.Severity
	cite     []string
	evidence []string
	// fix replaces the rule's general advice.
	fix      string
	commands []string
	keys     *tally
	// notes say a few words about each example of keys.
	notes []string
	place serverinfo.Place
	// bytes is the memory that stays in use because of the problem.
	bytes    int64
	holders  []rule.Holder
	remedies []rule.Remedy
}

// reported is a finding before the nodes are merged.
type reported struct {
	rule.Finding
	figure string
}

func (v *view) report(f finding) {
	severity := cmp.Or(f.grade, v.check.grade).of(v.Workload)
	if v.lack != nil || severity == silent {
		return
	}
	found := rule.Finding{
		Rule: v.check.ID, Severity: severity, FirstSeverity: f.first, Subject: f.subject, Message: f.message, Why: v.check.Why,
		Fix: cmp.Or(f.fix, v.check.Fix), Commands: v.forProvider(f.commands), Count: 1, Examples: []string{},
		Bytes: f.bytes, Holders: f.holders, Remedies: f.remedies, Key: f.key,
	}
	for _, name := range f.cite {
		if line := v.cite(name); line != "" {
			found.Evidence = append(found.Evidence, line)
		}
		f.place = cmp.Or(f.place, v.node.Settings[name].Place)
	}
	found.Evidence = append(found.Evidence, f.evidence...)
	if f.keys != nil {
		found.Count, found.Examples = f.keys.count, f.keys.examples()
		found.ExampleNotes = f.notes
		if count := v.counted(f.keys); count != f.figure {
			found.Evidence = append(found.Evidence, count)
		}
	}
	switch {
	case v.check.scope == wholeDeployment || v.node.Name == "":
	case v.node.Origin == serverinfo.OriginConf:
		f.place.File = cmp.Or(f.place.File, v.node.Name)
	default:
		found.Nodes = []string{v.node.Name}
	}
	if f.place.File != "" {
		found.Location = &rule.Location{File: f.place.File, Line: f.place.Line}
	}
	v.findings = append(v.findings, reported{found, f.figure})
}

// cite writes a setting or an INFO field with its value; empty if unknown.
func (v *view) cite(name string) string {
	if value, ok := v.lookupSetting(name); ok {
		line := v.nameOf(name) + " " + showValue(name, value)
		if v.node.Settings[name].Default {
			line += " (default)"
		}
		return line
	}
	value, ok := v.node.Info[name]
	if !ok {
		return ""
	}
	line := name + ":" + showValue(name, value)
	if rise, seconds, ok := v.growth(name); ok && name != "uptime_in_seconds" {
		line += fmt.Sprintf(" (+%d in the next %.1f s)", rise, seconds)
	}
	return line
}

// nameOf spells a canonical name as this server's version does.
func (v *view) nameOf(setting string) string {
	if v.node.Product.Known() && !v.node.Product.AtLeast(7, 0) {
		return v.acceptedName(setting)
	}
	return setting
}

// showValue keeps a value inert in a terminal, and adds a unit to large numbers.
func showValue(name, value string) string {
	n, err := strconv.ParseInt(value, 10, 64)
	isBytes := strings.Contains(name, "mem") || strings.HasSuffix(name, "size") || strings.HasSuffix(name, "bytes")
	switch {
	case err == nil && n >= 1024 && isBytes:
		return fmt.Sprintf("%s (%s)", value, keyspace.FormatSize(n))
	case err == nil && n >= 120 && name == "uptime_in_seconds":
		return fmt.Sprintf("%s (%s)", value, wording.Seconds(n))
	}
	return spell(value)
}

func spell(text string) string { return keyspace.Spell([]byte(text)) }

// word writes text as one argument for redis-cli and redis.conf.
func word(text string) string {
	if keyspace.IsPlain([]byte(text)) && !strings.ContainsAny(text, ` "'\`) {
		return text
	}
	return string(keyspace.AppendQuoted(nil, []byte(text)))
}
