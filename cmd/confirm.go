package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

var (
	errNoTerminal = errors.New("nothing was changed: there is no terminal to ask on. Add --yes to go ahead, or --dry-run to see the plan only")
	errDeclined   = errors.New("nothing was changed")
)

// confirm asks at the terminal, and fails unless the answer is yes. If standard
// input carried the run's data, the terminal behind standard error is asked.
func (s *streams) confirm(ctx context.Context, question string, inputUsed bool) error {
	terminal := s.in
	switch {
	case inputUsed && s.errIsTerminal:
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return errNoTerminal
		}
		defer tty.Close()
		terminal = tty
	case !s.inIsTerminal:
		return errNoTerminal
	}
	_, _ = fmt.Fprintf(s.err, "\n%s [y/N] ", question) // an unseen question is still answered with no

	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(terminal).ReadString('\n')
		answers <- answer
	}()
	select {
	case <-ctx.Done():
		s.warnf("")
		return ctx.Err()
	case answer := <-answers:
		if !strings.HasSuffix(answer, "\n") {
			s.warnf("") // Ctrl-D leaves the cursor after the question
		}
		if word := strings.ToLower(strings.TrimSpace(answer)); word != "y" && word != "yes" {
			return errDeclined
		}
	}
	s.warnf("")
	return nil
}
