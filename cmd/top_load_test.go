package cmd

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/traffic"
)

// keepDoing repeats a step, with a pause, until the test ends or stop is called. It returns after the first.
func keepDoing(t *testing.T, pause time.Duration, step func(round int)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	step(0)
	running.Go(func() {
		for round := 1; ctx.Err() == nil; round++ {
			time.Sleep(pause)
			step(round)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// keepPiping has a client of some name send one pipeline after another. Errors are part of the load.
func keepPiping(t *testing.T, addr, name string, pause time.Duration, commands func(round int) [][]any) (stop func()) {
	client := redis.NewClient(&redis.Options{Addr: addr, ClientName: name, PoolSize: 1, MaxRetries: -1, DisableIdentity: true, Protocol: 2})
	t.Cleanup(func() { _ = client.Close() })
	return keepDoing(t, pause, func(round int) {
		pipe := client.Pipeline()
		for _, args := range commands(round) {
			pipe.Do(context.Background(), args...)
		}
		_, _ = pipe.Exec(context.Background())
	})
}

func keepSending(t *testing.T, addr, name string, pause time.Duration, commands ...[]any) (stop func()) {
	return keepPiping(t, addr, name, pause, func(int) [][]any { return commands })
}

// times makes so many commands.
func times(count int, command func(i int) []any) [][]any {
	commands := make([][]any, count)
	for i := range commands {
		commands[i] = command(i)
	}
	return commands
}

// topReport is the JSON of top.
type topReport struct {
	traffic.Result
	Summary  string
	Complete bool
	Gaps     []string
	Findings []rule.Finding
	Skipped  []rule.Skipped

	exit int
	text string
}

func topProcess(addr string, flags ...string) *exec.Cmd {
	process := exec.Command("redisops", append([]string{"top", addr, "--for", "700ms", "--format", "json"}, flags...)...)
	process.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "REDISCLI_AUTH=secret")
	return process
}

// startTop begins a window. Its result waits for the report.
func startTop(t *testing.T, addr string, flags ...string) (process *exec.Cmd, wait func() *topReport) {
	t.Helper()
	var out, messages bytes.Buffer
	process = topProcess(addr, flags...)
	process.Stdout, process.Stderr = &out, &messages
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Process.Kill() })
	return process, func() *topReport {
		t.Helper()
		_ = process.Wait()
		r := &topReport{exit: process.ProcessState.ExitCode(), text: out.String()}
		if err := json.Unmarshal(out.Bytes(), r); err != nil {
			t.Fatalf("top %q: exit %d, %v\n%s", flags, r.exit, err, &messages)
		}
		return r
	}
}

// watchWhole requires a whole result.
func watchWhole(t *testing.T, addr string, flags ...string) *topReport {
	t.Helper()
	_, wait := startTop(t, addr, flags...)
	r := wait()
	if r.exit != 0 {
		t.Fatalf("top %q: exit %d: %q", flags, r.exit, r.Gaps)
	}
	return r
}

// watchUntil tries longer windows until a report has the text, since a busy machine holds back the load.
func watchUntil(t *testing.T, addr, text string, flags ...string) (r *topReport) {
	t.Helper()
	for _, length := range []string{"700ms", "2s", "4s", "8s"} {
		if r = watchWhole(t, addr, append(flags, "--for", length)...); strings.Contains(r.text, text) {
			return r
		}
	}
	r.want(t, false, text)
	return nil
}

// duringWindow acts once top has taken its first reading, and then ends the window.
func duringWindow(t *testing.T, server *redistest.Server, act func()) *topReport {
	t.Helper()
	server.Do("CONFIG", "RESETSTAT")
	process, wait := startTop(t, server.Addr, "--for", "5m")
	redistest.Eventually(t, "the window has begun", func() bool {
		return server.InfoField("cmdstat_monitor")+server.InfoField("cmdstat_hotkeys|start") != ""
	})
	act()
	_ = process.Process.Signal(os.Interrupt)
	return wait()
}

// finding requires one of the rule whose message has the words.
func (r *topReport) finding(t *testing.T, id, words string) rule.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f rule.Finding) bool { return f.Rule == id && strings.Contains(f.Message, words) })
	if i < 0 {
		t.Fatalf("no finding of %s says %q:\n%.6000s", id, words, r.text)
	}
	return r.Findings[i]
}

func (r *topReport) command(name string) traffic.Command {
	for _, c := range r.Commands {
		if c.Command == name {
			return c
		}
	}
	return traffic.Command{}
}

// why gives the reasons for which a part was not measured.
func (r *topReport) why(part string) (reasons string) {
	for _, u := range r.NotMeasured {
		if string(u.Part) == part {
			reasons += u.Reason
		}
	}
	return reasons
}

func (r *topReport) want(t *testing.T, holds bool, what string) {
	t.Helper()
	if !holds {
		t.Fatalf("wanted %s:\n%.7000s", what, r.text)
	}
}
