// Package keylist reads lists of key names.
//
// Start at [Read] for keys that are to be deleted, or at [Source] for names that
// are only to be analysed.
package keylist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"redisops/internal/keyspace"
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

// nameLines reads the lines of a list that has one name on each.
type nameLines struct {
	scanner *bufio.Scanner
	// number is that of the last line read, counted from 1.
	number int
}

func newNameLines(text io.Reader) *nameLines {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, bufferBytes), maxLineBytes)
	return &nameLines{scanner: scanner}
}

// next returns the next line that is not blank, which is valid until the next
// call. It returns nil at the end, or when [nameLines.err] has an error.
func (l *nameLines) next() []byte {
	// After a failed read the last line may be cut short.
	for l.scanner.Scan() && l.scanner.Err() == nil {
		l.number++
		if line := l.scanner.Bytes(); len(line) > 0 && (line[0] > ' ' || len(bytes.Trim(line, " \t")) > 0) {
			return line
		}
	}
	return nil
}

func (l *nameLines) err() error {
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return tooLong(fmt.Sprint("line ", l.number+1), maxLineBytes)
	}
	return l.scanner.Err()
}

// nameOn takes a line as [keyspace.Spell] or `redis-cli --scan` writes it. Only a
// quoted name costs an allocation.
func nameOn(line []byte) ([]byte, error) {
	if line[0] != '"' {
		return line, nil
	}
	return keyspace.ParseName(string(bytes.TrimRight(line, " \t")))
}
