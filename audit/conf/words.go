package conf

import (
	"strconv"
	"strings"
)

const blanks = " \t\r\n\v\f"

// splitWords splits a line as the server does, and reports whether its quotes
// are in order. A quote may open in the middle of a word. Redis requires a blank
// after a closing quote; Valkey lets the word go on, as a shell does.
func splitWords(line string, valkey bool) (words []string, ok bool) {
	for {
		line = strings.TrimLeft(line, blanks)
		if line == "" {
			return words, true
		}
		var word []byte
		for line != "" && !strings.ContainsRune(" \t\r\n", rune(line[0])) {
			if line[0] != '"' && line[0] != '\'' {
				word, line = append(word, line[0]), line[1:]
				continue
			}
			if word, line, ok = appendQuoted(word, line); !ok {
				return words, false
			}
			if !valkey {
				if line != "" && !strings.ContainsRune(blanks, rune(line[0])) {
					return words, false
				}
				break
			}
		}
		words = append(words, string(word))
	}
}

// appendQuoted decodes the quoted text that line begins with, and returns the rest.
func appendQuoted(word []byte, line string) (_ []byte, rest string, closed bool) {
	quote := line[0]
	for i := 1; i < len(line); i++ {
		c := line[i]
		if c == quote {
			return word, line[i+1:], true
		}
		if c == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == quote) {
			var size int
			c, size = unescape(line[i+1:])
			i += size
		}
		word = append(word, c)
	}
	return word, "", false
}

// unescape decodes what follows a backslash. An unknown escape stands for itself.
func unescape(text string) (c byte, size int) {
	if text[0] == 'x' && len(text) >= 3 {
		if value, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(value), 3
		}
	}
	if i := strings.IndexByte("nrtab", text[0]); i >= 0 {
		return "\n\r\t\a\b"[i], 1
	}
	return text[0], 1
}
