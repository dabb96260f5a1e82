package pattern

// Class says what a piece of a name is, and which pieces a placeholder stands for.
type Class uint8

// The classes. Those from Int to Binary are ids, recognised in a name by its
// own bytes.
const (
	// Literal is text that stands for itself.
	Literal Class = iota
	// Word is the text between separators and ids.
	Word

	// Int is up to 20 digits. As a placeholder it covers Timestamp and CompactDate.
	Int
	// Timestamp is Unix time in seconds to nanoseconds, or yyyymmddhhmmss.
	Timestamp
	// CompactDate is yyyymmdd.
	CompactDate
	// ShortHex is 6 to 16 hex digits. So many of those have no letter that, as a
	// placeholder, it covers Int.
	ShortHex
	Hex
	UUID
	Date
	DateTime
	IP
	MAC
	Email
	// Opaque is a random-looking token.
	Opaque
	Binary

	// Code to Base64 occur only in patterns, each with a length. They stand for
	// any text of that length in their alphabet, however it looks.

	// Code is digits and capitals, with at least one digit.
	Code
	// Alnum is letters and digits.
	Alnum
	// SignedToken adds - _ + and =.
	SignedToken
	// Base64 adds the slash.
	Base64

	// ID, Any and Rest occur only in patterns that people write: an id of any
	// class, any text within one segment, and all that is left of the name.
	ID
	Any
	Rest

	classCount
)

var classNames = [classCount]string{
	"", "word", "int", "timestamp", "yyyymmdd", "shorthex", "hex", "uuid", "date", "datetime",
	"ip", "mac", "email", "token", "binary", "code", "alnum", "token", "base64", "id", "any", "rest",
}

// String returns the name that stands between a placeholder's braces.
func (c Class) String() string { return classNames[c] }

// IsID reports whether c is a class of ids, rather than of words or free text.
func (c Class) IsID() bool { return c >= Int && c <= ID }

// kind maps the classes that one generator of numbers can produce by chance to
// one value. Names whose ids differ in kind never share a row.
func (c Class) kind() Class {
	if c >= Int && c <= ShortHex {
		return Int
	}
	return c
}

// join returns the narrowest class that covers two classes of one kind.
func (c Class) join(other Class) Class {
	switch {
	case c == other:
		return c
	case c == ShortHex || other == ShortHex:
		return ShortHex
	}
	return Int
}

// covers reports whether the placeholder c stands for an id of class other.
func (c Class) covers(other Class) bool {
	return c == ID && other.IsID() || c.kind() == other.kind() && c.join(other) == c
}

// traits is a set of properties of a byte, or of any byte of a run.
type traits uint16

const (
	digit traits = 1 << iota
	lowerHex
	lowerRest
	upperHex
	upperRest
	nonASCII
	// hard separators always end a word.
	hard
	// soft separators set ids apart, but end a word only in a name that has no
	// hard one: a slug between colons is one word.
	soft
	// base64Sign marks the soft separators that may also be inside a token.
	base64Sign
	atSign
	control

	lower    = lowerHex | lowerRest
	upper    = upperHex | upperRest
	letter   = lower | upper
	hexDigit = digit | lowerHex | upperHex
	wordByte = digit | letter | nonASCII
)

const hardSeparators = ":/|#{}"

var traitsOf = func() (table [256]traits) {
	for c := range table {
		switch {
		case c >= '0' && c <= '9':
			table[c] = digit
		case c >= 'a' && c <= 'f':
			table[c] = lowerHex
		case c >= 'g' && c <= 'z':
			table[c] = lowerRest
		case c >= 'A' && c <= 'F':
			table[c] = upperHex
		case c >= 'G' && c <= 'Z':
			table[c] = upperRest
		case c >= 0x80:
			table[c] = nonASCII
		case c < ' ' || c == 0x7f:
			table[c] = control
		default:
			table[c] = soft
		}
	}
	// These control bytes occur in names that are text: stray white space,
	// terminal escapes, and Celery's priority separator.
	for _, c := range "\t\n\r\x1b\x06\x16" {
		table[c] = soft
	}
	for _, c := range hardSeparators {
		table[c] = hard
	}
	for _, c := range "-_+=" {
		table[c] |= base64Sign
	}
	table['@'] |= atSign
	return table
}()

// only reports whether t has no trait outside allowed.
func (t traits) only(allowed traits) bool { return t&^allowed == 0 }

// run returns where the bytes with one of the wanted traits that begin at from
// end, and all their traits.
func run(text []byte, from int, wanted traits) (end int, seen traits) {
	for end = from; end < len(text); end++ {
		t := traitsOf[text[end]]
		if t&wanted == 0 {
			break
		}
		seen |= t
	}
	return end, seen
}
