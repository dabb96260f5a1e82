package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"redisops/internal/conn"
)

// askPassword reads a line without echo from a terminal, or as it is from a
// pipe. Ctrl-C ends the wait and puts the terminal back as it was.
func askPassword(ctx context.Context, s *streams, prompt string) (string, error) {
	read := func() ([]byte, error) { return readLineUnbuffered(s) }
	if s.inIsTerminal {
		fd := int(os.Stdin.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprint(s.err, prompt) // a hidden prompt still takes its answer
		defer func() {
			_ = term.Restore(fd, state)
			s.warnf("")
		}()
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}

	var line []byte
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		line, err = read()
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-answered:
	}
	if len(line) == 0 && err != nil {
		return "", fmt.Errorf("no password was given on standard input (%w): set REDISCLI_AUTH instead", err)
	}
	return strings.TrimPrefix(strings.TrimSuffix(string(line), "\r"), "\ufeff"), nil
}

// readLineUnbuffered leaves the rest of standard input for a list of keys or a confirmation.
func readLineUnbuffered(s *streams) ([]byte, error) {
	var line []byte
	for next := make([]byte, 1); len(line) <= conn.LongestPassword; line = append(line, next[0]) {
		if _, err := io.ReadFull(s.in, next); err != nil || next[0] == '\n' {
			return line, err
		}
	}
	return nil, errors.New("its first line is longer than 16 KB")
}
