package cmd

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/rule"
)

// incident is one way for memory to fill up.
type incident struct {
	name string
	// load is a script that runs before the limit is set, in database db. Its pad is 1,000 bytes.
	load string
	db   int
	// strike fills a server that has 12 MiB of room until it has none.
	strike func(*testing.T, *redistest.Server)
	policy string
	only   func(redistest.Build) bool

	rule string
	// says is what the cause must say, and never what no step or finding may.
	says, never []string
	// memoryLeads is what the first lines of `memory` must say.
	memoryLeads []string
	// section is the heading in docs/on-call.md whose sample shows this incident.
	section string
	// mends says that the cause's command, run as printed, ends the finding.
	mends bool
}

const bullQueue = `
	for i = 1, 6000 do
		redis.call('HSET', prefix .. i, 'data', pad)
		if i <= finished then redis.call('ZADD', prefix .. 'completed', i, i) else redis.call('LPUSH', prefix .. 'wait', i) end
	end
	redis.call('SET', prefix .. 'id', 6000) redis.call('HSET', prefix .. 'meta', 'version', 5) redis.call('XADD', prefix .. 'events', '*', 'event', 'added')`

func keyIncidents() []incident {
	noHandWork := []string{"redisops expire", "redisops trim"}
	return []incident{{
		section: "Keys that never expire",
		name:    "sessions without a TTL", policy: "volatile-lru", db: 3,
		load: `for i = 1, 6000 do redis.call('SET', 'web:session:' .. i, pad) end
			for i = 1, 1200 do redis.call('SET', 'web:page:' .. i, 1, 'EX', 3600) redis.call('SET', 'tmp_' .. i, 1) end`,
		rule: "cache-without-ttl", says: []string{"web:session:{int}", "6,000 session keys (", "no TTL", "--db 3 --ttl 24h"}, mends: true,
		memoryLeads: []string{"The largest pattern is web:session:{int}"},
	}, {
		name: "keys of any name without a TTL", policy: "noeviction",
		load: `for i = 1, 6000 do redis.call('SET', 'ads:click:' .. i, pad) end redis.call('SET', 'ads:click:0', 1, 'EX', 200000)`,
		rule: "pattern-without-ttl", says: []string{"ads:click:{int}", "Only if these keys can be rebuilt", "--ttl 3d"}, mends: true,
	}, {
		section: "Nothing is wrong but the size",
		name:    "keys that all expire", policy: "allkeys-lru",
		load: `for i = 1, 6000 do redis.call('SET', 'web:page:' .. i, pad, 'EX', 10000 + i) end`,
		rule: "memory-near-limit", says: []string{"web:page:{int}", "have a TTL, and stay until it ends"}, never: noHandWork,
	}, {
		name: "a deletion that was killed", policy: "noeviction",
		load: fmt.Sprintf(`for i = 1, 6000 do redis.call('HSET', '%s', i, pad) end`,
			keyspace.Tombstone{Key: []byte("shop:prices"), Run: "k3v9x0q2mb", State: keyspace.Unsaved}.AppendName(nil)),
		rule: "memory-near-limit", says: []string{"An unfinished deletion left 1 hidden key", "--resume", "--abandon"},
	}, {
		section: "A framework's indexes",
		name:    "a framework's indexes", policy: "noeviction",
		load: `local index = 'spring:session:index:org.springframework.session.FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME:'
			for i = 1, 1500 do for n = 1, 40 do redis.call('SADD', index .. 'user' .. i, pad:sub(1, 80) .. n) end end
			for i = 1, 100 do redis.call('SET', 'spring:session:sessions:expires:' .. i, '', 'EX', 1800) end`,
		rule: "index-outlives-entries", says: []string{"Spring Session has 1,500 indexes", "notify-keyspace-events"}, never: noHandWork,
	}, {
		section: "Finished jobs",
		name:    "finished jobs", policy: "noeviction", load: `local prefix, finished = 'bull:mail:', 5800` + bullQueue,
		rule: "finished-jobs-kept", says: []string{"bull:mail:{int}", "BullMQ keeps 5,800 finished jobs", "queue.clean(", "removeOnComplete"},
		never: append(noHandWork, "waiting-jobs-large"),
	}, {
		name: "finished jobs under a prefix of their own", policy: "allkeys-lru", load: `local prefix, finished = 'shop:mail:', 6000` + bullQueue,
		rule: "finished-jobs-kept", says: []string{"shop:mail:{int}", "removeOnComplete"}, never: noHandWork,
	}, {
		name: "a backlog of job records", policy: "noeviction", load: `local prefix, finished = 'bull:mail:', 200` + bullQueue,
		rule: "waiting-jobs-large", says: []string{"5,800 waiting jobs", "workers"}, never: append(noHandWork, "finished-jobs-kept"),
	}, {
		section: "A backlog",
		name:    "a backlog in one list", policy: "noeviction",
		load: `for i = 1, 12000 do redis.call('LPUSH', 'queue:mail', pad:sub(1, 500)) end`,
		rule: "queue-backlog", says: []string{"queue:mail has 12,000 waiting Sidekiq jobs", "workers"}, never: noHandWork,
	}, {
		name: "an untrimmed stream", policy: "noeviction", db: 2,
		load: `for i = 1, 100000 do redis.call('XADD', 'shop:events', '*', 'order', pad:sub(1, 50)) end`,
		rule: "stream-untrimmed", says: []string{"shop:events", "100,000 entries", "shop:events --db 2 --keep 10000"}, mends: true,
	}, {
		section: "A stream",
		name:    "a stream that a group holds back", policy: "noeviction",
		load: `for i = 1, 6000 do redis.call('XADD', 'shop:events', i .. '-0', 'order', pad) end
			redis.call('XGROUP', 'CREATE', 'shop:events', 'audit', '$') redis.call('XGROUP', 'CREATE', 'shop:events', 'billing', '0')
			redis.call('XREADGROUP', 'GROUP', 'billing', 'gone', 'COUNT', 10, 'STREAMS', 'shop:events', '>')`,
		rule: "bigkey", says: []string{"shop:events", "still needed by the group billing", "not acknowledged 10 entries", "redisops trim"},
	}}
}

func TestTheStepSaysWhenTTLsHaveNoRoom(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--latency-tracking", "no")
	server.Do("DEBUG", "POPULATE", 30_000, "web:session", 200)
	server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory"))
	step := runCheck(t, server.Addr).Steps[0]
	raise := regexp.MustCompile(`first raise maxmemory by ([\d.]+) MiB`).FindStringSubmatch(step.When)
	if raise == nil {
		t.Fatalf("the first step is %+v", step)
	}
	mebibytes, _ := strconv.ParseFloat(raise[1], 64)
	server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("maxmemory")+int64(mebibytes*(1<<20)))
	runIn(t, t.TempDir(), 0, append(strings.Fields(strings.ReplaceAll(step.Command, "'", ""))[1:], "--yes")...)
}

func bufferIncidents() []incident {
	const someKeys = `for i = 1, 100 do redis.call('SET', 'shop:item:' .. i, 'x') end`
	value := strings.Repeat("x", 100_000)
	until := func(server *redistest.Server, command func(i int) []any) {
		for i := 0; server.InfoNumber("used_memory") < server.InfoNumber("maxmemory")*9/10; i++ {
			server.Do(command(i)...)
		}
	}
	overwrite := func(int) []any { return []any{"SET", "shop:item:1", value} }
	return []incident{{
		section: "A client that does not read",
		name:    "a forgotten monitor", policy: "noeviction", load: someKeys,
		strike: func(t *testing.T, server *redistest.Server) {
			stopReading(t, server, "CLIENT SETNAME debug-laptop", "MONITOR")
			until(server, overwrite)
		},
		rule: "client-buffers-large", says: []string{"the monitor debug-laptop at 127.0.0.1:", "CLIENT KILL ID "}, mends: true,
		memoryLeads: []string{"is client buffers, not keys", "monitor", "debug-laptop", "CLIENT KILL ID "},
	}, {
		name: "a monitor among more clients than one reply has room for", policy: "allkeys-lru", load: someKeys,
		only: func(b redistest.Build) bool { return b.Valkey },
		strike: func(t *testing.T, server *redistest.Server) {
			for i := range 200 {
				if stopReading(t, server, "PING"); i == 100 {
					stopReading(t, server, "CLIENT SETNAME debug-laptop", "MONITOR")
				}
			}
			until(server, overwrite)
			redistest.Eventually(t, "INFO shows a buffer", func() bool { return server.InfoNumber("client_recent_max_output_buffer") > 4<<20 })
			server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+300_000)
		},
		rule: "client-buffers-large", says: []string{"the monitor debug-laptop"}, memoryLeads: []string{"debug-laptop"},
	}, {
		name: "a subscriber that does not read", policy: "allkeys-lru", load: someKeys,
		strike: func(t *testing.T, server *redistest.Server) {
			stopReading(t, server, "SUBSCRIBE news")
			until(server, func(int) []any { return []any{"PUBLISH", "news", value[:10_000]} })
		},
		rule: "client-buffers-large", says: []string{"the subscriber at 127.0.0.1:", "CLIENT KILL ID "}, mends: true,
	}, {
		name: "large messages that the server does not count", policy: "noeviction", load: someKeys,
		only: func(b redistest.Build) bool { return b.Valkey },
		strike: func(t *testing.T, server *redistest.Server) {
			stopReading(t, server, "SUBSCRIBE news")
			until(server, func(int) []any { return []any{"PUBLISH", "news", value} })
		},
		rule: "memory-near-limit", says: []string{"the subscriber at 127.0.0.1:", "CLIENT KILL ID "}, mends: true,
	}, {
		section: "A replica that does not read",
		name:    "a replica that does not read", policy: "noeviction", load: someKeys,
		strike: func(t *testing.T, server *redistest.Server) {
			server.StartReplica().Signal(syscall.SIGSTOP)
			until(server, overwrite)
			redistest.Eventually(t, "INFO counts the buffer", func() bool { return server.InfoNumber("mem_clients_slaves") > 8<<20 })
		},
		rule: "replica-buffers-large", says: []string{"The slowest is the replica at", "Only if it is stuck", "CLIENT KILL ID "}, mends: true,
		memoryLeads: []string{"is replication buffers, not keys", "replica"},
	}, {
		section: "Scripts",
		name:    "a new script for every call", policy: "noeviction", load: someKeys,
		strike: func(_ *testing.T, server *redistest.Server) {
			until(server, func(i int) []any { return []any{"SCRIPT", "LOAD", fmt.Sprintf("return '%d%s'", i, value)} })
		},
		rule: "script-cache-large", says: []string{"KEYS and ARGV", "SCRIPT FLUSH ASYNC"}, mends: true,
		memoryLeads: []string{"is scripts and functions, not keys"},
	}, {
		name: "libraries of functions", policy: "noeviction", load: someKeys, only: func(b redistest.Build) bool { return b.AtLeast(7, 0) },
		strike: func(_ *testing.T, server *redistest.Server) {
			until(server, func(i int) []any {
				return []any{"FUNCTION", "LOAD", fmt.Sprintf("#!lua name=v%d\nredis.register_function('f%[1]d', function() return '%[1]d%s' end)", i, value)}
			})
		},
		rule: "script-cache-large", says: []string{"Functions hold", "FUNCTION DELETE"}, never: []string{"FLUSH ASYNC"},
	}}
}

// stopReading sends commands on a connection that never reads a reply.
func stopReading(t *testing.T, server *redistest.Server, commands ...string) {
	t.Helper()
	connection, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	if _, err := fmt.Fprint(connection, strings.Join(commands, "\r\n")+"\r\n"); err != nil {
		t.Fatal(err)
	}
}

// checked is what one run of check printed and saved.
type checked struct {
	screen, json string
	Steps        []render.Step  `json:"first_steps"`
	Findings     []rule.Finding `json:"findings"`
}

func runCheck(t *testing.T, args ...string) (c checked) {
	t.Helper()
	dir := t.TempDir()
	flags := []string{"--fail-on", "never", "--max-load", "100", "--timeout", "3s", "-o", "-", "-o", "report.json"}
	c.screen = runIn(t, dir, 0, slices.Concat([]string{"check"}, args, flags)...)
	saved, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err == nil {
		c.json, err = string(saved), json.Unmarshal(saved, &c)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// follow runs a step's command as printed, and agrees to its plan.
func follow(t *testing.T, server *redistest.Server, step *render.Step) {
	t.Helper()
	if step.Node == server.Addr {
		var words []any
		for word := range strings.FieldsSeq(step.Command) {
			words = append(words, word)
		}
		server.Do(words...)
		return
	}
	shell := exec.Command("sh", "-c", step.Command+" --yes")
	shell.Env = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", step.Command, err, output)
	}
}

func onCallSample(t *testing.T, section string) string {
	t.Helper()
	page := manualPages(t)[filepath.Join(redistest.ProjectRoot(), "docs", "on-call.md")]
	_, rest, found := strings.Cut(page, "## "+section+"\n\n```text\n")
	if !found {
		t.Fatalf("docs/on-call.md has no sample under %q", section)
	}
	sample, _, _ := strings.Cut(rest, "```")
	return sample
}

func (in *incident) stage(t *testing.T, build redistest.Build) {
	server := build.Start(t, "--repl-diskless-sync-delay", "0", "--repl-backlog-size", "1mb")
	server.Do("EVAL", fmt.Sprintf("redis.replicate_commands() redis.call('SELECT', %d) local pad = ARGV[1]\n%s", in.db, in.load), 0, strings.Repeat("x", 1000))
	server.Do("SCRIPT", "FLUSH") // and with it the garbage, which some versions count as used
	pressure := redistest.Pressure{Policy: in.policy, Room: 800_000}
	if in.strike != nil {
		pressure.Room = 12 << 20
	}
	full := redistest.MakeFull(t, pressure, server)
	if in.strike != nil {
		in.strike(t, server)
	}

	before := runCheck(t, server.Addr)
	cause := &before.Steps[0]
	if !cause.Cause || cause.Rule != in.rule || cause.Share == nil || *cause.Share < 0.6 || cause.Bytes < 4<<20 {
		t.Fatalf("the first step is %+v:\n%s", cause, before.screen)
	}
	headline, _, _ := strings.Cut(before.screen, "\n")
	wantParts(t, headline, "% full (maxmemory ", "The cause holds ", strings.TrimSuffix(cause.Message, "."), cause.Pattern[:min(len(cause.Pattern), 70)], cause.Key)
	first, _, _ := strings.Cut(before.screen, "\n2. ")
	wantParts(t, first, in.says...)
	if in.section != "" {
		wantSample(t, "redisops check", strings.ReplaceAll(onCallSample(t, in.section), "localhost:6379", server.Addr), first, true)
	}
	for _, text := range in.never {
		if strings.Contains(strings.Split(before.json, `"passed"`)[0], text) {
			t.Errorf("the report says %q:\n%s", text, before.screen)
		}
	}
	if in.memoryLeads != nil {
		lead, _, _ := strings.Cut(runIn(t, t.TempDir(), 0, "memory", server.Addr), "By pattern")
		wantParts(t, lead, in.memoryLeads...)
	}
	if in.mends {
		follow(t, server, cause)
		redistest.Eventually(t, "the finding has gone", func() bool {
			return !slices.ContainsFunc(runCheck(t, server.Addr).Findings, func(f rule.Finding) bool { return f.Rule == in.rule })
		})
	}
	// What strikes goes on filling the server, and may harm it by itself.
	if harms := full.Harm(); in.strike == nil && harms != nil {
		t.Error(harms)
	}
}

func TestCheckLeadsWithTheCauseOfEachIncident(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		for _, in := range slices.Concat(keyIncidents(), bufferIncidents()) {
			if in.only == nil || in.only(build) {
				t.Run(in.name, func(t *testing.T) {
					t.Parallel()
					in.stage(t, build)
				})
			}
		}
	})
}

func TestMemoryNamesAMonitorOnAServerWithoutKeys(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		stopReading(t, server, "CLIENT SETNAME zanzibar-laptop", "MONITOR")
		for server.InfoNumber("used_memory") < 10<<20 {
			server.Do("ECHO", strings.Repeat("x", 100_000))
		}
		lead, rest, _ := strings.Cut(runIn(t, t.TempDir(), 0, "memory", server.Addr), "No keys.")
		wantParts(t, lead, "is client buffers, not keys", "zanzibar-laptop", "CLIENT KILL ID ")
		wantParts(t, rest, "used_memory is", "RAM in use (RSS)")

		server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory"))
		hidden := runCheck(t, server.Addr, "--redact", "--all", "--allow-empty", "--allow-skipped") // there is no room for SLOWLOG
		if wantParts(t, hidden.screen, "the monitor {word", "CLIENT KILL ID "); strings.Contains(hidden.screen+hidden.json, "zanzibar") {
			t.Errorf("the client is named:\n%s", hidden.screen)
		}
	})
}

// The largest pattern of all is on the other shard.
func TestTheCauseIsWhatFillsTheFullShard(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 2, false)
	for tag, keys := range map[string]int{"{b}:session:": 12_000, "{a}:click:": 8000} {
		script := `for i = 1, ARGV[1] do redis.call('SET', KEYS[1] .. i, ARGV[2]) end`
		cluster.Owner(tag).Do("EVAL", script, 1, tag, keys, strings.Repeat("x", 1000))
	}
	fullest := cluster.Owner("{a}")
	full := redistest.MakeFull(t, redistest.Pressure{Policy: "noeviction", Room: 800_000}, fullest)
	c := runCheck(t, cluster.Owner("{b}").Addr)
	headline, _, _ := strings.Cut(c.screen, "\n")
	wantParts(t, headline, "full on "+fullest.Addr, "{a}:click:{int}")
	full.Check(nil)
}

func TestBigkeysThatTogetherHoldMostAreTheCause(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("EVAL", `for i = 1, 3000 do redis.call('SET', 'web:page:' .. i, ARGV[1], 'EX', 3600 + 60 * i) end`, 0, strings.Repeat("x", 1000))
	for name := range strings.FieldsSeq("shop:catalog ads:targets mail:outbox geo:tiles news:archive search:words") {
		server.Do("SET", name, strings.Repeat("x", 2<<20), "EX", 3600)
	}
	redistest.MakeFull(t, redistest.Pressure{Policy: "noeviction", Room: 800_000}, server)
	cause := runCheck(t, server.Addr).Steps[0]
	wantParts(t, cause.Message+cause.Command, "6 bigkeys with different names", "redisops bigkeys "+server.Addr)
	if !cause.Cause || *cause.Share < 0.6 || cause.Pattern != "" {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestACauseOutsideTheSelectedKeysIsNotGuessed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("EVAL", `for i = 1, 6000 do redis.call('SET', 'ads:click:' .. i, ARGV[1]) redis.call('SET', 'web:session:' .. i, 1) end`,
		0, strings.Repeat("x", 1000))
	runCheck(t, server.Addr) // so that no rule is left out for the memory of a command's first use
	server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory"))
	headline, _, _ := strings.Cut(runCheck(t, server.Addr, "--match", "web:*").screen, "\n")
	wantParts(t, headline, "It is not known what holds the memory")
}

func TestRepliesThatShareTheirMemoryWithAKeyAreNotTheCause(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.Valkey {
			return // only Valkey counts them as the client's
		}
		server := build.Start(t)
		server.Do("SETRANGE", "shop:page:home", 8<<20, "x")
		stopReading(t, server, slices.Repeat([]string{"GET shop:page:home"}, 5)...)
		redistest.Eventually(t, "the replies wait", func() bool { return server.InfoNumber("client_recent_max_output_buffer") > 16<<20 })
		used := server.InfoNumber("used_memory")
		server.Do("CONFIG", "SET", "maxmemory", used+used/10)
		if c := runCheck(t, server.Addr); c.Steps[0].Rule != "bigkey" {
			t.Errorf("with %d bytes in use:\n%s", used, c.screen)
		}
	})
}

func TestADumpNamesTheGroupThatHoldsAStreamBack(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	held := keyIncidents()[slices.IndexFunc(keyIncidents(), func(in incident) bool { return in.section == "A stream" })]
	server.Do("EVAL", "redis.replicate_commands() local pad = ARGV[1]\n"+held.load, 0, strings.Repeat("x", 1000))
	wantParts(t, runCheck(t, server.Save()).json, "still needed by the group billing", "not acknowledged 10 entries", "redisops trim SERVER shop:events")
}
