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
	bufferBytes  = 64 << 10
	maxLineBytes = 8 << 20
	// maxJSONBytes bounds one JSON value, which may be a whole report.
	maxJSONBytes = 64 << 20
)

func tooLong(what string, limit int64) error {
	return fmt.Errorf("%s is longer than the limit of %s: give a list with one key on each line", what, keyspace.FormatSize(limit))
}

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
	lines.Buffer(make([]byte, bufferBytes), maxLineBytes)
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
		return nil, tooLong(fmt.Sprint("line ", n.line+1), maxLineBytes)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

// Line is the number of the line that [Names.Next] read last.
func (n *Names) Line() int { return n.line }
