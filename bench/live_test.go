package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// serverLoad is what a server felt of one run.
type serverLoad struct {
	timing
	// mainThread is the processor time of the server's main thread.
	mainThread time.Duration
}

func mainThreadTime(b *testing.B, server *redistest.Server) time.Duration {
	var total float64
	for _, field := range []string{"used_cpu_sys_main_thread", "used_cpu_user_main_thread"} {
		used, err := strconv.ParseFloat(server.InfoField(field), 64)
		must(b, err)
		total += used
	}
	return time.Duration(total * float64(time.Second))
}

// loadOf times a program alone on the server.
func loadOf(b *testing.B, server *redistest.Server, p program) serverLoad {
	before := mainThreadTime(b, server)
	return serverLoad{timing: p.once(b), mainThread: mainThreadTime(b, server) - before}
}

// p99During is the latency of a second client that sends a PING every 2 ms.
func p99During(b *testing.B, server *redistest.Server, run func()) time.Duration {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	result := make(chan time.Duration, 1)
	go func() {
		var latencies []time.Duration
		for ; ctx.Err() == nil || len(latencies) == 0; time.Sleep(2 * time.Millisecond) {
			start := time.Now()
			if err := server.Client.Ping(b.Context()).Err(); err != nil {
				b.Error(err)
			}
			latencies = append(latencies, time.Since(start))
		}
		slices.Sort(latencies)
		result <- latencies[len(latencies)*99/100]
	}()
	run()
	stop()
	return <-result
}

func (l serverLoad) cells() []string {
	return []string{l.within(64), fmt.Sprintf("%s (%.0f%%)", seconds(l.mainThread), 100*l.mainThread.Seconds()/l.Wall.Seconds())}
}

func cli88(b *testing.B, server *redistest.Server, args ...string) program {
	return command(append([]string{redisBuild(b, 8, 8).Tool("cli"), "-h", "127.0.0.1", "-p", strconv.Itoa(server.Port)}, args...)...)
}

func BenchmarkLiveBigkeys(b *testing.B) {
	table := newResults(b, "bigkeys on a live server, 1M mixed keys", "Command", "Time, peak memory", "Server CPU (load)", "Speed-up", "Less server CPU")
	server := mixed.serve(b, benchBuild(b))
	row := func(label string, load serverLoad, ratios ...string) {
		table.add(slices.Concat([]string{label}, load.cells(), ratios)...)
	}

	theirs, ours := loadOf(b, server, cli88(b, server, "--memkeys")), loadOf(b, server, redisops(b, "bigkeys", server.Addr))
	row("redis-cli --memkeys", theirs, "", "")
	row("redisops bigkeys", ours, speedup(ours.Wall, theirs.Wall, 2), speedup(ours.mainThread, theirs.mainThread, 3))

	far := redistest.StartProxy(b, server.Addr)
	far.SetDelay(20 * time.Millisecond)
	row("the same over a link with 20 ms of delay", loadOf(b, server, redisops(b, "bigkeys", far.Addr)), "", "")

	theirs = loadOf(b, server, cli88(b, server, "--memkeys", "--count", "1000"))
	ours = loadOf(b, server, redisops(b, "bigkeys", server.Addr, "--max-load", "100"))
	row("redis-cli --memkeys --count 1000", theirs, "", "")
	row("redisops bigkeys --max-load 100", ours, speedup(ours.Wall, theirs.Wall, 0), speedup(ours.mainThread, theirs.mainThread, 0))

	before, start := mainThreadTime(b, server), time.Now()
	barePipeline(b, server)
	wall, used := time.Since(start), mainThreadTime(b, server)-before
	table.add("a bare pipeline of SCAN and MEMORY USAGE", seconds(wall), seconds(used), speedup(wall, theirs.Wall, 0), speedup(used, theirs.mainThread, 0))
	// No client can be quicker than the bare pipeline. The target is to stay within a tenth of it.
	table.add("redisops at full load against that floor", "", "", speedup(ours.Wall, wall, 0.9), speedup(ours.mainThread, used, 0))
}

// barePipeline sends the least that can size every key, and uses none of the answers.
func barePipeline(b *testing.B, server *redistest.Server) {
	var names []string
	for cursor, listing := uint64(0), true; listing || len(names) > 0; {
		pipeline := server.Client.Pipeline()
		for _, name := range names {
			pipeline.MemoryUsage(b.Context(), name)
		}
		page := pipeline.Scan(b.Context(), cursor, "", 1000)
		_, err := pipeline.Exec(b.Context())
		must(b, err)
		if names = nil; listing {
			names, cursor = page.Val()
			listing = cursor != 0
		}
	}
}

// The second client has runs of its own, since it takes server time too.
func BenchmarkLiveLatency(b *testing.B) {
	table := newResults(b, "A second client during a live scan", "Server", "p99 of PING")
	server := mixed.serve(b, benchBuild(b))
	ours := redisops(b, "bigkeys", server.Addr)
	idle := p99During(b, server, func() { time.Sleep(3 * time.Second) })
	table.add("idle", seconds(idle))

	scanned, verdict := p99During(b, server, func() { ours.once(b) }), ""
	if scanned > idle+2*time.Millisecond {
		verdict = " (MISSES idle + 2 ms)"
	}
	table.add("under redisops bigkeys", seconds(scanned)+verdict)
	table.add("under redis-cli --memkeys", seconds(p99During(b, server, func() { cli88(b, server, "--memkeys").once(b) })))
	table.add("under redis-cli --memkeys --count 1000", seconds(p99During(b, server, func() { cli88(b, server, "--memkeys", "--count", "1000").once(b) })))
}
