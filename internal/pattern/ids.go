package pattern

// maxPlainWord is the most letters in a row that can still be a word.
const maxPlainWord = 64

// scanSegment finds the ids in text[start:end], a segment with the given
// traits. An address or a time may reach into the following segments, so it
// returns where it stopped: at a hard separator or the end of text.
func (n *Name) scanSegment(text []byte, start, end int, seen traits) int {
	if seen&atSign != 0 {
		if from, to := findEmail(text[:end], start); to > 0 {
			n.scanPieces(text[:from], start, from, seen)
			n.addID(from, to, Email)
			start = to
		}
	}
	return n.scanPieces(text, start, end, seen)
}

// scanPieces looks at each run of letters and digits between soft separators.
func (n *Name) scanPieces(text []byte, start, end int, segment traits) int {
	mayBeBase64 := segment&base64Sign != 0 && segment&upper != 0 && segment&lower != 0
	for at, free, words := start, start, start; at < end; {
		if text[at] == '%' {
			at += escapeLength(text[at:end])
			continue
		}
		pieceEnd, seen := end, segment
		if !segment.only(wordByte) || at > start {
			pieceEnd, seen = run(text, at, wordByte)
		}
		if pieceEnd == at {
			at++
			continue
		}
		first := at
		last, class := structuredID(text, at, pieceEnd, seen)
		if class == Literal && mayBeBase64 && at >= words && !isWord(text[at:pieceEnd], seen) {
			if words = prefixEnd(text[:end], at); words == at {
				if last = base64End(text[:end], at); last > 0 {
					class = Opaque
				}
			}
		}
		if class == Literal {
			last, class = pieceEnd, pieceClass(text[at:pieceEnd], seen)
		}
		switch {
		case class == Opaque:
			first = leadingSigns(text, free, at, free == start)
		case seen == digit && class.kind() == Int && at == start+1 && last == end && text[start] == '-':
			first = start // a negative number
		}
		switch {
		case class == Opaque && (first < at || last > pieceEnd):
			n.addToken(first, last, signs)
		case class != Literal:
			n.addID(first, last, class)
		}
		if at, free = last, last; at > end {
			if end, _ = run(text, at, ^hard); end-at > maxSegment {
				n.addToken(at, end, anySymbol)
				break
			}
		}
	}
	return end
}

// escapeLength returns how much of text is a percent sign and its hex digits,
// which are no number. One digit counts too, so that no row has %{int}.
func escapeLength[T string | []byte](text T) int {
	switch {
	case len(text) >= 3 && has(text[1], hexDigit)&has(text[2], hexDigit) == 1:
		return 3
	case len(text) >= 2 && has(text[1], digit) == 1:
		return 2
	}
	return 1
}

// pieceClass judges a run of letters and digits by itself.
func pieceClass(piece []byte, seen traits) Class {
	size := len(piece)
	switch {
	case seen == digit:
		return numberClass(piece)
	case seen&nonASCII != 0 || size < 6:
		return Literal
	case seen.only(digit|lowerHex) || seen.only(digit|upperHex):
		if size > 16 {
			return Hex
		}
		if seen&digit != 0 || size >= 8 { // "facade" is a word
			return ShortHex
		}
	case size > maxPlainWord || looksRandom(piece):
		return Opaque
	}
	return Literal
}

func numberClass(digits []byte) Class {
	switch size := len(digits); size {
	case 8:
		if isCompactDate(digits) {
			return CompactDate
		}
	case 10, 13, 16, 19:
		if lead := twoDigits(digits); lead >= 12 && lead <= 21 { // the years 2008 to 2039
			return Timestamp
		}
	case 12, 14, 17, 20:
		if isCompactDate(digits) {
			return Timestamp
		}
	default:
		if size > 20 {
			return Hex
		}
	}
	return Int
}

func twoDigits(digits []byte) int { return int(digits[0]-'0')*10 + int(digits[1]-'0') }

func isCompactDate(digits []byte) bool { return isDate(digits, digits[4:], digits[6:]) }

func isDate(year, month, day []byte) bool {
	century, m, d := twoDigits(year), twoDigits(month), twoDigits(day)
	return (century == 19 || century == 20) && m >= 1 && m <= 12 && d >= 1 && d <= 31
}
