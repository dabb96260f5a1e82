package lazydelete_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func keeping(n int64, end End, names ...string) Request {
	request := named(names...)
	request.Outright, request.Trim = true, &Trimming{Keep: &n, End: end}
	return request
}

func olderThan(age time.Duration, names ...string) Request {
	request := named(names...)
	request.Outright, request.Trim = true, &Trimming{OlderThan: age}
	return request
}

// numbers returns the i of the elements that fillKey wrote, in the key's order.
func numbers(server *redistest.Server, name string) (found []int) {
	ctx := context.Background()
	var elements []string
	switch server.Client.Type(ctx, name).Val() {
	case "list":
		elements = server.Client.LRange(ctx, name, 0, -1).Val()
	case "zset":
		elements = server.Client.ZRange(ctx, name, 0, -1).Val()
	case "stream":
		for _, entry := range server.Client.XRange(ctx, name, "-", "+").Val() {
			elements = append(elements, fmt.Sprint(entry.Values["f"]))
		}
	}
	for _, element := range elements {
		i, _ := strconv.Atoi(strings.TrimPrefix(element, "m"))
		found = append(found, i)
	}
	return found
}

func upTo(first, last int) (all []int) {
	for i := first; i <= last; i++ {
		all = append(all, i)
	}
	return all
}

func TestTrimByCountAndBack(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		rapid.Check(t, func(draw *rapid.T) {
			kind := rapid.SampledFrom([]string{"list", "zset", "stream"}).Draw(draw, "kind")
			length, keep := rapid.IntRange(1, 700).Draw(draw, "length"), rapid.IntRange(1, 400).Draw(draw, "keep")
			end, kept, cut := Left, upTo(max(1, length-keep+1), length), upTo(1, length-keep)
			if kind != "stream" && rapid.Bool().Draw(draw, "right") {
				end, kept = Right, upTo(1, min(keep, length))
			}
			server.Do("FLUSHALL")
			fillKey(server, "key", kind, length)
			o, request := newOperator(t, server.Addr), keeping(int64(keep), end, "key")
			request.Trim.DropUnread = true
			if rapid.Bool().Draw(draw, "backup") {
				request = o.withBackup(request)
			}
			receipt := o.delete(request)
			same(t, "what stays", kept, numbers(server, "key"))
			same(t, "removed, left, keys", [3]any{int64(len(cut)), int64(0), int64(1)}, [3]any{*receipt.Elements, receipt.LeftCount, server.Do("DBSIZE").Val()})
			if request.Backup == "" || len(cut) == 0 {
				return
			}
			back, name, want := restore.Request{File: request.Backup}, "key", upTo(1, length)
			if kind == "stream" {
				_, err := o.tryRestore(back)
				wantError(t, err, "cannot be put back into the same stream", "--as")
				back.As, name, want = "*:old", "key:old", cut
			}
			for range 2 {
				same(t, "differing", 0, o.restore(back).Differing)
				same(t, "restored", want, numbers(server, name))
			}
		})
	})
}

func TestTrimByAge(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	o := newOperator(t, server.Addr)
	for unit, perSecond := range map[string]int64{"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9} {
		for _, age := range []int{10, 90} {
			server.Do("FLUSHALL")
			for i := 1; i <= 100; i++ {
				at := time.Now().Add(-time.Duration(100-i)*day - time.Hour).Unix()
				server.Do("ZADD", "zset", at*perSecond, fmt.Sprint("m", i))
				server.Do("XADD", "stream", fmt.Sprint(at*1000, "-0"), "f", fmt.Sprint("m", i))
			}
			plan := o.plan(o.withBackup(olderThan(time.Duration(age)*day, "zset", "stream")))
			for _, cut := range plan.Description.Trim.Cuts {
				if cut.Removes != int64(100-age) || time.Since(*cut.Before).Round(day) != time.Duration(age)*day || cut.Type == "zset" && cut.Unit != unit {
					t.Errorf("cut %+v", cut)
				}
			}
			o.execute(plan)
			same(t, unit, [2][]int{upTo(101-age, 100), upTo(101-age, 100)}, [2][]int{numbers(server, "zset"), numbers(server, "stream")})
		}
	}
}

func TestTrimRefusesWhatItWouldHaveToGuess(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	fill(server, "", 100)
	server.Do("ZADD", "mixed", time.Now().Unix(), "a", time.Now().UnixMilli(), "b")
	for want, request := range map[string]Request{
		"are not times":              olderThan(day, "stream"),
		"not all Unix times":         olderThan(day, "zset"),
		"in one unit":                olderThan(day, "mixed"),
		"list cannot be trimmed":     olderThan(day, "list"),
		"hash cannot be trimmed":     keeping(5, Left, "hash"),
		"end of a list is the old":   keeping(5, "", "list"),
		"end of a sorted set":        keeping(5, "", "zset"),
		"only lose its oldest":       keeping(5, Right, "stream"),
		"--keep 0 would remove the ": keeping(0, Left, "list"),
	} {
		_, err := newOperator(t, server.Addr).tryPlan(request)
		wantError(t, err, want)
	}
	_, err := newOperator(t, asUser(server, "~*", "-eval")).tryPlan(keeping(5, Left, "list"))
	wantError(t, err, "grant +eval")
}

func TestTrimKeepsWhatAGroupStillNeeds(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		o := newOperator(t, server.Addr)
		fillKey(server, "stream", "stream", 1000) // the group b-busy has all of it pending
		acknowledge := func(upTo int) {
			server.Do("EVAL", `for i = 1, tonumber(ARGV[1]) do redis.call('XACK', KEYS[1], 'b-busy', i .. '-1') end`, 1, "stream", upTo)
		}
		acknowledge(250)
		plan := o.plan(keeping(100, "", "stream"))
		same(t, "group", "b-busy", plan.Description.Trim.Cuts[0].Group)
		same(t, "removes and held back", [2]int64{250, 650}, [2]int64{*plan.Description.Elements, plan.Description.Trim.HeldBack})
		acknowledge(1000)
		o.execute(plan)
		same(t, "no more than the plan", upTo(251, 1000), numbers(server, "stream"))

		plan = o.plan(keeping(100, "", "stream"))
		server.Do("XGROUP", "CREATE", "stream", "latecomer", "420-1")
		o.execute(plan)
		same(t, "nor what a new group has yet to read", upTo(421, 1000), numbers(server, "stream"))

		request := keeping(100, "", "stream")
		same(t, "nothing more", 0, o.plan(request).Description.Keys)
		request.Trim.DropUnread = true
		plan = o.plan(request)
		server.Do("XDEL", "stream", "950-1", "951-1")
		o.execute(plan)
		same(t, "never fewer than asked", 100, len(numbers(server, "stream")))
	})
}

func TestTrimmedSortedSetKeepsMembersThatWereRenewed(t *testing.T) {
	t.Parallel()
	for _, backup := range []bool{false, true} {
		server := redistest.Start(t)
		fillKey(server, "zset", "zset", 1000)
		o, request := newOperator(t, server.Addr), keeping(100, Left, "zset")
		if backup {
			request = o.withBackup(request)
		}
		plan := o.plan(request)
		server.Do("ZADD", "zset", 5000, "m7", 5001, "m8", 5002, "m2000")
		same(t, "removed", 898, *o.execute(plan).Elements)
		same(t, "members", append(upTo(901, 1000), 7, 8, 2000), numbers(server, "zset"))
	}
}

// Every item is in the end in exactly one place: consumed, in the list, or in the backup.
func TestListIsTrimmedBesideItsProducerAndConsumer(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	const items, keep = 20_000, 500
	fillKey(server, "list", "list", items)
	o := newOperator(t, server.Addr)
	o.options.MaxLoad = 20
	request := o.withBackup(keeping(keep, Left, "list"))
	plan := o.plan(request)

	ctx, stop := context.WithCancel(t.Context())
	var application sync.WaitGroup
	var consumed []int
	last := items
	application.Go(func() {
		for ; ctx.Err() == nil; last++ {
			// In one step, since restore leaves a list alone that is shorter than the trim saw it.
			const turn = `redis.call('RPUSH', KEYS[1], ARGV[1]) return redis.call('LPOP', KEYS[1])`
			popped, _ := server.Client.Eval(t.Context(), turn, []string{"list"}, fmt.Sprint("m", last+1)).Text()
			i, _ := strconv.Atoi(popped[1:])
			consumed = append(consumed, i)
		}
	})
	receipt := o.execute(plan)
	stop()
	application.Wait()
	if length := len(numbers(server, "list")); *receipt.Elements > items-keep || length < keep || length > keep+1 {
		t.Errorf("%d items were removed, and %d stay", *receipt.Elements, length)
	}
	o.restore(restore.Request{File: request.Backup})
	all := numbers(server, "list")
	same(t, "in order", true, slices.IsSorted(all))
	same(t, "items", upTo(1, last), slices.Sorted(slices.Values(append(all, consumed...))))
}

func TestListEndThatWasCutOffIsSavedOrMovedBack(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"resume", "abandon", "abandon elsewhere", "backup elsewhere"} {
		server, proxy, o := site(t)
		original := digests(server)
		request := o.withBackup(keeping(100, Left, "list"))
		o.cutOff(request, server, proxy, "LRANGE")
		same(t, "hidden", 100, len(numbers(server, "list")))
		same(t, "delete leaves it to trim", true, o.resume(ResumeRequest{}).Empty())

		resume := ResumeRequest{Verb: "trim", Abandon: strings.HasPrefix(next, "abandon")}
		if strings.HasSuffix(next, "elsewhere") {
			o = newOperator(t, server.Addr)
		}
		if next == "backup elsewhere" {
			request = o.withBackup(request)
			resume.Backup = request.Backup
		}
		same(t, next+": left", 0, o.execute(o.resume(resume)).LeftCount)
		if !resume.Abandon {
			same(t, next+": keys", len(original), len(digests(server)))
			o.restore(restore.Request{File: request.Backup})
		}
		same(t, next, original, digests(server))
	}
}

func TestTrimOnFullBusyServers(t *testing.T) {
	t.Parallel()
	trim := func(t *testing.T, policy string, owner func(string) *redistest.Server, nodes ...*redistest.Server) {
		names := []string{"{a}list", "{b}zset", "{a}stream"}
		for _, name := range names {
			fillKey(owner(name), name, name[3:], 30_000)
		}
		original := redistest.ContentsOf(nodes...)
		o := newOperator(t, nodes[0].Addr)
		plain, saved := keeping(29_000, Left, names[2]), o.withBackup(keeping(1000, Left, names...))
		full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, nodes...)
		for _, request := range []Request{plain, saved} {
			request.Trim.DropUnread = true
			same(t, "left", 0, o.delete(request).LeftCount)
		}
		full.Check(func(name string) bool { return slices.Contains(names, name) })
		for _, name := range names {
			same(t, name, upTo(29_001, 30_000), numbers(owner(name), name))
		}
		o.restore(restore.Request{File: saved.Backup, As: "{a}old"})
		same(t, "entries", upTo(1001, 29_000), numbers(owner("{a}"), "{a}old"))
		original.Expect(func(name string) bool { return name == names[2] || name == "{a}old" }, nodes...)
	}
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		for _, policy := range []string{"noeviction", "allkeys-lru"} {
			server := build.Start(t)
			trim(t, policy, func(string) *redistest.Server { return server }, server)
		}
		if build == redistest.Newest(t) {
			cluster := build.StartCluster(t, 2, false)
			trim(t, "allkeys-random", cluster.Owner, cluster.Primaries...)
		}
	})
}

func TestExpireOnAFullBusyCluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 2, false)
	for _, tag := range []string{"{a}", "{b}"} {
		fillCarts(cluster.Owner(tag), tag, 2000)
	}
	full := redistest.MakeFull(t, redistest.Pressure{Policy: "volatile-lru"}, cluster.Primaries...)
	o := newOperator(t, cluster.Primaries[0].Addr)
	request := o.withBackup(expiring("cart:*", day))
	same(t, "given", 2000, o.delete(request).Keys)
	same(t, "undone", 2000, o.restore(restore.Request{File: request.Backup}).TTLsUndone)
	full.Check(nil)
}

func TestTwoTrimsOfAListComeBackOnlyInOrder(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for _, end := range []End{Left, Right} {
		server.Do("FLUSHALL")
		fillKey(server, "key", "list", 100)
		var backups []restore.Request
		for _, keep := range []int64{50, 10} {
			o := newOperator(t, server.Addr)
			request := o.withBackup(keeping(keep, end, "key"))
			o.delete(request)
			backups = append(backups, restore.Request{File: request.Backup})
		}
		o := newOperator(t, server.Addr)
		same(t, "the older one first", []string{"key shortened"}, reasons(o.restore(backups[0]).Left))
		for _, i := range []int{1, 0, 1, 0} {
			same(t, "differing", 0, o.restore(backups[i]).Differing)
		}
		same(t, "restored", upTo(1, 100), numbers(server, "key"))
	}
}
