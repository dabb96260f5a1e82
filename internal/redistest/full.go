package redistest

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// FullRoom is how far maxmemory lies above used_memory on a server that tests call full.
	FullRoom = 300_000
	// WriterPrefix begins the names of the live writer's keys, which are in database 0.
	WriterPrefix = "writer:"
	// WriterKeys is how many of them each node has.
	WriterKeys = 4
)

// Policies are the values of maxmemory-policy that every build has.
var Policies = []string{
	"noeviction", "allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl",
}

// Pressure says how full a server is to be.
type Pressure struct {
	// Policy is one of [Policies].
	Policy string
	// Room is in bytes; 0 means [FullRoom].
	Room int64
}

// Full is servers at their memory limit, each with a live writer. A writer's own
// use of memory is flat, so an eviction or a refused write is someone else's doing.
type Full struct {
	// Before is what the servers held when they became full.
	Before Contents

	t       testing.TB
	nodes   []*Server
	writers []*writer
}

// MakeFull sets the memory limit of a server, or of each of a cluster's primaries,
// just above what it uses, and starts the writers. Load the data first, and
// connect afterwards: it closes the connections of ordinary clients, whose idle
// buffers would later turn into room. End with [Full.Check].
//
// It turns latency-tracking off. With that, a server of 7.0 or later allocates
// 24 KB for each command when it first runs it, which no client can avoid.
func MakeFull(t testing.TB, pressure Pressure, nodes ...*Server) *Full {
	t.Helper()
	f := &Full{t: t, nodes: nodes}
	for _, node := range nodes {
		node.Do("CONFIG", "SET", "maxmemory", 0)
		node.Do("CONFIG", "SET", "maxmemory-policy", pressure.Policy)
		if node.Build.AtLeast(7, 0) {
			node.Do("CONFIG", "SET", "latency-tracking", "no")
		}
	}
	f.Before = ContentsOf(nodes...)
	for _, node := range nodes {
		w := newWriter(node)
		t.Cleanup(w.stop)
		w.limitMemory(cmp.Or(pressure.Room, FullRoom))
		w.running.Go(w.run)
		f.writers = append(f.writers, w)
	}
	return f
}

// Check stops the writers and lifts the memory limits. It fails the test if a key
// was evicted, a write was refused or lost, or a key came, went or changed other
// than those for which planned reports true. With nil, none may have.
func (f *Full) Check(planned func(name string) bool) {
	f.t.Helper()
	for _, harm := range f.Harm() {
		f.t.Error(harm)
	}
	f.Before.Expect(planned, f.nodes...)
}

// Harm is the first half of [Full.Check], for a test that expects some: it stops
// the writers, lifts the limits, and lists evictions and failed writes.
func (f *Full) Harm() (harms []string) {
	f.t.Helper()
	for i, w := range f.writers {
		w.stop()
		node := f.nodes[i]
		node.Do("CONFIG", "SET", "maxmemory", 0)
		where := fmt.Sprintf("%s at %s", node.Build, node.Addr)
		if evicted := node.InfoNumber("evicted_keys") - w.evictedBefore; evicted > 0 {
			harms = append(harms, fmt.Sprintf("%s evicted %d keys", where, evicted))
		}
		if w.failures > 0 {
			harms = append(harms, fmt.Sprintf("%s: %d of %d writes failed, the first with: %v", where, w.failures, w.writes, w.firstFailure))
		}
	}
	return harms
}

// InfoNumber is [Server.InfoField] for a whole number.
func (s *Server) InfoNumber(name string) int64 {
	s.t.Helper()
	n, err := strconv.ParseInt(s.InfoField(name), 10, 64)
	if err != nil {
		s.t.Fatalf("%s: INFO has no number called %s", s.Build, name)
	}
	return n
}

// writer overwrites a few keys with values of one size, and checks each time that
// the value it replaces is the one that it last wrote.
type writer struct {
	server        *Server
	names, values []string
	evictedBefore int64

	stopping chan struct{}
	stop     func()
	running  sync.WaitGroup
	// These may be read once stop has returned.
	writes, failures int
	firstFailure     error
}

func newWriter(node *Server) *writer {
	node.t.Helper()
	w := &writer{server: node.onOwnConnection(0), stopping: make(chan struct{})}
	w.stop = sync.OnceFunc(func() {
		close(w.stopping)
		w.running.Wait()
		_ = w.server.Client.Close()
	})
	for i := 0; len(w.names) < WriterKeys; i++ {
		name := fmt.Sprint(WriterPrefix, i)
		err := w.server.Client.Set(context.Background(), name, writerValue(0), 0).Err()
		if err == nil {
			w.names, w.values = append(w.names, name), append(w.values, writerValue(0))
		} else if !redis.HasErrorPrefix(err, "MOVED") {
			node.t.Fatalf("%s: starting the writer: %v", node.Build, err)
		}
	}
	return w
}

func writerValue(n int) string { return fmt.Sprintf("value-%010d", n) }

func (w *writer) limitMemory(room int64) {
	s := w.server
	s.t.Helper()
	if s.InfoField("repl_backlog_active") == "1" {
		// A backlog grows with every write until it has its size.
		const piece = 8 << 10
		for range s.InfoNumber("repl_backlog_size")/piece + 4 {
			s.Do("SET", w.names[0], strings.Repeat("x", piece))
		}
		s.Do("SET", w.names[0], w.values[0])
	}
	s.Do("CLIENT", "KILL", "TYPE", "normal", "SKIPME", "yes")
	Eventually(s.t, "the server has freed what was deleted", func() bool { return s.InfoNumber("lazyfree_pending_objects") == 0 })
	w.evictedBefore = s.InfoNumber("evicted_keys")
	// The short section, since INFO counts the text that it has built so far.
	memory, _ := s.Do("INFO", "memory").Text()
	var used int64
	if _, err := fmt.Sscanf(memory, "# Memory\r\nused_memory:%d", &used); err != nil {
		s.t.Fatal(err)
	}
	s.Do("CONFIG", "SET", "maxmemory", used+room)
}

func (w *writer) run() {
	pace := time.NewTicker(time.Millisecond)
	defer pace.Stop()
	for {
		select {
		case <-pace.C:
			w.writeNext()
		case <-w.stopping:
			for range w.names { // the last value of each key is checked too
				w.writeNext()
			}
			return
		}
	}
}

func (w *writer) writeNext() {
	w.writes++
	i, next := w.writes%len(w.names), writerValue(w.writes)
	found, err := w.server.Client.Do(context.Background(), "SET", w.names[i], next, "GET").Text()
	if err == nil || err == redis.Nil { //nolint:errorlint // go-redis returns it bare
		err = nil
		if found != w.values[i] {
			err = fmt.Errorf("%s held %q instead of %q", w.names[i], found, w.values[i])
		}
		w.values[i] = next
	}
	if err != nil {
		w.failures++
		w.firstFailure = cmp.Or(w.firstFailure, err)
	}
}
