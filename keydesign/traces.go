package keydesign

import (
	"bytes"
	"slices"

	"redisops/internal/pattern"
	"redisops/internal/rule"
)

func traceChecks() []check {
	return []check{{
		id: bugTrace, Rule: rule.Rule{
			ID: "name-bug-trace", Group: groupNaming, Severity: rule.Medium,
			Title:   "A name shows a bug",
			Trigger: "A name has `null`, `undefined`, `None`, `nil`, `NaN`, `[object Object]`, or an unfilled placeholder such as `%s`.",
			Why:     "A value was missing, so different callers share one key and can read each other's data.",
			Fix:     "Make the code that builds the name fail on a missing value. Then delete these keys.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			f := j.addName(row, h, h.namesHave(describeTrace(h.subject)))
			if h.traits&forbidden != 0 && j.frameworkOf(row) == "" {
				f.Severity = rule.High
			}
		},
	}}
}

// The kinds of trace, besides the words for a missing value.
const (
	formatVerb    = "format verb"
	variable      = "variable"
	templateField = "template field"
	defaultText   = "object text"
)

func describeTrace(kind string) string {
	switch kind {
	case formatVerb, variable, templateField:
		return "a placeholder that was not filled in (a " + kind + ")"
	case defaultText:
		return "an object's default text instead of a value"
	}
	return `"` + kind + `" instead of a value`
}

// trace returns the kind of the first trace of a bug in the name, or "".
func (s *splitter) trace() string {
	if s.traits&(hasSign|hasBrace|hasSpace|hasQuote) != 0 {
		if trace := leftover(s.text); trace != "" {
			return trace
		}
	}
	for i := range s.segments() {
		segment := s.segment(i)
		trace := missingValue(s.bytes(segment))
		if trace != "" && !slices.ContainsFunc(s.ids, func(id pattern.Token) bool { return id.End == segment.end }) {
			return trace
		}
	}
	return ""
}

// missingValue returns how a language prints "no value", if segment is or ends
// in that. Letter case counts: "none" and "Null" are more often chosen words.
func missingValue(segment []byte) string {
	if n := len(segment); n > 0 && segment[n-1] == '}' {
		segment = segment[:n-1]
	}
	start := len(segment)
	for start > 0 && isLetter(segment[start-1]) && len(segment)-start <= len("undefined") {
		start--
	}
	var trace string
	switch string(segment[start:]) {
	case "null", "NULL":
		trace = "null"
	case "undefined":
		trace = "undefined"
	case "None":
		trace = "None"
	case "nil":
		trace = "nil"
	case "NaN":
		trace = "NaN"
	default:
		return ""
	}
	// "is_null" is a chosen word, and "x9nil" the end of a random token.
	if before := segment[:start]; start > 0 && (isAlphanumeric(before[start-1]) || start > longestWord ||
		isAnyOf(lastWord(before), "is", "not", "non", "or", "if", "allow", "dev") || looksRandom(before)) {
		return ""
	}
	return trace
}

// longestWord bounds the fixed text that a value is glued to within a segment.
const longestWord = 40

// looksRandom reports whether text mixes capitals, small letters and digits, as
// base64 does. One such token in some millions ends in "-nil" or "_NaN".
func looksRandom(text []byte) bool {
	return bytes.ContainsAny(text, "0123456789") && !bytes.Equal(text, bytes.ToLower(text)) || len(text) >= 16 && countWords(text) > len(text)/4
}

func countWords(text []byte) (n int) {
	for range words(text) {
		n++
	}
	return n
}

// leftover returns the kind of unexpanded placeholder, or of an object's default
// text, that name holds, if any.
func leftover(name []byte) string {
	for i, c := range name {
		rest := name[i+1:]
		switch {
		case c == '%' && isFormatVerb(rest):
			return formatVerb
		case (c == '$' || c == '#') && len(rest) > 1 && rest[0] == '{' && isLetter(rest[1]),
			c == '$' && namesAnID(leading(rest, inVariable)) && (i == 0 || !isAlphanumeric(name[i-1])):
			return variable
		case c == '{' && isTemplateField(rest):
			return templateField
		case c == '[' && bytes.HasPrefix(rest, []byte("object ")):
			return defaultText
		case c == '<' && bytes.HasPrefix(rest, []byte("nil>")):
			return "nil"
		case c == ' ' && bytes.HasPrefix(rest, []byte("object at 0x")),
			c == '[' && (bytes.HasPrefix(rest, []byte("Ljava.")) || bytes.HasSuffix(name[:i], []byte("Optional"))),
			c == '\'' && isPythonBytes(name[:i], rest),
			c == '@' && isJavaIdentity(name[:i], rest):
			return defaultText
		}
	}
	return ""
}

// isFormatVerb reads what follows a percent sign. "%d0" is URL encoding.
func isFormatVerb(text []byte) bool {
	switch {
	case len(text) == 0:
		return false
	case text[0] == 's' || text[0] == 'd' || text[0] == 'v':
		return len(text) == 1 || !isAlphanumeric(text[1])
	case text[0] == '(':
		return bytes.HasPrefix(text[1+len(leading(text[1:], inVariable)):], []byte(")s"))
	}
	return len(text) > 2 && text[0] == '!' && isLetter(text[1]) && text[2] == '('
}

// isTemplateField reads what follows a brace. Only a variable that names an id
// can be told from a constant hash tag.
func isTemplateField(text []byte) bool {
	field := leading(text, inVariable)
	return namesAnID(field) && len(field) < len(text) && text[len(field)] == '}'
}

func inVariable(c byte) bool { return isLetter(c) || c == '_' || c == '.' }

func namesAnID(word []byte) bool {
	for _, ending := range [...]string{"_id", ".id", "Id", "ID"} {
		if bytes.HasSuffix(word, []byte(ending)) && countWords(word) <= 3 {
			return true
		}
	}
	return isAnyOf(word, "id", "uid", "uuid", "userid")
}

// isPythonBytes recognises bytes that were formatted without being decoded: b'7'.
func isPythonBytes(before, after []byte) bool {
	before, found := bytes.CutSuffix(before, []byte("b"))
	return found && (len(before) == 0 || !isAlphanumeric(before[len(before)-1])) && bytes.IndexByte(after, '\'') >= 0
}

// isJavaIdentity recognises what Object.toString gives: com.shop.User@1b6d3586.
func isJavaIdentity(before, after []byte) bool {
	hash := leading(after, isAlphanumeric)
	if len(hash) < 6 || len(hash) > 8 || len(bytes.Trim(hash, "0123456789abcdef")) > 0 || bytes.HasPrefix(after[len(hash):], []byte(".")) {
		return false
	}
	class := lastWord(before)
	return len(class) > 0 && isUpper(class[0]) && bytes.HasSuffix(before[:len(before)-len(class)], []byte("."))
}
