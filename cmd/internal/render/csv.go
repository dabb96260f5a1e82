package render

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// A csvSection has one table that holds all of its rows, with the columns named
// as in JSON. It returns the header and then the rows, without line ends.
type csvSection interface {
	csvLines(r *Report) [][]byte
}

// writeCSV writes the first section that has a CSV form.
func writeCSV(w io.Writer, r *Report, _ Terminal) error {
	for _, s := range r.sections() {
		if result, isResult := s.(*Result); isResult && result.Brief {
			continue
		}
		if s, ok := s.(csvSection); ok {
			lines := s.csvLines(r)
			moreColumns, moreValues := r.csvMarks()
			header := string(lines[0]) + moreColumns + "\n"
			out := bufio.NewWriter(w) // it keeps the first error for Flush
			_, _ = out.WriteString(header)
			for _, row := range lines[1:] {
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

func (t table) csvLines() [][]byte {
	lines := [][]byte{[]byte(strings.Join(t.columns, ","))}
	for _, cells := range t.rows {
		lines = append(lines, csvRow(cells))
	}
	return lines
}

func csvRow(cells []cell) []byte {
	var row []byte
	for _, c := range cells {
		if c.kind == kindNumber || c.kind == kindShare {
			row = append(row, c.raw...)
		} else {
			row = keyspace.AppendCSVText(row, []byte(wording.Printable(c.raw)))
		}
		row = append(row, ',')
	}
	return row[:len(row)-1]
}
