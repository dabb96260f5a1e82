package bench

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"redisops/internal/redistest"
)

func BenchmarkAudit(b *testing.B) {
	table := newResults(b, "audit without --scan, whole process", "Target", "Nodes", "Time")
	add := func(label string, nodes int, target string) {
		took := redisops(b, "audit", target, "--fail-on", "never").median(b).Wall
		cell := seconds(took)
		// Nodes are asked side by side, so the bound for one holds for all together.
		if took >= 100*time.Millisecond {
			cell += " (MISSES 100 ms)"
		}
		table.add(label, strconv.Itoa(nodes), cell)
	}
	build := benchBuild(b)
	add("redis.conf", 1, filepath.Join(redistest.ProjectRoot(), "examples", "store.conf"))
	server := mixed.serve(b, build)
	add("Server, "+mixed.label(b), 1, server.Addr)
	server.Kill()
	add("Sentinel group", 5, build.StartSentinelGroup(b, 3).URL)
	add("Cluster", 12, build.StartCluster(b, 6, true).Primaries[0].Addr)
}
