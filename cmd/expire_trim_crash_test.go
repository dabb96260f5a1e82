package cmd

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// newClusterCrashSite has one node, which tells clients to come through the proxy.
func newClusterCrashSite(t *testing.T) *crashSite {
	node := redistest.Newest(t).StartCluster(t, 1, false).Primaries[0]
	c := &crashSite{t: t, server: node, proxy: redistest.StartProxy(t, node.Addr), step: "TIME"}
	_, port, _ := net.SplitHostPort(c.proxy.Addr)
	node.Do("CONFIG", "SET", "cluster-announce-port", port)
	return c
}

// atEachStep calls try with each step in turn, until the run has no more.
func atEachStep(t *testing.T, try func(c *crashSite, backup []string, n int, m mishap) (happened bool)) {
	for place, newSite := range map[string]func(*testing.T) *crashSite{"server": newCrashSite, "cluster": newClusterCrashSite} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			c := newSite(t)
			for _, backup := range [][]string{nil, {"--backup", "backup.resp"}} {
				for _, m := range mishaps {
					t.Run(fmt.Sprint(backup, m.name), func(t *testing.T) {
						c.t = t
						n := 0
						for c.clear(); try(c, backup, n, m); c.clear() {
							n++
						}
						if n == 0 {
							t.Error("no step was tried")
						}
					})
				}
			}
		})
	}
}

func (c *crashSite) clear() {
	c.dir = c.t.TempDir()
	c.server.Do("FLUSHALL")
}

func TestExpireCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	atEachStep(t, func(c *crashSite, backup []string, n int, m mishap) bool {
		const keys = 100
		c.server.Do("DEBUG", "POPULATE", keys, "session")
		first := "PEXPIRE\r\n"
		if backup != nil {
			first = "PEXPIREAT"
		}
		_, happened := c.cutOff(append([]string{"expire", "--match", "session:*", "--ttl", "24h"}, backup...), first, n, m)
		c.server.Do("EXPIRE", "session:99", 3600) // the application's own
		c.run("expire", "--resume")
		wantTTLs := func(least, most time.Duration) {
			for i := range keys {
				ttl := c.server.Client.TTL(c.t.Context(), fmt.Sprint("session:", i)).Val()
				if i < 99 && (ttl < least || ttl > most) || i == 99 && (ttl <= 0 || ttl > time.Hour) {
					c.t.Fatalf("step %d: key %d has a TTL of %v", n, i, ttl)
				}
			}
		}
		wantTTLs(23*time.Hour, 27*time.Hour)
		if backup != nil {
			c.run("restore", "backup.resp")
			wantTTLs(-1, -1)
		}
		return happened
	})
}

func TestTrimCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	const length, keep = 60, 20
	atEachStep(t, func(c *crashSite, backup []string, n int, m mishap) bool {
		c.server.Do("EVAL", `for i = 1, tonumber(ARGV[1]) do
			redis.call('RPUSH', 'list', i) redis.call('ZADD', 'zset', i, i) redis.call('XADD', 'stream', i .. '-1', 'f', i) end`, 0, length)
		original := c.digests()
		args := append([]string{"trim", "list", "zset", "stream", "--keep", fmt.Sprint(keep), "--end", "left"}, backup...)
		left, happened := c.cutOff(args, "'LLEN', key", n, m)
		left = append(left, c.run("trim", "--resume")...)

		ctx := c.t.Context()
		var newest []string
		for i := length - keep + 1; i <= length; i++ {
			newest = append(newest, fmt.Sprint(i))
		}
		var entries []string
		for _, entry := range c.server.Client.XRange(ctx, "stream", "-", "+").Val() {
			entries = append(entries, fmt.Sprint(entry.Values["f"]))
		}
		for name, got := range map[string][]string{
			"list": c.server.Client.LRange(ctx, "list", 0, -1).Val(), "zset": c.server.Client.ZRange(ctx, "zset", 0, -1).Val(), "stream": entries,
		} {
			if slices.Contains(left, name) && len(got) > keep {
				got = got[len(got)-keep:]
			}
			if !slices.Equal(got, newest) {
				c.t.Fatalf("step %d, left %q: the %s has %v", n, left, name, got)
			}
		}
		if backup != nil {
			c.run("restore", "backup.resp", "--as", "stream:old")
			if got := c.server.Client.XLen(ctx, "stream:old").Val(); got != length-keep {
				c.t.Fatalf("step %d: %d entries came back", n, got)
			}
			now := c.digests()
			if diff := cmp.Diff([]string{original["list"], original["zset"]}, []string{now["list"], now["zset"]}); diff != "" {
				c.t.Fatalf("step %d, restored (-want +got):\n%s", n, diff)
			}
		}
		for name := range c.digests() {
			if keyspace.IsTombstone([]byte(name)) {
				c.t.Fatalf("step %d: %s stays", n, name)
			}
		}
		return happened
	})
}
