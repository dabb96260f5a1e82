package bench

import (
	"bufio"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func BenchmarkDumpMemory(b *testing.B) {
	table := newResults(b, "memory on dumps", "Dump", "redisops memory", "rdb -c prefix", "Speed-up")
	for _, s := range mainShapes {
		ours := redisops(b, "memory", s.dump(b)).best(b)
		theirs := peer(b, "-c", "prefix", "-prefix-sep", ":", "-max-depth", "2", s.dump(b)).best(b)
		table.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 8))
	}
}

func BenchmarkPatternlessMemory(b *testing.B) {
	table := newResults(b, "memory on 20M names that share no pattern", "Names", "redisops memory")
	for _, c := range []struct{ label, alphabet string }{
		{"random words", "abcdefghijklmnopqrstuvwxyz::"},
		{"random letters, digits and separators", "abcdefghijklmnopqrstuvwxyz0123456789::/|._-"},
	} {
		table.add(c.label, redisops(b, "memory", patternlessDump(b, c.alphabet)).once(b).within(128))
	}
}

// patternlessDump writes the file itself, because a server would need gigabytes
// to hold the keys. A checksum of zero means that there is none.
func patternlessDump(b *testing.B, alphabet string) string {
	const typeString, endOfFile = 0, 0xff
	path := filepath.Join(b.TempDir(), "patternless.rdb")
	file, err := os.Create(path)
	must(b, err)
	defer file.Close()
	out, r := bufio.NewWriter(file), rand.NewPCG(1, 2)
	record := []byte("REDIS0009")
	for range 20_000_000 {
		length := 12 + r.Uint64()%20
		record = append(record, typeString, byte(length))
		for range length {
			record = append(record, alphabet[r.Uint64()>>32*uint64(len(alphabet))>>32])
		}
		_, _ = out.Write(append(record, 1, 'x')) // Flush returns the error
		record = record[:0]
	}
	_, _ = out.Write([]byte{endOfFile, 0, 0, 0, 0, 0, 0, 0, 0})
	must(b, out.Flush())
	return path
}

func BenchmarkLiveMemory(b *testing.B) {
	table := newResults(b, "memory on a server", "Keys", "redisops memory --max-load 100", "redis-cli --keystats --count 1000", "Speed-up")
	build := benchBuild(b)
	for _, s := range []shape{mixed, large} {
		server := s.serve(b, build)
		ours := redisops(b, "memory", server.Addr, "--max-load", "100").best(b)
		theirs := command(build.Tool("cli"), "-u", "redis://"+server.Addr, "--keystats", "--count", "1000").best(b)
		table.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 1))
		server.Kill()
	}
}
