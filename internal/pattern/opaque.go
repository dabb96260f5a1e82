package pattern

import (
	"bytes"
	"math/bits"
)

// looksRandom tells generated tokens from words, camelCase and names such as
// oauth2client, by how often the kind of character changes.
func looksRandom(text []byte) bool {
	if len(text) < 8 {
		return false
	}
	// Eight bytes at a time, each a top bit. Before the first byte stands its like.
	var uppers, lowers, digitEdges, humps int
	wasDigit, wasLower := uint64(has(text[0], digit))<<7, uint64(0)
	for at := 0; at < len(text); at += 8 {
		repeated := 8 * max(0, at+8-len(text))
		w, present := chunkAt(text, at)>>repeated, uint64(topBits)>>repeated
		isDigit, isLower, isUpper := inRange(w, '0', '9'), inRange(w, 'a', 'z'), inRange(w, 'A', 'Z')
		if digitEdges += bits.OnesCount64((isDigit ^ (isDigit<<8 | wasDigit)) & present); digitEdges >= 4 {
			return true
		}
		uppers, lowers = uppers+bits.OnesCount64(isUpper), lowers+bits.OnesCount64(isLower)
		humps += bits.OnesCount64(isUpper & (isLower<<8 | wasLower))
		wasDigit, wasLower = isDigit>>56, isLower>>56
	}
	if uppers == 0 || lowers == 0 {
		return digitEdges == 3 && len(text) >= 12 || digitEdges == 2 && len(text) >= 24
	}
	// In camelCase at most about three letters in ten are capitals.
	if changes := digitEdges + humps; uppers*100 >= (uppers+lowers)*32 {
		return changes >= 3 || changes == 2 && len(text) >= 20 && digitEdges > 0
	}
	return digitEdges >= 2 && (digitEdges+humps)*4 >= len(text) || digitEdges+humps >= 3 && hasManyRareLetters(text)
}

// hasManyRareLetters looks for j, q, x and z: one letter in a hundred in words,
// and one in seven in random text.
func hasManyRareLetters(text []byte) bool {
	rare := 0
	for _, c := range text {
		if c |= 0x20; c == 'j' || c == 'q' || c == 'x' || c == 'z' {
			rare++
		}
	}
	return rare >= 3 && rare*12 >= len(text)
}

// has is 1 if c has one of the wanted traits, or else 0.
func has(c byte, wanted traits) int { return int(-uint32(traitsOf[c]&wanted) >> 31) }

// isWord reports whether a piece beside a token is a word rather than a part of
// the token, which looks like one by chance about once in 500 times.
func isWord(piece []byte, seen traits) bool {
	switch {
	case seen.only(lower):
		return len(piece) >= 3 && !bytes.ContainsAny(piece, "qz")
	case seen.only(upper):
		return len(piece) >= 5
	case !seen.only(letter):
		return seen&nonASCII != 0
	}
	capitals := 0
	for i, c := range piece {
		if has(c, upper) == 1 {
			if capitals++; i == len(piece)-1 || has(piece[i+1], upper) == 1 {
				return false
			}
		}
	}
	return capitals == 1 && len(piece) >= 4 && has(piece[0], upper) == 1 ||
		capitals*4 <= len(piece)+1 && len(piece) >= 6 && !bytes.ContainsAny(piece, "jqxzQXZ")
}

// isPlainPiece reports whether a run of letters and digits could be a word, with
// or without a number, or a number alone.
func isPlainPiece(piece []byte) bool {
	letters, seen := run(piece, 0, letter|nonASCII)
	if end, _ := run(piece, letters, digit); end == len(piece) {
		return wordEnd(piece, 0) == letters || isWord(piece[:letters], seen)
	}
	end, seen := run(piece, 0, hexDigit)
	return end == len(piece) && (seen&lowerHex == 0 || seen&upperHex == 0)
}

// isPlainText reports whether every piece of text is plain.
func isPlainText(text []byte) bool {
	for at := 0; at < len(text); at++ {
		end, _ := run(text, at, wordByte)
		if !isPlainPiece(text[at:end]) {
			return false
		}
		at = end
	}
	return true
}

// prefixEnd returns the end of the words from start that come before a token and
// are too short for [isWord] one by one, as in APP_USER_. A token begins like
// that about once in 500 times.
func prefixEnd(text []byte, start int) int {
	const leastLetters, shortestLastWord = 4, 3
	last, letters := start, 0
	for at := start; ; at++ {
		end, _ := run(text, at, letter)
		size := end - at
		end, _ = run(text, end, digit)
		piece := text[at:end]
		if end == len(text) || has(text[end], base64Sign) == 0 || !isPlainPiece(piece) {
			return last
		}
		if letters += size; size >= shortestLastWord && (letters >= leastLetters || isOrdinary(piece)) {
			last = end
		}
		at = end
	}
}

// minBase64 is the length from which text with signs in it can be a token.
const minBase64 = 16

// base64End returns the end of a token with - _ + or = in it, or 0. Words after
// it, as in TOKEN_lock, stay words.
func base64End(text []byte, start int) int {
	end, _ := run(text, start, digit|letter|base64Sign)
	if !endsPiece(text, end) {
		return 0
	}
	for {
		word := end
		for word > start && has(text[word-1], letter) == 1 {
			word--
		}
		if word == start || has(text[word-1], base64Sign) == 0 || !isSuffixWord(text[word:end]) {
			break
		}
		end = word - 1
	}
	if !isBase64(text[start:end]) {
		return 0
	}
	return end
}

func isSuffixWord(letters []byte) bool {
	_, seen := run(letters, 0, letter)
	return len(letters) >= 4 && seen.only(lower) && isWord(letters, seen) || len(letters) >= 3 && isPlainPiece(letters) && isOrdinaryPhrase(letters)
}

// isBase64 tells a token with signs in it from words and ids joined by them,
// whose pieces are each in one case, or camelCase.
func isBase64(text []byte) bool {
	if len(text) < minBase64 {
		return false
	}
	odd := 0
	for at := 0; at < len(text); at++ {
		end, seen := run(text, at, digit|letter)
		if piece := text[at:end]; seen&upper != 0 && seen&lower != 0 {
			if looksRandom(piece) {
				return true
			}
			if !isWord(piece[:stemLength(piece)], letter) {
				odd += len(piece)
			}
		}
		at = end
	}
	return odd*3 >= len(text)*2 && looksRandom(text)
}

// slashedBase64End returns the end of a token in standard base64 that fills the
// space between colons, or 0. Its slashes are not separators, but those of a
// path with words in it are.
func slashedBase64End(text []byte, start int) int {
	for at := start; at-start <= maxSegment; at++ {
		end, seen := run(text, at, digit|letter|base64Sign)
		if end-at >= 5 && seen.only(lower) || seen&soft != 0 && bytes.ContainsAny(text[at:end], "-_") {
			break
		}
		if at = end; at == len(text) || text[at] != '/' {
			if (at == len(text) || text[at] == ':') && (at-start)%4 == 0 && isBase64(text[start:at]) {
				return at
			}
			break
		}
	}
	return 0
}

// leadingSigns returns where the token at start begins if the signs before it
// are its own: all of them back to from, but for one that separates.
func leadingSigns(text []byte, from, start int, isFirst bool) int {
	first := start
	for first > from && traitsOf[text[first-1]]&base64Sign != 0 {
		first--
	}
	if first == from && !isFirst {
		first++
	}
	return first
}
