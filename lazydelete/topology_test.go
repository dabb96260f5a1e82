package lazydelete_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func TestReplicaIsRefusedAndLagIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	replica := server.StartReplica("--replica-read-only", "no")
	fillKey(server, "hash", "hash", 2000)
	replica.AwaitSync(server)
	deployment, options := newOperator(t, replica.Addr).connect()
	_, err := NewPlan(t.Context(), deployment, named("hash"), options)
	wantError(t, err, "is a replica")

	o := newOperator(t, server.Addr)
	waited := false
	o.options.Notify = func(message string) {
		waited = strings.Contains(message, "replicas") && calls(server, "hdel") == 0
		replica.Signal(syscall.SIGCONT)
	}
	plan := o.plan(named("hash"))
	replica.Signal(syscall.SIGSTOP)
	o.execute(plan)
	replica.AwaitSync(server)
	if !waited || len(digests(server, replica)) > 0 {
		t.Errorf("waited: %v; keys: %v", waited, digests(server, replica))
	}
}

// The replica is promoted at a moment when it has heard of the first rename only.
func TestFailoverLosesWrites(t *testing.T) {
	t.Parallel()
	for _, resumed := range []bool{false, true} {
		t.Run(fmt.Sprint("resumed ", resumed), func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
			replica := server.StartReplica()
			proxy := redistest.StartProxy(t, server.Addr)
			fill(server, "", 500)
			server.Do("MSET", "small", 1, "last", 2)
			want := digests(server)
			delete(want, "hash")
			delete(want, "list")
			delete(want, "last")

			o := newOperator(t, proxy.Addr)
			if resumed {
				o.options.RetryFor = 0
			}
			plan := o.plan(named("hash", "small", "set", "list", "last"))
			proxy.On("HDEL", 1, func() redistest.Fault {
				replica.AwaitSync(server)
				replica.Do("REPLICAOF", "NO", "ONE")
				proxy.On("SREM", 1, func() redistest.Fault {
					if server.Kill(); !resumed {
						proxy.SetTarget(replica.Addr)
					}
					return redistest.DropRequest
				})
				return redistest.Pass
			})
			receipt, err := o.try(plan)
			if resumed && errors.Is(err, conn.ErrUnavailable) {
				o.address = replica.Addr
				receipt, err = o.try(o.resume(ResumeRequest{}))
			}
			o.must(err)
			same(t, "keys", want, digests(replica))
			same(t, "left", []string{"set reappeared", "small reappeared"}, reasons(receipt.Left))
			same(t, "deleted", 3, receipt.Keys)
		})
	}
}

func TestAnotherServerAtTheAddressIsLeftAlone(t *testing.T) {
	t.Parallel()
	first, second := redistest.Start(t), redistest.Start(t)
	proxy := redistest.StartProxy(t, first.Addr)
	fill(first, "", 500)
	fill(second, "", 500)
	original := digests(second)
	o := newOperator(t, proxy.Addr)
	plan := o.plan(named("hash", "set"))
	proxy.On("HDEL", 1, func() redistest.Fault { proxy.SetTarget(second.Addr); return redistest.DropRequest })
	_, err := o.try(plan)
	wantError(t, err, "restarted or replaced", "--run "+strings.TrimSuffix(o.journals()[0].Name(), ".journal"))

	plan = o.resume(ResumeRequest{})
	same(t, "gaps", 1, len(plan.Gaps))
	o.execute(plan)
	same(t, "the other server", original, digests(second))

	// A restart looks the same, but the run's own tombstone shows that the data is.
	first.Save()
	first.Restart()
	proxy.SetTarget(first.Addr)
	same(t, "deleted", 2, o.execute(o.resume(ResumeRequest{})).Keys)
	same(t, "keys", 3, len(digests(first)))
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 1)
	fill(group.Primary, "", 500)
	group.Replica.AwaitSync(group.Primary)
	o := newOperator(t, group.URL)
	o.options.IgnoreLag = true
	plan := o.plan(named("hash", "set"))
	redistest.Eventually(t, "a failover starts", func() bool {
		return group.Sentinels[0].Client.Do(t.Context(), "SENTINEL", "FAILOVER", "mymaster").Err() == nil
	})
	redistest.Eventually(t, "the sentinel names the replica", func() bool {
		return strings.Contains(fmt.Sprint(group.Sentinels[0].Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster").Val()), fmt.Sprint(group.Replica.Port))
	})
	same(t, "deleted", 2, o.execute(plan).Keys)
	same(t, "keys", 3, len(digests(group.Replica)))
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, false)
	nodes := cluster.Primaries
	o := newOperator(t, nodes[0].Addr)

	var names []string
	for _, odd := range []string{"", "{", "}", "{}", "{}{a}", "{a}", "a{b", "}{", "{{a}}", "\xff\x00{\n", "{\xfe}", "a b"} {
		for _, kind := range []string{"hash", "stream", "string"} {
			name := odd + strings.TrimPrefix(kind, "hash")
			if names = append(names, name); kind == "string" {
				cluster.Owner(name).Do("SET", name, 1)
			} else {
				fillKey(cluster.Owner(name), name, kind, 100)
			}
		}
	}
	cluster.Owner("spared").Do("SET", "spared", 1)
	original := digests(nodes...)
	spared := map[string]string{"spared": original["spared"]}

	request := o.withBackup(named(names...))
	o.delete(request)
	same(t, "after the backup", spared, digests(nodes...))
	o.restore(restore.Request{File: request.Backup})
	same(t, "restored", original, digests(nodes...))
	everything := matching("*")
	everything.Filter.Name = func(name []byte) bool { return string(name) != "spared" }
	same(t, "deleted", int64(len(names)), o.delete(everything).Keys)
	same(t, "after the scan", spared, digests(nodes...))

	// A slot starts to move between plan and execution, and takes its time.
	from := cluster.Owner("{moving}")
	to := nodes[0]
	if to == from {
		to = nodes[1]
	}
	fill(from, "{moving}", 500)
	from.Do("MSET", "{moving}a", 1, "{moving}b", 2)
	o.options.RetryFor = 20 * time.Millisecond
	small, large := o.plan(named("{moving}a", "{moving}b")), o.plan(named("{moving}hash", "{moving}set"))
	slot, fromID, toID := keyspace.Slot([]byte("{moving}")), from.Do("CLUSTER", "MYID").Val(), to.Do("CLUSTER", "MYID").Val()
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	migrate := func(name string) { from.Do("MIGRATE", "127.0.0.1", to.Port, name, 0, 60_000) }
	migrate("{moving}a")
	same(t, "deleted on both nodes", 2, o.execute(small).Keys)
	_, err := o.try(large)
	wantError(t, err, "TRYAGAIN")

	// The move ends. The new node also has a tombstone whose journal is elsewhere.
	orphan := string(keyspace.Tombstone{Key: []byte("{moving}old"), Run: "0123456789", State: keyspace.Deleting}.AppendName(nil))
	for name := range maps.Keys(digests(from)) {
		if strings.HasPrefix(name, "{moving}") {
			migrate(name)
		}
	}
	for _, node := range []*redistest.Server{to, from} {
		node.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
	}
	fillKey(to, orphan, "hash", 500)
	o.options.RetryFor, o.address = conn.DefaultRetryFor, to.Addr
	receipt := o.execute(o.resume(ResumeRequest{}))
	same(t, "resumed", [2]int64{3, 0}, [2]int64{receipt.Keys, receipt.LeftCount})
	same(t, "keys", 4, len(digests(nodes...)))
}

func TestTombstoneMovesWhileItIsDrained(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 2, false)
	from, to := cluster.Primaries[0], cluster.Primaries[1]
	if cluster.Owner("hash") != from {
		from, to = to, from
	}
	fillKey(from, "hash", "hash", 20_000)
	o := newOperator(t, from.Addr)
	o.options.MaxLoad = 1
	plan := o.plan(named("hash"))
	finished := make(chan error, 1)
	go func() { _, err := o.try(plan); finished <- err }()

	redistest.Eventually(t, "the drain begins", func() bool { return calls(from, "hdel") > 0 })
	slot := keyspace.Slot([]byte("hash"))
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do("CLUSTER", "MYID").Val())
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do("CLUSTER", "MYID").Val())
	names, _ := from.Do("KEYS", "*").StringSlice()
	for _, name := range names {
		from.Do("MIGRATE", "127.0.0.1", to.Port, name, 0, 60_000)
	}
	o.must(<-finished)
	same(t, "keys", 0, len(digests(from, to)))
	if len(names) > 0 && calls(to, "asking") == 0 {
		t.Error("ASK was not followed")
	}
}

func TestClusterFailoverDuringDrain(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 1, true)
	primary, replica := cluster.Primaries[0], cluster.Replicas[0]
	fill(primary, "", 5000)
	cluster.AwaitSync()
	o := newOperator(t, primary.Addr)
	o.options.MaxLoad = 1
	plan := o.plan(named("hash", "zset"))
	finished := make(chan error, 1)
	go func() { _, err := o.try(plan); finished <- err }()

	redistest.Eventually(t, "the drain begins", func() bool { return calls(primary, "hdel") > 0 })
	primary.Kill()
	replica.Do("CLUSTER", "FAILOVER", "TAKEOVER")
	o.must(<-finished)
	same(t, "keys", []string{"list", "set", "stream"}, slices.Sorted(maps.Keys(digests(replica))))
}
