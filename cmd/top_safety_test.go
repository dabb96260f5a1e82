package cmd

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/internal/activity"
	"redisops/internal/redistest"
)

func TestTopDoesNoHarmToAFullServer(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fillForReaders(t, []*redistest.Server{server}, func(string) *redistest.Server { return server })
		for _, policy := range redistest.Policies {
			full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, server)
			settings := fmt.Sprint(server.Client.ConfigGet(t.Context(), "*").Val())
			r := watchWhole(t, server.Addr, "--for", "400ms")
			r.want(t, r.HotKeys != nil || r.why("hot keys") != "", "hot keys, or a reason")
			r.want(t, settings == fmt.Sprint(server.Client.ConfigGet(t.Context(), "*").Val()), "the same settings")
			full.Check(nil)
		}
	})
}

// binaryValue takes four times its length in a line of MONITOR.
var binaryValue = strings.Repeat("\x01", 8000)

func TestTopSparesAServerWithoutRoom(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("DEBUG", "POPULATE", 2000)
		server.Do("SET", "busy", binaryValue)
		full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru", Room: 400_000}, server)
		stop := keepSending(t, server.Addr, "writer", time.Millisecond, times(20, func(int) []any { return []any{"SET", "busy", binaryValue} })...)
		r := watchWhole(t, server.Addr)
		if r.Nodes[0].Route != activity.ByHotkeys {
			r.want(t, strings.Contains(r.text, `"hot_keys": null`) && strings.Contains(r.why("hot keys"), "--monitor"), "null, and the way out")
			_, wait := startTop(t, server.Addr, "--fail-on", "high")
			r.want(t, wait().exit == exitPartial, "that a gate does not pass without them")
		}
		r.want(t, server.InfoField("cmdstat_monitor") == "", "no MONITOR")
		stop()
		full.Check(nil)
	})
}

func TestTopPagesThroughClientsThatDoNotFitOneReply(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory-policy", "allkeys-lru")
		server.Do("DEBUG", "POPULATE", 2000)
		if build.AtLeast(7, 0) {
			server.Do("CONFIG", "SET", "latency-tracking", "no")
		}
		for range 800 {
			socket, err := net.Dial("tcp", server.Addr)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = socket.Close() })
		}
		redistest.Eventually(t, "all have connected", func() bool { return server.InfoNumber("connected_clients") > 800 })
		server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+200_000)
		r := watchWhole(t, server.Addr, "--for", "200ms")
		r.want(t, r.Clients[0].Connections > 800 || strings.Contains(r.why("clients"), "left out"), "all clients, or their number")
		r.want(t, server.InfoNumber("evicted_keys") == 0, "no eviction")
	})
}

func TestTopLeavesOtherHotkeysSessionsAlone(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(8, 6) {
			return
		}
		server := build.Start(t)
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"GET", "hot"} })...)
		session := func() string {
			_, text, _ := strings.Cut(fmt.Sprint(server.Do("HOTKEYS", "GET").Val()), "collection-start-time-unix-ms")
			return text[:min(len(text), 14)] + server.InfoField("hotkeys-tracking-active")
		}
		r := watchWhole(t, server.Addr)
		r.want(t, r.Nodes[0].Route == activity.ByHotkeys && server.Do("HOTKEYS", "GET").Val() == nil, "nothing left of our own session")

		for _, step := range [][]any{{"HOTKEYS", "START", "METRICS", 1, "CPU"}, {"HOTKEYS", "STOP"}} {
			server.Do(step...)
			theirs := session()
			r = watchUntil(t, server.Addr, `"key": "hot"`)
			r.want(t, session() == theirs, "their session as it was")
			r.want(t, r.Nodes[0].Route == activity.ByMonitor && r.HotKeys[0].Key == "hot" && r.Nodes[0].RouteNote != "", "MONITOR, with the reason")
		}

		server.Do("HOTKEYS", "RESET")
		var theirs string
		r = duringWindow(t, server, func() {
			redistest.Eventually(t, "top knows its session", func() bool { return strings.HasPrefix(server.InfoField("cmdstat_hotkeys|get"), "calls=2") })
			time.Sleep(5 * time.Millisecond) // a session is known by the millisecond of its start
			server.Do("HOTKEYS", "STOP")
			server.Do("HOTKEYS", "START", "METRICS", 1, "NET")
			theirs = session()
		})
		r.want(t, session() == theirs && r.HotKeys == nil && strings.Contains(r.why("hot keys"), "someone else"), "a session that took the place of ours left alone")
	})
}

func TestTopLosesOnlyTheDeniedPart(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("SET", "hot", "value")
		server.Do("CONFIG", "SET", "slowlog-log-slower-than", 0) // so that there is a key to size, however short the bursts
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"GET", "hot"} })...)
		grantDocumented(t, server, "`top`")
		runDocumented(t, server.Dir, "top --for 300ms "+server.Addr, server)
		runDocumented(t, server.Dir, "top --for 300ms --monitor "+server.Addr, server)

		for _, c := range []struct{ denied, part, grant string }{
			{"slowlog", "slow commands", "+slowlog|get"}, {"client", "clients", "+client|list"}, {"info", "rates and commands", "+info"},
			{"monitor", "hot keys", "+monitor"}, {"wait", "hot keys", "+wait"}, {"command", "key names", "+command|info"},
			{"memory", "sizes of keys", "+memory|usage"},
		} {
			server.Do("ACL", "SETUSER", "limited", "reset", "on", ">secret", "~*", "+@all", "-"+c.denied)
			_, wait := startTop(t, server.Addr, "--user", "limited", "--monitor", "--for", "500ms")
			r := wait()
			r.want(t, r.exit == exitPartial && strings.Contains(r.why(c.part), c.grant), "exit 3 and the grant "+c.grant)
			r.want(t, (r.Slow == nil) == (c.denied == "slowlog") && (r.Commands == nil) == (c.denied == "info"), "only that part missing")
			sampled := r.HotKeys != nil || strings.Contains(r.why("hot keys"), "MONITOR saw only") // without INFO, bursts are the shortest
			r.want(t, sampled != slices.Contains([]string{"monitor", "wait", "command"}, c.denied), "hot keys unless they need "+c.denied)
		}
	})
}

func TestTopFallsBackOnLFUCounters(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--maxmemory-policy", "allkeys-lfu")
	server.Do("DEBUG", "POPULATE", 1000)
	server.Do("EVAL", `for i = 1, 20000 do redis.call("GET", "key:77") end`, 0)
	server.Do("ACL", "SETUSER", "limited", "on", ">secret", "~*", "+@all", "-monitor")
	r := watchWhole(t, server.Addr, "--user", "limited", "--monitor", "--allow-skipped")
	r.want(t, r.Nodes[0].Route == activity.ByLFU && len(r.HotKeys) == 1 && r.HotKeys[0].Key == "key:77" && r.HotKeys[0].Share == nil, "the key, without a share")
	r.want(t, len(r.Commands) == 0, "none of the scan's commands")
}

func TestTopShowsNoValueAndNoSecretName(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--slowlog-log-slower-than", "0", "--rename-command", "FLUSHDB", "zqflush", "--rename-command", "APPEND", "zqappend")
		keepSending(t, server.Addr, "web", 20*time.Millisecond, [][]any{
			{"AUTH", "zq", "zq"}, {"zqflush"}, {"zqappend", "a\x1b[2J\xff", "zq"}, {"MSET", "b", "zq", "c", "zq"}, {"PUBLISH", "zq", "zq"}, {"ECHO", "zq"},
			{"EVAL", "return redis.call('SET', KEYS[1], 'zq')", 1, "d", "zq"}, {"XADD", "e", "*", "zq", "zq"},
			{"XREAD", "STREAMS", "e", "0"}, {"ZUNIONSTORE", "f", 1, "g", "WEIGHTS", 73190}, {"SET", "h", strings.Repeat("zq\" \"", 40_000)},
		}...)
		for extension, text := range outputsOf(t, []string{"top", server.Addr, "--for", "700ms", "--monitor", "--all"}, "txt json html md csv") {
			if at := privateText.FindIndex(randomText.ReplaceAll(text, nil)); at != nil || bytes.ContainsAny(text, "\x1b") {
				t.Errorf("%s has a value, a secret name or a control character:\n%.3000s", extension, text)
			}
			if extension == "txt" && !bytes.Contains(text, []byte("APPEND")) {
				t.Errorf("the original name of a renamed command is missing:\n%s", text)
			}
		}
	})
}

func TestTopFollowsThroughAnOutage(t *testing.T) {
	t.Parallel()
	server, path := redistest.Start(t), filepath.Join(t.TempDir(), "night.jsonl")
	process := exec.Command("redisops", "top", server.Addr, "--follow", "--for", "200ms", "--output", path)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = process.Process.Kill() }()
	awaitLast := func(failed bool) {
		redistest.Eventually(t, fmt.Sprint("the last line has failed: ", failed), func() bool {
			var last struct {
				Schema int
				Failed bool
			}
			text, _ := os.ReadFile(path)
			for lines := bufio.NewScanner(bytes.NewReader(text)); lines.Scan(); {
				last.Failed = false
				_ = json.Unmarshal(lines.Bytes(), &last)
			}
			return last.Schema == 1 && last.Failed == failed
		})
	}
	awaitLast(false)
	server.Kill()
	awaitLast(true)
	server.Restart()
	awaitLast(false)
	_ = process.Process.Signal(os.Interrupt)
	if _ = process.Wait(); process.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("exit %d", process.ProcessState.ExitCode())
	}
	text, _ := os.ReadFile(path)
	for line := range bytes.Lines(text) {
		if !json.Valid(line) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestTopReportsTheWindowSoFarWhenInterrupted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := duringWindow(t, server, func() {})
	r.want(t, r.exit == exitInterrupted && !r.Complete && r.Nodes[0].Ops != nil, "a partial report")
	r.want(t, server.InfoField("hotkeys-tracking-active") != "1", "no session left running")
}

func TestTopKeepsTheHotKeysOfASessionThatEndsEarly(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(8, 6) {
			return
		}
		server := build.Start(t, "--maxmemory", "100mb")
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"GET", "hot"} })...)
		tracked := func() bool { return strings.Contains(fmt.Sprint(server.Do("HOTKEYS", "GET").Val()), "[hot ") }
		ended := func() bool { return server.Do("HOTKEYS", "GET").Val() == nil }

		r := duringWindow(t, server, func() { redistest.Eventually(t, "the key is tracked", tracked) })
		r.want(t, r.exit == exitInterrupted && len(r.HotKeys) > 0 && r.HotKeys[0].Key == "hot", "the hot key after Ctrl-C")
		r.want(t, ended(), "nothing left of the session")

		r = duringWindow(t, server, func() {
			redistest.Eventually(t, "the key is tracked", tracked)
			server.Do("CONFIG", "SET", "maxmemory", "10mb")
			redistest.Eventually(t, "the session has freed its memory", ended)
		})
		r.want(t, len(r.HotKeys) > 0 && strings.Contains(r.Nodes[0].RouteNote, "filling up"), "the hot key, and why the session ended")
	})
}

func TestTopLogsInForItsBurstsWithAPasswordCommand(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("ACL", "SETUSER", "watcher", "on", ">token", "~*", "+@all")
	keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"GET", "hot"} })...)
	watchUntil(t, server.Addr, `"key": "hot"`, "--monitor", "--user", "watcher", "--password-command", "echo token")
	if refused := fmt.Sprint(server.Do("ACL", "LOG").Val()); refused != "[]" {
		t.Errorf("the server refused a login: %s", refused)
	}
}
