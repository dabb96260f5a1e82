package cmd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// Each private word holds "zq" or the digits 7319, so that any part of one shows.
var privateText = regexp.MustCompile(`(?i)zq|:7319|7319:`)

// privateDumps returns two shards and an earlier reading, with private words
// wherever a report has a place for a name.
func privateDumps(t *testing.T) (first, second, earlier string) {
	t.Helper()
	server, dir := redistest.Start(t, "--maxmemory-policy", "allkeys-lfu"), t.TempDir()
	save := func(name string) string {
		if err := os.Rename(server.Save(), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		server.Do("FLUSHALL")
		return filepath.Join(dir, name)
	}
	server.Do("SET", "vanished:zqbob", 1)
	earlier = save("earlier.rdb")
	server.Do("SET", "shop:cart:1", 1)
	second = save("second.rdb")
	big := strings.Repeat("v", 20_000)
	for i := range 30 {
		server.Do("SET", fmt.Sprintf("shop:cart:7319%03d", i), big)
		server.Do("SET", fmt.Sprintf("shop:reset:zq%d@example.com", i), 1)
	}
	for _, name := range []string{"shop:vip:zqann", "zq ann", "Shop:zqann:1", "shop:lock:zqann", "shop:{zqann}:a", "shop::zqann", "\xac\xed\x00\x05t\x00\x05zqann", "zq\xff", "shop:zqann:undefined"} {
		server.Do("SET", name, big+big)
	}
	server.Do("HSET", "shop:hash:zqann", "zqfield", strings.Repeat("zq", 1<<20), "other", 1)
	server.Do("XADD", "shop:stream:zqann", "1-1", "zqfield", "zqvalue")
	server.Do("XGROUP", "CREATE", "shop:stream:zqann", "zqgroup", 0)
	server.Do("XREADGROUP", "GROUP", "zqgroup", "zqconsumer", "STREAMS", "shop:stream:zqann", ">")
	server.Do("EVAL", `for i = 1, 12000 do redis.call("RPUSH", "queue:zqann", i) end`, 0)
	return save("first.rdb"), second, earlier
}

func TestRedactionLeavesNoNameInAnyFormat(t *testing.T) {
	t.Parallel()
	first, second, earlier := privateDumps(t)
	baseline := filepath.Join(t.TempDir(), "baseline.json")
	if out, err := exec.Command("redisops", "check", earlier, "--fail-on", "never", "--output", baseline).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const documents, judged = "txt json csv html md prom", "txt json csv html md prom xml sarif"
	for _, c := range []struct {
		args       []string
		extensions string
	}{
		{[]string{"check", first, second, "--allow-copies", "--all", "--baseline", baseline, "--conf", filepath.Join(examplesDir(), "cache.conf"), "--declare", "shop:vip:zqann"}, judged},
		{[]string{"lint", first}, judged},
		{[]string{"audit", filepath.Join(examplesDir(), "cache.conf"), first}, judged},
		{[]string{"memory", first, second, "--allow-copies", "--all", "--tree"}, documents},
		{[]string{"bigkeys", first, "--match", "*[zq0]*"}, documents},
		{[]string{"diff", baseline, first, "--all"}, documents},
		{[]string{"keys", first}, "txt jsonl csv"},
		{[]string{"inspect", first, "shop:hash:zqann", "--values"}, "txt json html md"},
		{[]string{"inspect", first, "shop:stream:zqann", "--values"}, "txt json html md"},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			t.Parallel()
			if plain := outputsOf(t, c.args, "txt"); !privateText.Match(plain["txt"]) {
				t.Errorf("even without --redact there is no name in:\n%s", plain["txt"])
			}
			redacted := outputsOf(t, append(c.args, "--redact"), c.extensions)
			for extension, text := range redacted {
				text = regexp.MustCompile(`sha256-[^']*`).ReplaceAll(text, nil)
				if at := privateText.FindIndex(text); at != nil {
					t.Errorf("%s: %s", extension, text[max(0, at[0]-100):min(len(text), at[1]+50)])
				}
				mark := map[string]string{"json": `"redacted": true`, "jsonl": `"redacted":true}`, "csv": ",redacted\n"}[extension]
				if !bytes.Contains(text, []byte(mark)) {
					t.Errorf("%s lacks %s", extension, mark)
				}
			}
			if verb := c.args[0]; verb != "inspect" && verb != "audit" && !bytes.Contains(redacted["txt"], []byte("shop:cart:{int}")) {
				t.Errorf("the common pattern is masked too:\n%s", redacted["txt"])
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
