package rdbparse

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/internal/redistest"
)

// farFuture is an expiry, in Unix milliseconds, that no test lives to see.
const farFuture = 4102444800000

// filler writes a seeded keyspace that has every type on both sides of each
// encoding threshold. A key's name begins with what it was made to try.
type filler struct {
	t      testing.TB
	server *redistest.Server
	pipe   redis.Pipeliner
	random *rand.Rand
	keys   int
}

func newFiller(t testing.TB, server *redistest.Server) *filler {
	return &filler{t: t, server: server, pipe: server.Client.Pipeline(), random: rand.New(rand.NewPCG(2, 2))}
}

func (f *filler) do(args ...any) { f.pipe.Do(f.t.Context(), args...) }

func (f *filler) flush() {
	f.t.Helper()
	if _, err := f.pipe.Exec(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
}

func (f *filler) has(command string) bool {
	info, _ := f.server.Do("COMMAND", "INFO", command).Slice()
	return len(info) == 1 && info[0] != nil
}

// key runs fill on a new name, of any length, that has an expiry one time in three.
func (f *filler) key(kind string, fill func(name string)) {
	f.keys++
	name := fmt.Sprint(kind, ":", f.keys, strings.Repeat("k", []int{0, 0, 0, 3, 12, 25, 60, 120, 300}[f.random.IntN(9)]))
	fill(name)
	if f.keys%3 == 0 {
		f.do("PEXPIREAT", name, farFuture+f.keys)
	}
}

// text is compressible one time in two.
func (f *filler) text(length int) string {
	text, letters := make([]byte, length), 1+25*f.random.IntN(2)
	for i := range text {
		text[i] = byte('a' + f.random.IntN(letters))
	}
	return string(text)
}

// word is the only text of its length, or longer if need be, for that index.
func (f *filler) word(index, length int) string {
	prefix := "w" + strconv.FormatInt(int64(index), 36) + "."
	return prefix + f.text(max(0, length-len(prefix)))
}

var integers = []int64{0, 12, 13, 127, 128, -1, -128, -129, 4095, 4096, -4096, -4097, 9999, 10000, 32767, 32768, -32769,
	1<<23 - 1, 1 << 23, 1<<31 - 1, 1 << 31, -1<<31 - 1, math.MaxInt64, math.MinInt64}

var scores = []float64{0, 1, -1, 0.1, 1.5, 1e-7, 2.5e-5, 1234.5678, 1e15, 1e17, 1 << 62, 6e18, 1e25, -1e-300, 1.0 / 3, 1767225600.123, math.Inf(1), math.Inf(-1)}

// value is an integer one time in four.
func (f *filler) value(length int) string {
	if f.random.IntN(4) == 0 {
		return strconv.FormatInt(integers[f.random.IntN(len(integers))], 10)
	}
	return f.text(length)
}

func (f *filler) everyType() {
	f.strings()
	f.lists()
	f.sets()
	f.sortedSets()
	f.hashes()
	f.streams()
	if f.has("HPEXPIREAT") {
		f.expiringHashes()
	}
	if f.has("ARSET") {
		f.arrays()
	}
	if f.has("VADD") {
		f.vectorSets()
	}
	f.flush()
}

func (f *filler) strings() {
	set := func(kind, value string) { f.key(kind, func(name string) { f.do("SET", name, value) }) }
	for length := range 6 * 140 {
		set("string", f.text(length/6))
	}
	for _, length := range []int{250, 251, 252, 253, 255, 256, 1018, 1019, 10240, 65529, 65530, 65531, 65535, 65536, 1 << 20} {
		set("string", f.text(length))
	}
	for _, n := range integers {
		set("integer", strconv.FormatInt(n, 10))
	}
	for _, text := range []string{"+1", "-0", "007", "1 ", "-", "1.0", "9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		set("near-integer", text)
	}
}

// add sends one command with the arguments that element gives for each index.
func (f *filler) add(command, name string, count int, element func(i int) []any) {
	args := []any{command, name}
	for i := range count {
		args = append(args, element(i)...)
	}
	f.do(args...)
}

func (f *filler) lists() {
	for _, count := range []int{1, 2, 10, 128, 129, 400, 900, 3000} {
		for _, length := range []int{1, 8, 20, 63, 64, 300} {
			f.key("list", func(name string) { f.add("RPUSH", name, count, func(int) []any { return []any{f.value(length)} }) })
		}
	}
	for _, length := range []int{4095, 4096, 8170, 8185, 8192, 10000, 70000} {
		for _, count := range []int{1, 5} {
			f.key("list-long", func(name string) { f.add("RPUSH", name, count, func(int) []any { return []any{f.text(length)} }) })
		}
	}
}

// counts lie around the default entry limits and the sizes at which tables grow.
var counts = []int{1, 2, 4, 5, 7, 8, 16, 17, 40, 100, 127, 128, 129, 300, 511, 512, 513, 1024, 1025, 3000}

// shrunk makes a collection outgrow its packed form and then takes the cause
// away, so that it is saved element by element and packed again on loading.
func (f *filler) shrunk(name, add, remove string, before, after []any) {
	long := strings.Repeat("x", 100)
	f.do(append(append(append([]any{add, name}, before...), long), after...)...)
	f.do(remove, name, long)
}

func (f *filler) sets() {
	for _, count := range counts {
		for _, first := range []int64{-5, 32760, 1 << 31} {
			member := func(i int) []any { return []any{first + int64(i)} }
			f.key("set-integers", func(name string) { f.add("SADD", name, count, member) })
			f.key("set-integers-shrunk", func(name string) { f.add("SADD", name, count, member); f.shrunk(name, "SADD", "SREM", nil, nil) })
		}
		for _, length := range []int{6, 31, 64, 65} {
			member := func(i int) []any { return []any{f.word(i, length)} }
			f.key("set", func(name string) { f.add("SADD", name, count, member) })
		}
		f.key("set-mixed-shrunk", func(name string) {
			f.add("SADD", name, count, func(i int) []any { return []any{[]string{f.word(i, 9), strconv.Itoa(i * 99)}[i%2]} })
			f.shrunk(name, "SADD", "SREM", nil, nil)
		})
	}
}

func (f *filler) sortedSets() {
	for _, count := range counts {
		fill := func(name string, length int) {
			f.add("ZADD", name, count, func(i int) []any { return []any{scores[f.random.IntN(len(scores))], f.word(i, length)} })
		}
		for _, length := range []int{6, 64} {
			f.key("zset", func(name string) { fill(name, length) })
		}
		f.key("zset-shrunk", func(name string) { fill(name, 12); f.shrunk(name, "ZADD", "ZREM", []any{1}, nil) })
		if count == 1 || count >= 100 {
			f.key("zset-long", func(name string) { fill(name, 65) })
		}
	}
}

func (f *filler) hash(name string, count, fieldLength, valueLength int) {
	f.add("HSET", name, count, func(i int) []any { return []any{f.word(i, fieldLength), f.value(valueLength)} })
}

func (f *filler) hashes() {
	for _, count := range counts {
		for _, lengths := range [][2]int{{5, 0}, {8, 20}, {31, 64}, {64, 64}, {10, 65}, {65, 10}, {12, 110}, {300, 300}} {
			f.key("hash", func(name string) { f.hash(name, count, lengths[0], lengths[1]) })
		}
		f.key("hash-shrunk", func(name string) { f.hash(name, count, 8, 8); f.shrunk(name, "HSET", "HDEL", nil, []any{1}) })
		f.key("hash-one-long", func(name string) { f.hash(name, count, 8, 8); f.do("HSET", name, "long", f.text(500)) })
	}
}

func (f *filler) expiringHashes() {
	for _, count := range counts {
		for _, shape := range []struct{ valueLength, every, stepMS int }{{8, 1, 60_000}, {8, 3, 0}, {100, 2, 1000}} {
			f.key("hash-expiring", func(name string) {
				f.hash(name, count, 0, shape.valueLength)
				for i := 0; i < count; i += shape.every {
					f.do("HPEXPIREAT", name, farFuture+i*shape.stepMS, "FIELDS", 1, f.word(i, 0))
				}
			})
		}
	}
}

func (f *filler) streams() {
	for _, count := range []int{0, 1, 2, 99, 100, 101, 700} {
		for groups := range 4 {
			f.key("stream", func(name string) { f.stream(name, count, groups) })
		}
	}
	if f.has("XCFGSET") {
		f.key("stream-idempotent", func(name string) {
			for i := range 30 {
				f.do("XADD", name, "IDMP", fmt.Sprint("producer", i%3), f.word(i, 5+i), "*", "a", i)
			}
			f.do("XCFGSET", name, "IDMP-DURATION", 86400)
			for i := range 30 {
				f.do("XADD", name, "IDMP", fmt.Sprint("producer", i%3), f.word(i, 5+i), "*", "a", i)
			}
		})
	}
}

func (f *filler) stream(name string, count, groups int) {
	f.do("XADD", name, "MAXLEN", 0, "1-1", "a", "b")
	ids, ms := make([]string, count), 1767225600000
	for i := range ids {
		ms += f.random.IntN(3) * f.random.IntN(400)
		ids[i] = fmt.Sprint(ms, "-", i)
		f.do("XADD", name, ids[i], "kind", f.value(8), f.word(i/40, 4), f.value(30))
	}
	for g, group := range []string{"g", "group", "other"}[:groups] {
		f.do("XGROUP", "CREATE", name, group, "0")
		for _, consumer := range []string{"worker", "worker-1", "worker-2", f.text(40)}[:1+g+g/2] {
			if f.do("XGROUP", "CREATECONSUMER", name, group, consumer); count >= 99 {
				f.do("XREADGROUP", "GROUP", group, consumer, "COUNT", count/5, "STREAMS", name, ">")
			}
		}
		for i := g; i < count; i += 3 + g {
			f.do("XACK", name, group, ids[i])
		}
		if count >= 99 && f.has("XNACK") {
			f.do("XNACK", name, group, "FAIL", "IDS", 1, ids[g+1])
		}
	}
	if count > 2 {
		f.do("XDEL", name, ids[2])
	}
}

func (f *filler) arrays() {
	for _, count := range []int{1, 4, 5, 8, 9, 10, 11, 100, 5000} {
		for _, step := range []int{1, 7, 5000, 1 << 30}[:4-3*(count/5000)] {
			f.key("array", func(name string) {
				for i := range count {
					f.do("ARSET", name, 3+i*step, []any{f.value(i % 40), 0.5}[i%7/6])
				}
			})
		}
	}
	f.key("array-cursor", func(name string) { f.do("ARINSERT", name, "a", f.text(32767), f.text(40958)) })
}

func (f *filler) vectorSets() {
	for _, options := range [][]any{nil, {"NOQUANT"}, {"M", 8}, {"SETATTR", `{"colour":"blue"}`}} {
		f.key("vectorset", func(name string) {
			for i := range 30 {
				f.do(append([]any{"VADD", name, "VALUES", 3, i, 1, f.random.Float64(), fmt.Sprintf("item%02d", i)}, options...)...)
			}
		})
	}
	f.key("vectorset", func(name string) { f.do("VADD", name, "REDUCE", 2, "VALUES", 4, 1, 2, 3, 4, "item") })
}
