package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Check sums up the other sections of a report. [Report.Conclude] fills it.
type Check struct {
	Verdict Verdict `json:"verdict"`
	// FirstSteps are the few things to do first, the most urgent first.
	FirstSteps []Step `json:"first_steps"`

	// Detailed puts the other sections on the terminal too.
	Detailed bool `json:"-"`
	// AuditFlags are those that `audit` needs to judge as this run did.
	AuditFlags []string `json:"-"`
}

// Verdict is the exit code in a word.
type Verdict string

// The verdicts.
const (
	VerdictPass    Verdict = "pass"
	VerdictFail    Verdict = "fail"
	VerdictPartial Verdict = "partial"
	VerdictError   Verdict = "error"
)

// Step is the worst finding of one rule, and where to learn more about it.
type Step struct {
	Rule     string        `json:"rule"`
	Severity rule.Severity `json:"severity"`
	Pattern  string        `json:"pattern,omitempty"`
	Message  string        `json:"message"`
	// Share is the pattern's part of all memory, from 0 to 1.
	Share *float64 `json:"share,omitempty"`
	// Alike counts the rule's further findings.
	Alike   int    `json:"alike,omitempty"`
	Command string `json:"command"`
}

// mostSteps leaves room on one screen for the verdict and the notes.
const mostSteps = 5

// findingKind orders findings of one severity. What can stop the server or lose
// its data comes before the design of keys, and that before their names.
type findingKind int

const (
	aboutServer findingKind = iota
	aboutDesign
	aboutNaming
)

// mostStepsOf keeps one kind of finding from crowding out, say, a bigkey.
// Critical findings are not held to it.
var mostStepsOf = [...]int{aboutServer: 3, aboutDesign: mostSteps, aboutNaming: 2}

// Conclude ends a report that fails the run from the given severity up.
func (r *Report) Conclude(failOn rule.Severity) {
	r.Seconds, r.FailOn = time.Since(r.Started).Round(time.Millisecond).Seconds(), failOn
	if r.Check != nil {
		r.Verdict, r.FirstSteps = r.verdict(), r.firstSteps()
	}
}

func (r *Report) verdict() Verdict {
	switch {
	case r.Failed:
		return VerdictError
	case !r.Complete:
		return VerdictPartial
	case r.Result != nil && r.Fails(r.FailOn):
		return VerdictFail
	}
	return VerdictPass
}

func (r *Report) failsOn(f *rule.Finding) bool { return f.Severity >= r.FailOn && !f.Baselined }

// ruleOf returns a finding's rule, or as much of it as the finding tells.
func (h *Header) ruleOf(f *rule.Finding) rule.Rule {
	if i := slices.IndexFunc(h.KnownRules, func(known rule.Rule) bool { return known.ID == f.Rule }); i >= 0 {
		return h.KnownRules[i]
	}
	return rule.Rule{ID: f.Rule, Title: f.Rule, Why: f.Why, Fix: f.Fix}
}

func (h *Header) kindOf(f *rule.Finding) findingKind {
	switch h.ruleOf(f).Group {
	case "key design", "key policy":
		return aboutDesign
	case "naming":
		return aboutNaming
	}
	return aboutServer
}

// rankedFindings returns the findings outside the baseline by rule, the most urgent first.
func (r *Report) rankedFindings() [][]*rule.Finding {
	if r.Result == nil {
		return nil
	}
	fresh, _ := findings{r.Result}.split()
	groups := groupByRule(fresh)
	bytesOf := map[string]int64{}
	if r.Memory != nil {
		for _, row := range r.Patterns {
			bytesOf[row.Pattern] = row.Weight()
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *rule.Finding) int { return cmp.Compare(bytesOf[b.Pattern], bytesOf[a.Pattern]) })
	}
	slices.SortStableFunc(groups, func(a, b []*rule.Finding) int {
		return cmp.Or(cmp.Compare(b[0].Severity, a[0].Severity), cmp.Compare(r.kindOf(a[0]), r.kindOf(b[0])),
			cmp.Compare(bytesOf[b[0].Pattern], bytesOf[a[0].Pattern]))
	})
	return groups
}

func (r *Report) firstSteps() []Step {
	steps, ofKind := []Step{}, [len(mostStepsOf)]int{}
	for _, group := range r.rankedFindings() {
		f := group[0]
		if i := slices.IndexFunc(steps, func(s Step) bool { return s.Rule == f.Rule }); i >= 0 {
			steps[i].Alike += len(group)
			continue
		}
		kind := r.kindOf(f)
		if len(steps) == mostSteps || ofKind[kind] >= mostStepsOf[kind] && f.Severity < rule.Critical || f.Severity == rule.Info && !r.failsOn(f) {
			continue
		}
		ofKind[kind]++
		steps = append(steps, Step{
			Rule: f.Rule, Severity: f.Severity, Pattern: f.Pattern, Message: f.Message, Share: r.shareOf(f.Pattern), Alike: len(group) - 1, Command: r.digDeeper(f),
		})
	}
	return steps
}

func (r *Report) shareOf(text string) *float64 {
	// Redaction sums the rows that look alike, so such a row's share is not one finding's.
	if r.Memory == nil || r.Redacted && strings.Contains(text, "{word}") {
		return nil
	}
	if i := slices.IndexFunc(r.Patterns, func(row bigkey.PatternRow) bool { return row.Pattern == text }); i >= 0 {
		return r.Patterns[i].Share
	}
	return nil
}

// digDeeper returns the command that says more about a finding.
func (r *Report) digDeeper(f *rule.Finding) string {
	isAboutBigkey := f.Rule == ruleBigkey || f.Rule != "bigkey-blocking-free" && slices.Contains(explainsBigkeys, f.Rule)
	if isAboutBigkey && len(f.Examples) > 0 && !r.Redacted {
		if line := r.inspectCommand(f.Examples[0]); line != "" {
			return line
		}
	}
	if f.Rule == "memory-near-limit" && r.Memory != nil {
		return "redisops memory " + r.Target
	}
	if r.kindOf(f) == aboutServer {
		words := []string{"redisops audit", r.Target}
		if len(f.Examples) > 0 && r.serverTarget() != "SERVER" {
			words = append(words, "--scan")
		}
		return strings.Join(append(words, r.AuditFlags...), " ")
	}
	if r.Redacted {
		return "redisops rules " + f.Rule
	}
	verb := "lint"
	if f.Rule == ruleBigkey {
		verb = "bigkeys"
	}
	// These rules compare a pattern with the other keys, which --pattern would hide.
	if f.Pattern == "" || f.Pattern == pattern.Other || slices.Contains([]string{"name-case-clash", "hash-tag-skew"}, f.Rule) {
		return strings.Join(slices.Concat([]string{"redisops", verb, r.Target}, r.selection()), " ")
	}
	return r.patternCommand(verb, f.Pattern)
}

// inspectCommand is empty unless the report knows where the key is.
func (r *Report) inspectCommand(spelled string) string {
	rows := slices.Concat(r.Keys, r.Big.Keys)
	i := slices.IndexFunc(rows, func(row keyspace.Row) bool { return row.Big && keyspace.Spell(row.Name) == spelled })
	if i < 0 {
		return ""
	}
	words := []string{"redisops inspect", r.Target}
	if shard := rows[i].Shard; len(r.Sources) > 1 && shard.Kind == keyspace.KindDump {
		words[1] = keyspace.ShellWord(shard.Name)
	}
	if rows[i].DB != 0 {
		words = append(words, "--db", strconv.Itoa(rows[i].DB))
	}
	if strings.HasPrefix(spelled, "-") {
		words = append(words, "--")
	}
	return strings.Join(append(words, keyspace.ShellWord(spelled)), " ")
}

// headline gives the verdict and its reason.
func (r *Report) headline() (word cell, reason string) {
	verdict := r.verdict()
	tones := map[Verdict]tone{VerdictPass: toneGood, VerdictFail: toneBad, VerdictPartial: toneWarning, VerdictError: toneBad}
	word = textCell(strings.ToUpper(string(verdict))).toned(tones[verdict])
	if verdict == VerdictError {
		return word, "The run failed, so nothing was checked."
	}
	fresh, baselined := findings{r.Result}.split()
	failing := int64(0)
	for _, f := range fresh {
		if r.failsOn(f) {
			failing++
		}
	}
	noun, level := "finding", " at "+r.FailOn.String()+" or above"
	if len(baselined) > 0 {
		noun = "new finding"
	}
	switch {
	case r.FailOn == rule.Never:
		reason = wording.Plural(int64(len(fresh)), noun) + "; with --fail-on never, none fails the run"
	case failing > 0:
		reason = wording.Plural(failing, noun) + level
	default:
		reason = "No " + noun + "s" + level
	}
	if verdict == VerdictPartial {
		reason += ", in what could be checked"
	}
	if len(r.Skipped) > 0 {
		reason += fmt.Sprintf("; %s not checked", wording.Plural(int64(len(r.Skipped)), "rule"))
	}
	return word, reason + "."
}
