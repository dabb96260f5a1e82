package cmd

import (
	"bytes"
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
	promptLine   = regexp.MustCompile(`(?m)^\$ (.*)$`)
	statedExit   = regexp.MustCompile(`#.*\bexit (\d+)`)
)

// TestExamplesInTheManual runs the commands of each page's console blocks, in
// order, in a folder with a copy of examples/ and with localhost:6379 standing
// for a server that has loaded the example dump. A command must end with the
// exit code that its comment states, or else with 0 or 1.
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
				text = strings.NewReplacer("localhost:6379", server.Addr, "-p 6379", "-p "+strconv.Itoa(server.Port)).Replace(text)
				path += string(os.PathListSeparator) + filepath.Dir(server.Build.Path)
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
				for _, line := range promptLine.FindAllStringSubmatch(block[1], -1) {
					runExample(t, dir, path, line[1])
				}
			}
		})
	}
}

func runExample(t *testing.T, dir, path, line string) {
	t.Helper()
	if strings.Contains(line, "redis-cli") && !strings.Contains(line, "redis-cli -p ") {
		t.Fatalf("$ %s\nwould reach a server that is not the test's: write redis-cli -p 6379", line)
	}
	shell := exec.Command("sh", "-c", line)
	shell.Dir, shell.Env = dir, append(os.Environ(), "PATH="+path, "HOME="+dir, "XDG_STATE_HOME="+dir, "GORACE=atexit_sleep_ms=0")
	var stderr bytes.Buffer
	shell.Stderr = &stderr
	if err := shell.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	code := shell.ProcessState.ExitCode()
	ok := code == exitDone || code == exitFindings
	if stated := statedExit.FindStringSubmatch(line); stated != nil {
		ok = stated[1] == strconv.Itoa(code)
	}
	if !ok {
		t.Fatalf("$ %s\nexit %d: %s", line, code, &stderr)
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
