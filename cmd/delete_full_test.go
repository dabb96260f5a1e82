package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// smallKeys are enough for three chunks of a backup, which starts with 32 keys and
// doubles. They take the place of the stream, whose many steps have their own test.
const smallKeys = `redis.call('DEL', 'doomed:stream')
for i = 1, 110 do
  if i % 3 == 0 then redis.call('HSET', 'doomed:' .. i, 'f', i) else redis.call('SET', 'doomed:' .. i, i) end
  if i % 2 == 0 then redis.call('PEXPIREAT', 'doomed:' .. i, 4000000000000 + i) end
  if i % 10 == 0 then redis.call('SET', 'spared:' .. i, i, 'PXAT', 4000000000000) end
end`

// Each mishap meets another policy, so that all kinds of eviction are tried.
func TestDeletionOnAFullServerCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	policies := []string{"allkeys-lru", "noeviction", "volatile-ttl", "allkeys-lfu"}
	for _, backup := range []bool{false, true} {
		for i, m := range mishaps {
			t.Run(fmt.Sprintf("backup %v, %s", backup, m.name), func(t *testing.T) {
				t.Parallel()
				c := newCrashSite(t)
				c.step, c.writers = "doomed:", 1 // a full server is spared the TIME commands
				spare := redistest.Start(t)
				n := 0
				for c.deleteWhenFull(policies[i], backup, spare, n, m) {
					n++
				}
				if t.Logf("%d steps were tried", n); n < 8 {
					t.Error("that is too few")
				}
			})
		}
	}
}

// deleteWhenFull restores backups on spare, which leaves the full server as the mishap left it.
func (c *crashSite) deleteWhenFull(policy string, backup bool, spare *redistest.Server, n int, m mishap) bool {
	c.reset()
	c.server.Do("EVAL", smallKeys, 0)
	full := redistest.MakeFull(c.t, redistest.Pressure{Policy: policy}, c.server)
	args := []string{"delete", "--match", "doomed:*", "--collection-limit", "500"} // only doomed:hash is over it
	if backup {
		args = append(args, "--backup", "backup.resp")
	}
	left, happened := c.cutOff(args, "return 1", n, m)
	if backup {
		c.wantAllValues(full.Before, spare, fmt.Sprint("step ", n))
	} else {
		c.wantNoPartOfAKey(full.Before, n)
	}

	left = append(left, c.run("delete", "--resume")...)
	full.Check(isDoomed)
	without(full.Before, func(name string) bool { return isDoomed(name) && !slices.Contains(left, name) }).Expect(nil, c.server)
	if backup {
		c.wantAllValues(full.Before, spare, fmt.Sprint("step ", n, ", resumed"))
	}
	if len(left) > 0 && m.signal != syscall.SIGKILL {
		c.t.Errorf("%q were left, although more was known", left)
	}
	if c.t.Failed() {
		c.t.Fatalf("at step %d", n)
	}
	return happened
}

func (c *crashSite) wantNoPartOfAKey(before redistest.Contents, n int) {
	for id, state := range redistest.ContentsOf(c.server) {
		if !keyspace.IsTombstone([]byte(id.Name)) && (redistest.Contents{id: before[id]}).Diff(redistest.Contents{id: state}, nil) != nil {
			c.t.Fatalf("step %d: a reader could see part of %s", n, id.Name)
		}
	}
}

// wantAllValues requires each key of before, whole: on the server, in an unsaved tombstone, or in the backup.
func (c *crashSite) wantAllValues(before redistest.Contents, spare *redistest.Server, when string) {
	spare.Do("FLUSHALL")
	path := filepath.Join(c.dir, "backup.resp")
	if saved, _ := os.ReadFile(path); strings.Contains(string(saved), "\nsynced ") || strings.Contains(string(saved), "\nend ") {
		restore, out := c.commandOn(spare.Addr, "restore", path)
		_ = restore.Run() // its exit code is checked
		want := exitPartial
		if strings.Contains(string(saved), "\nend ") {
			want = 0
		}
		if code := restore.ProcessState.ExitCode(); code != want {
			c.t.Fatalf("%s: restore exited with %d, not %d:\n%s%s", when, code, want, out, restore.Stderr)
		}
	}
	held := redistest.ContentsOf(spare)
	for id, state := range redistest.ContentsOf(c.server) {
		if tombstone, is := keyspace.ParseTombstone([]byte(id.Name)); !is {
			held[id] = state
		} else if tombstone.State == keyspace.Unsaved {
			held[redistest.KeyID{Name: string(tombstone.Key)}] = state
		}
	}
	if lines := before.Diff(held, nil); len(lines) > 0 {
		c.t.Fatalf("%s: backup and server lack %d values, such as: %s", when, len(lines), lines[0])
	}
}
