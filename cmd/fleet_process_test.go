package cmd

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"redisops/internal/redistest"
)

func TestASecondRunIsRefusedAndAKilledRunLeavesOnlyWholeFiles(t *testing.T) {
	t.Parallel()
	// The password command holds a run at that deployment for as long as the file "hold" is there.
	f := newFleetDir(t, `
		[defaults]
		fail_on = "never"
		[[deployment]]
		name = "dump"
		source = "a.rdb"
		[[deployment]]
		name = "held"
		source = %q
		password_command = "touch reached; while [ -e hold ]; do sleep 0.05; done; echo any"
		user = "default"`, startShop(t).Addr)
	f.write("a.rdb", dumpOf(firstNight, 5, 10))
	f.run(0, "--accept")

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		before, reached := f.files(), filepath.Join(f.path, "reached")
		f.write("hold", "")
		_ = os.Remove(reached)
		first := exec.Command("redisops", f.args("--accept", "--output", filepath.Join(f.path, "reports", "extra.md"))...)
		if err := first.Start(); err != nil {
			t.Fatal(err)
		}
		redistest.Eventually(t, "the run reaches the server", func() bool { return exists(reached) })
		wantParts(t, f.run(exitFailed), "another run of fleet is using")
		_ = first.Process.Signal(signal)
		if _ = first.Wait(); signal == syscall.SIGTERM && first.ProcessState.ExitCode() != exitInterrupted {
			t.Errorf("exit %d after SIGTERM", first.ProcessState.ExitCode())
		}
		_ = os.Remove(filepath.Join(f.path, "hold"))
		for path, text := range f.files() {
			isWhole := json.Valid([]byte(text)) || strings.HasSuffix(text, "</html>\n") || strings.HasSuffix(path, ".tmp")
			if text != before[path] && (!isWhole || !strings.Contains(path, "/dump/") && !strings.HasSuffix(path, ".tmp")) {
				t.Errorf("%v changed %s", signal, path)
			}
		}
		f.write("reports/held/history/.2026-03-01T030000Z.json.123.tmp", "{")
		f.run(0)
		for path := range f.files() {
			if strings.HasSuffix(path, ".tmp") {
				t.Errorf("the next run left %s", path)
			}
		}
	}
}

func TestASlowDeploymentIsAnErrorAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	stopped := redistest.Start(t)
	stopped.Signal(syscall.SIGSTOP)
	defer stopped.Signal(syscall.SIGCONT)
	f := newFleetDir(t, `
		[[deployment]]
		name = "silent"
		source = %q
		time_limit = "200ms"
		[[deployment]]
		name = "pipe"
		source = "pipe.rdb"
		time_limit = "200ms"
		timeout = "200ms"
		[[deployment]]
		name = "dump"
		source = "a.rdb"
		fail_on = "never"`, stopped.Addr)
	f.write("a.rdb", dumpOf(firstNight, 5, 10))
	if err := syscall.Mkfifo(filepath.Join(f.path, "pipe.rdb"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantParts(t, f.run(exitPartial, "--parallel", "1"), "2 have errors, 1 passes", "limit of 200ms")
}

// Each password command logs its deployment, so a check that began within another shows as a change back.
func TestTwoDeploymentsOnOneHostAreCheckedOneAfterTheOther(t *testing.T) {
	t.Parallel()
	var entries strings.Builder
	for _, name := range []string{"a", "b", "c"} {
		source := redistest.Start(t).Addr
		if name == "b" {
			source = strings.Replace(source, "127.0.0.1", "localhost", 1)
		}
		fmt.Fprintf(&entries, "[[deployment]]\nname = %q\nsource = %q\npassword_command = 'printf %[1]s >>log; echo any'\n", name, source)
	}
	f := newFleetDir(t, "[defaults]\nuser = 'default'\nfail_on = 'never'\n%s", &entries)
	f.run(0, "--parallel", "3")
	if log := f.read("log"); len(regexp.MustCompile(`a+|b+|c+`).FindAllString(log, -1)) != 3 {
		t.Errorf("connections were made in the order %s", log)
	}
}

func promtool(t *testing.T, dir, input string, args ...string) {
	t.Helper()
	tools := filepath.Join(redistest.ProjectRoot(), ".tools")
	for _, name := range []string{tools + "/promtool/usr/bin/promtool", tools + "/prometheus/usr/bin/promtool", "promtool"} {
		if path, err := exec.LookPath(name); err == nil {
			command := exec.Command(path, args...)
			command.Dir, command.Stdin = dir, strings.NewReader(input)
			if out, err := command.CombinedOutput(); err != nil {
				t.Errorf("promtool %s: %v\n%s", args, err, out)
			}
			return
		}
	}
	t.Fatal("no promtool: run scripts/install-tools promtool")
}

// The manual's rules are run on what a fleet wrote, so a metric or a label that is renamed shows.
func TestTheManualsAlertsFireOnAFleetsMetrics(t *testing.T) {
	t.Parallel()
	f := newFleetDir(t, `
		[[deployment]]
		name = "grows"
		source = "grows.rdb"
		conf = "store.conf"
		[[deployment]]
		name = "gone"
		source = "gone.rdb"
		[[deployment]]
		name = "fine"
		source = %q`, redistest.Start(t).Addr)
	f.write("store.conf", "maxmemory 100mb\nsave ''\n")
	f.write("grows.rdb", dumpOf(firstNight, 40, 10))
	f.run(exitPartial, "--only", "grows,gone")
	f.run(0, "--only", "fine", "--accept", "--fail-on", "never")
	for night := 1; night < 3; night++ {
		f.write("grows.rdb", dumpOf(firstNight.AddDate(0, 0, night), 40+10*night, 10))
		f.run(exitFindings, "--only", "grows")
	}
	metrics := f.read("reports/fleet.prom")

	_, rules, _ := strings.Cut(manualPages(t)[filepath.Join(redistest.ProjectRoot(), "docs", "nightly.md")], "```yaml\ngroups:")
	rules, _, _ = strings.Cut(rules, "```")
	f.write("rules.yml", "groups:"+rules)
	promtool(t, f.path, "", "check", "rules", "rules.yml")

	// promtool's clock begins at 0, so the runs' times are moved there.
	rows, _ := f.rows()
	var test strings.Builder
	test.WriteString("rule_files: [rules.yml]\nevaluation_interval: 5m\ntests:\n- interval: 5m\n  input_series:\n")
	for _, sample := range regexp.MustCompile(`(?m)^(redisops_.*) (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		value, _ := strconv.ParseFloat(sample[2], 64)
		if strings.Contains(sample[1], "_timestamp_") {
			value -= float64(rows["gone"].Checked.Unix())
		}
		fmt.Fprintf(&test, "  - {series: '%s', values: '%.1f+0x340'}\n", sample[1], value)
	}
	test.WriteString("  promql_expr_test:\n")
	for when, alerts := range map[string]string{
		"1h": "RedisFullSoon/grows RedisNewFinding/grows RedisBackupOld/grows RedisCheckIncomplete/gone",
		"27h": "RedisFullSoon/grows RedisNewFinding/grows RedisBackupOld/grows RedisCheckIncomplete/gone " +
			"RedisCheckNotRunning/grows RedisCheckNotRunning/gone RedisCheckNotRunning/fine",
	} {
		test.WriteString("  - expr: group by (alertname, target) (ALERTS{alertstate='firing'})\n    eval_time: " + when + "\n    exp_samples:\n")
		for alert := range strings.FieldsSeq(alerts) {
			name, target, _ := strings.Cut(alert, "/")
			fmt.Fprintf(&test, "    - {labels: '{alertname=%q, target=%q}', value: 1}\n", name, target)
		}
	}
	f.write("test.yml", test.String())
	promtool(t, f.path, "", "test", "rules", "test.yml")
	// Its linter would have seconds, but people plan in days.
	promtool(t, f.path, strings.ReplaceAll(metrics, "days_until_full", "until_full"), "check", "metrics")
}
