package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// In JUnit XML each finding is a test, and so is each rule without one. A test
// fails exactly when its finding fails the run, so that CI's two signals agree.
type (
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}
	junitCounts struct {
		Name     string  `xml:"name,attr"`
		Tests    int     `xml:"tests,attr"`
		Failures int     `xml:"failures,attr"`
		Errors   int     `xml:"errors,attr"`
		Skipped  int     `xml:"skipped,attr"`
		Time     float64 `xml:"time,attr"`
	}
	junitSuite struct {
		junitCounts
		Timestamp string      `xml:"timestamp,attr"`
		Cases     []junitCase `xml:"testcase"`
		Output    string      `xml:"system-out,omitempty"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Line    int           `xml:"line,attr,omitempty"`
		Failure *junitOutcome `xml:"failure"`
		Error   *junitOutcome `xml:"error"`
		Skipped *junitOutcome `xml:"skipped"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitOutcome struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr,omitempty"`
		Text    string `xml:",chardata"`
	}
)

func writeJUnit(w io.Writer, r *Report, _ Terminal) error {
	listed, remarks := r.findingsForCI()
	suite := junitSuite{
		junitCounts: junitCounts{Name: wording.Printable("redisops " + r.Verb + " " + r.title()), Time: r.Seconds},
		Timestamp:   r.Started.UTC().Format("2006-01-02T15:04:05"),
		Output:      printableLines(slices.Concat(r.Caveats(), remarks, r.Remarks())),
	}
	uses := map[string]int{}
	for _, c := range junitCases(r, listed) {
		// CI systems show only one of several tests with the same name.
		uses[c.Name]++
		if uses[c.Name] > 1 {
			c.Name += fmt.Sprintf(" (%d)", uses[c.Name])
		}
		c.Class = "redisops." + r.Verb
		suite.add(c)
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(junitSuites{junitCounts: suite.junitCounts, Suite: suite}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func junitCases(r *Report, listed []*rule.Finding) []junitCase {
	cases := []junitCase{{Name: "the run is complete"}}
	if !r.Complete {
		cases[0].Error = &junitOutcome{Message: wording.Printable(r.Gaps[0]), Type: "incomplete", Text: printableLines(r.Gaps)}
	}
	if r.Result == nil {
		return cases
	}
	for _, f := range listed {
		c := junitCaseOf(f)
		switch {
		case f.SuppressedBecause != "":
			c.Skipped = &junitOutcome{Message: wording.Printable("accepted by the policy: " + f.SuppressedBecause)}
		case f.Baselined:
			c.Skipped = &junitOutcome{Message: "in the baseline"}
		case f.Fails(r.FailOn):
			c.Failure, c.Output = &junitOutcome{Message: wording.Printable(f.Message), Type: f.Severity.String(), Text: c.Output}, ""
		default:
			c.Output = fmt.Sprintf("Severity %s is below --fail-on %s.\n%s", f.Severity, r.FailOn, c.Output)
		}
		cases = append(cases, c)
	}
	for _, s := range r.Result.Skipped {
		cases = append(cases, junitCase{Name: s.Rule, Skipped: &junitOutcome{Message: wording.Printable("not checked: " + s.Reason)}})
	}
	for _, id := range r.Result.Passed {
		cases = append(cases, junitCase{Name: id})
	}
	return cases
}

func junitCaseOf(f *rule.Finding) junitCase {
	c := junitCase{Name: findingName(f), Output: findingText(f)}
	if f.Location != nil {
		c.File, c.Line = wording.Printable(f.Location.File), f.Location.Line
	}
	return c
}

func printableLines(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(wording.Printable(line) + "\n")
	}
	return text.String()
}
