package memmodel

import (
	"math"
	"math/bits"
)

// LongestInteger is the length of the longest text that can be an integer.
const LongestInteger = len("-9223372036854775808")

// Element is all that the cost of a string depends on.
type Element struct {
	// Length is that of the text, also for an integer.
	Length int64
	// Integer holds only if IsInteger is set.
	Integer int64
	// IsInteger says that the text is an int64 exactly as the server would
	// write it, so that the server can keep the number instead.
	IsInteger bool
}

// ElementOf classifies a text.
func ElementOf(text []byte) Element {
	element := Element{Length: int64(len(text))}
	if len(text) > 0 && text[0] <= '9' && len(text) <= LongestInteger {
		element.Integer, element.IsInteger = canonicalInteger(text)
	}
	return element
}

// canonicalInteger refuses a plus sign, leading zeros and "-0". It does not use
// strconv, which accepts them and allocates an error for every other text.
func canonicalInteger(text []byte) (int64, bool) {
	digits, negative := text, text[0] == '-'
	if negative {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) >= LongestInteger || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var magnitude uint64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// IntegerElement is the element whose text is n in decimal.
func IntegerElement(n int64) Element {
	magnitude, length := uint64(n), 0
	if n < 0 {
		magnitude, length = -magnitude, 1
	}
	// 1233/4096 is log10(2), so this is the number of digits or one fewer.
	digits := bits.Len64(magnitude|1) * 1233 >> 12
	if magnitude|1 >= powersOfTen[digits] {
		digits++
	}
	return Element{Length: int64(length + digits), Integer: n, IsInteger: true}
}

// signedBits is the width of the narrowest two's complement form of n.
func signedBits(n int64) int { return bits.Len64(uint64(n^n>>63)) + 1 }
