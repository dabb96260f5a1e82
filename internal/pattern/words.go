package pattern

// sharedWord is what some words have in common: everything, the stem, or nothing.
type sharedWord struct {
	// text is empty for nothing.
	text string
	// anyDigits says that text is a stem, which various digits follow.
	anyDigits bool
}

func (w sharedWord) stem() (stem string, hasDigits bool) {
	if w.anyDigits {
		return w.text, true
	}
	size := stemLength(w.text)
	return w.text[:size], size < len(w.text)
}

func (w sharedWord) join(other sharedWord) sharedWord {
	if w == other {
		return w
	}
	stem, hasDigits := w.stem()
	if otherStem, otherHasDigits := other.stem(); hasDigits && otherHasDigits && stem == otherStem {
		return sharedWord{stem, true}
	}
	return sharedWord{}
}

// add is join for a word that is not yet a string.
func (w *sharedWord) add(word []byte) {
	if w.text == "" || !w.anyDigits && w.text == string(word) {
		return
	}
	stem, hasDigits := w.stem()
	if size := stemLength(word); hasDigits && size < len(word) && stem == string(word[:size]) {
		*w = sharedWord{stem, true}
	} else {
		*w = sharedWord{}
	}
}

// sharedText is how some words or tokens all begin and end, and what they have between.
type sharedText struct {
	start, end string
	// isOne says that there is only one text, which is both start and end.
	isOne bool
	// between may hold more than the texts do, where start and end overlap.
	between       symbols
	someLackDigit bool
}

func onlyText(text string) sharedText {
	return sharedText{start: text, end: text, isOne: true, someLackDigit: symbolsIn(text)&digits == 0}
}

// onlyToken does not keep a token that stands for a whole overlong segment.
func onlyToken(token []byte) sharedText {
	if len(token) > maxSegment {
		return sharedText{between: anySymbol, someLackDigit: true}
	}
	return onlyText(string(token))
}

func (t sharedText) join(other sharedText) sharedText {
	if t == other {
		return t
	}
	start, end := sharedStart(t.start, other.start), 0
	for end < min(len(t.end), len(other.end)) && t.end[len(t.end)-1-end] == other.end[len(other.end)-1-end] {
		end++
	}
	return sharedText{
		start: t.start[:start], end: t.end[len(t.end)-end:],
		between: t.within(start, end) | other.within(start, end), someLackDigit: t.someLackDigit || other.someLackDigit,
	}
}

// within returns the symbols of the texts but for so many bytes at their start and end.
func (t sharedText) within(start, end int) symbols {
	if t.isOne {
		return symbolsIn(t.start[start:max(start, len(t.start)-end)])
	}
	return symbolsIn(t.start[start:]) | t.between | symbolsIn(t.end[:len(t.end)-end])
}

// add is join for a text that is not yet a string.
func (t *sharedText) add(text []byte) {
	end := len(text) - len(t.end)
	switch {
	case t.isOne && t.start == string(text):
	case t.isOne || end < 0 || !hasPrefix(text, t.start) || string(text[end:]) != t.end:
		*t = t.join(onlyToken(text))
	default:
		seen := symbolsIn(text[len(t.start):max(len(t.start), end)])
		t.between |= seen
		t.someLackDigit = t.someLackDigit || (seen|symbolsIn(t.start)|symbolsIn(t.end))&digits == 0
	}
}

// sharedStart returns how many bytes two texts have in common at their start.
func sharedStart(a, b string) (size int) {
	for size < min(len(a), len(b)) && a[size] == b[size] {
		size++
	}
	return size
}
