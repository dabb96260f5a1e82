package bench

import (
	"bufio"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func peerPrefixes(b *testing.B, dump string) timing {
	return peer(b, "-c", "prefix", "-prefix-sep", ":", "-max-depth", "2", dump).median(b)
}

func BenchmarkDumpMemory(b *testing.B) {
	table := newResults(b, "memory on dumps", "Dump", "redisops memory", "rdb -c prefix", "Speed-up")
	eachShape(b, mainShapes, func(b *testing.B, s shape) {
		ours, theirs := redisops(b, "memory", s.dump(b)).median(b), peerPrefixes(b, s.dump(b))
		table.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 8))
	})
}

func BenchmarkPatternlessMemory(b *testing.B) {
	table := newResults(b, "memory on 2M names that share no pattern", "Names", "redisops memory", "rdb -c prefix", "Speed-up")
	for _, c := range []struct{ label, file, alphabet string }{
		{"random words", "random-words.rdb", "abcdefghijklmnopqrstuvwxyz::"},
		{"random letters, digits and separators", "random-signs.rdb", "abcdefghijklmnopqrstuvwxyz0123456789::/|._-"},
	} {
		dump := patternlessDump(b, c.file, c.alphabet)
		ours, theirs := redisops(b, "memory", dump).median(b), peerPrefixes(b, dump)
		table.add(c.label, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 5))
	}
}

// patternlessDump writes the file itself, which is far quicker than a server. A
// checksum of zero means that there is none.
func patternlessDump(b *testing.B, name, alphabet string) string {
	const typeString, endOfFile = 0, 0xff
	path := filepath.Join(dataDir(b), name)
	if isCached(b, path) {
		return path
	}
	file, err := os.Create(path + ".tmp")
	must(b, err)
	defer file.Close()
	out, r := bufio.NewWriter(file), rand.NewPCG(1, 2)
	record := []byte("REDIS0009\xfe\x00")
	for range 2_000_000 {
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
	must(b, os.Rename(file.Name(), path))
	return path
}

func BenchmarkLiveMemory(b *testing.B) {
	table := newResults(b, "memory on a server", "Keys", "redisops memory --max-load 100", "redis-cli --keystats --count 1000", "Speed-up")
	build := benchBuild(b)
	for _, s := range []shape{mixed, large} {
		server := s.serve(b, build)
		ours := redisops(b, "memory", server.Addr, "--max-load", "100").median(b)
		theirs := command(build.Tool("cli"), "-u", "redis://"+server.Addr, "--keystats", "--count", "1000").median(b)
		table.add(s.name, ours.within(128), theirs.String(), speedup(ours.Wall, theirs.Wall, 1))
		server.Kill()
	}
}
