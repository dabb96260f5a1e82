package audit_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/audit"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

const (
	none     rule.Severity = 0
	info                   = rule.Info
	low                    = rule.Low
	medium                 = rule.Medium
	high                   = rule.High
	critical               = rule.Critical
)

// healthy returns the facts of a real server, edited into a store without findings.
func healthy(t *testing.T) *serverinfo.Node {
	node := gather(t, redistest.Start(t, "--appendonly", "yes").Addr)[0]
	node.Product = serverinfo.Product{Version: [3]int{7, 4, 0}}
	node.SlowLog = nil
	return edited(t, node, `maxmemory 1000000000; maxmemory:1000000000; total_system_memory:4000000000; used_memory:1000000; mem_not_counted_for_evict:0; dir /var/lib/redis;
		save 3600 1; lazyfree-lazy-expire yes; lazyfree-lazy-eviction yes; lazyfree-lazy-server-del yes; lazyfree-lazy-user-del yes; replica-lazy-flush yes;
		+enable-debug-command no; +enable-module-command no; +enable-protected-configs no; +maxmemory-clients 5%; repl-backlog-size 1048576;
		server_time_usec:2000000000000000; rdb_last_save_time:2000000000; uptime_in_seconds:100; user default on >x +@all -@dangerous`)
}

// edited returns a copy of node after edits such as "maxmemory 0; role:slave".
// A name must be one that the real server has, unless it begins with a plus.
func edited(t *testing.T, node *serverinfo.Node, edits string) *serverinfo.Node {
	t.Helper()
	changed := *node
	changed.Info, changed.Settings = maps.Clone(node.Info), maps.Clone(node.Settings)
	for edit := range strings.SplitSeq(edits, ";") {
		edit, isNew := strings.CutPrefix(strings.TrimSpace(edit), "+")
		cut := strings.IndexAny(edit+" ", ": ")
		name, value := edit[:cut], edit[min(cut+1, len(edit)):]
		var exists bool
		switch {
		case edit == "":
			continue
		case name == "user":
			words := strings.Fields(value)
			changed.Users = slices.DeleteFunc(slices.Clone(changed.Users), func(u serverinfo.User) bool { return u.Name == words[0] })
			changed.Users, exists = append(changed.Users, serverinfo.NewUser(words[0], words[1:])), true
		case strings.HasPrefix(edit[cut:], ":"):
			_, exists = changed.Info[name]
			changed.Info[name] = value
		default:
			_, exists = changed.Settings[name]
			changed.Settings.Set(name, serverinfo.Setting{Value: value})
		}
		if !exists && !isNew {
			t.Fatalf("the server has no %s", name)
		}
	}
	return &changed
}

const (
	primary  = "connected_slaves:1; +slave0:ip=10.0.0.2,port=6379,state=online,offset=1,lag=0; repl_backlog_active:1;"
	replica  = "role:slave; +master_link_status:up; +master_sync_in_progress:0;"
	allkeys  = "maxmemory-policy allkeys-lru;"
	volatile = "maxmemory-policy volatile-lru;"
	open     = "user default on nopass +@all;"
	withApp  = "user app on >x ~* +@all;"
	exposed  = "bind 0.0.0.0; protected-mode no;"
)

// nodeCases make each rule fire; the near miss is applied on top and silences it.
var nodeCases = []struct {
	rule, hit, nearMiss string
	cache, store        rule.Severity
}{
	{"maxmemory-unset", "maxmemory 0", "maxmemory 2097152", high, medium},
	{"maxmemory-too-small", "maxmemory 2097151", "maxmemory 2097152; used_memory_startup:1000000", critical, critical},
	{"maxmemory-too-small", "maxmemory 3000000; used_memory_startup:3000001", "used_memory_startup:3000000", critical, critical},
	{"maxmemory-no-headroom", "maxmemory 3000000001", "maxmemory 3000000000", medium, high},
	{"maxmemory-no-headroom", "maxmemory 3600000001; appendonly no; save", "maxmemory 3600000000", medium, high},
	{"maxmemory-no-headroom", "maxmemory 2400000000; rdb_last_cow_size:1600000001", "rdb_last_cow_size:1600000000", low, medium},
	{"noeviction-on-cache", "", "maxmemory 0", high, none},
	{"noeviction-on-cache", "", "+cmdstat_brpop:calls=5", high, none},
	{"volatile-policy-without-ttl", volatile + "+db0:keys=100,expires=9", "db0:keys=100,expires=10", high, medium},
	{"volatile-policy-without-ttl", volatile + "+db0:keys=50,expires=0; +db3:keys=50,expires=0; used_memory:900000000", "db3:keys=49,expires=0", critical, medium},
	{"allkeys-policy-on-store", "maxmemory-policy allkeys-lrm; appendonly no", "maxmemory 0", none, critical},
	{"allkeys-policy-on-store", allkeys, volatile, medium, critical},
	{"locks-or-queues-evictable", volatile, "maxmemory-policy noeviction", none, high},
	{"locks-or-queues-evictable", allkeys + "+cmdstat_xreadgroup:calls=1", "maxmemory 0", medium, high},
	{"memory-near-limit", "used_memory:800000000", "mem_not_counted_for_evict:1", high, high},
	{"memory-near-limit", allkeys + "used_memory:950000000", replica, none, critical},
	{"memory-near-limit", volatile + "used_memory:950000000; +db0:keys=5,expires=0", "used_memory:1", critical, critical},
	{"writes-rejected-oom", "+errorstat_OOM:count=1; used_memory:800000000", "errorstat_OOM:count=0", high, critical},
	{"writes-rejected-oom", "+errorstat_OOM:count=1", "errorstat_OOM:count=0", medium, medium},
	{"evictions-observed", allkeys + "evicted_keys:1", "evicted_keys:0", info, critical},
	{"evictions-observed", "evicted_keys:1", "evicted_keys:0", info, medium},
	{"evictions-observed", volatile + "evicted_keys:1", "evicted_keys:0; expired_keys:9", info, medium},
	{"client-buffers-unbounded", allkeys + "maxmemory-clients 0", "client-output-buffer-limit normal 1 0 0", info, low},
	{"client-buffers-unbounded", allkeys + "maxmemory-clients 0; mem_clients_normal:100000001", "maxmemory-clients 10%", medium, high},
	{"client-buffers-large", "used_memory:50000000; mem_clients_normal:10000000", "used_memory:50000005", medium, medium},
	{"client-buffers-large", "used_memory:5000000; client_recent_max_output_buffer:4194304", "client_recent_max_output_buffer:4194303", medium, medium},
	{"client-buffers-large", "used_memory:800000000; mem_clients_normal:160000000", "mem_clients_normal:159999999", high, high},
	{"replica-buffers-large", "used_memory:50000000; mem_clients_slaves:10000000", "mem_clients_slaves:9999999", medium, medium},
	{"script-cache-large", "used_memory:50000000; used_memory_scripts:5000000; +used_memory_vm_total:5000000", "used_memory_vm_total:0", medium, medium},

	{"no-persistence", "appendonly no; save", "save 3600 1", info, critical},
	{"rdb-only-loss-window", "appendonly no", "appendonly yes", none, high},
	{"bgsave-failing", "rdb_last_bgsave_status:err", "rdb_last_bgsave_status:ok", critical, critical},
	{"bgsave-failing", "rdb_last_bgsave_status:err; save; appendonly no", "rdb_last_bgsave_status:ok", low, critical},
	{"bgsave-failing", "rdb_last_bgsave_status:err; save", "rdb_last_bgsave_status:ok", low, medium},
	{"bgsave-error-blocks-writes", "", "save", low, none},
	{"bgsave-errors-ignored", "appendonly no; stop-writes-on-bgsave-error no", "appendonly yes", none, medium},
	{"snapshot-overdue", "rdb_changes_since_last_save:1; rdb_last_save_time:1999992499", "rdb_last_save_time:1999992500", none, high},
	{"snapshot-overdue", "rdb_changes_since_last_save:1; rdb_last_save_time:1", "rdb_bgsave_in_progress:1", none, high},
	{"snapshot-overdue", "save 60 100; rdb_changes_since_last_save:100; rdb_last_save_time:1", "rdb_changes_since_last_save:99", none, high},
	{"aof-failing", "aof_last_write_status:err", "appendonly no", critical, critical},
	{"aof-failing", "aof_last_bgrewrite_status:err", "aof_last_bgrewrite_status:ok", medium, high},
	{"aof-fsync-weak", "appendfsync no", "appendonly no", none, medium},
	{"aof-fsync-weak", "appendfsync always; no-appendfsync-on-rewrite yes", "no-appendfsync-on-rewrite no", none, medium},
	{"aof-rewrite-disabled", "auto-aof-rewrite-percentage 0", "auto-aof-rewrite-percentage 1", medium, medium},
	{"aof-replay-denied", withApp + "user default off", "user default off ~* &* +@all", medium, critical},
	{"aof-replay-denied", withApp + "user default off", "appendonly no", medium, critical},
	{"aof-replay-denied", withApp + "user default off +@all", "user default off allkeys allcommands", medium, critical},
	{"aof-replay-denied", withApp + "user default on >x ~web:* +@all", "user app on >x ~web:* +@all", medium, critical},
	{"aof-replay-denied", withApp + "user default on >x %R~* +@all", "user app on >x ~* +@read", medium, critical},
	{"aof-replay-denied", withApp + "user default off ~* -@all +@write", "user default off ~* -@all +@write +select", medium, critical},
	{"aof-replay-denied", withApp + "user default off ~* +@all -@hash", "user app off ~* +@all", medium, critical},
	{"aof-replay-denied", withApp + "user default off ~* +@all db=1", "user default off ~* +@all db=1 alldbs", medium, critical},
	{"aof-replay-denied", replica + "user default on >x ~* +@read", "role:master", medium, critical},
	{"aof-replay-denied", withApp + "user default on >x ~* +@all -flushdb", "user app on >x ~* +@all -@dangerous", low, medium},
	{"data-dir-volatile", "dir /tmp", "dir /tmpdata", none, high},
	{"data-dir-volatile", "dir /dev/shm/redis", "appendonly no; save", none, high},

	{"lazyfree-off", "lazyfree-lazy-expire no", "lazyfree-lazy-expire yes; lazyfree-lazy-eviction no; replica-lazy-flush no", low, low},
	{"lazyfree-off", allkeys + "lazyfree-lazy-eviction no", "maxmemory 0", low, low},
	{"lazyfree-off", replica + "replica-lazy-flush no", "role:master", low, low},
	{"keys-command-in-use", "+cmdstat_keys:calls=10,usec_per_call=10000.00", "cmdstat_keys:calls=9,rejected_calls=40", medium, medium},
	{"keys-command-in-use", "+cmdstat_keys:calls=10,usec_per_call=10000.01", "uptime_in_seconds:950400", high, high},
	{"fork-or-fsync-stalls", "latest_fork_usec:100001", "latest_fork_usec:100000", medium, medium},
	{"fork-or-fsync-stalls", "aof_delayed_fsync:10", "aof_delayed_fsync:9", medium, medium},
	{"fork-or-fsync-stalls", "latest_fork_usec:100001", "appendonly no; save", medium, medium},

	{"master-without-persistence", primary + "appendonly no; save", "connected_slaves:0", medium, critical},
	{"replica-out-of-sync", replica + "master_link_status:down", "master_link_status:up", high, critical},
	{"replica-out-of-sync", replica + "master_link_status:down; master_sync_in_progress:1", "master_link_status:up", medium, high},
	{"replica-out-of-sync", primary + "slave0:state=wait_bgsave,lag=0", "slave0:state=online,lag=0", high, critical},
	{"replica-out-of-sync", primary + "slave0:port=1,state=send_bulk", "slave0:port=0,state=send_bulk", high, critical},
	{"replica-out-of-sync", primary + "slave0:state=online,lag=11", "slave0:state=online,lag=10", medium, high},
	{"repl-backlog-small", primary + "master_repl_offset:2000000; total_net_input_bytes:2000000", "uptime_in_seconds:120", low, medium},
	{"repl-backlog-small", primary + "master_repl_offset:2000000; total_net_input_bytes:2000000", "total_net_input_bytes:1000", low, medium},
	{"repl-backlog-small", primary + "sync_partial_err:1; master_repl_offset:2000000; total_net_input_bytes:2000000", "master_repl_offset:1", low, medium},
	{"repl-backlog-crowds-maxmemory", primary + "repl-backlog-size 250000001", "repl-backlog-size 250000000", medium, medium},
	{"repl-backlog-crowds-maxmemory", primary + "repl-backlog-size 1000000000", "connected_slaves:0; repl_backlog_active:0", critical, critical},
	{"replica-buffer-limit-low", primary + "client-output-buffer-limit slave 67108863 0 0", "client-output-buffer-limit slave 67108864 0 0", medium, high},
	{"replica-buffer-limit-low", primary + "client-output-buffer-limit slave 1 0 0", "connected_slaves:0", medium, high},
	{"repl-timeout-too-low", "repl-timeout 10", "repl-timeout 11", medium, high},
	{"replica-writable", replica + "replica-read-only no", "role:master", low, high},
	{"replica-memory-mismatch", replica + "used_memory:1000000001", "replica-priority 0", medium, high},
	{"replica-memory-mismatch", replica + "replica-ignore-maxmemory no", "maxmemory 0", medium, high},
	{"min-replicas-unmet", "min-replicas-to-write 2; +min_slaves_good_slaves:1", "min_slaves_good_slaves:2", critical, critical},
	{"min-replicas-unset", primary, "min-replicas-to-write 1", none, low},
	{"min-replicas-unset", primary + "min-replicas-to-write 1; min-replicas-max-lag 0", "connected_slaves:0", none, low},
	{"shard-without-replica", "cluster-enabled yes", primary, low, high},

	{"no-auth", open + exposed, "user default off nopass +@all", critical, critical},
	{"no-auth", exposed + "user app on >foobared +get", "user app on >foobared <foobared >Foobared +get", critical, critical},
	{"no-auth", exposed + "user app on #5e884898da28047151d0e56f8dc6292773603d0d6aabbdd62a11ef721d1542d8 +get", "user app on >redis resetpass >x +get", critical, critical},
	{"no-auth", open + "bind * -::*", "user default on >x +@all", low, low},
	{"no-auth", open + exposed + "bind 127.0.0.2 -::1", "user default on nopass >x", low, low},
	{"no-auth", open + exposed + "port 0", "user default off", low, low},
	{"no-auth", "bind 10.0.0.1; user app on nopass +get", "user app off nopass +get", critical, critical},
	{"no-auth", exposed + "user probe on nopass +@all -@all +ping", "user probe on >x +ping", low, low},
	{"requirepass-overridden", open + "requirepass x", "user default on >x", high, high},
	{"requirepass-overridden", open + exposed + "requirepass x", "requirepass", critical, critical},
	{"dangerous-commands-open", "user default on >x +@read", "user default on >x +@read -keys", low, medium},
	{"dangerous-commands-open", "user default on >x -@all (~a* +flushdb)", "user default off +@all", low, medium},
	{"dangerous-commands-open", "user admin on >x allcommands", "user admin on >x +@all -@keyspace", info, info},
	{"admin-commands-enabled", "enable-module-command yes", "enable-module-command no", high, high},
	{"admin-commands-enabled", "enable-debug-command local", "enable-debug-command no", low, low},

	{"hit-ratio-low", "keyspace_hits:499; keyspace_misses:501", "keyspace_hits:501", medium, low},
	{"hit-ratio-low", "keyspace_hits:0; keyspace_misses:1000", "keyspace_misses:999", medium, low},
	{"expired-keys-lingering", "expired_stale_perc:10.01; +db0:keys=1000,expires=1000", "expired_stale_perc:10.00", low, low},
	{"encoding-threshold-extreme", "hash-max-listpack-entries 2049", "hash-max-listpack-entries 2048", low, low},
	{"encoding-threshold-extreme", "zset-max-listpack-entries 0", "zset-max-listpack-entries 1", low, low},
	{"encoding-threshold-extreme", "zset-max-listpack-value 1025", "zset-max-listpack-value 1024", low, low},
	{"fragmentation-high", "allocator_frag_ratio:1.51; allocator_frag_bytes:104857601", "allocator_frag_bytes:104857600; mem_fragmentation_ratio:19", medium, medium},
	{"maxclients-near-limit", "maxclients 100; connected_clients:80", "connected_clients:79", high, high},
	{"maxclients-near-limit", "rejected_connections:10", "rejected_connections:9", medium, medium},
	{"maxclients-near-limit", "rejected_connections:1000", open, medium, medium},
	{"io-threads-oversized", "io-threads 4", "io-threads 3", low, low},
}

// inputCase is a case that takes more than one node's INFO and settings.
type inputCase struct {
	rule          string
	hit, nearMiss audit.Input
	cache, store  rule.Severity
}

func (c inputCase) check(t *testing.T) {
	t.Helper()
	for workload, want := range map[audit.Workload]rule.Severity{audit.Cache: c.cache, audit.Store: c.store} {
		c.hit.Workload, c.nearMiss.Workload = workload, workload
		result := judge(c.hit)
		if got := severities(result)[c.rule]; got != want {
			t.Errorf("%s for a %s is %q, want %q; skipped: %v", c.rule, workload, got, want, skipped(result, c.rule))
		}
		if f := worst(result, c.rule); f != nil && (f.Message == "" || f.Why == "" || f.Fix == "" || len(f.Evidence) == 0) {
			t.Errorf("incomplete finding: %+v", f)
		}
		if result = judge(c.nearMiss); !slices.Contains(result.Passed, c.rule) {
			t.Errorf("the near miss of %s for a %s did not pass: %+v %v", c.rule, workload, worst(result, c.rule), skipped(result, c.rule))
		}
	}
}

func of(nodes ...*serverinfo.Node) audit.Input { return audit.Input{Nodes: nodes, Cores: 4} }

func allCases(t *testing.T, base *serverinfo.Node) []inputCase {
	cases := slices.Concat(factCases(t, base), fileCases(t, base), dataCases(t, base), fitCases(t, base))
	for _, c := range nodeCases {
		hit := edited(t, base, c.hit)
		cases = append(cases, inputCase{c.rule, of(hit), of(edited(t, hit, c.nearMiss)), c.cache, c.store})
	}
	return cases
}

func TestEachRuleFiresAndANearMissPasses(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	if result := judge(of(base)); len(result.Findings) > 0 {
		t.Fatalf("the healthy store has findings: %+v", result.Findings)
	}
	cases := allCases(t, base)
	for _, c := range cases {
		c.check(t)
	}
	for _, r := range audit.Rules() {
		if !slices.ContainsFunc(cases, func(c inputCase) bool { return c.rule == r.ID }) {
			t.Errorf("%s has no case", r.ID)
		}
		if r.Severity == none || r.Group == "" || r.Title == "" || r.Trigger == "" || r.Why == "" || r.Fix == "" {
			t.Errorf("incomplete rule: %+v", r)
		}
	}
}

func factCases(t *testing.T, base *serverinfo.Node) []inputCase {
	with := func(edits string, change func(*serverinfo.Node)) audit.Input {
		node := edited(t, base, edits)
		change(node)
		return of(node)
	}
	slow := func(took, ago time.Duration) audit.Input {
		return with("", func(n *serverinfo.Node) {
			n.SlowLog = []serverinfo.SlowCommand{{Name: "del", Took: took, At: time.Unix(2000000000, 0).Add(-ago)}}
		})
	}
	cluster := func(edits, state string) audit.Input {
		return with("cluster-enabled yes;"+edits, func(n *serverinfo.Node) { n.Cluster = serverinfo.ParseInfo("cluster_slots_assigned:16384\n" + state) })
	}
	watched := func(quorum, known, usable int64) audit.Input {
		return of(base, &serverinfo.Node{Name: "sentinel", Origin: serverinfo.OriginLive, Sentinel: true, Watches: []serverinfo.Watch{{Primary: "main", Quorum: quorum, Known: known, Usable: usable}}})
	}
	unread := func(edits string, bytes int64) audit.Input {
		return with(edits, func(n *serverinfo.Node) { n.Subscribers = serverinfo.Clients{{}, {Unread: bytes}} })
	}
	later := func(edits string) audit.Input {
		return with(primary, func(n *serverinfo.Node) { n.Later = edited(t, n, "server_time_usec:2000000010000000;"+edits).Info })
	}
	pair := func(primaryEdits, replicaEdits string) audit.Input {
		second := edited(t, base, replica+replicaEdits)
		second.Name = "replica"
		return of(edited(t, base, primary+primaryEdits), second)
	}
	old := func(edits string) audit.Input {
		return with(edits, func(n *serverinfo.Node) { n.Product.Version = [3]int{6, 2, 6} })
	}
	version := func(major, minor int) audit.Input {
		return with(withApp+"user default off", func(n *serverinfo.Node) { n.Product.Version = [3]int{major, minor} })
	}
	const partial, unlimited = "cluster-require-full-coverage no", "client-output-buffer-limit pubsub 0 0 0"
	const bigBacklog = primary + "repl-backlog-size 300000000"
	return []inputCase{
		{"slow-commands", slow(100*time.Millisecond, 0), slow(99*time.Millisecond, 0), medium, medium},
		{"slow-commands", slow(time.Second, 24*time.Hour), slow(time.Second, 25*time.Hour), high, high},
		{"cluster-coverage", cluster("", "cluster_state:ok"), cluster(partial, "cluster_state:ok"), low, none},
		{"cluster-coverage", cluster("", "cluster_state:fail"), cluster(partial, "cluster_state:ok"), critical, critical},
		{"cluster-coverage", cluster(partial, "cluster_state:ok\ncluster_slots_fail:1"), cluster(partial, "cluster_state:ok"), critical, critical},
		{"shard-without-replica", watched(2, 3, 3), with("cluster-enabled yes", func(n *serverinfo.Node) { n.Slotless = true }), low, high},
		{"sentinel-quorum", watched(4, 3, 3), watched(2, 3, 3), high, critical},
		{"sentinel-quorum", watched(1, 5, 2), watched(1, 5, 4), high, critical},
		{"sentinel-quorum", watched(2, 3, 2), watched(2, 3, 3), medium, medium},
		{"pubsub-buffer-near-limit", unread("", 7<<20), unread("", 6<<20), medium, high},
		{"pubsub-buffer-near-limit", unread(unlimited, 32<<20), unread(unlimited, 31<<20), medium, high},
		{"repl-backlog-small", later("master_repl_offset:200000"), later("master_repl_offset:170000"), low, medium},
		{"keys-command-in-use", later("+cmdstat_keys:calls=1"), later(""), medium, medium},
		{"aof-replay-denied", version(7, 0), version(6, 2), medium, critical},
		{"aof-replay-denied", version(8, 4), version(8, 6), medium, critical},
		{"replica-buffer-limit-low", later("sync_full:2"), later("sync_full:1"), medium, high},
		{"replica-buffer-limit-low", old(bigBacklog), of(edited(t, base, bigBacklog)), medium, high},
		{"replica-memory-mismatch", pair("", "maxmemory 999999999"), pair("", "used_memory:1000000001"), medium, high},
		{"repl-timeout-too-low", pair("repl-ping-replica-period 60; repl-timeout 99", ""), pair("repl-ping-replica-period 59", ""), medium, high},
		{"no-persistence", pair("", "appendonly no; save"), pair("", ""), info, medium},
		{"no-auth", old(open + "bind 0.0.0.0"), old("bind 0.0.0.0"), critical, critical},
		{"no-auth", old(open + "bind"), old("bind"), low, low},
		{"settings-differ", pair("", allkeys), pair("", "dir /data; replica-priority 0"), medium, medium},
		{"settings-differ", pair("", "appendonly no"), pair("", ""), low, low},
	}
}

func fileCases(t *testing.T, base *serverinfo.Node) []inputCase {
	file := func(version string, lines ...string) audit.Input { return of(readConf(t, version, lines...)) }
	// running is a server that was started with the first lines, whose file now has the others too.
	running := func(edits string, lines ...string) audit.Input {
		node := edited(t, base, "")
		node.Settings = readConf(t, "7.4", "dir /", "save 60 5", "save 900 1").Settings
		input := of(edited(t, node, edits))
		input.Conf = readConf(t, "7.4", append([]string{"save 900 1 60 5"}, lines...)...)
		return input
	}
	defaultOff := []string{"appendonly yes", "user default off", "user app on >x ~* +@all"}
	const keys = "+db0:keys=1,expires=0"
	return []inputCase{
		{"aof-enable-by-restart", running(keys, "appendonly yes"), running("", "appendonly yes"), medium, critical},
		{"config-drift", running("", "maxmemory 1gb"), running("maxmemory 1073741824", "maxmemory 1GB", "dir ./"), medium, high},
		{"config-drift", running("appendonly yes"), running("appendonly yes", "appendonly yes"), medium, high},
		{"config-drift", running("", "slaveof 10.0.0.1 6379"), running("cluster-enabled yes; replicaof 10.0.0.1 6379"), medium, high},
		{"config-drift", running("", "appendfsync always"), running("", "hz 20"), low, low},
		{"allkeys-policy-on-store", running("", "maxmemory 1gb", "maxmemory-policy allkeys-lru"), running(""), none, critical},
		{"aof-replay-denied", file("", defaultOff...), file("8.8", defaultOff...), medium, critical},
		{"no-auth", file("7.4", "bind 0.0.0.0"), file("7.4", "bind 0.0.0.0", "requirepass x"), high, high},
		{"no-auth", file("", "bind 0.0.0.0", "protected-mode yes"), file("", "requirepass x"), high, high},
		{"no-auth", file("7.4", "bind 0.0.0.0", "protected-mode yes"), file("7.4", "requirepass x"), low, low},
		{"no-auth", file("7.4", "port 1"), file("7.4", "requirepass x"), medium, medium},
		{"config-drift", running("protected-mode no", "protected-mode yes"), running("protected-mode no"), low, low},
		{"conf-invalid", file("", "hz 10", "turbo-mode yes"), file("", "hz 10"), critical, critical},
		{"conf-invalid", file("7.4", "maxmemory 1gb # limit"), file("7.4", "maxmemory 1gb"), critical, critical},
		{"conf-invalid", file("6.2", "save 900 1 300 10"), file("7.4", "save 900 1 300 10"), low, high},
		{"conf-invalid", running("", "appendonly true"), running(""), critical, critical},
		{"rename-command-hazard", file("7.4", "appendonly yes", `rename-command flushdb ""`), file("7.4", "appendonly yes", `rename-command keys ""`), low, medium},
		{"rename-command-hazard", running(primary, "rename-command del d"), running("", "rename-command del d"), low, medium},
		{"rename-command-hazard", file("7.4", "rename-command config c"), file("7.4", "rename-command debug d"), low, medium},
		{"rename-command-hazard", file("7.4", "rename-command keys “”"), file("7.4", `rename-command keys ""`), low, medium},
		{"dangerous-commands-open", file("7.4", "rename-command keys “”", "rename-command flushall a", "rename-command flushdb b"), file("7.4", "rename-command keys k", "rename-command flushall a", "rename-command flushdb b"), low, medium},
	}
}
