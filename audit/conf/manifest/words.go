package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// Script splits the argument of `sh -c` into simple commands. Variables of the
// container are filled in, unless the script may set one itself. The characters
// that redirect, pipe or group are words of their own: see [IsOperator]. It
// reports false if the quotes are not closed.
func (c *Container) Script(script Word) (commands [][]Word, ok bool) {
	s := splitter{rest: script.Text, shell: true, env: c.Env, room: roomFor(script.Text)}
	if setsVariable.MatchString(script.Text) {
		s.env = nil
	}
	if !s.split() {
		return nil, false
	}
	script.File.locate(s.words, script.Line)
	begin := 0
	for i, word := range append(slices.Clip(s.words), Word{Text: endOfCommand}) {
		if word.Text == endOfCommand {
			if i > begin {
				commands = append(commands, s.words[begin:i])
			}
			begin = i + 1
		}
	}
	return commands, true
}

// An operator is marked so that it differs from the same character in quotes.
const (
	operatorMark = "\x01"
	endOfCommand = operatorMark + ";"
)

// IsOperator reports whether a word of a script redirects, pipes or groups.
func IsOperator(word Word) bool { return strings.HasPrefix(word.Text, operatorMark) }

var (
	setsVariable = regexp.MustCompile(`(?m)(^|[;&|(])\s*(\w+=|(export|source|\.|read|for|eval|unset)\s)`)
	variableName = regexp.MustCompile(`^([A-Za-z_]\w*|[0-9@*#?!$])`)
)

// splitter splits text into words by a shell's rules for quotes. Compose does that
// much to a command that is a string; shell adds comments, variables and operators.
type splitter struct {
	rest  string
	shell bool
	env   map[string]Word
	room  int

	words []Word
	word  []byte
	// begun tells an empty word, as in "", from none.
	begun, doubleQuoted bool
}

func (s *splitter) split() (closed bool) {
	var quote byte
	for s.rest != "" {
		c := s.rest[0]
		s.rest = s.rest[1:]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			s.add(c)
		case c == '\\' && s.rest != "":
			s.escape(quote != 0)
		case s.shell && (c == '$' || c == '`'):
			s.substitute(c, quote != 0)
		case quote != 0:
			s.add(c)
		case c == '"' || c == '\'':
			quote, s.begun, s.doubleQuoted = c, true, s.doubleQuoted || c == '"'
		case s.shell && c == '#' && !s.begun:
			_, s.rest, _ = strings.Cut(s.rest, "\n")
			s.operator(endOfCommand)
		case s.shell && c == '&' && strings.HasPrefix(s.rest, "&"):
			s.rest = s.rest[1:]
			s.operator(endOfCommand)
		case s.shell && (c == ';' || c == '\n'):
			s.operator(endOfCommand)
		case s.shell && strings.IndexByte("&|<>()", c) >= 0:
			s.operator(operatorMark + string(c))
		case strings.IndexByte(";&|<>", c) >= 0:
			// Versions of Compose differ: some drop the rest, and some pass it on.
			s.operator(Hole)
			return true
		case strings.IndexByte(" \t\r\n", c) >= 0:
			s.end()
		default:
			s.add(c)
		}
	}
	s.end()
	return quote == 0
}

func (s *splitter) add(text ...byte) { s.word, s.begun = append(s.word, text...), true }

func (s *splitter) end() {
	if s.begun {
		s.words = append(s.words, Word{Text: string(s.word), InDoubleQuotes: s.doubleQuoted})
	}
	s.word, s.begun, s.doubleQuoted = s.word[:0], false, false
}

func (s *splitter) operator(text string) {
	s.end()
	s.words = append(s.words, Word{Text: text})
}

func (s *splitter) escape(quoted bool) {
	c := s.rest[0]
	s.rest = s.rest[1:]
	switch {
	case s.shell && c == '\n':
	case s.shell && quoted && strings.IndexByte("$`\"\\", c) < 0:
		s.add('\\', c)
	default:
		s.add(c)
	}
}

// roomFor bounds the bytes that variables may add to a text. Beyond it they are holes.
func roomFor(text string) int { return 4096 + 4*len(text) }

func (s *splitter) substitute(opener byte, quoted bool) {
	var name string
	switch {
	case opener == '`':
		_, s.rest, _ = strings.Cut(s.rest, "`")
	case strings.HasPrefix(s.rest, "("):
		_, s.rest = cutBrackets(s.rest, '(', ')')
	case strings.HasPrefix(s.rest, "{"):
		name, s.rest = cutBrackets(s.rest, '{', '}')
	default:
		name = variableName.FindString(s.rest)
		if name == "" {
			s.add('$')
			return
		}
		s.rest = s.rest[len(name):]
	}
	value, known := s.env[name]
	s.room -= len(value.Text)
	if !known || s.room < 0 {
		value.Text = Hole
	}
	for _, c := range []byte(value.Text) {
		if !quoted && strings.IndexByte(" \t\n", c) >= 0 {
			s.end()
		} else {
			s.add(c)
		}
	}
}

// cutBrackets parts text, which begins with an opening bracket, after the matching one.
func cutBrackets(text string, opening, closing byte) (inside, rest string) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case opening:
			depth++
		case closing:
			depth--
			if depth == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return "", ""
}
