package keylist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"redisops/internal/keyspace"
)

// Source is a list as a [keyspace.Source] of names alone. Nothing is deleted on
// its word, so unlike [Read] it takes an odd line for the odd name that it is.
type Source struct {
	// Path is "-" for Stdin.
	Path  string
	Stdin io.Reader
}

// Name implements [keyspace.Source].
func (s *Source) Name() string {
	if s.Path == "-" {
		return "standard input"
	}
	return s.Path
}

// Scan implements [keyspace.Source]. It counts progress in names.
func (s *Source) Scan(ctx context.Context, sink *keyspace.Sink) error {
	sink.Shard.Kind = keyspace.KindNames
	input := s.Stdin
	if s.Path != "-" {
		file, err := os.Open(s.Path)
		if err != nil {
			return fmt.Errorf("%w: name a list of keys, or - for standard input", errors.Unwrap(err))
		}
		defer file.Close()
		input = file
	}
	// Reading through a pipe of our own lets ctx end a read that has stalled.
	text, feed := io.Pipe()
	defer text.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.CopyBuffer(feed, struct{ io.Reader }{input}, make([]byte, bufferBytes))
		feed.CloseWithError(err)
	}()

	const progressStep = 4096
	var key keyspace.Key
	take := func(row Row) error {
		key.Name, key.DB = row.Name, row.DB
		if sink.Emit(&key); sink.Shard.Scanned%progressStep == 0 {
			sink.Progress.Done.Add(progressStep)
		}
		return nil
	}
	if err := read(text, take, readAnyNames); err != nil {
		return err
	}
	if sink.Shard.Scanned == 0 {
		return errors.New("the list has no names: check that the command which wrote it succeeded")
	}
	return nil
}

// javaLength10 is a Java-serialised name of ten bytes up to its length byte,
// which `redis-cli --scan` prints as a line break.
const javaLength10 = "\xac\xed\x00\x05t\x00"

// readAnyNames reads a name from each line, or from the last column if the first
// line shows the table of `keys` or redis-cli's numbered reply.
func readAnyNames(lines *nameLines, take func(Row) error) error {
	var before *layout
	for line := lines.next(); line != nil; line = lines.next() {
		if before == nil {
			var err error
			if before, err = layoutOf(line); err != nil {
				return err
			} else if before.hasHeading {
				continue
			}
		}
		if before.columns > 0 {
			if line = before.skip(line); len(line) == 0 {
				return fmt.Errorf("line %d does not have the columns of the first: give one list, as it was printed", lines.number)
			}
		}
		if string(line) == javaLength10 && lines.scanner.Scan() {
			lines.number++
			line = append([]byte(javaLength10+"\n"), lines.scanner.Bytes()...)
		} else if name, err := nameOn(line); err == nil {
			line = name
		}
		if err := take(Row{Name: line}); err != nil {
			return err
		}
	}
	return lines.err()
}

// layout is what precedes the name on each line.
type layout struct {
	columns int
	// sourceWidth is that of a further column, a path that may hold spaces.
	sourceWidth int
	hasHeading  bool
}

// layoutOf judges by a list's first line.
func layoutOf(line []byte) (*layout, error) {
	matches := func(expression string) bool { return regexp.MustCompile(expression).Match(line) }
	switch {
	case matches(`^(REDIS\d{4}|VALKEY\d{3})`), bytes.HasPrefix(line, []byte("\x1f\x8b")), bytes.HasPrefix(line, []byte("\x28\xb5\x2f\xfd")):
		return nil, errors.New("this is a dump or a compressed file, not a list of names: give a dump without --names, and pipe a " +
			"compressed list through zcat")
	case matches(`^(\(error\) |ERR |NOAUTH |NOPERM |WRONGPASS |LOADING |SCAN error: |Could not connect )`):
		return nil, errors.New("the list begins with an error of redis-cli, not with a name: run the command that wrote it again")
	case matches(`^(\x00[ -~]){4}|^([ -~]\x00){4}`):
		return nil, errors.New("this looks like UTF-16 without a byte order mark: save the list as UTF-8")
	case bytes.Count(line, []byte("\r")) > 1:
		return nil, errors.New("the lines end in a carriage return alone: save the list with LF or CRLF line ends")
	case matches(`^ *BYTES +LENGTH +TYPE .* KEY *$`):
		start := regexp.MustCompile(`SOURCE|KEY`).FindIndex(line)[0]
		return &layout{len(bytes.Fields(line[:start])), bytes.LastIndex(line, []byte("KEY")) - start, true}, nil
	case matches(`^ *1\) "`):
		return &layout{columns: 1}, nil
	}
	return new(layout), nil
}

// skip returns the name, which is spelled and so has no space at either end.
func (l *layout) skip(line []byte) []byte {
	for range l.columns {
		_, line, _ = bytes.Cut(bytes.TrimLeft(line, " "), []byte(" "))
	}
	line = bytes.TrimLeft(line, " ")
	return bytes.Trim(line[min(len(line), l.sourceWidth):], " ")
}
