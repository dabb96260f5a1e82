package cmd

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"redisops/cmd/internal/render"
	"redisops/internal/redistest"
)

// fleetDir is a folder with a fleet file, and with reports/ once that has run.
type fleetDir struct {
	t    *testing.T
	path string
}

func newFleetDir(t *testing.T, file string, args ...any) fleetDir {
	f := fleetDir{t, t.TempDir()}
	f.write("fleet.toml", fmt.Sprintf(file, args...))
	return f
}

func (f fleetDir) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.path, name), []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f fleetDir) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.path, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(text)
}

// run works in another folder, since paths are relative to the file.
func (f fleetDir) run(wantExit int, args ...string) string {
	f.t.Helper()
	return runIn(f.t, f.t.TempDir(), wantExit, f.args(args...)...)
}

func (f fleetDir) args(more ...string) []string {
	return append([]string{"fleet", filepath.Join(f.path, "fleet.toml"), "--dir", filepath.Join(f.path, "reports")}, more...)
}

// rows returns the index's deployments by name, and their order with their verdicts.
func (f fleetDir) rows() (map[string]render.Deployment, string) {
	f.t.Helper()
	var fleet render.Fleet
	if err := json.Unmarshal([]byte(f.read("reports/fleet.json")), &fleet); err != nil {
		f.t.Fatal(err)
	}
	rows, order := map[string]render.Deployment{}, ""
	for _, row := range fleet.Deployments {
		rows[row.Name], order = row, order+fmt.Sprintf("%s:%s ", row.Name, row.Verdict)
	}
	return rows, strings.TrimSpace(order)
}

// files returns all that is in reports/, by path.
func (f fleetDir) files() map[string]string {
	f.t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(f.path), "reports", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = f.read(path)
		}
		return err
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return files
}

var firstNight = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// dumpOf is a dump without a checksum, with ten carts and so many orders, as saved by a server with that used_memory.
func dumpOf(saved time.Time, usedMiB, orders int) string {
	dump := []byte("REDIS0009")
	add := func(opcode byte, words ...string) {
		dump = append(dump, opcode)
		for _, word := range words {
			dump = append(binary.BigEndian.AppendUint32(append(dump, 0x80), uint32(len(word))), word...)
		}
	}
	add(0xfa, "redis-ver", "6.2.6")
	add(0xfa, "ctime", strconv.FormatInt(saved.Unix(), 10))
	add(0xfa, "used-mem", strconv.Itoa(usedMiB<<20))
	dump = append(dump, 0xfe, 0)
	for i := range 10 + orders {
		add(0, fmt.Sprintf("shop:%s:%d", map[bool]string{true: "cart", false: "order"}[i < 10], i), strings.Repeat("v", 100))
	}
	return string(dump) + "\xff\x00\x00\x00\x00\x00\x00\x00\x00"
}

func TestFleetGoesOnPastBrokenDeploymentsAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	server.Do("ACL", "SETUSER", "ops", "on", ">hunter2", "~*", "&*", "+@all")
	bastion := redistest.StartBastion(t, map[string]string{server.Addr: server.Addr})
	f := newFleetDir(t, `
		[defaults]
		source = %q
		user = "ops"
		password_file = "secret"
		owner = "web"
		[[deployment]]
		name = "by-file"
		[[deployment]]
		name = "by-command"
		password_command = "cat secret # hunter2"
		proxy = %q
		fail_on = "never"
		[[deployment]]
		name = "wrong-password"
		password_command = "echo hunter22"
		[[deployment]]
		name = "no-variable"
		password_env = "hunter2"
		[[deployment]]
		name = "no-authority"
		cacert = "gone.pem"
		[[deployment]]
		name = "down"
		source = "127.0.0.1:%d"
		[[deployment]]
		name = "backup"
		source = "*.rdb"
		fail_on = "never"
		owner = "data"
		policy = "policy.toml"`, server.Addr, bastion.URL, redistest.FreePort(t))
	f.write("secret", "hunter2\r\n")
	f.write("policy.toml", "[[pattern]]\npattern = 'shop:cart:{int}'\nowner = 'checkout'")
	f.write("night.rdb", dumpOf(firstNight, 5, 10))

	printed := f.run(exitPartial)
	wantParts(t, printed, "7 deployments: 4 have errors, 1 fails, 1 has findings that --fail-on never accepts, 1 passes.", "connection refused", "line 19: password_env: the environment",
		"line 22: cacert: open", "rejected the user name or password", "Owners", "web ", "checkout 1.", "data 1.")
	rows, order := f.rows()
	const want = "down:error no-authority:error no-variable:error wrong-password:error by-file:fail by-command:pass backup:pass"
	if order != want {
		t.Errorf("got %s, want %s", order, want)
	}
	if row := rows["down"]; row.Used != nil || row.NewFindings != nil || row.Days != nil {
		t.Errorf("a deployment that is down has figures: %+v", row)
	}
	if row := rows["by-file"]; *row.Used < 1<<20 || *row.Limit != 0 || row.Reason != render.NoLimit || row.FirstStep == nil {
		t.Errorf("got %+v", row)
	}
	if len(bastion.Reached()) == 0 {
		t.Error("the proxy was not used")
	}
	files := f.files()
	wantParts(t, files["reports/down/index.html"], "connection refused")
	wantParts(t, files["reports/fleet.md"], "Findings across the fleet", "by-file, by-command", "Versions", "Memory by owner")
	files["what was printed"] = printed
	for path, text := range files {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s has the password", path)
		}
	}

	// The others keep their places in the folder.
	if printed := f.run(exitFindings, "--only", "by-file", "--format", "json"); strings.Count(printed, `"checked_at"`) != 1 {
		t.Errorf("--only printed:\n%s", printed)
	}
	if _, order := f.rows(); order != want {
		t.Errorf("after --only: got %s, want %s", order, want)
	}
	wantParts(t, f.run(exitFailed, "--only", "typo"), "no such deployment; it has by-file, by-command")
}

func TestOnlyAcceptChangesABaselineAndQuietTellsOnlyNews(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	f := newFleetDir(t, "[[deployment]]\nname = 'shop'\nsource = %q", server.Addr)
	wantParts(t, f.run(exitFindings, "--quiet"), "1 fails")
	wantParts(t, f.run(0, "--accept"), "1 passes", "The findings of 1 deployment are now the baselines.")
	baseline := f.read("reports/shop/baseline.json")
	wantSilence := func() {
		t.Helper()
		if printed := f.run(0, "--quiet"); printed != "" {
			t.Errorf("with nothing new, it printed:\n%s", printed)
		}
	}
	wantSilence()

	f.write("reports/shop/history/2026-03-01T030000Z.json", baseline[:len(baseline)/2])
	wantParts(t, f.run(0, "--quiet"), "2026-03-01T030000Z.json was skipped")
	wantSilence()

	server.Do("SET", "blog:page:all", strings.Repeat("x", 2<<20))
	wantParts(t, f.run(exitFindings, "--quiet"), "FAIL", "blog:page:all")
	wantParts(t, f.run(exitFailed, "--output", filepath.Join(f.path, "reports/shop/baseline.json")), "would replace an input")
	server.Kill()
	wantParts(t, f.run(exitPartial, "--accept"), "keep their old baselines")
	if f.read("reports/shop/baseline.json") != baseline {
		t.Error("the baseline has changed")
	}
}

func TestDaysUntilFullOfDumpsGoByTheirOwnTimeAndConf(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, `
		[defaults]
		conf = "store.conf"
		fail_on = "never"
		[[deployment]]
		name = "grows"
		source = "grows.rdb"
		[[deployment]]
		name = "no-conf"
		source = "grows.rdb"
		conf = ""
		[[deployment]]
		name = "shards"
		source = ["flat.rdb", "grows.rdb"]
		allow_copies = true
		[[deployment]]
		name = "flat"
		source = "flat.rdb"
		[[deployment]]
		name = "stale"
		source = "stale.rdb"
		[[deployment]]
		name = "full"
		source = "full.rdb"
		[[deployment]]
		name = "cache"
		source = "full.rdb"
		conf = "cache.conf"`)
	f.write("store.conf", "maxmemory 100mb\n")
	f.write("cache.conf", "maxmemory 100mb\nmaxmemory-policy allkeys-lru\n")
	f.write("stale.rdb", dumpOf(firstNight, 40, 10))
	for night := range 3 {
		saved := firstNight.AddDate(0, 0, night)
		f.write("grows.rdb", dumpOf(saved, 40+5*night, 20+20*night))
		f.write("flat.rdb", dumpOf(saved, 30, 10))
		f.write("full.rdb", dumpOf(saved, 100, 10))
		if printed := f.run(0, "--quiet"); (printed != "") != (night == 2) {
			t.Errorf("only the night that brings a forecast has news, but night %d printed:\n%s", night, printed)
		}
	}
	rows, order := f.rows()
	for name, want := range map[string]string{
		"grows": "10", "shards": "10", "full": "0",
		"no-conf": "limit unknown", "flat": "no growth", "stale": "too few runs", "cache": "cache at limit",
	} {
		got := string(rows[name].Reason)
		if days := rows[name].Days; days != nil {
			got += fmt.Sprint(*days)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if row := rows["shards"]; !strings.HasSuffix(row.Shard, "grows.rdb") || *row.Used != 80<<20 || *row.Limit != 200<<20 || *row.Fullness != 0.5 {
		t.Errorf("got %+v", row)
	}
	if growing := rows["grows"].Growing; len(growing) != 1 || growing[0].Pattern != "shop:order:{int}" {
		t.Errorf("growing: %v", growing)
	}
	if !strings.HasPrefix(order, "full:") {
		t.Errorf("the order is %s", order)
	}
	wantParts(t, f.read("reports/fleet.prom"), `redisops_days_until_full{target="grows",verb="fleet"} 10`+"\n")
	wantParts(t, runIn(t, f.path, 0, "show", "reports/grows/latest.json", "--all"), "in 10 days. It grows by 5.0 MiB a day.")
}

// Thinning leaves runs at other times of day than the latest, which must not pass for a trend.
func TestAThinnedHistoryOfHourlyRunsStillGivesTheTrend(t *testing.T) {
	t.Parallel()
	const hours = 45*24 + 3
	f := newFleetDir(t, `
		[defaults]
		conf = "store.conf"
		fail_on = "never"
		[[deployment]]
		name = "grows"
		source = "grows.rdb"
		[[deployment]]
		name = "flat"
		source = "flat.rdb"`)
	f.write("store.conf", "maxmemory 1000mb\n")
	for name, perDay := range map[string]float64{"grows": 10, "flat": 0} {
		if err := os.MkdirAll(filepath.Join(f.path, "reports", name, "history"), 0o700); err != nil {
			t.Fatal(err)
		}
		for hour := range hours + 1 {
			at := firstNight.Add(time.Duration(hour) * time.Hour)
			used := int(300 + perDay*float64(hour)/24 + 50*math.Sin(float64(hour)*math.Pi/12) + float64(hour*hour%7))
			if hour == hours {
				f.write(name+".rdb", dumpOf(at, used, 10))
				break
			}
			f.write(filepath.Join("reports", name, "history", at.Format("2006-01-02T150405Z.json")), fmt.Sprintf(
				`{"schema": 1, "verb": "check", "sources": [{"name": "old.rdb", "time": %q, "memory": {"used_memory": %d}}]}`,
				at.Format(time.RFC3339), used<<20))
		}
	}
	f.write("reports/flat/history/mine.json", f.read("reports/flat/history/2026-03-01T030000Z.json"))
	f.run(0)
	rows, _ := f.rows()
	if days := rows["grows"].Days; days == nil || math.Abs(*days-21) > 4 {
		t.Errorf("want about 21 days: %+v", rows["grows"])
	}
	if rows["flat"].Reason != render.NoGrowth {
		t.Errorf("want no growth: %+v", rows["flat"])
	}
	kept, _ := filepath.Glob(filepath.Join(f.path, "reports/flat/history/*"))
	// 24 hours over two days, 28 more days, 3 more weeks, and the user's own.
	if len(kept) != 24+28+3+1 || !slices.ContainsFunc(kept, func(path string) bool { return strings.HasSuffix(path, "mine.json") }) {
		t.Errorf("%d files are left: %v", len(kept), kept)
	}
}

func TestAMistakeInTheFleetFileHasItsLineAndNothingIsContacted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	connections := server.InfoNumber("total_connections_received")
	for setting, want := range map[string]string{
		`password = hunter2`:                         "a password must not be in the fleet file",
		`source = "redis://ops:hunter2@127.0.0.1:1"`: "source: a password must not be in the fleet file",
		`source = "127.0.0.1:1,password=hunter2"`:    "source: a password must not be in the fleet file",
		`proxy = "socks5://ops:hunter2@127.0.0.1:1"`: "proxy: a proxy's login must not be in the fleet file",
		`proxy = "127.0.0.1:1"`:                      "proxy: write the proxy as",
		`source = "http://127.0.0.1:1"`:              "source: the server address has an unknown scheme",
		`source = "-"`:                               "source: a fleet cannot read standard input",
		`workload = "stor"`:                          `workload "stor" is not known`,
		`ram = 8`:                                    `ram: no server runs in 8 B of RAM: add the unit, as in "8gb"`,
		`time_limit = 30`:                            "time_limit: use a time with its unit",
		`time_limit = "0s"`:                          "time_limit must be above zero",
		`replica = "yes"`:                            "replica: use true or false",
		`max_load = 200`:                             "max_load: use a whole number from 1 to 100",
		`user = ["a", "b"]`:                          "user: it takes one value",
		`match = '"open'`:                            "match: ",
		`pasword_env = "X"`:                          `unknown setting "pasword_env"`,
		`baseline = "old.json"`:                      `unknown setting "baseline"`,
	} {
		const file = "[[deployment]]\nname = 'a'\nsource = %[1]q\n[defaults]\nsource = %[1]q\n[[deployment]]\nname = 'b'\n%s"
		f := newFleetDir(t, file, server.Addr, setting)
		printed := f.run(exitFailed)
		wantParts(t, printed, "fleet.toml: line 8: "+want)
		if _, err := os.Stat(filepath.Join(f.path, "reports")); err == nil || strings.Contains(printed, "hunter2") {
			t.Errorf("%s made the folder, or showed the password: %s", setting, printed)
		}
	}
	if server.InfoNumber("total_connections_received") != connections {
		t.Error("the server was contacted")
	}
}

func TestFleetTakesThePredictedMemoryOfADumpThatRecordsNone(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, "[[deployment]]\nname = 'a'\nsource = 'a.rdb'\nfail_on = 'never'")
	f.write("a.rdb", strings.Replace(dumpOf(firstNight, 5, 10), "used-mem", "unknown!", 1))
	f.run(0)
	if rows, _ := f.rows(); rows["a"].Used == nil || rows["a"].Reason != render.LimitUnknown {
		t.Errorf("got %+v", rows["a"])
	}
}

func TestFleetLeavesAFolderOfAnotherKindAlone(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, "[[deployment]]\nname = 'a'\nsource = 'a.rdb'")
	f.write("index.html", "mine")
	wantParts(t, runIn(t, f.path, exitFailed, "fleet", "fleet.toml", "--dir", "."), "an index.html that fleet did not write")
	f.write(".redisops-fleet", "2\n")
	wantParts(t, runIn(t, f.path, exitFailed, "fleet", "fleet.toml", "--dir", "."), "upgrade redisops")
	if f.read("index.html") != "mine" {
		t.Error("the page was replaced")
	}
}

func TestFleetShowsNoPassBesideFindingsThatCannotFail(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SETRANGE", "shop:feed:1", 1<<20, "x")
	f := newFleetDir(t, "[[deployment]]\nname = 'full'\nsource = '%s'\n", server.Addr)
	shown := f.run(0, "--fail-on", "never") + f.read("reports/fleet.md") + f.read("reports/index.html")
	if strings.Contains(shown, "PASS") || !strings.Contains(shown, "DONE") || !strings.Contains(shown, "1 has findings") {
		t.Errorf("want DONE and no PASS in:\n%.2000s", shown)
	}
}

func TestFleetAdvisesSettingsAndNotFlags(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, "[[deployment]]\nname = 'a'\nsource = 'a.rdb'\nconf = 'compose.yaml'\n")
	f.write("a.rdb", dumpOf(firstNight, 5, 10))
	f.write("compose.yaml", "services: {r: {image: redis}}")
	f.write("compose.override.yaml", "services: {r: {ports: [6379]}}")
	shown := f.run(exitPartial) + f.read("reports/a/latest.json")
	if wantParts(t, shown, "compose.override.yaml", "allow_skipped = true accepts that"); strings.Contains(shown, "--allow-skipped") {
		t.Errorf("a flag is advised:\n%s", shown)
	}
}

func TestADumpNeedsNoPasswordOfTheDefaults(t *testing.T) {
	t.Parallel()
	dump, _ := filepath.Abs("../examples/shop.rdb")
	newFleetDir(t, "[defaults]\npassword_file = 'missing'\n[[deployment]]\nname = 'shop'\nsource = '%s'\n", dump).run(0, "--fail-on", "never")
}

func TestAnUnreadableFleetFileLeavesNoOldMetrics(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, "[[deployment]]\nname = 'one'\nsource = '%s'\n", redistest.Start(t).Addr)
	flags := []string{"--fail-on", "never", "--output", filepath.Join(f.path, "own.prom")}
	f.run(0, flags...)
	rows := f.read("reports/fleet.json")
	f.write("fleet.toml", "[[deployment")
	f.run(exitFailed, flags...)
	for _, name := range []string{"reports/fleet.prom", "own.prom"} {
		wantPhrases(t, f.read(name), `redisops_run_failed\{.*\} 1`, `redisops_run_complete\{.*\} 0`)
	}
	if f.read("reports/fleet.json") != rows {
		t.Error("the last results of the deployments are lost")
	}
}
