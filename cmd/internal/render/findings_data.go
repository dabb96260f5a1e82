package render

import (
	"slices"
	"strings"

	"redisops/internal/rule"
)

// csvLines has a row for skipped rules too, or a sheet would show them as passed.
func (res *Result) csvLines(*Report) [][]byte {
	columns := []string{
		"rule", "severity", "status", "count", "subject", "pattern", "owner", "example", "suggestion",
		"message", "evidence", "fix", "commands", "nodes", "location", "reason",
	}
	lines := table{columns: columns}.csvLines()
	for _, f := range rule.PointersTo(res.Findings, res.Suppressed) {
		lines = append(lines, csvRow([]cell{
			textCell(f.Rule), textCell(f.Severity.String()), textCell(findingStatus(f)), countCell(f.Count),
			textCell(f.Subject), codeCell(f.Pattern), textCell(f.Owner), codeCell(firstExample(f)), codeCell(f.Suggestion),
			textCell(f.Message), textCell(strings.Join(f.Evidence, "; ")), textCell(f.Fix), codeCell(strings.Join(f.Commands, "; ")),
			textCell(strings.Join(f.Nodes, " ")), textCell(locationText(f.Location)), textCell(f.SuppressedBecause),
		}))
	}
	for _, skipped := range res.Skipped {
		row := make([]cell, len(columns))
		row[0], row[2], row[len(row)-1] = textCell(skipped.Rule), textCell("skipped"), textCell(skipped.Reason)
		lines = append(lines, csvRow(row))
	}
	return lines
}

func findingStatus(f *rule.Finding) string {
	switch {
	case f.SuppressedBecause != "":
		return "suppressed"
	case f.Baselined:
		return "baselined"
	}
	return "new"
}

// CountByRule counts the findings of each rule and severity, in the order of their first.
func (res *Result) CountByRule() (counts []RuleCount) {
	for _, group := range rule.Group(rule.PointersTo(res.Findings)) {
		fresh := slices.DeleteFunc(slices.Clone(group), func(f *rule.Finding) bool { return f.Baselined })
		counts = append(counts, RuleCount{Rule: group[0].Rule, Severity: group[0].Severity, Count: len(group), New: len(fresh)})
	}
	return counts
}

func (res *Result) metrics(m *metrics, _ *Report) { m.findings(res.CountByRule(), len(res.Skipped)) }

func (m *metrics) findings(counts []RuleCount, skippedRules int) {
	var all, fresh [rule.Never + 1]float64
	for _, c := range counts {
		all[c.Severity] += float64(c.Count)
		fresh[c.Severity] += float64(c.New)
	}
	bySeverity := func(m *metrics, counts [rule.Never + 1]float64) {
		for severity := rule.Critical; severity >= rule.Info; severity-- {
			m.set(counts[severity], "severity", severity.String())
		}
	}
	bySeverity(m.gauge("findings", "Findings that the policy does not suppress."), all)
	bySeverity(m.gauge("new_findings", "Findings that the baseline does not have; all of them without one."), fresh)
	m.gauge("rule_findings", "Findings of each rule that has any.")
	for _, c := range counts {
		m.set(float64(c.Count), "rule", c.Rule, "severity", c.Severity.String())
	}
	m.gauge("rules_skipped", "Rules that were not checked.").set(float64(skippedRules))
}
