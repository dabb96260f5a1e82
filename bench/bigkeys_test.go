package bench

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// peerBigkeys is the run that several verbs are compared with.
func peerBigkeys(b *testing.B, s shape) timing {
	return peer(b, "-c", "bigkey", "-n", "20", s.dump(b)).median(b)
}

// BenchmarkDumpBigkeys has a part for each dump. Half of its time goes to the peer on giant.
func BenchmarkDumpBigkeys(b *testing.B) {
	table := newResults(b, "bigkeys on dumps", "Dump", "redisops bigkeys", "rdb -c bigkey", "Speed-up", "In the slowest run")
	eachShape(b, slices.Concat(mainShapes, otherShapes), func(b *testing.B, s shape) {
		target, least := 12.0, 8.0
		if strings.HasSuffix(s.name, "-names") {
			target, least = 8, 0
		}
		ours, theirs := redisops(b, "bigkeys", s.dump(b)).median(b), peerBigkeys(b, s)
		table.add(s.label(b), ours.within(64), theirs.String(), speedup(ours.Wall, theirs.Wall, target), speedup(ours.Slowest, theirs.Wall, least))
	})
}

func BenchmarkServersOwnChecker(b *testing.B) {
	table := newResults(b, "bigkeys beside the server's own checker", "Dump", "redisops bigkeys", "redis-check-rdb", "Speed-up")
	eachShape(b, mainShapes, func(b *testing.B, s shape) {
		ours, theirs := redisops(b, "bigkeys", s.dump(b)).median(b), command(benchBuild(b).Tool("check-rdb"), s.dump(b)).median(b)
		table.add(s.name, ours.String(), theirs.String(), speedup(ours.Wall, theirs.Wall, 0))
	})
}

func BenchmarkDumpKeys(b *testing.B) {
	table := newResults(b, "keys on dumps", "Dump", "redisops keys --format csv", "rdb -c memory", "Speed-up")
	eachShape(b, append(slices.Clone(mainShapes), tinyFlat), func(b *testing.B, s shape) {
		ours := redisops(b, "keys", "--format", "csv", s.dump(b)).median(b)
		theirs := peer(b, "-c", "memory", "-o", os.DevNull, s.dump(b)).median(b)
		table.add(s.name, ours.within(64), theirs.String(), speedup(ours.Wall, theirs.Wall, 6))
	})
}
