package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/textfile"
	"redisops/keydesign"
)

const (
	version  = 1
	maxBytes = 4 << 20
)

// written is the policy as it is written. Each value checks itself while it
// is decoded (values.go), which gives its error a line.
type written struct {
	Version int64 `toml:"version"`
	Limits  struct {
		StringBytes     sizeSetting  `toml:"string_bytes"`
		Elements        countSetting `toml:"elements"`
		CollectionBytes sizeSetting  `toml:"collection_bytes"`
		NameBytes       sizeSetting  `toml:"name_bytes"`
	} `toml:"limits"`
	Naming struct {
		Separator   separatorSetting `toml:"separator"`
		MinSegments segmentsSetting  `toml:"min_segments"`
		Businesses  []string         `toml:"businesses"`
	} `toml:"naming"`
	Audit struct {
		Workload     workloadSetting `toml:"workload"`
		AllowSkipped bool            `toml:"allow_skipped"`
	} `toml:"audit"`
	Patterns     []patternEntry             `toml:"pattern"`
	Severities   map[string]severitySetting `toml:"severity"`
	Suppressions []suppressEntry            `toml:"suppress"`
}

type patternEntry struct {
	Pattern    patternSetting `toml:"pattern"`
	Owner      string         `toml:"owner"`
	Type       typeSetting    `toml:"type"`
	RequireTTL *bool          `toml:"require_ttl"`
	MaxBytes   sizeSetting    `toml:"max_bytes"`
	MaxLength  countSetting   `toml:"max_length"`
}

type suppressEntry struct {
	Rule    ruleSetting     `toml:"rule"`
	Pattern string          `toml:"pattern"`
	Subject string          `toml:"subject"`
	Reason  string          `toml:"reason"`
	Until   *toml.LocalDate `toml:"until"`
}

// readText takes a whole file; what names its kind.
func readText(r io.Reader, what string) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxBytes+1))
	if len(text) > maxBytes {
		return nil, fmt.Errorf("larger than %s, the limit for %s: is it the right file?", keyspace.FormatSize(maxBytes), what)
	}
	return text, err
}

// checkVersion reads the version alone, since a later one may have other settings.
func checkVersion(text []byte, latest int64) error {
	var header struct{ Version int64 }
	if err := toml.Unmarshal(text, &header); err != nil {
		return explainSyntax(err, text)
	}
	if header.Version > latest || header.Version < 0 {
		return fmt.Errorf("it has version %d, but this redisops reads up to %d: upgrade redisops", header.Version, latest)
	}
	return nil
}

// explainSyntax names a character outside ASCII itself, since the parser names its first byte.
func explainSyntax(err error, text []byte) error {
	if bytes.ContainsRune(text, '\u00a0') {
		line, _, _ := strings.Cut(explainTOML(err).Error(), " U+00C2")
		return fmt.Errorf("%s; the file has non-breaking spaces, as pasted from a web page: retype them", line)
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := malformed.Position()
		row := bytes.SplitN(text, []byte("\n"), line+1)[line-1]
		if char, size := utf8.DecodeRune(row[min(column-1, len(row)):]); size > 1 {
			return fmt.Errorf(`line %d: unexpected character %#U: retype it, and put text in plain quotes (")`, line, char)
		} else if char == utf8.RuneError && size == 1 {
			return fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", line)
		}
	}
	return explainTOML(err)
}

func read(r io.Reader) (*Policy, error) {
	text, err := readText(r, "a policy")
	if err == nil {
		err = checkVersion(text, version)
	}
	if err != nil {
		return nil, err
	}
	var file written
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, explainTOML(err)
	}

	p := new(Default())
	p.Workload, p.AllowSkipped = audit.Workload(file.Audit.Workload.name), file.Audit.AllowSkipped
	limits := &p.Design.Limits
	limits.StringBytes = cmp.Or(file.Limits.StringBytes.bytes, limits.StringBytes)
	limits.Elements = cmp.Or(file.Limits.Elements.n, limits.Elements)
	limits.CollectionBytes = cmp.Or(file.Limits.CollectionBytes.bytes, limits.CollectionBytes)
	p.Design.NameBytes = cmp.Or(int(file.Limits.NameBytes.bytes), p.Design.NameBytes)
	p.Design.Separator = cmp.Or(file.Naming.Separator.text, p.Design.Separator)
	p.Design.MinSegments = cmp.Or(file.Naming.MinSegments.n, p.Design.MinSegments)
	p.Design.Businesses = file.Naming.Businesses
	p.Rules.Severities = make(map[string]rule.Severity)
	for id, severity := range file.Severities {
		graded, err := FindRule(id)
		if errors.Is(err, errRetiredRule) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s[severity]: %w", linePrefix(text, `[^#\n]*`+regexp.QuoteMeta(id)+`["']?[ \t]*=`, 0), err)
		}
		p.Rules.Severities[graded.ID] = severity.value
	}
	for i, entry := range file.Patterns {
		if err := p.declare(entry); err != nil {
			return nil, fmt.Errorf("%s %w", entryPlace(text, "pattern", i), err)
		}
	}
	for i, entry := range file.Suppressions {
		if err := p.suppress(entry); err != nil {
			return nil, fmt.Errorf("%s %w", entryPlace(text, "suppress", i), err)
		}
	}
	return p, nil
}

func (p *Policy) declare(entry patternEntry) error {
	declared := entry.Pattern.value
	if declared == nil {
		return errors.New(`has no pattern: add one, as in pattern = "shop:cart:{int}"`)
	}
	for _, earlier := range p.Declared {
		if earlier.Java == declared.Java && slices.Equal(earlier.Parts, declared.Parts) {
			return fmt.Errorf("repeats the pattern %s: merge the two", declared)
		}
	}
	p.Declared = append(p.Declared, declared)
	p.Design.Contracts = append(p.Design.Contracts, keydesign.Contract{
		Owner: entry.Owner, Type: entry.Type.value, RequireTTL: entry.RequireTTL,
		MaxBytes: entry.MaxBytes.bytes, MaxLength: entry.MaxLength.n,
	})
	return nil
}

func (p *Policy) suppress(entry suppressEntry) error {
	switch {
	case entry.Rule.id == "":
		return errors.New(`has no rule: add an id from ` + "`redisops rules`" + `, or "*" for all rules on one pattern`)
	case entry.Rule.id == rule.AnyRule && entry.Pattern == "":
		return errors.New("would hide every finding: add a pattern, or name one rule")
	case strings.TrimSpace(entry.Reason) == "":
		return errors.New(`has no reason: say why the finding is accepted, in reason = "..."`)
	case entry.Rule.id == retiredRule:
		return nil
	}
	s := rule.Suppression{Rule: entry.Rule.id, Subject: entry.Subject, Pattern: entry.Pattern, Reason: entry.Reason}
	if entry.Until != nil {
		s.Expires = entry.Until.AsTime(time.UTC).AddDate(0, 0, 1)
	}
	p.Rules.Suppressions = append(p.Rules.Suppressions, s)
	return nil
}

// entryPlace names the index-th [[table]] of a policy.
func entryPlace(text []byte, table string, index int) string {
	return fmt.Sprintf("%s[[%s]] number %d", linePrefix(text, `[ \t]*\[\[[ \t]*`+table+`[ \t]*\]\]`, index), table, index+1)
}

// linePrefix gives "line N: " for the index-th line that begins as the expression
// says, for errors that are found after decoding. It is empty if there is none,
// as with inline tables.
func linePrefix(text []byte, expression string, index int) string {
	matches := regexp.MustCompile(`(?im)^`+expression).FindAllIndex(text, index+1)
	if len(matches) <= index {
		return ""
	}
	return fmt.Sprintf("line %d: ", 1+bytes.Count(text[:matches[index][0]], []byte("\n")))
}

// explainTOML puts a decoder's error in the policy's terms.
func explainTOML(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := &unknown.Errors[0]
		line, _ := first.Position()
		table, settings := settingsBeside(first.Key())
		return fmt.Errorf("line %d: unknown setting %q; %s takes %s", line, strings.Join(first.Key(), "."), table, strings.Join(settings, ", "))
	}
	malformed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := malformed.Position()
	problem := strings.TrimPrefix(malformed.Error(), "toml: ")
	if strings.HasPrefix(problem, "cannot decode") || strings.HasPrefix(problem, "cannot store") {
		problem = "this setting takes another kind of value: put text in quotes and a list in [ ]; numbers, dates, true and false have no quotes"
	}
	if key := malformed.Key(); len(key) > 0 {
		problem = strings.Join(key, ".") + ": " + problem
	}
	return fmt.Errorf("line %d: %s", line, problem)
}

// settingsBeside lists what may stand where an unknown key does.
func settingsBeside(key toml.Key) (table string, settings []string) {
	table, fields := "the top level", reflect.TypeFor[written]()
	for field := range fields.Fields() {
		if name := field.Tag.Get("toml"); len(key) > 1 && strings.EqualFold(name, key[0]) {
			switch field.Type.Kind() {
			case reflect.Struct:
				table, fields = "["+name+"]", field.Type
			case reflect.Slice:
				table, fields = "[["+name+"]]", field.Type.Elem()
			}
		}
	}
	for field := range fields.Fields() {
		settings = append(settings, field.Tag.Get("toml"))
	}
	return table, settings
}
