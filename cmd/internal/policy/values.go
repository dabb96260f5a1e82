package policy

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// The values of a policy file. They are structs because the decoder would fill
// a bare string or number without asking UnmarshalText.
type (
	sizeSetting      struct{ bytes int64 }
	countSetting     struct{ n int64 }
	separatorSetting struct{ text string }
	segmentsSetting  struct{ n int }
	workloadSetting  struct{ name string }
	typeSetting      struct{ value keyspace.Type }
	patternSetting   struct{ value *pattern.Pattern }
	ruleSetting      struct{ id string }
	severitySetting  struct{ value rule.Severity }
)

// badValue is an error that the decoder gives a line, also for a value that is
// not a string.
func badValue(text []byte, format string, args ...any) error {
	return unstable.NewParserError(text, format, args...)
}

func atValue(text []byte, err error) error {
	if err == nil {
		return nil
	}
	return badValue(text, "%v", err)
}

func (s *sizeSetting) UnmarshalText(text []byte) (err error) {
	if s.bytes, err = keyspace.ParseSize(strings.ReplaceAll(string(text), "_", "")); err == nil && s.bytes == 0 {
		return badValue(text, "a limit must be above 0: leave the setting out for the default")
	}
	return atValue(text, err)
}

func (s *countSetting) UnmarshalText(text []byte) (err error) {
	if s.n, err = strconv.ParseInt(strings.ReplaceAll(string(text), "_", ""), 10, 64); err != nil || s.n <= 0 {
		return badValue(text, "%q is not a count: use a whole number above 0", text)
	}
	return nil
}

func (s *separatorSetting) UnmarshalText(text []byte) error {
	const allowed = ":./|#_-~^!;,=+&"
	if len(text) == 0 || len(text) > 2 || text[0] != text[len(text)-1] || !strings.Contains(allowed, string(text[:1])) {
		return badValue(text, "%q cannot be a separator: use one of %s, once or doubled", text, allowed)
	}
	s.text = string(text)
	return nil
}

func (s *segmentsSetting) UnmarshalText(text []byte) (err error) {
	const most = 10
	if s.n, err = strconv.Atoi(string(text)); err != nil || s.n < 1 || s.n > most {
		return badValue(text, "%q is not a number of segments: use 1 to %d, such as 2 for names like user:123", text, most)
	}
	return nil
}

func (s *workloadSetting) UnmarshalText(text []byte) error {
	s.name = strings.ToLower(string(text))
	if s.name != "cache" && s.name != "store" {
		return badValue(text, "unknown workload %q: use cache or store", text)
	}
	return nil
}

func (s *typeSetting) UnmarshalText(text []byte) (err error) {
	s.value, err = keyspace.ParseType(string(text))
	return atValue(text, err)
}

func (s *patternSetting) UnmarshalText(text []byte) (err error) {
	// Taken literally, a glob would match nothing, and its demands would pass unseen.
	if bytes.HasSuffix(text, []byte("*")) || bytes.Contains(text, []byte(":*:")) {
		return badValue(text, "* is not a wildcard here: write {any} for one segment, or {rest} for all that follows")
	}
	s.value, err = pattern.Parse(string(text))
	return atValue(text, err)
}

func (s *ruleSetting) UnmarshalText(text []byte) error {
	if string(text) == rule.AnyRule {
		s.id = rule.AnyRule
		return nil
	}
	found, err := FindRule(string(text))
	if errors.Is(err, errRetiredRule) {
		s.id = retiredRule
		return nil
	}
	s.id = found.ID
	return atValue(text, err)
}

func (s *severitySetting) UnmarshalText(text []byte) error {
	if err := s.value.UnmarshalText(text); err != nil || s.value == rule.Never {
		return badValue(text, "%q is not a severity: use critical, high, medium, low or info; to turn a rule off, add a "+
			"[[suppress]] with a reason", text)
	}
	return nil
}
