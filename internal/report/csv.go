package report

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"redisops/internal/keyspace"
)

// A csvSection has one table that holds all of its rows, with the columns
// named as in JSON. Most build a [table] and return its csvLines.
type csvSection interface {
	csvLines(r *Report) (header string, rows [][]byte)
}

// writeCSV writes the first section that has a CSV form.
func writeCSV(w io.Writer, r *Report, _ Terminal) error {
	for _, s := range r.sections() {
		if s, ok := s.(csvSection); ok {
			header, rows := s.csvLines(r)
			moreColumns, moreValues := r.csvMarks()
			out := []byte(header + moreColumns + "\n")
			for _, row := range rows {
				out = append(append(append(out, row...), moreValues...), '\n')
			}
			_, err := w.Write(out)
			return err
		}
	}
	return errors.New("this report has no CSV form: use --format json")
}

// csvMarks are the further columns by which every row of a report says that it
// is not the plain whole.
func (h *Header) csvMarks() (columns, values string) {
	mark := func(column string, applies bool) {
		if applies {
			columns, values = columns+","+column, values+",true"
		}
	}
	mark("partial", !h.Complete)
	mark("sampled", h.Sampled)
	mark("redacted", h.Redacted)
	return columns, values
}

func (t table) csvLines() (header string, rows [][]byte) {
	for _, cells := range t.rows {
		var row []byte
		for _, c := range cells {
			if c.kind == kindNumber || c.kind == kindShare {
				row = append(row, c.raw...)
			} else {
				row = appendCSVText(row, []byte(Printable(c.raw)))
			}
			row = append(row, ',')
		}
		rows = append(rows, row[:len(row)-1])
	}
	return strings.Join(t.columns, ","), rows
}

// appendCSVText appends printable text as one field. Text that a spreadsheet
// would take for a formula is first put in the quoted key spelling.
func appendCSVText(dst, text []byte) []byte {
	if len(text) > 0 && (text[0] == '=' || text[0] == '+' || text[0] == '-' || text[0] == '@') {
		text = keyspace.AppendQuoted(nil, text)
	}
	// Semicolons are quoted as well: spreadsheets in many locales split at them.
	if bytes.IndexByte(text, ',') < 0 && bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, ';') < 0 {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
