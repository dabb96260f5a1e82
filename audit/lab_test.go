package audit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/facts"
	"redisops/internal/pattern"
	"redisops/internal/redistest"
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

// readConf reads lines as a redis.conf for a version such as "7.4".
func readConf(t testing.TB, version string, lines ...string) *serverinfo.Node {
	t.Helper()
	path := writeFile(t, filepath.Join(t.TempDir(), "redis.conf"), lines...)
	return must(conf.Read(path, conf.Options{Product: must(serverinfo.ParseProduct(version))(t)}))(t)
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

// lab is a real server that runs from a redis.conf, as in production.
type lab struct {
	*redistest.Server
	t    *testing.T
	file string
	// other is a replica, or the primary of a replica.
	other *redistest.Server
	// password is what the fix has set, if any.
	password string
}

func newLab(t *testing.T, build redistest.Build, lines ...string) *lab {
	t.Helper()
	dir := t.TempDir()
	file := writeFile(t, filepath.Join(dir, "redis.conf"), lines...)
	return &lab{Server: must(build.Launch(t, dir, file))(t), t: t, file: file}
}

func (l *lab) appendLine(line string) {
	writeFile(l.t, l.file, string(must(os.ReadFile(l.file))(l.t)), line)
}

func (l *lab) try(args ...any) error { return l.Client.Do(l.t.Context(), args...).Err() }

// refuses reports whether a write gets an error that begins so.
func (l *lab) refuses(prefix string) bool {
	return redis.HasErrorPrefix(l.try("SET", "probe", 1), prefix)
}

func (l *lab) has(key string) bool { return l.Do("EXISTS", key).Val() == int64(1) }

// fill writes values of 1,000 bytes, with further options of SET, and reports
// whether all were accepted.
func (l *lab) fill(keys int, options ...any) bool {
	value, pipeline := strings.Repeat("x", 1000), l.Client.Pipeline()
	accepted := true
	for i := range keys {
		pipeline.Do(l.t.Context(), append([]any{"SET", "fill:" + strconv.Itoa(i), value}, options...)...)
		if i%100 == 99 || i == keys-1 {
			_, err := pipeline.Exec(l.t.Context())
			accepted = accepted && err == nil
		}
	}
	return accepted
}

// restartCleanly stops the server as a service manager does.
func (l *lab) restartCleanly() {
	_ = l.try("SHUTDOWN") // it gets no reply
	<-l.Exited()
	l.Restart()
}

func (l *lab) audit(workload audit.Workload) rule.Result {
	l.t.Helper()
	target := l.Addr
	if l.password != "" {
		target = "redis://:" + l.password + "@" + l.Addr
	}
	input := audit.Input{Nodes: gather(l.t, target), Workload: workload, RAM: 1 << 30}
	if l.other != nil {
		input.Nodes = append(input.Nodes, gather(l.t, l.other.Addr)...)
	}
	input.Conf = must(conf.Read(l.file, conf.Options{Product: input.Nodes[0].Product}))(l.t)
	return judge(input)
}

var awaitedField = regexp.MustCompile(`(\w+):(\w+)`)

// follow does what a finding prints, word for word. ByHand stands for the first
// step that a person must take.
func (l *lab) follow(steps []string, byHand func(*lab)) {
	l.t.Helper()
	for _, step := range steps {
		if strings.HasPrefix(step, "#") && byHand != nil {
			byHand(l)
			byHand = nil
		}
		if _, awaited, ok := strings.Cut(step, "wait until INFO persistence shows"); ok {
			redistest.Eventually(l.t, awaited, func() bool {
				info := serverinfo.ParseInfo(must(l.Do("INFO").Text())(l.t))
				return !slices.ContainsFunc(awaitedField.FindAllStringSubmatch(awaited, -1), func(m []string) bool { return info[m[1]] != m[2] })
			})
		}
		if strings.HasPrefix(step, "#") {
			continue
		}
		if strings.Contains(step, "<password>") {
			l.password = "correct-horse"
		}
		var args []any
		for word := range strings.FieldsSeq(strings.ReplaceAll(step, "<password>", l.password)) {
			args = append(args, word)
		}
		if _, quoted, ok := strings.Cut(step, ` "`); ok {
			args = append(args[:3], strings.TrimSuffix(quoted, `"`))
		}
		l.Do(args...)
	}
}
