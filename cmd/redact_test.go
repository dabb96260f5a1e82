package cmd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// Each private word holds "zq", and each private number 73190, so that any part of one shows.
var privateText = regexp.MustCompile(`(?i)zq|[^.\d]73190`)

// randomText may look private by chance: a page's checksums, and the paths of temporary files.
var randomText = regexp.MustCompile(`sha256-[^']*|TestRedaction\w*`)

// plantNames puts private words wherever a report has a place for a name or a value.
func plantNames(server *redistest.Server) {
	big := strings.Repeat("v", 20_000)
	for i := range 30 {
		server.Do("SET", fmt.Sprintf("shop:cart:73190%02d", i), big)
		server.Do("SET", fmt.Sprintf("shop:reset:zq%d@example.com", i), 1)
		// However many keys have a word, it may be a customer's name.
		server.Do("SET", fmt.Sprintf("crm:zqsmith:order:%d", i), 1)
		server.Do("SET", fmt.Sprintf("crm:zqjones:order:%d:status", i), 1)
		server.Do("SET", fmt.Sprintf("api:key:zq%c%dk", 'A'+i%26, i), 1)
		server.Do("SET", fmt.Sprintf("shop:{zqtag}:item:%d", i), big)
		server.Do("HSET", "shop:hash:zqann", fmt.Sprintf("zqfield:%d", i), 1)
	}
	for _, name := range []string{
		"shop:vip:zqann", "zq ann", "Shop:zqann:1", "shop:lock:zqann", "shop:{zqann}:a", "shop::zqann", "\xac\xed\x00\x05t\x00\x05zqann",
		"zq\xff", "shop:zqann:undefined", "shop:user7319042", "shop:userZq", "shop:q:%7A%71%22zq", "zq.dotted.name", "cache:zqann",
		"shop:{zq", "shop:long:" + strings.Repeat("zq:", 100), "bull:zqmail:7319042", "shop:zqë",
	} {
		server.Do("SET", name, big+big)
	}
	server.Do("SET", "shop:string:zqann", strings.Repeat("zqvalue", 5000), "EX", 3600)
	server.Do("HSET", "shop:hash:zqann", "zqfield", strings.Repeat("zq", 1<<20), "7319042", 1)
	server.Do("XADD", "shop:stream:zqann", "7319042-1", "zqfield", "zqvalue")
	server.Do("XGROUP", "CREATE", "shop:stream:zqann", "zqgroup", 0)
	server.Do("XREADGROUP", "GROUP", "zqgroup", "zqconsumer", "STREAMS", "shop:stream:zqann", ">")
	server.Do("EVAL", `for i = 1, 12000 do
		redis.call("RPUSH", "queue:zqann", "zq" .. i)
		redis.call("ZADD", "shop:zset:zqann", 7319000 + i % 100, "zq" .. i)
		redis.call("SADD", "shop:set:zqann", "zq" .. i)
	end`, 0)
}

// privateSources returns a server and its dump, another shard and an earlier reading.
func privateSources(t *testing.T) (live, first, second, earlier string) {
	t.Helper()
	server, dir := redistest.Start(t, "--maxmemory-policy", "allkeys-lfu", "--slowlog-log-slower-than", "0"), t.TempDir()
	save := func(name string) string {
		if err := os.Rename(server.Save(), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	server.Do("SET", "vanished:zqbob", 1)
	earlier = save("earlier.rdb")
	server.Do("RENAME", "vanished:zqbob", "shop:cart:1")
	second = save("second.rdb")
	server.Do("DEL", "shop:cart:1")
	plantNames(server)
	return server.Addr, save("first.rdb"), second, earlier
}

// privateTraffic returns a server on which a client with a private name keeps using private keys.
func privateTraffic(t *testing.T) string {
	t.Helper()
	server := redistest.Start(t, "--slowlog-log-slower-than", "0")
	server.Do("SET", "shop:cart:7319001", strings.Repeat("zq", 10_000))
	sha := server.Do("SCRIPT", "LOAD", "return 'zq'").Val()
	keepSending(t, server.Addr, "zq-api", 20*time.Millisecond, [][]any{
		{"GET", "shop:cart:7319001"}, {"SET", "shop:vip:zqann", "zqvalue"}, {"KEYS", "zq*"}, {"EVAL", "return 'zq'", 1, "zq ann"},
		{"EVALSHA", sha, 0, "zq"}, {"GET", "shop:zq:" + strings.Repeat("7319042", 100)}, {"PUBLISH", "zq", "zq"},
	}...)
	return server.Addr
}

func TestRedactionLeavesNoNameInAnyFormat(t *testing.T) {
	t.Parallel()
	live, first, second, earlier := privateSources(t)
	baseline, conf := filepath.Join(t.TempDir(), "baseline.json"), filepath.Join(examplesDir(), "cache.conf")
	if out, err := exec.Command("redisops", "check", earlier, "--fail-on", "never", "--output", baseline).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const documents, judged, inside = "txt json csv html md prom", "txt json csv html md prom xml sarif", "txt json html md"
	type run struct {
		args       []string
		extensions string
	}
	runs := []run{
		{[]string{"check", first, second, "--allow-copies", "--all", "--baseline", baseline, "--conf", conf, "--declare", "shop:vip:zqann"}, judged},
		{[]string{"audit", conf, first}, judged},
		{[]string{"audit", live, "--scan"}, judged},
		{[]string{"check", live, "--all"}, judged},
		{[]string{"memory", first, second, "--allow-copies", "--all", "--tree", "--declare", "zqtypo:{int}"}, documents},
	}
	busy := privateTraffic(t)
	runs = append(runs,
		run{[]string{"top", busy, "--for", "400ms", "--all"}, judged},
		run{[]string{"top", busy, "--for", "400ms", "--all", "--monitor"}, judged})
	for _, source := range []string{first, live} {
		runs = append(runs,
			run{[]string{"lint", source}, judged},
			run{[]string{"memory", source, "--all", "--fail-on", "high"}, documents},
			run{[]string{"bigkeys", source, "--match", "*[zq0]*", "--top", "99", "--fail-on", "high"}, documents},
			run{[]string{"diff", baseline, source, "--all", "--fail-on", "high"}, documents},
			run{[]string{"keys", source, "--pattern-column"}, "txt jsonl csv"},
			run{[]string{"keys", source, "--fail-on", "high"}, "txt jsonl csv"})
		for key := range strings.FieldsSeq("shop:hash:zqann shop:stream:zqann shop:zset:zqann shop:set:zqann shop:string:zqann queue:zqann") {
			runs = append(runs, run{[]string{"inspect", source, key, "--values", "--fail-on", "high"}, inside})
		}
	}
	for _, c := range slices.Clone(runs) {
		if c.args[0] != "keys" && !slices.Contains(c.args, live) {
			saved := filepath.Join(t.TempDir(), "saved.json")
			if err := os.WriteFile(saved, outputsOf(t, c.args, "json")["json"], 0o600); err != nil {
				t.Fatal(err)
			}
			runs = append(runs, run{[]string{"show", saved, "--all", "--name", c.args[0]}, c.extensions})
		}
	}
	fleet := newFleetDir(t, "[[deployment]]\nname = 'a'\nsource = %q\nfail_on = 'never'\n[[deployment]]\nname = 'b'\nsource = 'b.rdb'", first)
	for night := range 3 { // a pattern with a private word grows
		fleet.write("b.rdb", strings.ReplaceAll(dumpOf(firstNight.AddDate(0, 0, night), 5, 20+20*night), "order", "zqord"))
		fleet.run(0, "--fail-on", "never")
	}
	runs = append(runs,
		run{[]string{"show", filepath.Join(fleet.path, "reports", "fleet.json"), "--all", "--name", "fleet"}, documents},
		run{[]string{"show", filepath.Join(fleet.path, "reports", "b", "latest.json"), "--all"}, judged})
	for _, verb := range Root().Commands() {
		if verb.Flags().Lookup("redact") != nil && !slices.ContainsFunc(runs, func(r run) bool { return r.args[0] == verb.Name() }) {
			t.Errorf("%s has --redact, and no run here", verb.Name())
		}
	}
	for _, c := range runs {
		t.Run(c.args[0], func(t *testing.T) {
			t.Parallel()
			if plain := outputsOf(t, c.args, "txt"); !privateText.Match(plain["txt"]) {
				t.Errorf("even without --redact there is no name in:\n%s", plain["txt"])
			}
			redacted := outputsOf(t, append(c.args, "--redact"), c.extensions)
			for extension, text := range redacted {
				text = randomText.ReplaceAll(text, nil)
				if at := privateText.FindIndex(text); at != nil {
					t.Errorf("%s: %s", extension, text[max(0, at[0]-100):min(len(text), at[1]+50)])
				}
				mark := map[string]string{"json": `"redacted": true`, "jsonl": `"redacted":true}`, "csv": ",redacted\n"}[extension]
				if !bytes.Contains(text, []byte(mark)) {
					t.Errorf("%s lacks %s", extension, mark)
				}
			}
			hasNoCarts := slices.Contains(c.args, "inspect") || slices.Contains(c.args, "audit") || slices.Contains(c.args, "fleet")
			if !hasNoCarts && !bytes.Contains(redacted["txt"], []byte("shop:cart:{int}")) {
				t.Errorf("ordinary words are masked too:\n%s", redacted["txt"])
			}
		})
	}
}

// outputsOf runs redisops, and returns its output in each format and its messages.
func outputsOf(t *testing.T, args []string, extensions string) map[string][]byte {
	t.Helper()
	command := exec.Command("redisops", args...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	for extension := range strings.FieldsSeq(extensions) {
		command.Args = append(command.Args, "--output", "out."+extension)
	}
	messages, err := command.CombinedOutput()
	if err != nil && command.ProcessState.ExitCode() != exitFindings {
		t.Fatalf("%v: %s", err, messages)
	}
	outputs := map[string][]byte{"messages": messages}
	for extension := range strings.FieldsSeq(extensions) {
		if outputs[extension], err = os.ReadFile(filepath.Join(command.Dir, "out."+extension)); err != nil {
			t.Fatal(err)
		}
	}
	return outputs
}
