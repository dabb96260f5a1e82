package audit_test

import (
	"cmp"
	"fmt"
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
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

const (
	allRights = "~* &* +@all"
	noFlush   = " -keys -flushall -flushdb"
	// noLine, as a user's rules, leaves the user's line out.
	noLine = "no line"
	// secret is the password of every user that has one at the start.
	secret = "first-secret"
)

// lab is a deployment as in production: a primary with a replica, each with an AOF,
// a redis.conf and a file of users. The replica and an old application log in as
// the default user, which is where advice does most harm. It embeds the primary.
type lab struct {
	*redistest.Server
	t       *testing.T
	staging *staging
	// replica is nil while there is none.
	replica   *redistest.Server
	sentinels []*redistest.Server
	// defaultPassword is what the default user's clients send, unless they have moved to named users.
	defaultPassword string
	defaultUnused   bool
}

func newLab(t *testing.T, build redistest.Build, s *staging) *lab {
	l := &lab{t: t, staging: s}
	rules := s.usersOrUsual()["default"]
	l.defaultUnused = strings.HasPrefix(rules, "off")
	if match := regexp.MustCompile(`>(\S+)`).FindStringSubmatch(rules); match != nil {
		l.defaultPassword = match[1]
	}
	l.Server = l.launch(build, s.primaryConf...)
	if s.cluster {
		slots := []any{"CLUSTER", "ADDSLOTS"}
		for slot := range keyspace.SlotCount {
			slots = append(slots, slot)
		}
		l.Do(slots...)
	}
	switch {
	case s.noReplica:
	case s.cluster:
		l.startReplica()
		l.replica.Do("CLUSTER", "REPLICATE", l.Do("CLUSTER", "MYID").Val())
	default:
		l.startReplica("replicaof 127.0.0.1 " + strconv.Itoa(l.Port))
	}
	l.settle()
	l.leaveHistory()
	if s.quorum > 0 {
		l.startSentinels()
	}
	if s.prepare != nil {
		s.prepare(l)
	}
	return l
}

// writeConf writes a node's files into dir, and returns the main one.
func (s *staging) writeConf(t *testing.T, dir string, own ...string) string {
	var users []string
	for name, rules := range s.usersOrUsual() {
		if rules != noLine {
			users = append(users, "user "+name+" "+rules)
		}
	}
	slices.Sort(users)
	directive := "include "
	if s.aclFile {
		directive = "aclfile "
	}
	lines := []string{
		"appendonly yes", "maxmemory 64mb", "repl-backlog-size 1mb", "repl-diskless-sync no", "hz 50",
		"lazyfree-lazy-expire yes", "lazyfree-lazy-eviction yes", "lazyfree-lazy-server-del yes", "lazyfree-lazy-user-del yes",
		"replica-lazy-flush yes", directive + writeFile(t, filepath.Join(dir, "users.conf"), users...),
	}
	if s.cluster {
		lines = append(lines, "cluster-enabled yes")
	}
	return writeFile(t, filepath.Join(dir, "redis.conf"), slices.Concat(lines, s.conf, own)...)
}

func (s *staging) usersOrUsual() map[string]string {
	on := "on >" + secret + " "
	return map[string]string{
		"default": cmp.Or(s.defaultUser, on+allRights),
		"admin":   cmp.Or(s.admin, on+allRights),
		"app":     cmp.Or(s.app, on+allRights+noFlush),
		"replica": on + "+psync +replconf +ping",
	}
}

func (l *lab) launch(build redistest.Build, own ...string) *redistest.Server {
	dir := l.t.TempDir()
	server := must(build.Launch(l.t, dir, l.staging.writeConf(l.t, dir, own...)))(l.t)
	server.Client = logIn(l.t, server, "admin", secret)
	return server
}

// startReplica leaves a node of a cluster a primary without slots.
func (l *lab) startReplica(lines ...string) {
	switch {
	case l.defaultUnused:
		lines = append(lines, "masteruser replica", "masterauth "+secret)
	case l.defaultPassword != "":
		lines = append(lines, "masterauth "+l.defaultPassword)
	}
	l.replica = l.launch(l.Build, append(lines, l.staging.replicaConf...)...)
	if l.staging.cluster {
		l.replica.Do("CLUSTER", "MEET", "127.0.0.1", l.Port)
		redistest.Eventually(l.t, "the nodes have met", func() bool {
			return strings.Contains(l.replica.Do("CLUSTER", "NODES").String(), "0-16383")
		})
	}
}

func (l *lab) startSentinels() {
	const count = 3
	for range count {
		dir := l.t.TempDir()
		file := writeFile(l.t, filepath.Join(dir, "sentinel.conf"),
			fmt.Sprintf("sentinel monitor main 127.0.0.1 %d %d", l.Port, l.staging.quorum),
			"sentinel auth-user main admin", "sentinel auth-pass main "+secret, "sentinel down-after-milliseconds main 600000")
		l.sentinels = append(l.sentinels, must(l.Build.Launch(l.t, dir, file, "--sentinel"))(l.t))
	}
	for _, sentinel := range l.sentinels {
		redistest.Eventually(l.t, "the Sentinels have met", func() bool {
			return strings.HasSuffix(sentinel.InfoField("master0"), fmt.Sprintf("sentinels=%d", count))
		})
	}
}

// leaveHistory fills the AOF with what a change of rights can break: a flush in a
// transaction, then writes of each kind.
func (l *lab) leaveHistory() {
	flusher := l.Client
	if strings.HasSuffix(l.staging.admin, noFlush) && !l.defaultUnused {
		flusher = logIn(l.t, l.Server, "", l.defaultPassword)
	}
	ctx := l.t.Context()
	l.Do("SET", "{app}flushed", 1)
	must(flusher.TxPipelined(ctx, func(multi redis.Pipeliner) error {
		multi.FlushDB(ctx)
		multi.Set(ctx, "{app}flushed-at", 1, 0)
		return nil
	}))(l.t)
	must(writeInEveryWay(l.t, logIn(l.t, l.Server, "app", secret), "{app}old:"))(l.t)
}

// nodes lists the data nodes, the replica first.
func (l *lab) nodes() []*redistest.Server {
	if l.replica == nil {
		return []*redistest.Server{l.Server}
	}
	return []*redistest.Server{l.replica, l.Server}
}

// settle waits until the replica has all data, and nothing is being saved.
func (l *lab) settle() {
	if l.replica != nil {
		l.replica.AwaitSync(l.Server)
	}
	for _, node := range l.nodes() {
		awaitInfo(l.t, node, "aof_rewrite_in_progress:0 aof_rewrite_scheduled:0 rdb_bgsave_in_progress:0")
		redistest.Eventually(l.t, "the cluster is up", func() bool {
			return !l.staging.cluster || strings.Contains(node.Do("CLUSTER", "INFO").String(), "cluster_state:ok")
		})
	}
}

var infoField = regexp.MustCompile(`(\w+):(\w+)`)

// awaitInfo waits for each name:value in text.
func awaitInfo(t *testing.T, node *redistest.Server, text string) {
	redistest.Eventually(t, text, func() bool {
		info := serverinfo.ParseInfo(must(node.Do("INFO").Text())(t))
		return !slices.ContainsFunc(infoField.FindAllStringSubmatch(text, -1), func(m []string) bool { return info[m[1]] != m[2] })
	})
}

func confPath(node *redistest.Server) string { return filepath.Join(node.Dir, "redis.conf") }

func appendLines(t *testing.T, path string, lines ...string) {
	writeFile(t, path, append([]string{strings.TrimSuffix(string(must(os.ReadFile(path))(t)), "\n")}, lines...)...)
}

// input is what an audit of the running servers goes by.
func (l *lab) input(withConf bool) audit.Input {
	login := "://admin:" + secret + "@"
	targets := []string{"redis" + login + l.Addr}
	switch {
	case l.sentinels != nil:
		targets = []string{"sentinel" + login + l.sentinels[0].Addr + "/main"}
	case l.replica != nil && !l.staging.cluster:
		targets = append(targets, "redis"+login+l.replica.Addr)
	}
	input := l.staging.input(gather(l.t, targets...)...)
	if l.staging.scan {
		withKeys := scanned(l.t, targets[0])
		input.Nodes, input.Data = withKeys.Nodes, withKeys.Data
	}
	if withConf {
		input.Conf = must(conf.Read(confPath(l.Server), conf.Options{Product: input.Nodes[0].Product}))(l.t)
	}
	for _, node := range append(slices.Clone(input.Nodes), input.Conf) {
		if node != nil && !node.Sentinel {
			l.hideTestMachine(node)
		}
	}
	return input
}

// hideTestMachine takes out of a node's facts the temporary directory, and the
// stalls of a busy machine.
func (l *lab) hideTestMachine(node *serverinfo.Node) {
	if dir := node.Settings["dir"]; filepath.IsAbs(dir.Value) {
		root := "/srv"
		if l.staging.rule == "data-dir-volatile" && !strings.HasSuffix(dir.Value, durable) {
			root = "/tmp"
		}
		node.Settings["dir"] = serverinfo.Setting{Value: root + "/" + filepath.Base(dir.Value), Place: dir.Place}
	}
	if node.Info != nil {
		node.SlowLog, node.Info["latest_fork_usec"], node.Info["aof_delayed_fsync"] = nil, "0", "0"
	}
}

func (s *staging) input(nodes ...*serverinfo.Node) audit.Input {
	input := audit.Input{Nodes: nodes, Workload: cmp.Or(s.workload, audit.Store), RAM: 1 << 30, Cores: 2}
	if s.ramUnknown {
		input.RAM = 0
	}
	return input
}

// auditFile judges a file alone, without being told its version.
func (s *staging) auditFile(t *testing.T, path string) rule.Result {
	return judge(s.input(must(conf.Read(path, conf.Options{}))(t)))
}

func (l *lab) try(args ...any) error { return l.Client.Do(l.t.Context(), args...).Err() }

// refuses reports whether a write gets an error that begins so.
func (l *lab) refuses(prefix string) bool {
	return redis.HasErrorPrefix(l.try("SET", "probe", 1), prefix)
}

func (l *lab) has(key string) bool { return l.Do("EXISTS", key).Val() == int64(1) }

// fill writes values of 1,000 bytes, with further options of SET, and reports
// whether all were accepted.
func fill(t *testing.T, server *redistest.Server, keys int, options ...any) bool {
	value, pipeline := strings.Repeat("x", 1000), server.Client.Pipeline()
	accepted := true
	for i := range keys {
		pipeline.Do(t.Context(), append([]any{"SET", "fill:" + strconv.Itoa(i), value}, options...)...)
		if i%100 == 99 || i == keys-1 {
			_, err := pipeline.Exec(t.Context())
			accepted = accepted && err == nil
		}
	}
	return accepted
}

func (l *lab) fill(keys int, options ...any) bool { return fill(l.t, l.Server, keys, options...) }
