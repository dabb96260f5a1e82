package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func BenchmarkExpire(b *testing.B) {
	const keys = 1_000_000
	s := newSessions(b)
	ours := func(args ...string) program {
		return redisops(b, append([]string{
			"expire", s.server.Addr, "--yes", "--journal-dir", b.TempDir(), "--match", "session:*", "--ttl", "24h", "--max-load", "100",
		}, args...)...)
	}
	cli := s.server.Build.Tool("cli") + " -p " + strconv.Itoa(s.server.Port)
	pipe := command("sh", "-c", fmt.Sprintf("%s --scan --pattern 'session:*' | sed 's/.*/EXPIRE & 86400/' | %[1]s --pipe", cli))
	s.done = func() bool { return strings.Contains(s.server.InfoField("db0"), fmt.Sprint("expires=", keys)) }
	times := s.medians("string", keys, pipe, ours(), ours("--backup", s.backup))

	table := newResults(b, "expire: 1M short strings at --max-load 100, plan included", "Command", "Time", "Compared")
	table.add("redis-cli --scan, sed, redis-cli --pipe", seconds(times[0].Wall), "")
	table.add("expire --match", times[1].within(64), speedup(times[1].Wall, times[0].Wall, 1))
	table.add("expire --match --backup", times[2].within(64), speedup(times[2].Wall, times[0].Wall, 0))
}

func BenchmarkTrimStalls(b *testing.B) {
	const kept = 100_000
	server := benchBuild(b).Start(b)
	measure := func(trim func()) bystander {
		var runs []bystander
		for range 3 {
			server.Do("FLUSHALL")
			f := newFiller(b, server)
			f.giantKey("zset", doomedKey)
			f.flush()
			server.Do("EVAL", `for i = 1, tonumber(ARGV[1]) do redis.call('ZADD', KEYS[1], 1e15 + i, 'kept:' .. i) end`, 1, doomedKey, kept)
			runs = append(runs, watch(b, server, trim))
			if left := server.Do("ZCARD", doomedKey).Val(); left != int64(kept) {
				b.Fatalf("%v members are left", left)
			}
		}
		slices.SortFunc(runs, func(x, y bystander) int { return cmp.Compare(x.longest, y.longest) })
		return runs[1]
	}
	ours := redisops(b, "trim", server.Addr, doomedKey, "--keep", strconv.Itoa(kept), "--end", "left", "--yes", "--journal-dir", b.TempDir())
	theirs := measure(func() { server.Client.WithTimeout(time.Minute).ZRemRangeByRank(b.Context(), doomedKey, 0, -kept-1) })
	trimmed := measure(func() { ours.once(b) })

	table := newResults(b, "trim: a second client's waits while 2M of 2.1M members go", "Command", "Longest", "Shorter by", "p99", "Time")
	table.add("ZREMRANGEBYRANK", seconds(theirs.longest), "", "", seconds(theirs.wall))
	table.add("trim", seconds(trimmed.longest), speedup(trimmed.longest, theirs.longest, 20), seconds(trimmed.p99), seconds(trimmed.wall))
}
