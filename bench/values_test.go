package bench

import (
	"os"
	"testing"
)

// Both programs write to the null device, so the disk has no part in the figures.
func BenchmarkExport(b *testing.B) {
	table := newResults(b, "export", "Keys", "redisops export", "hdt3213/rdb", "Speed-up")
	compare := func(label string, target float64, ours, theirs []string, s shape) {
		us := redisops(b, append([]string{"export", s.dump(b)}, ours...)...).median(b)
		them := peer(b, append(theirs, "-o", os.DevNull, s.dump(b))...).median(b)
		table.add(label, us.within(64), them.String(), speedup(us.Wall, them.Wall, target))
	}
	// The ids that end in 42, which are 1% of all keys.
	compare("1% of mixed, as commands", 8, []string{"--format", "resp", "--match", "cache:product:*42"}, []string{"-c", "aof", "-regex", "^cache:product:.*42$"}, mixed)
	compare("mixed, as commands", 1, []string{"--format", "resp"}, []string{"-c", "aof"}, mixed)
	compare("mixed, as JSON", 1, nil, []string{"-c", "json"}, mixed)
	compare("giant, as commands", 1, []string{"--format", "resp"}, []string{"-c", "aof"}, giant)
}

// BenchmarkSmallExport has the target of twice the speed of release 0.1.0, as a multiple of the peer's.
func BenchmarkSmallExport(b *testing.B) {
	table := newResults(b, "export of small collections", "Format", "redisops export", "hdt3213/rdb", "Speed-up")
	dump := smallCollections.dump(b)
	for _, c := range []struct {
		ours, theirs string
		target       float64
	}{{"jsonl", "json", 3.7}, {"resp", "aof", 3.4}} {
		us, them := redisops(b, "export", dump, "--format", c.ours).median(b), peer(b, "-c", c.theirs, "-o", os.DevNull, dump).median(b)
		table.add(c.ours, us.within(64), them.String(), speedup(us.Wall, them.Wall, c.target))
	}
}

func BenchmarkInspect(b *testing.B) {
	table := newResults(b, "inspect on keys of 2M elements", "Key", "In the dump", "Live, sampled", "Live, --all --max-load 100")
	server := giant.serve(b, benchBuild(b))
	for _, kind := range []string{"hash", "set", "zset", "list", "stream"} {
		key := "big:" + kind + ":1"
		table.add(kind,
			redisops(b, "inspect", giant.dump(b), key).once(b).within(64),
			redisops(b, "inspect", server.Addr, key).once(b).within(64),
			redisops(b, "inspect", server.Addr, key, "--all", "--max-load", "100").once(b).within(64))
	}
}
