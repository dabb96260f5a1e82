package cmd

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// table runs a verb after a line of shell, and returns what it printed on one line.
func (c *crashSite) table(shell string, exit int, verb string, args ...string) string {
	c.t.Helper()
	line := []string{"-c", shell + ` && exec "$@"`, "sh", "redisops", verb, c.server.Addr, "--yes", "--max-load", "100"}
	command := exec.Command("sh", append(line, args...)...)
	command.Dir, command.Env = c.dir, append(command.Environ(), "XDG_STATE_HOME="+c.dir, "GORACE=atexit_sleep_ms=0")
	out, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != exit {
		c.t.Fatalf("%v exited with %d, not %d:\n%s", command.Args, command.ProcessState.ExitCode(), exit, out)
	}
	c.t.Log(string(out))
	return strings.Join(strings.Fields(string(out)), " ")
}

func wantPhrases(t *testing.T, out string, expressions ...string) {
	t.Helper()
	for _, expression := range expressions {
		if !regexp.MustCompile(expression).MatchString(out) {
			t.Errorf("the output lacks %q", expression)
		}
	}
}

func TestStoppedBackupSaysHowToGoOnAndHowToUndo(t *testing.T) {
	t.Parallel()
	c := newCrashSite(t)
	c.reset()
	c.server.Do("DEBUG", "POPULATE", 3000, "many", 4000)
	original := redistest.ContentsOf(c.server)
	out := c.table("ulimit -f 10000", exitPartial, "delete", "--match", "many:*", "--backup", "backup.resp")
	wantPhrases(t, out, "free some disk space, then go on with --resume", "To put back .* --resume --abandon Then .* redisops restore")
	wantPhrases(t, c.table("true", 0, "delete", "--resume", "--abandon"), "of 3,000 keys to go")
	c.table("true", 0, "restore", "backup.resp")
	original.Expect(func(string) bool { return false }, c.server)
}

func TestPlanWithoutLengthsSaysWhatThatMeans(t *testing.T) {
	t.Parallel()
	c := newCrashSite(t)
	c.reset()
	c.server.Do("CONFIG", "SET", "latency-tracking", "yes")
	c.server.InfoNumber("used_memory")
	memory, _ := c.server.Do("INFO", "memory").Text()
	var used int64
	_, _ = fmt.Sscanf(memory, "# Memory\r\nused_memory:%d", &used)
	c.server.Do("CONFIG", "SET", "maxmemory", used+redistest.FullRoom)
	out := c.table("true", 0, "delete", "doomed:hash", "--element-limit", "10")
	wantPhrases(t, out, "too little free memory.* --element-limit has no effect.* Receipt", `Elements not counted \(the plan did not read`)
}
