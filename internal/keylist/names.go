// Package keylist reads lists of key names.
//
// Start at [Read] for any list that redisops or a person writes, or at
// [NewNames] for one known to hold a name on each line.
package keylist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"redisops/internal/keyspace"
	"redisops/internal/textfile"
)

const (
	bufferBytes = 64 << 10
	// maxRecordBytes bounds a line, a CSV row or a JSON value.
	maxRecordBytes = 64 << 20
)

var errTooLong = fmt.Errorf("longer than the limit of %s; is this a list of keys?", keyspace.FormatSize(maxRecordBytes))

// Names reads a list with one name on each line, as [keyspace.Spell] or
// `redis-cli --scan` writes it. Blank lines are passed over.
type Names struct {
	lines *bufio.Scanner
	line  int
	text  []byte
}

// NewNames reads from r, in any encoding that [textfile.NewReader] knows.
func NewNames(r io.Reader) *Names { return newNames(textfile.NewReader(r)) }

func newNames(text io.Reader) *Names {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferBytes), maxRecordBytes)
	return &Names{lines: lines}
}

// Next returns a name that is valid until the next call, or [io.EOF]. Only a
// quoted name costs an allocation.
func (n *Names) Next() ([]byte, error) {
	for n.lines.Scan() {
		n.line++
		n.text = n.lines.Bytes()
		if len(n.text) == 0 || n.text[0] <= ' ' && len(bytes.Trim(n.text, " \t")) == 0 {
			continue
		}
		if n.text[0] != '"' {
			return n.text, nil
		}
		name, err := keyspace.ParseName(string(bytes.TrimRight(n.text, " \t")))
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n.line, err)
		}
		return name, nil
	}
	switch err := n.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is %w", n.line+1, errTooLong)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

// Line is the number of the line that [Names.Next] read last.
func (n *Names) Line() int { return n.line }
