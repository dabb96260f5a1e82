package pattern

import (
	"bytes"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// Token is a word or an id, as a range of [Name.Text].
type Token struct {
	Start, End int
	Class      Class

	// marks holds the symbols of an Opaque id; it may leave out letters and digits.
	marks symbols
}

// Name is a key name taken apart. The zero value is ready for [Name.Read], and
// reusing one saves all allocation. It borrows the bytes that it was given.
type Name struct {
	// Text is the name, or what is inside it if it is Java-serialised.
	Text []byte
	Java bool
	// IDs lists the ids in Text from left to right, up to a limit that no
	// pattern reaches.
	IDs []Token

	// shape is Text with each id replaced by a mark and the id's kind. Names of
	// one shape differ in their ids only.
	shape     []byte
	shapeHash uint64
	// buffer holds the shape, unless a stencil lent its own.
	buffer  []byte
	copied  int
	tokens  []Token
	isSplit bool
	// skeleton is empty unless it was worked out ahead of the miner.
	skeleton []byte
	// owner is nil until the shape has been looked up.
	owner *Owner
}

const (
	// mark cannot be mistaken for a name's own byte, because text that is not
	// UTF-8 becomes an id of class Binary.
	mark = 0xff
	// javaMark follows mark at the start of a Java-serialised name's shape.
	javaMark = 0xfe

	// maxTokens is the most words and ids that a mined pattern has.
	maxTokens = 48
	// maxSegment is the length in bytes above which a segment is a token, whatever it holds.
	maxSegment = 256
)

// Unwrap returns the string inside a name that Java's object serialiser wrote.
func Unwrap(name []byte) (inner []byte, isJava bool) {
	const header = "\xac\xed\x00\x05t" // magic, version, TC_STRING; a 16-bit length follows
	const start = len(header) + 2
	if len(name) < start || string(name[:len(header)]) != header || int(name[start-2])<<8|int(name[start-1]) != len(name)-start {
		return name, false
	}
	return name[start:], true
}

// Read takes name apart, in place of the name that n held.
func (n *Name) Read(name []byte) { n.read(Unwrap(name)) }

func (n *Name) read(text []byte, isJava bool) {
	n.Text, n.Java = text, isJava
	n.isSplit, n.owner = false, nil
	n.restart()
	if marks, ok := expressSessionMarks(text); ok {
		n.addToken(len(expressPrefix), len(text), marks)
	} else if seen := n.scan(0, len(n.Text)); seen&(control|nonASCII) != 0 {
		n.rescanBinary(seen)
	}
	n.endShape()
}

func (n *Name) endShape() {
	if len(n.IDs) <= maxTokens {
		n.shape = append(n.shape, n.Text[n.copied:min(len(n.Text), n.copied+maxShape)]...)
	}
	n.buffer, n.shapeHash = n.shape, xxhash.Sum64(n.shape)
}

// maxShape bounds each stretch of text in a shape. A name that it cuts has
// too many segments for any pattern.
const maxShape = (maxSegment + 1) * (maxSkeleton + 1)

func (n *Name) restart() {
	n.IDs, n.shape, n.copied = n.IDs[:0], n.buffer[:0], 0
	if n.Java {
		n.shape = append(n.shape, mark, javaMark)
	}
}

func (n *Name) addID(start, end int, class Class) {
	if len(n.IDs) > maxTokens {
		return
	}
	n.IDs = append(n.IDs, Token{Start: start, End: end, Class: class})
	n.shape = append(n.shape, n.Text[n.copied:min(start, n.copied+maxShape)]...)
	n.shape = append(n.shape, mark, byte(class.kind()))
	n.copied = end
}

func (n *Name) addToken(start, end int, marks symbols) {
	if len(n.IDs) <= maxTokens {
		n.addID(start, end, Opaque)
		n.IDs[len(n.IDs)-1].marks = marks
	}
}

// scan finds the ids in Text[from:to], segment by segment, and returns the
// traits of the bytes. Most segments are a plain word or a number, which their
// traits show without a second look.
func (n *Name) scan(from, to int) (all traits) {
	text := n.Text[:to]
	for start := from; start < len(text); {
		end, seen := run(text, start, ^hard)
		all |= seen
		if end < len(text) && text[end] == '/' && start > 0 && text[start-1] == ':' {
			if last := slashedBase64End(text, start); last > 0 {
				n.addToken(start, last, symbolsIn(text[start:last]))
				start = last + 1
				continue
			}
		}
		switch size := end - start; {
		case size == 0:
			if last := mappedIPv4End(text, start); last > 0 {
				n.addID(start, last, IP)
				end = last
			}
		case seen&lowerRest != 0 && seen.only(lower) && size <= maxPlainWord:
		case size > maxSegment:
			n.addToken(start, end, anySymbol)
		case seen == digit && size > 4:
			n.addID(start, end, numberClass(text[start:end]))
		default:
			for last := n.scanSegment(text, start, end, seen); end < last; end++ {
				all |= traitsOf[text[end]]
			}
		}
		start = end + 1
	}
	return all
}

// rescanBinary makes one id of the part of a name that is not text. Raw bytes
// hold separators by chance, so it reaches from the first such segment to the
// first colon after the last.
func (n *Name) rescanBinary(seen traits) {
	text := n.Text
	if seen&control == 0 && utf8.Valid(text) {
		return
	}
	first, last := -1, 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if size == 1 && (r == utf8.RuneError || traitsOf[r] == control) {
			if last = at; first < 0 {
				first = at
			}
		}
		at += size
	}
	start, end := bytes.LastIndexByte(text[:first], ':')+1, len(text)
	if colon := bytes.IndexByte(text[last:], ':'); colon >= 0 && len(text)-(last+colon) > 3 {
		end = last + colon
	}
	n.restart()
	n.scan(0, start)
	n.addID(start, end, Binary)
	n.scan(min(end+1, len(text)), len(text))
}

// Tokens lists the words and ids of the name from left to right; between them
// are separators. A word has class [Word], or [Literal] if a framework fixes it
// so that it never folds. Like IDs, the list ends early for an absurd name.
func (n *Name) Tokens() []Token {
	if !n.isSplit {
		n.split()
	}
	return n.tokens
}

func (n *Name) split() {
	n.isSplit, n.tokens = true, n.tokens[:0]
	separators := hard
	if !n.hasHardSeparator() {
		separators |= soft | base64Sign | atSign
	}
	from := 0
	for i, id := range n.IDs {
		n.addWords(from, id.Start, separators, i > 0)
		n.tokens = append(n.tokens, id)
		from = id.End
	}
	n.addWords(from, len(n.Text), separators, len(n.IDs) > 0)
	n.fixFrameworkWords()
}

func (n *Name) hasHardSeparator() bool {
	for i := 0; i < len(n.shape); i++ {
		if c := n.shape[i]; c == mark {
			i++
		} else if traitsOf[c] == hard {
			return true
		}
	}
	return false
}

// addWords adds the words of Text[from:to], which holds no id. The soft
// separators that set an id apart belong to no word.
func (n *Name) addWords(from, to int, separators traits, afterID bool) {
	text := n.Text
	for afterID && from < to && traitsOf[text[from]]&soft != 0 {
		from++
	}
	for beforeID := to < len(text); beforeID && to > from && traitsOf[text[to-1]]&soft != 0; {
		to--
	}
	for from < to && len(n.tokens) <= maxTokens {
		end, _ := run(text[:to], from, ^separators)
		if end > from {
			n.tokens = append(n.tokens, Token{Start: from, End: end, Class: Word})
		}
		from = end + 1
	}
}

// stemLength returns the length of a word without the digits that end it, as in
// user42.
func stemLength[T string | []byte](word T) int {
	size := len(word)
	for size > 1 && traitsOf[word[size-1]] == digit {
		size--
	}
	for at := max(0, size-2); at < size && size < len(word); at++ {
		if word[at] == '%' {
			size = max(size, at+escapeLength(word[at:]))
		}
	}
	return size
}

// maxSkeleton bounds the separators and marks of a mined pattern, in bytes.
const maxSkeleton = 200

// appendSkeleton appends what is left of the name when words and ids are
// replaced by their kinds. Only names of one skeleton can share a row. It
// reports false for a name with more parts than a pattern may have.
func (n *Name) appendSkeleton(dst []byte) (skeleton []byte, ok bool) {
	if len(n.skeleton) > 0 {
		return append(dst, n.skeleton...), true
	}
	tokens := n.Tokens()
	if len(tokens) > maxTokens {
		return dst, false
	}
	start := len(dst)
	if n.Java {
		dst = append(dst, mark, javaMark)
	}
	from := 0
	for _, token := range tokens {
		if token.Class == Literal {
			continue
		}
		if token.Start-from > maxSkeleton {
			return dst, false
		}
		dst = append(dst, n.Text[from:token.Start]...)
		dst = append(dst, mark, byte(token.Class.kind()))
		from = token.End
	}
	if len(dst)-start+len(n.Text)-from > maxSkeleton {
		return dst, false
	}
	return append(dst, n.Text[from:]...), true
}
