package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// crashSite is a server behind a proxy, on which one deletion after another is cut off.
type crashSite struct {
	t      *testing.T
	server *redistest.Server
	proxy  *redistest.Proxy
	dir    string
	// step is a text that every batch has.
	step string
	// writers counts the connections of a live writer.
	writers int64
}

const crashKeys = `for i = 1, 20 do
  redis.call('HSET', 'doomed:hash', 'f' .. i, i); redis.call('HSET', 'spared:hash', 'f' .. i, i)
  redis.call('XADD', 'doomed:stream', i .. '-1', 'f', i)
end
redis.call('XGROUP', 'CREATE', 'doomed:stream', 'g', '0')
redis.call('PEXPIREAT', 'doomed:hash', 4000000000000)
redis.call('MSET', 'doomed:a', 1, 'doomed:b', 2, 'spared:a', 3)`

func newCrashSite(t *testing.T) *crashSite { return newCrashSiteOn(t, redistest.Newest(t)) }

func newCrashSiteOn(t *testing.T, build redistest.Build) *crashSite {
	server := build.Start(t, "--hash-max-ziplist-entries", "0")
	return &crashSite{t: t, server: server, proxy: redistest.StartProxy(t, server.Addr), step: "TIME"}
}

func (c *crashSite) reset() {
	c.dir = c.t.TempDir()
	c.server.Do("FLUSHALL")
	c.server.Do("EVAL", crashKeys, 0)
}

// digests describes every key by its value and by whether it expires.
func (c *crashSite) digests() map[string]string {
	digests := map[string]string{}
	for _, name := range c.server.Client.Keys(c.t.Context(), "*").Val() {
		digests[name] = fmt.Sprint(c.server.Do("DEBUG", "DIGEST-VALUE", name).Val())
	}
	return digests
}

func (c *crashSite) command(args ...string) (command *exec.Cmd, out *bytes.Buffer) {
	return c.commandOn(c.proxy.Addr, args...)
}

func (c *crashSite) commandOn(addr string, args ...string) (command *exec.Cmd, out *bytes.Buffer) {
	args = slices.Insert(slices.Clone(args), 1, addr, "--yes", "--format", "json", "--max-load", "100")
	command, out = exec.Command("redisops", args...), new(bytes.Buffer)
	command.Dir, command.Stdout, command.Stderr = c.dir, out, new(bytes.Buffer)
	command.Env = append(os.Environ(), "XDG_STATE_HOME="+c.dir, "GORACE=atexit_sleep_ms=0")
	return command, out
}

// finish returns the keys that a deletion left alone, having checked that its exit code agrees.
func (c *crashSite) finish(command *exec.Cmd, out *bytes.Buffer) (left []string) {
	var r render.Deletion
	if err := json.Unmarshal(out.Bytes(), &r); err != nil {
		c.t.Fatalf("%v exited with %d: %v\n%s", command.Args, command.ProcessState.ExitCode(), err, command.Stderr)
	}
	if r.Receipt != nil {
		for _, key := range r.Receipt.Left {
			left = append(left, key.Key)
		}
	}
	if want := min(len(left), 1) * exitPartial; command.ProcessState.ExitCode() != want {
		c.t.Fatalf("%v exited with %d, not %d:\n%s", command.Args, command.ProcessState.ExitCode(), want, out)
	}
	return left
}

func (c *crashSite) run(args ...string) (left []string) {
	command, out := c.command(args...)
	_ = command.Run() // finish judges the exit code
	return c.finish(command, out)
}

// A mishap is a signal, if any, and what becomes of the request under way.
type mishap struct {
	name   string
	signal syscall.Signal
	fault  redistest.Fault
}

// cutOff runs a deletion into a mishap at its nth batch, counted from the first
// that contains from. It reports false if the deletion had fewer.
func (c *crashSite) cutOff(args []string, from string, n int, m mishap) (left []string, happened bool) {
	command, out := c.command(args...)
	started, exited := make(chan struct{}), make(chan struct{})
	var sprung atomic.Bool
	spring := func() redistest.Fault {
		sprung.Store(true)
		if <-started; m.signal != 0 {
			_ = command.Process.Signal(m.signal)
		}
		if m.signal == syscall.SIGKILL {
			<-exited
		}
		return m.fault
	}
	c.proxy.On(from, 1, func() redistest.Fault {
		if n == 0 {
			return spring()
		}
		c.proxy.On(c.step, n, spring)
		return redistest.Pass
	})
	if err := command.Start(); err != nil {
		c.t.Fatal(err)
	}
	close(started)
	_ = command.Wait() // it may be killed
	close(exited)
	c.proxy.On("nothing", 0, nil)
	redistest.Eventually(c.t, "the last request has run", func() bool { return c.server.InfoNumber("connected_clients") <= 1+c.writers })
	if code := command.ProcessState.ExitCode(); code != -1 && code != exitInterrupted {
		left = c.finish(command, out)
	}
	return left, sprung.Load()
}

var mishaps = []mishap{
	{"killed before the server hears", syscall.SIGKILL, redistest.DropRequest},
	{"killed before the reply", syscall.SIGKILL, redistest.Pass},
	{"reply lost", 0, redistest.DropReply},
	{"interrupted", syscall.SIGINT, redistest.Pass},
}

func TestDeletionCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	for _, backup := range []bool{false, true} {
		for _, m := range mishaps {
			t.Run(fmt.Sprintf("backup %v, %s", backup, m.name), func(t *testing.T) {
				t.Parallel()
				c := newCrashSite(t)
				n := 0
				for c.deleteAndResume(backup, n, m) {
					n++
				}
				if n < 10 {
					t.Errorf("only %d steps were tried", n)
				}
			})
		}
	}
}

func (c *crashSite) deleteAndResume(backup bool, n int, m mishap) bool {
	c.reset()
	original := c.digests()
	args := []string{"delete", "doomed:a", "doomed:hash", "doomed:stream", "doomed:b", "--element-limit", "10"}
	if backup {
		args = append(args, "--backup", "backup.resp")
	}
	left, happened := c.cutOff(args, "RENAMENX", n, m)

	// The application writes every key that it finds missing, with the type that it had.
	want := map[string]string{"spared:a": original["spared:a"], "spared:hash": original["spared:hash"]}
	now := c.digests()
	for name, write := range map[string][]any{
		"doomed:a": {"SET", "doomed:a", 7}, "doomed:b": {"SET", "doomed:b", 7},
		"doomed:hash": {"COPY", "spared:hash", "doomed:hash"}, "doomed:stream": {"XADD", "doomed:stream", "*", "new", 1},
	} {
		if now[name] == "" {
			c.server.Do(write...)
			want[name] = fmt.Sprint(c.server.Do("DEBUG", "DIGEST-VALUE", name).Val())
		} else if now[name] != original[name] {
			c.t.Fatalf("step %d: a reader could see part of %s", n, name)
		}
	}

	left = append(left, c.run("delete", "--resume")...)
	for _, name := range left {
		if want[name] == "" {
			want[name] = original[name]
		}
	}
	if diff := cmp.Diff(want, c.digests()); diff != "" {
		c.t.Fatalf("step %d, left %q (-want +got):\n%s", n, left, diff)
	}
	if len(left) > 0 && (m.signal == syscall.SIGINT || m.signal == 0) || len(left) > 1 {
		c.t.Fatalf("step %d: %q were left, although more was known", n, left)
	}
	if journals, _ := os.ReadDir(filepath.Join(c.dir, "redisops")); len(journals) > 0 {
		c.t.Fatalf("step %d: %s stays", n, journals[0].Name())
	}

	if backup {
		for name := range want {
			if want[name] != original[name] || name == "doomed:hash" && !slices.Contains(left, name) {
				c.server.Do("DEL", name)
			}
		}
		c.run("restore", "backup.resp")
		if diff := cmp.Diff(original, c.digests()); diff != "" {
			c.t.Fatalf("step %d, restored (-want +got):\n%s", n, diff)
		}
	}
	return happened
}

func TestMemberRemovalCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	for _, more := range [][]string{nil, {"--backup", "backup.resp"}} {
		for _, m := range mishaps {
			t.Run(fmt.Sprint(more, m.name), func(t *testing.T) {
				t.Parallel()
				c := newCrashSite(t)
				for n := 0; c.removeMembersAndResume(more, n, m); n++ {
				}
			})
		}
	}
}

func (c *crashSite) removeMembersAndResume(more []string, n int, m mishap) bool {
	c.reset()
	ctx := c.t.Context()
	c.server.Do("EVAL", `for i = 1, 150 do redis.call('HSET', 'doomed:hash', i % 3 == 0 and 'x' .. i or 'f' .. i, i) end`, 0)
	original := c.server.Client.HGetAll(ctx, "doomed:hash").Val()
	left, happened := c.cutOff(append([]string{"delete", "doomed:hash", "--members", "x*"}, more...), "HSCAN", n, m)

	want := maps.Clone(original)
	for field := range original {
		if c.server.Client.HSetNX(ctx, "doomed:hash", field, "new").Val() {
			want[field] = "new"
		} else if field[0] == 'x' {
			delete(want, field)
		}
	}
	left = append(left, c.run("delete", "--resume")...)
	got := c.server.Client.HGetAll(ctx, "doomed:hash").Val()
	if len(left) > 0 {
		maps.DeleteFunc(got, func(field, value string) bool { return field[0] == 'x' && value == original[field] })
	}
	if diff := cmp.Diff(want, got); diff != "" || len(left) > 0 && m.signal == syscall.SIGINT {
		c.t.Fatalf("step %d, left %q (-want +got):\n%s", n, left, diff)
	}
	return happened
}

func TestRestoreCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	for _, m := range mishaps[:2] {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			c := newCrashSite(t)
			c.reset()
			original := c.digests()
			c.run("delete", "--match", "doomed:*", "--backup", "backup.resp")
			for n, happened := 0, true; happened; n++ {
				c.server.Do("DEL", "doomed:a", "doomed:b", "doomed:hash", "doomed:stream")
				_, happened = c.cutOff([]string{"restore", "backup.resp"}, "EXISTS", n, m)
				for name, digest := range c.digests() {
					if !keyspace.IsTombstone([]byte(name)) && digest != original[name] {
						t.Fatalf("step %d: a reader could see part of %s", n, name)
					}
				}
				c.run("restore", "backup.resp")
				if diff := cmp.Diff(original, c.digests()); diff != "" {
					t.Fatalf("step %d (-want +got):\n%s", n, diff)
				}
			}
		})
	}
}

// A limit on file size stands in for a full disk: writes fail in the same way.
func TestFullDiskPutsKeysBack(t *testing.T) {
	t.Parallel()
	c := newCrashSite(t)
	c.reset()
	c.server.Do("SETRANGE", "doomed:long", 1<<20, "x")
	original := c.digests()
	command, _ := c.command("delete", "--match", "doomed:*", "--element-limit", "10", "--backup", "backup.resp")
	limited := exec.Command("sh", append([]string{"-c", `ulimit -f 100 && exec "$@"`, "sh"}, command.Args...)...)
	limited.Dir, limited.Env = command.Dir, command.Env
	out, _ := limited.CombinedOutput()
	if limited.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(out), "nothing was deleted") {
		t.Errorf("exit %d:\n%s", limited.ProcessState.ExitCode(), out)
	}
	if diff := cmp.Diff(original, c.digests()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if ttl := c.server.Client.PTTL(t.Context(), "doomed:hash").Val(); ttl <= 0 {
		t.Errorf("the TTL is %v", ttl)
	}
	for _, pattern := range []string{"backup*", "redisops/*"} {
		if files, _ := filepath.Glob(filepath.Join(c.dir, pattern)); len(files) > 0 {
			t.Errorf("%v stay", files)
		}
	}
}
