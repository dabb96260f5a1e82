package value

import (
	"errors"
	"io"
	"slices"
	"strconv"
)

// sizedBytes is how much of a string is read ahead to learn its length. What APPEND
// reserves beyond that, 1 MiB at most, is small beside it.
const sizedBytes = 8 << 20

// sizeString reads on from a SET, and returns commands for what it has read.
//
// The first writes the last byte, which makes the server allocate the exact size.
// No other writes that byte: a key that is evicted on the way comes out too short.
func (r *Reader) sizeString(set Command) ([]Command, error) {
	text := slices.Clone(set.Args[2])
	for len(text) < sizedBytes {
		next, err := r.nextInFile()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if string(next.Args[0]) != "APPEND" {
			return nil, r.unexpected()
		}
		text = append(text, next.Args[2]...)
	}
	setRange := func(from, to int) Command {
		return Command{Args: [][]byte{[]byte("SETRANGE"), r.key.Name, []byte(strconv.Itoa(from)), text[from:to]}, keyAt: 1}
	}
	// Short pieces, since each stands in the server's query buffer beside the string.
	const pieceBytes = 64 << 10
	last := len(text) - 1
	commands := []Command{setRange(last, len(text))}
	for from := 0; from < last; from += pieceBytes {
		commands = append(commands, setRange(from, min(from+pieceBytes, last)))
	}
	return commands, nil
}
