package lazydelete_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	. "redisops/lazydelete"
)

// A condition chooses keys, and has a way to make a key fail it.
type condition struct {
	name   string
	filter func(*keyspace.Filter)
	ttl    bool
	leave  func(server *redistest.Server, key string)
}

var conditions = []condition{
	{"without a TTL", func(f *keyspace.Filter) { f.Expires = new(false) }, false, func(s *redistest.Server, key string) { s.Do("EXPIRE", key, 9999) }},
	{"with a TTL", func(f *keyspace.Filter) { f.Expires = new(true) }, true, func(s *redistest.Server, key string) { s.Do("PERSIST", key) }},
	{"of a type", func(f *keyspace.Filter) { f.Types = []keyspace.Type{keyspace.TypeHash, keyspace.TypeStream} }, false,
		func(s *redistest.Server, key string) { s.Do("SET", key, strings.Repeat("x", 500)) }},
	{"of a size", func(f *keyspace.Filter) { f.MinBytes = 300 }, false, func(s *redistest.Server, key string) {
		s.Do("DEL", key)
		s.Do("HSET", key, "m7", 1)
	}},
}

// ways are the ways in which a key is changed under its own name.
var ways = map[string]func(*operator, *Request){
	"auto":            func(*operator, *Request) {},
	"unlink":          func(_ *operator, r *Request) { r.Method = Unlink },
	"backup":          func(o *operator, r *Request) { *r = o.withBackup(*r) },
	"in place":        func(_ *operator, r *Request) { r.InPlace = true },
	"members":         func(_ *operator, r *Request) { r.Members = "m*" },
	"members, backup": func(o *operator, r *Request) { *r = o.withBackup(*r); r.Members = "m*" },
}

func TestKeyThatNoLongerFitsIsSpared(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for who, address := range map[string]string{"script": server.Addr, "transaction": asUser(server, "~*", "-eval", "-evalsha")} {
			for _, c := range conditions {
				for way, choose := range ways {
					server.Do("FLUSHALL")
					o, request := newOperator(t, address), matching("*")
					c.filter(&request.Filter)
					choose(o, &request)
					kinds := map[string]int{"hash:small": 45, "hash:large": 200, "stream:large": 100}
					if request.Members != "" {
						delete(kinds, "stream:large")
					}
					for _, fate := range []string{"doomed:", "spared:"} {
						for kind, length := range kinds {
							fillKey(server, fate+kind, kind[:strings.IndexByte(kind, ':')], length)
							if c.ttl {
								server.Do("EXPIRE", fate+kind, 9999)
							}
						}
					}
					plan := o.plan(request)
					for kind := range kinds {
						c.leave(server, "spared:"+kind)
					}
					want := digests(server)
					maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasPrefix(name, "doomed:") })
					receipt := o.execute(plan)

					what, n := fmt.Sprint(who, ", ", c.name, ", ", way), int64(len(kinds))
					same(t, what, want, digests(server))
					same(t, what+": deleted, spared, left, gaps", [4]int64{n, n, 0, 0},
						[4]int64{receipt.Keys, receipt.Spared, receipt.LeftCount, int64(len(plan.Gaps))})
				}
			}
		}
	})
}

// The application renews sessions as fast as it can, and notes those that were still there.
func TestRenewedSessionsSurvive(t *testing.T) {
	t.Parallel()
	const sessions = 4000
	for _, way := range []string{"script", "script and backup", "transaction", "transaction and backup", "cluster"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			if way == "cluster" {
				server = redistest.Newest(t).StartCluster(t, 1, false).Primaries[0]
			}
			server.Do("DEBUG", "POPULATE", sessions, "session")
			o, request := newOperator(t, server.Addr), matching("session:*")
			request.Filter.Expires = new(false)
			if strings.HasPrefix(way, "transaction") {
				o.address = asUser(server, "~*", "-eval", "-evalsha")
			}
			if strings.HasSuffix(way, "backup") {
				request = o.withBackup(request)
			}
			o.options.MaxLoad = 10
			plan := o.plan(request)

			var renewed []string
			renew := func(from, to int) {
				for i := from; i < to; i += 2 {
					if name := fmt.Sprint("session:", i); server.Client.Expire(t.Context(), name, 1e13).Val() {
						renewed = append(renewed, name)
					}
				}
			}
			renew(0, 100)
			var application sync.WaitGroup
			application.Go(func() { renew(100, sessions) })
			receipt := o.execute(plan)
			application.Wait()

			slices.Sort(renewed)
			same(t, "sessions", renewed, slices.Sorted(maps.Keys(digests(server))))
			same(t, "spared, deleted, left", [3]int64{int64(len(renewed)), sessions - int64(len(renewed)), 0},
				[3]int64{receipt.Spared, receipt.Keys, receipt.LeftCount})
		})
	}
}

func TestResumedRunTestsTheSelectionToo(t *testing.T) {
	t.Parallel()
	for _, backup := range []bool{false, true} {
		server, proxy, o := site(t)
		server.Do("MSET", "renewed", "old", "stale", "old")
		request := named("set", "zset", "renewed", "stale")
		request.Filter.Expires = new(false)
		if backup {
			request = o.withBackup(request)
		}
		o.interrupt(o.plan(request), proxy, "SREM", 1)
		server.Do("SET", "renewed", "a longer value", "EX", 9999)
		server.Do("EXPIRE", "zset", 9999)
		receipt := o.execute(o.resume(ResumeRequest{}))
		same(t, "deleted, spared, left", [3]int64{2, 2, 0}, [3]int64{receipt.Keys, receipt.Spared, receipt.LeftCount})
		same(t, "keys", []string{"hash", "list", "renewed", "stream", "zset"}, slices.Sorted(maps.Keys(digests(server))))
	}
}

func TestFilterThatCannotBeTestedAtomicallyIsRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("MSET", "a", 1, "b", 2)
	for _, denied := range []string{"-watch", "-multi", "-exec"} {
		o, request := newOperator(t, asUser(server, "~*", "-eval", denied)), matching("*")
		request.Filter.Expires = new(false)
		_, err := o.tryPlan(request)
		wantError(t, err, strings.ToUpper(denied[1:]), "Grant +eval")
	}
	same(t, "by name alone", 2, newOperator(t, asUser(server, "~*", "-eval", "-multi")).delete(matching("*")).Keys)
}

func TestKeyThatIsAlwaysBeingWrittenIsListed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	server.Do("MSET", "counter", 1, "a", 1, "b", 2)
	o, request := newOperator(t, strings.Replace(asUser(server, "~*", "-eval"), server.Addr, proxy.Addr, 1)), matching("*")
	request.Filter.Expires = new(false)
	plan := o.plan(request)
	var write func() redistest.Fault
	write = func() redistest.Fault {
		server.Client.Incr(t.Context(), "counter")
		proxy.On("MULTI", 1, write)
		return redistest.Pass
	}
	proxy.On("MULTI", 1, write)
	same(t, "left", []string{"counter busy"}, reasons(o.execute(plan).Left))
	same(t, "keys", []string{"counter"}, slices.Sorted(maps.Keys(digests(server))))
}

func TestListFromElsewhere(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("MSET", "a", 1, "b", 2, "c", 3)
	request := named()
	request.Names = func(take func(keylist.Row) error) (err error) {
		for _, row := range []keylist.Row{
			{Name: []byte("a"), Type: keyspace.TypeString, Source: server.Addr},
			{Name: []byte("b"), Type: keyspace.TypeHash, Source: "staging.rdb"},
			{Name: []byte("c")},
		} {
			err = take(row)
		}
		return err
	}
	o := newOperator(t, server.Addr)
	plan := o.plan(request)
	same(t, "sources", []string{"staging.rdb"}, plan.Description.ListedFrom)
	same(t, "notes", []string{"Left out 1 key whose type is not the one in the list: b"}, plan.Notes)
	o.execute(plan)
	same(t, "keys", []string{"b"}, slices.Sorted(maps.Keys(digests(server))))
}

func TestQueuesAreRefusedUnlessMeant(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("HSET", "bull:emails:7", "data", "{}")
	server.Do("RPUSH", "queue:default", "{}")
	server.Do("HSET", "schedule", "monday", "not Sidekiq's")
	o := newOperator(t, server.Addr)
	for _, request := range []Request{matching("*"), named("bull:emails:7", "queue:default")} {
		_, err := o.tryPlan(request)
		wantError(t, err, "1 key of BullMQ", "1 key of Sidekiq", "--queues")
	}
	server.Do("HSET", "shop:mail:7", "data", "{}")
	server.Do("RPUSH", "shop:video", "{}")
	same(t, "by their names alone", 2, o.plan(matching("shop:*")).Description.Keys)
	server.Do("HSET", "shop:mail:meta", "opts.maxLenEvents", 10_000)
	server.Do("SET", "shop:mail:id", 7)
	server.Do("SADD", "_kombu.binding.shop:video", "video")
	_, err := o.tryPlan(named("shop:mail:7", "shop:video"))
	wantError(t, err, "1 key of BullMQ, such as shop:mail:7", "1 key of Celery, such as shop:video")
	server.Do("DEL", "shop:mail:7", "shop:video", "shop:mail:meta", "shop:mail:id", "_kombu.binding.shop:video")

	outright, allowed := named("queue:default"), matching("*")
	outright.Outright, allowed.Queues = true, true
	same(t, "label", "Sidekiq", o.plan(outright).Description.Largest[0].Queue)
	same(t, "kinds of queue", 2, len(o.plan(allowed).Description.Queues))
	same(t, "a name alone makes no queue", 1, o.delete(matching("schedule")).Keys)
}

func TestKeyThatWasUsedSinceThePlanIsSpared(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for _, address := range []string{server.Addr, asUser(server, "~*", "-eval")} {
			server.Do("FLUSHALL")
			for _, fate := range []string{"cold:", "used:", "warm:"} {
				fillKey(server, fate+"hash", "hash", 200)
				server.Do("SET", fate+"string", "text")
			}
			for _, name := range []string{"cold:hash", "cold:string", "used:hash", "used:string"} {
				server.Do("RESTORE", name, 0, server.Do("DUMP", name).Val(), "REPLACE", "IDLETIME", 5000)
			}
			o := newOperator(t, address)
			request := o.withBackup(matching("*"))
			request.Filter.Idle = time.Hour
			plan := o.plan(request)
			server.Do("HGET", "used:hash", "m1")
			server.Do("GET", "used:string")
			receipt := o.execute(plan)
			same(t, "deleted and spared", [2]int64{2, 2}, [2]int64{receipt.Keys, receipt.Spared})
			same(t, "keys", []string{"used:hash", "used:string", "warm:hash", "warm:string"}, slices.Sorted(maps.Keys(digests(server))))
		}
	})
}
