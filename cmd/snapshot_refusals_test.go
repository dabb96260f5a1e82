package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"redisops/internal/conn"
	"redisops/internal/redistest"
)

func wantNoFork(t *testing.T, servers ...*redistest.Server) {
	t.Helper()
	for _, server := range servers {
		if server.InfoNumber("sync_full") != 0 || server.InfoNumber("total_forks") != 0 {
			t.Errorf("%s was asked for a snapshot", server.Addr)
		}
	}
}

// wantRefusal requires exit 2 with the reason and the alternative, and that the server was not asked.
func wantRefusal(t *testing.T, server *redistest.Server, reason string, args ...string) {
	t.Helper()
	server.Do("CONFIG", "RESETSTAT")
	printed := runIn(t, t.TempDir(), exitFailed, append(args, "--snapshot")...)
	wantParts(t, printed, "no snapshot was taken, because ", reason, "leave out --snapshot to scan")
	wantNoFork(t, server)
}

func TestSnapshotSparesTheLastGoodDump(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--repl-diskless-sync", "no", "--repl-diskless-sync-delay", "0")
		server.Do("SET", "precious", 1)
		untouched := lastGoodDump(t, server)
		server.Do("FLUSHDB")
		for _, verb := range []string{"memory", "check", "audit", "export"} {
			wantRefusal(t, server, "`CONFIG SET repl-diskless-sync yes`", verb, server.Addr)
		}
		server.Do("CONFIG", "SET", "repl-diskless-sync", "yes")

		// Whatever cannot be checked is refused. Without REPLCONF the server would go by its disk.
		for command, reason := range map[string]string{"info": "+info", "config": "+config|get", "pubsub": "+pubsub|numsub",
			"replconf": "may not run REPLCONF", "sync": "may not run SYNC"} {
			server.Do("ACL", "SETUSER", "limited", "reset", "on", "nopass", "~*", "+@all", "-"+command)
			wantRefusal(t, server, reason, "memory", server.Addr, "--user", "limited")
		}

		// A save to this folder would fail, and the server would then refuse writes.
		server.Do("CONFIG", "SET", "save", "3600 1")
		if err := os.Rename(filepath.Join(server.Dir, "dump.rdb"), filepath.Join(server.Dir, "aside")); err != nil {
			t.Fatal(err)
		}
		if err := os.Mkdir(filepath.Join(server.Dir, "dump.rdb"), 0o700); err != nil {
			t.Fatal(err)
		}
		snapshotOf(t, 0, server.Addr)
		server.Do("SET", "still", "writable")
		if err := errors.Join(os.Remove(filepath.Join(server.Dir, "dump.rdb")),
			os.Rename(filepath.Join(server.Dir, "aside"), filepath.Join(server.Dir, "dump.rdb"))); err != nil {
			t.Fatal(err)
		}
		untouched()
	})
}

func TestSnapshotDoesNotJoinOtherWork(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		busy := build.Start(t, append(diskless, "--rdb-key-save-delay", "1000000")...)
		busy.Do("DEBUG", "POPULATE", 100)
		busy.Do("CONFIG", "SET", "appendonly", "yes")
		wantRefusal(t, busy, "rewriting its append-only file", "memory", busy.Addr)
		busy.Do("CONFIG", "SET", "appendonly", "no") // ends the child
		redistest.Eventually(t, "a save has begun", func() bool { return busy.Client.BgSave(t.Context()).Err() == nil })
		wantRefusal(t, busy, "saving a dump", "memory", busy.Addr)
		busy.Do("FLUSHALL") // likewise

		server := build.Start(t, "--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "1000")
		replica := build.Start(t, append(diskless, "--replicaof", "127.0.0.1", fmt.Sprint(server.Port))...)
		// From Redis 8.0 a replica is listed before it asks for its copy, on a second connection.
		redistest.Eventually(t, "the replica waits", func() bool { return server.InfoNumber("sync_full") == 1 })
		wantRefusal(t, server, "sending a full copy to the replica "+replica.Addr, "memory", server.Addr)
		wantRefusal(t, replica, "lost its primary", "memory", replica.Addr)
	})
}

func TestSnapshotLeavesNoGhostInSentinel(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		group := build.StartSentinelGroup(t, 1)
		setDiskless(group.Primary, group.Replica)
		group.Primary.Do("SET", "key", 1)
		group.Replica.AwaitSync(group.Primary)
		redistest.Eventually(t, "Sentinel listens", func() bool {
			return group.Primary.Client.PubSubNumSub(t.Context(), "__sentinel__:hello").Val()["__sentinel__:hello"] > 0
		})
		wantRefusal(t, group.Primary, "Sentinel watches this primary", "memory", group.Primary.Addr, "--single-node")
		for _, source := range []string{group.URL, group.Primary.Addr} {
			if r := snapshotOf(t, 0, source); r.Total.Keys != 1 || r.Sources[0].Name != group.Replica.Addr {
				t.Errorf("%s: %+v", source, r)
			}
		}

		// Sentinel reads the replica's INFO while we are listed there, once it has to connect again.
		group.Replica.Do("CONFIG", "SET", "repl-diskless-sync-delay", 1000)
		run := startSnapshot(t, "memory", group.URL)
		redistest.Eventually(t, "we are listed", func() bool { return group.Replica.InfoNumber("connected_slaves") == 1 })
		awaitSentinelsLook(t, group)
		run.interrupt()
		if replicas, _ := group.Sentinels[0].Do("SENTINEL", "REPLICAS", "mymaster").Slice(); len(replicas) != 1 {
			t.Errorf("Sentinel lists %v", replicas)
		}

		group.Replica.Kill()
		redistest.Eventually(t, "the replica has gone", func() bool { return group.Primary.InfoNumber("connected_slaves") == 0 })
		wantRefusal(t, group.Primary, "Sentinel watches this primary", "memory", group.Primary.Addr)
		wantRefusal(t, group.Primary, "replica", "memory", group.URL)
	})
}

// awaitSentinelsLook waits until Sentinel has read the replica's INFO once more. It does so at once on a new connection.
func awaitSentinelsLook(t *testing.T, group *redistest.SentinelGroup) {
	t.Helper()
	start := time.Now()
	for line := range strings.Lines(group.Replica.Client.ClientList(t.Context()).Val()) {
		if id, _, _ := strings.Cut(strings.TrimPrefix(line, "id="), " "); strings.Contains(line, "name=sentinel-") {
			group.Replica.Do("CLIENT", "KILL", "ID", id)
		}
	}
	redistest.Eventually(t, "Sentinel has looked", func() bool {
		replicas, _ := group.Sentinels[0].Do("SENTINEL", "REPLICAS", "mymaster").Slice()
		age, _ := strconv.ParseInt(conn.FieldsOf(replicas[0]).Text("info-refresh"), 10, 64)
		return age+50 < time.Since(start).Milliseconds()
	})
}

func TestSnapshotEvictsNothing(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, append(diskless, "--repl-backlog-size", "256kb")...)
		server.Do("DEBUG", "POPULATE", 5000)
		for policy, harm := range map[string]string{"allkeys-lru": "would evict keys", "noeviction": "would refuse writes"} {
			full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, server)
			wantParts(t, runIn(t, t.TempDir(), exitFailed, "check", server.Addr, "--snapshot"), "replication backlog", harm)
			full.Check(nil)
			wantNoFork(t, server)
		}

		// With just the room that is asked for, the backlog fills and still nothing is evicted.
		full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru", Room: 1_000_000}, server)
		snapshotOf(t, 0, server.Addr)
		redistest.Eventually(t, "the backlog is full", func() bool {
			server.Do("SET", redistest.WriterPrefix+"filler", strings.Repeat("x", 10_000))
			return server.InfoNumber("repl_backlog_histlen") >= 256<<10
		})
		full.Check(nil)

		// A full primary is spared by its replica.
		replica := server.StartReplica(diskless...)
		full = redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru"}, server)
		replica.Do("CONFIG", "SET", "maxmemory", 1<<20)
		if r := snapshotOf(t, 0, server.Addr); r.Sources[0].Name != replica.Addr || r.Total.Keys < 5000 {
			t.Errorf("%+v", r)
		}
		full.Check(nil)
	})
}

func TestSnapshotNeedsRAMForTheFork(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, diskless...)
	resident := server.InfoNumber("used_memory_rss")
	wantRefusal(t, server, "memory is short", "memory", server.Addr, "--ram", fmt.Sprint(resident*5/4))
	wantRefusal(t, server, "memory is short", "check", server.Addr, "--ram", fmt.Sprint(resident*5/4))

	proxy := redistest.StartProxy(t, server.Addr)
	pretend := func(field string, value int64) { // in as many bytes, since the reply's length has gone before
		told := field + ":" + server.InfoField(field)
		instead := field + ":" + fmt.Sprintf("%0*d", len(told)-len(field)-1, value)
		proxy.RewriteReplies(func(reply []byte) []byte { return bytes.ReplaceAll(reply, []byte(told), []byte(instead)) })
	}
	pretend("total_system_memory", resident*5/4)
	wantRefusal(t, server, "memory is short", "memory", proxy.Addr)
	pretend("total_system_memory", 0)
	wantRefusal(t, server, "--ram", "memory", proxy.Addr)
	pretend("process_id", 1)
	wantRefusal(t, server, "runs in a container", "memory", proxy.Addr)
	snapshotOf(t, 0, proxy.Addr, "--ram", "1gb")
}

func TestSnapshotNeverFallsBackToThePrimary(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, append(diskless, "--maxmemory-policy", "allkeys-lru")...)
	wantRefusal(t, server, "no connected replica", "memory", server.Addr, "--replica")
	replica := server.StartReplica("--maxmemory-policy", "allkeys-lru")
	setDiskless(replica)
	wantRefusal(t, replica, "does not see the primary's reads", "keys", server.Addr, "--idle", "1d")
	replica.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	wantRefusal(t, replica, "--idle needs idle times", "keys", replica.Addr, "--idle", "1d")

	replica.Do("CONFIG", "SET", "repl-diskless-sync", "no")
	wantRefusal(t, server, replica.Addr+": no snapshot", "memory", server.Addr)
	replica.Do("CONFIG", "SET", "requirepass", "other")
	wantRefusal(t, server, "add --single-node", "memory", server.Addr)
	snapshotOf(t, 0, server.Addr, "--single-node")
}
