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
	for at := start; at < end; {
		pieceEnd, seen := run(text, at, wordByte)
		if pieceEnd == at {
			at++
			continue
		}
		last, class := structuredID(text, at, pieceEnd, seen)
		if class == Literal && segment&base64Sign != 0 && segment&upper != 0 {
			last, class = base64ID(text[:end], at, pieceEnd, seen)
		}
		if class == Literal {
			last, class = pieceEnd, pieceClass(text[at:pieceEnd], seen)
		}
		switch {
		case class == Literal:
		case at == start+1 && text[start] == '-' && (class == Opaque || seen == digit && last == end && class.kind() == Int) && start > 0 && traitsOf[text[start-1]] == hard:
			n.addID(start, last, class) // a sign, not a separator
		default:
			n.addID(at, last, class)
		}
		if at = last; at > end {
			end, _ = run(text, at, ^hard)
		}
	}
	return end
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

// looksRandom tells generated tokens from words, camelCase and names such as
// oauth2client, by how often the kind of character changes.
func looksRandom(text []byte) bool {
	if len(text) < 8 {
		return false
	}
	var uppers, lowers, digitEdges, humps int
	previous := traitsOf[text[0]]
	for _, c := range text {
		t := traitsOf[c]
		switch {
		case t&upper != 0:
			uppers++
			if previous&lower != 0 {
				humps++
			}
		case t&lower != 0:
			lowers++
		case t != digit:
			continue
		}
		if (t == digit) != (previous == digit) {
			digitEdges++
		}
		previous = t
	}
	if uppers == 0 || lowers == 0 {
		return digitEdges >= 4 || digitEdges == 3 && len(text) >= 12 || digitEdges == 2 && len(text) >= 24
	}
	// In camelCase at most about three letters in ten are capitals.
	if changes := digitEdges + humps; uppers*100 >= (uppers+lowers)*32 {
		return changes >= 3 || changes == 2 && len(text) >= 20 && digitEdges > 0
	}
	return digitEdges >= 4 || digitEdges >= 2 && (digitEdges+humps)*4 >= len(text)
}

// base64ID recognises a token with - _ + or = in it. Lower-case words before and
// after it, as in sess_TOKEN_lock, stay words.
func base64ID(text []byte, start, pieceEnd int, first traits) (end int, class Class) {
	if pieceEnd-start >= 3 && first.only(lower) {
		return 0, Literal
	}
	end, _ = run(text, start, digit|letter|base64Sign)
	if end < len(text) && traitsOf[text[end]] == nonASCII {
		return 0, Literal
	}
	for end > pieceEnd {
		word := end
		for word > pieceEnd && traitsOf[text[word-1]]&lower != 0 {
			word--
		}
		if end-word < 4 || traitsOf[text[word-1]]&base64Sign == 0 {
			break
		}
		end = word - 1
	}
	if end == pieceEnd || end-start < 16 {
		return 0, Literal
	}
	// Words and ids joined by signs are not a token: some piece must be random
	// by itself, in both cases.
	for at := start; at < end; at++ {
		last, seen := run(text, at, digit|letter)
		if seen&upper != 0 && seen&lower != 0 && looksRandom(text[at:last]) {
			if at == start || pieceEnd-start < 4 || !isWordCase(text[start:pieceEnd]) {
				return end, Opaque
			}
			break
		}
		at = last
	}
	return 0, Literal
}

// isWordCase reports whether piece is a Capitalised or UPPER-CASE word.
func isWordCase(piece []byte) bool {
	_, rest := run(piece, 1, wordByte)
	return traitsOf[piece[0]]&upper != 0 && (rest.only(lower) || rest.only(upper))
}
