package value

import (
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"redisops/internal/keyspace"
)

const base64Opening = `{"base64":"`

// Text longer than shortText mostly has something to escape, so a look for that would be wasted.
const shortText = 256

// appendBytes appends data as a JSON string if it is UTF-8, and in base64 if not.
func appendBytes(dst, data []byte) []byte {
	if len(data) <= shortText && keyspace.IsSimple(data) {
		return append(append(append(dst, '"'), data...), '"')
	}
	if utf8.Valid(data) {
		return append(appendEscaped(append(dst, '"'), data), '"')
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, base64Opening...), data), `"}`...)
}

// appendEscaped appends the inside of a JSON string. It works byte by byte, so
// text may be cut anywhere.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	start := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' && c != 0x7f {
			continue
		}
		dst = append(dst, text[start:i]...)
		start = i + 1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, text[start:]...)
}

type escapingWriter struct{ to *spool }

func (e escapingWriter) Write(p []byte) (int, error) {
	e.to.buf = appendEscaped(e.to.buf, p)
	return len(p), e.to.settle()
}

func appendTime(dst []byte, unixMS int64) []byte {
	return append(keyspace.AppendInstant(append(dst, '"'), unixMS), '"')
}

func appendID(dst []byte, id ID) []byte { return append(id.appendTo(append(dst, '"')), '"') }

// appendNumber appends a further member of an object. A negative count is unknown.
func appendNumber(dst []byte, name string, n int64) []byte {
	dst = append(append(append(dst, `,"`...), name...), `":`...)
	if n < 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendInt(dst, n, 10)
}

// utf8Check judges text that arrives in pieces cut anywhere.
type utf8Check struct {
	invalid bool
	// open is the start of a character that the last piece did not finish.
	open    [utf8.UTFMax]byte
	openLen int
}

func (u *utf8Check) add(piece []byte) {
	for u.openLen > 0 && len(piece) > 0 {
		u.open[u.openLen], piece = piece[0], piece[1:]
		if u.openLen++; utf8.FullRune(u.open[:u.openLen]) {
			u.invalid = u.invalid || !utf8.Valid(u.open[:u.openLen])
			u.openLen = 0
		}
	}
	for back := 1; back < utf8.UTFMax && back <= len(piece); back++ {
		if tail := piece[len(piece)-back:]; !utf8.FullRune(tail) {
			u.openLen, piece = copy(u.open[:], tail), piece[:len(piece)-back]
			break
		}
	}
	u.invalid = u.invalid || !utf8.Valid(piece)
}

func (u *utf8Check) valid() bool { return !u.invalid && u.openLen == 0 }
