package conf

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

func readText(text string, options Options) (*serverinfo.Node, error) {
	options.Stdin = strings.NewReader(text)
	return Read("-", options)
}

func TestSavedOutputOfRealClients(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t, "--maxmemory", "1gb", "--masterauth", "hunter2", "--dbfilename", `é "x".rdb`, "--syslog-ident", "port")
		cli := func(args ...string) string {
			out, err := exec.Command(build.Tool("cli"), append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(server.Port)}, args...)...).Output()
			if err != nil {
				t.Fatal(err)
			}
			return string(out)
		}
		want := serverinfo.Settings{}
		for name, value := range server.Client.ConfigGet(context.Background(), "*").Val() {
			if isSetting(name) {
				want.Set(name, serverinfo.Setting{Value: value})
			}
		}
		forms := map[string]string{}
		options := []string{"--raw", "--no-raw", "-3 --raw", "-3 --no-raw", "--csv"}
		if build.AtLeast(7, 0) {
			options = append(options, "--json", "-2 --json")
			var indented bytes.Buffer
			if err := json.Indent(&indented, []byte(cli("--json", "config", "get", "*")), "", "  "); err != nil {
				t.Fatal(err)
			}
			forms["indented JSON"] = indented.String()
		}
		for _, option := range options {
			forms[option] = cli(append(strings.Fields(option), "config", "get", "*")...)
		}
		info := cli("info", "everything")
		for form, text := range forms {
			for variant, text := range map[string]string{
				"alone":      text,
				"after INFO": info + text,
				"pasted":     "$ redis-cli -a hunter2\r\n127.0.0.1:6379> config get *\r\n" + strings.ReplaceAll(text, "\n", "\r\n") + "127.0.0.1:6379> info\r\n" + info,
			} {
				node, err := readText(text, Options{})
				if err != nil {
					t.Fatalf("%s, %s: %v", form, variant, err)
				}
				if diff := cmp.Diff(want, node.Settings); diff != "" || node.Origin != serverinfo.OriginSaved {
					t.Errorf("%s, %s: read as %s:\n%s", form, variant, node.Origin, diff)
				}
				if releaseFor(node.Product) != releaseFor(productOf(build)) {
					t.Errorf("%s, %s: taken for %s", form, variant, node.Product)
				}
				if hasInfo := node.Info["maxmemory"] == "1073741824"; hasInfo != (variant != "alone") {
					t.Errorf("%s, %s: INFO is %v", form, variant, node.Info)
				}
			}
		}
	})
}

func TestPartsOfSavedOutput(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]serverinfo.Settings{
		"save\n\n":                            {"save": {}},
		"save\nappendonly\nno\nmaxmemory\n":   {"save": {}, "appendonly": {Value: "no"}},
		"requirepass\nhunter\n2\nhz\n10\n":    {"requirepass": {Value: serverinfo.SecretSet}, "hz": {Value: "10"}},
		"10) \"save\"\n11) \"hz\"\n12) \"5\"": {"hz": {Value: "5"}},
		`"hz";"5";"appendonly";" Yes"`:        {"hz": {Value: "5"}, "appendonly": {Value: "yes"}},
		"# Memory\r\nused_memory:5\r\n":       nil,
	} {
		node, err := readText(text, Options{})
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if diff := cmp.Diff(want, node.Settings); diff != "" || node.Product.Known() {
			t.Errorf("%q: %s\n%s", text, node.Product, diff)
		}
	}
}

func TestSavedRefusal(t *testing.T) {
	t.Parallel()
	node, err := readText("(error) ERR unknown command 'CONFIG', with args beginning with: 'GET' '*'\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := node.Refused[serverinfo.InputConfig]; got != "ERR unknown command 'CONFIG'" || node.Settings != nil {
		t.Errorf("refusal %q, settings %v", got, node.Settings)
	}
}

// In these sections a missing line means zero, so the heading is the only sign that they were saved.
func TestSavedInfoKeepsItsSections(t *testing.T) {
	t.Parallel()
	node, err := readText("# Server\r\nredis_version:7.4.7\r\n\r\n# Errorstats\r\n\r\n# Keyspace\r\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if info := node.Info; !info.HasSection("errorstats") || !info.HasSection("keyspace") || info.HasSection("commandstats") {
		t.Error(info)
	}
}

func TestAnEmptyValueInRESP3TakesNoOtherLine(t *testing.T) {
	t.Parallel()
	node, err := readText("hz 10\nsave \nsearch-timeout 500\nreplicaof \n127.0.0.1:6379> info\nused_memory:5\nbind \n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(serverinfo.Settings{"hz": {Value: "10"}, "bind": {}, "save": {}, "replicaof": {}}, node.Settings); diff != "" {
		t.Error(diff)
	}
}
