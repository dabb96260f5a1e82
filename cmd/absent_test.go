package cmd

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"redisops/internal/redistest"
)

func TestInspectNamesTheTombstoneOfAnUnfinishedDelete(t *testing.T) {
	t.Parallel()
	site := newCrashSite(t)
	site.reset()
	kill := mishap{signal: syscall.SIGKILL, fault: redistest.DropRequest}
	if _, happened := site.cutOff([]string{"delete", "doomed:hash", "--element-limit", "10", "--backup", "backup.resp"}, "HSCAN", 0, kill); !happened {
		t.Fatal("the deletion was not cut off")
	}
	for _, source := range []string{site.server.Addr, site.server.Save()} {
		for key, want := range map[string]string{"doomed:hash": "--resume", "doomed": "there is no key"} {
			command := exec.Command("redisops", "inspect", source, key)
			command.Env = append(os.Environ(), "XDG_STATE_HOME="+site.dir)
			if out, err := command.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("inspect %s %s: %v, %s", source, key, err, out)
			}
		}
	}
}

func TestDatabaseThatAClusterLacksIsOneError(t *testing.T) {
	t.Parallel()
	addr := redistest.Newest(t).StartCluster(t, 3, false).Primaries[0].Addr
	for _, args := range [][]string{
		{"bigkeys", addr, "--db", "1"}, {"memory", "redis://" + addr + "/1"}, {"check", addr, "--db", "1"},
		{"audit", addr, "--scan", "--db", "1"}, {"inspect", addr, "key", "--db", "1"}, {"delete", addr, "key", "--db", "1", "--dry-run"},
	} {
		root := newRoot(&streams{out: io.Discard, err: io.Discard})
		root.SetArgs(args)
		if err := root.ExecuteContext(t.Context()); err == nil || strings.Count(err.Error(), "has no database 1") != 1 {
			t.Errorf("%q: %v", args, err)
		}
	}
}
