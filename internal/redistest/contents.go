package redistest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Contents is what servers hold at one moment, in every database, as digests.
// It is made without the product's code, so it can judge that code.
type Contents map[KeyID]KeyState

// KeyID names a key.
type KeyID struct {
	DB   int
	Name string
}

// KeyState stands for a key's value.
type KeyState struct {
	// Digest covers the type and the elements.
	Digest string
	// ExpiresAt is in Unix milliseconds, and -1 without a TTL.
	ExpiresAt int64
	// Rest is what the digest leaves out: field TTLs, and a stream's counters and groups.
	Rest string

	// roughExpiry says that ExpiresAt is a sum of two readings, as it must be before Redis 7.0.
	roughExpiry bool
}

// ContentsOf reads the keys of a server, or of a cluster's primaries, except those
// of the live writer. It leaves idle times alone, but for streams before Redis 7.2.
func ContentsOf(nodes ...*Server) Contents {
	contents := Contents{}
	for _, node := range nodes {
		node.t.Helper()
		text, _ := node.Do("INFO", "keyspace").Text()
		for _, line := range regexp.MustCompile(`db(\d+):\S*`).FindAllStringSubmatch(text, -1) {
			db, _ := strconv.Atoi(line[1]) // the expression admits only digits
			hasFieldTTLs := regexp.MustCompile(`(subexpiry|volatile_items)=[1-9]`).MatchString(line[0])
			node.readDatabase(db, hasFieldTTLs, contents)
		}
	}
	return contents
}

// onOwnConnection returns s with a client of one connection, which the caller closes.
func (s *Server) onOwnConnection(db int) *Server {
	options := redis.Options{Addr: s.Addr, DB: db, Protocol: 2, MaxRetries: -1, DisableIdentity: true, ReadTimeout: startTimeout}
	options.Username, options.Password = s.Client.Options().Username, s.Client.Options().Password
	options.PoolSize, options.PipelinePoolSize = 1, -1
	own := *s
	own.Client = redis.NewClient(&options)
	return &own
}

func (s *Server) readDatabase(db int, hasFieldTTLs bool, into Contents) {
	s.t.Helper()
	ctx := context.Background()
	s = s.onOwnConnection(db)
	defer s.Client.Close()
	if s.Build.AtLeast(7, 2) {
		s.Do("CLIENT", "NO-TOUCH", "ON")
	}
	names, _ := s.Do("KEYS", "*").StringSlice()
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, WriterPrefix) })
	for batch := range slices.Chunk(names, 1000) {
		pipe := s.Client.Pipeline()
		digests, types := make([]*redis.Cmd, len(batch)), make([]*redis.StatusCmd, len(batch))
		expiries := make([]func() int64, len(batch))
		for i, name := range batch {
			digests[i], types[i] = pipe.Do(ctx, "DEBUG", "DIGEST-VALUE", name), pipe.Type(ctx, name)
			expiries[i] = s.askExpiry(ctx, pipe, name)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			s.t.Fatalf("%s: reading its contents: %v", s.Build, err)
		}
		for i, name := range batch {
			state := KeyState{Digest: fmt.Sprint(digests[i].Val()), ExpiresAt: expiries[i](), roughExpiry: !s.Build.AtLeast(7, 0)}
			note := func(facts ...any) { state.Rest += fmt.Sprintln(facts...) }
			switch kind := types[i].Val(); {
			case kind == "hash" && hasFieldTTLs:
				s.describeFieldTTLs(name, note)
			case kind == "stream":
				s.describeStream(name, note)
			}
			into[KeyID{db, name}] = state
		}
	}
}

// askExpiry queues the question, and returns a function that reads the answer.
func (s *Server) askExpiry(ctx context.Context, pipe redis.Pipeliner, name string) func() int64 {
	if s.Build.AtLeast(7, 0) {
		at := redis.NewIntCmd(ctx, "PEXPIRETIME", name)
		_ = pipe.Process(ctx, at) // it only queues
		return at.Val
	}
	left := redis.NewIntCmd(ctx, "PTTL", name)
	_ = pipe.Process(ctx, left)
	now := pipe.Time(ctx)
	return func() int64 {
		if left.Val() < 0 {
			return left.Val()
		}
		return now.Val().UnixMilli() + left.Val()
	}
}

// Diff lists, in order, how after differs from c. It passes over the keys for
// which ignore, unless it is nil, reports true.
func (c Contents) Diff(after Contents, ignore func(name string) bool) []string {
	var lines []string
	note := func(id KeyID, what string) {
		if what != "" && (ignore == nil || !ignore(id.Name)) {
			lines = append(lines, fmt.Sprintf("db %d: %.100q %s", id.DB, id.Name, what))
		}
	}
	for id, was := range c {
		if is, found := after[id]; found {
			note(id, was.change(is))
		} else {
			note(id, "is gone")
		}
	}
	for id := range after {
		if _, found := c[id]; !found {
			note(id, "is new")
		}
	}
	slices.Sort(lines)
	return lines
}

func (was KeyState) change(is KeyState) string {
	var tolerance int64
	if was.roughExpiry || is.roughExpiry {
		tolerance = (2 * time.Second).Milliseconds()
	}
	switch moved := is.ExpiresAt - was.ExpiresAt; {
	case moved > tolerance || moved < -tolerance:
		return fmt.Sprintf("had the expiry %d, and has %d", was.ExpiresAt, is.ExpiresAt)
	case is.Digest != was.Digest:
		return "has another value"
	case is.Rest != was.Rest:
		return "has other field TTLs, counters or consumer groups"
	}
	return ""
}

// Expect fails the test unless the nodes hold just c, apart from the keys that ignore passes over.
func (c Contents) Expect(ignore func(name string) bool, nodes ...*Server) {
	t := nodes[0].t
	t.Helper()
	if lines := c.Diff(ContentsOf(nodes...), ignore); len(lines) > 0 {
		t.Errorf("%s: %d keys differ, among them:\n%s", nodes[0].Build, len(lines), strings.Join(lines[:min(len(lines), 10)], "\n"))
	}
}
