package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// fillForReaders writes what makes replies and queries large: many keys, long
// names, large elements behind small ones, and a slow log of long commands. All
// but a few keys have a TTL, so that every policy has something to evict.
func fillForReaders(t *testing.T, nodes []*redistest.Server, owner func(key string) *redistest.Server) {
	t.Helper()
	ctx := context.Background()
	batches := map[*redistest.Server][][]any{}
	add := func(args ...any) {
		node := owner(args[1].(string))
		batches[node] = append(batches[node], args)
	}
	for i := range 3000 {
		add("SET", fmt.Sprint("shop:session:", i), "value", "EX", 10_000)
	}
	for i := range 200 {
		add("SET", fmt.Sprint("shop:query:", i, strings.Repeat("n", 8000)), "value", "EX", 10_000)
	}
	for i := range 310 {
		text := fmt.Sprint(i, strings.Repeat("x", 100))
		if i >= 306 {
			text = fmt.Sprint(i, strings.Repeat("x", 350_000))
		}
		add("RPUSH", "shop:jobs", text)
		add("HSET", "shop:pages", i, text)
		add("XADD", "shop:events", "*", "f", text)
	}
	for _, node := range nodes {
		node.Do("CONFIG", "SET", "slowlog-log-slower-than", 0)
		pipe := node.Client.Pipeline()
		for _, args := range batches[node] {
			pipe.Do(ctx, args...)
		}
		long := []any{"CONFIG", "GET"} // a command without keys, whose arguments the slow log keeps
		if long = append(long, "x"); node.Build.AtLeast(7, 0) {
			for range 29 {
				long = append(long, strings.Repeat("x", 200))
			}
		}
		for range 128 {
			pipe.Do(ctx, long...)
		}
		pipe.Do(ctx, "CONFIG", "SET", "slowlog-log-slower-than", -1)
		if _, err := pipe.Exec(ctx); err != nil {
			t.Fatal(err)
		}
	}
}

// readingVerbs has every verb that reads a server.
var readingVerbs = []string{
	"bigkeys SERVER", "memory SERVER", "keys SERVER --match shop:query:* --format jsonl", "diff SERVER SERVER", "lint SERVER",
	"audit SERVER", "check SERVER", "inspect SERVER shop:jobs", "inspect SERVER shop:pages", "inspect SERVER shop:events",
}

// readWhileFull runs the verbs on full nodes, and requires whole results and no harm.
func readWhileFull(t *testing.T, policy string, verbs []string, nodes ...*redistest.Server) {
	t.Helper()
	full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, nodes...)
	for _, verb := range verbs {
		process := exec.Command("redisops", strings.Fields(strings.ReplaceAll(verb, "SERVER", nodes[0].Addr)+" --max-load 100")...)
		process.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		var messages strings.Builder
		process.Stderr = &messages
		err := process.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != exitFindings) {
			t.Errorf("%s, %s: %v\n%.1000s", policy, verb, err, &messages)
		}
	}
	if full.Check(nil); t.Failed() {
		t.Fatalf("under %s, after %q", policy, verbs)
	}
}

func TestReadersDoNoHarmToAFullServer(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fillForReaders(t, []*redistest.Server{server}, func(string) *redistest.Server { return server })
		for _, policy := range redistest.Policies {
			readWhileFull(t, policy, readingVerbs, server)
		}
	})
}

func TestReadersDoNoHarmToAFullCluster(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 2, false)
		fillForReaders(t, cluster.Primaries, cluster.Owner)
		for _, policy := range []string{"allkeys-lru", "noeviction"} {
			readWhileFull(t, policy, readingVerbs, cluster.Primaries...)
		}
	})
}
