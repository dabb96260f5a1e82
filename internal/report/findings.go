package report

import (
	"strings"

	"redisops/internal/rule"
)

// findings lays out the result of lint, audit or check.
type findings struct{ *rule.Result }

func (f findings) blocks(*Report) []block {
	var blocks []block
	for _, finding := range f.Findings {
		blocks = append(blocks, item{
			badge: textCell(strings.ToUpper(finding.Severity.String())),
			title: finding.Rule + ": " + finding.Message,
			facts: facts{{"Fix", textCell(finding.Fix)}},
		})
	}
	return blocks
}
