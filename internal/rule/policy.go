package rule

import (
	"slices"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Policy is a team's own judgement of the rules.
type Policy struct {
	// Severities replace the grade of every finding of a rule.
	Severities   map[string]Severity
	Suppressions []Suppression
}

// AnyRule as a suppression's rule stands for all of them.
const AnyRule = "*"

// Suppression accepts findings, for a reason. Empty fields match any finding.
type Suppression struct {
	Rule    string
	Subject string
	// Pattern covers the patterns of the findings, or is a glob over their text.
	Pattern string
	Reason  string
	// Expires is the moment from which it no longer holds; zero for never.
	Expires time.Time
}

// Apply regrades the findings, moves those that the policy accepts at the
// moment now to Suppressed, and sorts the rest.
func (r *Result) Apply(policy Policy, now time.Time) {
	for i := range r.Findings {
		if severity, set := policy.Severities[r.Findings[i].Rule]; set {
			r.Findings[i].Severity, r.Findings[i].FirstSeverity = severity, 0
		}
	}
	r.Sort()
	for _, suppression := range policy.Suppressions {
		if !suppression.Expired(now) {
			r.suppress(suppression)
		}
	}
}

// Expired reports whether the suppression has stopped holding by now.
func (s *Suppression) Expired(now time.Time) bool {
	return !s.Expires.IsZero() && !now.Before(s.Expires)
}

// Matched reports whether, after [Result.Apply], the suppression covers a finding,
// even one that an earlier suppression took.
func (r *Result) Matched(s Suppression) bool {
	return slices.ContainsFunc(r.Suppressed, s.matcher())
}

// Judged reports whether a rule was run, and on all that it applies to.
func (r *Result) Judged(id string) bool {
	ofRule := func(f Finding) bool { return f.Rule == id }
	ran := slices.Contains(r.Passed, id) || slices.ContainsFunc(r.Findings, ofRule) || slices.ContainsFunc(r.Suppressed, ofRule)
	return ran && !slices.ContainsFunc(r.Skipped, func(s Skipped) bool { return s.Rule == id })
}

func (s *Suppression) matcher() func(Finding) bool {
	covers := coverTest(s.Pattern)
	return func(f Finding) bool {
		return (s.Rule == AnyRule || s.Rule == f.Rule) &&
			(s.Subject == "" || s.Subject == f.Subject) &&
			(s.Pattern == "" || f.Pattern != "" && covers(f.Pattern))
	}
}

func (r *Result) suppress(s Suppression) {
	matches := s.matcher()
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		accepted := matches(f)
		if accepted {
			f.SuppressedBecause = s.Reason
			r.Suppressed = append(r.Suppressed, f)
		}
		return accepted
	})
}

// coverTest returns a test for the patterns that a suppression's pattern stands for.
func coverTest(spelled string) func(text string) bool {
	// Text that does not parse, such as that of the "other" row, matches only itself.
	wide, wideErr := pattern.Parse(spelled)
	isFamily := wideErr == nil && !slices.ContainsFunc(wide.Parts, holdsID)
	raw, _ := keyspace.ParseName(spelled)
	glob := keyspace.NewGlob(string(raw))
	return func(text string) bool {
		if name, err := keyspace.ParseName(text); text == spelled || err == nil && len(name) > 0 && glob.Matches(name) {
			return true
		}
		narrow, err := pattern.Parse(text)
		return isFamily && err == nil && wide.Covers(narrow)
	}
}

// holdsID reports whether literal text names one id, and so only some of a family's keys.
func holdsID(part pattern.Part) bool {
	var name pattern.Name
	name.Read([]byte(part.Text))
	return len(name.IDs) > 0
}
