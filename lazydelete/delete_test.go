package lazydelete_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func TestMethods(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fill(server, "spared:", 60)
		spared := digests(server)
		drains := []string{"hscan", "hdel", "sscan", "srem", "zscan", "zrem", "zremrangebyrank", "ltrim", "xack", "xtrim", "del"}
		for method, want := range map[Method][]string{
			Auto:   {"hscan", "hdel", "sscan", "srem", "zremrangebyrank", "ltrim", "xack", "xtrim"},
			Scan:   {"hscan", "hdel", "sscan", "srem", "zscan", "zrem", "ltrim", "xack", "xtrim"},
			Unlink: {"xack"},
		} {
			fill(server, "doomed:large:", 1500)
			fill(server, "doomed:small:", 3)
			server.Do("SET", "doomed:string", strings.Repeat("x", 100_000))
			server.Do("CONFIG", "RESETSTAT")
			request := matching("doomed:*")
			request.Method = method
			receipt := newOperator(t, server.Addr).delete(request)

			same(t, string(method), spared, digests(server))
			same(t, "commands", want, slices.DeleteFunc(slices.Clone(drains), func(command string) bool { return calls(server, command) == 0 }))
			same(t, "keys and elements", [2]int64{11, 5 * 1503}, [2]int64{receipt.Keys, *receipt.Elements})
			if *receipt.Bytes < 100_000 || receipt.LongestCommandMS <= 0 || receipt.LeftCount > 0 {
				t.Errorf("receipt %+v", receipt)
			}
		}
	})
}

func TestOnlyPlannedKeysGo(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	o := newOperator(t, server.Addr)
	server.Do("MSET", "doomed:a", 1, "doomed:b", 2)
	fillKey(server, "doomed:hash", "hash", 100)
	plan := o.plan(matching("doomed:*"))
	server.Do("DEL", "doomed:b")
	server.Do("MSET", "doomed:later", 1, "doomed:hash", "now a string")
	receipt := o.execute(plan)
	same(t, "keys", []string{"doomed:hash", "doomed:later"}, slices.Sorted(maps.Keys(digests(server))))
	same(t, "left", []string{"doomed:hash changed"}, reasons(receipt.Left))
	same(t, "deleted and gone", [2]int64{1, 1}, [2]int64{receipt.Keys, receipt.AlreadyGone})
}

func TestPlanEstimatesReplication(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	server.StartReplica()
	fill(server, "doomed:", 20_000)
	o := newOperator(t, server.Addr)
	plan := o.plan(named("doomed:hash", "doomed:set", "doomed:zset", "doomed:list"))
	offset := func() float64 { n, _ := strconv.ParseFloat(server.InfoField("master_repl_offset"), 64); return n }
	before := offset()
	o.execute(plan)
	if ratio := float64(*plan.Description.ReplicationBytes) / (offset() - before); ratio < 0.6 || ratio > 1.4 || *plan.Description.Replicas != 1 {
		t.Errorf("the estimate is %.2f of what was sent; %d replicas", ratio, *plan.Description.Replicas)
	}
}

func TestConcurrentWriterLosesNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	fillKey(server, "busy", "hash", 5000)
	server.Do("EXPIRE", "busy", 1000)
	written := make(chan string, 10_000)
	var write func() redistest.Fault
	write = func() redistest.Fault {
		field := fmt.Sprint("m", len(written)+1)
		if length := server.Client.HLen(t.Context(), "busy").Val(); length != int64(len(written)) {
			t.Errorf("a reader saw %d fields", length)
		}
		server.Client.HSet(t.Context(), "busy", field, "new")
		written <- field
		proxy.On("HDEL", 1, write)
		return redistest.Pass
	}
	proxy.On("HDEL", 1, write)
	newOperator(t, proxy.Addr).delete(named("busy"))

	if len(written) < 3 || server.Do("HLEN", "busy").Val() != int64(len(written)) || server.Do("TTL", "busy").Val() != int64(-1) || server.Do("DBSIZE").Val() != int64(1) {
		t.Errorf("%d fields were written; there are %v", len(written), server.Do("HGETALL", "busy").Val())
	}
}

func TestOutOfMemory(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		o := newOperator(t, server.Addr)
		for _, prefix := range []string{"plain:", "saved:", "members:", "unlink:"} {
			fill(server, prefix, 300)
			server.Do("SET", prefix+"string", 1)
		}
		server.Do("CONFIG", "SET", "maxmemory", 1)
		members, unlink := o.withBackup(matching("members:*")), matching("unlink:*")
		members.Members, unlink.Method = "m*", Unlink
		for _, request := range []Request{matching("plain:*"), o.withBackup(matching("saved:*")), members, unlink} {
			plan := o.plan(request)
			o.execute(plan)
			if notes := strings.Join(plan.Notes, "\n"); strings.Contains(notes, "refused") {
				t.Errorf("notes: %s", notes)
			}
		}
		same(t, "keys", []string{"members:list", "members:stream", "members:string"}, slices.Sorted(maps.Keys(digests(server))))
		_, err := o.tryRestore(restore.Request{File: members.Backup})
		wantError(t, err, "do not fit", "refuse writes")
		_, err = o.tryRestore(restore.Request{File: members.Backup, AllowEvictions: true})
		wantError(t, err, "OOM")
	})
}

// Freeing in the background is what spares the stall, and the server counts it.
func TestStreamsAreFreedInTheBackground(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for _, setting := range []struct{ address, maxmemory string }{{server.Addr, "0"}, {server.Addr, "1"}, {asUser(server, "~*", "-eval"), "0"}} {
			server.Do("CONFIG", "SET", "maxmemory", 0)
			fillKey(server, "stream", "stream", 100)
			server.Do("CONFIG", "SET", "maxmemory", setting.maxmemory)
			before := server.InfoField("lazyfreed_objects")
			request := named("stream")
			request.Method = Unlink
			newOperator(t, setting.address).delete(request)
			redistest.Eventually(t, "the stream is freed lazily", func() bool { return server.InfoField("lazyfreed_objects") != before })
		}
	})
}

func TestWithoutScriptsOrWithoutRenaming(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fill(server, "app:", 200)
		newOperator(t, asUser(server, "~app:*", "-eval", "-@dangerous")).delete(matching("app:*"))
		same(t, "without scripts", 0, len(digests(server)))

		fill(server, "app:", 2500)
		server.Do("SET", "app:small", 1)
		original := digests(server)
		names := append([]string{"app:small"}, slices.Sorted(maps.Keys(original))...)
		exact := []any{"~app:small", "~app:hash", "~app:set", "~app:zset", "~app:list", "~app:stream"}
		for _, rules := range [][]any{{"~*", "-renamenx"}, exact} {
			o := newOperator(t, asUser(server, rules...))
			receipt, err := o.try(o.plan(named(names...)))
			wantError(t, err, "RENAMENX", "--method unlink", "--in-place")
			if receipt != nil || len(o.journals()) > 0 {
				t.Errorf("receipt %+v, journals %v", receipt, o.journals())
			}
			same(t, "after the refusal", original, digests(server))
		}

		request := named(names...)
		request.InPlace = true
		receipt := newOperator(t, asUser(server, exact...)).delete(request)
		same(t, "in place", [2]int{0, 6}, [2]int{len(digests(server)), int(receipt.Keys)})
	})
}

func TestInPlaceMakesOnePass(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	fill(server, "", 3000)
	for name, write := range map[string][]any{"list": {"LTRIM", "RPUSH", "list", "new"}, "stream": {"XTRIM", "XADD", "stream", "*", "new", 1}} {
		proxy.On(write[0].(string), 2, func() redistest.Fault { server.Client.Do(t.Context(), write[1:]...); return redistest.Pass })
		request := named(name)
		request.InPlace = true
		same(t, "left", []string{name + " written"}, reasons(newOperator(t, proxy.Addr).delete(request).Left))
	}
	same(t, "lengths", [2]any{int64(1), int64(1)}, [2]any{server.Do("LLEN", "list").Val(), server.Do("XLEN", "stream").Val()})
}

func TestMembers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fill(server, "", 1000)
		server.Do("EXPIRE", "hash", 1000)
		request := matching("*")
		request.Members = "m*7"
		receipt := newOperator(t, server.Addr).delete(request)
		same(t, "keys and members", [2]int64{3, 300}, [2]int64{receipt.Keys, *receipt.Elements})
		for command, name := range map[string]string{"HLEN": "hash", "SCARD": "set", "ZCARD": "zset"} {
			same(t, name, any(int64(900)), server.Do(command, name).Val())
		}
		if server.Do("HEXISTS", "hash", "m17").Val() != int64(0) || server.Do("TTL", "hash").Val() == int64(-1) || calls(server, "renamenx") > 0 {
			t.Error("the hash was not changed in place")
		}
	})
}

func TestKeysOutsideTheACLAreReported(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("MSET", "app:a", 1, "app:b", 1, "other", 2)
	o := newOperator(t, asUser(server, "~app:*"))
	plan := o.plan(named("app:a", "other", "app:b"))
	same(t, "gaps", 1, len(plan.Gaps))
	asUser(server, "~app:a")
	same(t, "left", []string{"app:b " + string(LeftRefused)}, reasons(o.execute(plan).Left))
	same(t, "keys", []string{"app:b", "other"}, slices.Sorted(maps.Keys(digests(server))))
}

func TestDatabaseIsNeverGuessed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "a", 1)
	server.Do("MOVE", "a", 3)
	same(t, "the only one with keys", []int{3}, newOperator(t, server.Addr).plan(named("a")).Description.Databases)

	deployment, options := newOperator(t, strings.TrimSuffix(asUser(server, "~*", "-info"), "/0")).connect()
	_, err := NewPlan(t.Context(), deployment, named("a"), options)
	wantError(t, err, "INFO", "--db")
}

func TestProxyThatHangsUpOnRename(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	original := digests(server)
	var hangUp func() redistest.Fault
	hangUp = func() redistest.Fault { proxy.On("RENAMENX", 1, hangUp); return redistest.DropRequest }
	proxy.On("RENAMENX", 1, hangUp)
	_, err := o.try(o.plan(named("hash")))
	wantError(t, err, "--method unlink", "--in-place")
	same(t, "keys", original, digests(server))
}
