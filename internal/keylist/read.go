package keylist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/textfile"
)

// Row is one listed key.
type Row struct {
	// Name is valid until the callback returns.
	Name []byte
	// DB holds only if HasDB is set.
	DB    int
	HasDB bool
	// NotBig says that a bigkeys report lists the key, but as within the limits.
	NotBig bool
	// Type is what the key was when it was listed, or unknown if the list does not say.
	Type keyspace.Type
	// Source is the server's address or the dump's path that the key was read
	// from, or empty if the list does not say.
	Source string
}

// listedType reads a type as we and other tools write it. Any other word says
// nothing, since people keep their own notes in a column called "type".
func listedType(word string) keyspace.Type {
	const moduleTypeLetters = 9
	known, err := keyspace.ParseType(word)
	switch {
	case err == nil:
		return known
	case strings.EqualFold(word, "sortedset"):
		return keyspace.TypeZSet
	case len(word) == moduleTypeLetters:
		return keyspace.TypeModule
	}
	return keyspace.TypeUnknown
}

// listedSource undoes the spelling of a source. It is only shown, so text that
// is not a spelling stands as it is.
func listedSource(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	name, err := keyspace.ParseName(text)
	if err != nil {
		return text
	}
	return string(name)
}

var errRedacted = errors.New("this report was written with --redact, so its names are not the keys' own; use a report written without it")

// Read calls take for each key in a list of plain names, or in the CSV, JSON or
// JSON lines of `keys` and `bigkeys`.
//
// Lists are read in order to delete keys, so whatever could mean two different
// keys is refused. An error can follow any number of rows: act on none of them
// before Read has returned.
func Read(r io.Reader, take func(Row) error) error { return read(r, take, readNames) }

// read leaves a list that is neither CSV nor JSON to readPlain.
func read(r io.Reader, take func(Row) error, readPlain func(*nameLines, func(Row) error) error) error {
	text := bufio.NewReaderSize(textfile.NewReader(r), bufferBytes)
	start, err := text.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	// A quote must follow the brace, or it may open a hash tag.
	if regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`).Match(start) {
		return readJSON(text, take)
	}
	if header, found := findHeader(start); found {
		return readCSV(text, header, take)
	}
	return readPlain(newNameLines(text), take)
}

func readNames(lines *nameLines, take func(Row) error) error {
	for line, first := lines.next(), true; line != nil; line, first = lines.next(), false {
		name, err := nameOn(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", lines.number, err)
		}
		if problem := ambiguity(line, first); problem != "" {
			return fmt.Errorf("line %d %s", lines.number, problem)
		}
		if err := take(Row{Name: name}); err != nil {
			return err
		}
	}
	return lines.err()
}

// ambiguity says why a line of a plain list cannot be taken for a name, if it cannot.
func ambiguity(line []byte, first bool) string {
	switch {
	case first && bytes.EqualFold(bytes.Trim(line, " \t"), []byte("key")):
		return `may be a column heading or the name of a key: remove it, or write the name as "key"`
	case line[0] == '"':
		return ""
	case bytes.HasPrefix(line, []byte(`{"`)) && bytes.Contains(line, []byte(`"key":`)):
		return "is JSON, but the lines above it are not: remove the lines above it"
	case first && bytes.HasSuffix(line, []byte("  KEY")):
		return "is the heading of a table for people: write the list with --format csv"
	case len(bytes.Trim(line, " \t")) != len(line):
		return "begins or ends with a space: remove it, or put the name in double quotes if the space belongs to it"
	case bytes.IndexByte(line, '\r') >= 0:
		return `holds a carriage return: save the list with LF or CRLF line ends, or write the name in double quotes with \r`
	case bytes.IndexByte(line, 0) >= 0:
		return `holds a zero byte: give a text file, and write such a name in double quotes with \x00`
	}
	return ""
}
