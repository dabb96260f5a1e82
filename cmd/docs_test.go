package cmd

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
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
		pages[path] = strings.ReplaceAll(readText(t, path), "\\\n", " ")
	}
	return pages
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	promptLine   = regexp.MustCompile(`(?m)^\$ (.*)\n((?:[^$\n].*\n|\n)*)`)
	changing     = regexp.MustCompile(`redisops (delete|expire|trim|restore) `)
	statedExit   = regexp.MustCompile(`#.*\bexit (\d+)`)
)

// TestExamplesInTheManual runs the commands of each page's console blocks, in
// order, in a folder with a copy of examples/ and with localhost:6379 standing
// for a server that has loaded the example dump. A command must end with the
// exit code that its comment states, or else with 0, and print the lines below it.
// One that changes the server must stand alone, so that every block is safe to paste.
func TestExamplesInTheManual(t *testing.T) {
	t.Parallel()
	for path, text := range manualPages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examplesDir())); err != nil {
				t.Fatal(err)
			}
			if strings.Contains(text, "rclone cat") {
				stageBucket(t, dir)
			}
			page, path := filepath.Base(path), os.Getenv("PATH")
			if strings.Contains(text, "6379") {
				server := serverOfPage(t, page)
				text = strings.NewReplacer("localhost:6379", server.Addr, "-p 6379", "-p "+strconv.Itoa(server.Port)).Replace(text)
				path += string(os.PathListSeparator) + filepath.Dir(server.Build.Path)
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
				lines := promptLine.FindAllStringSubmatch(block[1], -1)
				for _, line := range lines {
					if changing.MatchString(line[1]) && (len(lines) > 1 || strings.Contains(line[1], "--yes")) {
						t.Errorf("$ %s\nchanges the server, so it needs a block of its own, and no --yes", line[1])
					}
					printed := runExample(t, dir, path, changing.ReplaceAllString(line[1], "$0--yes "))
					wantSample(t, line[1], line[2], printed, strings.Contains(line[1], "127.0.0.1"))
				}
			}
		})
	}
}

// serverOfPage starts the README's incident, or else a server with the example dump.
func serverOfPage(t *testing.T, page string) *redistest.Server {
	t.Helper()
	if page != "README.md" {
		server := startShop(t, "--repl-diskless-sync-delay", "0")
		server.Do("CONFIG", "SET", "save", "3600 1 300 100 60 10000") // as a server that was installed has
		return server
	}
	server := redistest.Start(t)
	const fill = `for i = 1, 100000 do redis.call('XADD', 'shop:events:orders', i .. '-0', 'order', ARGV[1]) end`
	server.Do("EVAL", fill, 0, strings.Repeat("x", 300))
	server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+2<<20)
	return server
}

// stageBucket makes rclone's remote "s3" stand for a local folder with a compressed dump.
func stageBucket(t *testing.T, dir string) {
	t.Helper()
	runExample(t, dir, os.Getenv("PATH"), `mkdir -p bucket/backups && gzip -1 <examples/shop.rdb >bucket/backups/shop.rdb.gz &&
		printf '[s3]\ntype = alias\nremote = bucket\n' >rclone.conf`)
}

func runExample(t *testing.T, dir, path, line string) (printed string) {
	t.Helper()
	if strings.Contains(line, "redis-cli") && !strings.Contains(line, "redis-cli -p ") {
		t.Fatalf("$ %s\nwould reach a server that is not the test's: write redis-cli -p 6379", line)
	}
	shell := exec.Command("sh", "-c", line)
	shell.Dir = dir
	shell.Env = append(os.Environ(), "PATH="+path, "HOME="+dir, "XDG_STATE_HOME="+dir, "RCLONE_CONFIG="+filepath.Join(dir, "rclone.conf"),
		"GORACE=atexit_sleep_ms=0")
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
// stand for any text, and lines may be wrapped in other places. With -update, it
// rewrites an outdated sample in the manual.
func wantSample(t *testing.T, line, sample, printed string, fromServer bool) {
	t.Helper()
	missing := firstMissing(sample, printed, fromServer)
	if missing != "" && *update {
		fresh := refreshSample(sample, printed, fromServer)
		replaceInManual(t, sample, fresh)
		missing = firstMissing(fresh, printed, fromServer)
	}
	if missing != "" {
		t.Errorf("$ %s\ndoes not print %q (-update rewrites the page), but:\n%.2500s", line, missing, printed)
	}
}

// firstMissing returns the first piece of the sample that was not printed, or "".
func firstMissing(sample, printed string, fromServer bool) string {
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
			return piece
		}
	}
	return ""
}

// refreshSample replaces each outdated line by the printed one that has most of its words.
func refreshSample(sample, printed string, fromServer bool) string {
	var fresh strings.Builder
	for old := range strings.Lines(sample) {
		closest, most := old, 0
		if firstMissing(old, printed, fromServer) != "" {
			for line := range strings.Lines(printed) {
				shared := slices.DeleteFunc(strings.Fields(old), func(word string) bool { return !slices.Contains(strings.Fields(line), word) })
				if len(shared) > most {
					closest, most = strings.TrimRight(line, "\n")+"\n", len(shared)
				}
			}
		}
		fresh.WriteString(closest)
	}
	return fresh.String()
}

var (
	testServer    = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	editingManual sync.Mutex
)

func replaceInManual(t *testing.T, old, fresh string) {
	t.Helper()
	editingManual.Lock()
	defer editingManual.Unlock()
	old, fresh = testServer.ReplaceAllString(old, "localhost:6379"), testServer.ReplaceAllString(fresh, "localhost:6379")
	for path := range manualPages(t) {
		if text := readText(t, path); strings.Contains(text, "\n"+old) {
			wantGolden(t, path, []byte(strings.ReplaceAll(text, "\n"+old, "\n"+fresh)))
		}
	}
}

var (
	verbLine    = regexp.MustCompile("redisops ([a-z]+) ([^|`#;&\n]*)")
	flagMention = regexp.MustCompile(`(?:^| )--([a-z-]+)`)
	pageLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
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
	pages := manualPages(t)
	changelog := filepath.Join(redistest.ProjectRoot(), "CHANGELOG.md")
	pages[changelog] = readText(t, changelog)
	for path, text := range pages {
		for _, link := range pageLink.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" && !slices.Contains(anchorsOf(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading for #%s", path, filepath.Base(target), link[2])
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range pageHeading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
