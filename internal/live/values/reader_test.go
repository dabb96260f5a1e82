package values_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/redistest"
	"redisops/internal/value"
)

// sendingTo returns a Send that asks `to` for the client before each round trip.
func sendingTo(to func(cmds []*redis.Cmd) *redis.Client) *values.Reader {
	return &values.Reader{Send: func(ctx context.Context, cmds []*redis.Cmd) error {
		pipe := to(cmds).Pipeline()
		for _, cmd := range cmds {
			_ = pipe.Process(ctx, cmd)
		}
		_, err := pipe.Exec(ctx)
		return err
	}}
}

func valueReaderOf(server *redistest.Server) *values.Reader {
	return sendingTo(func([]*redis.Cmd) *redis.Client { return server.Client })
}

func storedKey(name string, t keyspace.Type) values.StoredKey {
	return values.StoredKey{Name: []byte(name), As: keyspace.Key{Name: []byte(name), Type: t}}
}

func backUp(t *testing.T, reader *values.Reader, keys ...values.StoredKey) ([]byte, []values.KeyOutcome) {
	t.Helper()
	var file bytes.Buffer
	writer := value.NewCommandWriter(&file, value.CommandOptions{})
	outcomes, err := reader.ReadWhole(t.Context(), keys, writer)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := value.Verify(bytes.NewReader(file.Bytes())); err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), outcomes
}

func TestReadWholeRebuildsEveryType(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.FillAwkwardValues()
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "array", 5000, "a", "1")
			server.Do("XNACK", "stream:many", "busy", "FATAL", "IDS", 2, "60-0", "3-0")
			server.Do("XCFGSET", "stream:many", "IDMP-DURATION", 7)
		}
		var keys []values.StoredKey
		for _, name := range server.Client.Keys(t.Context(), "*").Val() {
			key := storedKey(name, keyspace.TypeOf(server.Client.Type(t.Context(), name).Val()))
			if key.As.Expires = server.Do("PTTL", name).Val() != int64(-1); key.As.Expires {
				key.As.ExpiresAt = redistest.FarFuture
				server.Do("PEXPIREAT", name, key.As.ExpiresAt)
			}
			keys = append(keys, key)
		}
		digest, rest := server.Do("DEBUG", "DIGEST").Val(), server.Undigested()

		file, outcomes := backUp(t, valueReaderOf(server), keys...)
		for i, outcome := range outcomes {
			if outcome.Err != nil || outcome.LeftOut != nil {
				t.Errorf("%q: %+v", keys[i].Name, outcome)
			}
		}
		server.Do("FLUSHALL")
		for range 2 { // the second load replaces the first
			server.Pipe(file)
		}
		if got := server.Do("DEBUG", "DIGEST").Val(); got != digest {
			t.Errorf("digest %v, want %v", got, digest)
		}
		if diff := cmp.Diff(rest, server.Undigested()); diff != "" {
			t.Error(diff)
		}
	})
}

func addNumbered(server *redistest.Server, command, name string, n int, element func(i int) []any) {
	args := []any{command, name}
	for i := range n {
		args = append(args, element(i)...)
	}
	server.Do(args...)
}

func numberedMember(i int) []any { return []any{fmt.Sprint("m", i)} }

func TestReadWholeSurvivesACursorMovedToAnotherProcess(t *testing.T) {
	t.Parallel()
	before, after := redistest.Start(t), redistest.Start(t)
	addNumbered(before, "SADD", "s", 5000, numberedMember)
	addNumbered(after, "SADD", "s", 5000, numberedMember)
	rounds := 0
	file, outcomes := backUp(t, sendingTo(func([]*redis.Cmd) *redis.Client {
		if rounds++; rounds < 10 {
			return before.Client
		}
		return after.Client
	}), storedKey("s", keyspace.TypeSet))
	if outcomes[0].Err != nil || bytes.Count(file, []byte("\r\nm")) != 5000 {
		t.Fatalf("outcome %v, %d members written", outcomes[0].Err, bytes.Count(file, []byte("\r\nm")))
	}
	after.Pipe(file)
	if after.Do("DEBUG", "DIGEST").Val() != before.Do("DEBUG", "DIGEST").Val() {
		t.Error("the set differs")
	}
}

func TestReadWholeAbandonsWhatItCannotVouchFor(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addNumbered(server, "RPUSH", "shrinking", 3000, numberedMember)
	server.Do("SET", "retyped", "x")
	server.Do("SET", "empty", "")
	reader := sendingTo(func([]*redis.Cmd) *redis.Client {
		server.Do("LPOP", "shrinking")
		return server.Client
	})
	keys := []values.StoredKey{storedKey("shrinking", keyspace.TypeList), storedKey("retyped", keyspace.TypeHash), storedKey("empty", keyspace.TypeString)}
	for kind := keyspace.TypeString; kind < keyspace.TypeCount; kind++ {
		keys = append(keys, storedKey("missing", kind))
	}
	file, outcomes := backUp(t, reader, keys...)
	if !errors.Is(outcomes[0].Err, values.ErrKeyChanged) || !redis.HasErrorPrefix(outcomes[1].Err, "WRONGTYPE") || outcomes[2].Err != nil {
		t.Errorf("outcomes: %v", outcomes[:3])
	}
	for i, outcome := range outcomes[3:] {
		if !errors.Is(outcome.Err, values.ErrKeyGone) {
			t.Errorf("missing %v: %v", keys[3+i].As.Type, outcome.Err)
		}
	}
	if summary, _ := value.Verify(bytes.NewReader(file)); summary.Keys != 1 {
		t.Errorf("the file has %d keys, want only the empty string", summary.Keys)
	}
}

func TestPagesFollowTheSizeOfElements(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addNumbered(server, "RPUSH", "l", 100, func(int) []any { return []any{strings.Repeat("x", 100_000)} })
	var pages []*redis.Cmd
	backUp(t, sendingTo(func(cmds []*redis.Cmd) *redis.Client {
		pages = append(pages, cmds...)
		return server.Client
	}), storedKey("l", keyspace.TypeList))
	for _, page := range pages {
		if items, _ := page.Val().([]any); len(items) > 8 {
			t.Errorf("%v returned %d elements of 100 kB", page.Args(), len(items))
		}
	}
}

// edgeRecorder counts elements, and keeps the names and IDs seen.
type edgeRecorder struct {
	value.Sink
	names map[string]int
}

func (r *edgeRecorder) Element(e *value.Element) error { r.names[string(e.Name)]++; return nil }
func (r *edgeRecorder) Entry(e *value.Entry) error     { r.names[string(e.Fields[0])]++; return nil }

func TestReadSampleIsBoundedAndHasBothEnds(t *testing.T) {
	t.Parallel()
	const length = 20_000
	server := redistest.Start(t)
	addNumbered(server, "RPUSH", "list", length, numberedMember)
	addNumbered(server, "SADD", "set", length, numberedMember)
	addNumbered(server, "ZADD", "zset", length, func(i int) []any { return []any{i, fmt.Sprint("m", i)} })
	server.Do("EVAL", "for i = 0, ARGV[1]-1 do redis.call('XADD', KEYS[1], i+1, 'm'..i, '') end", 1, "stream", length)
	for _, name := range []string{"list", "set", "zset", "stream"} {
		for _, limit := range []values.SampleLimit{{}, {Elements: 4000, Bytes: 1 << 20}} {
			seen := &edgeRecorder{Sink: value.NewJSONWriter(io.Discard, ""), names: map[string]int{}}
			sample, err := valueReaderOf(server).ReadSample(t.Context(), &keyspace.Key{Name: []byte(name), Type: keyspace.TypeOf(name)}, limit, seen)
			if err != nil {
				t.Fatal(err)
			}
			n := len(seen.names)
			if whole := limit.Elements == 0; whole != (sample.Method == "") || whole && n != length || !whole && (n < 3000 || n > 6500) {
				t.Errorf("%s, limit %v: %d elements by %q", name, limit, n, sample.Method)
			}
			if name != "set" && (seen.names["m0"] != 1 || seen.names[fmt.Sprint("m", length-1)] != 1) {
				t.Errorf("%s, limit %v: an end is missing", name, limit)
			}
		}
	}
}

func TestScanMembersGivesMatchesWithTheirScores(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addNumbered(server, "ZADD", "z", 3000, func(i int) []any { return []any{i, fmt.Sprint("m", i)} })
	got := map[string]float64{}
	err := valueReaderOf(server).ScanMembers(t.Context(), &keyspace.Key{Name: []byte("z"), Type: keyspace.TypeZSet}, "m?99?", func(page []value.Element) error {
		for _, e := range page {
			got[string(e.Name)] = e.Score
		}
		return nil
	})
	if err != nil || len(got) != 20 || got["m2995"] != 2995 {
		t.Errorf("got %v, %v", got, err)
	}
}
