package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// deletionRuns is how often each deletion is timed. Every run needs its keys written anew.
const deletionRuns = 5

// sessions is a server whose small keys are deleted again and again.
type sessions struct {
	b      *testing.B
	server *redistest.Server
	backup string
	// done tells whether a run has dealt with every key.
	done func() bool
}

func newSessions(b *testing.B, args ...string) *sessions {
	s := &sessions{b: b, server: benchBuild(b).Start(b, args...), backup: filepath.Join(b.TempDir(), "backup.resp")}
	s.done = func() bool { return s.server.Do("DBSIZE").Val() == int64(0) }
	return s
}

// fill writes strings of 32 bytes or hashes of three fields, and clears the way for a new backup.
func (s *sessions) fill(kind string, keys int) {
	must(s.b, os.RemoveAll(s.backup))
	if kind == "string" {
		s.server.Do("DEBUG", "POPULATE", keys, "session", 32)
		return
	}
	const perScript = 100_000
	for first := 0; first < keys; first += perScript {
		s.server.Do("EVAL", `for i = ARGV[1], ARGV[2] do redis.call('HSET', 'session:' .. i, 'user', i, 'theme', 'dark', 'cart', 'c' .. i) end`,
			0, first, min(first+perScript, keys)-1)
	}
}

func (s *sessions) deletion(args ...string) program {
	return deleteCommand(s.b, s.server, append([]string{"--match", "session:*"}, args...)...)
}

// empty runs p, which must deal with every key.
func (s *sessions) empty(p program) timing {
	result := p.once(s.b)
	if !s.done() {
		s.b.Fatalf("keys are left: %s", s.server.InfoField("db0"))
	}
	return result
}

// medians times the programs in turn, so that a slow spell of the machine hits them all.
func (s *sessions) medians(kind string, keys int, programs ...program) []timing {
	runs := make([][]timing, len(programs))
	for range deletionRuns {
		for i, p := range programs {
			s.server.Do("FLUSHALL")
			s.fill(kind, keys)
			runs[i] = append(runs[i], s.empty(p))
		}
	}
	medians := make([]timing, len(programs))
	for i := range runs {
		medians[i] = middleOf(runs[i])
	}
	return medians
}

// slowdown says how many times longer one run takes than another, and flags a miss of the limit.
func slowdown(slower, faster timing, limit float64) string {
	ratio := slower.Wall.Seconds() / faster.Wall.Seconds()
	if ratio > limit {
		return fmt.Sprintf("%.2f times as long (MISSES %g)", ratio, limit)
	}
	return fmt.Sprintf("%.1f times as long", ratio)
}

func BenchmarkDeleteManyKeys(b *testing.B) {
	const keys = 1_000_000
	table := newResults(b, "delete: 1M small keys by pattern at --max-load 100, plan included", "Keys", "Command", "Time", "CPU", "Compared")
	for _, kind := range []string{"string", "hash"} {
		b.Run(kind, func(b *testing.B) {
			s := newSessions(b)
			add := func(name string, t timing, compared string) {
				table.add(kind, name, t.within(64), seconds(t.CPU), compared)
			}
			programs := []program{s.deletion("--max-load", "100"), s.deletion("--max-load", "100", "--backup", s.backup)}
			if kind == "string" {
				cli := s.server.Build.Tool("cli") + " -p " + strconv.Itoa(s.server.Port)
				programs = append(programs, s.deletion("--max-load", "100", "--without-ttl"),
					command("sh", "-c", fmt.Sprintf("%s --scan --pattern 'session:*' | xargs %[1]s unlink", cli)))
			}
			times := s.medians(kind, keys, programs...)
			plain, saved := times[0], times[1]
			if kind == "string" {
				filtered, theirs := times[2], times[3]
				add("redis-cli --scan, xargs redis-cli unlink", theirs, "")
				add("delete --match --without-ttl", filtered, speedup(filtered.Wall, theirs.Wall, 1.3))
				add("delete --match", plain, speedup(plain.Wall, theirs.Wall, 1.3))
			} else {
				add("delete --match", plain, "")
			}
			add("delete --match --backup", saved, slowdown(saved, plain, 2))
		})
	}
}

func BenchmarkDeleteMemory(b *testing.B) {
	s := newSessions(b)
	table := newResults(b, "delete and restore: 5M short strings at --max-load 100, one run", "Command", "Time")
	s.fill("string", 5_000_000)
	table.add("delete --match --backup", s.empty(s.deletion("--max-load", "100", "--backup", s.backup)).within(64))
	table.add("restore", redisops(b, "restore", s.server.Addr, s.backup, "--max-load", "100").once(b).within(64))
	table.add("delete --match", s.empty(s.deletion("--max-load", "100")).within(64))
}

func BenchmarkDeleteLatency(b *testing.B) {
	s := newSessions(b)
	table := newResults(b, "delete: a second client's waits while 200,000 short strings go, at the default load", "Command", "p99", "Longest", "Time")
	var idle time.Duration
	for _, row := range []struct {
		name    string
		program program
	}{{"None", command("sleep", "1")}, {"delete --match", s.deletion()}, {"delete --match --backup", s.deletion("--backup", s.backup)}} {
		var runs []bystander
		for range deletionRuns {
			s.fill("string", 200_000)
			runs = append(runs, watch(b, s.server, func() { row.program.once(b) }))
		}
		slices.SortFunc(runs, func(x, y bystander) int { return cmp.Compare(x.p99, y.p99) })
		middle := runs[len(runs)/2]
		p99 := seconds(middle.p99)
		if idle = cmp.Or(idle, middle.p99); middle.p99 > idle+2*time.Millisecond {
			p99 += " (MISSES idle + 2 ms)"
		}
		table.add(row.name, p99, seconds(middle.longest), seconds(middle.wall))
	}
}

// longestHidden is the longest that any unsaved tombstone lived while run ran, by keyspace events.
func (s *sessions) longestHidden(run func()) (longest time.Duration) {
	s.server.Do("CONFIG", "SET", "notify-keyspace-events", "Eg", "client-output-buffer-limit", "pubsub 0 0 0")
	const prefix, end = "__keyevent@0__:", "end"
	events := s.server.Client.Subscribe(s.b.Context())
	defer events.Close()
	must(s.b, events.Subscribe(s.b.Context(), prefix+"rename_to", prefix+"rename_from", prefix+"del", end))
	done := make(chan error)
	go func() {
		hidden := map[string]time.Time{}
		for {
			event, err := events.ReceiveMessage(context.WithoutCancel(s.b.Context()))
			if err != nil || event.Channel == end {
				if len(hidden) > 0 || longest == 0 {
					err = cmp.Or(err, fmt.Errorf("%d keys stay hidden, or none was", len(hidden)))
				}
				done <- err
				return
			}
			if since, was := hidden[event.Payload]; was {
				longest = max(longest, time.Since(since))
				delete(hidden, event.Payload)
			} else if strings.HasSuffix(event.Channel, "rename_to") && strings.Contains(event.Payload, string(keyspace.Unsaved)) {
				hidden[event.Payload] = time.Now()
			}
		}
	}()
	run()
	s.server.Do("PUBLISH", end, "")
	must(s.b, <-done)
	return longest
}

func BenchmarkDeleteHiding(b *testing.B) {
	s := newSessions(b, "--repl-diskless-sync-delay", "0")
	table := newResults(b, "delete --backup: the longest that one of 300,000 short strings is hidden, at the default load", "Server", "Longest")
	measure := func(name string, meanwhile func()) {
		s.fill("string", 300_000)
		p := s.deletion("--backup", s.backup)
		longest := s.longestHidden(func() {
			over := make(chan struct{})
			go func() {
				defer close(over)
				meanwhile()
			}()
			s.empty(p)
			<-over
		})
		if longest > time.Second {
			name += " (MISSES 1 s)"
		}
		table.add(name, seconds(longest))
	}
	measure("Alone", func() {})

	s.fill("string", 300_000) // before the replica starts, since DEBUG POPULATE is not replicated
	replica := s.server.Build.Start(b, "--replicaof", "127.0.0.1", strconv.Itoa(s.server.Port))
	redistest.Eventually(b, "the replica is in step", func() bool { return replica.InfoField("master_link_status") == "up" })
	measure("With a replica that freezes for 5 s half-way", func() {
		for s.server.Client.DBSize(b.Context()).Val() > 150_000 {
			time.Sleep(10 * time.Millisecond)
		}
		replica.Signal(syscall.SIGSTOP)
		time.Sleep(5 * time.Second)
		replica.Signal(syscall.SIGCONT)
	})
}
