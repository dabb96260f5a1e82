package keydesign

import (
	"bytes"

	"redisops/internal/pattern"
	"redisops/internal/rule"
)

func personalChecks() []check {
	return []check{{
		id: personalData, Rule: rule.Rule{
			ID: "name-personal-data", Group: groupNaming, Severity: rule.Medium,
			Title:   "Personal data in a name",
			Trigger: "A name has an e-mail address, a URL with a password, or a phone, card, social security or Chinese resident number.",
			Why:     "Names get into logs, traces and tickets, where nobody erases them.",
			Fix:     "Use an internal id, or a keyed hash (HMAC) of the value.",
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			if !restsOnChecksum(h.subject) || h.count*2 >= row.Keys {
				j.addName(row, h, h.namesHave("personal data: "+h.subject))
			}
		},
	}}
}

// The kinds of personal data, as findings name them.
const (
	emailAddress   = "e-mail address"
	urlPassword    = "password in a URL"
	phoneNumber    = "phone number"
	cardNumber     = "card number"
	socialSecurity = "social security number"
	residentID     = "resident id number"
)

// Personal numbers have this many digits.
const (
	shortestPersonalNumber = 9
	longestPersonalNumber  = 18
)

// mayBePersonal spares most names the search for personal data: it takes an
// address's sign, or nine digits in one id or in ids that follow one another.
func mayBePersonal(name *pattern.Name, t traits) bool {
	if t&hasSign != 0 {
		return true
	}
	start, end := 0, -2
	for _, id := range name.IDs {
		if id.Class > pattern.Hex && id.Class != pattern.Opaque || id.End-id.Start > longestPersonalNumber {
			continue
		}
		if id.Start != end+1 || name.Text[end] == ':' {
			start = id.Start
		}
		end = id.End
		if end-start >= shortestPersonalNumber && isDigit(name.Text[start]) {
			return true
		}
	}
	return false
}

// endsInCheckLetter reports whether a segment may be a resident id whose check
// digit is X, which makes it a word to the miner.
func (s *splitter) endsInCheckLetter() bool {
	for i := range s.segments() {
		if text := s.bytes(s.segment(i)); len(text) >= longestPersonalNumber && text[len(text)-1]|0x20 == 'x' && isDigit(text[len(text)-2]) {
			return true
		}
	}
	return false
}

// findPersonal returns the kind and place of the first personal datum that
// starts at from or later. The kind is empty if there is none.
func findPersonal(name []byte, from int) (kind string, start, end int) {
	for i := from; i < len(name); i++ {
		switch c := name[i]; {
		case c == '/' && i > 0 && name[i-1] == ':':
			if start, end, found := passwordAfter(name, i); found {
				return urlPassword, start, end
			}
		case c == '@' || c == '%' && bytes.HasPrefix(name[i:], []byte("%40")):
			if start, end, found := emailAround(name, from, i); found {
				return emailAddress, start, end
			}
		case isDigit(c) && startsNumber(name[:i]):
			if kind, end := personalNumberAt(name, i); kind != "" && !beginsEmail(name, end) {
				return kind, i, end
			}
		}
	}
	return "", 0, 0
}

// MaskPersonal returns name with its personal data replaced by stars.
func MaskPersonal(name []byte) []byte {
	masked := make([]byte, 0, len(name))
	for from := 0; ; {
		kind, start, end := findPersonal(name, from)
		if kind == "" {
			return append(masked, name[from:]...)
		}
		masked = append(append(masked, name[from:start]...), "***"...)
		if kind == emailAddress {
			masked = append(masked, "@***"...)
		}
		from = end
	}
}

// longestUserinfo bounds a URL's user and password, to keep the search linear.
const longestUserinfo = 256

// passwordAfter looks for //user:password@ at name[at].
func passwordAfter(name []byte, at int) (start, end int, found bool) {
	rest, isURL := bytes.CutPrefix(name[at:min(len(name), at+longestUserinfo)], []byte("//"))
	authority := leading(rest, func(c byte) bool { return c != '/' && c != '?' && c != '#' })
	colon, sign := bytes.IndexByte(authority, ':'), bytes.LastIndexByte(authority, '@')
	at += len("//")
	return at + colon + 1, at + sign, isURL && colon >= 0 && colon+1 < sign
}

// The longest parts of an address, by RFC 5321. They also keep the search linear.
const (
	longestMailbox = 64
	longestDomain  = 255
)

// emailAround looks for an address whose @, or %40, is at name[at].
func emailAround(name []byte, from, at int) (start, end int, found bool) {
	start = at
	for start > max(from, at-longestMailbox) && inMailbox(name[start-1]) {
		start--
	}
	host := at + 1
	if name[at] == '%' {
		host = at + len("%40")
	}
	// The address ends with the last label of two or more letters, so that a
	// suffix such as "-17" or ".1" stays outside it.
	var topLevel []byte
	for i := host; i < min(len(name), host+longestDomain) && inDomain(name[i]); i++ {
		if name[i] != '.' || i == host {
			continue
		}
		if label := leading(name[i+1:], isLetter); len(label) >= 2 {
			if !isAnyOf(label, "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "js", "css", "json") {
				topLevel, end = label, i+1+len(label)
			}
		}
	}
	// Workers and brokers name themselves like mailboxes.
	service := isAnyOf(bytes.TrimRight(name[start:at], "-_0123456789"), "celery", "worker", "rabbit", "git")
	return start, end, start < at && topLevel != nil && !service
}

// beginsEmail reports whether the text before name[at] belongs to a mailbox.
func beginsEmail(name []byte, at int) bool {
	sign := at + len(leading(name[at:min(len(name), at+longestMailbox)], inMailbox))
	if sign == len(name) || name[sign] != '@' {
		return false
	}
	_, _, found := emailAround(name, 0, sign)
	return found
}

func inMailbox(c byte) bool { return inDomain(c) || c == '_' || c == '+' || c == '%' || c == '\'' }
func inDomain(c byte) bool  { return isAlphanumeric(c) || c == '.' || c == '-' || c >= 0x80 }
