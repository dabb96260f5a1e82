package cmd

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"redisops/cmd/internal/render"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/rules.md")

// goldenInputs shortens the lines below. testdata/untidy.rdb is a small dump of
// Redis 7.4 under an LFU policy, whose keys break nearly every rule of lint.
var goldenInputs = strings.NewReplacer(
	"SHOP", "../examples/shop.rdb", "CACHE", "../examples/cache.conf", "STORE", "../examples/store.conf",
	"UNTIDY", "testdata/untidy.rdb", "RELEASED", "testdata/released",
)

const (
	everyDocument = "json csv html md prom"
	everyFormat   = everyDocument + " xml sarif"
)

// goldenRuns each show their table, in a pipe and on a narrow terminal, and write
// the formats of the given extensions.
var goldenRuns = []struct{ name, line, extensions string }{
	{"bigkeys", "bigkeys SHOP --top 4", everyDocument},
	{"bigkeys-gate", "bigkeys UNTIDY --top 1 --fail-on high --string-limit 20kb --match s* --sort length", "json"},
	{"memory", "memory SHOP --match shop:[cor]*", everyDocument},
	{"memory-all", "memory UNTIDY UNTIDY --allow-copies --all --tree --match [sf]* --declare shop:page:{any}", "csv html prom"},
	{"memory-redacted", "memory UNTIDY --redact --tree --match s*", "json"},
	{"keys", "keys SHOP --big", "jsonl csv"},
	{"keys-redacted", "keys UNTIDY --redact --match shop:[dep]*", "jsonl csv"},
	{"inspect-hash", "inspect SHOP shop:reviews:rendered --top 3", "json html md"},
	{"inspect-stream", "inspect UNTIDY shop:events:1 --top 2 --values", "json"},
	{"inspect-zset", "inspect UNTIDY shop:due:1 --top 2 --redact", "json"},
	{"inspect-string", "inspect UNTIDY shop:page:home --fail-on high", ""},
	{"export", "export UNTIDY --match shop:cart:1?? --format resp", ""},
	{"export-lines", "export UNTIDY --match shop:cart:1?", ""},
	{"diff", "diff UNTIDY SHOP --match s* --max-growth 10%", everyDocument},
	{"diff-saved", "diff RELEASED/check.json UNTIDY --redact", ""},
	{"lint", "lint SHOP --match [lu]*", everyFormat},
	{"lint-shop", "lint SHOP", ""},
	{"memory-shop", "memory SHOP", ""},
	{"check-shop", "check SHOP --conf CACHE", ""},
	{"lint-untidy", "lint UNTIDY", "csv"},
	{"lint-policy", "lint UNTIDY --policy RELEASED/policy.toml --baseline RELEASED/check.json", ""},
	{"lint-init", "lint UNTIDY --init", ""},
	{"audit", "audit CACHE", everyFormat},
	{"audit-dump", "audit STORE UNTIDY --workload store", ""},
	{"check", "check SHOP --conf CACHE --top 3 --match shop:[er]*", everyFormat},
	{"check-untidy", "check UNTIDY --declare shop:page:{any} --match [sq]*", ""},
	{"check-redacted", "check UNTIDY --conf CACHE --redact --all --top 3", ""},
	{"check-baseline", "check UNTIDY --conf CACHE --baseline RELEASED/check.json", "prom"},
	{"check-failed", "check missing.rdb", "prom"},
	{"rules", "rules lock-without-ttl", "json csv"},
}

// unsteady lists what differs from run to run, and the parts that every page has.
var unsteady = []struct {
	text        *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?s)<style>.*?</style>`), "<style/>"},
	{regexp.MustCompile(`(?s)<script>.*?</script>`), "<script/>"},
	{regexp.MustCompile(`sha256-[^']*`), "sha256-HASH"},
	{regexp.MustCompile(`(?m)^(  "(?:started_at|seconds|redisops_version)": | {10}"(?:startTimeUtc|version)": )[^,\n]*`), "${1}0"},
	{regexp.MustCompile(`(?m)^(redisops_run_(?:timestamp|duration)_seconds\{.*\}) .*`), "$1 0"},
	{regexp.MustCompile(` (time|timestamp)="[^"]*"`), ""},
	{regexp.MustCompile(`Run on <time.*?</time>`), "Run on DATE"},
	{regexp.MustCompile(`Run on .* by redisops \S+, in \S+s\.`), "Run on DATE."},
	{regexp.MustCompile(` · [0-9-]+</title>`), "</title>"},
}

func steady(text []byte) []byte {
	for _, part := range unsteady {
		text = part.text.ReplaceAll(text, []byte(part.replacement))
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte(`\r`))
}

// TestGolden holds every verb's whole output. After a change that is meant, run
// `go generate ./cmd` and read the difference.
func TestGolden(t *testing.T) {
	t.Parallel()
	for _, golden := range goldenRuns {
		t.Run(golden.name, func(t *testing.T) {
			t.Parallel()
			dir, args := t.TempDir(), strings.Fields(goldenInputs.Replace(golden.line))
			archive := &txtar.Archive{Comment: []byte("redisops " + strings.Join(args, " ") + "\n")}
			add := func(name string, data []byte) {
				data = steady(bytes.ReplaceAll(data, []byte(dir), []byte("OUT")))
				archive.Files = append(archive.Files, txtar.File{Name: name, Data: data})
			}
			add("pipe", transcript(t, streams{}, args))
			extensions := strings.Fields(golden.extensions)
			if len(extensions) > 2 {
				add("terminal", transcript(t, streams{outIsTerminal: true, terminal: render.Terminal{Width: 80}}, args))
			}
			for _, extension := range extensions {
				args = append(args, "--output", filepath.Join(dir, "report."+extension))
			}
			if len(extensions) > 0 {
				add("messages", transcript(t, streams{}, args))
			}
			for _, extension := range extensions {
				data, err := os.ReadFile(filepath.Join(dir, "report."+extension))
				if err != nil {
					t.Fatal(err)
				}
				add("report."+extension, data)
			}
			wantGolden(t, filepath.Join("testdata", "golden", golden.name+".txtar"), txtar.Format(archive))
		})
	}
}

// transcript runs a command within the test's process, and returns all that it
// printed and its exit code.
func transcript(t *testing.T, s streams, args []string) []byte {
	var printed bytes.Buffer
	s.out, s.err = &printed, &printed
	root := newRoot(&s)
	root.SetArgs(args)
	code := s.exit(t.Context(), root.ExecuteContext(t.Context()), args)
	return fmt.Appendf(printed.Bytes(), "exit %d\n", code)
}

func wantGolden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(string(got), "\n")); diff != "" {
		t.Errorf("%s is out of date; if the change is meant, run `go generate ./cmd`:\n%s", path, diff)
	}
}
