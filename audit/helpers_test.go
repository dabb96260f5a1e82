package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/facts"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func discover(t testing.TB, target string) *conn.Deployment {
	t.Helper()
	return must(conn.Discover(t.Context(), must(conn.ParseAddress(target))(t), conn.Options{}))(t)
}

// gather fails the test if any node does not answer.
func gather(t testing.TB, targets ...string) (nodes []*serverinfo.Node) {
	t.Helper()
	for _, target := range targets {
		facts, failures := facts.Read(t.Context(), discover(t, target))
		if len(failures) > 0 {
			t.Fatal(failures)
		}
		nodes = append(nodes, facts...)
	}
	return nodes
}

// scanned is the input of an audit with --scan.
func scanned(t testing.TB, target string) audit.Input {
	t.Helper()
	deployment, nodes := discover(t, target), gather(t, target)
	observer := audit.NewObserver(nodes)
	summary := walk(t, observer, live.Sources(t.Context(), deployment, live.ScanOptions{MaxLoad: 100})...)
	observer.LookAgain(func(keys []keyspace.Key, field keyspace.Fields) []keyspace.Key {
		return live.Remeasure(t.Context(), deployment, keys, field, 100)
	})
	return audit.Input{Nodes: nodes, Data: observer.Data(summary, false)}
}

func walk(t testing.TB, observer *audit.Observer, sources ...keyspace.Source) *keyspace.Summary {
	t.Helper()
	return must(keyspace.Walk(t.Context(), keyspace.Pass{Sources: sources}, pattern.NewMiner().Observer(observer)))(t)
}

func writeFile(t testing.TB, path string, lines ...string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readConf reads lines as a redis.conf for a version such as "7.4", or for none.
func readConf(t testing.TB, version string, lines ...string) *serverinfo.Node {
	t.Helper()
	path := writeFile(t, filepath.Join(t.TempDir(), "redis.conf"), lines...)
	var options conf.Options
	if version != "" {
		options.Product = must(serverinfo.ParseProduct(version))(t)
	}
	return must(conf.Read(path, options))(t)
}

func judge(input audit.Input) rule.Result {
	_, result := audit.Judge(input)
	return result
}

// worst returns a rule's most severe finding, or nil.
func worst(result rule.Result, id string) *rule.Finding {
	if i := slices.IndexFunc(result.Findings, func(f rule.Finding) bool { return f.Rule == id }); i >= 0 {
		return &result.Findings[i]
	}
	return nil
}

func skipped(result rule.Result, id string) *rule.Skipped {
	if i := slices.IndexFunc(result.Skipped, func(s rule.Skipped) bool { return s.Rule == id }); i >= 0 {
		return &result.Skipped[i]
	}
	return nil
}

// severities gives each rule's worst finding.
func severities(result rule.Result) map[string]rule.Severity {
	all := map[string]rule.Severity{}
	for _, f := range result.Findings {
		all[f.Rule] = max(all[f.Rule], f.Severity)
	}
	return all
}
