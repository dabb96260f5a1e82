package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// symbols is a set of kinds of bytes, as coarse as the alphabets of ids need.
type symbols uint8

const (
	digits symbols = 1 << iota
	capitals
	smallLetters
	signs // - _ + =
	slash
	// dividers are the hard separators but for the slash.
	dividers
	otherSymbols

	lettersAndDigits = digits | capitals | smallLetters
	anySymbol        = otherSymbols<<1 - 1
)

var symbolOf = func() (table [256]symbols) {
	for c, t := range traitsOf {
		switch {
		case t&digit != 0:
			table[c] = digits
		case t&upper != 0:
			table[c] = capitals
		case t&lower != 0:
			table[c] = smallLetters
		case t&base64Sign != 0:
			table[c] = signs
		case c == '/':
			table[c] = slash
		case t&hard != 0:
			table[c] = dividers
		default:
			table[c] = otherSymbols
		}
	}
	return table
}()

func symbolsIn[T string | []byte](text T) (seen symbols) {
	for i := range len(text) {
		seen |= symbolOf[text[i]]
	}
	return seen
}

// symbolsOf holds what a member of each class can be made of.
var symbolsOf = [classCount]symbols{
	Word: anySymbol &^ (slash | dividers), Int: digits, Timestamp: digits, CompactDate: digits,
	ShortHex: lettersAndDigits, Hex: lettersAndDigits, UUID: lettersAndDigits | signs,
	Date: digits | signs | slash | otherSymbols, DateTime: anySymbol, IP: anySymbol, MAC: anySymbol,
	Email: anySymbol &^ (slash | dividers), Opaque: lettersAndDigits | signs | slash, Binary: anySymbol,
	Code: digits | capitals, Alnum: lettersAndDigits, SignedToken: lettersAndDigits | signs, Base64: lettersAndDigits | signs | slash,
	ID: anySymbol, Any: anySymbol &^ (slash | dividers), Rest: anySymbol,
}

// The lengths in bytes of ids that are told by their length.
const (
	shortestID = 8
	longestID  = 128
)

// sizes is a range of lengths in bytes. The largest value stands for any greater one too.
type sizes struct{ least, most uint8 }

const anySize = 255

func exactly(size int) sizes { return sizes{uint8(min(size, anySize)), uint8(min(size, anySize))} }

func (s sizes) join(other sizes) sizes {
	return sizes{min(s.least, other.least), max(s.most, other.most)}
}

func (s sizes) holds(other sizes) bool { return s.least <= other.least && other.most <= s.most }

func (s sizes) meets(other sizes) bool { return s.least <= other.most && other.least <= s.most }

func (s sizes) plus(bytes int) sizes {
	sum := sizes{uint8(min(max(int(s.least)+bytes, 0), anySize)), uint8(min(max(int(s.most)+bytes, 0), anySize))}
	if s.most == anySize {
		sum.most = anySize
	}
	return sum
}

// isSized reports whether the placeholder c goes by alphabet and length.
func (c Class) isSized() bool { return c >= Code && c <= Base64 }

func (p *Pattern) hasSized() bool {
	return slices.ContainsFunc(p.Parts, func(part Part) bool { return part.Class.isSized() })
}

var sizedPlaceholder = regexp.MustCompile(`^\{(code|alnum|token|base64)-([1-9]\d{0,2})(?:-([1-9]\d{0,2}))?\}$`)

// parseSized reads {alnum-32} or {alnum-10-12}.
func parseSized(word string) (part Part, ok bool) {
	found := sizedPlaceholder.FindStringSubmatch(word)
	if found == nil {
		return Part{}, false
	}
	least, _ := strconv.Atoi(found[2])
	most, err := strconv.Atoi(found[3])
	if err != nil {
		most = least
	}
	class := Code + Class(slices.Index(classNames[Code:], found[1]))
	return Part{Class: class, sizes: sizes{uint8(least), uint8(most)}}, least <= most && most <= longestID
}

// Placeholder returns the text of a part that is not literal, with its braces.
func (part Part) Placeholder() string {
	switch {
	case !part.Class.isSized():
		return "{" + part.Class.String() + "}"
	case part.sizes.least == part.sizes.most:
		return fmt.Sprintf("{%s-%d}", part.Class, part.sizes.least)
	}
	return fmt.Sprintf("{%s-%d-%d}", part.Class, part.sizes.least, part.sizes.most)
}

// sizedEnds returns the first and the last place where a sized placeholder that
// begins at start can end. There is none if the first is the greater.
func (part Part) sizedEnds(text []byte, start int) (first, last int) {
	first, last = start+int(part.sizes.least), start
	needsDigit := part.Class == Code
	for limit := min(len(text), start+int(part.sizes.most)); last < limit && symbolOf[text[last]]&symbolsOf[part.Class] != 0; last++ {
		if needsDigit = needsDigit && symbolOf[text[last]] != digits; needsDigit {
			first = max(first, last+2)
		}
	}
	return first, last
}
