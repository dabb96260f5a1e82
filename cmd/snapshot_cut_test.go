package cmd

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// snapshotRun is a verb with --snapshot under way. Nothing reads its standard output before wait.
type snapshotRun struct {
	t        *testing.T
	process  *exec.Cmd
	out      *os.File
	messages strings.Builder
	ended    chan struct{}
}

func startSnapshot(t *testing.T, args ...string) *snapshotRun {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	r := &snapshotRun{t: t, process: exec.CommandContext(t.Context(), "redisops", append(args, "--snapshot")...), out: out}
	r.process.Env, r.process.Stdout, r.process.Stderr = append(os.Environ(), "GORACE=atexit_sleep_ms=0"), in, &r.messages
	if err := r.process.Start(); err != nil {
		t.Fatal(err)
	}
	r.ended = make(chan struct{})
	go func() {
		_ = r.process.Wait() // wait looks at the exit code
		close(r.ended)
	}()
	return r
}

func (r *snapshotRun) isRunning() bool {
	select {
	case <-r.ended:
		return false
	case <-time.After(10 * time.Millisecond):
		return true
	}
}

// wait returns standard output.
func (r *snapshotRun) wait(wantExit int) string {
	r.t.Helper()
	defer r.out.Close()
	printed, err := io.ReadAll(r.out)
	if <-r.ended; err != nil || r.process.ProcessState.ExitCode() != wantExit {
		r.t.Fatalf("%v, want exit %d: %v\n%s\n%.2000s", r.process.ProcessState, wantExit, err, &r.messages, printed)
	}
	return string(printed)
}

func (r *snapshotRun) interrupt() {
	r.t.Helper()
	if err := r.process.Process.Signal(os.Interrupt); err != nil {
		r.t.Fatal(err)
	}
	r.wait(exitInterrupted)
}

func awaitNoChild(t *testing.T, server *redistest.Server) {
	t.Helper()
	redistest.Eventually(t, "the child has gone", func() bool {
		return server.InfoNumber("total_forks") > 0 && server.InfoNumber("rdb_bgsave_in_progress") == 0
	})
}

func TestAStalledPipeEndsTheSnapshot(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, append(diskless, "--rdbcompression", "no", "--repl-timeout", "3600", "--save", "3600 1")...)
		server.Do("DEBUG", "POPULATE", 64_000, "page", 1000)
		run := startSnapshot(t, "export", server.Addr)
		awaitNoChild(t, server)
		if !run.isRunning() {
			t.Fatalf("the run did not wait for its pipe: %s", &run.messages)
		}
		lines := run.wait(exitPartial)
		wantParts(t, run.messages.String(), "PARTIAL RESULT", "the output was too slow")
		if count := strings.Count(lines, "\n"); count == 0 || count >= 64_000 || !strings.HasSuffix(lines, "}\n") {
			t.Errorf("%d lines, which end in %q", count, lines[max(len(lines)-20, 0):])
		}
		server.Do("SET", "still", "writable")
	})
}

func TestACutSnapshotIsPartial(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, append(diskless, "--rdbcompression", "no", "--rdb-key-save-delay", "20000")...)
		server.Do("DEBUG", "POPULATE", 2000, "page", 20_000)
		for _, c := range []struct {
			want  string
			flags func() []string
			cause func()
		}{
			{"closed the connection", nil, func() { server.Do("CLIENT", "KILL", "TYPE", "replica") }},
			{"could no longer be watched", nil, func() { server.Do("CLIENT", "KILL", "TYPE", "normal") }},
			{"writes during the snapshot took", func() []string {
				return []string{"--ram", fmt.Sprint(2 * server.InfoNumber("used_memory_rss"))}
			}, func() { server.Do("DEBUG", "POPULATE", 3000, "new", 20_000) }},
			{"asked for a full copy", nil, func() {
				replica := build.Start(t, "--replicaof", "127.0.0.1", fmt.Sprint(server.Port))
				redistest.Eventually(t, "the replica has its turn", func() bool { return server.InfoNumber("total_forks") == 2 })
				replica.Kill()
			}},
		} {
			server.Do("CONFIG", "RESETSTAT")
			var sent atomic.Int64
			proxy := redistest.StartProxy(t, server.Addr)
			proxy.RewriteReplies(func(reply []byte) []byte {
				sent.Add(int64(bytes.Count(reply, []byte{0}))) // only the values have these
				return reply
			})
			args := []string{"bigkeys", proxy.Addr}
			if c.flags != nil {
				args = append(args, c.flags()...)
			}
			run := startSnapshot(t, args...)
			redistest.Eventually(t, "keys have been sent", func() bool { return sent.Load() > 300_000 })
			c.cause()
			wantParts(t, run.wait(exitPartial), "PARTIAL RESULT", c.want, "% of "+proxy.Addr+" was read", "the fork paused it for")
			awaitNoChild(t, server)
		}
	})
}
