package audit_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/internal/live/facts"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

func TestAStockServerShowsOnlyAFewFindings(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		node := gather(t, must(build.Launch(t, t.TempDir()))(t).Addr)[0]
		// Neither the test's directory nor a stall of a loaded machine is the server's doing.
		node = edited(t, node, "dir /var/lib/redis")
		node.SlowLog = nil
		for workload, want := range map[audit.Workload]map[string]rule.Severity{
			audit.Cache: {"maxmemory-unset": high, "bgsave-error-blocks-writes": low, "no-auth": low, "dangerous-commands-open": low, "lazyfree-off": low},
			"":          {"maxmemory-unset": medium, "rdb-only-loss-window": high, "no-auth": low, "dangerous-commands-open": medium, "lazyfree-off": low},
		} {
			if build.Valkey {
				delete(want, "lazyfree-off")
			}
			for _, node := range []*serverinfo.Node{node, readConf(t, build.String(), "protected-mode yes")} {
				result := judge(audit.Input{Nodes: []*serverinfo.Node{node}, Workload: workload})
				if diff := cmp.Diff(want, severities(result)); diff != "" || len(result.Findings) != len(want) || result.Refused() {
					t.Errorf("%s as %q: %s\nskipped: %v", node.Origin, workload, diff, result.Skipped)
				}
			}
		}
	})
}

// auditGrants are all that an audit of a single server needs.
const auditGrants = "resetkeys resetchannels -@all +info +config|get +slowlog|get +acl|list +command|info +client|list"

func addUser(server *redistest.Server, rules string) {
	args := []any{"ACL", "SETUSER", "audit", "reset", "on", ">pw"}
	for word := range strings.FieldsSeq(rules) {
		args = append(args, word)
	}
	server.Do(args...)
}

func TestRefusalsAreListedAndNeverPass(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
		as := func(rules string) rule.Result {
			addUser(server, rules)
			return judge(of(gather(t, "redis://audit:pw@"+server.Addr)...))
		}
		if result := as(auditGrants); result.Refused() {
			t.Errorf("the full grants leave %v", result.Skipped)
		}

		infoOnly := as("+info")
		for _, id := range []string{"allkeys-policy-on-store", "rdb-only-loss-window", "no-auth"} {
			if worst(infoOnly, id) == nil {
				t.Errorf("INFO alone did not show %s", id)
			}
		}
		for id, grant := range map[string]string{"lazyfree-off": "+config|get", "no-persistence": "+config|get", "dangerous-commands-open": "+acl|list", "slow-commands": "+slowlog|get"} {
			if s := skipped(infoOnly, id); s == nil || !s.Refused || !strings.Contains(s.Reason, grant) || worst(infoOnly, id) != nil {
				t.Errorf("%s with INFO alone: %+v", id, s)
			}
		}
		for _, id := range []string{"maxmemory-unset", "memory-near-limit", "bgsave-failing", "aof-failing", "keys-command-in-use", "replica-writable", "repl-backlog-small", "maxclients-near-limit"} {
			if !slices.Contains(infoOnly.Passed, id) {
				t.Errorf("INFO alone did not clear %s: %+v", id, skipped(infoOnly, id))
			}
		}

		if nothing := as("+ping"); len(nothing.Passed) > 0 {
			t.Errorf("with no facts, these passed: %v", nothing.Passed)
		}
	})
}

func TestAServerWithoutCONFIGIsTakenAsManaged(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--rename-command", "config", "", "--rename-command", "acl", "", "--requirepass", "pw")
	section, result := audit.Judge(audit.Input{Nodes: gather(t, "redis://:pw@"+server.Addr), Workload: audit.Store})
	if f := worst(result, "rdb-only-loss-window"); f == nil || f.Severity != medium || !strings.Contains(f.Commands[0], "provider") {
		t.Errorf("%+v", f)
	}
	if !strings.Contains(section.OnRestart[0].Text, "schedule is unknown") || worst(result, "no-auth") != nil || !slices.Contains(result.Passed, "requirepass-overridden") {
		t.Errorf("%+v\n%+v", section, result)
	}
}

func TestAProviderIsKnownByItsINFOAndGetsNoCommands(t *testing.T) {
	t.Parallel()
	text := must(redistest.Start(t).Do("INFO", "everything").Text())(t)
	saved := must(conf.Read(writeFile(t, filepath.Join(t.TempDir(), "info.txt"), text), conf.Options{}))(t)
	saved = edited(t, saved, "os:Amazon ElastiCache; rdb_last_bgsave_status:err")
	if f := worst(judge(of(saved)), "rdb-only-loss-window"); f == nil || f.Severity != medium {
		t.Errorf("%+v", f)
	}
	for _, c := range allCases(t, healthy(t)) {
		if c.hit.Conf != nil || c.hit.Nodes[0].Info == nil {
			continue
		}
		for _, node := range c.hit.Nodes {
			if node.Info != nil {
				node.Info["os"] = "Amazon ElastiCache"
			}
		}
		c.hit.Workload = audit.Store
		for _, f := range judge(c.hit).Findings {
			for _, step := range f.Steps() {
				isOffered := strings.HasPrefix(step.Text, "See ") || slices.Equal(step.Commands, lines("SCRIPT FLUSH ASYNC"))
				if len(step.Commands) > 0 && !isOffered && !strings.Contains(step.Text, "Sentinel") ||
					strings.Contains(step.Text, "redis.conf") {
					t.Errorf("%s: %+v", f.Rule, step)
				}
			}
		}
	}
}

func TestSavedOutputThatIsOnlyAPartGivesAPartialResult(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	info := func(args ...any) string { return must(server.Do(args...).Text())(t) }
	for text, partial := range map[string]bool{
		info("INFO", "server"): true, info("INFO", "memory"): true, "maxmemory\n1000000000": true,
		info("INFO"): false, info("INFO", "everything"): false,
	} {
		saved := must(conf.Read(writeFile(t, filepath.Join(t.TempDir(), "saved.txt"), text), conf.Options{}))(t)
		if result := judge(of(saved)); result.Refused() != partial {
			t.Errorf("%.40q: %v", text, result.Skipped)
		}
	}
}

func TestOurOwnScansDoNotRaiseTheHitRatio(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("EVAL", `
			for i = 1, 3000 do redis.call('SET', 'page:' .. i, i, 'EX', 7200); redis.call('HSET', 'user:' .. i, 'a', 1) end
			for i = 1, 100 do redis.call('GET', 'page:' .. i) end
			for i = 1, 1000 do redis.call('GET', 'none:' .. i) end`, 0)
		for scans := range 3 {
			f := worst(judge(scanned(t, server.Addr)), "hit-ratio-low")
			if f == nil || !strings.Contains(f.Message, "(hit ratio 9.") {
				t.Errorf("after %d scans: %+v", scans, f)
			}
		}
	})
}

func TestOneREPLICAOFLeavesNoFinding(t *testing.T) {
	t.Parallel()
	primary, replica := redistest.Start(t, "--repl-diskless-sync", "no"), redistest.Start(t)
	replica.Do("REPLICAOF", "127.0.0.1", primary.Port)
	replica.AwaitSync(primary)
	if result := judge(of(gather(t, primary.Addr)...)); !slices.Contains(result.Passed, "repl-backlog-small") {
		t.Errorf("%+v", worst(result, "repl-backlog-small"))
	}
}

func TestALoadingServerIsAudited(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(7, 0) {
			return // it cannot be made to answer often while it loads
		}
		l := build.Start(t, "--key-load-delay", "100000", "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no")
		fill(t, l, 2000)
		go l.Client.Do(t.Context(), "DEBUG", "RELOAD") // it ends when the server is killed
		redistest.Eventually(t, "the server is loading", func() bool { return l.InfoField("loading") == "1" })
		section, result := audit.Judge(of(gather(t, l.Addr)...))
		if worst(result, "no-persistence") == nil || !strings.Contains(section.OnRestart[0].Now[0], "loading") {
			t.Errorf("%+v\n%+v", section, result)
		}
	})
}

func TestTheAuditOnlyReadsAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		lines := []string{"masterauth hush1", "masteruser hush2", "requirepass hush3", "user default on nopass ~* &* +@all", "user app on >hush4 +@all", "rename-command debug hush5"}
		if build.AtLeast(7, 0) {
			lines = append(lines, "enable-debug-command yes")
		}
		dir := t.TempDir()
		l := must(build.Launch(t, dir, writeFile(t, filepath.Join(dir, "redis.conf"), lines...)))(t)
		l.Do("hush5", "SLEEP", 0.1)
		l.Do("CONFIG", "RESETSTAT")

		input := scanned(t, l.Addr)
		input.Conf = must(conf.Read(confPath(l), conf.Options{Product: input.Nodes[0].Product}))(t)
		section, result := audit.Judge(input)
		if saved := must(json.Marshal([]any{input.Nodes, input.Conf, section, result}))(t); strings.Contains(strings.ToLower(string(saved)), "hush") {
			t.Errorf("a secret is kept: %s", saved)
		}
		if !slices.ContainsFunc(result.Findings, func(f rule.Finding) bool { return f.Rule == "slow-commands" && f.Subject == "debug" }) {
			t.Errorf("the slow command is not known by its own name: %+v", worst(result, "slow-commands"))
		}
		allowed := strings.Fields("hello info config config|get config|resetstat acl acl|list slowlog slowlog|get command command|info client client|setname client|no-touch time scan dbsize memory memory|stats")
		for field := range serverinfo.ParseInfo(must(l.Do("INFO", "commandstats").Text())(t)) {
			if name, ok := strings.CutPrefix(field, "cmdstat_"); ok && !slices.Contains(allowed, name) {
				t.Errorf("the audit ran %s", name)
			}
		}
	})
}

func TestAClusterGivesEachFindingOnce(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, true, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
	for i := range 30 {
		name := "lock:" + strconv.Itoa(i)
		cluster.Owner(name).Do("SET", name, 1, "EX", 600)
	}
	cluster.Primaries[1].Do("CONFIG", "SET", "maxmemory", "32mb")
	section, result := audit.Judge(scanned(t, cluster.Replicas[0].Addr))
	if f := worst(result, "allkeys-policy-on-store"); f.Count != 6 || len(f.Nodes) != 6 {
		t.Errorf("%+v", f)
	}
	if f := worst(result, "locks-or-queues-evictable"); f.Count != 30 || len(f.Nodes) != 6 {
		t.Errorf("%+v", f)
	}
	if f := worst(result, "settings-differ"); f.Subject != "maxmemory" || !slices.Contains(f.Evidence, "maxmemory 33554432 (32 MiB) on "+cluster.Primaries[1].Addr) {
		t.Errorf("%+v", f)
	}
	if len(section.WhenFull) != 2 || len(section.OnRestart) != 1 || !slices.Contains(result.Passed, "shard-without-replica") {
		t.Errorf("%+v", section)
	}

	cluster.Replicas[2].Kill()
	redistest.Eventually(t, "the primary misses its replica", func() bool { return cluster.Primaries[2].InfoField("connected_slaves") == "0" })
	nodes, failures := facts.Read(t.Context(), discover(t, cluster.Primaries[0].Addr))
	if f := worst(judge(of(nodes...)), "shard-without-replica"); len(failures) != 1 || f == nil || !slices.Equal(f.Nodes, []string{cluster.Primaries[2].Addr}) {
		t.Errorf("%v %+v", failures, f)
	}
}

func TestAScanAndADumpShowTheSame(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "64mb", "--maxmemory-policy", "volatile-lfu", "--lfu-log-factor", "0", "--lazyfree-lazy-expire", "no")
		server.Do("EVAL", `
			for i = 1, 10000 do redis.call('HSET', 'big', i, i); redis.call('RPUSH', 'queue:mail', 'job' .. i) end
			for i = 1, 1500 do redis.call('SET', 'page:' .. i, i, 'EX', 7200) end
			redis.call('EXPIRE', 'big', 86400)
			redis.call('SET', 'lock:1', 1, 'EX', 500)
			redis.call('SET', 'cold', 1, 'EX', 500)
			redis.call('SET', 'hot', 1, 'EX', 500)
			for i = 1, 100 do redis.call('GET', 'hot') end`, 0)
		server.Do("XADD", "events", "1700000000000-1", "a", 1)
		server.Do("XGROUP", "CREATE", "events", "g", 0)
		server.Do("XREADGROUP", "GROUP", "g", "c", "STREAMS", "events", ">")

		fromDump := of(gather(t, server.Addr)...)
		observer := audit.NewObserver(fromDump.Nodes)
		fromDump.Data = observer.Data(walk(t, observer, must(rdbparse.Open([]string{server.Save()}, rdbparse.Options{}))(t)[0]), false)
		want := map[string]int64{"bigkey-blocking-free": 1, "queue-backlog": 1, "expiry-spike": 1500, "locks-or-queues-evictable": 1, "hot-key-expiring": 1, "stream-pending-old": 1}
		for source, input := range map[string]audit.Input{"dump": fromDump, "scan": scanned(t, server.Addr)} {
			got := map[string]int64{}
			for _, f := range judge(input).Findings {
				if len(f.Examples) > 0 {
					got[f.Rule] = f.Count
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("%s: %v", source, got)
			}
		}
	})
}

func TestASubscriberThatDoesNotRead(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--client-output-buffer-limit", "pubsub 0 1mb 3600")
	subscription := server.Client.Subscribe(t.Context(), "news")
	defer subscription.Close()
	must(subscription.ReceiveTimeout(t.Context(), time.Minute))(t)
	if result := judge(of(gather(t, server.Addr)...)); !slices.Contains(result.Passed, "pubsub-buffer-near-limit") {
		t.Errorf("an idle subscriber: %+v", result)
	}
	redistest.Eventually(t, "the audit sees the buffer", func() bool {
		server.Do("PUBLISH", "news", strings.Repeat("x", 1<<20))
		return worst(judge(of(gather(t, server.Addr)...)), "pubsub-buffer-near-limit") != nil
	})
}

func TestRenamingAnyWriteCommandIsAHazard(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		file := readConf(t, build.String(), "appendonly yes")
		for _, reply := range must(build.Start(t).Do("COMMAND").Slice())(t) {
			description, _ := reply.([]any)
			name, _ := description[0].(string)
			if flags, _ := description[2].([]any); slices.Contains(flags, "write") {
				file.Renames = append(file.Renames, serverinfo.Rename{Command: strings.ToLower(name)})
			}
		}
		result := judge(of(file))
		for _, rename := range file.Renames {
			if !slices.ContainsFunc(result.Findings, func(f rule.Finding) bool { return f.Subject == rename.Command }) {
				t.Errorf("%s is not known as a write", rename.Command)
			}
		}
	})
}
