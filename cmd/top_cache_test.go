package cmd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"redisops/internal/activity"
	"redisops/internal/redistest"
)

// followOnce adds at least one line to a log, and returns all of the log.
func followOnce(t *testing.T, addr, path string) []byte {
	t.Helper()
	before, _ := os.ReadFile(path)
	process := exec.Command("redisops", "top", addr, "--follow", "--for", "300ms", "--output", path)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	var text []byte
	redistest.Eventually(t, "the log has a new line", func() bool {
		text, _ = os.ReadFile(path)
		return len(text) > len(before)+1 && bytes.HasSuffix(text, []byte("}\n"))
	})
	return text
}

func TestTopAddsToItsLog(t *testing.T) {
	t.Parallel()
	server, path := redistest.Start(t), filepath.Join(t.TempDir(), "night.jsonl")
	first := followOnce(t, server.Addr, path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	cut := string(first) + `{"schema":1,"compl`
	if err := os.WriteFile(path, []byte(cut), 0o600); err != nil {
		t.Fatal(err)
	}
	if text := followOnce(t, server.Addr, path); !bytes.HasPrefix(text, []byte(cut+"\n{")) {
		t.Errorf("%s", text)
	}
}

func TestTopOnAFullCache(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "20mb", "--maxmemory-policy", "allkeys-lru")
		if build.AtLeast(7, 0) {
			server.Do("CONFIG", "SET", "latency-tracking", "yes")
		}
		pages := 0
		page := func(int) []any {
			pages++
			return []any{"SETRANGE", fmt.Sprint("web:page:", pages), 20_000, "x"}
		}
		for server.InfoNumber("evicted_keys") == 0 {
			for _, command := range times(50, page) {
				server.Do(command...)
			}
		}
		// The room that a large reply leaves behind.
		server.Do("CONFIG", "SET", "maxmemory", "18mb")
		redistest.Eventually(t, "room is made", func() bool { return server.InfoNumber("used_memory") < 19<<20 })
		server.Do("CONFIG", "SET", "maxmemory", "20mb")
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(50, func(int) []any { return []any{"GET", "hot"} })...)
		r := watchWhole(t, server.Addr)
		r.want(t, r.HotKeys == nil && server.InfoField("cmdstat_monitor") == "", "no MONITOR in a passing room")

		server.Do("CONFIG", "SET", "maxmemory", "18mb")
		stop := keepPiping(t, server.Addr, "writer", 20*time.Millisecond, func(int) [][]any { return times(1, page) })
		line := string(followOnce(t, server.Addr, filepath.Join(t.TempDir(), "night.jsonl")))
		wantPhrases(t, line, `"complete":false`, `"verdict":"partial"`, `"summary":"[^"]*Hot keys were not measured\.`)
		hint := regexp.MustCompile(`--[a-z-]+`).FindString(watchWhole(t, server.Addr).why("hot keys"))
		watchUntil(t, server.Addr, `"key": "hot"`, hint)

		if stop(); build.AtLeast(8, 6) {
			for _, command := range times(6000, page) {
				server.Do(command...)
			}
			r = watchUntil(t, server.Addr, `"key": "hot"`)
			r.want(t, r.Nodes[0].Route == activity.ByHotkeys && !strings.Contains(r.text, "during this run"), "HOTKEYS, and no blame")
		}
	})
}
