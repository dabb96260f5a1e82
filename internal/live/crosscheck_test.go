package live

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// rewriting returns a proxy that replaces what matches an expression in the server's replies.
func rewriting(t *testing.T, server *redistest.Server, expression string, replace func(parts [][]byte) string) *redistest.Proxy {
	proxy, pattern := redistest.StartProxy(t, server.Addr), regexp.MustCompile(expression)
	proxy.RewriteReplies(func(reply []byte) []byte {
		return pattern.ReplaceAllFunc(reply, func(match []byte) []byte { return []byte(replace(pattern.FindSubmatch(match))) })
	})
	return proxy
}

func TestAScanFarShortOfTheKeyCountIsPartial(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("DEBUG", "POPULATE", 1000)
		proxy := rewriting(t, server, "keys=1000,", func([][]byte) string { return "keys=9000," })
		for _, filter := range []keyspace.Filter{{}, {Match: keyspace.NewGlob("key:1*")}, {Types: []keyspace.Type{keyspace.TypeSet}}} {
			got := collect(t, sourcesAt(t, proxy.Addr), bigkeysNeeds, filter)
			got.wantGap(t, "SCAN listed only 1,000 of the 9,000 keys")
			if covered := got.Shards[0].Covered; covered == nil || *covered != 1.0/9 {
				t.Errorf("covered: %v", covered)
			}
			if gaps, _ := collect(t, sourcesAt(t, server.Addr), bigkeysNeeds, filter).remarks(); gaps != "" {
				t.Errorf("without the proxy: %s", gaps)
			}
		}
	})
}

func TestKeysThatGoDuringAScanLeaveItWhole(t *testing.T) {
	t.Parallel()
	server := populated(t, 3000)
	server.Do("SETRANGE", "large", 100<<20, "x")
	got := scan(t, during(t, server, scanCommand, 1, func() { server.Do("FLUSHALL") }), bigkeysNeeds)
	got.wantWhole(t, 0)

	server.Do("DEBUG", "SET-ACTIVE-EXPIRE", 0)
	replica := server.StartReplica()
	loop(server, 500, `redis.call('SET', i, 1, 'PX', 200)`)
	replica.AwaitSync(server)
	redistest.Eventually(t, "the keys have expired", func() bool { return replica.Do("EXISTS", 500).Val() == int64(0) })
	got = scan(t, replica.Addr, bigkeysNeeds)
	got.wantWhole(t, 0)
	got.wantNote(t, "A replica counts expired keys")
}

func TestSizesFarShortOfTheServersMemoryArePartial(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		loop(server, 12_000, `redis.call('ZADD', 'ranked', i, i)`)
		server.Do("ZADD", "ranked", 1e6, strings.Repeat("x", 40<<20))
		if got := scan(t, server.Addr, bigkeysNeeds); build.AtLeast(8, 6) {
			got.wantWhole(t, 1)
		} else {
			got.wantGap(t, "but the server counts")
		}
	})
}

// cursorReply matches the start of a reply to SCAN, unless that is the last.
const cursorReply = `\*2\r\n\$\d+\r\n([1-9]\d*)\r\n\*`

func TestACursorGoesBackAsItCame(t *testing.T) {
	t.Parallel()
	proxy := rewriting(t, populated(t, 1000), cursorReply, func(parts [][]byte) string {
		return fmt.Sprintf("*2\r\n$%d\r\n0000%s\r\n*", 4+len(parts[1]), parts[1])
	})
	var asItCame atomic.Bool
	proxy.On("\r\n0000", 1, func() redistest.Fault {
		asItCame.Store(true)
		return redistest.Pass
	})
	if scan(t, proxy.Addr, bigkeysNeeds).wantWhole(t, 1000); !asItCame.Load() {
		t.Error("the cursor lost its zeros")
	}
}

func TestAScanThatGoesRoundInACircleEnds(t *testing.T) {
	t.Parallel()
	var first []byte
	proxy := rewriting(t, populated(t, 30_000), cursorReply, func(parts [][]byte) string {
		if first == nil {
			first = bytes.Clone(parts[0])
		}
		return string(first)
	})
	scan(t, proxy.Addr, bigkeysNeeds).wantGap(t, "the same keys again and again")
}

func TestAnImpossibleSizeIsUnknown(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	loop(server, 6000, `redis.call('XADD', 'events', i, 'f', 'v')`)
	size := fmt.Sprintf(":%d\r\n", server.Do("MEMORY", "USAGE", "events").Val())
	for _, said := range []string{":0\r\n", ":-1\r\n", ":40\r\n"} {
		got := scan(t, rewriting(t, server, size, func([][]byte) string { return said }).Addr, bigkeysNeeds)
		if k := got.keys["0/events"]; k.Known.Has(keyspace.FieldBytes) || k.Length != 6000 {
			t.Errorf("after %q: %+v", said, k)
		}
		got.wantNote(t, "1 key's size is unknown")
	}
}
