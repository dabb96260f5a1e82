package audit_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/audit"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func TestTheTwoAnswers(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	for _, c := range []struct{ edits, whenFull, onRestart string }{
		{"", "writes are refused", "last second or two"},
		{"maxmemory 0; appendfsync always", "kernel kills", "Nothing. Every write"},
		{"maxmemory 512; appendfsync no", "full from the start", "about 30 seconds"},
		{allkeys + "appendonly no", "least recently used first. Any key", "A crash loses every write since"},
		{"maxmemory-policy volatile-ttl; appendonly no; save", "have a TTL, nearest expiry first", "Everything, even on a clean restart"},
		{volatile + primary + "+db0:keys=9,expires=0; appendonly no; save", "the few keys that have a TTL", "replicas copy the empty server"},
		{"maxmemory 8000000000", "kill the server first, because maxmemory is 200% of RAM", "check that with --conf"},
		{replica + "master_link_status:down", "A replica ignores", "no link to its primary"},
		{replica, "A replica ignores", "Nothing while its primary is up"},
		{"appendonly no; rdb_last_bgsave_status:err", "OOM", "even a clean shutdown cannot save"},
		{"appendonly no; +shutdown-on-sigterm nosave now", "OOM", "also when a service manager stops it"},
		{withApp + "user default off", "OOM", "Writes made in transactions and scripts, even on a clean restart"},
		{"aof_base_size:0; aof_rewrite_in_progress:1", "OOM", "first rewrite has not finished"},
	} {
		section, _ := audit.Judge(of(edited(t, base, c.edits)))
		if !strings.Contains(section.WhenFull[0].Text, c.whenFull) || !strings.Contains(section.OnRestart[0].Text, c.onRestart) {
			t.Errorf("%s:\n%v\n%v", c.edits, section.WhenFull, section.OnRestart)
		}
	}

	for _, c := range []struct{ edits, file, onRestart string }{
		{"appendonly no; +db0:keys=1,expires=0", "appendonly yes", "start empty"},
		{"", "appendonly no", "The AOF would be ignored"},
		{"", "appendonly yes\nuser default off\nuser app on >x ~* +@all", "Writes made in transactions"},
		{"", "dir /", "another place"},
		{"appendonly no", "replicaof 10.0.0.1 1", "replica of another server"},
		{"", "appendonly maybe", "stay down"},
	} {
		input := of(edited(t, base, c.edits))
		input.Conf = readConf(t, "7.4", c.file)
		if section, _ := audit.Judge(input); !strings.Contains(section.OnRestart[0].Text, c.onRestart) {
			t.Errorf("%s with a file of %q: %v", c.edits, c.file, section.OnRestart)
		}
	}
}

func TestAnAssumedStoreSaysWhatWouldChangeForACache(t *testing.T) {
	t.Parallel()
	section, _ := audit.Judge(of(edited(t, healthy(t), allkeys+"appendonly no; stop-writes-on-bgsave-error yes")))
	want := []audit.Regrade{
		{Rule: "allkeys-policy-on-store", Store: critical}, {Rule: "rdb-only-loss-window", Store: high}, {Rule: "bgsave-error-blocks-writes", Cache: low},
	}
	if section.Workload != "store" || !section.WorkloadAssumed || !slices.Equal(section.ForCache, want) {
		t.Errorf("%+v", section)
	}
}

func TestOneCauseIsOneFinding(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	for edits, want := range map[string]string{
		allkeys + "maxmemory 512; evicted_keys:9; +errorstat_OOM:count=1":                   "maxmemory-too-small",
		"rdb_last_bgsave_status:err; rdb_changes_since_last_save:9; rdb_last_save_time:1":   "bgsave-failing",
		"requirepass x; user default on nopass +get":                                        "requirepass-overridden",
		primary + "appendonly no; save; min-replicas-to-write 1; +min_slaves_good_slaves:1": "master-without-persistence",
	} {
		if got := slices.Collect(maps.Keys(severities(judge(of(edited(t, base, edits)))))); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: %v", edits, got)
		}
	}
}

func TestAdviceNeverLosesData(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	store := func(node *serverinfo.Node, ram int64) rule.Result {
		return judge(audit.Input{Nodes: []*serverinfo.Node{node}, Workload: audit.Store, RAM: ram})
	}
	// A limit under present use would evict keys, or stop writes, at once. One that goes by the host's RAM may not fit a container.
	for edits, ram := range map[string]int64{
		"maxmemory 0; used_memory:1700000000": 4e9, allkeys + "maxmemory 3900000000; used_memory:3000000000": 4e9,
		"maxmemory 0": 0, "maxmemory 100000000; used_memory:99000000": 0,
	} {
		for _, f := range store(edited(t, base, edits), ram).Findings {
			for _, step := range f.Commands {
				if strings.HasPrefix(step, "CONFIG SET maxmemory ") && !strings.HasSuffix(step, "<chosen size>") {
					t.Errorf("%s: %s advises %s", edits, f.Rule, step)
				}
			}
		}
	}
	// A full server gets room before it stops evicting.
	full := worst(store(edited(t, base, allkeys+"maxmemory 100000000; used_memory:99000000"), 4e9), "allkeys-policy-on-store").Commands
	if raise := slices.Index(full, "CONFIG SET maxmemory 256mb"); raise < 0 || raise > slices.Index(full, "CONFIG SET maxmemory-policy noeviction") {
		t.Errorf("%q", full)
	}
	// A file is told to turn the AOF on only after the running server has written one.
	steps := worst(store(readConf(t, "7.4", "save 60 1"), 0), "rdb-only-loss-window").Commands
	at := func(text string) int {
		return slices.IndexFunc(steps, func(s string) bool { return strings.Contains(s, text) })
	}
	if order := []int{0, at("CONFIG SET appendonly yes"), at("Wait until"), at("Write this")}; !slices.IsSorted(order) {
		t.Errorf("%q", steps)
	}
}

func TestNoCommandRestsOnAnAssumedWorkload(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	fullCache := edited(t, base, allkeys+"appendonly no; used_memory:999000000; evicted_keys:5000; lazyfree-lazy-expire no")
	for _, f := range judge(of(fullCache)).Findings {
		if offered := slices.ContainsFunc(f.Steps(), hasTextToCopy); offered != (f.Rule == "lazyfree-off") {
			t.Errorf("%s: %q", f.Rule, f.Commands)
		}
		if f.Rule != "lazyfree-off" && !strings.Contains(f.Commands[0], "--workload store") {
			t.Errorf("%s does not say how to get its steps: %q", f.Rule, f.Commands)
		}
	}
}

func TestMissingFactsRaiseNoFinding(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	fields, settings := slices.Sorted(maps.Keys(base.Info)), slices.Sorted(maps.Keys(base.Settings))
	rapid.Check(t, func(r *rapid.T) {
		node := edited(t, base, "")
		for _, field := range fields {
			if rapid.Bool().Draw(r, field) {
				delete(node.Info, field)
			}
		}
		for _, setting := range settings {
			if rapid.Bool().Draw(r, setting) {
				delete(node.Settings, setting)
			}
		}
		result := judge(of(node))
		if len(result.Findings) > 0 || len(result.Passed)+len(result.Skipped) != len(audit.Rules()) {
			r.Fatalf("%+v", result.Findings)
		}
	})
}

func TestAFigureIsInTheMessageUnlessNodesDifferInIt(t *testing.T) {
	t.Parallel()
	base := healthy(t)
	first, second := edited(t, base, "evicted_keys:1200"), edited(t, base, "evicted_keys:7")
	first.Name, second.Name = "a:1", "b:1"
	if f := worst(judge(of(first)), "evictions-observed"); !strings.HasSuffix(f.Message, " (1,200 keys so far).") {
		t.Errorf("one node: %+v", f)
	}
	f := worst(judge(of(first, second)), "evictions-observed")
	if evidence := strings.Join(f.Evidence, "\n"); f.Count != 2 || strings.Contains(f.Message, "so far") || !strings.Contains(evidence, "7 keys so far") {
		t.Errorf("two nodes: %+v", f)
	}
}
