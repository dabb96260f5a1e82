package cmd

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"redisops/cmd/internal/render"
	"redisops/internal/wording"
)

// streams are the process's input and outputs, and what is known about them.
type streams struct {
	in       io.Reader
	out, err io.Writer

	inIsTerminal, outIsTerminal, errIsTerminal bool
	// terminal describes out.
	terminal render.Terminal
	quiet    bool
}

func processStreams() *streams {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	s := &streams{
		in: os.Stdin, out: os.Stdout, err: os.Stderr,
		inIsTerminal: isTerminal(os.Stdin), outIsTerminal: isTerminal(os.Stdout), errIsTerminal: isTerminal(os.Stderr),
	}
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		s.terminal = render.Terminal{Width: width, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	}
	return s
}

// warnf writes a line that --quiet does not hide.
func (s *streams) warnf(format string, args ...any) {
	_, _ = fmt.Fprintln(s.err, wording.Printable(fmt.Sprintf(format, args...))) // there is nowhere left to report a failure
}

// notef writes a line unless --quiet was given.
func (s *streams) notef(format string, args ...any) {
	if !s.quiet {
		s.warnf(format, args...)
	}
}

// notify writes a remark, over the progress bar if there is one.
func (s *streams) notify(remark string) {
	if s.errIsTerminal && !s.quiet {
		_, _ = fmt.Fprint(s.err, "\r\x1b[K") // as in warnf
	}
	s.notef("%s", remark)
}
