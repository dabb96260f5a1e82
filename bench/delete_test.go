package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/redistest"
)

const doomedKey = "doomed"

// bystander is what a second client saw while something else ran.
type bystander struct{ wall, longest, p99 time.Duration }

// watch sends a PING every half millisecond while run runs.
func watch(b *testing.B, server *redistest.Server, run func()) bystander {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	defer client.Close()
	must(b, client.Ping(b.Context()).Err())
	ctx, stop := context.WithCancel(b.Context())
	seen := make(chan []time.Duration)
	go func() {
		var waits []time.Duration
		for len(waits) == 0 || ctx.Err() == nil {
			start := time.Now()
			client.Ping(context.WithoutCancel(ctx))
			waits = append(waits, time.Since(start))
			time.Sleep(500 * time.Microsecond)
		}
		seen <- waits
	}()
	start := time.Now()
	run()
	wall := time.Since(start)
	stop()
	waits := slices.Sorted(slices.Values(<-seen))
	return bystander{wall: wall, longest: waits[len(waits)-1], p99: waits[len(waits)*99/100]}
}

func deleteCommand(b *testing.B, server *redistest.Server, args ...string) program {
	return redisops(b, append([]string{"delete", server.Addr, "--yes", "--journal-dir", b.TempDir()}, args...)...)
}

// textbookLoop reads a hundred elements, deletes them, and repeats.
func textbookLoop(b *testing.B, client *redis.Client, kind string) {
	ctx := b.Context()
	for cursor, left := uint64(0), int64(giantLength); left > 0; left -= 100 {
		var page []string
		var err error
		switch kind {
		case "list":
			must(b, client.LTrim(ctx, doomedKey, 0, -101).Err())
			continue
		case "stream":
			must(b, client.XTrimMaxLen(ctx, doomedKey, left-100).Err())
			continue
		case "hash":
			page, cursor, err = client.HScan(ctx, doomedKey, cursor, "", 100).Result()
		case "set":
			page, cursor, err = client.SScan(ctx, doomedKey, cursor, "", 100).Result()
		case "zset":
			page, cursor, err = client.ZScan(ctx, doomedKey, cursor, "", 100).Result()
		}
		must(b, err)
		args := []any{map[string]string{"hash": "HDEL", "set": "SREM", "zset": "ZREM"}[kind], doomedKey}
		for i, word := range page {
			if kind == "set" || i%2 == 0 {
				args = append(args, word)
			}
		}
		if len(page) > 0 {
			must(b, client.Do(ctx, args...).Err())
		}
		if left = giantLength; cursor == 0 {
			break
		}
	}
	must(b, client.Del(ctx, doomedKey).Err())
}

// refiller gives a function that writes the doomed key anew, once the last has
// been freed. A key from COPY or from a dump would lie in memory in the order of
// its table, which makes any deletion faster than that of a key an application wrote.
func refiller(b *testing.B, server *redistest.Server, kind string) func() {
	return func() {
		if server.Do("EXISTS", doomedKey).Val() != int64(0) {
			b.Fatalf("the %s is still there", kind)
		}
		awaitFreed(b, server)
		f := newFiller(b, server)
		f.giantKey(kind, doomedKey)
		f.flush()
	}
}

func awaitFreed(b *testing.B, server *redistest.Server) {
	redistest.Eventually(b, "the key is freed", func() bool { return server.InfoField("lazyfree_pending_objects") == "0" })
}

func BenchmarkDeleteStalls(b *testing.B) {
	server := benchBuild(b).Start(b)
	idle := watch(b, server, func() { time.Sleep(2 * time.Second) })
	table := newResults(b, "delete: a second client's waits while 2M elements go (idle: longest "+seconds(idle.longest)+", p99 "+seconds(idle.p99)+")",
		"Type", "DEL: longest", "redisops delete: longest", "Shorter by", "p99", "Time", "UNLINK: longest", "Freed in")
	for _, kind := range giantKinds {
		b.Run(kind, func(b *testing.B) {
			refill, ours := refiller(b, server, kind), deleteCommand(b, server, doomedKey)
			refill()
			del := watch(b, server, func() { server.Do("DEL", doomedKey) })
			refill()
			drain := watch(b, server, func() { ours.once(b) })
			refill()
			unlink := watch(b, server, func() {
				server.Do("UNLINK", doomedKey)
				awaitFreed(b, server)
			})
			target, p99 := 20.0, seconds(drain.p99)
			if kind == "list" || kind == "stream" {
				target = 0
			}
			if drain.p99 > idle.p99+2*time.Millisecond {
				p99 += " (MISSES idle + 2 ms)"
			}
			table.add(kind, seconds(del.longest), seconds(drain.longest), speedup(drain.longest, del.longest, target), p99, seconds(drain.wall),
				seconds(unlink.longest), seconds(unlink.wall))
		})
	}
}

func BenchmarkDeleteSpeed(b *testing.B) {
	server := benchBuild(b).Start(b)
	table := newResults(b, "delete: time for 2M elements at --max-load 100", "Type", "redisops delete", "Textbook loop", "Speed-up", "--method unlink")
	for _, kind := range giantKinds {
		b.Run(kind, func(b *testing.B) {
			refill := refiller(b, server, kind)
			refill()
			ours := deleteCommand(b, server, doomedKey, "--max-load", "100").once(b)
			refill()
			start := time.Now()
			textbookLoop(b, server.Client, kind)
			textbook := time.Since(start)
			refill()
			unlink := deleteCommand(b, server, doomedKey, "--method", "unlink").once(b)
			table.add(kind, ours.within(64), seconds(textbook), speedup(ours.Wall, textbook, 2), seconds(unlink.Wall))
		})
	}
}
