package keyspace

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A spreadsheet reads a CSV cell as a number, date, time or truth value if it can,
// and saves it in its own form: 00123 as 123, MAR1 as 01-Mar, 1e5 as 1.00E+05.
// That is then the name of another key. What it takes for one depends on the
// user's language, so these lists hold the words of the common ones.
var (
	truthWords = wordSet(0, `true false wahr falsch vrai faux verdadero verdadeiro vero falso waar onwaar sant falskt
		prawda fałsz doğru yanlış истина ложь`)
	// A month or a day of the week may be cut down to three letters.
	dateWords = wordSet(3, `january february march april may june july august september october november december
		monday tuesday wednesday thursday friday saturday sunday januar jänner februar märz mrz mai juni juli oktober dezember
		janvier février mars avril juin juillet août septembre octobre novembre décembre januari februari maart mrt mei maj augustus
		enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
		gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
		janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
		январь февраль март апрель май июнь
		июль август сентябрь октябрь ноябрь декабрь`)
	// These mean something only after a digit.
	unitWords = wordSet(0, `e t z a p am pm utc gmt de eur usd chf kr zł kč руб 年 月 日 時 时 分 秒 년 월 일`)
)

// wordSet also holds each word's beginnings of at least `least` letters, unless that is 0.
func wordSet(least int, words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
		for letters := []rune(word); least > 0 && len(letters) >= least; letters = letters[:len(letters)-1] {
			set[string(letters)] = true
		}
	}
	return set
}

// SpreadsheetChanges reports whether a spreadsheet may save a plainly spelled
// name as another. It errs towards yes.
func SpreadsheetChanges(name []byte) bool {
	// Most names begin with a word and a colon, as no date does.
	letters := 0
	for letters < len(name) && isLetter(name[letters]) {
		letters++
	}
	if letters > 0 && letters < len(name) && name[letters] == ':' {
		return false
	}
	// Any other word or sign may show it too, unless the name begins like a quotation or an error value.
	if len(name) > 0 && name[0] != '\'' && name[0] != '#' && isEvidentlyText(name) {
		return false
	}
	text := string(bytes.ToLower(name))
	switch {
	case text == "" || isShortInteger(text):
		return false
	case text[0] == '\'', text == "#n/a", text[0] == '#' && strings.ContainsAny(text[len(text)-1:], "!?"), truthWords[text]:
		return true
	}
	return looksLikeNumberOrDate(text)
}

// wordStarts says which pairs of ASCII letters begin a listed word. A word of one letter has 0 for its second.
var wordStarts = func() (starts [32][32]bool) {
	for _, words := range []map[string]bool{truthWords, dateWords, unitWords} {
		for word := range words {
			if isLetter(word[0]) {
				starts[word[0]%32][(word + "\x00")[1]%32] = true
			}
		}
	}
	return starts
}()

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// isEvidentlyText looks for a sign or the start of a word that no number or date
// has. It is for speed: it allocates nothing, and gives up at the first byte past ASCII.
func isEvidentlyText(name []byte) bool {
	for at := 0; at < len(name) && name[at] < utf8.RuneSelf; at++ {
		if !isLetter(name[at]) {
			if isTextSign(name[at]) {
				return true
			}
			continue
		}
		first, second := name[at], byte(0)
		if at+1 < len(name) && name[at+1] >= utf8.RuneSelf {
			return false
		} else if at+1 < len(name) && isLetter(name[at+1]) {
			second = name[at+1]
		}
		if !wordStarts[first%32][second%32] {
			return true
		}
		for at+1 < len(name) && isLetter(name[at+1]) {
			at++
		}
	}
	return false
}

func isTextSign(c byte) bool {
	switch c {
	case '_', '{', '}', '[', ']', '|', '@', '#', '*', '=', '&', '!', '?', ';', '<', '>', '~', '^', '\\', '"':
		return true
	}
	return false
}

// isShortInteger reports whether text is a number that comes back as it was. From
// twelve digits on, a spreadsheet writes an exponent.
func isShortInteger(text string) bool {
	return len(text) < 12 && strings.Trim(text, "0123456789") == "" && (text[0] != '0' || text == "0")
}

// looksLikeNumberOrDate reports whether text has a digit, and no word or sign that
// makes it text.
func looksLikeNumberOrDate(text string) bool {
	sawDigit := false
	for text != "" {
		rest := strings.TrimLeftFunc(text, unicode.IsLetter)
		if word := text[:len(text)-len(rest)]; word != "" {
			if !dateWords[word] && (!sawDigit || !unitWords[word]) {
				return false
			}
			text = rest
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if r < utf8.RuneSelf && isTextSign(byte(r)) {
			return false
		}
		sawDigit, text = sawDigit || unicode.IsDigit(r), text[size:]
	}
	return sawDigit
}
