package traffic

import (
	"slices"
	"testing"
	"time"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// explain takes a window of 10 s in which the counters rose from nothing to those given.
func explain(after serverinfo.Info, change func(*activity.Node)) (*Result, rule.Result) {
	n := &activity.Node{Name: "a:1", Before: serverinfo.Info{}, After: after, Elapsed: 10 * time.Second, End: time.Unix(1000, 0)}
	if change != nil {
		change(n)
	}
	return Explain(Input{Nodes: []*activity.Node{n}, Limits: keyspace.DefaultLimits(), Miner: pattern.NewMiner()})
}

// These need a slow disk, a large server or a whole processor, which no test can count on.
func TestRulesAtTheirLimits(t *testing.T) {
	for _, c := range []struct {
		rule       string
		hit, short serverinfo.Info
	}{
		{"stall-outside-commands", serverinfo.Info{"total_forks": "1", "latest_fork_usec": "100000"}, serverinfo.Info{"latest_fork_usec": "900000"}},
		{"stall-outside-commands", serverinfo.Info{"aof_delayed_fsync": "1"}, serverinfo.Info{"total_forks": "1", "latest_fork_usec": "99000"}},
		{"main-thread-saturated", serverinfo.Info{"used_cpu_user_main_thread": "9.1"}, serverinfo.Info{"used_cpu_user_main_thread": "8.9"}},
		{"main-thread-saturated", serverinfo.Info{"used_cpu_sys_main_thread": "10"}, serverinfo.Info{"used_cpu_sys_main_thread": "10", "io_threads_active": "1"}},
		{"costly-command", serverinfo.Info{"cmdstat_sort": "calls=100,usec=3000000"}, serverinfo.Info{"cmdstat_get": "calls=9000000,usec=3000000"}},
		{"connection-storm", serverinfo.Info{"rejected_connections": "1"}, serverinfo.Info{"total_connections_received": "990"}},
	} {
		if _, found := explain(c.hit, nil); len(found.Findings) != 1 || found.Findings[0].Rule != c.rule {
			t.Errorf("%v gives %+v, not %s", c.hit, found.Findings, c.rule)
		}
		if _, found := explain(c.short, nil); len(found.Findings) > 0 || !slices.Contains(found.Passed, c.rule) {
			t.Errorf("%v gives %+v", c.short, found.Findings)
		}
	}
}

func TestP99IsThatOfTheWindow(t *testing.T) {
	result, _ := explain(serverinfo.Info{"cmdstat_get": "calls=100,usec=1"}, func(n *activity.Node) {
		n.HistogramsBefore = map[string]activity.Histogram{"get": {1: 1_000_000, 1056: 1_000_005}}
		n.HistogramsAfter = map[string]activity.Histogram{"get": {1: 1_000_090, 66: 1_000_099, 1056: 1_000_105}}
	})
	if p99 := result.Commands[0].P99; p99 == nil || *p99 != 66e-6 {
		t.Errorf("%+v", result.Commands)
	}
}

func TestWhatWasNotMeasuredIsNeitherEmptyNorPassed(t *testing.T) {
	result, found := explain(nil, func(n *activity.Node) {
		n.Missing = map[activity.Part]activity.Reason{}
		for _, part := range activity.Parts {
			n.Missing[part] = activity.Reason{Text: "denied"}
		}
	})
	if result.Commands != nil || result.HotKeys != nil || result.Slow != nil || result.Clients != nil || result.Nodes[0].Ops != nil {
		t.Errorf("%+v", result)
	}
	if len(found.Skipped) != len(Rules()) {
		t.Errorf("passed: %v", found.Passed)
	}
}

func TestAGlanceLeavesOutTheScan(t *testing.T) {
	before := serverinfo.Info{"server_time_usec": "0"}
	after := serverinfo.Info{"server_time_usec": "1000000", "total_commands_processed": "500000", "cmdstat_type": "calls=500000,usec=600000"}
	if GlanceAt(before, after, keyspace.ScanCost{Commands: 499_000, ServerSeconds: 0.7}).Busy() || !GlanceAt(before, after, keyspace.ScanCost{}).Busy() {
		t.Error("the scan's own commands decide")
	}
}
