package cmd

import (
	"context"
	"errors"
	"strings"
	"syscall"

	"redisops/cmd/internal/run"
)

const (
	exitDone        = 0
	exitFindings    = 1
	exitFailed      = 2
	exitPartial     = 3
	exitInterrupted = 130
)

// A verb returns one of these, possibly wrapped, for an exit code other than
// exitFailed. Returned bare they print nothing: the report has said it all.
var (
	errFindings    = errors.New("findings at or above --fail-on")
	errPartial     = errors.New("partial result")
	errInterrupted = errors.New("interrupted")
)

// exit reports how a run ended, and is the one place where that becomes a code.
func (s *streams) exit(ctx context.Context, err error, args []string) int {
	interrupted := errors.Is(context.Cause(ctx), errInterrupted)
	switch {
	case err == nil, errors.Is(err, errOutputClosed) && !interrupted:
		return exitDone
	case interrupted && errors.Is(err, context.Canceled):
		s.warnf("redisops: interrupted")
	case err != errFindings && err != errPartial: //nolint:errorlint // only the bare values are silent
		for line := range strings.Lines(run.HidePasswords(err.Error(), args)) {
			// cobra sets its suggestions apart with blank lines and tabs, which would be printed as escapes.
			if text := strings.Trim(line, "\t\n"); text != "" {
				s.warnf("redisops: %s", text)
			}
		}
	}
	switch {
	case interrupted:
		return exitInterrupted
	case errors.Is(err, errPartial):
		return exitPartial
	case errors.Is(err, errFindings):
		return exitFindings
	}
	return exitFailed
}

// errOutputClosed ends a streaming verb quietly when its reader has had enough.
var errOutputClosed = errors.New("the output was closed")

// closedOutput turns a broken pipe, met while writing results, into [errOutputClosed].
func closedOutput(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errOutputClosed
	}
	return err
}
