package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// grantGroup is a run of grants, with the version that brought them if they are recent.
var grantGroup = regexp.MustCompile("`(\\+[^`]*)`( \\(\\d)?")

// grantDocumented makes the user "documented", with the grants of those rows of
// docs/servers.md whose first cell begins with one of rows.
func grantDocumented(t *testing.T, server *redistest.Server, rows ...string) {
	t.Helper()
	server.Do("ACL", "SETUSER", "documented", "reset", "on", ">secret", "~*")
	page := manualPages(t)[filepath.Join(redistest.ProjectRoot(), "docs", "servers.md")]
	_, page, _ = strings.Cut(page, "## Permissions")
	for _, row := range rows {
		_, line, found := strings.Cut(page, "\n| "+row)
		if !found {
			t.Fatalf("docs/servers.md has no row %s", row)
		}
		line, _, _ = strings.Cut(line, "\n")
		for _, group := range grantGroup.FindAllStringSubmatch(line, -1) {
			for grant := range strings.FieldsSeq(strings.ReplaceAll(group[1], `\|`, "|")) {
				if err := server.Client.Do(context.Background(), "ACL", "SETUSER", "documented", grant).Err(); err != nil && group[2] == "" {
					t.Fatal(err)
				}
			}
		}
	}
}

// runDocumented requires a whole result, and that no server refused anything.
func runDocumented(t *testing.T, dir, line string, servers ...*redistest.Server) {
	t.Helper()
	process := exec.Command("redisops", append(strings.Fields(line), "--user", "documented", "--sentinel-user", "documented")...)
	process.Dir = dir
	process.Env = append(os.Environ(), "REDISCLI_AUTH=secret", "REDISOPS_SENTINEL_AUTH=secret", "XDG_STATE_HOME="+dir, "GORACE=atexit_sleep_ms=0")
	out, err := process.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != exitFindings) {
		t.Errorf("%s: %v\n%.1500s", line, err, out)
	}
	for _, server := range servers {
		if log := fmt.Sprint(server.Do("ACL", "LOG").Val()); log != "[]" {
			t.Errorf("%s was refused %s", line, regexp.MustCompile(`object \S+`).FindAllString(log, -1))
			server.Do("ACL", "LOG", "RESET")
		}
	}
}

const scanRow = "`bigkeys`"

func TestDocumentedGrantsSuffice(t *testing.T) {
	t.Parallel()
	shop, err := os.ReadFile(filepath.Join(examplesDir(), "shop.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	check := func(t *testing.T, build redistest.Build) {
		t.Parallel()
		server := build.Start(t)
		if err := os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), shop, 0o600); err != nil {
			t.Fatal(err)
		}
		server.Restart()
		server.Do("SADD", "set", "a", "b", "c")
		const everyType = "shop:reviews:rendered shop:orders:by-time shop:views:recent shop:events:orders shop:feed:catalogue set"
		cases := []struct {
			rows  []string
			lines []string
		}{
			{nil, []string{"bigkeys SERVER", "memory SERVER", "keys SERVER", "diff dump.rdb SERVER", "lint SERVER"}},
			{[]string{"`audit` ", "`check`"}, []string{"check SERVER", "audit --scan SERVER"}},
			{[]string{"`inspect`"}, strings.Split("inspect SERVER "+strings.ReplaceAll(everyType, " ", ",inspect SERVER "), ",")},
			{[]string{"`delete` ", "`delete --backup`", "`inspect`"}, []string{"delete SERVER --db 0 -y --backup saved.resp --element-limit 2 " + everyType}},
			{[]string{"`restore`", "`inspect`"}, []string{"restore SERVER saved.resp", "restore SERVER saved.resp"}},
			{[]string{"`restore`", "`restore --replace`", "`delete` "}, []string{"restore SERVER saved.resp --replace -y"}},
			{[]string{"`expire`", "`delete` ", "`restore`"}, []string{
				"expire SERVER --db 0 -y set --ttl 1d --backup ttl.resp", "restore SERVER ttl.resp -y", "expire SERVER --db 0 -y set --ttl 1d",
			}},
			{[]string{"`trim`", "`delete` ", "`inspect`"}, []string{
				"trim SERVER --db 0 -y --keep 40 --end left --drop-unread shop:orders:by-time shop:views:recent shop:events:orders",
				"trim SERVER --db 0 -y --keep 30 --end left --drop-unread --backup cut.resp shop:orders:by-time shop:views:recent shop:events:orders",
			}},
			{[]string{"`trim`", "`restore`", "`inspect`"}, []string{"restore SERVER cut.resp -y --as shop:events:old"}},
			{[]string{"`delete` "}, []string{
				"delete SERVER --db 0 -y shop:reviews:rendered --members *1", "delete SERVER --db 1 -y --match cache:* --with-ttl --min-size 1",
				"delete SERVER --db 0 -y --element-limit 2 " + everyType, "delete SERVER --resume",
			}},
		}
		grantDocumented(t, server, "`audit` ")
		runDocumented(t, server.Dir, "audit "+server.Addr, server)
		for _, c := range cases {
			grantDocumented(t, server, append(c.rows, scanRow)...)
			for _, line := range c.lines {
				runDocumented(t, server.Dir, strings.Replace(line, "SERVER", server.Addr, 1)+" --max-load 100", server)
			}
		}

		server.Do("ACL", "SETUSER", "documented", "-@all", "+scan", "+memory|usage", "+type", "+strlen", "+llen", "+scard", "+zcard", "+hlen", "+xlen")
		if build.AtLeast(7, 0) {
			server.Do("ACL", "SETUSER", "documented", "resetkeys", "%R~*")
		}
		server.Do("SETRANGE", "large", 20_000, "x")
		runDocumented(t, server.Dir, "bigkeys --db 0 "+server.Addr)
	}
	// The oldest and the newest servers are sent every command between them.
	builds, _ := redistest.Builds() // Newest reports any failure
	newest := redistest.Newest(t)
	for _, build := range builds {
		if build == newest || build.Valkey || !build.AtLeast(7, 0) {
			t.Run(build.String(), func(t *testing.T) { check(t, build) })
		}
	}
}

func TestDocumentedGrantsSufficeOnAClusterAndSentinels(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 1, true)
	cluster.Primaries[0].Do("SET", "key", 1)
	cluster.AwaitSync()
	for _, node := range cluster.Nodes() {
		grantDocumented(t, node, scanRow, "`audit` ", "`check`", "A cluster")
	}
	runDocumented(t, t.TempDir(), "check --replica "+cluster.Primaries[0].Addr, cluster.Nodes()...)

	group := redistest.Newest(t).StartSentinelGroup(t, 1)
	group.Primary.Do("SET", "key", 1)
	grantDocumented(t, group.Primary, scanRow, "`audit` ", "`check`")
	grantDocumented(t, group.Replica, "`audit` ")
	grantDocumented(t, group.Sentinels[0], "The sentinels")
	runDocumented(t, t.TempDir(), "check "+group.URL, group.Primary, group.Replica, group.Sentinels[0])
}
