package lazydelete_test

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func TestProxyThatScattersKeysIsFoundOut(t *testing.T) {
	t.Parallel()
	for _, maxmemory := range []string{"0", "1"} {
		servers := []*redistest.Server{redistest.Start(t), redistest.Start(t)}
		proxy := redistest.StartShardingProxy(t, servers...)
		var large, small []string
		for i := range 10 {
			large, small = append(large, fmt.Sprint("large:", i)), append(small, fmt.Sprint("small:", i))
			fillKey(proxy.Owner(large[i]), large[i], "hash", 100)
			proxy.Owner(small[i]).Do("SET", small[i], 1)
		}
		elsewhere := redistest.Start(t)
		elsewhere.Do("MSET", "a", 1, "b", 2)
		o := newOperator(t, elsewhere.Addr)
		saved := o.withBackup(matching("*"))
		o.delete(saved)
		original := digests(servers...)
		for _, server := range servers {
			server.Do("CONFIG", "SET", "maxmemory", maxmemory)
		}

		o.address = proxy.Addr
		for _, request := range []Request{named(large...), o.withBackup(named(small...))} {
			_, err := o.try(o.plan(request))
			wantError(t, err, "test key", "past the proxy")
		}
		_, err := o.tryRestore(restore.Request{File: saved.Backup, AllowEvictions: true})
		wantError(t, err, "test key", "past the proxy")
		for name, digest := range original {
			same(t, name, digest, digests(servers...)[name])
		}
		same(t, "journals", 0, len(o.journals()))

		// Keys that need no renaming can go, though no script reaches them all.
		same(t, "deleted", 10, o.delete(named(small...)).Keys)
		for _, name := range small {
			same(t, name, any(int64(0)), proxy.Owner(name).Do("EXISTS", name).Val())
		}
	}
}

func TestSentinelFailoverInTheLastMoment(t *testing.T) {
	t.Parallel()
	for _, ignoreLag := range []bool{false, true} {
		t.Run(fmt.Sprint("ignoring lag ", ignoreLag), func(t *testing.T) {
			t.Parallel()
			group := redistest.Newest(t).StartSentinelGroup(t, 1)
			group.Primary.Do("MSET", "a", 1, "b", 2)
			group.Replica.AwaitSync(group.Primary)
			o := newOperator(t, group.URL)
			o.options.IgnoreLag = ignoreLag
			plan := o.plan(named("a", "b"))
			redistest.Eventually(t, "a failover starts", func() bool {
				return group.Sentinels[0].Client.Do(t.Context(), "SENTINEL", "FAILOVER", "mymaster").Err() == nil
			})
			redistest.Eventually(t, "the replica is promoted", func() bool { // which closes its clients' connections
				return strings.Contains(group.Replica.Client.Info(t.Context(), "replication").Val(), "role:master")
			})

			receipt, err := o.try(plan)
			if len(digests(group.Replica)) == 0 {
				o.must(err) // the sentinel already named the new primary
				return
			}
			wantError(t, err, "a failover may undo", "--resume")
			same(t, "resume flags and journals", [2]any{"--resume", 1}, [2]any{receipt.ResumeFlags, len(o.journals())})
			redistest.Eventually(t, "the failover ends", func() bool {
				return strings.Contains(fmt.Sprint(group.Sentinels[0].Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster").Val()), fmt.Sprint(group.Replica.Port))
			})
			o.options.IgnoreLag = true
			receipt = o.execute(o.resume(ResumeRequest{}))
			same(t, "left", []string{"a reappeared", "b reappeared"}, reasons(receipt.Left))
			same(t, "deleted", 0, receipt.Keys)
		})
	}
}

func TestReplicaThatLeavesMayBeThePrimaryNow(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	replica := server.StartReplica()
	proxy := redistest.StartProxy(t, server.Addr)
	server.Do("MSET", "a", 1, "b", 2)
	replica.AwaitSync(server)
	o := newOperator(t, proxy.Addr)
	plan := o.plan(named("a", "b"))
	proxy.On("UNLINK", 1, func() redistest.Fault {
		replica.Do("REPLICAOF", "NO", "ONE")
		redistest.Eventually(t, "the replica has left", func() bool { return server.InfoField("connected_slaves") == "0" })
		return redistest.Pass
	})
	_, err := o.try(plan)
	wantError(t, err, replica.Addr, "may be the primary now")
	o.address = replica.Addr
	same(t, "left", []string{"a reappeared", "b reappeared"}, reasons(o.execute(o.resume(ResumeRequest{})).Left))
}

func TestOnlyRealReplicasAreWaitedForAndNotWithoutEnd(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	fill(server, "", 200)
	// This is what redis-cli --replica sends. It never confirms anything.
	copier, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer copier.Close()
	_, _ = copier.Write([]byte("SYNC\r\n"))
	redistest.Eventually(t, "the copier is attached", func() bool { return strings.Contains(server.InfoField("slave0"), "state=online") })
	o := newOperator(t, server.Addr)
	o.options.RetryFor = time.Second
	same(t, "deleted", 1, o.delete(named("hash")).Keys)

	replica := server.StartReplica()
	replica.Signal(syscall.SIGSTOP)
	defer replica.Signal(syscall.SIGCONT)
	_, err = o.try(o.plan(named("set")))
	wantError(t, err, "replica that is behind", "--ignore-lag")
	o.options.IgnoreLag = true
	same(t, "deleted", 1, o.execute(o.resume(ResumeRequest{})).Keys)
}

func TestRestoreIsForTheServerThatItPlannedOn(t *testing.T) {
	t.Parallel()
	_, proxy, o := site(t)
	request := o.withBackup(named("hash"))
	o.delete(request)
	deployment, options := o.connect()
	plan, err := restore.NewPlan(t.Context(), deployment, restore.Request{File: request.Backup, Replace: true}, options)
	o.must(err)
	defer plan.Close()

	other := redistest.Start(t)
	other.Do("SET", "hash", "precious")
	proxy.SetTarget(other.Addr)
	_, err = plan.Execute(t.Context())
	wantError(t, err, "restarted or replaced", "nothing was written")
	same(t, "its key", any("precious"), other.Do("GET", "hash").Val())
}

// A colleague, who cannot see the run's connection, takes it for dead while it is held up.
func TestReceiptCountsNoKeyThatWasPutBack(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"a", "b"}, {"hash"}} {
		server, proxy, o := site(t)
		server.Do("MSET", "a", 1, "b", 2)
		original := digests(server)
		colleague := newOperator(t, asUser(server, "~*", "-client"))
		plan := o.plan(o.withBackup(named(names...)))
		freeing := map[int]string{2: "UNLINK", 1: "redisops-deleting"}[len(names)]
		proxy.On("GETRANGE", 1, func() redistest.Fault {
			proxy.On(freeing, 1, func() redistest.Fault {
				unsure := colleague.resume(ResumeRequest{Abandon: true})
				same(t, "without --run", [2]any{true, 1}, [2]any{unsure.Empty(), len(unsure.Gaps)})
				colleague.execute(colleague.resume(ResumeRequest{Abandon: true, Run: strings.TrimSuffix(o.journals()[0].Name(), ".journal")}))
				return redistest.Pass
			})
			return redistest.Pass
		})
		receipt := o.execute(plan)
		same(t, "deleted and left", [2]int64{0, int64(len(names))}, [2]int64{receipt.Keys, receipt.LeftCount})
		same(t, "keys", original, digests(server))
	}
}

func TestRestoreTellsItsOwnWorkFromNewValues(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.FillAwkwardValues()
		fill(server, "changed:", 700)
		server.Do("SET", "changed:string", "old")
		o := newOperator(t, server.Addr)
		request := o.withBackup(matching("*"))
		keys := o.delete(request).Keys
		o.restore(restore.Request{File: request.Backup})

		// Each keeps its length.
		server.Do("SET", "changed:string", "new")
		server.Do("HSET", "changed:hash", "m7", "new")
		server.Do("ZINCRBY", "changed:zset", 1, "m7")
		server.Do("RPOPLPUSH", "changed:list", "changed:list")
		server.Do("SREM", "changed:set", "m7")
		server.Do("SADD", "changed:set", "new")
		server.Do("XADD", "changed:stream", "MAXLEN", 700, "*", "f", "new")
		done := o.restore(restore.Request{File: request.Backup})
		same(t, "existing and restored", [2]int64{keys, 0}, [2]int64{done.Existing, done.Restored})
		same(t, "left", []string{
			"changed:hash exists", "changed:list exists", "changed:set exists", "changed:stream exists", "changed:string exists", "changed:zset exists",
		}, reasons(done.Left))
	})
}
