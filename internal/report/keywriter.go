package report

import (
	"io"
	"strconv"
	"strings"
	"time"

	"redisops/internal/keyspace"
)

const keyBufferBytes = 128 << 10

// KeyWriter streams key rows as a table, CSV or JSON lines, in constant memory.
type KeyWriter struct {
	w      io.Writer
	format Format
	// sourceWidth is the width of the table's source column; 0 leaves it out.
	sourceWidth int
	// usage is the table's column for idle time or frequency, if any.
	usage   keyspace.Fields
	started bool
	encoder keyEncoder
	buffer  []byte
	err     error
}

// NewKeyWriter returns a writer for keys from the named sources.
func NewKeyWriter(w io.Writer, format Format, sources []string) *KeyWriter {
	writer := &KeyWriter{w: w, format: format, encoder: keyEncoder{streamed: true}}
	if len(sources) > 1 {
		writer.sourceWidth = len("SOURCE")
		for _, source := range sources {
			writer.sourceWidth = max(writer.sourceWidth, len(Printable(source)))
		}
	}
	return writer
}

// Write adds a row. After an error, which it returns, it writes nothing more.
func (w *KeyWriter) Write(k *keyspace.Key, big bool) error {
	if !w.started {
		w.usage = k.Known & (keyspace.FieldIdle | keyspace.FieldFrequency)
		w.start()
	}
	switch w.format {
	case JSONLines:
		w.buffer = w.encoder.appendJSON(w.buffer, k, big)
	case CSV:
		w.buffer = w.encoder.appendCSV(w.buffer, k, big)
	default:
		w.appendTableRow(k)
	}
	w.buffer = append(w.buffer, '\n')
	if len(w.buffer) >= keyBufferBytes {
		return w.Flush()
	}
	return w.err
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
			w.buffer = append(append(w.buffer, Printable(caveat)...), '\n')
		}
	}
	return w.Flush()
}

// A streamed table cannot measure its rows first, so its columns are as wide as
// common values, and a longer one shifts only its own line. A negative width
// aligns left.
var streamedWidths = [len(keyColumns)]int{9, 9, -6, -10, 7, 2}

const usageWidth = 7

func (w *KeyWriter) start() {
	w.started = true
	switch w.format {
	case JSONLines:
	case CSV:
		w.buffer = append(w.buffer, strings.Replace(keyCSVHeader, ",big,", ",over_limits,", 1)+"\n"...)
	default:
		for i, column := range keyColumns {
			w.appendColumn(strings.ToUpper(column), streamedWidths[i])
		}
		if w.usage.Has(keyspace.FieldFrequency) {
			w.appendColumn("FREQ", usageWidth)
		} else if w.usage != 0 {
			w.appendColumn("IDLE", usageWidth)
		}
		if w.sourceWidth > 0 {
			w.appendColumn("SOURCE", -w.sourceWidth)
		}
		w.buffer = append(w.buffer, "KEY\n"...)
	}
}

func (w *KeyWriter) appendTableRow(k *keyspace.Key) {
	for i, c := range keyCells(k) {
		if k.Type == keyspace.TypeModule {
			c.text = Printable(c.text)
		}
		w.appendColumn(c.text, streamedWidths[i])
	}
	switch {
	case w.usage == 0:
	case k.Known&w.usage == 0:
		w.appendColumn("?", usageWidth)
	case w.usage.Has(keyspace.FieldFrequency):
		w.appendColumn(strconv.Itoa(int(k.Frequency)), usageWidth)
	default:
		w.appendColumn(span(time.Duration(k.Idle)*time.Second), usageWidth)
	}
	if w.sourceWidth > 0 {
		w.appendColumn(Printable(k.Shard.Name), -w.sourceWidth)
	}
	w.buffer = keyspace.AppendSpelled(w.buffer, k.Name)
}

func (w *KeyWriter) appendColumn(text string, width int) {
	for n := len(text); n < width; n++ {
		w.buffer = append(w.buffer, ' ')
	}
	w.buffer = append(w.buffer, text...)
	for n := len(text); n < -width; n++ {
		w.buffer = append(w.buffer, ' ')
	}
	w.buffer = append(w.buffer, ' ', ' ')
}
