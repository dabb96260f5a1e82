package conn

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"time"

	"redisops/internal/textfile"
)

const (
	// LongestPassword is in bytes. Servers take no longer argument before a login.
	LongestPassword = 16 << 10
	// passwordCommandLimit leaves time for a cloud's command line to start and to fetch a token.
	passwordCommandLimit = time.Minute
)

// PasswordCommand prints a password, or a token that soon expires. The zero value is none.
type PasswordCommand struct {
	// Line is for the shell. It may hold a secret of its own, so nothing quotes it.
	Line string
	// Dir is where it runs; empty for the working directory.
	Dir string
}

// run returns the first line that the command prints. What the command says on
// standard error is dropped, since errors end up in reports, and it may show a secret.
func (c PasswordCommand) run(ctx context.Context) (string, error) {
	limited, stop := context.WithTimeout(ctx, passwordCommandLimit)
	defer stop()
	command := exec.CommandContext(limited, "sh", "-c", c.Line)
	if runtime.GOOS == "windows" {
		command = exec.CommandContext(limited, "cmd", "/C", c.Line)
	}
	var printed outputStart
	// An agent that the command leaves running may hold its output open for good.
	command.Dir, command.Stdout, command.WaitDelay = c.Dir, &printed, time.Second
	switch err := command.Run(); {
	case err != nil && limited.Err() != nil:
		return "", cmp.Or(ctx.Err(), fmt.Errorf("the password command had not ended after %v: it must not wait for input", passwordCommandLimit))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("the password command failed (%w): run it by hand to see why", err)
	}
	password, err := ReadPassword(&printed.kept)
	if err != nil {
		return "", fmt.Errorf("the password command must print a password, but %w", err)
	}
	return password, nil
}

// ReadPassword returns the first line of a file or of a command's output.
func ReadPassword(r io.Reader) (string, error) {
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(nil, LongestPassword+len("\r\n"))
	lines.Scan()
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", errors.New("its first line is longer than 16 KB")
	case err != nil:
		return "", err
	case lines.Text() == "":
		return "", errors.New("its first line is empty")
	}
	return lines.Text(), nil
}

// outputStart keeps enough of an output for the longest password in UTF-16, and drops the rest.
type outputStart struct{ kept bytes.Buffer }

func (o *outputStart) Write(p []byte) (int, error) {
	o.kept.Write(p[:min(len(p), 4*LongestPassword-o.kept.Len())])
	return len(p), nil
}
