package report

import (
	"strings"

	"redisops/internal/rule"
)

// csvLines has a row for skipped rules too, or a sheet would show them as passed.
func (f findings) csvLines(*Report) (header string, rows csvRows) {
	columns := []string{
		"rule", "severity", "status", "count", "subject", "pattern", "owner", "example", "suggestion",
		"message", "evidence", "fix", "commands", "nodes", "location", "reason",
	}
	return strings.Join(columns, ","), func(yield func([]byte) bool) {
		for _, finding := range pointersTo(f.Findings, f.Suppressed) {
			if !yield(csvRow([]cell{
				textCell(finding.Rule), textCell(finding.Severity.String()), textCell(findingStatus(finding)), countCell(finding.Count),
				textCell(finding.Subject), codeCell(finding.Pattern), textCell(finding.Owner), codeCell(firstExample(finding)), codeCell(finding.Suggestion),
				textCell(finding.Message), textCell(strings.Join(finding.Evidence, "; ")), textCell(finding.Fix), codeCell(strings.Join(finding.Commands, "; ")),
				textCell(strings.Join(finding.Nodes, " ")), textCell(locationText(finding.Location)), textCell(finding.SuppressedBecause),
			})) {
				return
			}
		}
		for _, skipped := range f.Skipped {
			row := make([]cell, len(columns))
			row[0], row[2], row[len(row)-1] = textCell(skipped.Rule), textCell("skipped"), textCell(skipped.Reason)
			if !yield(csvRow(row)) {
				return
			}
		}
	}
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
