package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// saturate runs redis-benchmark against a server for some time at most.
func saturate(b *testing.B, server *redistest.Server, args ...string) (stop func()) {
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	args = append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(server.Port), "-q", "-n", "1000000000"}, args...)
	load := exec.CommandContext(ctx, redisBuild(b, 8, 8).Tool("benchmark"), args...)
	must(b, load.Start())
	time.Sleep(300 * time.Millisecond)
	return func() {
		cancel()
		_ = load.Wait() // it was killed
	}
}

// eachRoute runs on a server that has HOTKEYS, and on one where top uses MONITOR.
func eachRoute(b *testing.B, run func(b *testing.B, label string, build redistest.Build)) {
	b.Run("hotkeys", func(b *testing.B) { run(b, "Redis 8.8, HOTKEYS", redisBuild(b, 8, 8)) })
	b.Run("monitor", func(b *testing.B) { run(b, "Redis 7.4, MONITOR", redisBuild(b, 7, 4)) })
}

func middle[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func BenchmarkTopHotKey(b *testing.B) {
	table := newResults(b, "Finding a key with 2% of the traffic among 1M, under LFU", "Server", "redis-cli --hotkeys", "redisops top --for 2s", "Sooner")
	eachRoute(b, func(b *testing.B, label string, build redistest.Build) {
		server := build.Start(b, "--maxmemory-policy", "allkeys-lfu")
		defer server.Kill()
		server.Do("EVAL", `for i = 0, 999999 do redis.call("SET", "key:" .. i, "value") end`, 0)
		ctx, stop := context.WithTimeout(b.Context(), 2*time.Minute)
		defer stop()
		go func() {
			for ctx.Err() == nil {
				pipe := server.Client.Pipeline()
				for i := range 50 {
					pipe.Get(ctx, fmt.Sprint("key:", min(i, 1)*rand.N(1_000_000)))
				}
				_, _ = pipe.Exec(ctx) // a failure shows as a missing hot key
			}
		}()
		ours := redisops(b, "top", server.Addr, "--for", "2s", "--format", "json")
		var ourTimes, theirTimes []time.Duration
		for range 3 {
			start := time.Now()
			out, err := exec.Command(ours.args[0], ours.args[1:]...).Output()
			must(b, err)
			_, hot, _ := strings.Cut(string(out), `"hot_keys": [`)
			if ourTimes = append(ourTimes, time.Since(start)); !strings.HasPrefix(strings.Join(strings.Fields(hot), ""), `{"key":"key:0"`) {
				b.Fatalf("the hot key is not first: %.500s", hot)
			}
			theirTimes = append(theirTimes, cli88(b, server, "--hotkeys").once(b).Wall)
		}
		table.add(label, seconds(middle(theirTimes)), seconds(middle(ourTimes)), speedup(middle(ourTimes), middle(theirTimes), 3))
	})
}

func BenchmarkTopThroughput(b *testing.B) {
	table := newResults(b, "Throughput that a saturating client loses", "Server", "Load", "Under redisops top", "Under redis-cli monitor")
	const window = time.Second
	eachRoute(b, func(b *testing.B, label string, build redistest.Build) {
		for _, load := range []string{"get", "set"} {
			server := build.Start(b)
			stop := saturate(b, server, "-c", "8", "-P", "16", "-r", "10000", "-d", "4096", "-t", load)
			rate := func(during func()) float64 {
				before, start := server.InfoNumber("total_commands_processed"), time.Now()
				during()
				return float64(server.InfoNumber("total_commands_processed")-before) / time.Since(start).Seconds()
			}
			alone := func() float64 { return rate(func() { time.Sleep(window / 2) }) }
			ours := redisops(b, "top", server.Addr, "--for", window.String())
			var losses []float64
			before := alone()
			for range 15 { // the rate varies by several percent from one second to the next
				watched, after := rate(func() { must(b, exec.Command(ours.args[0], ours.args[1:]...).Run()) }), alone()
				losses, before = append(losses, 1-2*watched/(before+after)), after
			}
			monitored := rate(func() {
				ctx, cancel := context.WithTimeout(b.Context(), window)
				defer cancel()
				theirs := cli88(b, server, "monitor")
				_ = exec.CommandContext(ctx, theirs.args[0], theirs.args[1:]...).Run() // it is killed
			})
			stop()
			server.Kill()
			loss := fmt.Sprintf("%.1f%%", 100*middle(losses))
			if middle(losses) > 0.05 {
				loss += " (MISSES 5%)"
			}
			table.add(label, map[string]string{"get": "GET", "set": "SET of 4 KiB"}[load], loss, fmt.Sprintf("%.0f%%", 100*(1-monitored/before)))
		}
	})
}

func BenchmarkTopMemory(b *testing.B) {
	table := newResults(b, "top for 2 s, with 10,000 clients connected", "Server", "Load", "Time, peak memory")
	eachRoute(b, func(b *testing.B, label string, build redistest.Build) {
		server := build.Start(b, "--maxclients", "11000")
		defer server.Kill()
		for range 10_000 {
			socket, err := net.Dial("tcp", server.Addr)
			must(b, err)
			defer socket.Close() // they stay open for every load
		}
		for _, load := range []struct {
			label string
			args  []string
		}{
			{"GET of 500-byte names", []string{"-P", "64", "-r", "100000000", "GET", "key:__rand_int__:" + strings.Repeat("name:", 96)}},
			{"SET of 4 MiB", []string{"-d", "4194304", "-t", "set"}},
		} {
			stop := saturate(b, server, append([]string{"-c", "2"}, load.args...)...)
			table.add(label, load.label, redisops(b, "top", server.Addr, "--for", "2s", "--monitor="+strconv.FormatBool(!build.AtLeast(8, 6))).once(b).within(64))
			stop()
		}
	})
}
