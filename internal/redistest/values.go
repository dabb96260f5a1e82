package redistest

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FarFuture is an expiry, in Unix milliseconds, that no test lives to see.
const FarFuture = 4102444800000

// FillAwkwardValues writes keys of every classic type, on both sides of each
// encoding's limits, with the contents that decoders get wrong. Hashes get
// field TTLs where the server has them.
func (s *Server) FillAwkwardValues() {
	s.t.Helper()
	var cmds [][]any
	add := func(args ...any) { cmds = append(cmds, args) }
	edges := []any{"", "0", "-1", "127", "128", "-4096", "4095", "-32768", "8388607", "-8388608", "2147483648",
		"-9223372036854775808", "9223372036854775808", "007", "-0", "\x00\xff\r\n", "é\"\\"}

	for i, edge := range edges {
		add("SET", fmt.Sprint("string:", i), edge)
		add("RPUSH", "list:edges", edge)
		add("SADD", "set:edges", edge)
		add("HSET", "hash:edges", edge, edge)
		add("XADD", "stream:edges", fmt.Sprintf("%d-%d", i+1, 1000-50*i), "z", edge, edge, "a", "z", "again")
	}
	add("SET", "", "the empty name")
	add("SET", "\xff\x00{a}\n", "a binary name", "PXAT", int64(FarFuture))
	add("SET", "string:compressible", strings.Repeat("ünïcödé ", 300_000))
	add("SETRANGE", "string:sparse", 600_000, "\xfe")
	add("PFADD", "string:hll", "a", "b")
	for i, score := range []any{0, 1, -1.5, 0.1, 1e-7, 1e25, 5e-324, math.MaxFloat64, 1 << 53, 1700000000123, "inf", "-inf"} {
		add("ZADD", "zset:edges", score, edges[i])
		add("ZADD", "zset:wide", score, fmt.Sprint(i, strings.Repeat("m", 70)))
	}
	// A listpack entry's back-length changes width at 128, 16383 and 2097151 bytes.
	for _, n := range []int{63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379, 70_000} {
		add("RPUSH", "list:long", strings.Repeat("l", n), n)
		add("XADD", "stream:long", fmt.Sprint(n, "-0"), "f", strings.Repeat("x", n), "after", n)
	}
	add("SADD", "set:int16", 1, -2, 3)
	add("SADD", "set:int32", 1, -70000)
	add("SADD", "set:int64", 1, int64(math.MinInt64))
	for i := range 1300 {
		add("RPUSH", "list:many", fmt.Sprint("item-", i))
		add("SADD", "set:many", fmt.Sprint("member-", i))
		add("ZADD", "zset:many", float64(i)/7, fmt.Sprint("member-", i))
		add("HSET", "hash:many", fmt.Sprint("field-", i), i)
		add("XADD", "stream:many", fmt.Sprintf("%d-%d", 1+i/3, i%3), "n", i)
	}
	add("PEXPIREAT", "hash:many", int64(FarFuture+1))
	add("PEXPIREAT", "stream:many", int64(FarFuture+2))
	cmds = append(cmds, awkwardGroups...)
	if s.Build.HasFieldExpiry() {
		add("HPEXPIREAT", "hash:edges", int64(FarFuture+3), "FIELDS", 2, "0", "\x00\xff\r\n")
		add("HPEXPIREAT", "hash:many", int64(FarFuture+4), "FIELDS", 2, "field-1", "field-1000")
		add("HPEXPIREAT", "hash:many", int64(FarFuture-5000), "FIELDS", 1, "field-2")
	}

	pipe := s.Client.Pipeline()
	for _, args := range cmds {
		pipe.Do(context.Background(), args...)
	}
	if _, err := pipe.Exec(context.Background()); err != nil {
		s.t.Fatal(err)
	}
}

// awkwardGroups leave pending entries that were trimmed, deleted and claimed, an
// idle consumer, and streams without entries.
var awkwardGroups = [][]any{
	{"XGROUP", "CREATE", "stream:many", "busy", "0"},
	{"XGROUP", "CREATE", "stream:many", "idle\xff", "$"},
	{"XGROUP", "CREATE", "stream:many", "slow", "0"},
	{"XREADGROUP", "GROUP", "busy", "zed", "COUNT", 700, "STREAMS", "stream:many", ">"},
	{"XREADGROUP", "GROUP", "busy", "amy", "COUNT", 20, "STREAMS", "stream:many", ">"},
	{"XREADGROUP", "GROUP", "slow", "", "COUNT", 3, "STREAMS", "stream:many", ">"},
	{"XGROUP", "CREATECONSUMER", "stream:many", "busy", "unused"},
	{"XCLAIM", "stream:many", "busy", "amy", 0, "50-1", "RETRYCOUNT", 9, "TIME", 1_000_000},
	{"XACK", "stream:many", "busy", "2-0"},
	{"XDEL", "stream:many", "100-1", "434-0"},
	{"XTRIM", "stream:many", "MINID", "10"},
	{"XGROUP", "CREATE", "stream:unused", "g", "$", "MKSTREAM"},
	{"XADD", "stream:emptied", "MAXLEN", 0, "5-5", "a", "b"},
	{"XADD", "stream:last", "18446744073709551615-18446744073709551615", "a", "b"},
}

// HasFieldExpiry reports whether the build has HEXPIRE.
func (b Build) HasFieldExpiry() bool { return b.AtLeast(7, 4) || b.Valkey && b.Version[0] >= 9 }

// Pipe loads commands with the build's own `redis-cli --pipe`, and fails the
// test if any is refused.
func (s *Server) Pipe(commands []byte) {
	s.t.Helper()
	cli := exec.Command(s.Build.Tool("cli"), "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "--pipe")
	cli.Stdin = bytes.NewReader(commands)
	if out, err := cli.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("errors: 0,")) {
		s.t.Fatalf("%s --pipe: %v\n%.2000s", s.Build, err, out)
	}
}

// Undigested lists, for the current database, what DEBUG DIGEST does not cover:
// the times of expiry, and the counters, groups and pending lists of streams.
func (s *Server) Undigested() (lines []string) {
	s.t.Helper()
	ctx := context.Background()
	names := s.Client.Keys(ctx, "*").Val()
	slices.Sort(names)
	for _, name := range names {
		note := func(facts ...any) { lines = append(lines, fmt.Sprintf("%q %v", name, facts)) }
		if s.Build.AtLeast(7, 0) {
			note(s.Do("PEXPIRETIME", name).Val())
		}
		switch kind := s.Client.Type(ctx, name).Val(); {
		case kind == "hash" && s.Build.HasFieldExpiry():
			s.describeFieldTTLs(name, note)
		case kind == "stream":
			s.describeStream(name, note)
		}
	}
	return lines
}

func (s *Server) describeFieldTTLs(name string, note func(facts ...any)) {
	fields := s.Client.HKeys(context.Background(), name).Val()
	slices.Sort(fields)
	if times := s.Client.HPExpireTime(context.Background(), name, fields...).Val(); slices.Max(times) > 0 {
		note(times)
	}
}

func (s *Server) describeStream(name string, note func(facts ...any)) {
	info, _ := s.Do("XINFO", "STREAM", name).Slice()
	for i := 0; i < len(info); i += 2 {
		switch info[i] {
		case "length", "last-generated-id", "max-deleted-entry-id", "entries-added", "idmp-duration", "idmp-maxsize":
			note(info[i], info[i+1])
		}
	}
	groups, _ := s.Do("XINFO", "GROUPS", name).Slice()
	for _, group := range groups {
		note(group)
		pending, _ := s.Do("XPENDING", name, group.([]any)[1], "-", "+", 10000).Slice()
		for _, row := range pending {
			row := row.([]any)
			idle, _ := row[2].(int64)
			note(row[0], row[1], "idle for over a day", idle > (24*time.Hour).Milliseconds(), row[3])
		}
	}
}
