package cmd

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/redistest"
)

func TestExportThenRestoreGivesTheSameData(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server, empty := build.Start(t), build.Start(t)
		server.FillAwkwardValues()
		server.Do("COPY", "hash:many", "elsewhere", "DB", 3)
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "array", 5000, "a")
			server.Do("VADD", "vectors", "VALUES", 2, 1, 0.5, "a")
		}
		file := filepath.Join(t.TempDir(), "all.resp")
		outputOf(t, "export", server.Save(), "--output", file)
		outputOf(t, "restore", empty.Addr, file, "--max-load", "100")

		if got, want := empty.Do("DEBUG", "DIGEST").Val(), server.Do("DEBUG", "DIGEST").Val(); got != want {
			t.Errorf("digest %v, want %v", got, want)
		}
		if diff := cmp.Diff(server.Undigested(), empty.Undigested()); diff != "" {
			t.Error(diff)
		}
	})
}

// outputOf runs a command that must succeed, within the test's own process.
func outputOf(t *testing.T, args ...string) *bytes.Buffer {
	t.Helper()
	var out, messages bytes.Buffer
	root := newRoot(&streams{out: &out, err: &messages})
	root.SetArgs(args)
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, &out, &messages)
	}
	return &out
}
