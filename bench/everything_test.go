package bench

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"redisops/internal/redistest"
)

// readingVerbs are the command lines that read a whole source, less the source.
var readingVerbs = [][]string{{"bigkeys"}, {"keys"}, {"memory"}, {"lint"}, {"check"}}

func verbColumns(first string, verbs [][]string) []string {
	columns := []string{first}
	for _, verb := range verbs {
		columns = append(columns, verb[0])
	}
	return columns
}

// eachVerb gives a table row: the label, then what run makes of each verb.
func eachVerb(label string, verbs [][]string, run func(verb []string) string) []string {
	row := []string{label}
	for _, verb := range verbs {
		row = append(row, run(slices.Clip(verb)))
	}
	return row
}

var dumpVerbs = append(slices.Clone(readingVerbs), []string{"export"})

func BenchmarkOtherShapes(b *testing.B) {
	table := newResults(b, "Other shapes of keyspace", verbColumns("Dump", dumpVerbs)...)
	eachShape(b, otherShapes, func(b *testing.B, s shape) {
		table.add(eachVerb(s.label(b), dumpVerbs, func(verb []string) string { return redisops(b, append(verb, s.dump(b))...).median(b).String() })...)
	})
}

func BenchmarkTenfold(b *testing.B) {
	table := newResults(b, "Ten times the size, on standard input", verbColumns("Dump", dumpVerbs)...)
	for _, s := range mainShapes {
		input := s.tenfold(b)
		table.add(eachVerb("10 x "+s.name, dumpVerbs, func(verb []string) string {
			run := redisops(b, append(verb, "-")...)
			run.stdin = input
			if verb[0] == "bigkeys" || verb[0] == "keys" {
				return run.once(b).within(64)
			}
			return run.once(b).within(128)
		})...)
	}
}

func (s shape) compressed(b *testing.B, extension string, compressor func(io.Writer) io.WriteCloser) string {
	path := s.dump(b) + extension
	if _, err := os.Stat(path); err == nil {
		return path
	}
	plain, err := os.ReadFile(s.dump(b))
	must(b, err)
	file, err := os.Create(path + ".tmp")
	must(b, err)
	defer file.Close()
	writer := compressor(file)
	_, err = writer.Write(plain)
	must(b, err)
	must(b, writer.Close())
	must(b, os.Rename(file.Name(), path))
	return path
}

func BenchmarkSourceKinds(b *testing.B) {
	table := newResults(b, "The mixed keyspace from each kind of source", verbColumns("Source", readingVerbs)...)
	add := func(label string, stdin func() io.Reader, args ...string) {
		table.add(eachVerb(label, readingVerbs, func(verb []string) string {
			run := redisops(b, append(verb, args...)...)
			run.stdin = stdin
			return run.once(b).String()
		})...)
	}
	add("file", nil, mixed.dump(b))
	data, err := os.ReadFile(mixed.dump(b))
	must(b, err)
	add("pipe", func() io.Reader { return strings.NewReader(string(data)) }, "-")
	add("gzip", nil, mixed.compressed(b, ".gz", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }))
	add("zstd", nil, mixed.compressed(b, ".zst", func(w io.Writer) io.WriteCloser {
		writer, err := zstd.NewWriter(w)
		must(b, err)
		return writer
	}))

	server := mixed.serve(b, benchBuild(b))
	add("server, --max-load 100", nil, server.Addr, "--max-load", "100")
	server.Kill()

	cluster := benchBuild(b).StartCluster(b, 3, false)
	commands := filepath.Join(b.TempDir(), "mixed.resp")
	redisops(b, "export", mixed.dump(b), "--output", commands).once(b)
	redisops(b, "restore", cluster.Primaries[0].Addr, commands, "--yes", "--max-load", "100").once(b)
	add("cluster of 3, --max-load 100", nil, cluster.Primaries[0].Addr, "--max-load", "100")
}

var reportFormats = []string{"table", "json", "csv", "markdown", "html", "prometheus", "junit", "sarif"}

func BenchmarkFormats(b *testing.B) {
	table := newResults(b, "Each format", "Command", "Example dump", "tiny")
	add := func(args ...string) {
		small := redisops(b, append(slices.Clip(args), exampleDump())...).median(b)
		table.add(strings.Join(args, " "), small.quick(), redisops(b, append(slices.Clip(args), tiny.dump(b))...).once(b).String())
	}
	for _, format := range []string{"table", "csv", "jsonl"} {
		add("keys", "--format", format)
	}
	for _, format := range []string{"jsonl", "resp"} {
		add("export", "--format", format)
	}
	for _, format := range reportFormats {
		add("check", "--format", format)
	}
	add("check", "--redact")
	add("keys", "--redact")
}

func exampleDump() string { return filepath.Join(redistest.ProjectRoot(), "examples", "shop.rdb") }

// quick gives the time, and flags a run on a tiny input that is slow to the eye.
func (t timing) quick() string {
	if t.Wall > 20*time.Millisecond {
		return seconds(t.Wall) + " (MISSES 20 ms)"
	}
	return seconds(t.Wall)
}

func BenchmarkTinyInputs(b *testing.B) {
	table := newResults(b, "Whole process on 100 keys", "Verb", "File", "Server")
	server := benchBuild(b).Start(b)
	for i := range 100 {
		server.Do("HSET", "shop:cart:"+strconv.Itoa(i), "item", i)
	}
	dump := server.Save()
	on := func(verb, source string, rest ...string) string {
		return redisops(b, append([]string{verb, source}, rest...)...).median(b).quick()
	}
	for _, verb := range readingVerbs {
		table.add(verb[0], on(verb[0], dump), on(verb[0], server.Addr))
	}
	table.add("inspect", on("inspect", dump, "shop:cart:1"), on("inspect", server.Addr, "shop:cart:1"))
	table.add("diff", on("diff", dump, dump), on("diff", server.Addr, server.Addr))
	table.add("export", on("export", dump), "")
	examples, dir := filepath.Dir(exampleDump()), b.TempDir()
	table.add("audit", on("audit", filepath.Join(examples, "cache.conf")), on("audit", server.Addr))
	table.add("audit of a Compose file", on("audit", filepath.Join(examples, "compose.yaml")), "")
	saved, fleet := filepath.Join(dir, "saved.json"), filepath.Join(dir, "fleet.toml")
	redisops(b, "check", dump, "--output", saved).once(b)
	table.add("show", on("show", saved), "")
	table.add("rules", redisops(b, "rules").median(b).quick(), "")
	must(b, os.WriteFile(fleet, fmt.Appendf(nil, "[[deployment]]\nname = 'shop'\nsource = '%s'\n", server.Addr), 0o600))
	table.add("fleet", "", on("fleet", fleet, "--dir", filepath.Join(dir, "reports")))
	watched := redisops(b, "top", server.Addr, "--for", "1s").median(b)
	watched.Wall -= time.Second
	table.add("top, less its window", "", watched.quick())

	b.Setenv("XDG_STATE_HOME", b.TempDir())
	changes := map[string][]timing{}
	for i := range medianRuns {
		change := func(verb string, args ...string) {
			changes[verb] = append(changes[verb], redisops(b, append([]string{verb, server.Addr, "--yes"}, args...)...).once(b))
		}
		backup := filepath.Join(dir, strconv.Itoa(i)+".resp")
		change("delete", "--match", "shop:*", "--backup", backup)
		change("restore", backup)
		server.Do("EVAL", "redis.call('DEL', 'log') for i = 1, 100 do redis.call('XADD', 'log', '*', 'n', i) "+
			"redis.call('SET', 'web:page:' .. i, i) end return 1", 0)
		change("expire", "--match", "web:*", "--ttl", "24h")
		change("trim", "log", "--keep", "10")
	}
	for _, verb := range []string{"delete", "restore", "expire", "trim"} {
		table.add(verb, "", middleOf(changes[verb]).quick())
	}
}
