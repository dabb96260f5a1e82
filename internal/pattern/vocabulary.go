package pattern

import (
	_ "embed"
	"strings"
	"sync"
)

// ordinaryWords holds, in small letters, words that programmers put in key names.
// Redaction keeps them, so none may be a usual name of a person, place or
// company, or tell something private.
//
//go:embed vocabulary.txt
var ordinaryWords string

var vocabulary = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(ordinaryWords) {
		words[word] = true
	}
	return words
})

const longestOrdinaryWord = 24

// isOrdinary reports whether the vocabulary has a word, in any letter case, or its singular.
func isOrdinary(word []byte) bool {
	if len(word) > longestOrdinaryWord {
		return false
	}
	var buffer [longestOrdinaryWord]byte
	small := buffer[:len(word)]
	for i, c := range word {
		small[i] = c | byte(has(c, upper)<<5)
	}
	last := len(small) - 1
	return vocabulary()[string(small)] || last >= 3 && small[last] == 's' && vocabulary()[string(small[:last])]
}

// isOrdinaryPhrase reports whether text is ordinary words, as userCart and
// user_cart are, with nothing else but punctuation.
func isOrdinaryPhrase(text []byte) bool {
	letters := 0
	for at := 0; at < len(text); {
		end := wordEnd(text, at)
		switch {
		case end > at && isOrdinary(text[at:end]):
			letters += end - at
		case has(text[at], wordByte) == 1:
			return false
		}
		at = max(end, at+1)
	}
	return letters > 0
}

// wordEnd returns the end of the letters from start, or of their first word if
// they are camelCase. The first word of HTTPServer is HTTP.
func wordEnd(text []byte, start int) int {
	capitals, _ := run(text, start, upper)
	end, _ := run(text, capitals, lower)
	if capitals-start > 1 && end > capitals {
		return capitals - 1
	}
	return end
}
