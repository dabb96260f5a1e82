package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func BenchmarkDumpCheck(b *testing.B) {
	table := newResults(b, "check with HTML output on dumps", "Dump", "redisops check", "rdb -c bigkey", "Speed-up", "Page")
	page := filepath.Join(b.TempDir(), "report.html")
	for _, s := range mainShapes {
		ours, theirs := redisops(b, "check", s.dump(b), "--fail-on", "never", "--output", page).median(b), peerBigkeys(b, s)
		written, err := os.Stat(page)
		must(b, err)
		table.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 3), fmt.Sprintf("%d KiB", written.Size()>>10))
	}
}

func BenchmarkLiveCheck(b *testing.B) {
	const target, rounds = 1.3, 3
	table := newResults(b, "check on a live server, 1M mixed keys", "Command", "Time, peak memory", "Server CPU", "Against memory")
	server := mixed.serve(b, benchBuild(b))
	least := map[string]serverLoad{}
	for range rounds {
		for _, verb := range []string{"memory", "check"} {
			load := loadOf(b, server, redisops(b, verb, server.Addr, "--fail-on", "never", "--max-load", "100"))
			if best, ok := least[verb]; !ok || load.mainThread < best.mainThread {
				least[verb] = load
			}
		}
	}
	ratio := least["check"].mainThread.Seconds() / least["memory"].mainThread.Seconds()
	against := fmt.Sprintf("%.2fx", ratio)
	if ratio > target {
		against += fmt.Sprintf(" (MISSES %.1fx)", target)
	}
	table.add("redisops memory", least["memory"].within(128), seconds(least["memory"].mainThread), "")
	table.add("redisops check", least["check"].within(128), seconds(least["check"].mainThread), against)
}
