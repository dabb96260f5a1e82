package cmd

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/internal/activity"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// eachTrackingServer starts idle servers with latency-tracking on, as it is by default, and so much room.
func eachTrackingServer(t *testing.T, policy string, room int64, test func(*testing.T, *redistest.Server)) {
	t.Helper()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(7, 0) {
			return
		}
		server := build.Start(t, "--latency-tracking", "yes", "--maxmemory-policy", policy)
		server.Do("DEBUG", "POPULATE", 20_000)
		server.Do("CONFIG", "SET", "maxmemory", 0)
		server.InfoNumber("used_memory") // its first use takes memory too
		server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+room)
		test(t, server)
	})
}

func wordsOfRun(args ...string) string {
	output, _ := exec.Command("redisops", args...).CombinedOutput() // findings are no failure here
	return strings.Join(strings.Fields(string(output)), " ")
}

func TestTopDoesNotCountItsOwnMemoryAsGrowth(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "noeviction", 26<<20, func(t *testing.T, server *redistest.Server) {
		for range 2 {
			r := watchWhole(t, server.Addr)
			r.want(t, !slices.ContainsFunc(r.Findings, func(f rule.Finding) bool { return f.Rule == "memory-filling" }), "no growth")
			keepSending(t, server.Addr, "writer", 5*time.Millisecond, []any{"SET", "same", "value"})
		}
	})
}

func TestCheckSparesAServerWithoutRoomForHistograms(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "allkeys-lru", 400_000, func(t *testing.T, server *redistest.Server) {
		output := wordsOfRun("check", server.Addr)
		if evicted := server.InfoNumber("evicted_keys"); evicted > 0 {
			t.Errorf("%d keys were evicted", evicted)
		}
		gate := exec.Command("redisops", "audit", server.Addr, "--fail-on", "critical")
		if out, _ := gate.CombinedOutput(); gate.ProcessState.ExitCode() != exitPartial {
			t.Errorf("exit %d, though rules were not checked:\n%s", gate.ProcessState.ExitCode(), out)
		}
		for _, want := range []string{"in 20,000 keys", server.Addr + " is nearly full, so these commands were not sent: ACL LIST", "SLOWLOG GET"} {
			if !strings.Contains(output, want) {
				t.Errorf("no %q in: %s", want, output)
			}
		}
	})
}

func TestACacheThatAlwaysEvictsIsCheckedWhole(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "allkeys-lru", 100_000, func(t *testing.T, server *redistest.Server) {
		server.Do("FLUSHALL", "SYNC")
		for i := range 10_000 {
			server.Do("SETRANGE", fmt.Sprint("web:page:", i), 10_000, "x")
		}
		if output := wordsOfRun("audit", server.Addr); strings.Contains(output, "not sent") || strings.Contains(output, "PARTIAL") {
			t.Error(output)
		}
	})
}

// firstUses runs the program, and lists the commands that the server had never run before.
func firstUses(server *redistest.Server, args ...string) (output string, commands []string) {
	usage := func() map[string]activity.Usage {
		return activity.UsageOf(serverinfo.ParseInfo(fmt.Sprint(server.Do("INFO", "commandstats").Val())))
	}
	before := usage()
	output = wordsOfRun(args...)
	for command := range usage() {
		if _, used := before[command]; !used {
			commands = append(commands, command)
		}
	}
	slices.Sort(commands)
	return output, commands
}

func TestAFullServerGetsOnlyTheCommandsThatAJobNeeds(t *testing.T) {
	t.Parallel()
	const scanning = "memory|usage pexpiretime scan type"
	for line, want := range map[string]string{
		"check": "config|get " + scanning, "bigkeys": scanning, "memory": scanning, "keys": scanning, "lint": scanning, "audit": "config|get",
		"delete --match key:1 --dry-run": "memory|usage scan type",
	} {
		eachTrackingServer(t, "allkeys-lru", 150_000, func(t *testing.T, server *redistest.Server) {
			output, commands := firstUses(server, append(strings.Fields(line), server.Addr)...)
			needless := slices.DeleteFunc(commands, func(command string) bool { return slices.Contains(strings.Fields(want), command) })
			if len(needless) > 0 || strings.HasPrefix(output, "redisops:") {
				t.Errorf("%s used %q for the first time: %.500s", line, needless, output)
			}
		})
	}
}

func TestTopEvictsNothingForItsOwnCommands(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "allkeys-lru", 250_000, func(t *testing.T, server *redistest.Server) {
		server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu") // so that every route to hot keys is tried
		keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"SET", "key:1", "value"} })...)
		output, commands := firstUses(server, "top", server.Addr, "--for", "300ms")
		if evicted := server.InfoNumber("evicted_keys"); evicted > 0 || len(commands) > 0 {
			t.Errorf("%d keys were evicted, and %q used for the first time", evicted, commands)
		}
		if !regexp.MustCompile(`SET.*Not measured: hot keys.*--monitor.*slow commands, .*clients.*--allow-evictions`).MatchString(output) {
			t.Errorf("want the load, what was left out and how to get it in: %s", output)
		}
		r := watchWhole(t, server.Addr, "--allow-evictions")
		r.want(t, r.Slow != nil && len(r.Clients) > 0, "the slow log and the clients")
	})
}

func TestReadersSayWhatTheyDidToAFullServer(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"check", "bigkeys", "keys"} {
		eachTrackingServer(t, "allkeys-lru", 120_000, func(t *testing.T, server *redistest.Server) {
			output := wordsOfRun(verb, server.Addr, "--match", "key:1")
			evicted := server.InfoNumber("evicted_keys")
			want := fmt.Sprintf("%s evicted %s during this run. This run made the server keep about", server.Addr, wording.Plural(evicted, "key"))
			if evicted == 0 {
				want = "may now evict keys: this run made the server keep about"
			}
			if !strings.Contains(output, want) {
				t.Errorf("%s: no %q in: %s", verb, want, output)
			}
		})
	}
	eachTrackingServer(t, "noeviction", 120_000, func(t *testing.T, server *redistest.Server) {
		if output := wordsOfRun("check", server.Addr); !strings.Contains(output, "may now refuse writes: this run made the server keep about") {
			t.Errorf("no warning in: %s", output)
		}
		server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")-200_000)
		output := wordsOfRun("check", server.Addr)
		counts := regexp.MustCompile(`not checked \((\d+) rules in all.*; (\d+) rules not checked`).FindStringSubmatch(output)
		if strings.Count(output, "--allow-skipped") != 1 || counts == nil || counts[1] != counts[2] {
			t.Errorf("want the reason once, and one count twice, in: %s", output)
		}
		wantPhrases(t, wordsOfRun("check", server.Addr, "--allow-evictions"), "was already full at the start")
	})
}

func TestExpireRefusesAFullServerBeforeItsScanEvictsKeys(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "allkeys-lru", 100_000, func(t *testing.T, server *redistest.Server) {
		output, commands := firstUses(server, "expire", server.Addr, "--match", "key:1*", "--ttl", "1d", "--yes")
		if !strings.Contains(output, "nothing was changed: a TTL takes memory") || len(commands) > 0 {
			t.Errorf("it used %q for the first time: %s", commands, output)
		}
	})
}

func TestFleetAndTrimSayWhatTheyDidToAFullServer(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"fleet", "trim"} {
		eachTrackingServer(t, "allkeys-lru", 60_000, func(t *testing.T, server *redistest.Server) {
			server.Do("RPUSH", "log", 1, 2, 3)
			args := newFleetDir(t, "[[deployment]]\nname = 'cache'\nsource = '%s'\n", server.Addr).args()
			if verb == "trim" {
				args = []string{"trim", server.Addr, "log", "--keep", "1", "--end", "left", "--yes", "--journal-dir", t.TempDir()}
			}
			wantPhrases(t, wordsOfRun(args...), server.Addr+` evicted [\d,]+ keys during this run. This run made the server keep`)
		})
	}
}

func TestCheckGivesOneFigureForFullness(t *testing.T) {
	t.Parallel()
	eachTrackingServer(t, "noeviction", 400_000, func(t *testing.T, server *redistest.Server) {
		output := wordsOfRun("check", server.Addr)
		figures := regexp.MustCompile(`Memory is (\S+) full.* (\S+) of maxmemory`).FindStringSubmatch(output)
		if figures == nil || figures[1] != figures[2] {
			t.Errorf("want one figure twice in: %s", output)
		}
	})
}
