package live

import (
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// scanCommand is how a SCAN begins on the wire.
const scanCommand = "$4\r\nSCAN\r\n"

// during returns the address of a proxy that runs event before the nth request with text.
func during(t *testing.T, server *redistest.Server, text string, nth int, event func()) string {
	proxy := redistest.StartProxy(t, server.Addr)
	proxy.On(text, nth, func() redistest.Fault {
		event()
		return redistest.Pass
	})
	return proxy.Addr
}

func wantCoverage(t *testing.T, got *collected, total int) {
	t.Helper()
	if covered := got.Shards[0].Covered; covered == nil || got.count == 0 || got.count >= total || int(*covered*float64(total)+0.5) != got.count {
		t.Errorf("%d of %d keys were read, and the coverage is %v", got.count, total, covered)
	}
}

func TestKeysThatVanishAreCounted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("MSET", "stays", 1, "goes", 1, "changes", 1)
	got := scan(t, during(t, server, "usage", 1, func() { server.Do("DEL", "goes") }), bigkeysNeeds)
	if got.wantWhole(t, 2); got.Shards[0].Vanished != 1 {
		t.Errorf("vanished: %d", got.Shards[0].Vanished)
	}
	got = scan(t, during(t, server, "strlen", 1, func() {
		server.Do("DEL", "changes")
		server.Do("SADD", "changes", 1)
	}), everyField)
	if got.wantWhole(t, 1); got.Shards[0].Vanished != 1 {
		t.Errorf("vanished: %d", got.Shards[0].Vanished)
	}
}

func TestNextLargestKeyStandsInForOneThatVanished(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	loop(server, 6, `redis.call('SET', i, string.rep('x', 100 * 2 ^ i))`)
	got := scan(t, during(t, server, "strlen", 1, func() { server.Do("DEL", 6) }), bigkeysNeeds)
	if got.wantWhole(t, 5); !got.keys["0/1"].Known.Has(keyspace.FieldsOfRow) {
		t.Errorf("got %+v", got.keys["0/1"])
	}
}

func TestDroppedConnectionResumes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	loop(server, 3000, `redis.call('SELECT', 2) redis.call('SET', i, 1)`)
	proxy := redistest.StartProxy(t, server.Addr)
	var named atomic.Bool
	proxy.On(scanCommand, 3, func() redistest.Fault {
		proxy.On(scanCommand, 3, func() redistest.Fault {
			named.Store(strings.Contains(server.Do("CLIENT", "LIST").String(), "name=redisops"))
			return redistest.DropRequest
		})
		return redistest.DropReply
	})
	scan(t, proxy.Addr, everyField).wantWhole(t, 3000)
	if !named.Load() {
		t.Error("the new connection had no name")
	}
}

func TestAnotherProcessNeverGetsTheCursor(t *testing.T) {
	t.Parallel()
	server, other := populated(t, 3000), populated(t, 3000)
	proxy := redistest.StartProxy(t, server.Addr)
	proxy.On(scanCommand, 4, func() redistest.Fault {
		proxy.SetTarget(other.Addr)
		return redistest.DropRequest
	})
	got := scan(t, proxy.Addr, bigkeysNeeds)
	got.wantGap(t, "restarted, or another took its place")
	wantCoverage(t, got, 3000)
	if calls := commandsRun(other)["scan"]; calls != 0 {
		t.Errorf("the other server got %d SCANs", calls)
	}
}

func TestServerThatDiesLeavesAPartialResult(t *testing.T) {
	t.Parallel()
	server := populated(t, 3000)
	got := scan(t, during(t, server, scanCommand, 4, server.Kill), bigkeysNeeds)
	got.wantGap(t, "connection lost")
	wantCoverage(t, got, 3000)
}

func TestFailoverIsNoticedOnAnUnbrokenConnection(t *testing.T) {
	t.Parallel()
	server, successor := populated(t, 500), redistest.Start(t, "--repl-diskless-sync-delay", "600")
	got := scan(t, during(t, server, scanCommand, 2, func() { server.Do("REPLICAOF", "127.0.0.1", successor.Port) }), bigkeysNeeds)
	got.wantGap(t, "a failover turned this primary into a replica")
}

func TestStoppedScanStillDescribesItsLargestKeys(t *testing.T) {
	t.Parallel()
	server := populated(t, 3000)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	got, err := tryCollect(ctx, sourcesAt(t, during(t, server, scanCommand, 4, stop)), bigkeysNeeds, keyspace.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	got.wantGap(t, "stopped early")
	wantCoverage(t, got, 3000)
	described := 0
	for _, k := range got.keys {
		if k.Known.Has(keyspace.FieldsOfRow) {
			described++
		}
	}
	if described != bigkeysNeeds.Top {
		t.Errorf("%d keys were described", described)
	}
}

func TestStopDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	addr := during(t, populated(t, 3000), scanCommand, 4, func() {
		stop()
		<-t.Context().Done()
	})
	sources := Sources(ctx, discover(t, addr, conn.Options{Timeout: time.Hour}), ScanOptions{})
	got, err := tryCollect(ctx, sources, bigkeysNeeds, keyspace.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	got.wantGap(t, "stopped early")
}

func TestScanWaitsOutABlockingScript(t *testing.T) {
	t.Parallel()
	server := populated(t, 500, "--lua-time-limit", "1")
	proxy := redistest.StartProxy(t, server.Addr)
	proxy.On(scanCommand, 3, func() redistest.Fault {
		go server.Client.Eval(t.Context(), "while true do end", nil)
		redistest.Eventually(t, "the script blocks", func() bool { return server.Client.Ping(t.Context()).Err() != nil })
		proxy.On(scanCommand, 1, func() redistest.Fault {
			server.Do("SCRIPT", "KILL")
			return redistest.Pass
		})
		return redistest.Pass
	})
	scan(t, proxy.Addr, everyField).wantWhole(t, 500)
}

func TestBlockingScriptHidesNoDatabase(t *testing.T) {
	t.Parallel()
	for rule, at := range map[string]struct{ block, unblock string }{"+info": {"keyspace", "keyspace"}, "-info": {"DBSIZE", scanCommand}} {
		server := populated(t, 10, "--lua-time-limit", "1")
		loop(server, 1, `redis.call('SELECT', 5) redis.call('SET', 'other', 1)`)
		server.Do("ACL", "SETUSER", "u", "on", ">p", "~*", "+@all", rule)
		proxy := redistest.StartProxy(t, server.Addr)
		proxy.On(at.block, 1, func() redistest.Fault {
			blocked := func() bool { return server.Client.Ping(t.Context()).Err() != nil }
			go server.Client.Eval(t.Context(), "while true do end", nil)
			redistest.Eventually(t, "the script blocks", blocked)
			proxy.On(at.unblock, 1, func() redistest.Fault {
				server.Do("SCRIPT", "KILL")
				redistest.Eventually(t, "the script has ended", func() bool { return !blocked() })
				return redistest.Pass
			})
			return redistest.Pass
		})
		if got := scan(t, "u:p@"+proxy.Addr, bigkeysNeeds); rule == "+info" {
			got.wantWhole(t, 11)
		} else {
			got.wantGap(t, "Other databases may hold keys")
		}
	}
}

var scanReply = regexp.MustCompile(`\*2\r\n\$\d+\r\n\d+\r\n(\*\d+\r\n)`)

// replaceCursor gives the nth SCAN another cursor in its reply.
func replaceCursor(proxy *redistest.Proxy, nth int, bulkCursor string) {
	proxy.RewriteReplies(func(reply []byte) []byte {
		if scanReply.Match(reply) {
			if nth--; nth == 0 {
				return scanReply.ReplaceAll(reply, []byte("*2\r\n$$"+bulkCursor+"\r\n$1"))
			}
		}
		return reply
	})
}

func TestHugeCursorIsPassedBackUnchanged(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, populated(t, 100).Addr)
	replaceCursor(proxy, 1, "19\r\n9286422431637966426")
	var passed atomic.Bool
	proxy.On(scanCommand+"$19\r\n9286422431637966426\r\n", 1, func() redistest.Fault {
		passed.Store(true)
		return redistest.Pass
	})
	if scan(t, proxy.Addr, bigkeysNeeds); !passed.Load() {
		t.Error("the cursor did not come back")
	}
}

func TestLargeKeyListedTwiceIsEmittedOnce(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("DEBUG", "POPULATE", 200, "key", 11_000)
	proxy := redistest.StartProxy(t, server.Addr)
	// The cursor's highest bit is beyond the table, so the listing starts over.
	replaceCursor(proxy, 2, "19\r\n9223372036854775808")
	scan(t, proxy.Addr, bigkeysNeeds).wantWhole(t, 200)
}

func TestLongLinkCarriesSeveralBatches(t *testing.T) {
	t.Parallel()
	server := populated(t, 20_000)
	proxy := redistest.StartProxy(t, server.Addr)
	proxy.SetDelay(5 * time.Millisecond)
	scan(t, proxy.Addr, everyField).wantWhole(t, 20_000)
	// Each round with more than one batch ends in an INFO, and each batch has two TIMEs.
	if calls := commandsRun(server); calls["time"]/2 < 3*calls["info"] {
		t.Errorf("%d batches in %d rounds", calls["time"]/2, calls["info"])
	}
}

func TestRefusalsCostOnlyWhatTheyHide(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		loop(server, 100, `redis.call('SET', 'app:' .. i, string.rep('x', i))`)
		loop(server, 1, `redis.call('SELECT', 5) redis.call('SADD', 'secret', 1)`)
		as := func(rules string) string {
			args := []any{"ACL", "SETUSER", "u", "reset", "on", ">p"}
			for rule := range strings.FieldsSeq(rules) {
				args = append(args, rule)
			}
			server.Do(args...)
			return "redis://u:p@" + server.Addr
		}

		got := scan(t, as("~* +@all -config -debug -object -client -time -info"), everyField)
		got.wantWhole(t, 101)
		got.wantNote(t, "refuses OBJECT ENCODING (grant +object|encoding)")
		if known := got.keys["5/secret"].Known; known != keyspace.FieldsOfRow&^keyspace.FieldEncoding {
			t.Errorf("known: %b", known)
		}

		got = scan(t, as("~* +@all -memory"), bigkeysNeeds)
		got.wantWhole(t, 101)
		got.wantNote(t, "ranked by length")
		if k := got.keys["0/app:100"]; k.Length != 100 || k.Known != keyspace.FieldsOfRow&^keyspace.FieldBytes {
			t.Errorf("got %+v", k)
		}
		_, err := tryCollect(t.Context(), sourcesAt(t, as("~* +@all -memory")), bigkeysNeeds, keyspace.Filter{MinBytes: 1})
		wantError(t, err, "grant +memory|usage")

		scan(t, as("~* +@read"), bigkeysNeeds).wantGap(t, "Other databases may hold keys")
		scan(t, as("~* +@read")+"/0", bigkeysNeeds).wantWhole(t, 100)
		scan(t, as("~* +@read +info"), bigkeysNeeds).wantGap(t, "Database 5 was not read")
		scan(t, as("~app:* +@all"), bigkeysNeeds).wantGap(t, "1 key could not be measured, because they lie outside")
		collect(t, sourcesAt(t, as("~app:* +@all")), bigkeysNeeds, keyspace.Filter{Match: keyspace.NewGlob("app:*")}).wantWhole(t, 100)
		_, err = tryCollect(t.Context(), sourcesAt(t, as("~* +@all -scan")), bigkeysNeeds, keyspace.Filter{})
		wantError(t, err, "grant +scan")
	})
}

func TestServerThatLacksCommands(t *testing.T) {
	t.Parallel()
	without := func(commands ...string) (args []string) {
		for _, command := range commands {
			args = append(args, "--rename-command", command, "")
		}
		return args
	}
	old := populated(t, 50, without("HELLO", "CLIENT", "CONFIG", "MEMORY", "OBJECT", "TIME")...)
	got := scan(t, old.Addr, everyField)
	got.wantWhole(t, 50)
	got.wantNote(t, "ranked by length")
	if _, notes := got.remarks(); strings.Contains(notes, "key:") {
		t.Errorf("a note names a key: %s", notes)
	}

	proxyLike := redistest.Start(t, without("SCAN", "INFO", "HELLO", "SELECT", "CLUSTER", "DBSIZE")...)
	_, err := tryCollect(t.Context(), sourcesAt(t, proxyLike.Addr), bigkeysNeeds, keyspace.Filter{})
	wantError(t, err, "name the servers behind it, or read a dump")
}
