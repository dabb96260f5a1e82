package bench

import (
	"os"
	"testing"
)

// peerBigkeys is the run that several verbs are compared with.
func peerBigkeys(b *testing.B, s shape) timing {
	return peer(b, "-c", "bigkey", "-n", "20", s.dump(b)).best(b)
}

func BenchmarkDumpBigkeys(b *testing.B) {
	table := newResults(b, "bigkeys on dumps", "Dump", "redisops bigkeys", "rdb -c bigkey", "Speed-up", "redis-check-rdb", "Speed-up")
	for _, s := range mainShapes {
		ours, theirs := redisops(b, "bigkeys", s.dump(b)).best(b), peerBigkeys(b, s)
		checker := command(benchBuild(b).Tool("check-rdb"), s.dump(b)).best(b)
		table.add(s.label(b), ours.within(64), theirs.String(), speedup(ours.Wall, theirs.Wall, 10), checker.String(), speedup(ours.Wall, checker.Wall, 0))
	}
}

func BenchmarkDumpKeys(b *testing.B) {
	table := newResults(b, "keys on dumps", "Dump", "redisops keys --format csv", "rdb -c memory", "Speed-up")
	for _, s := range mainShapes {
		ours := redisops(b, "keys", "--format", "csv", s.dump(b)).best(b)
		theirs := peer(b, "-c", "memory", "-o", os.DevNull, s.dump(b)).best(b)
		table.add(s.name, ours.within(64), theirs.String(), speedup(ours.Wall, theirs.Wall, 5))
	}
}
