package cmd

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

func TestHelpListsEachFlagOnceUnderItsHeading(t *testing.T) {
	t.Parallel()
	for _, verb := range Root().Commands() {
		help := string(transcript(t, streams{terminal: render.Terminal{Width: 100}}, []string{verb.Name(), "--help"}))
		_, flags, _ := strings.Cut(help, verb.Example)
		verb.Flags().VisitAll(func(flag *pflag.Flag) {
			listed := regexp.MustCompile(`(?m)^ {2}(-., | {4})--` + flag.Name + ` `)
			if n := len(listed.FindAllString(flags, -1)); n != 1 {
				t.Errorf("%s --help lists --%s %d times", verb.Name(), flag.Name, n)
			}
		})
		if _, connecting, _ := strings.Cut(flags, "\nConnecting:\n"); (verb.Flag("tls") != nil) != strings.Contains(connecting, "--tls ") {
			t.Errorf("%s --help has --tls out of place:\n%s", verb.Name(), flags)
		}
	}
}

// screen collects what is drawn, for a test to read meanwhile.
type screen struct {
	mutex sync.Mutex
	drawn strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.drawn.Write(p)
}

func (s *screen) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.drawn.String()
}

func TestProgressIsDrawnOnlyOnATerminalAndThenErased(t *testing.T) {
	t.Parallel()
	var terminal, pipe, quiet screen
	progress := new(keyspace.Progress)
	progress.Done.Store(1 << 20)
	progress.Total.Store(4 << 20)
	var stops []func()
	for _, s := range []*streams{{err: &pipe}, {err: &quiet, errIsTerminal: true, quiet: true}, {err: &terminal, errIsTerminal: true}} {
		stops = append(stops, s.showProgress("Reading", run.UnitBytes, progress))
	}
	redistest.Eventually(t, "the bar", func() bool { return regexp.MustCompile(`Reading +25%.*4\.0 MiB`).MatchString(terminal.String()) })
	for _, stop := range stops {
		stop()
	}
	if !regexp.MustCompile(`\r +\r$`).MatchString(terminal.String()) || pipe.String()+quiet.String() != "" {
		t.Errorf("a terminal shows %q, a pipe %q, and --quiet %q", &terminal, &pipe, &quiet)
	}
}

func TestHelpSaysWhatEachVerbIsFor(t *testing.T) {
	t.Parallel()
	for _, verb := range Root().Commands() {
		if examples := strings.Count(verb.Example, "redisops "+verb.Name()); examples < 2 || examples > 3 {
			t.Errorf("%s has %d examples, want two or three", verb.Name(), examples)
		}
		if first, _, _ := strings.Cut(verb.Long, "\n"); !strings.HasSuffix(first, ".") || len(first) >= 80 {
			t.Errorf("the help of %s does not begin with one short sentence: %q", verb.Name(), first)
		}
		if verb.GroupID == "" {
			t.Errorf("%s is in no group of redisops --help", verb.Name())
		}
	}
}
