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
			r.Findings[i].Severity = severity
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

func (r *Result) suppress(s Suppression) {
	covers := coverTest(s.Pattern)
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		accepted := (s.Rule == AnyRule || s.Rule == f.Rule) &&
			(s.Subject == "" || s.Subject == f.Subject) &&
			(s.Pattern == "" || f.Pattern != "" && covers(f.Pattern))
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
