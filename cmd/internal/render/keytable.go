package render

import (
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// A streamed table cannot measure its rows first, so its columns are as wide as
// common values, and a longer one shifts only its own line. A negative width
// aligns left. Numbers are plain digits, for sort and awk.
const (
	bytesWidth    = 9
	lengthWidth   = 8
	typeWidth     = -6
	encodingWidth = -10
	timeWidth     = 7
	dbWidth       = 2
	patternWidth  = -28
)

// roomyTerminal is the width from which all columns leave room for a usual name.
const roomyTerminal = 100

func (w *KeyWriter) narrow() bool { return w.Terminal.Width > 0 && w.Terminal.Width < roomyTerminal }

func (w *KeyWriter) appendTableHeader() {
	w.appendWord("BYTES", bytesWidth)
	w.appendWord("LENGTH", lengthWidth)
	w.appendWord("TYPE", typeWidth)
	if !w.narrow() {
		w.appendWord("ENCODING", encodingWidth)
	}
	w.appendWord("TTL", timeWidth)
	w.appendWord("DB", dbWidth)
	if w.usage.Has(keyspace.FieldFrequency) {
		w.appendWord("FREQ", timeWidth)
	} else if w.usage != 0 {
		w.appendWord("IDLE", timeWidth)
	}
	if w.Patterns {
		w.appendWord("PATTERN", patternWidth)
	}
	if w.sourceWidth > 0 {
		w.appendWord("SOURCE", -w.sourceWidth)
	}
	w.buffer = append(w.buffer, "KEY\n"...)
}

func (w *KeyWriter) appendTableRow(k *keyspace.Key, pattern string) {
	w.field = w.field[:0]
	if k.Estimated {
		w.field = append(w.field, '~')
	}
	w.appendField(keyspace.AppendKnown(w.field, k.Bytes, k.Known.Has(keyspace.FieldBytes), "?"), bytesWidth)
	w.appendField(keyspace.AppendKnown(w.field, k.Length, k.Known.Has(keyspace.FieldLength), "?"), lengthWidth)
	typeName, encoding := "?", "?"
	if k.Known.Has(keyspace.FieldType) {
		typeName = k.TypeName()
	}
	if k.Known.Has(keyspace.FieldEncoding) {
		encoding = k.Encoding.String()
	}
	w.appendField(append(w.field, w.encoder.SpellText(typeName)...), typeWidth)
	if !w.narrow() {
		w.appendWord(encoding, encodingWidth)
	}
	w.appendField(appendTTL(w.field, k), timeWidth)
	w.appendField(strconv.AppendInt(w.field, int64(k.DB), 10), dbWidth)
	switch {
	case w.usage == 0:
	case k.Known&w.usage == 0:
		w.appendWord("?", timeWidth)
	case w.usage.Has(keyspace.FieldFrequency):
		w.appendField(strconv.AppendInt(w.field, int64(k.Frequency), 10), timeWidth)
	default:
		w.appendField(wording.AppendSeconds(w.field, k.Idle), timeWidth)
	}
	if w.Patterns {
		w.appendWord(withoutSpaces(pattern), patternWidth)
	}
	if w.sourceWidth > 0 {
		w.appendField(append(w.field, w.encoder.SpellSource(k.Shard)...), -w.sourceWidth)
	}
	w.buffer = keyspace.AppendSpelled(w.buffer, k.Name)
}

var quotedEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// withoutSpaces spells a pattern as one word, so that only the key, which is last, may hold spaces.
func withoutSpaces(spelled string) string {
	if !strings.Contains(spelled, " ") {
		return spelled
	}
	if spelled[0] != '"' {
		spelled = `"` + quotedEscapes.Replace(spelled) + `"`
	}
	return strings.ReplaceAll(spelled, " ", `\x20`)
}

func (w *KeyWriter) appendWord(word string, width int) {
	w.appendField(append(w.field, word...), width)
}

// appendField pads field, which was built in w.field, and leaves that empty.
func (w *KeyWriter) appendField(field []byte, width int) {
	for n := len(field); n < width; n++ {
		w.buffer = append(w.buffer, ' ')
	}
	w.buffer = append(w.buffer, field...)
	for n := len(field); n < -width; n++ {
		w.buffer = append(w.buffer, ' ')
	}
	w.buffer = append(w.buffer, ' ', ' ')
	w.field = field[:0]
}
