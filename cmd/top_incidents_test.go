package cmd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/cmd/internal/render"
	"redisops/internal/activity"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/traffic"
)

const bigHash = `for i = 1, 20000 do redis.call("HSET", KEYS[1], i, i) end`

func TestTopRanksAKeyWithTwoPercentFirst(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "1gb")
		if build == redistest.Newest(t) || !build.AtLeast(7, 0) { // one build for each route
			server.Do("DEBUG", "POPULATE", 1_000_000, "shop:item")
		}
		server.Do("SET", "shop:item:0", "value", "EX", 600)
		keepPiping(t, server.Addr, "web", 10*time.Millisecond, func(int) [][]any {
			return times(50, func(i int) []any { return []any{"GET", fmt.Sprintf("shop:item:%d", min(i, 1)*rand.N(1_000_000))} })
		})
		route := activity.ByMonitor
		if build.AtLeast(8, 6) {
			route = activity.ByHotkeys
		}
		for _, policy := range []string{"noeviction", "allkeys-lru"} {
			server.Do("CONFIG", "SET", "maxmemory-policy", policy)
			r := watchUntil(t, server.Addr, `"key": "shop:item:0"`)
			r.want(t, len(r.HotKeys) > 0 && r.Nodes[0].Route == route, "hot keys by "+string(route))
			first := r.HotKeys[0]
			r.want(t, first.Key == "shop:item:0" && *first.Share > 0.005 && *first.Share < 0.05, "the hot key first, with 2%")
			r.want(t, first.Type == "string" && *first.Bytes > 0 && *first.TTL > 0 && first.Pattern == "shop:item:{int}", "its details")
			r.want(t, len(r.Commands) == 1 && r.Commands[0].Command == "get", "none of our own commands")
			r.want(t, *r.Nodes[0].Connections == 0 && *r.Nodes[0].Errors == 0, "none of our own connections")
			r.want(t, (r.Commands[0].P99 != nil) == build.AtLeast(7, 0), "p99 from Redis 7.0")
			r.want(t, r.Clients[0].Client == "web (127.0.0.1)" && *r.Clients[0].Ops > 0, "the client with its load")
		}
	})
}

// The usual causes of a page, each staged on a server of its own.
var incidents = map[string]func(t *testing.T, server *redistest.Server){
	"keys without a TTL": func(t *testing.T, server *redistest.Server) {
		server.Do("CONFIG", "SET", "maxmemory", "500mb")
		keepPiping(t, server.Addr, "web", 5*time.Millisecond, func(round int) [][]any {
			return times(4, func(i int) []any {
				return []any{"SET", fmt.Sprint("web:session:", round*4+i), strings.Repeat("s", 30_000)}
			})
		})
		r := watchUntil(t, server.Addr, "added without a TTL")
		r.finding(t, "memory-filling", "added without a TTL")
	},
	"a backlog that has filled the server": func(t *testing.T, server *redistest.Server) {
		server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+100_000)
		keepSending(t, server.Addr, "producer", 5*time.Millisecond, []any{"RPUSH", "jobs", strings.Repeat("j", 50_000)})
		r := watchUntil(t, server.Addr, "and refuses")
		r.want(t, r.finding(t, "memory-filling", "refuses").Severity == rule.Critical && *r.Nodes[0].Errors > 0, "refused writes")
	},
	"KEYS": func(t *testing.T, server *redistest.Server) {
		server.Do("DEBUG", "POPULATE", 30_000)
		server.Do("CONFIG", "SET", "slowlog-log-slower-than", 200)
		keepSending(t, server.Addr, "admin-page", 20*time.Millisecond, []any{"KEYS", "user:42:*"})
		r := watchUntil(t, server.Addr, "KEYS ran")
		r.finding(t, "keys-command-running", "KEYS ran")
		r.want(t, len(r.Slow) == 1 && r.Slow[0].Command == "keys" && r.Slow[0].Pattern == "user:{int}:*", "one row for KEYS")
		r.want(t, slices.Equal(r.Slow[0].Clients, []string{"admin-page (127.0.0.1)"}), "its client")
	},
	"a bigkey read whole": func(t *testing.T, server *redistest.Server) {
		server.Do("EVAL", bigHash, 1, "shop:prices:1")
		server.Do("CONFIG", "SET", "slowlog-log-slower-than", 10_000_000) // so that the route alone must tell
		keepSending(t, server.Addr, "billing-api", time.Millisecond, []any{"HGETALL", "shop:prices:1"})
		r := watchUntil(t, server.Addr, `"big": true`)
		f := r.finding(t, "bigkey-read-whole", "shop:prices:1 is a hash of 20,000 fields")
		r.want(t, f.Pattern == "shop:prices:{int}" && r.HotKeys[0].Big, "the key as hot and big")
		r.want(t, r.Main.Command == "hgetall" && r.Main.Key == "shop:prices:1" && r.Main.Client == "billing-api (127.0.0.1)", "the main load")
	},
	"a bigkey read in parts": func(t *testing.T, server *redistest.Server) {
		server.Do("EVAL", bigHash, 1, "shop:prices:1")
		server.Do("HSET", "shop:small", 1, 1)
		keepSending(t, server.Addr, "api", time.Millisecond, []any{"HGET", "shop:prices:1", 7}, []any{"HGETALL", "shop:small"})
		r := watchWhole(t, server.Addr)
		r.want(t, !strings.Contains(r.text, `"rule": "bigkey-read-whole"`), "no finding of a whole read")
	},
	"a bigkey deleted": func(t *testing.T, server *redistest.Server) {
		server.Do("CONFIG", "SET", "lazyfree-lazy-user-del", "no")
		server.Do("CONFIG", "SET", "slowlog-log-slower-than", 100)
		server.Do("EVAL", bigHash, 1, "shop:prices:1")
		r := duringWindow(t, server, func() { server.Do("DEL", "shop:prices:1") })
		r.want(t, strings.Contains(fmt.Sprint(r.Slow), "del shop:prices:{int}"), "DEL among the slow commands")
		r.want(t, strings.Contains(fmt.Sprint(r.Earlier), "eval shop:prices:{int}") && !strings.Contains(fmt.Sprint(r.Slow), "eval"), "EVAL apart")
	},
	"a hot key with a TTL": func(t *testing.T, server *redistest.Server) {
		server.Do("SET", "shop:home", "page", "EX", 300)
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(200, func(int) []any { return []any{"GET", "shop:home"} })...)
		r := watchUntil(t, server.Addr, "when it expires")
		f := r.finding(t, "hot-key", "when it expires")
		r.want(t, f.Severity == rule.High && f.Examples[0] == "shop:home", "the key by name")
	},
	"a hot small key beside a bigkey": func(t *testing.T, server *redistest.Server) {
		server.Do("SET", "shop:home", "page")
		server.Do("SETRANGE", "shop:feed:3", 2_000_000, "x")
		keepSending(t, server.Addr, "feed", 50*time.Millisecond, []any{"GET", "shop:feed:3"})
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(200, func(int) []any { return []any{"GET", "shop:home"} })...)
		r := watchUntil(t, server.Addr, "of all calls")
		r.want(t, r.finding(t, "hot-key", "of all calls").Examples[0] == "shop:home" && !strings.Contains(r.text, "of all network bytes"),
			"the small key alone as hot")
	},
	"a client that does not read": func(t *testing.T, server *redistest.Server) {
		server.Do("SETRANGE", "report", 10_000, "x")
		socket, err := net.Dial("tcp", server.Addr)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		fmt.Fprint(socket, "CLIENT SETNAME exporter\r\n"+strings.Repeat("GET report\r\n", 3500))
		redistest.Eventually(t, "the replies are queued", func() bool { return strings.Contains(server.InfoField("cmdstat_get"), "calls=3500") })
		r := watchWhole(t, server.Addr)
		r.want(t, slices.ContainsFunc(r.Clients, func(c traffic.Client) bool { return c.Name == "exporter" && c.Queued > 16<<20 }), "its buffer")
		f := r.finding(t, "client-backlog", "queued")
		var advice []any
		for word := range strings.FieldsSeq(f.Steps()[0].Commands[0]) {
			advice = append(advice, word)
		}
		server.Do(advice...)
		r.want(t, !strings.Contains(fmt.Sprint(server.Do("CLIENT", "LIST").Val()), "exporter"), "advice that closes it")
	},
	"a fork": func(t *testing.T, server *redistest.Server) {
		r := duringWindow(t, server, func() { server.Do("BGSAVE") })
		r.want(t, len(r.Stalls) > 0 && r.Stalls[0].Event == "fork" && r.Stalls[0].Count == 1 && *r.Stalls[0].LatestSeconds > 0, "the fork")
		r.want(t, strings.Contains(r.why("length of stalls"), "latency-monitor-threshold"), "a word on the latency monitor")
	},
	"eviction": func(t *testing.T, server *redistest.Server) {
		server.Do("DEBUG", "POPULATE", 60_000, "cache", 100)
		server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-random")
		server.Do("CONFIG", "SET", "latency-monitor-threshold", 1)
		r := duringWindow(t, server, func() {
			server.Do("CONFIG", "SET", "maxmemory", "5mb")
			redistest.Eventually(t, "keys were evicted", func() bool { return server.InfoNumber("evicted_keys") > 20_000 })
		})
		r.finding(t, "eviction-burst", "evicts")
	},
	"expiry": func(t *testing.T, server *redistest.Server) {
		server.Do("DEBUG", "SET-ACTIVE-EXPIRE", 0)
		server.Do("EVAL", `for i = 1, 20000 do redis.call("SET", "cache:" .. i, 1, "PX", 1) end`, 0)
		r := duringWindow(t, server, func() {
			server.Do("DEBUG", "SET-ACTIVE-EXPIRE", 1)
			redistest.Eventually(t, "all have expired", func() bool { return server.InfoNumber("expired_keys") == 20_000 })
		})
		r.finding(t, "expiry-burst", "expires")
	},
	"a connection storm": func(t *testing.T, server *redistest.Server) {
		r := duringWindow(t, server, func() {
			for range 400 {
				socket, err := net.Dial("tcp", server.Addr)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = socket.Close() })
			}
			redistest.Eventually(t, "all have connected", func() bool { return server.InfoNumber("connected_clients") > 400 })
		})
		r.finding(t, "connection-storm", "do not close them")
		r.want(t, slices.ContainsFunc(r.Clients, func(c traffic.Client) bool { return c.New >= 400 }), "their host")
	},
	"a long script": func(t *testing.T, server *redistest.Server) {
		server.Do("CONFIG", "SET", "lua-time-limit", 60_000)
		sha := server.Do("SCRIPT", "LOAD", "for i = 1, 6e7 do end").Val()
		r := duringWindow(t, server, func() { server.Do("EVALSHA", sha, 1, "shop:stock:7") })
		r.finding(t, "long-script", "EVALSHA")
		r.want(t, r.Slow[0].Script == sha && r.Slow[0].Pattern == "shop:stock:{int}" && r.Slow[0].Calls == 1, "the script by its SHA1")
	},
	"a script cache that grows": func(t *testing.T, server *redistest.Server) {
		r := duringWindow(t, server, func() {
			keepSending(t, server.Addr, "api", 0, times(300, func(i int) []any { return []any{"EVAL", fmt.Sprint("return ", i), 0} })...)()
		})
		r.finding(t, "script-cache-growing", "new scripts")
	},
	"a script's commands are not counted twice": func(t *testing.T, server *redistest.Server) {
		server.Do("EVAL", bigHash, 1, "big")
		inner := []any{"EVAL", `return redis.call("COPY", KEYS[1], "copy", "REPLACE")`, 1, "big"}
		keepSending(t, server.Addr, "api", 10*time.Millisecond, inner, []any{"MULTI"}, []any{"COPY", "big", "copy", "REPLACE"}, []any{"EXEC"})
		r := watchUntil(t, server.Addr, `"command": "exec"`)
		copying, script := r.command("copy").Seconds, r.command("eval")
		r.want(t, script.Calls > 0 && script.Seconds < script.ScriptSeconds/2 && r.command("exec").Seconds == 0 && copying > script.ScriptSeconds/2,
			"the time under COPY alone")
	},
}

func TestTopExplainsTheUsualIncidents(t *testing.T) {
	t.Parallel()
	for name, stage := range incidents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) { stage(t, build.Start(t)) })
		})
	}
}

func TestTopFindsTheHotShard(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 3, !build.Valkey)
		hot := cluster.Owner("{sale}:stock")
		keepSending(t, hot.Addr, "shop", 5*time.Millisecond, times(200, func(int) []any { return []any{"INCR", "{sale}:stock"} })...)
		r := watchUntil(t, cluster.Primaries[0].Addr, `"rule": "hot-key"`)
		r.finding(t, "hot-shard", hot.Addr)
		r.want(t, len(r.Nodes) == len(cluster.Nodes()) && r.Nodes[0].Name == hot.Addr && r.Nodes[0].Hot && !r.Nodes[1].Hot, "every node, the hot one first")
		r.want(t, len(r.HotKeys) == 1 && r.HotKeys[0].Node == hot.Addr && *r.HotKeys[0].Share > 0.9, "one hot key")
		r.want(t, float64(r.command("incr").Calls) <= *r.Nodes[0].Ops*r.Seconds*1.01, "no call counted on a replica too")

		cluster.Nodes()[len(cluster.Nodes())-1].Kill()
		_, wait := startTop(t, cluster.Primaries[0].Addr)
		r = wait()
		r.want(t, r.exit == exitPartial && len(r.Gaps) == 1 && len(r.Nodes) == len(cluster.Nodes())-1, "a partial result without the dead node")
	})
}

func TestTopWatchesASentinelGroup(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 1)
	keepSending(t, group.Replica.Addr, "reader", 5*time.Millisecond, times(100, func(int) []any { return []any{"GET", "news"} })...)
	r := watchWhole(t, group.URL)
	r.want(t, len(r.Nodes) == 2 && r.Nodes[0].Replica, "the replica first")
	if group.Replica.Build.AtLeast(8, 6) {
		r.want(t, r.HotKeys[0].Key == "news" && r.HotKeys[0].Absent, "the key that its readers miss")
	}
}

func TestTopNamesLargeRepliesOnValkey(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("SETRANGE", "shop:feed:3", 2_000_000, "x")
		keepSending(t, server.Addr, "feed", 50*time.Millisecond, []any{"GET", "shop:feed:3"})
		r := watchUntil(t, server.Addr, "GET reads all")
		r.finding(t, "bigkey-read-whole", "shop:feed:3 is a string of 1.9 MiB, and GET reads all")
		if r.want(t, (r.Large != nil) == build.Valkey, "null where there is no such log"); build.Valkey {
			r.want(t, r.Large[0].Pattern == "shop:feed:{int}" && r.Large[0].LargestBytes > 2_000_000 && r.Large[0].Clients[0] == "feed (127.0.0.1)", "the reply")
		}
	})
}

func TestTopSaysThatAScriptBlocksTheServer(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--lua-time-limit", "10")
		socket, err := net.Dial("tcp", server.Addr)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		fmt.Fprint(socket, "EVAL \"while true do end\" 0\r\n")
		ping := func() error { return server.Client.Ping(context.Background()).Err() }
		redistest.Eventually(t, "the server is busy", func() bool { return ping() != nil })
		out, _ := topProcess(server.Addr).CombinedOutput()
		server.Do("SCRIPT", "KILL")
		if !strings.Contains(string(out), "SCRIPT KILL") {
			t.Errorf("no advice in:\n%s", out)
		}
		redistest.Eventually(t, "the advice has worked", func() bool { return ping() == nil })
	})
}

func TestCheckPointsToTopOnABusyServer(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("DEBUG", "POPULATE", 20_000)
	pointsToTop := func() bool {
		out, _ := exec.Command("redisops", "check", server.Addr, "--max-load", "100").Output()
		return strings.Contains(string(out), "redisops top "+server.Addr)
	}
	if pointsToTop() {
		t.Error("its own scan counts as load")
	}
	keepSending(t, server.Addr, "web", 0, times(2000, func(int) []any { return []any{"GET", "key:1"} })...)
	redistest.Eventually(t, "check points to top", pointsToTop)
}

func TestTopFitsAnIncidentOnOneScreen(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--slowlog-log-slower-than", "200")
		server.Do("EVAL", bigHash, 1, "shop:prices:1")
		server.Do("SET", "shop:home", "page", "EX", 300)
		server.Do("SETRANGE", "shop:feed:3", 2_000_000, "x")
		keepSending(t, server.Addr, "billing-api", 20*time.Millisecond, []any{"HGETALL", "shop:prices:1"}, []any{"GET", "shop:feed:3"})
		keepSending(t, server.Addr, "admin-page", 20*time.Millisecond, []any{"KEYS", "user:42:*"}, []any{"INCR", "hits"})
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(100, func(int) []any { return []any{"GET", "shop:home"} })...)
		drawn := func(flags ...string) string {
			return string(transcript(t, streams{terminal: render.Terminal{Width: 100}}, append([]string{"top", server.Addr, "--for", "1s"}, flags...)))
		}
		screen := strings.TrimSuffix(drawn(), "exit 0\n")
		t.Log(screen)
		first, _, _ := strings.Cut(screen, "Each second")
		if strings.Count(screen, "\n") > 30 || !regexp.MustCompile(`shop:|KEYS`).MatchString(first) {
			t.Error("want 30 lines at most, the sentence first")
		}
		wantPhrases(t, screen, `(?s)(HIGH|MEDIUM) +shop:\S+ .* Fix .*Commands.*HGETALL.*Hot keys.*--all\sshows.*older`)
		wantPhrases(t, drawn("--top", "1"), "Slow commands", "Clients \\(1 of", "Slow or large before")
	})
}
