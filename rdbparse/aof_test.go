package rdbparse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redisops/internal/redistest"
)

func TestADataDirectoryGivesWhatTheServerWouldLoad(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--appendonly", "yes", "--appendfsync", "always")
		dump := filepath.Join(server.Dir, "dump.rdb")
		stamp := func(at time.Time) {
			if err := os.Chtimes(dump, at, at); err != nil {
				t.Fatal(err)
			}
		}
		expect := func(when string, keys int, problem string) {
			t.Helper()
			result := scanPaths(Options{}, server.Dir)
			if problems := result.problems(); len(result.keys) != keys || !strings.Contains(problems, problem) || (problems == "") != (problem == "") {
				t.Errorf("%s: %d keys, and the problems %q", when, len(result.keys), problems)
			}
		}
		server.Do("SET", "first", 1)
		server.Save()
		expect("after a snapshot", 1, "")

		time.Sleep(20 * time.Millisecond) // file times move in ticks
		for i := range 20 {
			server.Do("SET", i, 1)
		}
		expect("after more writes", 1, "is newer than this dump")

		server.Do("BGREWRITEAOF")
		redistest.Eventually(t, "the AOF is rewritten", func() bool { return server.InfoField("aof_rewrite_in_progress") == "0" })
		expect("after a rewrite", 21, "")

		// A copy gives the files new times, in any order.
		later := time.Now().Add(time.Hour)
		files, _ := filepath.Glob(filepath.Join(server.Dir, "append*", "*"))
		for _, path := range append(files, filepath.Join(server.Dir, "appendonly.aof")) {
			_ = os.Chtimes(path, later, later) // each build has one of the two forms
		}
		stamp(later.Add(time.Second))
		expect("after a copy", 1, "is newer than this dump")
	})
}

func TestMissingSlotsAreNamed(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 3, false)
		for i := range 1500 {
			name := fmt.Sprint("user:", i)
			cluster.Owner(name).Do("SET", name, 1)
		}
		var paths []string
		for _, node := range cluster.Primaries {
			paths = append(paths, node.Save())
		}
		if all := scanPaths(Options{}, paths...); all.problems() != "" || strings.Contains(all.notes(), "slots") {
			t.Errorf("all shards: %s %s", all.problems(), all.notes())
		}
		requireText(t, scanPaths(Options{}, paths[0], paths[2]).problems(), "none has a key in slots 54")
		if build.AtLeast(7, 4) || build.Valkey {
			requireText(t, scanPaths(Options{}, paths[0]).notes(), "one shard of a cluster", "-16383")
		}
	})
}
