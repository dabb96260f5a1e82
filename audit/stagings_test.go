package audit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"redisops/audit"
	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

func stagings() []*staging {
	return slices.Concat(memoryStagings(), persistenceStagings(), restartStagings(), replicationStagings(), accessStagings(), otherStagings())
}

func lines(each ...string) []string { return each }

func since7(build redistest.Build) bool { return build.AtLeast(7, 0) }

func replaysAsDefault(build redistest.Build) bool { return build.AtLeast(7, 0) && !build.AtLeast(8, 6) }

func pretending(edits string) func(*testing.T, *serverinfo.Node) *serverinfo.Node {
	return func(t *testing.T, node *serverinfo.Node) *serverinfo.Node { return edited(t, node, edits) }
}

// setOnly changes the running primary, and not its file.
func setOnly(setting, value string) func(*lab) {
	return func(l *lab) {
		l.Do("CONFIG", "SET", setting, value)
		l.settle()
	}
}

func memoryStagings() []*staging {
	small := func(policy string) []string {
		return lines("maxmemory 4mb", "repl-backlog-size 64kb", "maxmemory-policy "+policy, "maxmemory-samples 64")
	}
	fillUp := func(l *lab) { l.fill(5000) }
	evicts := func(l *lab) bool {
		l.fill(5000)
		return l.InfoField("evicted_keys") != "0"
	}
	return []*staging{
		{rule: "maxmemory-unset", conf: lines("maxmemory 0", "maxmemory-policy allkeys-lru")},
		{rule: "maxmemory-unset", variant: "without --ram", conf: lines("maxmemory 0"), ramUnknown: true},
		{rule: "maxmemory-unset", variant: "for a cache", workload: audit.Cache, conf: lines("maxmemory 0", "appendonly no"),
			leadsTo: lines("client-buffers-unbounded")},
		{rule: "maxmemory-too-small", prepare: setOnly("maxmemory", "512"), harmed: func(l *lab) bool { return l.refuses("OOM") }},
		{rule: "maxmemory-no-headroom", conf: lines("maxmemory 1gb")},
		{rule: "memory-near-limit", conf: small("noeviction"), prepare: fillUp, harmed: func(l *lab) bool { return !l.fill(4000) }},
		{rule: "writes-rejected-oom", conf: small("noeviction"), prepare: fillUp, ramUnknown: true},
		{rule: "client-buffers-unbounded", conf: lines("maxmemory-policy allkeys-lru")},
		{rule: "noeviction-on-cache", workload: audit.Cache, conf: append(small("noeviction"), "appendonly no"),
			leadsTo: lines("client-buffers-unbounded"), harmed: func(l *lab) bool { return !l.fill(5000, "EX", 3600) }},
		{rule: "volatile-policy-without-ttl", workload: audit.Cache, conf: append(small("volatile-lru"), "appendonly no"),
			prepare: func(l *lab) { l.fill(200) }, harmed: func(l *lab) bool { return !l.fill(5000) }},
		{rule: "allkeys-policy-on-store", conf: small("allkeys-lru"), harmed: evicts},
		{rule: "evictions-observed", conf: small("allkeys-lru"), prepare: func(l *lab) {
			fillUp(l)
			// This is room for the test's own connections, which would evict keys too.
			l.Do("EVAL", `for i = 4600, 4999 do redis.call('DEL', 'fill:' .. i) end`, 0)
		}},
		{rule: "locks-or-queues-evictable", conf: small("volatile-ttl"),
			prepare: func(l *lab) { l.Do("SET", "lock:invoice", "first owner", "NX", "EX", 600) },
			harmed: func(l *lab) bool {
				l.fill(6000, "EX", 3600)
				return !l.has("lock:invoice")
			}},
	}
}

// aTransactionsKey is among the keys that every lab starts with.
const aTransactionsKey = "{app}old:multi:1"

func lostInRestart(l *lab) bool {
	restartCleanly(l.t, l.Server)
	return !l.has(aTransactionsKey)
}

func persistenceStagings() []*staging {
	lostInCrash := func(l *lab) bool {
		l.Do("SET", "order", 1)
		l.Restart()
		return !l.has("order")
	}
	obstacle := func(l *lab) string { return filepath.Join(l.Dir, "dump.rdb") }
	failSnapshot := func(l *lab) {
		_ = os.Remove(obstacle(l)) // there may be none
		if err := os.Mkdir(obstacle(l), 0o700); err != nil {
			l.t.Fatal(err)
		}
		l.Do("BGSAVE")
		awaitInfo(l.t, l.Server, "rdb_last_bgsave_status:err")
	}
	failRewrite := func(l *lab) {
		l.Do("CONFIG", "SET", "rdb-key-save-delay", 60_000_000)
		l.Do("BGREWRITEAOF")
		started := regexp.MustCompile(`rewriting started by pid (\d+)`).FindAllSubmatch(l.Log(), -1)
		child := must(os.FindProcess(must(strconv.Atoi(string(started[len(started)-1][1])))(l.t)))(l.t)
		if err := child.Kill(); err != nil {
			l.t.Fatal(err)
		}
		awaitInfo(l.t, l.Server, "aof_last_bgrewrite_status:err")
	}
	nothingSaved := lines("appendonly no", `save ""`)
	return []*staging{
		{rule: "no-persistence", replicaConf: nothingSaved},
		{rule: "master-without-persistence", primaryConf: nothingSaved, harmed: func(l *lab) bool {
			l.Restart()
			l.settle()
			l.Do("SET", "restarted", 1)
			redistest.Eventually(l.t, "the replica follows the new process", func() bool {
				return l.replica.Do("GET", "restarted").Val() != nil
			})
			return l.replica.Do("EXISTS", aTransactionsKey).Val() == int64(0)
		}},
		{rule: "rdb-only-loss-window", conf: lines("appendonly no"), harmed: lostInCrash},
		{rule: "rdb-only-loss-window", variant: "with the default user off", conf: lines("appendonly no"), defaultUser: "off"},
		{rule: "aof-fsync-weak", conf: lines("appendfsync no", "no-appendfsync-on-rewrite yes")},
		{rule: "aof-rewrite-disabled", conf: lines("auto-aof-rewrite-percentage 0")},
		{rule: "data-dir-volatile", byHand: map[string]func(*lab){"Copy all of dir": func(l *lab) {
			for _, node := range l.nodes() {
				if err := os.CopyFS(node.Dir+durable, os.DirFS(node.Dir)); err != nil {
					l.t.Fatal(err)
				}
			}
		}}},
		{rule: "bgsave-failing", prepare: failSnapshot, harmed: func(l *lab) bool { return l.refuses("MISCONF") },
			byHand: map[string]func(*lab){"Remove the cause": func(l *lab) { _ = os.Remove(obstacle(l)) }}},
		{rule: "bgsave-error-blocks-writes", workload: audit.Cache, harmed: func(l *lab) bool {
			failSnapshot(l)
			return l.refuses("MISCONF")
		}},
		{rule: "bgsave-errors-ignored", conf: lines("appendonly no", "stop-writes-on-bgsave-error no")},
		{rule: "snapshot-overdue", pretend: pretending("rdb_last_save_time:1")},
		{rule: "aof-failing", prepare: failRewrite,
			byHand: map[string]func(*lab){"Remove the cause": func(l *lab) { l.Do("CONFIG", "SET", "rdb-key-save-delay", 0) }}},
	}
}

func restartStagings() []*staging {
	drift := func(setting, value string) *staging {
		return &staging{rule: "config-drift", variant: "of " + setting, subject: setting, withConf: true, prepare: setOnly(setting, value)}
	}
	turnOnInFile := func(l *lab) { appendLines(l.t, confPath(l.Server), "appendonly yes") }
	return []*staging{
		{rule: "aof-replay-denied", only: replaysAsDefault, defaultUser: "off", harmed: lostInRestart},
		{rule: "aof-replay-denied", variant: "in an ACL file", only: replaysAsDefault, defaultUser: "off", aclFile: true},
		{rule: "aof-replay-denied", variant: "for a user in use", only: replaysAsDefault, defaultUser: "on >" + secret + " ~web:* &* +@all",
			harmed: lostInRestart},
		{rule: "aof-replay-denied", variant: "of a flush", only: replaysAsDefault, defaultUser: "off " + allRights + " -@dangerous",
			harmed: func(l *lab) bool {
				restartCleanly(l.t, l.Server)
				return l.has("{app}flushed")
			}},
		{rule: "aof-enable-by-restart", withConf: true, conf: lines("appendonly no"), prepare: turnOnInFile, harmed: lostInRestart,
			leadsTo: lines("settings-differ")},
		{rule: "aof-enable-by-restart", variant: "with the default user off", withConf: true, conf: lines("appendonly no"),
			defaultUser: "off",
			prepare:     turnOnInFile, leadsTo: lines("settings-differ")},
		{rule: "config-drift", withConf: true, conf: lines("appendonly no", `save ""`), prepare: setOnly("appendonly", "yes"),
			harmed: lostInRestart},
		drift("save", "900 1 300 10"),
		drift("client-output-buffer-limit", "normal 50mb 0 0 pubsub 50mb 0 0"),
		drift("notify-keyspace-events", "Ex"),
		{rule: "config-drift", variant: "of replicaof", subject: "replicaof", withConf: true,
			prepare: func(l *lab) {
				appendLines(l.t, confPath(l.Server), "replicaof 127.0.0.1 "+strconv.Itoa(l.replica.Port))
			}},
	}
}

func replicationStagings() []*staging {
	secondReplica := func(l *lab) { l.StartReplica("--masterauth", secret) }
	return []*staging{
		{rule: "replica-out-of-sync", pretend: pretending("slave0:port=1,state=online,lag=11")},
		{rule: "repl-timeout-too-low", conf: lines("repl-timeout 30", "repl-ping-replica-period 30")},
		{rule: "replica-writable", conf: lines("replica-read-only no"), leadsTo: lines("settings-differ"),
			harmed: func(l *lab) bool { return l.replica.Client.Set(l.t.Context(), "probe", 1, 0).Err() == nil }},
		{rule: "replica-memory-mismatch", replicaConf: lines("maxmemory 3mb", "maxmemory-policy allkeys-lru"), harmed: func(l *lab) bool {
			l.fill(4000)
			l.replica.AwaitSync(l.Server)
			l.replica.Do("REPLICAOF", "NO", "ONE")
			l.replica.Client.Set(l.t.Context(), "probe", 1, 0) // it may be refused while keys are evicted
			return l.replica.InfoField("evicted_keys") != "0"
		}},
		{rule: "replica-memory-mismatch", variant: "that evicts", replicaConf: lines("replica-ignore-maxmemory no")},
		{rule: "min-replicas-unmet", prepare: setOnly("min-replicas-to-write", "2"),
			harmed: func(l *lab) bool { return l.refuses("NOREPLICAS") }},
		{rule: "min-replicas-unset", prepare: secondReplica, replicaConf: lines("min-replicas-to-write 1")},
		{rule: "repl-backlog-small", conf: lines("repl-backlog-size 16kb"), prepare: func(l *lab) { l.fill(100) },
			leadsTo: lines("settings-differ")},
		{rule: "repl-backlog-crowds-maxmemory", conf: lines("maxmemory 6mb", "repl-backlog-size 3mb")},
		{rule: "replica-buffer-limit-low", primaryConf: lines("client-output-buffer-limit replica 1mb 0 0")},
		{rule: "cluster-coverage", workload: audit.Cache, cluster: true},
		{rule: "shard-without-replica", cluster: true, noReplica: true, leadsTo: lines("min-replicas-unset")},
		{rule: "shard-without-replica", variant: "under Sentinel", quorum: 2, noReplica: true, leadsTo: lines("min-replicas-unset")},
		{rule: "sentinel-quorum", quorum: 4,
			harmed: func(l *lab) bool {
				return l.sentinels[0].Client.Do(l.t.Context(), "SENTINEL", "CKQUORUM", "main").Err() != nil
			}},
		{rule: "settings-differ", replicaConf: lines("maxmemory 128mb"), chosen: "128mb"},
		{rule: "settings-differ", variant: "in appendonly", replicaConf: lines("appendonly no")},
	}
}

func accessStagings() []*staging {
	servesStrangers := func(l *lab) bool { return logIn(l.t, l.Server, "", "").Set(l.t.Context(), "probe", 1, 0).Err() == nil }
	flushes := func(l *lab) bool {
		return logIn(l.t, l.Server, "", l.defaultPassword).FlushAll(l.t.Context()).Err() == nil
	}
	const nopass, limitedAdmin = "on nopass " + allRights, "on >" + secret + " " + allRights + noFlush
	removeRenames := func(l *lab) {
		for _, node := range l.nodes() {
			text := string(must(os.ReadFile(confPath(node)))(l.t))
			writeFile(l.t, confPath(node), strings.ReplaceAll(text, "\nrename-command", "\n# rename-command"))
		}
	}
	return []*staging{
		{rule: "no-auth", defaultUser: noLine, harmed: servesStrangers},
		{rule: "no-auth", variant: "in an included line", defaultUser: nopass},
		{rule: "no-auth", variant: "in an ACL file", defaultUser: noLine, aclFile: true},
		{rule: "no-auth", variant: "with a guessable password", defaultUser: "on >foobared " + allRights},
		{rule: "requirepass-overridden", conf: lines("requirepass unused"), defaultUser: nopass, harmed: servesStrangers},
		{rule: "dangerous-commands-open", subject: "default", harmed: flushes},
		{rule: "dangerous-commands-open", variant: "to the default user alone", subject: "default", defaultUser: noLine, admin: limitedAdmin},
		{rule: "dangerous-commands-open", variant: "to an application", subject: "named users", app: "on >" + secret + " " + allRights,
			admin: limitedAdmin},
		{rule: "admin-commands-enabled", only: since7, conf: lines("enable-debug-command yes")},
		{rule: "rename-command-hazard", withConf: true, conf: lines("rename-command lpush hidden-push"),
			prepare: func(l *lab) { l.Do("hidden-push", "list", 1) },
			byHand:  map[string]func(*lab){"Remove the rename-command": removeRenames}},
	}
}

func otherStagings() []*staging {
	eager := lines("lazyfree-lazy-expire no", "lazyfree-lazy-user-del no")
	script := func(text string) func(*lab) { return func(l *lab) { l.Do("EVAL", text, 0) } }
	withFacts := func(change func(*serverinfo.Node)) func(*testing.T, *serverinfo.Node) *serverinfo.Node {
		return func(_ *testing.T, node *serverinfo.Node) *serverinfo.Node {
			change(node)
			return node
		}
	}
	return []*staging{
		{rule: "lazyfree-off", conf: eager},
		{rule: "bigkey-blocking-free", conf: eager, scan: true,
			prepare: script(`for i = 1, 10000 do redis.call('SADD', 'big', 'm' .. i) end redis.call('EXPIRE', 'big', 3600)`)},
		{rule: "keys-command-in-use", prepare: script(`for i = 1, 10 do redis.call('KEYS', '*') end`)},
		{rule: "slow-commands", pretend: withFacts(func(node *serverinfo.Node) {
			node.SlowLog = []serverinfo.SlowCommand{{Name: "del", At: time.Now(), Took: time.Second}}
		})},
		{rule: "fork-or-fsync-stalls", pretend: pretending("latest_fork_usec:200000")},
		{rule: "expired-keys-lingering", pretend: pretending("expired_stale_perc:20; db0:keys=1000,expires=1000")},
		{rule: "queue-backlog", scan: true, prepare: script(`for i = 1, 10000 do redis.call('RPUSH', 'queue:a "b', i) end`)},
		{rule: "stream-untrimmed", scan: true, only: func(build redistest.Build) bool { return build.Valkey }, // it is slow to fill
			conf:    lines("repl-backlog-size 16mb"),
			prepare: script(`for i = 1, 100000 do redis.call('XADD', 'events', i .. '-0', 'a', '') end`)},
		{rule: "stream-pending-old", scan: true, prepare: func(l *lab) {
			l.Do("XADD", "events", "1700000000000-0", "a", 1)
			l.Do("XGROUP", "CREATE", "events", "workers", 0)
			l.Do("XREADGROUP", "GROUP", "workers", "dead", "STREAMS", "events", ">")
		}},
		{rule: "pubsub-buffer-near-limit", pretend: withFacts(func(node *serverinfo.Node) {
			node.Subscribers = serverinfo.Clients{{Unread: 32 << 20}}
		})},
		// TestCheckLeadsWithTheCauseOfEachIncident, in cmd, follows these three on servers whose buffers are real.
		{rule: "client-buffers-large", pretend: pretending("used_memory:50000000; mem_clients_normal:40000000")},
		{rule: "replica-buffers-large", pretend: pretending("used_memory:50000000; mem_clients_slaves:40000000")},
		{rule: "script-cache-large", pretend: pretending("used_memory:50000000; used_memory_scripts:40000000")},
		{rule: "encoding-threshold-extreme", conf: lines("hash-max-ziplist-entries 5000")},
		{rule: "fragmentation-high", pretend: pretending("allocator_frag_ratio:2; allocator_frag_bytes:200000000"),
			leadsTo: lines("settings-differ")},
		{rule: "maxclients-near-limit", conf: lines("maxclients 100"), pretend: pretending("connected_clients:90"),
			leadsTo: lines("settings-differ")},
		{rule: "maxclients-near-limit", variant: "earlier", pretend: pretending("rejected_connections:50")},
		{rule: "io-threads-oversized", conf: lines("io-threads 2")},
	}
}
