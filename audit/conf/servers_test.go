package conf

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

// trickyFiles are given to each real server and to Read. A line "-- NAME" begins
// a further file, and PRIMARY stands for a port that the test holds.
var trickyFiles = []string{
	"# only defaults\n",
	"MaxMemory 1GB\r\n\t maxmemory-policy  ALLKEYS-lru \r\n\r\n  # note\r\n\"appendonly\" 'YES'",
	"maxmemory 010\nhz 9999\nrepl-backlog-size 3m\nauto-aof-rewrite-min-size 5k\nunixsocketperm 0770\n",
	"maxmemory \"\"\n", "maxmemory mb\n", "maxmemory 1gb # c\n", "maxmemory 1.5gb\n", "maxmemory 1tb\n", "maxmemory 1 gb\n",
	"maxmemory -1\n", "maxmemory +5\n", "maxmemory 50%\n", "maxmemory=1gb\n", "maxmemory ${LIMIT}\n", "maxmemory\n",
	"maxclients 1k\n", "timeout 010\n", "appendonly true\n", "maxmemory-samples 0\n", "maxmemory-clients 10%\n", "maxmemory-clients 101%\n",
	"\ufeff# note\nmaxmemory 1gb\n", "maxmemory-policy allkeys-lrm\n", "maxmemory-policy noevication\n", "maxmemroy 1gb\n",
	`dbfilename "a\x41\xZZ\q b"` + "\n" + `appendfilename 'it\'s\n'` + "\n", "dbfilename ab\"c d\"\n", "dbfilename a#b\n",
	"dbfilename it's\n", "dbfilename \"a\"b\n", "dbfilename a/b\n", "dbfilename “a b”\n",
	"slave-read-only no\nreplica-priority 5\nslave-priority 7\nhash-max-ziplist-entries 9\nlua-time-limit 4\nmin-slaves-to-write 0\n",
	"hash-max-listpack-entries 9\n", "primaryauth secret\n", "gopher-enabled no\n", "vm-enabled no\n", "search.timeout 5\nhz 5\n",
	"io-threads-do-reads yes\ndynamic-hz no\nlua-replicate-commands no\nlist-max-ziplist-entries 5\n",
	"client-output-buffer-limit replica 1gb 1m 5\nclient-output-buffer-limit PUBSUB 0 0 0\n",
	"client-output-buffer-limit normal 1 2 3 slave 4 5 6\n", "client-output-buffer-limit master 1 2 3\n", "client-output-buffer-limit normal 1x 2 3\n",
	"oom-score-adj-values 1 2 3\n", "oom-score-adj-values 1 2\n", "notify-keyspace-events Q\n", "shutdown-on-sigterm now nosave\n",
	"slaveof 127.0.0.1 PRIMARY\n", "replicaof 127.0.0.1 PRIMARY\nreplicaof NO ONE\n", "replicaof 127.0.0.1:PRIMARY\n", "replicaof 127.0.0.1 PRIMARY\ncluster-enabled yes\n",

	"save 900 1\nsave 300 10\n", "save 900 1\nsave ''\n", "save\nhz 5\nhz 6\n", "save \"\"\nsave 900 1\n", "save 900 1 300 10\n", "save \"900 1 300 10\"\n",
	"save 900 1 # note\n", "save 900\n", "save no\n", "save 0 0\n", "save 5m 1\n", "save 900 1\nsave\n",
	"include a\nsave 10 1\nsave 20 2\n-- a\nhz 5\n", "save 900 1\ninclude a\n-- a\nsave 300 10\n",
	"save 1 1\ninclude a\nsave 4 4\ninclude b\n-- a\nsave 2 2\nsave 3 3\n-- b\nsave 5 5\nsave 6 6\n",
	"include a\nsave 4 4\ninclude b\n-- a\nhz 5\n-- b\nsave 5 5\nsave 6 6\n",

	"include missing\n", "hz 4\ninclude d/a\n-- d/a\ninclude b\n-- b\nhz 5\n-- d/b\nhz 6\n", "dir d\ninclude b\n-- b\nhz 5\n-- d/b\nhz 6\n",
	"include d/*.conf\n-- d/9.conf\nhz 9\n-- d/10.conf\nhz 10\ntimeout 3\n-- d/.x.conf\nmaxmemory 1g\n", "include none/*\n",
	"include d/*\n-- d/1\n# no line end\\\n-- d/2\nhz 5\ntimeout 3\n", "include a\n-- a\nhz x\n",

	"rename-command KEYS \"\"\nrename-command flushall wipe\nrename-command wipe erase\n", "rename-command keys “”\nrename-command flushall “”\n",
	"rename-command keys ''\nrename-command keys x\n", "rename-command nosuch x\n", "rename-command keys get\n",

	"requirepass secret\n", "requirepass secret\nrequirepass \"\"\n", "user default on nopass ~* +@all\nrequirepass secret\n",
	"user default on >secret ~* +@all\nuser app on >x ~a:* resetchannels &b +@read -keys +config|get\n", "user a on\nuser a off\n",
	"user a on (~a* +get) %R~b*\n", "user a on (~a* +get\n", "user a on secret\n", "user a +@nosuch\n", "user a -flushal\n", "user a +config|nope\n",
	"user a ~* ~b\n", "user a &b\n", "user a #abc\n", "user a <x\n", "user a >x <x\n", "user a on # note\n",
	"rename-command keys ''\nuser a +@all -keys\n", "aclfile u\nuser a on\n-- u\nuser b on\n",
	"requirepass secret\naclfile u\n-- u\nuser b on\n", "aclfile u\n-- u\nuser default on >secret ~* +@all\r\n\n", "aclfile u\n-- u\n# note\nuser b on\n",
}

func TestAgreesWithServers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		primary, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer primary.Close()
		_, port, _ := net.SplitHostPort(primary.Addr().String())
		for _, files := range slices.Concat(trickyFiles, generatedFiles(releaseFor(productOf(build)))) {
			path := writeFiles(t, strings.ReplaceAll(files, "PRIMARY", port))
			compareWithServer(t, build, files, path, path)
		}
	})
}

func productOf(build redistest.Build) serverinfo.Product {
	return serverinfo.Product{Valkey: build.Valkey, Version: build.Version}
}

// generatedFiles sets random settings, in random spellings, to values at and
// around their limits. It leaves out those that would stop the test from connecting.
func generatedFiles(r *release) []string {
	harmless := regexp.MustCompile(`^(maxmemory-[^c]|repl|slave|lazyfree|hash-|zset-|set-|list-|min-|aof|auto-aof|appendf|slowlog|lua|busy|stream|active-|lfu)`)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.settings)), func(name string) bool {
		kind := r.settings[name].kind
		return !harmless.MatchString(name) || strings.Contains(name, "mptcp") || kind != kindChoice && kind != kindInteger && kind != kindSize
	})
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var files []string
	for i := range 20 {
		var text strings.Builder
		for line := range 25 {
			name := pick(names...)
			d := r.settings[name]
			value := pick(append(slices.Clone(d.accepts[:min(len(d.accepts), 8)]), d.defaultValue)...)
			if i%2 == 1 && line == 0 {
				value = pick("-1", "0", "1", "64MB", "7k", "4294967296", "yes", "", "1e3", "007")
			}
			fmt.Fprintf(&text, pick("%s \"%s\"\n", " %s\t'%s' \r\n", "# a note\n%s  \"%s\"\n\n"), pick(name, strings.ToUpper(name)), value)
		}
		files = append(files, text.String())
	}
	return files
}

// writeFiles writes the format of trickyFiles, in which a backslash before a line end removes both.
func writeFiles(t *testing.T, files string) (path string) {
	t.Helper()
	dir := t.TempDir()
	for part := range strings.SplitSeq("\n-- redis.conf\n"+strings.ReplaceAll(files, "\n-- ", "\n\n-- "), "\n-- ") {
		if name, text, ok := strings.Cut(part, "\n"); ok {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(strings.TrimSuffix(text, "\\\n")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return filepath.Join(dir, "redis.conf")
}

// compareWithServer reads path, and starts a server with arguments that should mean the same.
func compareWithServer(t *testing.T, build redistest.Build, files, path string, arguments ...string) {
	t.Helper()
	node, err := Read(path, Options{Product: productOf(build)})
	refused := err != nil || slices.ContainsFunc(node.Problems, func(p serverinfo.Problem) bool {
		// A version that the table lacks leaves unknown names in doubt.
		return p.Kind == serverinfo.ProblemFatal || p.Kind == serverinfo.ProblemUnknown
	})
	server, startErr := build.Launch(t, filepath.Dir(path), arguments...)
	if startErr == nil {
		defer server.Kill()
	}
	if refused != (startErr != nil) {
		t.Errorf("%q:\nRead: %v, %+v\nserver: %v", files, err, problemsOf(node), startErr)
	}
	if refused || startErr != nil {
		return
	}
	open := server.Client.Ping(context.Background()).Err() == nil
	i := slices.IndexFunc(node.Users, func(u serverinfo.User) bool { return u.Name == "default" })
	if i < 0 || node.Users[i].NoPass != open {
		t.Errorf("%q: the server is open: %v, but the users are %+v", files, open, node.Users)
	}
	client := server.Client
	if !open {
		client = redis.NewClient(&redis.Options{Addr: server.Addr, Password: "secret", Protocol: 2, DisableIdentity: true})
		defer client.Close()
	}
	values, err := client.ConfigGet(context.Background(), "*").Result()
	if err != nil {
		t.Fatalf("%q: %v", files, err)
	}
	want := serverinfo.Settings{}
	for name, value := range values {
		want.Set(name, serverinfo.Setting{Value: value})
	}
	for name, setting := range want {
		// The harness sets the first two; the server makes dir absolute, and fits maxclients to the file limit.
		ofThisRun := slices.Contains([]string{"port", "bind", "dir", "maxclients"}, name)
		if got, known := node.Settings[name]; name == "protected-mode" && node.Container != nil {
			if known {
				t.Errorf("%q: protected-mode is %q, though the image may change its default", files, got.Value)
			}
		} else if known && !ofThisRun && got.Value != setting.Value {
			t.Errorf("%q: %s is %q, and %q on the server", files, name, got.Value, setting.Value)
		} else if !known && releaseFor(node.Product).String() == node.Product.Series() {
			t.Errorf("%q: %s is missing", files, name)
		}
	}
}

func problemsOf(node *serverinfo.Node) []serverinfo.Problem {
	if node == nil {
		return nil
	}
	return node.Problems
}
