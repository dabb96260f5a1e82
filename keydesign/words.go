package keydesign

import (
	"bytes"
	"iter"
	"strings"
)

func isDigit(c byte) bool        { return c-'0' <= 9 }
func isUpper(c byte) bool        { return c-'A' <= 'Z'-'A' }
func isLetter(c byte) bool       { return isUpper(c &^ 0x20) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

// leading returns the bytes at the start of text that are all of one kind.
func leading(text []byte, ofKind func(byte) bool) []byte {
	n := 0
	for n < len(text) && ofKind(text[n]) {
		n++
	}
	return text[:n]
}

// isAnyOf ignores letter case.
func isAnyOf(word []byte, choices ...string) bool {
	for _, choice := range choices {
		if len(word) == len(choice) && strings.EqualFold(string(word), choice) {
			return true
		}
	}
	return false
}

// words yields the runs of letters in text, split also where a capital follows
// a small letter: "userCache_v2" is user, Cache and v.
func words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start := 0; start < len(text); start++ {
			if !isLetter(text[start]) {
				continue
			}
			end := start + 1
			for end < len(text) && isLetter(text[end]) && (isUpper(text[end-1]) || !isUpper(text[end])) {
				end++
			}
			if !yield(text[start:end]) {
				return
			}
			start = end - 1
		}
	}
}

func hasWord(text []byte, choices ...string) bool {
	for word := range words(text) {
		if isAnyOf(word, choices...) {
			return true
		}
	}
	return false
}

// lastWord returns the letters at the end of text, before any punctuation.
func lastWord(text []byte) []byte {
	text = bytes.TrimRight(text, ":._-/|={ ")
	start := len(text)
	for start > 0 && isLetter(text[start-1]) {
		start--
	}
	return text[start:]
}
