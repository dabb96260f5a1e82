package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// How much of a long result people are shown. JSON and CSV hold all of it.
const (
	// detailedPerRule findings with evidence or commands are given in full.
	detailedPerRule = 5
	listedPerRule   = 10
	listedAccepted  = 10
	listedNodes     = 6
)

// Result is the section of the findings, and of the rules that have none.
type Result struct {
	rule.Result
	// Brief says that the findings only decide the verdict of a verb that shows something else.
	Brief bool `json:"-"`
	// ListsSkipped asks for each rule that was not checked, with its reason.
	ListsSkipped bool `json:"-"`
	// Rules describe those that the findings refer to.
	Rules []rule.Rule `json:"-"`
	// Ranked groups the findings outside the baseline by rule, the most urgent first.
	Ranked [][]*rule.Finding `json:"-"`
}

// RuleOf returns a finding's rule, or as much of it as the finding tells.
func (res *Result) RuleOf(f *rule.Finding) rule.Rule {
	if i := slices.IndexFunc(res.Rules, func(known rule.Rule) bool { return known.ID == f.Rule }); i >= 0 {
		return res.Rules[i]
	}
	return rule.Rule{ID: f.Rule, Title: f.Rule, Why: f.Why, Fix: f.Fix}
}

// ranked returns Ranked or, for a report that was loaded, the groups in their saved order. Res may be nil.
func (res *Result) ranked() [][]*rule.Finding {
	if res == nil {
		return nil
	}
	if res.Ranked != nil {
		return res.Ranked
	}
	fresh, _ := res.Split()
	return rule.Group(fresh)
}

func (res *Result) blocks(r *Report) []block {
	if res.Brief {
		return nil // see verdictBlocks
	}
	fresh, baselined := res.Split()
	blocks := []block{summarise(&res.Result, r.Complete)}
	for _, group := range rule.Group(fresh) {
		blocks = append(blocks, groupBlocks(group)...)
	}
	blocks = append(blocks, acceptedBlocks("In the baseline, so these do not fail the run", baselined)...)
	blocks = append(blocks, acceptedBlocks("Suppressed by the policy", rule.PointersTo(res.Suppressed))...)
	if r.listsSkipped() {
		return append(blocks, skippedBlocks(res.Skipped)...)
	}
	if note := r.skippedNote(); note != "" {
		blocks = append(blocks, footnotes{note})
	}
	return blocks
}

// verdictBlocks close a report whose findings are brief, with a line for each.
func (r *Report) verdictBlocks() []block {
	if r.Result == nil || !r.Result.Brief {
		return nil
	}
	word, reason := r.headline()
	var lines facts
	for _, f := range r.Result.Findings[:min(len(r.Result.Findings), listedPerRule)] {
		lines = append(lines, fact{f.Severity.String() + " " + f.Rule, textCell(strings.TrimPrefix(f.Pattern+": "+f.Message, ": "))})
	}
	return slices.Concat([]block{item{badge: word, title: reason, facts: lines}}, omitted(len(r.Result.Findings)-listedPerRule),
		acceptedBlocks("Suppressed by the policy", rule.PointersTo(r.Result.Suppressed)))
}

// summarise gives the result in one line.
func summarise(res *rule.Result, complete bool) paragraph {
	fresh, baselined := res.Split()
	noun := "finding"
	if len(baselined) > 0 {
		noun = "new finding"
	}
	line := paragraph{"No " + noun + "s", toneGood}
	if !complete {
		line = paragraph{line.text + " in what could be checked", toneWarning}
	}
	if len(fresh) > 0 {
		line = paragraph{wording.Plural(int64(len(fresh)), noun) + ": " + countBySeverity(fresh), toneStrong}
	}
	var rest []string
	add := func(n int, text string) {
		if n > 0 {
			rest = append(rest, text)
		}
	}
	add(len(baselined), wording.Plural(int64(len(baselined)), "finding")+" in the baseline")
	add(len(res.Suppressed), wording.Plural(int64(len(res.Suppressed)), "finding")+" suppressed")
	add(len(res.Passed), wording.Plural(int64(len(res.Passed)), "rule")+" passed")
	add(len(res.Skipped), wording.Plural(int64(len(res.Skipped)), "rule")+" not checked")
	if len(rest) > 0 {
		line.text += " (" + strings.Join(rest, ", ") + ")"
	}
	return line
}

func countBySeverity(list []*rule.Finding) string {
	var counts [rule.Never + 1]int64
	for _, f := range list {
		counts[f.Severity]++
	}
	var parts []string
	for severity := rule.Critical; severity >= rule.Info; severity-- {
		if counts[severity] > 0 {
			parts = append(parts, count(counts[severity])+" "+severity.String())
		}
	}
	return strings.Join(parts, ", ")
}

// groupBlocks explains a rule once. Further findings that differ only in their
// keys take a table row each.
func groupBlocks(group []*rule.Finding) []block {
	blocks := []block{findingItem(group[0], nil)}
	shown := 1
	for ; shown < min(len(group), detailedPerRule) && hasOwnDetail(group[shown]); shown++ {
		blocks = append(blocks, findingItem(group[shown], group[shown-1]))
	}
	if rest := group[shown:]; len(rest) > 0 {
		blocks = append(blocks, heading("More findings of "+group[0].Rule), furtherTable(rest[:min(len(rest), listedPerRule)]))
		blocks = append(blocks, omitted(len(rest)-listedPerRule)...)
	}
	return blocks
}

func hasOwnDetail(f *rule.Finding) bool {
	return f.Pattern == "" || len(f.Evidence)+len(f.ExampleNotes)+len(f.Commands) > 0
}

func omitted(n int) []block {
	if n <= 0 {
		return nil
	}
	return []block{footnotes{"And " + wording.Plural(int64(n), "more finding") + "; --format json or csv lists them all."}}
}

// findingItem gives a finding in full, but for the explanations that the one
// above it, if any, has just given.
func findingItem(f, above *rule.Finding) item {
	var list facts
	add := func(label string, as func(string) cell, values ...string) {
		for _, value := range values {
			if value != "" {
				list = append(list, fact{label, as(value)})
				label = "" // further values continue the first
			}
		}
	}
	add("At", codeCell, locationText(f.Location))
	add("Nodes", textCell, nodesText(f.Nodes))
	if f.Pattern != firstExample(f) {
		add("Pattern", codeCell, f.Pattern)
	}
	add("Owner", textCell, f.Owner)
	add("Example", codeCell, annotatedExamples(f)...)
	for _, holder := range f.Holders[min(1, len(f.Holders)):] { // the message has the first
		add("Also", textCell, holder.String())
	}
	add("Better", codeCell, f.Suggestion)
	add("Evidence", textCell, f.Evidence...)
	if above == nil || above.Why != f.Why {
		add("Why", textCell, f.Why)
	}
	if above == nil || above.Fix != f.Fix {
		add("Fix", textCell, f.Fix)
	}
	steps := f.Steps()
	for i, step := range steps {
		label := stepLabel(i, steps)
		if step.Text != "" {
			list = append(list, fact{label, textCell(step.Text)})
			label = ""
		}
		add(label, strongCodeCell, slices.Concat(step.Commands, step.Lines)...)
	}
	return item{badge: severityBadge(f.Severity), title: f.Rule + ": " + f.Message, facts: list}
}

func strongCodeCell(code string) cell { return codeCell(code).toned(toneStrong) }

func stepLabel(i int, steps []rule.Step) string {
	switch {
	case len(steps) > 1:
		return "Step " + strconv.Itoa(i+1)
	case steps[0].Text != "":
		return "Next"
	}
	return "Run"
}

func annotatedExamples(f *rule.Finding) []string {
	examples := slices.Clone(f.Examples)
	for i := range min(len(examples), len(f.ExampleNotes)) {
		examples[i] += "  (" + f.ExampleNotes[i] + ")"
	}
	return examples
}

func severityBadge(s rule.Severity) cell {
	tones := [rule.Never + 1]tone{rule.Info: toneFaint, rule.Medium: toneWarning, rule.High: toneBad, rule.Critical: toneBad}
	return textCell(strings.ToUpper(s.String())).toned(tones[s])
}

func locationText(l *rule.Location) string {
	switch {
	case l == nil:
		return ""
	case l.Line == 0:
		return l.File
	}
	return l.File + ":" + strconv.Itoa(l.Line)
}

func nodesText(nodes []string) string {
	if len(nodes) <= listedNodes {
		return strings.Join(nodes, ", ")
	}
	return fmt.Sprintf("%s and %d more nodes", strings.Join(nodes[:listedNodes-1], ", "), len(nodes)-listedNodes+1)
}

// furtherTable gives each finding the one thing that tells most beside its place.
func furtherTable(list []*rule.Finding) table {
	var t table
	for _, f := range list {
		var row []cell
		switch {
		case hasOwnDetail(list[0]):
			t.columns = []string{"where", "finding"}
			row = []cell{codeCell(place(f)), textCell(f.Message)}
		case list[0].Suggestion != "":
			t.columns = []string{"keys", "pattern", "better name"}
			row = []cell{countCell(f.Count), codeCell(f.Pattern), codeCell(f.Suggestion)}
		default:
			t.columns = []string{"keys", "pattern", "example"}
			row = []cell{countCell(f.Count), codeCell(f.Pattern), codeCell(firstExample(f))}
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func firstExample(f *rule.Finding) string {
	if len(f.Examples) == 0 {
		return ""
	}
	return f.Examples[0]
}

// place says in a word or two what a finding is about.
func place(f *rule.Finding) string {
	return cmp.Or(f.Pattern, locationText(f.Location), f.Subject, nodesText(f.Nodes))
}

// acceptedBlocks list findings that do not fail the run, a line each.
func acceptedBlocks(title string, list []*rule.Finding) []block {
	if len(list) == 0 {
		return nil
	}
	t := table{columns: []string{"severity", "rule", "count", "where"}}
	if list[0].SuppressedBecause != "" {
		t.columns = append(t.columns, "reason")
	}
	for _, f := range list[:min(len(list), listedAccepted)] {
		row := []cell{textCell(f.Severity.String()), textCell(f.Rule), countCell(f.Count), codeCell(place(f)), textCell(f.SuppressedBecause)}
		t.rows = append(t.rows, row[:len(t.columns)])
	}
	return append([]block{heading(title), t}, omitted(len(list)-listedAccepted)...)
}
