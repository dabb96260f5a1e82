package inspect

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

// How much of an element's and of a string's start is kept, to tell what it holds.
const (
	elementHead = 4 << 10
	stringHead  = 256 << 10
)

// The kinds of content that the advice treats specially.
const (
	holdsJSON        = "json"
	holdsJava        = "java-serialised"
	holdsHyperLogLog = "hyperloglog"
)

type signature struct {
	magic, kind string
	// dense says that the format is compressed already.
	dense bool
}

var signatures = []signature{
	{"\xac\xed\x00\x05", holdsJava, false},
	{"HYLL\x00\x00\x00\x00", holdsHyperLogLog, false}, {"HYLL\x01\x00\x00\x00", holdsHyperLogLog, false},
	{"\x1f\x8b\x08", "gzip", true}, {"\x28\xb5\x2f\xfd", "zstd", true}, {"\x04\x22\x4d\x18", "lz4", true},
	{"\x78\x9c", "zlib", true}, {"\x78\xda", "zlib", true}, {"\x78\x01", "zlib", true},
	{"\xff\x06\x00\x00sNaPpY", "snappy", true}, {"\x82SNAPPY\x00", "snappy", true},
	{"\xfd7zXZ\x00", "xz", true}, {"BZh91AY", "bzip2", true}, {"PK\x03\x04", "zip", true},
	{"\x89PNG\r\n", "png", true}, {"\xff\xd8\xff", "jpeg", true}, {"%PDF-", "pdf", false},
	{"\x80\x04\x95", "python-pickle", false}, {"\x80\x05\x95", "python-pickle", false},
}

func isDense(kind string) bool {
	return slices.ContainsFunc(signatures, func(s signature) bool { return s.dense && s.kind == kind })
}

// classify names what head is, or is the start of if it was cut.
func classify(head []byte, cut bool) string {
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return s.kind
		}
	}
	if cut {
		head = wholeRunes(head)
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch text := bytes.TrimSpace(head); {
	case len(head) == 0:
		return "empty"
	case !utf8.Valid(head) || bytes.ContainsFunc(head, isControl):
		return "binary"
	case isJSON(text, cut):
		return holdsJSON
	case isNumber(head):
		return "number"
	case bytes.HasPrefix(text, []byte("<")) && bytes.Contains(text, []byte("</")):
		return "html-or-xml"
	}
	return "text"
}

func isNumber(text []byte) bool {
	if len(text) > 32 || !json.Valid(text) {
		return false
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

func isJSON(text []byte, cut bool) bool {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	if !cut {
		return json.Valid(text)
	}
	// The start of a document has no fault before its end.
	fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	return ok && fault.Offset >= int64(len(text))
}

// wholeRunes drops a character that a cut left unfinished.
func wholeRunes(text []byte) []byte {
	for back := 1; back < utf8.UTFMax && back <= len(text); back++ {
		if !utf8.FullRune(text[len(text)-back:]) {
			return text[:len(text)-back]
		}
	}
	return text
}

// stringTally takes a string in pieces of any size.
type stringTally struct {
	bytes       int64
	head, block []byte
}

func (s *stringTally) add(piece []byte, sample *compressionSample) {
	s.bytes += int64(len(piece))
	s.head = append(s.head, piece[:min(len(piece), stringHead-len(s.head))]...)
	for len(piece) > 0 {
		n := min(len(piece), compressionBlock-len(s.block))
		if s.block, piece = append(s.block, piece[:n]...), piece[n:]; len(s.block) == compressionBlock {
			s.finish(sample)
		}
	}
}

func (s *stringTally) finish(sample *compressionSample) {
	if len(s.block) > 0 && s.bytes >= worthCompressing {
		sample.offer(s.block)
	}
	s.block = s.block[:0]
}

const (
	// worthCompressing is the size below which gzip's own framing eats the gain.
	worthCompressing = 256
	compressionBlock = 256 << 10
	// samplesPerStride blocks are compressed before the gap between them doubles,
	// so the work grows with the logarithm of the key's size.
	samplesPerStride = 16
)

// compressionSample estimates what gzip makes of many blocks, each on its own.
type compressionSample struct {
	writer *gzip.Writer
	// skip is the blocks to pass over before the next sample.
	skip, samples int
	// offered totals all blocks, and compressed estimates their size in gzip.
	offered, compressed float64
	lastShare           float64
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

func (c *compressionSample) offer(data []byte) {
	// A block that outweighs all before it is never judged by its neighbours.
	if c.skip--; c.skip < 0 || float64(len(data)) > c.offered {
		c.lastShare = c.measure(data[:min(len(data), compressionBlock)])
		c.samples++
		c.skip = 1<<min(c.samples/samplesPerStride, 20) - 1
	}
	c.offered += float64(len(data))
	c.compressed += float64(len(data)) * c.lastShare
}

func (c *compressionSample) measure(block []byte) float64 {
	var size byteCounter
	if c.writer == nil {
		c.writer = gzip.NewWriter(&size)
	}
	c.writer.Reset(&size)
	_, _ = c.writer.Write(block) // a byteCounter cannot fail
	_ = c.writer.Close()
	return float64(size) / float64(len(block))
}

// share is nil if nothing was long enough to try.
func (c *compressionSample) share() *float64 {
	if c.offered == 0 {
		return nil
	}
	return new(c.compressed / c.offered)
}
