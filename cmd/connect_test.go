package cmd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// runIn runs redisops in a folder, and returns all that it printed.
func runIn(t *testing.T, dir string, wantExit int, args ...string) string {
	t.Helper()
	command := exec.Command("redisops", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+dir, "GORACE=atexit_sleep_ms=0")
	printed, err := command.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if got := command.ProcessState.ExitCode(); got != wantExit {
		t.Fatalf("redisops %s: exit %d, want %d:\n%s", strings.Join(args, " "), got, wantExit, printed)
	}
	return string(printed)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func TestEveryVerbThatConnectsTakesAProxyAndAPasswordCommand(t *testing.T) {
	for _, verb := range Root().Commands() {
		if verb.Flag("user") != nil && (verb.Flag("proxy") == nil || verb.Flag("password-command") == nil) {
			t.Errorf("%s lacks one of them", verb.Name())
		}
	}
}

// The nodes announce ports where nothing listens, so only the bastion leads to them.
func TestAClusterBehindABastion(t *testing.T) {
	t.Parallel()
	cluster, dir := redistest.Newest(t).StartCluster(t, 3, false), t.TempDir()
	for i := range 30 {
		key := fmt.Sprint("shop:cart:", i)
		cluster.Owner(key).Do("SET", key, "x")
	}
	routes := map[string]string{}
	var announced []string
	for _, node := range cluster.Nodes() {
		port := redistest.FreePort(t)
		node.Do("CONFIG", "SET", "cluster-announce-port", port)
		announced = append(announced, fmt.Sprint("127.0.0.1:", port))
		routes[announced[len(announced)-1]] = node.Addr
	}
	redistest.Eventually(t, "the nodes know the announced ports", func() bool {
		return !slices.ContainsFunc(cluster.Nodes(), func(node *redistest.Server) bool {
			known := fmt.Sprint(node.Do("CLUSTER", "NODES").Val())
			return slices.ContainsFunc(announced, func(addr string) bool { return !strings.Contains(known, addr+"@") })
		})
	})
	entry := fmt.Sprint("localhost:", redistest.FreePort(t)) // a name, which must reach the proxy as one
	routes[entry] = cluster.Nodes()[0].Addr
	bastion := redistest.StartBastion(t, routes)

	wantParts(t, runIn(t, dir, 0, "memory", entry, "--proxy", bastion.URL), "30 keys", "--proxy "+bastion.URL)
	if got := bastion.Reached(); len(got) != len(routes) {
		t.Errorf("reached %v, want all of %v", got, routes)
	}
	runIn(t, dir, 0, "delete", entry, "--match", "shop:cart:*", "--yes", "--backup", "saved.resp", "--proxy", bastion.URL)
	wantParts(t, runIn(t, dir, 0, "memory", entry, "--proxy", bastion.URL, "--format", "json"), `"keys": 0`)
	runIn(t, dir, 0, "restore", entry, "saved.resp", "--yes", "--proxy", bastion.URL)
	wantParts(t, runIn(t, dir, 0, "memory", entry, "--proxy", bastion.URL), "30 keys")

	closed := fmt.Sprint("127.0.0.1:", redistest.FreePort(t))
	wantParts(t, runIn(t, dir, 2, "memory", closed, "--proxy", bastion.URL), "through the proxy "+bastion.URL+": connection refused")
	printed := runIn(t, dir, 2, "memory", cluster.Nodes()[0].Addr, "--proxy", "socks5://ops:hunter2@"+closed)
	wantParts(t, printed, "cannot connect to the proxy socks5://"+closed)
	printed += runIn(t, dir, 2, "memory", entry, "--proxy", "http://ops:hunter2@"+closed)
	if wantParts(t, printed, "write the proxy as socks5://HOST:PORT"); strings.Contains(printed, "hunter2") {
		t.Errorf("the proxy's password is in:\n%s", printed)
	}
}

func TestThePasswordCommandRunsForEachConnection(t *testing.T) {
	t.Parallel()
	server, dir := redistest.Start(t), t.TempDir()
	server.Do("SET", "shop:cart:1", "x")
	server.Do("ACL", "SETUSER", "ops", "on", ">hunter2", "~*", "+@all")
	login := []string{server.Addr, "--user", "ops", "--password-command"}

	before := server.InfoNumber("total_connections_received")
	printed := runIn(t, dir, 0, slices.Concat([]string{"memory"}, login, []string{`echo >>runs; printf 'hunter2\r\nnotes\n'`})...)
	wantParts(t, printed, "--password-command '<your command>'")
	runs, err := os.ReadFile(filepath.Join(dir, "runs"))
	if connections := server.InfoNumber("total_connections_received") - before; err != nil || int64(len(runs)) != connections {
		t.Errorf("%d runs for %d connections (%v)", len(runs), connections, err)
	}
	for command, want := range map[string]string{
		"echo hunter2 >&2; echo hunter2; exit 7": "the password command failed (exit status 7)",
		"true hunter2":                           "its first line is empty",
		"yes hunter2 | head -9999 | tr -d '\n'":  "longer than 16 KB",
		"echo hunter22":                          "rejected the user name or password: check the user, and what the password command prints",
	} {
		failure := runIn(t, dir, 2, slices.Concat([]string{"check"}, login, []string{command})...)
		wantParts(t, failure, want)
		printed += failure
	}
	if strings.Contains(printed, "hunter2") {
		t.Errorf("the password is in:\n%s", printed)
	}
}
