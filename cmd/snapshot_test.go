package cmd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// diskless has a server send snapshots from memory, and at once.
var diskless = []string{"--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0"}

func setDiskless(servers ...*redistest.Server) {
	for _, server := range servers {
		server.Do("CONFIG", "SET", "repl-diskless-sync", "yes")
		server.Do("CONFIG", "SET", "repl-diskless-sync-delay", "0")
	}
}

type snapshotReport struct {
	Complete bool
	Gaps     []string
	Total    struct{ Keys, Bytes int64 }
	Sources  []keyspace.Shard
}

func snapshotOf(t *testing.T, wantExit int, args ...string) (r snapshotReport) {
	t.Helper()
	dir := t.TempDir()
	runIn(t, dir, wantExit, append([]string{"memory", "--snapshot", "--output", "report.json"}, args...)...)
	text, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// lastGoodDump saves the server's dump, and returns a check that the folder still holds just that file.
func lastGoodDump(t *testing.T, server *redistest.Server) (untouched func()) {
	t.Helper()
	path := server.Save()
	describe := func() string {
		dumps, _ := filepath.Glob(filepath.Join(server.Dir, "*.rdb"))
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(dumps, info.Size(), info.ModTime())
	}
	before := describe()
	return func() {
		t.Helper()
		if after := describe(); after != before {
			t.Errorf("the server's dump was %s, and is %s", before, after)
		}
	}
}

func TestSnapshotOnEveryVerb(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server, dir := build.Start(t, append(diskless, "--hash-max-ziplist-entries", "600")...), t.TempDir()
		server.Do("SET", "old", 1)
		untouched := lastGoodDump(t, server)
		server.FillAwkwardValues()
		keys, before := server.Do("DBSIZE").Val(), redistest.ContentsOf(server)
		server.Do("CONFIG", "RESETSTAT")

		r := snapshotOf(t, 0, server.Addr)
		cost := r.Sources[0].Snapshot
		if !r.Complete || r.Total.Keys != keys || cost == nil || cost.Bytes == 0 || cost.MainThreadSeconds == nil {
			t.Fatalf("of %d keys: %+v, at a cost of %+v", keys, r, cost)
		}
		if want := float64(server.InfoNumber("latest_fork_usec")) / 1000; cost.ForkMS == nil || *cost.ForkMS != want {
			t.Errorf("the pause is %v, want %v ms", cost.ForkMS, want)
		}
		verbs := []string{"bigkeys", "keys", "lint", "audit", "check", "diff " + server.Addr}
		for _, verb := range verbs {
			printed := runIn(t, dir, 0, append(strings.Fields(verb), server.Addr, "--snapshot", "--fail-on", "never")...)
			wantParts(t, printed, "the fork paused it for")
		}
		wantParts(t, runIn(t, dir, 0, "export", server.Addr, "--snapshot", "--output", "all.resp"), "the fork paused it for")

		if syncs, want := server.InfoNumber("sync_full"), int64(len(verbs)+3); syncs != want {
			t.Errorf("%d snapshots were taken, want %d", syncs, want)
		}
		if server.InfoField("cmdstat_scan") != "" || server.InfoNumber("keyspace_hits") != 0 {
			t.Errorf("keys were read:\n%s", server.Do("INFO", "commandstats"))
		}
		if server.InfoNumber("connected_slaves") != 0 || server.InfoNumber("rdb_bgsave_in_progress") != 0 {
			t.Error("a replica or a child was left behind")
		}
		untouched()
		if left, _ := os.ReadDir(dir); len(left) != 1 {
			t.Errorf("our folder holds %v", left)
		}

		commands, err := os.ReadFile(filepath.Join(dir, "all.resp"))
		if err != nil {
			t.Fatal(err)
		}
		server.Do("FLUSHALL")
		server.Pipe(commands)
		before.Expect(nil, server)
	})
}

// A collection that has shrunk keeps its table, and the limits are the server's own.
func TestSnapshotSizesKeysAsTheServerHoldsThem(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, diskless...)
		server.Do("HSET", "shrunk", "long", strings.Repeat("x", 100), "short", 1)
		server.Do("HDEL", "shrunk", "long")
		server.Do("SET", "text", strings.Repeat("x", 1000))
		server.Do("COPY", "text", "elsewhere", "DB", 3)
		rows := runIn(t, t.TempDir(), 0, "keys", "redis://"+server.Addr+"/0", "--snapshot", "--format", "jsonl")
		wantParts(t, rows, `"encoding":"hashtable"`, fmt.Sprintf(`"bytes":%d,`, server.Do("MEMORY", "USAGE", "text").Val()))
		if strings.Contains(rows, "elsewhere") {
			t.Errorf("the URL's database was ignored:\n%s", rows)
		}
	})
}

func TestSnapshotOfAClusterComesFromReplicasOneAtATime(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 3, true)
		for i := range 300 {
			key := fmt.Sprint("shop:cart:", i)
			cluster.Owner(key).Do("SET", key, i)
		}
		cluster.AwaitSync()
		setDiskless(cluster.Nodes()...)
		for _, node := range cluster.Nodes() {
			node.Do("CONFIG", "RESETSTAT")
			node.Do("CONFIG", "SET", "rdb-key-save-delay", 2000)
			grantDocumented(t, node, "`--snapshot`", "A cluster")
		}
		seed := cluster.Primaries[0].Addr

		// One shard that is not safe keeps all from forking.
		cluster.Replicas[2].Do("CONFIG", "SET", "repl-diskless-sync", "no")
		wantParts(t, runIn(t, t.TempDir(), exitFailed, "memory", seed, "--snapshot"), cluster.Replicas[2].Addr+": no snapshot was taken")
		wantNoFork(t, cluster.Nodes()...)
		setDiskless(cluster.Replicas[2])

		run := startSnapshot(t, "memory", seed, "--format", "json")
		for run.isRunning() {
			// A child that is seen before and after another has lived beside it.
			hasChild := func(node *redistest.Server) bool { return node.InfoNumber("rdb_bgsave_in_progress") == 1 }
			if i := slices.IndexFunc(cluster.Replicas, hasChild); i >= 0 {
				if slices.ContainsFunc(cluster.Replicas[i+1:], hasChild) && hasChild(cluster.Replicas[i]) {
					t.Fatal("two shards of one host have a child at once")
				}
			}
		}
		var r snapshotReport
		if err := json.Unmarshal([]byte(run.wait(0)), &r); err != nil || r.Total.Keys != 300 || len(r.Sources) != 3 {
			t.Fatalf("%+v, %v", r, err)
		}
		for i, replica := range cluster.Replicas {
			if r.Sources[i].Name != replica.Addr || replica.InfoNumber("sync_full") != 1 {
				t.Errorf("shard %d came from %s, want %s", i, r.Sources[i].Name, replica.Addr)
			}
		}
		wantNoFork(t, cluster.Primaries...)
		runDocumented(t, t.TempDir(), "bigkeys --snapshot "+seed, cluster.Nodes()...)

		cluster.Primaries[0].Do("CLUSTER", "SETSLOT", 0, "MIGRATING", cluster.Primaries[1].Do("CLUSTER", "MYID").Val())
		cluster.Primaries[2].Kill()
		cluster.Replicas[2].Kill()
		r = snapshotOf(t, exitPartial, seed)
		wantParts(t, strings.Join(r.Gaps, "\n"), "Slots were moving", cluster.Primaries[2].Addr+": cannot connect")
	})
}

func TestSnapshotThroughABastionWithTLSAndAPasswordCommand(t *testing.T) {
	t.Parallel()
	server, authority := redistest.Start(t, diskless...), redistest.NewAuthority(t)
	secured := server.RestartWithTLS(authority, []string{"cache.test"})
	server.Do("SET", "key", 1)
	grantDocumented(t, server, "`--snapshot`")
	bastion := redistest.StartBastion(t, map[string]string{"cache.test:6380": secured})
	cert, key := authority.Issue("client")
	r := snapshotOf(t, 0, "rediss://cache.test:6380", "--proxy", bastion.URL, "--cacert", authority.File, "--cert", cert, "--key", key,
		"--user", "documented", "--password-command", "echo secret")
	if log := fmt.Sprint(server.Do("ACL", "LOG").Val()); r.Total.Keys != 1 || log != "[]" {
		t.Errorf("%+v, with the refusals %s", r, log)
	}
}
