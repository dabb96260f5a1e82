package lazydelete_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

const day = 24 * time.Hour

func expiring(glob string, ttl time.Duration) Request {
	request := matching(glob)
	request.Limits, request.Expire = keyspace.DefaultLimits(), &Expiring{TTL: ttl, Jitter: DefaultJitter}
	return request
}

func ttlOf(server *redistest.Server, name string) time.Duration {
	ms, _ := server.Do("PTTL", name).Int64()
	return time.Duration(ms) * time.Millisecond
}

func TestExpireGivesSpreadTTLsOnlyToKeysWithoutOne(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for _, address := range []string{server.Addr, asUser(server, "~*", "-eval")} {
			server.Do("FLUSHALL")
			server.Do("DEBUG", "POPULATE", 500, "session")
			server.Do("SET", "session:timed", 1, "EX", 9_000_000)
			o := newOperator(t, address)
			plan := o.plan(expiring("session:*", day))
			server.Do("EXPIRE", "session:7", 100)
			server.Do("EXPIRE", "session:8", 9_000_000)
			receipt := o.execute(plan)
			same(t, "given and spared", [2]int64{498, 2}, [2]int64{receipt.Keys, receipt.Spared})

			quarters := map[int]int{}
			for i := 9; i < 500; i++ {
				quarters[int((ttlOf(server, fmt.Sprint("session:", i))+time.Minute-day)*4/(day/10+time.Minute))]++
			}
			if len(quarters) != 4 || min(quarters[0], quarters[1], quarters[2], quarters[3]) < 80 {
				t.Errorf("TTLs by quarter of the spread: %v", quarters)
			}
			if ttlOf(server, "session:7") > 100*time.Second || min(ttlOf(server, "session:8"), ttlOf(server, "session:timed")) < 100*day {
				t.Error("a TTL was changed")
			}
		}
	})
}

func TestShortenLengthensNothingAndRestoreUndoesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("DEBUG", "POPULATE", 200, "key")
		for name, ttl := range map[string]time.Duration{"key:1": time.Hour, "key:2": 100 * day, "key:3": 100 * day, "key:4": day + time.Hour} {
			server.Do("EXPIRE", name, int(ttl.Seconds()))
		}
		original := redistest.ContentsOf(server)
		o := newOperator(t, server.Addr)
		request := o.withBackup(expiring("*", day))
		request.Expire.Shorten = true
		plan := o.plan(request)
		server.Do("EXPIRE", "key:3", 500)
		receipt := o.execute(plan)
		same(t, "given and spared", [2]int64{197, 1}, [2]int64{receipt.Keys, receipt.Spared})
		if ttlOf(server, "key:1") > time.Hour || ttlOf(server, "key:3") > time.Hour || ttlOf(server, "key:2") > day+day/10 {
			t.Error("a TTL was lengthened, or not shortened")
		}

		server.Do("EXPIRE", "key:5", 500)
		server.Do("DEL", "key:6")
		done := o.restore(restore.Request{File: request.Backup})
		same(t, "undone, kept, gone", [3]int64{195, 2, 1}, [3]int64{done.TTLsUndone, done.TTLsKept, done.Gone})
		original.Expect(func(name string) bool { return name == "key:3" || name == "key:5" || name == "key:6" }, server)
		same(t, "the application's TTL stays", true, ttlOf(server, "key:5") > 0)
	})
}

func TestExpireRefusesASpikeAndNamesAJitterThatWorks(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("DEBUG", "POPULATE", 20_000, "session")
	o, request := newOperator(t, server.Addr), expiring("*", time.Hour)
	_, err := o.tryPlan(request)
	wantError(t, err, "20,000 keys would expire within 6m", "--jitter 19%")
	request.Expire.Jitter = 19
	planned := o.plan(request).Description.Expire
	same(t, "seconds and rate", [3]int{3600, 4284, 29}, [3]int{int(planned.LeastSeconds), int(planned.MostSeconds), int(planned.PeakPerSecond)})

	request = expiring("session:1??", time.Minute)
	request.Expire.Jitter = 0
	same(t, "a few keys are no spike", 100, o.plan(request).Description.Keys)
}

func TestExpireLeavesOutWhatWouldBlock(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--lazyfree-lazy-expire", "no", "--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru")
	fillKey(server, "large", "hash", 12_000)
	fillKey(server, "small", "hash", 6000)
	o := newOperator(t, server.Addr)
	plan := o.plan(expiring("*", day))
	same(t, "blocking, policy, gaps", [3]any{[]string{"large"}, "volatile-lru", 1},
		[3]any{plan.Description.Expire.Blocking, plan.Description.Expire.EvictingPolicy, len(plan.Gaps)})
	o.execute(plan)
	same(t, "with a TTL", [2]bool{false, true}, [2]bool{ttlOf(server, "large") > 0, ttlOf(server, "small") > 0})
	server.Do("CONFIG", "SET", "lazyfree-lazy-expire", "yes")
	same(t, "once it is freed lazily", 1, o.delete(expiring("*", day)).Keys)
}

func TestExpireKeepsWithinTheRoom(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		for i, policy := range []string{"noeviction", "allkeys-lru", "volatile-ttl"} {
			server := build.Start(t)
			const sessions = 30_000
			server.Do("DEBUG", "POPULATE", sessions, "session")
			o, request := newOperator(t, server.Addr), expiring("session:*", day)
			if i == 1 {
				request = o.withBackup(request)
			}
			server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
			server.Do("CONFIG", "SET", "maxmemory", 1)
			_, err := o.tryPlan(request)
			wantError(t, err, "a TTL takes memory", "Free 2.0 MiB first: ", "trim or delete a bigkey")

			full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, server)
			plan := o.plan(request)
			same(t, "the plan warns", true, strings.Contains(fmt.Sprint(plan.Notes), "room for only about"))
			receipt, err := o.try(plan)
			wantError(t, err, "no room is left", "free that with")
			full.Check(func(name string) bool { return strings.HasPrefix(name, "session:") })
			if receipt.Keys < 500 || receipt.Keys+receipt.Remaining != sessions {
				t.Errorf("receipt %+v", receipt)
			}

			full = redistest.MakeFull(t, redistest.Pressure{Policy: policy, Room: 2500 << 10}, server)
			same(t, "resumed", sessions, o.execute(o.resume(ResumeRequest{Verb: "expire"})).Keys)
			full.Check(func(name string) bool { return strings.HasPrefix(name, "session:") })
			same(t, "with a TTL", true, strings.Contains(server.InfoField("db0"), fmt.Sprint("expires=", sessions)))
		}
	})
}

// An expiry that was recorded before a long wait would cut the key's life short.
func TestExpiriesAreRecordedAgainAfterAWait(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	server.Do("DEBUG", "POPULATE", 100, "key")
	o := newOperator(t, proxy.Addr)
	plan := o.plan(o.withBackup(expiring("*", 4*time.Second)))
	proxy.On("PEXPIREAT", 2, func() redistest.Fault {
		time.Sleep(2500 * time.Millisecond)
		return redistest.DropRequest
	})
	same(t, "given", 100, o.execute(plan).Keys)
	fresh := 0
	for i := range 100 {
		if ttlOf(server, fmt.Sprint("key:", i)) > 2*time.Second {
			fresh++
		}
	}
	same(t, "keys of the later chunks with most of their TTL", 100-32, fresh)
}
