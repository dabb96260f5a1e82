package cmd

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// adverseRuns has a command line for every verb, and a command that the verb
// sends only once it is well under way. SHOP is the example dump, and SAVED an
// export of it.
var adverseRuns = []struct{ line, midway string }{
	{"bigkeys SERVER", "usage"},
	{"memory SERVER", "usage"},
	{"keys SERVER", "usage"},
	{"inspect SERVER shop:orders:by-time --db 0", "ZRANGE"},
	{"diff SHOP SERVER", "usage"},
	{"delete SERVER shop:orders:by-time --db 0 --yes --retry-for 200ms", "ZREMRANGEBYRANK"},
	{"restore SERVER SAVED --into-db 5 --retry-for 200ms", "ZADD"},
	{"lint SERVER", "usage"},
	{"audit SERVER", "SLOWLOG"},
	{"check SERVER", "usage"},
	{"export SHOP", ""},
	{"rules", ""},
}

// adverseRun is one verb's process, not yet started, against a server of its own.
type adverseRun struct {
	*exec.Cmd
	server *redistest.Server
	proxy  *redistest.Proxy
	midway string
	stderr bytes.Buffer
}

func eachAdverseRun(t *testing.T, serversOnly bool, test func(t *testing.T, run *adverseRun)) {
	t.Parallel()
	shop, saved := filepath.Join(examplesDir(), "shop.rdb"), filepath.Join(t.TempDir(), "saved.resp")
	outputOf(t, "export", shop, "--type", "zset", "--output", saved)
	for _, c := range adverseRuns {
		if serversOnly && c.midway == "" {
			continue
		}
		args := strings.Fields(c.line)
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			run := &adverseRun{server: startShop(t), midway: c.midway}
			run.proxy = redistest.StartProxy(t, run.server.Addr)
			for i, arg := range args {
				args[i] = strings.NewReplacer("SERVER", run.proxy.Addr, "SHOP", shop, "SAVED", saved).Replace(arg)
			}
			run.Cmd = exec.CommandContext(t.Context(), "redisops", args...)
			run.Env = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
			run.Stderr = &run.stderr
			test(t, run)
		})
	}
}

func (r *adverseRun) exitCode(t *testing.T) int {
	t.Helper()
	if err := r.Run(); r.ProcessState == nil {
		t.Fatal(err)
	}
	if strings.Contains(r.stderr.String(), "goroutine ") {
		t.Fatalf("it crashed:\n%s", &r.stderr)
	}
	return r.ProcessState.ExitCode()
}

// requireFailure accepts any ending that cannot be taken for a whole result.
func (r *adverseRun) requireFailure(t *testing.T) {
	t.Helper()
	if code := r.exitCode(t); code != exitFailed && code != exitPartial || r.stderr.Len() == 0 {
		t.Errorf("exit %d with the message %q", code, &r.stderr)
	}
}

func TestEveryVerbWithAClosedPipe(t *testing.T) {
	eachAdverseRun(t, false, func(t *testing.T, run *adverseRun) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		reader.Close()
		run.Stdout, run.Args = writer, append(run.Args, "--quiet")
		if run.Args[1] == "delete" {
			// A plan that nobody could see is not carried out.
			if run.requireFailure(t); run.server.Do("EXISTS", "shop:orders:by-time").Val() != int64(1) {
				t.Error("the key was deleted")
			}
		} else if code := run.exitCode(t); code > exitFindings || run.stderr.Len() > 0 {
			t.Errorf("exit %d with the message %q", code, &run.stderr)
		}
	})
}

func TestKeysFinishesItsFileBesideAClosedPipe(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	shop, path := filepath.Join(examplesDir(), "shop.rdb"), filepath.Join(t.TempDir(), "keys.csv")
	process := exec.CommandContext(t.Context(), "redisops", "keys", shop, "-o", "-", "-o", path)
	process.Stdout = writer
	if err := process.Run(); err != nil {
		t.Fatal(err)
	}
	const shopKeys = 4647
	if rows, err := os.ReadFile(path); err != nil || bytes.Count(rows, []byte("\n")) != 1+shopKeys {
		t.Errorf("the file has %d lines: %v", bytes.Count(rows, []byte("\n")), err)
	}
}

func TestEveryVerbWithAFullDisk(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/full")
	}
	eachAdverseRun(t, false, func(t *testing.T, run *adverseRun) {
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer full.Close()
		run.Stdout = full
		if run.requireFailure(t); !strings.Contains(run.stderr.String(), "no space left") {
			t.Errorf("the message %q does not name the cause", &run.stderr)
		}
	})
}

func TestEveryVerbWithAServerThatHangs(t *testing.T) {
	eachAdverseRun(t, true, func(t *testing.T, run *adverseRun) {
		run.proxy.On(run.midway, 1, func() redistest.Fault {
			run.server.Signal(syscall.SIGSTOP)
			return redistest.Pass
		})
		run.Args = append(run.Args, "--timeout", "300ms")
		run.requireFailure(t)
	})
}

func TestEveryVerbWithAServerThatIsKilled(t *testing.T) {
	eachAdverseRun(t, true, func(t *testing.T, run *adverseRun) {
		run.proxy.On(run.midway, 1, func() redistest.Fault {
			run.server.Kill()
			return redistest.Pass
		})
		run.requireFailure(t)
	})
}

func TestEveryVerbInterrupted(t *testing.T) {
	eachAdverseRun(t, true, func(t *testing.T, run *adverseRun) {
		// The delay keeps the verb from finishing before it has seen the signal.
		process := make(chan *os.Process, 1)
		run.proxy.On(run.midway, 1, func() redistest.Fault {
			_ = (<-process).Signal(os.Interrupt) // if it has ended, its exit code tells
			run.proxy.SetDelay(200 * time.Millisecond)
			return redistest.Pass
		})
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		process <- run.Process
		if _ = run.Wait(); run.ProcessState.ExitCode() != exitInterrupted {
			t.Errorf("%v with the message %q", run.ProcessState, &run.stderr)
		}
	})
}
