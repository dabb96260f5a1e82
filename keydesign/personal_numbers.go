package keydesign

import (
	"bytes"
	"slices"
)

func startsNumber(before []byte) bool {
	return len(before) == 0 || !isAlphanumeric(before[len(before)-1]) || endsInPlus(before)
}

func endsInPlus(text []byte) bool {
	return bytes.HasSuffix(text, []byte("+")) || bytes.HasSuffix(text, []byte("%2B")) || bytes.HasSuffix(text, []byte("%2b"))
}

// personalNumberAt judges the number that starts at name[start]: first its
// leading digits alone, then with further groups after dashes or spaces.
func personalNumberAt(name []byte, start int) (kind string, end int) {
	digits := make([]byte, 0, longestPersonalNumber)
	for end = start; ; end++ {
		group := leading(name[end:], isDigit)
		end += len(group)
		if len(group) == 0 || len(digits)+len(group) > longestPersonalNumber {
			return "", 0
		}
		digits = append(digits, group...)
		if len(digits) == 17 && end < len(name) && name[end]|0x20 == 'x' {
			digits, end = append(digits, 'X'), end+1
		}
		if len(digits) >= shortestPersonalNumber && (end == len(name) || !isAlphanumeric(name[end])) {
			if kind := numberKind(name[:start], name[start:end], digits); kind != "" {
				return kind, end
			}
		}
		if end == len(name) || name[end] != '-' && name[end] != ' ' {
			return "", 0
		}
	}
}

// numberKind judges a number by its digits, by how it is written, and by the
// text before it. Most long numbers are ids or times, so shape alone rarely counts.
func numberKind(before, written, digits []byte) string {
	n := len(digits)
	switch {
	case n == 18 && len(written) == n && isResidentID(digits):
		return residentID
	case (n == 15 || n == 16) && (len(written) == n || len(leading(written, isDigit)) == 4) && isCardNumber(digits):
		return cardNumber
	case n > 15:
		return ""
	case n >= 10 && digits[0] != '0' && endsInPlus(before) && startsNumber(bytes.TrimSuffix(before, []byte("+"))):
		return phoneNumber
	case digits[0] == '1' && (n == 10 || n == 13) && digits[1] >= '4':
		return "" // a Unix time
	}
	const labelReach = 48
	before = before[max(0, len(before)-labelReach):]
	label := lastWord(before)
	switch {
	case n == 9 && (isAnyOf(label, "ssn") || len(written) == 11 && written[3] == '-' && written[6] == '-' &&
		hasWord(before, "ssn", "user", "person", "customer", "patient", "employee")):
		return socialSecurity
	case isAnyOf(label, "phone", "telephone", "tel", "mobile", "msisdn", "whatsapp", "phonenumber"),
		n == 11 && digits[0] == '1' && digits[1] >= '3' && hasWord(before, "sms", "otp", "phone", "mobile", "captcha", "verify"):
		return phoneNumber
	}
	return ""
}

// isCardNumber checks the issuer's prefix and the Luhn digit.
func isCardNumber(digits []byte) bool {
	issuer := string(digits[:2])
	known := digits[0] == '4' || issuer >= "51" && issuer <= "55" || issuer == "60" || issuer == "62" || issuer == "65" || issuer == "35"
	if len(digits) == 15 {
		known = issuer == "34" || issuer == "37"
	}
	if !known {
		return false
	}
	sum := 0
	for i, c := range slices.Backward(digits) {
		digit := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

// isResidentID checks the date of birth and the ISO 7064 check digit of a
// Chinese resident identity number.
func isResidentID(digits []byte) bool {
	century, month, day := string(digits[6:8]), string(digits[10:12]), string(digits[12:14])
	if century != "19" && century != "20" || month < "01" || month > "12" || day < "01" || day > "31" {
		return false
	}
	sum := 0
	for _, c := range digits {
		sum = (sum*2 + min(int(c-'0'), 10)) % 11
	}
	return sum == 1
}

// restsOnChecksum reports whether ordinary ids pass for this kind by chance,
// so that only a family in which most keys do so is suspect.
func restsOnChecksum(kind string) bool { return kind == cardNumber || kind == residentID }
