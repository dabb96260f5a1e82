package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func BenchmarkLint(b *testing.B) {
	dumps := newResults(b, "lint on dumps", "Dump", "redisops lint", "rdb -c bigkey", "Speed-up")
	for _, s := range mainShapes {
		var target float64
		if s.name == tiny.name {
			target = 4
		}
		ours, theirs := redisops(b, "lint", s.dump(b)).median(b), peerBigkeys(b, s)
		dumps.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, target))
	}

	lists := newResults(b, "lint on lists of names", "Names of", "redisops lint --names", "Names a second")
	for _, s := range []shape{tiny, mixed} {
		path, count := listNames(b, s)
		ours := redisops(b, "lint", "--names", path).median(b)
		rate := float64(count) / ours.Wall.Seconds() / 1e6
		text := fmt.Sprintf("%.1fM", rate)
		if rate < 5 {
			text += " (MISSES 5M)"
		}
		lists.add(s.name, ours.within(128), text)
	}
}

// listNames writes a shape's names as `redis-cli --scan` prints them.
func listNames(b *testing.B, s shape) (path string, count int) {
	server := s.serve(b, benchBuild(b))
	defer server.Kill()
	path = filepath.Join(b.TempDir(), "names.txt")
	file, err := os.Create(path)
	must(b, err)
	defer file.Close()
	scan := exec.Command(server.Build.Tool("cli"), "-p", fmt.Sprint(server.Port), "--scan", "--count", "10000")
	scan.Stdout = file
	must(b, scan.Run())
	return path, int(server.Client.DBSize(b.Context()).Val())
}
