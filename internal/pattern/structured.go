package pattern

import "bytes"

// structuredID recognises the ids that hold separators, given their first
// piece. It returns Literal if none begins at start.
func structuredID(text []byte, start, pieceEnd int, seen traits) (end int, class Class) {
	if !seen.only(hexDigit) || len(text)-start < len("fc00::") || pieceEnd == len(text) {
		return 0, Literal
	}
	size, next := pieceEnd-start, text[pieceEnd]
	switch {
	case size == 8 && next == '-':
		end, class = layoutEnd(text, start, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"), UUID
	case size <= 4 && next == ':':
		if end, class = ipv6End(text, start), IP; end == 0 && size == 2 {
			end, class = macEnd(text, start), MAC
		}
	case size == 4 && seen == digit:
		end, class = dateEnd(text, start)
	case size <= 3 && seen == digit && next == '.':
		end, class = ipv4End(text, start), IP
	}
	if end == 0 || !endsPiece(text, end) {
		return 0, Literal
	}
	return end, class
}

func endsPiece(text []byte, at int) bool { return at == len(text) || traitsOf[text[at]]&wordByte == 0 }

// layoutEnd returns where layout ends if text has it at start, or else 0. In a
// layout x is a hex digit and 9 a digit.
func layoutEnd(text []byte, start int, layout string) int {
	if len(text)-start < len(layout) {
		return 0
	}
	for i, c := range text[start : start+len(layout)] {
		want := layout[i]
		if want == 'x' && traitsOf[c]&hexDigit == 0 || want == '9' && traitsOf[c] != digit || want != 'x' && want != '9' && want != c {
			return 0
		}
	}
	return start + len(layout)
}

// dateEnd reads yyyy-mm-dd, also with / . or _, and an ISO 8601 time after it.
func dateEnd(text []byte, start int) (end int, class Class) {
	for _, layout := range [...]string{"9999-99-99", "9999/99/99", "9999.99.99", "9999_99_99"} {
		if layout[4] == text[start+4] {
			end = layoutEnd(text, start, layout)
		}
	}
	if end == 0 || !isDate(text[start:], text[start+5:], text[start+8:]) {
		return 0, Literal
	}
	clock := max(layoutEnd(text, end, "T99"), layoutEnd(text, end, "T99:99"), layoutEnd(text, end, " 99:99"), layoutEnd(text, end, "T999999"))
	if clock == 0 || !endsTime(text, clock) {
		return end, Date
	}
	if seconds := layoutEnd(text, clock, ":99"); seconds > 0 && endsTime(text, seconds) {
		clock = seconds
	}
	if layoutEnd(text, clock, ".9") > 0 {
		clock, _ = run(text, clock+1, digit)
	}
	return max(clock, layoutEnd(text, clock, "Z"), layoutEnd(text, clock, "+99:99"), layoutEnd(text, clock, "-99:99"),
		layoutEnd(text, clock, "+9999")), DateTime
}

func endsTime(text []byte, at int) bool { return endsPiece(text, at) || text[at] == 'Z' }

func ipv4End(text []byte, at int) int {
	for group := 0; ; group++ {
		end, _ := run(text, at, digit)
		if size := end - at; size == 0 || size > 3 || size == 3 && string(text[at:end]) > "255" {
			return 0
		}
		if group == 3 {
			return end
		}
		if end == len(text) || text[end] != '.' {
			return 0
		}
		at = end + 1
	}
}

// mappedIPv4End reads ::ffff:1.2.3.4, as dual-stack servers print IPv4 clients.
func mappedIPv4End(text []byte, start int) int {
	if prefix := layoutEnd(text, start, "::ffff:"); prefix > 0 {
		if end := ipv4End(text, prefix); end == len(text) || end > 0 && traitsOf[text[end]] == hard {
			return end
		}
	}
	return 0
}

// ipv6End reads eight groups, or fewer around "::". Colons are the usual
// separator, so it wants evidence: eight small numbers are not an address, and
// nor is Spring's feed::12.
func ipv6End(text []byte, start int) int {
	var all traits
	groups, end, compressed := 0, 0, false
	for at := start; groups < 8; at++ {
		last, seen := run(text, at, wordByte)
		if last == at || last-at > 4 || !seen.only(hexDigit) {
			break
		}
		groups, end, at, all = groups+1, last, last, all|seen
		if at == len(text) || text[at] != ':' {
			break
		}
		if !compressed && at+1 < len(text) && text[at+1] == ':' {
			compressed, at = true, at+1
			end = at + 1
		}
	}
	if !compressed && groups < 8 {
		return 0
	}
	// A global prefix alone, as in 2024::, is more likely a year.
	global, special := layoutEnd(text, start, "2xxx:") > 0, hasSpecialIPv6Prefix(text, start)
	if special || global && groups > 1 || groups == 8 && all != digit {
		return end
	}
	return 0
}

// hasSpecialIPv6Prefix knows link-local, unique local, multicast and NAT64 addresses.
func hasSpecialIPv6Prefix(text []byte, start int) bool {
	for _, layout := range [...]string{"fe80:", "fcxx:", "fdxx:", "ff0x:", "64:ff9b:", "FE80:", "FCxx:", "FDxx:", "FF0x:", "64:FF9B:"} {
		if layoutEnd(text, start, layout) > 0 {
			return true
		}
	}
	return false
}

func macEnd(text []byte, start int) int { return layoutEnd(text, start, "xx:xx:xx:xx:xx:xx") }

// findEmail returns the range of the first address in text[start:], or zeros.
func findEmail(text []byte, start int) (from, to int) {
	at := start + bytes.IndexByte(text[start:], '@')
	for from = at; from > start; from-- {
		if c := text[from-1]; traitsOf[c]&wordByte == 0 && c != '.' && c != '_' && c != '-' && c != '+' && c != '%' && c != '\'' {
			break
		}
	}
	for label, dots := at+1, 0; from < at; {
		end, seen := run(text, label, wordByte)
		if end == label {
			break
		}
		if dots > 0 && text[label-1] == '.' && seen&digit == 0 {
			to = end
		}
		if end == len(text) || text[end] != '.' && text[end] != '-' {
			break
		}
		if label = end + 1; text[end] == '.' {
			dots++
		}
	}
	return from, to
}
