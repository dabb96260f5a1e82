package keyspace

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Spell writes a name in the one form that all outputs use and [ParseName]
// reverses. Printable UTF-8 stands as it is, unless it is empty, begins with a
// double quote or has a space at either end. Any other name is put in double
// quotes with redis-cli's escapes.
func Spell(name []byte) string {
	if IsPlain(name) {
		return string(name)
	}
	return string(AppendQuoted(nil, name))
}

// AppendSpelled appends [Spell] of name to dst.
func AppendSpelled(dst, name []byte) []byte {
	if IsPlain(name) {
		return append(dst, name...)
	}
	return AppendQuoted(dst, name)
}

// IsPlain reports whether a name is spelled as it is.
func IsPlain(name []byte) bool {
	return hasPlainEnds(name) && (IsSimple(name) || isPrintable(name))
}

func hasPlainEnds(name []byte) bool {
	return len(name) > 0 && name[0] != '"' && name[0] != ' ' && name[len(name)-1] != ' '
}

func isPrintable(name []byte) bool {
	for i := 0; i < len(name); {
		if name[i]-' ' <= '~'-' ' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(name[i:])
		if size == 1 || !unicode.IsPrint(r) {
			return false
		}
		i += size
	}
	return true
}

const (
	escapedBytes  = "\n\r\t\a\b\\\""
	escapeLetters = `nrtab\"`
	hexDigits     = "0123456789abcdef"
)

// AppendQuoted appends name in double quotes, as redis-cli prints and reads it.
// The result is printable ASCII.
func AppendQuoted(dst, name []byte) []byte {
	dst = append(dst, '"')
	for _, c := range name {
		if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else if c < ' ' || c > '~' {
			dst = append(dst, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// ParseName returns the name that text spells. Text that does not begin with a
// double quote is the name itself.
func ParseName(text string) ([]byte, error) {
	rest, quoted := strings.CutPrefix(text, `"`)
	if !quoted {
		return []byte(text), nil
	}
	name := make([]byte, 0, len(rest))
	for i := 0; i < len(rest); i++ {
		c := rest[i]
		switch {
		case c == '"' && i == len(rest)-1:
			return name, nil
		case c == '"':
			return nil, errors.New(`text follows the closing quote of a key name: write a quote inside a name as \"`)
		case c == '\\' && i+1 < len(rest):
			var size int
			if c, size = unescape(rest[i+1:]); size == 0 {
				return nil, errors.New(`a quoted key name has an unknown escape: use \n, \r, \t, \a, \b, \", \\ or \xHH`)
			}
			i += size
		}
		name = append(name, c)
	}
	return nil, errors.New(`a key name opens a quote and does not close it: write a name that begins with a quote as "\"..."`)
}

// unescape decodes what follows a backslash. A size of 0 means no known escape:
// guessing could point a deletion at another key.
func unescape(text string) (c byte, size int) {
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return escapedBytes[i], 1
	}
	if text[0] == 'x' && len(text) >= 3 {
		if value, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(value), 3
		}
	}
	return 0, 0
}

// ShellWord quotes text as one argument for a POSIX shell, for commands that a
// report suggests. Pass a name through [Spell] first, and put "--" before it.
func ShellWord(text string) string {
	needsQuotes := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,:/@+", r)
	}
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
