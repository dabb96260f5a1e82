package render

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"time"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// codeSpans splits prose at pairs of backticks, and says which pieces were between them.
func codeSpans(prose string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for prose != "" {
			before, rest, _ := strings.Cut(prose, "`")
			code, after, closed := strings.Cut(rest, "`")
			if !closed || code == "" {
				yield(prose, false)
				return
			}
			if !yield(before, false) || !yield(code, true) {
				return
			}
			prose = after
		}
	}
}

// title names the deployment in a document and in metrics.
func (h *Header) title() string {
	return cmp.Or(h.Name, strings.Join(h.Target.Sources, " "), "report")
}

// signature dates a document, which may be read long after the run.
func (h *Header) signature() string {
	return fmt.Sprintf("Run on %s by redisops %s, in %s.", instant(h.Started), h.Version, secondsText(h.Seconds))
}

func instant(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// mostForCI is the most findings in JUnit or SARIF; CI systems refuse much larger files.
const mostForCI = 5000

// findingsForCI returns the worst findings, then suppressed ones, and a remark if that is not all.
func (r *Report) findingsForCI() (list []*rule.Finding, remarks []string) {
	if r.Result == nil {
		return nil, nil
	}
	list = rule.PointersTo(r.Result.Findings, r.Result.Suppressed)
	if len(list) <= mostForCI {
		return list, nil
	}
	return list[:mostForCI], []string{fmt.Sprintf("Only the worst %s of %s are listed; --format json has them all.", count(mostForCI),
		wording.Plural(int64(len(list)), "finding"))}
}

// findingName identifies a finding in the same words on every run.
func findingName(f *rule.Finding) string {
	return wording.Printable(strings.Join(strings.Fields(f.Rule+" "+f.Subject), " ") + strings.TrimRight(" "+f.Pattern, " "))
}

// findingText is all that is known about a finding, as plain lines.
func findingText(f *rule.Finding) string {
	var text strings.Builder
	text.WriteString(wording.Printable(f.Message))
	for _, fact := range findingDetails(f) {
		text.WriteString("\n")
		if fact.label == "" {
			text.WriteString("  ")
		} else {
			text.WriteString(fact.label + ": ")
		}
		text.WriteString(wording.Printable(fact.value.text))
	}
	return text.String()
}
