package rule

import (
	"fmt"
	"slices"
	"strings"
)

// Severity orders findings; a higher value is worse.
type Severity uint8

// The severities. No finding has Never: as a threshold it lets all of them pass.
const (
	Info Severity = iota + 1
	Low
	Medium
	High
	Critical
	Never
)

var severityNames = []string{Info: "info", Low: "low", Medium: "medium", High: "high", Critical: "critical", Never: "never"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Letter case does not matter.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, strings.ToLower(string(text)))
	if i <= 0 {
		return fmt.Errorf("unknown severity %q: use critical, high, medium, low, info or never", text)
	}
	*s = Severity(i)
	return nil
}
