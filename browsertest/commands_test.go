package browsertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// offered opens each row of a section's tables, and returns its commands by the row's name.
func (p *page) offered(section string) map[string][]string {
	p.t.Helper()
	return evaluate[map[string][]string](p, `Object.fromEntries([...document.querySelectorAll(%q + " .opener")].map(button => {
		const row = button.closest("tr");
		button.click();
		const commands = [...row.nextElementSibling.querySelectorAll(".command")];
		if (commands.some(command => !command.previousElementSibling.textContent)) throw "a command does not say what it does";
		return [row.cells[0].textContent, commands.map(command => command.querySelector("code").textContent)];
	}))`, section)
}

func verbsOf(commands []string) string {
	verbs := make([]string, len(commands))
	for i, command := range commands {
		verbs[i] = strings.Fields(command)[1]
	}
	return strings.Join(verbs, " ")
}

// paste runs a command in a shell whose folder must stay empty.
func paste(t *testing.T, line string) string {
	t.Helper()
	shell := exec.Command("sh", "-c", line)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"), "XDG_STATE_HOME="+t.TempDir())
	out, err := shell.CombinedOutput()
	if made, _ := os.ReadDir(shell.Dir); err != nil || len(made) > 0 {
		t.Errorf("%s: %v, and it made %v:\n%s", line, err, made, out)
	}
	return string(out)
}

const (
	shellName  = "it's $(touch made) `touch made` !:"
	binaryName = "-raw:\xff\x00\n"
)

func startShop(t *testing.T) *redistest.Server {
	server := redistest.Newest(t).Start(t)
	server.Do("EVAL", `
		for i = 1, 30 do
			redis.call("SET", "web:session:" .. i, string.rep("v", 600))
			redis.call("SET", ARGV[1] .. i, "v", "EX", 9000)
			redis.call("HSET", "bull:emails:" .. i, "data", "{}")
			redis.call("XADD", "shop:events:all", "*", "a", "b")
			redis.call("RPUSH", "shop:log:all", i)
		end
		redis.call("SET", ARGV[2], string.rep("v", 900))
		redis.call("SELECT", 2)
		for i = 1, 30 do
			redis.call("SET", "web:session:" .. i, "v")
			redis.call("SET", "web:page:" .. i, "v")
		end
		return 1`, 0, shellName, binaryName)
	return server
}

func TestEachRowsCommandsFitItAndRun(t *testing.T) {
	server := startShop(t)
	before := redistest.ContentsOf(server)
	flags := []string{"--string-limit", "500", "--element-limit", "20", "--max-load", "90"}
	p := open(t, writeReport(t, "report.html", append([]string{"check", server.Addr, "--top", "200"}, flags...)...), desktop)
	patterns, keys := p.offered("#patterns"), p.offered("#bigkeys")
	const spelled = `"-raw:\xff\x00\n"`
	for _, row := range []struct {
		commands     []string
		verbs, shows string
	}{
		{patterns["web:session:{int}"], "keys bigkeys expire delete expire delete", "web:session:"},
		{patterns["web:page:{int}"], "keys bigkeys inspect expire delete", "web:page:"},
		{patterns[shellName+"{int}"], "keys bigkeys inspect delete", shellName},
		{patterns["shop:events:all"], "keys inspect trim delete", "shop:events:all"},
		{patterns["bull:emails:{int}"], "keys bigkeys inspect", "bull:emails:"},
		{keys["shop:log:all"], "inspect expire trim trim delete", "shop:log:all"},
		{keys[shellName+"7"], "inspect delete", shellName + "7"},
		{keys[spelled], "inspect expire delete", spelled},
		{keys["bull:emails:7"], "inspect", "bull:emails:7"},
	} {
		if got := verbsOf(row.commands); got != row.verbs {
			t.Errorf("the row of %s offers %q, want %s", row.shows, row.commands, row.verbs)
		}
		for _, line := range row.commands {
			kept := strings.Join(flags, " ")
			if slices.Contains([]string{"expire", "trim", "delete"}, strings.Fields(line)[1]) {
				kept = "--max-load 90 --dry-run"
			}
			if out := paste(t, line); !strings.Contains(line, kept) || !strings.Contains(out, row.shows) {
				t.Errorf("%s lacks %s, or does not show %s:\n%s", line, kept, row.shows, out)
			}
		}
	}
	if listed := strings.Count(paste(t, patterns["web:session:{int}"][0]), "web:session:"); listed != 60 {
		t.Errorf("the first command lists %d of the 60 keys", listed)
	}
	if notes := strings.Join(p.texts("#patterns .offers .faint"), " "); !strings.Contains(notes, "BullMQ") {
		t.Errorf("no row says why BullMQ's keys get no command that changes them: %s", notes)
	}
	before.Expect(func(string) bool { return false }, server)
}

func TestCommandsKeepWhatTheRunSelected(t *testing.T) {
	server := startShop(t)
	dump := server.Save()
	run := []string{"memory", dump, "--db", "0", "--match", "*1*", "--with-ttl", "--declare", "it{any}:{int}", "--string-limit", "1kb"}
	saved := writeReport(t, "report.json", run...)
	for _, path := range []string{writeReport(t, "report.html", run...), writeReport(t, "shown.html", "show", saved)} {
		commands := open(t, path, desktop).offered("#patterns")["it{any}:{int}"]
		if verbsOf(commands) != "keys bigkeys inspect delete" {
			t.Fatalf("the row offers %q", commands)
		}
		for _, line := range []string{commands[0], commands[1], strings.Replace(commands[3], "SERVER", server.Addr, 1)} {
			if out := paste(t, line); !strings.Contains(out, shellName+"21") || strings.Contains(out, shellName+"22") {
				t.Errorf("%s selects other keys than the row:\n%s", line, out)
			}
		}
		if !strings.Contains(commands[1], "--string-limit 1024") || !strings.Contains(commands[3], "--with-ttl") {
			t.Errorf("a limit or a filter is lost in %q", commands)
		}
	}

	grown := open(t, writeReport(t, "diff.html", "diff", "examples/shop.rdb", dump), desktop).offered("#growth")["web:page:{int}"]
	if want := fmt.Sprintf("redisops keys %s --pattern 'web:page:{int}'", dump); len(grown) == 0 || grown[0] != want {
		t.Errorf("a diff offers %q, want its new side: %s", grown, want)
	}
}

func TestKeyOfOneShardIsInspectedThere(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"one", "two"} {
		if err := os.Rename(writeDump(t, map[string]int{"shop:page:" + name: 20_000}), filepath.Join(folder, name+".rdb")); err != nil {
			t.Fatal(err)
		}
	}
	p := open(t, writeReport(t, "report.html", "bigkeys", folder), desktop)
	p.want("#bigkeys td[data-label=source]", "one.rdb", "two.rdb")
	if line := p.offered("#bigkeys")["shop:page:two"][0]; !strings.Contains(line, "two.rdb") || !strings.Contains(paste(t, line), "20,000") {
		t.Errorf("%s does not look into the key's shard", line)
	}
}

func TestRedactedPageOffersNoNames(t *testing.T) {
	dump := writeDump(t, map[string]int{"crm:annsmith:order:1": 20_000, "crm:annsmith:order:2": 1})
	saved := writeReport(t, "report.json", "check", dump)
	for _, args := range [][]string{{"check", dump}, {"show", saved}, {"diff", "examples/shop.rdb", dump}} {
		path := writeReport(t, "report.html", append(args, "--redact")...)
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "annsmith") {
			t.Errorf("%s: the page holds the name", args[0])
		}
		open(t, path, desktop).want(".opener, .offers, table ~ .hint")
	}
}
