package render

import (
	"encoding/json"
	"io"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

const keyBufferBytes = 128 << 10

// KeyWriter streams key rows as a table, CSV or JSON lines, in constant memory.
type KeyWriter struct {
	// Redacted marks each row as having a pattern for its name. Set it before the first.
	Redacted bool
	// Patterns adds a column for each key's pattern. Set it before the first row.
	Patterns bool
	// On a narrow Terminal the table leaves out its encoding and usage columns.
	Terminal Terminal

	w      io.Writer
	format Format
	// sourceWidth is the width of the table's source column; 0 leaves it out.
	sourceWidth int
	// usage is the table's column for idle time or frequency, if any.
	usage   keyspace.Fields
	started bool
	encoder keyspace.RowEncoder
	// jsonTexts holds the patterns as JSON strings.
	jsonTexts map[string][]byte
	// field is scratch space for one value of the table.
	field  []byte
	buffer []byte
	err    error
}

// NewKeyWriter returns a writer for keys from the named sources.
func NewKeyWriter(w io.Writer, format Format, sources []string) *KeyWriter {
	writer := &KeyWriter{w: w, format: format, encoder: keyspace.RowEncoder{Streamed: true}, jsonTexts: map[string][]byte{}}
	if len(sources) > 1 {
		writer.sourceWidth = len("SOURCE")
		for _, source := range sources {
			writer.sourceWidth = max(writer.sourceWidth, len(wording.Printable(source)))
		}
	}
	return writer
}

// Write adds a row. After an error, which it returns, it writes nothing more.
func (w *KeyWriter) Write(k *keyspace.Key, big bool, pattern string) error {
	if !w.started {
		if !w.narrow() {
			w.usage = k.Known & (keyspace.FieldIdle | keyspace.FieldFrequency)
		}
		w.start()
	}
	switch w.format {
	case JSONLines:
		w.buffer = w.encoder.AppendJSON(w.buffer, k, big)
		if w.Patterns {
			w.buffer = append(append(append(w.buffer[:len(w.buffer)-1], `,"pattern":`...), w.jsonText(pattern)...), '}')
		}
		if w.Redacted {
			w.buffer = append(w.buffer[:len(w.buffer)-1], `,"redacted":true}`...)
		}
	case CSV:
		w.buffer = w.encoder.AppendCSV(w.buffer, k, big)
		if w.Patterns {
			w.buffer = keyspace.AppendCSVText(append(w.buffer, ','), []byte(pattern))
		}
		if w.Redacted {
			w.buffer = append(w.buffer, ",true"...)
		}
	default:
		w.appendTableRow(k, pattern)
	}
	w.buffer = append(w.buffer, '\n')
	if len(w.buffer) >= keyBufferBytes {
		return w.Flush()
	}
	return w.err
}

func (w *KeyWriter) jsonText(pattern string) []byte {
	text, found := w.jsonTexts[pattern]
	if !found {
		text, _ = json.Marshal(pattern) // a string cannot fail
		w.jsonTexts[pattern] = text
	}
	return text
}

// Flush writes out the rows so far.
func (w *KeyWriter) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.w.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// Close ends the output. A table closes with the header's caveats; the other
// formats hold rows only.
func (w *KeyWriter) Close(h *Header) error {
	if !w.started {
		w.start()
	}
	if w.format == Table {
		for _, caveat := range h.Caveats() {
			w.buffer = append(append(w.buffer, wording.Printable(caveat)...), '\n')
		}
	}
	return w.Flush()
}

func (w *KeyWriter) start() {
	w.started = true
	switch w.format {
	case JSONLines:
	case CSV:
		w.buffer = append(w.buffer, strings.Replace(keyspace.RowCSVHeader, ",big,", ",over_limits,", 1)...)
		if w.Patterns {
			w.buffer = append(w.buffer, ",pattern"...)
		}
		if w.Redacted {
			w.buffer = append(w.buffer, ",redacted"...)
		}
		w.buffer = append(w.buffer, '\n')
	default:
		w.appendTableHeader()
	}
}
