package cmd

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// The files in testdata/released/deletions are from 0.1.0 and Redis 6.2, and must
// never be written anew. before.rdb is the data, backup.resp a whole backup of its
// doomed keys, export.resp their export, and export.jsonl that of all keys.
// Each folder has what a kill -9 left:
//
//	draining   no backup; two keys are gone, and a hash is half empty
//	saving     five keys are hidden, and the backup is not whole
//	freeing    the backup is whole; two keys are gone, and a hash is half empty
//	members    --members 'x*' with a whole backup; some are removed
//
// members-interrupted is the last of these after Ctrl-C instead.
// In the journals, only the backup's folder, the address and the boot ID were changed.
var releasedDeletions = filepath.Join("testdata", "released", "deletions")

const releasedBootID = "00000000-0000-0000-0000-000000000000"

// loadReleased gives the server the keys of a dump, and the site an empty folder.
func (c *crashSite) loadReleased(dump string) redistest.Contents {
	c.dir = c.t.TempDir()
	c.write(filepath.Join(c.server.Dir, "dump.rdb"), c.readReleased(dump))
	c.server.Do("DEBUG", "RELOAD", "NOSAVE")
	c.resetStreamCounters()
	return redistest.ContentsOf(c.server)
}

// resetStreamCounters evens out the counters that came with Redis 7.0. No file of 6.2
// has them, and a newer server guesses them in one way from a dump, in another from commands.
func (c *crashSite) resetStreamCounters() {
	if !c.server.Build.AtLeast(7, 0) {
		return
	}
	for _, stream := range c.server.Client.Keys(c.t.Context(), "doomed:stream*").Val() {
		c.server.Do("XSETID", stream, "12-1", "ENTRIESADDED", 12)
		c.server.Do("XGROUP", "SETID", stream, "g", c.server.Client.XInfoGroups(c.t.Context(), stream).Val()[0].LastDeliveredID)
	}
}

func (c *crashSite) restoreReleased(name string) {
	c.run("restore", name)
	c.resetStreamCounters()
}

func (c *crashSite) readReleased(name string) []byte {
	contents, err := os.ReadFile(filepath.Join(releasedDeletions, name))
	if err != nil {
		c.t.Fatal(err)
	}
	return contents
}

func (c *crashSite) write(path string, contents []byte) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		c.t.Fatal(err)
	}
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		c.t.Fatal(err)
	}
}

// stageReleased sets up a deletion as 0.1.0 left it, as if on this server and under the given boot ID.
func (c *crashSite) stageReleased(stage, bootID string) {
	c.loadReleased(filepath.Join(stage, "dump.rdb"))
	files, err := os.ReadDir(filepath.Join(releasedDeletions, stage))
	if err != nil {
		c.t.Fatal(err)
	}
	for _, file := range files {
		name := file.Name()
		contents := c.readReleased(filepath.Join(stage, name))
		if strings.HasPrefix(name, "backup.resp") {
			c.write(filepath.Join(c.dir, name), contents)
		} else if filepath.Ext(name) == ".journal" {
			var header struct{ Lineage []string }
			if err := json.NewDecoder(bytes.NewReader(contents)).Decode(&header); err != nil {
				c.t.Fatal(err)
			}
			here := strings.NewReplacer("/var/backups", c.dir, header.Lineage[0], c.server.InfoField("run_id"), releasedBootID, bootID)
			c.write(filepath.Join(c.dir, "redisops", name), []byte(here.Replace(string(contents))))
		}
	}
}

// wantTidy requires that nothing is left to resume.
func (c *crashSite) wantTidy() {
	for _, pattern := range []string{"redisops/*", "*.partial-*"} {
		if files, _ := filepath.Glob(filepath.Join(c.dir, pattern)); len(files) > 0 {
			c.t.Errorf("%v stay", files)
		}
	}
}

// without returns contents less the keys for which drop reports true.
func without(contents redistest.Contents, drop func(name string) bool) redistest.Contents {
	rest := maps.Clone(contents)
	maps.DeleteFunc(rest, func(id redistest.KeyID, _ redistest.KeyState) bool { return drop(id.Name) })
	return rest
}

func TestDeletionsOfTheFirstReleaseAreFinishedAndUndone(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		c := newCrashSiteOn(t, build)
		before := c.loadReleased("before.rdb")
		thisBoot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
		for _, run := range []struct {
			stage    string
			rebooted bool
			// left are the keys that a command with no known outcome may have reached.
			left []string
		}{
			{"draining", false, nil},
			{"draining", true, []string{"doomed:list", "doomed:set"}},
			{"saving", false, nil},
			{"saving", true, nil},
			{"freeing", false, nil},
			{"freeing", true, nil},
			{"members", true, []string{"doomed:hash"}},
			{"members-interrupted", true, nil},
		} {
			bootID := strings.TrimSpace(string(thisBoot))
			if run.rebooted {
				bootID = releasedBootID
			} else if bootID == "" {
				continue // this system always assumes a reboot
			}
			c.stageReleased(run.stage, bootID)
			left := c.run("delete", "--resume")
			if !slices.Equal(left, run.left) {
				t.Errorf("left %q", left)
			}
			c.wantTidy()
			if !strings.HasPrefix(run.stage, "members") {
				without(before, func(name string) bool { return isDoomed(name) && !slices.Contains(left, name) }).Expect(nil, c.server)
			} else if fields := c.server.Client.HLen(t.Context(), "doomed:hash").Val(); len(left) == 0 && fields != 100 {
				t.Errorf("%d fields stay", fields)
			}
			if run.stage != "draining" {
				c.restoreReleased("backup.resp")
				before.Expect(nil, c.server)
			}
			if t.Failed() {
				t.Fatalf("after %+v", run)
			}
		}
	})
}

func TestDeletionsOfTheFirstReleaseAreAbandoned(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		c := newCrashSiteOn(t, build)
		before := c.loadReleased("before.rdb")
		for _, stage := range []string{"draining", "saving", "freeing", "members", "members-interrupted"} {
			c.stageReleased(stage, releasedBootID)
			if left := c.run("delete", "--resume", "--abandon"); len(left) > 0 {
				t.Errorf("%s: left %q", stage, left)
			}
			c.wantTidy()
			want := before
			switch stage {
			case "draining":
				want = without(before, func(name string) bool {
					return name == "doomed:a" || name == "doomed:\xff\x00" || name == "doomed:hash"
				})
			case "saving":
				if _, err := os.Stat(filepath.Join(c.dir, "backup.resp")); err == nil {
					t.Error("an empty backup stays")
				}
			default:
				c.restoreReleased("backup.resp")
			}
			if want.Expect(nil, c.server); t.Failed() {
				t.Fatal("after", stage)
			}
		}
	})
}

func TestFilesOfTheFirstReleaseAreRestored(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		c := newCrashSiteOn(t, build)
		want := without(c.loadReleased("before.rdb"), func(name string) bool { return !isDoomed(name) })
		for _, name := range []string{"backup.resp", "export.resp"} {
			c.server.Do("FLUSHALL")
			c.write(filepath.Join(c.dir, name), c.readReleased(name))
			c.restoreReleased(name)
			if want.Expect(nil, c.server); t.Failed() {
				t.Fatal("from", name)
			}
		}
	})
}

func isDoomed(name string) bool { return strings.HasPrefix(name, "doomed:") }
