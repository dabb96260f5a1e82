package lazydelete_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

// carts are so many that their tombstones' longer names would not fit in a full server's room.
const carts = 12_000

// fillCarts writes strings and small hashes, half of them with a TTL, and orders beside them.
func fillCarts(server *redistest.Server, tag string, n int) {
	server.Do("EVAL", `local tag, text = ARGV[1], string.rep('x', 40)
for i = 1, tonumber(ARGV[2]) do
  local cart = 'cart:' .. tag .. i
  if i % 3 == 0 then redis.call('HSET', cart, 'item', i, 'note', text) else redis.call('SET', cart, text .. i) end
  if i % 2 == 0 then redis.call('PEXPIREAT', cart, 4000000000000 + i) end
  if i % 8 == 0 then redis.call('SET', 'order:' .. tag .. i, text, 'EX', 100000) end
end`, 1, "cart:"+tag, tag, n)
}

// fillLopsided writes keys whose last elements are far larger than their first.
func fillLopsided(server *redistest.Server, prefix string) {
	fill(server, prefix, 2000)
	server.Do("EVAL", `for i = 1, 12 do
  local large = string.rep(i .. 'x', 20000)
  redis.call('RPUSH', KEYS[1] .. 'list', large); redis.call('HSET', KEYS[1] .. 'hash', 'large' .. i, large)
  redis.call('XADD', KEYS[1] .. 'stream', '*', 'f', large)
end
redis.call('SET', KEYS[1] .. 'string', string.rep('x', 500000))`, 1, prefix)
}

func isPlanned(name string) bool { return !strings.HasPrefix(name, "order:") }

// deleteAndRestoreWhenFull deletes in every way, and then has the backups make the servers whole again.
func deleteAndRestoreWhenFull(t *testing.T, policy string, nodes ...*redistest.Server) {
	o := newOperator(t, nodes[0].Addr)
	members, saved, plain := o.withBackup(matching("members:*")), o.withBackup(matching("[bc]*")), matching("plain:*")
	members.Members, plain.Filter.Expires = "m*7", new(false)
	saved.Limits.Elements = 500
	original := redistest.ContentsOf(nodes...)

	for _, request := range []Request{members, saved, plain} {
		full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, nodes...)
		receipt := o.delete(request)
		for _, harm := range full.Harm() {
			t.Error(harm)
		}
		if receipt.Keys == 0 || receipt.LeftCount+receipt.AlreadyGone > 0 || *receipt.Evicted > 0 {
			t.Errorf("receipt %+v", receipt)
		}
	}
	original.Expect(isPlanned, nodes...)

	full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, nodes...)
	_, err := o.tryRestore(restore.Request{File: saved.Backup})
	wantError(t, err, "nothing was written", "needs about", "MiB, and has")
	full.Check(nil)

	full = redistest.MakeFull(t, redistest.Pressure{Policy: policy, Room: 7 << 20}, nodes...)
	o.restore(restore.Request{File: saved.Backup})
	o.restore(restore.Request{File: members.Backup})
	full.Check(isPlanned)
	original.Expect(func(name string) bool { return strings.HasPrefix(name, "plain:") }, nodes...)
}

func TestFullBusyServerIsNotHarmed(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		for _, policy := range redistest.Policies {
			t.Run(policy, func(t *testing.T) {
				server := build.Start(t)
				fillCarts(server, "", carts)
				fillLopsided(server, "big:")
				fillLopsided(server, "plain:")
				fill(server, "members:", 1000)
				deleteAndRestoreWhenFull(t, policy, server)
			})
		}
	})
}

func TestFullBusyClusterIsNotHarmed(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 2, false)
		for _, tag := range []string{"{a}", "{b}"} {
			owner := cluster.Owner(tag)
			fillCarts(owner, tag, carts/2)
			fillLopsided(owner, "big:"+tag)
			fill(owner, "plain:"+tag, 1000)
			fill(owner, "members:"+tag, 1000)
		}
		deleteAndRestoreWhenFull(t, "allkeys-lru", cluster.Primaries...)
	})
}

// From Redis 7.0 on, the first use of each command takes a part of the room.
func TestFullServerWithLatencyTracking(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("DEBUG", "POPULATE", carts, "cart", 40)
	server.Do("SET", "order:1", 1)
	server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	server.InfoNumber("used_memory")
	memory, _ := server.Do("INFO", "memory").Text()
	var used int64
	_, _ = fmt.Sscanf(memory, "# Memory\r\nused_memory:%d", &used)
	server.Do("CONFIG", "SET", "maxmemory", used+redistest.FullRoom)
	o := newOperator(t, server.Addr)
	receipt := o.delete(o.withBackup(matching("cart:*")))
	same(t, "deleted and evicted", [2]int64{carts, 0}, [2]int64{receipt.Keys, server.InfoNumber("evicted_keys")})
}

func TestBackupHidesFewKeysAndWaitsForNoReplicaMeanwhile(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	replica := server.StartReplica()
	proxy := redistest.StartProxy(t, server.Addr)
	fillCarts(server, "", carts)
	replica.AwaitSync(server)
	hidden := func() int { return len(server.Client.Keys(t.Context(), "cart:*:redisops-unsaved-*").Val()) }

	o := newOperator(t, proxy.Addr)
	o.options.MaxLoad = 5
	var hiddenAtFirst, hiddenWhileWaiting atomic.Int64
	hiddenWhileWaiting.Store(-1)
	o.options.Notify = func(string) {
		hiddenWhileWaiting.Store(int64(hidden()))
		replica.Signal(syscall.SIGCONT)
	}
	plan := o.plan(o.withBackup(matching("cart:*")))
	proxy.On("GETRANGE", 1, func() redistest.Fault {
		replica.Signal(syscall.SIGSTOP)
		proxy.On("UNLINK", 1, func() redistest.Fault {
			hiddenAtFirst.Store(int64(hidden()))
			time.Sleep(250 * time.Millisecond) // the next look at the replica falls due
			return redistest.Pass
		})
		return redistest.Pass
	})
	same(t, "deleted", carts, o.execute(plan).Keys)
	same(t, "hidden at the first freeing, and while waiting", [2]int64{32, 0}, [2]int64{hiddenAtFirst.Load(), hiddenWhileWaiting.Load()})
}

func TestBackupThatWasCutOffHoldsAllThatIsGone(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"resume", "abandon", "restore at once"} {
		t.Run(next, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			proxy := redistest.StartProxy(t, server.Addr)
			fillCarts(server, "", 500)
			fillKey(server, "large", "set", 500)
			original := redistest.ContentsOf(server)
			var names []string
			for i := range 500 {
				names = append(names, fmt.Sprint("cart:", i+1))
			}
			o := newOperator(t, proxy.Addr)
			request := o.withBackup(named(append(append(names[:300:300], "large"), names[300:]...)...))
			o.cutOff(request, server, proxy, "SSCAN")

			want := int64(300)
			switch next {
			case "resume":
				want = 501
				same(t, "deleted", want, o.execute(o.resume(ResumeRequest{})).Keys)
			case "abandon":
				same(t, "backups", []string{request.Backup}, o.execute(o.resume(ResumeRequest{Abandon: true})).Backups)
			}
			file, err := os.ReadFile(request.Backup)
			o.must(err)
			same(t, "the file has its end", next != "restore at once", bytes.Contains(file, []byte("\r\nend ")))
			same(t, "restored", want, o.restore(restore.Request{File: request.Backup}).Restored)
			o.execute(o.resume(ResumeRequest{Abandon: true}))
			original.Expect(nil, server)
		})
	}
}

func TestKeyThatVanishesWhileHiddenIsALoss(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	server.Do("PEXPIRE", "set", 400)
	vanish := func() redistest.Fault {
		server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-ttl")
		server.Do("CONFIG", "SET", "maxmemory", 1)
		redistest.Eventually(t, "the hash is evicted", func() bool { return server.InfoNumber("evicted_keys") == 1 })
		server.Do("CONFIG", "SET", "maxmemory", 0)
		return redistest.Pass
	}
	proxy.On("SSCAN", 1, func() redistest.Fault {
		time.Sleep(450 * time.Millisecond)
		proxy.On("HSCAN", 1, vanish)
		return redistest.Pass
	})
	plan := o.plan(o.withBackup(named("set", "hash", "zset")))
	receipt := o.execute(plan)
	same(t, "left", []string{"hash lost"}, reasons(receipt.Left))
	same(t, "deleted, expired, lost, evicted", [4]int64{1, 1, 1, 1}, [4]int64{receipt.Keys, receipt.AlreadyGone, receipt.Lost, *receipt.Evicted})
	same(t, "gaps", 1, len(plan.Gaps))
}

func TestRestoreStopsWhenRoomRunsOut(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	fillCarts(server, "", carts)
	original := redistest.ContentsOf(server)
	o := newOperator(t, proxy.Addr)
	request := o.withBackup(matching("cart:*"))
	o.delete(request)

	full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru", Room: 3 << 20}, server)
	deployment, options := o.connect()
	plan, err := restore.NewPlan(t.Context(), deployment, restore.Request{File: request.Backup}, options)
	o.must(err)
	defer plan.Close()
	server.Do("SETRANGE", "cart:newcomer", 5<<19-100, "x") // it takes 2.5 MiB of the room after the plan
	done, err := plan.Execute(t.Context())
	wantError(t, err, "no room is left", "run the restore again")
	full.Check(isPlanned)

	server.Do("DEL", "cart:newcomer")
	rest := o.restore(restore.Request{File: request.Backup})
	same(t, "there, and restored", [3]int64{done.Restored, 0, carts}, [3]int64{rest.Existing, rest.Differing, done.Restored + rest.Restored})
	original.Expect(nil, server)
}

func TestRestoreForeseesItsMemory(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		for name, write := range map[string]func(*redistest.Server){
			"small keys":  func(s *redistest.Server) { fillCarts(s, "", 30_000) },
			"collections": func(s *redistest.Server) { fill(s, "", 20_000) },
			"long strings": func(s *redistest.Server) {
				s.Do("EVAL", `for i = 1, 12 do redis.call('SET', i, string.rep('x', 300000)) end`, 0)
			},
		} {
			from, to := build.Start(t), build.Start(t, "--maxmemory", "1gb")
			write(from)
			o := newOperator(t, from.Addr)
			request := o.withBackup(matching("*"))
			request.Method = Unlink
			o.delete(request)
			o.address = to.Addr
			o.restore(restore.Request{File: request.Backup}) // what the commands take once is not the keys' memory
			to.Do("FLUSHALL", "SYNC")
			before := to.InfoNumber("used_memory")
			needed := o.restore(restore.Request{File: request.Backup}).Nodes[0].NeededBytes
			if ratio := float64(needed) / float64(to.InfoNumber("used_memory")-before); ratio < 0.85 || ratio > 1.4 {
				t.Errorf("%s: the plan needs %.2f of what they take", name, ratio)
			}
		}
	})
}

func TestAKeyThatAReplicaServesIsNotTakenForIdle(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "page", "text")
	server.Do("RESTORE", "page", 0, server.Do("DUMP", "page").Val(), "REPLACE", "IDLETIME", 5000)
	replica, o, request := server.StartReplica(), newOperator(t, server.Addr), matching("p*")
	request.Filter.Idle = time.Hour
	same(t, "keys, before any read", 1, o.plan(request).Description.Keys)

	replica.Do("GET", "page")
	if _, err := o.tryPlan(request); err == nil || !strings.Contains(err.Error(), replica.Addr+": this replica has served 1 read") {
		t.Errorf("got %v", err)
	}
	request.IgnoreReplicaReads = true
	same(t, "keys, with the flag", 1, o.plan(request).Description.Keys)
}

func TestPlanLeavesIdleTimesAlone(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory-policy", "allkeys-lru")
		fill(server, "small:", 5)
		fill(server, "large:", 12_000)
		server.Do("SETRANGE", "string", 50_000, "x")
		names := server.Client.Keys(t.Context(), "*").Val()
		for _, name := range names {
			server.Do("RESTORE", name, 0, server.Do("DUMP", name).Val(), "REPLACE", "IDLETIME", 5000)
		}
		o := newOperator(t, server.Addr)
		for _, request := range []Request{matching("*"), named(names...)} {
			request.Filter.MinBytes = 1
			same(t, "planned", int64(len(names)), o.plan(request).Description.Keys)
		}
		for _, name := range names {
			if idle, _ := server.Do("OBJECT", "IDLETIME", name).Int(); idle < 4000 {
				t.Errorf("%s has been idle for %d s", name, idle)
			}
		}
	})
}

func TestVectorSetIsDrained(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	if !server.Build.AtLeast(8, 0) {
		return // it has no such type
	}
	server.Do("EVAL", `for i = 1, 2000 do redis.call('VADD', KEYS[1], 'VALUES', 2, math.random(), math.random(), i, 'EF', 10) end`, 1, "vectors")
	request := named("vectors")
	request.Limits.CollectionBytes = 1000
	same(t, "deleted", 1, newOperator(t, server.Addr).delete(request).Keys)
	same(t, "removed one by one, and left", [2]any{2000, int64(0)}, [2]any{calls(server, "VREM"), server.Do("DBSIZE").Val()})
}

func TestHashStaysIfItsFieldTTLsCannotBeRead(t *testing.T) {
	t.Parallel()
	if !redistest.Newest(t).HasFieldExpiry() {
		return
	}
	server := redistest.Start(t, "--rename-command", "HPEXPIRETIME", "")
	server.Do("HSET", "timed", "a", 1, "b", 2)
	server.Do("HSET", "plain", "a", 1)
	server.Do("HEXPIRE", "timed", 1000, "FIELDS", 1, "a")
	o := newOperator(t, server.Addr)
	receipt := o.delete(o.withBackup(matching("*")))
	same(t, "left", []string{"timed not-saved"}, reasons(receipt.Left))
	same(t, "keys", []string{"timed"}, server.Client.Keys(t.Context(), "*").Val())
}
