package report

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"

	"redisops/internal/keyspace"
)

// A csvSection has one table that holds all of its rows, with the columns
// named as in JSON. Most build a [table] and return its csvLines.
type csvSection interface {
	csvLines(r *Report) (header string, rows csvRows)
}

// csvRows makes each row when it is asked for, so that a long table is never held whole.
type csvRows = iter.Seq[[]byte]

// writeCSV writes the first section that has a CSV form.
func writeCSV(w io.Writer, r *Report, _ Terminal) error {
	for _, s := range r.sections() {
		if s, ok := s.(csvSection); ok {
			header, rows := s.csvLines(r)
			moreColumns, moreValues := r.csvMarks()
			out := bufio.NewWriterSize(w, writeBufferBytes) // it keeps the first error for Flush
			_, _ = out.WriteString(header + moreColumns + "\n")
			for row := range rows {
				_, _ = out.Write(append(append(row, moreValues...), '\n'))
			}
			return out.Flush()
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

func (t table) csvLines() (header string, rows csvRows) {
	return strings.Join(t.columns, ","), func(yield func([]byte) bool) {
		for _, cells := range t.rows {
			if !yield(csvRow(cells)) {
				return
			}
		}
	}
}

func csvRow(cells []cell) []byte {
	var row []byte
	for _, c := range cells {
		if c.kind == kindNumber || c.kind == kindShare {
			row = append(row, c.raw...)
		} else {
			row = keyspace.AppendCSVText(row, []byte(Printable(c.raw)))
		}
		row = append(row, ',')
	}
	return row[:len(row)-1]
}
