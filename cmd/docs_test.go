package cmd

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"redisops/internal/redistest"
)

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(redistest.ProjectRoot(), "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(redistest.ProjectRoot(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = strings.ReplaceAll(string(text), "\\\n", " ")
	}
	return pages
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	promptLine   = regexp.MustCompile(`(?m)^\$ (.*)\n((?:[^$\n].*\n|\n)*)`)
	statedExit   = regexp.MustCompile(`#.*\bexit (\d+)`)
)

// TestExamplesInTheManual runs the commands of each page's console blocks, in
// order, in a folder with a copy of examples/ and with localhost:6379 standing
// for a server that has loaded the example dump. A command must end with the
// exit code that its comment states, or else with 0, and print the lines below it.
func TestExamplesInTheManual(t *testing.T) {
	t.Parallel()
	for path, text := range manualPages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examplesDir())); err != nil {
				t.Fatal(err)
			}
			path := os.Getenv("PATH")
			if strings.Contains(text, "6379") {
				server := startShop(t, "--repl-diskless-sync-delay", "0")
				server.Do("CONFIG", "SET", "save", "3600 1 300 100 60 10000") // as a server that was installed has
				text = strings.NewReplacer("localhost:6379", server.Addr, "-p 6379", "-p "+strconv.Itoa(server.Port)).Replace(text)
				path += string(os.PathListSeparator) + filepath.Dir(server.Build.Path)
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
				for _, line := range promptLine.FindAllStringSubmatch(block[1], -1) {
					printed := runExample(t, dir, path, line[1])
					wantSample(t, line[1], line[2], printed, strings.Contains(line[1], "127.0.0.1"))
				}
			}
		})
	}
}

func runExample(t *testing.T, dir, path, line string) (printed string) {
	t.Helper()
	if strings.Contains(line, "redis-cli") && !strings.Contains(line, "redis-cli -p ") {
		t.Fatalf("$ %s\nwould reach a server that is not the test's: write redis-cli -p 6379", line)
	}
	shell := exec.Command("sh", "-c", line)
	shell.Dir, shell.Env = dir, append(os.Environ(), "PATH="+path, "HOME="+dir, "XDG_STATE_HOME="+dir, "GORACE=atexit_sleep_ms=0")
	output, err := shell.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	want := "0"
	if stated := statedExit.FindStringSubmatch(line); stated != nil {
		want = stated[1]
	}
	if code := shell.ProcessState.ExitCode(); strconv.Itoa(code) != want {
		t.Errorf("$ %s\nexit %d, but the page has %s (as in `# exit 1`): %.300s", line, code, want, output)
	}
	return string(output)
}

// figure is a number with its unit, which differs from one server to another.
var figure = regexp.MustCompile(`[~<>]?\d[\d.,:]*( ?[KMG]?i?B\b|ms\b|[smhd]\b)?`)

// wantSample requires the sample's lines among those printed, in order. Three dots
// stand for any text, and lines may be wrapped in other places.
func wantSample(t *testing.T, line, sample, printed string, fromServer bool) {
	t.Helper()
	plain := func(text string) string {
		if fromServer {
			text = figure.ReplaceAllString(text, "N")
		}
		return strings.Join(strings.Fields(text), " ")
	}
	rest := plain(printed)
	for piece := range strings.Lines(strings.ReplaceAll(sample, "...", "\n")) {
		var found bool
		if _, rest, found = strings.Cut(rest, plain(piece)); !found {
			t.Errorf("$ %s\ndoes not print %q, but:\n%.2500s", line, piece, printed)
			return
		}
	}
}

var (
	verbLine    = regexp.MustCompile("redisops ([a-z]+) ([^|`#;&\n]*)")
	flagMention = regexp.MustCompile(`(?:^| )--([a-z-]+)`)
	pageLink    = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// The commands that no test can run, such as those in --help, must at least use
// flags that exist.
func TestMentionedFlagsExist(t *testing.T) {
	root, texts := Root(), manualPages(t)
	verbs := map[string]*cobra.Command{}
	for _, verb := range root.Commands() {
		verbs[verb.Name()], texts[verb.Name()+" --help"] = verb, verb.Long+"\n"+verb.Example
		if !strings.Contains(verb.Example, "redisops "+verb.Name()) {
			t.Errorf("%s --help has no example", verb.Name())
		}
	}
	for place, text := range texts {
		for _, line := range verbLine.FindAllStringSubmatch(text, -1) {
			for _, flag := range flagMention.FindAllStringSubmatch(line[2], -1) {
				if verb := verbs[line[1]]; verb != nil && flag[1] != "help" && verb.Flag(flag[1]) == nil {
					t.Errorf("%s: %s has no --%s", place, line[1], flag[1])
				}
			}
		}
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for path, text := range manualPages(t) {
		for _, link := range pageLink.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
