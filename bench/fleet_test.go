package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// BenchmarkFleet gives each deployment a year of nightly reports that were never
// thinned, which is the most that a first run can meet.
func BenchmarkFleet(b *testing.B) {
	const deployments, servers, nights = 200, 10, 365
	const mostTime, mostMiB, mostIndexBytes = 30 * time.Second, 256, 2_000_000
	table := newResults(b, "fleet on 100 servers and 100 dumps of 4,647 keys, with a year of history each",
		"Run", "Time, peak memory", "CPU", "Index")
	dir, shop := b.TempDir(), filepath.Join(redistest.ProjectRoot(), "examples", "shop.rdb")
	dump, err := os.ReadFile(shop)
	must(b, err)
	var sources []string
	for range servers { // all on one host, so they are checked one after the other
		server := benchBuild(b).Start(b, "--maxmemory", "100mb")
		must(b, os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), dump, 0o600))
		server.Restart("--maxmemory", "100mb")
		sources = append(sources, server.Addr, shop)
	}

	// Each night's report is written once, and linked into every history.
	saved := filepath.Join(dir, "saved.json")
	redisops(b, "check", sources[0], "--output", saved).once(b)
	report, err := os.ReadFile(saved)
	must(b, err)
	var year []string
	for night := range nights {
		at := time.Now().UTC().AddDate(0, 0, night-nights)
		text := regexp.MustCompile(`"time": "[^"]*`).ReplaceAllString(string(report), `"time": "`+at.Format(time.RFC3339))
		text = regexp.MustCompile(`"used_memory": \d+`).ReplaceAllString(text, `"used_memory": `+strconv.Itoa(2e6+1e4*night))
		year = append(year, filepath.Join(dir, at.Format("2006-01-02T150405Z.json")))
		must(b, os.WriteFile(year[night], []byte(text), 0o600))
	}
	var file strings.Builder
	for i := range deployments {
		name := fmt.Sprint("shop-", i)
		fmt.Fprintf(&file, "[[deployment]]\nname = %q\nsource = %q\nowner = 'team-%d'\n", name, sources[i%len(sources)], i%12)
		history := filepath.Join(dir, "reports", name, "history")
		must(b, os.MkdirAll(history, 0o700))
		for _, path := range year {
			must(b, os.Link(path, filepath.Join(history, filepath.Base(path))))
		}
	}
	must(b, os.WriteFile(filepath.Join(dir, "fleet.toml"), []byte(file.String()), 0o600))

	fleet := redisops(b, "fleet", filepath.Join(dir, "fleet.toml"), "--dir", filepath.Join(dir, "reports"))
	for _, name := range []string{"The first, which thins 73,000 files", "A later one"} {
		run := fleet.once
		if name == "A later one" {
			run = fleet.median
		}
		took := run(b)
		index, err := os.Stat(filepath.Join(dir, "reports", "index.html"))
		must(b, err)
		cost, size := took.within(mostMiB), fmt.Sprintf("%d KiB", index.Size()>>10)
		if took.Wall > mostTime {
			cost += fmt.Sprintf(" (MISSES %v)", mostTime)
		}
		if index.Size() > mostIndexBytes {
			size += " (MISSES 2 MB)"
		}
		table.add(name, cost, seconds(took.CPU), size)
	}
}
