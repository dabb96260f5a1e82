package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/redistest"
)

func exitCodeOf(t *testing.T, line string) int {
	s, args := &streams{out: io.Discard, err: io.Discard}, strings.Fields(line)
	root := newRoot(s)
	root.SetArgs(args)
	return s.exit(t.Context(), root.ExecuteContext(t.Context()), args)
}

// faults each fail a gate by themselves, so that hiding one is enough to pass wrongly.
// They lie in database 3 or 0, beside harmless keys.
var faults = []struct {
	name, script string
	// lines are the runs that the fault fails. EARLIER is a dump without it.
	lines []string
}{
	{"long string", `redis.call("SETRANGE", "shop:page:1", 11000, "x")`, sizeGates},
	{"many fields", `for i = 1, 5001 do redis.call("HSET", "shop:page:1", i, 1) end`, sizeGates},
	{"other database", `redis.call("SELECT", 3) redis.call("SETRANGE", "shop:page:1", 11000, "x")`, sizeGates},
	{"lock", `redis.call("SET", "shop:lock:1", "held")`, []string{"lint SOURCE", "lint SOURCE --without-ttl --allow-empty"}},
	{"reentrant lock", `redis.call("HSET", "shop:lock:1", "holder", 1)`, []string{"lint SOURCE"}},
	{"lost TTL", `redis.call("PERSIST", "web:session:1")`, []string{"lint SOURCE", "lint SOURCE --type string --allow-empty"}},
	{"growth", `for i = 1, 900 do redis.call("SET", "shop:cart:" .. i, "x") end`, []string{"diff EARLIER SOURCE --max-growth 100%"}},
}

var sizeGates = []string{
	"bigkeys SOURCE --fail-on high", "memory SOURCE --fail-on high", "keys SOURCE --big --fail-on high", "keys SOURCE --fail-on high",
	"diff EARLIER SOURCE --fail-on high", "lint SOURCE", "bigkeys SOURCE --fail-on high --min-size 1kb --allow-empty",
	"inspect SOURCE shop:page:1 --fail-on high",
}

// readCommands are all that a reading verb may send, and that an ACL can deny.
var readCommands = strings.Fields(`scan type pttl strlen hlen memory object info select dbsize config time cluster command client role
	acl slowlog latency hscan getrange exists eval`)

func TestWithholdingNeverPassesAFailingRun(t *testing.T) {
	t.Parallel()
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			server, dir := redistest.Start(t), t.TempDir()
			snapshot := func(name, script string) string {
				server.Do("EVAL", script+" return 0", 0)
				if err := os.Rename(server.Save(), filepath.Join(dir, name)); err != nil {
					t.Fatal(err)
				}
				return filepath.Join(dir, name)
			}
			otherShard := snapshot("other.rdb", `redis.call("SET", "shop:order:1", "x")`)
			server.Do("FLUSHALL")
			earlier := snapshot("earlier.rdb", `for i = 1, 60 do redis.call("SET", "web:session:" .. i, "x", "EX", 9999) end`)
			dump, err := os.ReadFile(snapshot("faulty.rdb", fault.script))
			if err != nil {
				t.Fatal(err)
			}
			run := func(line, source string) int {
				return exitCodeOf(t, strings.NewReplacer("SOURCE", source, "EARLIER", earlier).Replace(line)+" --max-load 100")
			}
			mustNotPass := func(t rapid.TB, line, source, withheld string) {
				if run(line, source) == exitDone {
					t.Fatalf("%s passes without %s", line, withheld)
				}
			}
			denying := func(commands []string) string {
				rules := []any{"ACL", "SETUSER", "limited", "reset", "on", ">secret", "~*", "+@all"}
				for _, command := range commands {
					rules = append(rules, "-"+command)
				}
				server.Do(rules...)
				return "redis://limited:secret@" + server.Addr
			}
			for _, line := range fault.lines {
				if live, saved := run(line, server.Addr), run(line, filepath.Join(dir, "faulty.rdb")); live != exitFindings || saved != exitFindings {
					t.Fatalf("%s exits %d on the server and %d on its dump, with nothing withheld", line, live, saved)
				}
				for _, command := range readCommands {
					mustNotPass(t, line, denying([]string{command}), command)
				}
			}

			rapid.Check(t, func(t *rapid.T) {
				line := rapid.SampledFrom(fault.lines).Draw(t, "line")
				commands := rapid.SliceOfN(rapid.SampledFrom(readCommands[1:]), 2, 8).Draw(t, "denied")
				mustNotPass(t, line, denying(commands), fmt.Sprint(commands))

				from := rapid.IntRange(0, len(dump)-1).Draw(t, "from")
				to := rapid.OneOf(rapid.Just(len(dump)), rapid.IntRange(from+1, len(dump))).Draw(t, "to")
				shards := filepath.Join(dir, "shards")
				other, err := os.ReadFile(otherShard)
				if err = errors.Join(err, os.MkdirAll(shards, 0o700), os.WriteFile(filepath.Join(shards, "whole.rdb"), other, 0o600),
					os.WriteFile(filepath.Join(shards, "cut.rdb"), slices.Concat(dump[:from], dump[to:]), 0o600)); err != nil {
					t.Fatal(err)
				}
				source := rapid.SampledFrom([]string{shards, filepath.Join(shards, "cut.rdb")}).Draw(t, "source")
				mustNotPass(t, line, source, fmt.Sprintf("bytes %d to %d of the dump", from, to))
			})
		})
	}
}

func TestWithholdingNeverPassesAFailingAudit(t *testing.T) {
	t.Parallel()
	// With no persistence, and nothing else that is critical.
	server := redistest.Start(t)
	server.Do("SET", "shop:cart:1", "x")
	for _, line := range []string{"audit SOURCE --fail-on critical", "check SOURCE --fail-on critical"} {
		if code := exitCodeOf(t, strings.Replace(line, "SOURCE", server.Addr, 1)); code != exitFindings {
			t.Fatalf("%s exits %d with nothing withheld", line, code)
		}
		for _, command := range readCommands {
			server.Do("ACL", "SETUSER", "limited", "reset", "on", ">secret", "~*", "+@all", "-"+command)
			if exitCodeOf(t, strings.Replace(line, "SOURCE", "redis://limited:secret@"+server.Addr, 1)) == exitDone {
				t.Errorf("%s passes without %s", line, command)
			}
		}
	}
}

func TestShardThatIsDownNeverPassesAFailingRun(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, false)
	for i := range 30 {
		cluster.Owner(fmt.Sprint("shop:cart:", i)).Do("SET", fmt.Sprint("shop:cart:", i), "x")
	}
	seed, owner := cluster.Primaries[0], cluster.Owner("shop:page:1")
	if seed == owner {
		seed = cluster.Primaries[1]
	}
	earlier := filepath.Join(t.TempDir(), "earlier.json")
	outputOf(t, "memory", seed.Addr, "--output", earlier)
	owner.Do("SETRANGE", "shop:page:1", 11000, "x")
	inputs := strings.NewReplacer("SOURCE", seed.Addr, "EARLIER", earlier)
	for _, line := range sizeGates {
		if code := exitCodeOf(t, inputs.Replace(line)); code != exitFindings {
			t.Errorf("%s exits %d with every shard up", line, code)
		}
	}
	owner.Kill()
	for _, line := range sizeGates {
		if exitCodeOf(t, inputs.Replace(line)+" --timeout 1s") == exitDone {
			t.Errorf("%s passes with the shard down", line)
		}
	}
}

func TestUpgradeMakesNoFindingOfAnOldBaselineNew(t *testing.T) {
	t.Parallel()
	line := goldenInputs.Replace("check UNTIDY --conf CACHE --baseline RELEASED/check.json")
	if printed := transcript(t, streams{}, strings.Fields(line)); !bytes.HasSuffix(printed, []byte("exit 0\n")) {
		t.Errorf("%s", printed)
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestClosedPipeDoesNotPassAGate(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]int{"keys SHOP": exitDone, "keys SHOP --fail-on high": exitFindings, "lint SHOP": exitFindings} {
		s, args := &streams{out: closedPipe{}, err: io.Discard}, strings.Fields(goldenInputs.Replace(line))
		root := newRoot(s)
		root.SetArgs(args)
		if got := s.exit(t.Context(), root.ExecuteContext(t.Context()), args); got != want {
			t.Errorf("%s exits %d, want %d", line, got, want)
		}
	}
}

func TestRunsThatSelectOtherNamesHaveOtherMetrics(t *testing.T) {
	t.Parallel()
	labelsOf := func(args ...string) string {
		path := filepath.Join(t.TempDir(), "run.prom")
		_ = exec.Command("redisops", append([]string{"memory", "../examples/shop.rdb", "--output", path}, args...)...).Run()
		text, _ := os.ReadFile(path)
		return string(regexp.MustCompile(`redisops_run_failed\{.*\}`).Find(text))
	}
	carts := labelsOf("--match", "shop:cart:*")
	if carts == "" || strings.Contains(carts, "cart") || carts == labelsOf("--match", "shop:order:*") {
		t.Errorf("want labels of its own, without the glob: %s", carts)
	}
	for _, flag := range []string{"--redact", "--policy=missing.toml"} {
		if got := labelsOf("--match", "shop:cart:*", flag); got != carts {
			t.Errorf("%s gives %s, not %s", flag, got, carts)
		}
	}
}

func TestAFailedGateLeavesNoOldResultForCI(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, verb := range []string{"lint", "audit"} {
		for _, name := range []string{"junit.xml", "result.sarif"} {
			path := filepath.Join(dir, name)
			if err := os.WriteFile(path, []byte("all passed"), 0o600); err != nil {
				t.Fatal(err)
			}
			runIn(t, dir, exitFailed, verb, "missing.rdb", "--output", name)
			if text, _ := os.ReadFile(path); !strings.Contains(string(text), "missing.rdb") {
				t.Errorf("%s left in %s: %s", verb, name, text)
			}
		}
	}
}
