package keylist

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
)

// headerSearchLines allows for a title above the table.
const headerSearchLines = 10

// header is the row that names a table's columns.
type header struct {
	columns   []string
	separator rune
	// line counts from 1; end is the offset of the line after it.
	line, end int
}

// findHeader looks for a row with the column "key" and another column of a key row.
func findHeader(start []byte) (header, bool) {
	var h header
	for line := range bytes.Lines(start) {
		if h.line++; h.line > headerSearchLines || bytes.ContainsRune(bytes.TrimSpace(line), '\r') {
			break
		}
		h.end += len(line)
		for _, h.separator = range ",;\t|" {
			h.columns = strings.Split(strings.ToLower(string(line)), string(h.separator))
			for i, column := range h.columns {
				h.columns[i] = strings.Trim(column, "\" \t\r\n")
			}
			if h.has("key") && slices.ContainsFunc([]string{"db", "type", "bytes", "length", "big", "redacted"}, h.has) {
				return h, true
			}
		}
	}
	return header{}, false
}

func (h *header) has(column string) bool { return slices.Contains(h.columns, column) }

func readCSV(text *bufio.Reader, h header, take func(Row) error) error {
	if h.has("redacted") {
		return errRedacted
	}
	for _, column := range []string{"key", "db", "big", "type"} {
		if i := slices.Index(h.columns, column); i >= 0 && slices.Contains(h.columns[i+1:], column) {
			return fmt.Errorf("line %d has two columns named %s: remove or rename the one that is not meant", h.line, column)
		}
	}
	if _, err := text.Discard(h.end); err != nil {
		return err
	}
	limited := &io.LimitedReader{R: text}
	table := csv.NewReader(limited)
	table.Comma, table.FieldsPerRecord, table.ReuseRecord = h.separator, -1, true
	for {
		limited.N = maxLineBytes
		cells, err := table.Read()
		var malformed *csv.ParseError
		switch {
		case limited.N <= 0:
			return tooLong("a CSV row", maxLineBytes)
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &malformed):
			return fmt.Errorf("line %d is not valid CSV: %w", h.line+malformed.Line, malformed.Err)
		case err != nil:
			return err
		case !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }):
			continue
		}
		row, err := h.parse(cells)
		if err != nil {
			line, _ := table.FieldPos(0)
			return fmt.Errorf("line %d: %w", h.line+line, err)
		}
		if err := take(row); err != nil {
			return err
		}
	}
}

func (h *header) parse(cells []string) (row Row, err error) {
	// A row cut short could end in part of a name, which is another key's name.
	if len(cells) != len(h.columns) {
		return row, fmt.Errorf("the row has %d cells, but the heading has %d columns; the file may be cut short", len(cells), len(h.columns))
	}
	for i, column := range h.columns {
		cell := strings.TrimSpace(cells[i])
		switch column {
		case "key":
			if cell == "" || cell != cells[i] {
				return row, errors.New("the key is empty or has a space at one end: correct the cell, or put the name in double quotes")
			}
			if row.Name, err = keyspace.ParseName(cell); err != nil {
				return row, err
			}
		case "db":
			if row.DB, err = strconv.Atoi(cell); err != nil || row.DB < 0 {
				return row, fmt.Errorf("db is %q, which is not a database number", cell)
			}
			row.HasDB = true
		case "type":
			row.Type = listedType(cell)
		case "source":
			row.Source = listedSource(cell)
		case "big":
			big, err := strconv.ParseBool(strings.ToLower(cell))
			if err != nil && cell != "" {
				return row, fmt.Errorf("big is %q: write true or false", cell)
			}
			row.NotBig = !big
		}
	}
	return row, nil
}
