package rdbparse

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/redistest"
)

// smallDump has a key of every layout that the build writes, in a few kilobytes.
func smallDump(t testing.TB, build redistest.Build, args ...string) []byte {
	t.Helper()
	server := build.Start(t, append([]string{"--hash-max-ziplist-entries", "4", "--zset-max-ziplist-entries", "4", "--list-max-ziplist-size", "3"}, args...)...)
	f := newFiller(t, server)
	f.do("MSET", "name", "value", "42", 70000, "long", strings.Repeat("ab", 100), strings.Repeat("n", 80), 1<<40)
	f.do("SET", "expiring", "value", "PXAT", farFuture)
	f.do("SADD", "integers", 1, 2, 3)
	f.do("SADD", "table", "a", f.text(70))
	for _, count := range []int{2, 6} {
		name := func(kind string) string { return fmt.Sprint(kind, count) }
		f.add("RPUSH", name("list"), count, func(int) []any { return []any{f.value(30)} })
		f.add("SADD", name("set"), count, func(i int) []any { return []any{f.word(i, 4)} })
		f.add("ZADD", name("zset"), count, func(i int) []any { return []any{float64(i) / 4, f.word(i, 4)} })
		f.hash(name("hash"), count, 4, 10)
		if f.has("HPEXPIREAT") {
			f.hash(name("expiring"), count, 0, 10)
			f.do("HPEXPIREAT", name("expiring"), farFuture, "FIELDS", 1, f.word(0, 0))
		}
	}
	f.stream("stream", 4, 2)
	f.do("XREADGROUP", "GROUP", "g", "worker", "COUNT", 2, "STREAMS", "stream", ">")
	if f.has("FUNCTION") {
		f.do("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)")
	}
	if f.has("ARSET") {
		f.do("ARINSERT", "array", 1, 0.5, "short", "a longer one")
	}
	if f.has("VADD") {
		f.do("VADD", "vectors", "VALUES", 2, 1, 2, "item")
	}
	f.flush()
	return readFile(t, server.Save())
}

func TestADumpCutAtAnyOffsetIsNeverWhole(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		dump := smallDump(t, build)
		all := scanBytes(dump).whole(t).keys
		for length := range len(dump) {
			cut := scanBytes(dump[:length])
			if problems := cut.problems(); length > 0 && !strings.Contains(problems, fmt.Sprintf("truncated at offset %d", length)) {
				t.Fatalf("cut at %d: %q", length, problems)
			}
			if (cut.err != nil) != (len(cut.keys) == 0) {
				t.Fatalf("cut at %d: %d keys with error %v", length, len(cut.keys), cut.err)
			}
			for i, k := range cut.keys {
				if !bytes.Equal(k.Name, all[i].Name) || k.Bytes != all[i].Bytes || k.Length != all[i].Length {
					t.Fatalf("cut at %d: key %d is %+v, want %+v", length, i, k, all[i])
				}
			}
			if length >= len(dump)-9 && len(cut.keys) != len(all) {
				t.Fatalf("cut at %d, after the last key: %d keys of %d", length, len(cut.keys), len(all))
			}
		}
	})
}

func TestACompressedDumpCutAtAnyOffsetIsNeverWhole(t *testing.T) {
	t.Parallel()
	dump := smallDump(t, redistest.Newest(t))
	for name, compressed := range map[string][]byte{"gzip": gzipped(t, dump), "zstd": []byte(zstdFrame(string(dump)))} {
		for length := 4; length < len(compressed); length++ {
			if problems := scanBytes(compressed[:length]).problems(); !strings.Contains(problems, "truncated") {
				t.Fatalf("%s cut at %d of %d: %q", name, length, len(compressed), problems)
			}
		}
	}
}

func TestAnyFlippedBitIsNoticed(t *testing.T) {
	t.Parallel()
	dump := smallDump(t, redistest.Newest(t))
	for at := range dump {
		damaged := slices.Clone(dump)
		damaged[at] ^= 1 << (at % 8)
		if scanBytes(damaged).problems() == "" {
			t.Errorf("a flipped bit at offset %d went unnoticed", at)
		}
	}
}

func TestAFlippedBitInANameIsAChecksumMismatch(t *testing.T) {
	t.Parallel()
	dump := dumpOf("REDIS0011", stringKey("name"))
	result := scanBytes(bytes.Replace(dump, []byte("name"), []byte("oame"), 1))
	requireText(t, result.problems(), fmt.Sprintf("checksum mismatch at offset %d", len(dump)-8))
	if result.err != nil || len(result.keys) != 1 {
		t.Errorf("%d keys and error %v, want a partial result", len(result.keys), result.err)
	}
}

func TestAnUnknownTypeStopsReading(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		header string
		first  byte
		cause  string
	}{
		{"REDIS0011", 8, "damaged"},
		{"REDIS0018", 37, "REDIS0018 is newer"},
		{"VALKEY082", 25, "VALKEY082 is newer"},
		{"REDIS0009", 30, "another product"},
		{"REDIS0014", 242, "damaged"},
		{"REDIS0016", 33, "damaged"},
		{"VALKEY081", 30, "damaged"},
		{"VALKEY081", 241, "damaged"},
		{"REDIS0017", 202, "another product"},
		{"VALKEY080", 24, "damaged"},
		{"REDIS0009", 22, "another product"},
		{"REDIS0009", 64, "another product"},
		{"REDIS0008", 6, "release candidate"},
		{"REDIS0010", 246, "release candidate"},
	} {
		for _, before := range []string{"", stringKey("first")} {
			result := scanBytes(dumpOf(test.header, before, string([]byte{test.first}), stringOf("name", "value"), stringKey("last")))
			requireText(t, result.problems(), fmt.Sprintf("unknown type byte %d ", test.first), fmt.Sprintf("offset %d,", headerBytes+len(before)), test.cause)
			if result.err != nil || len(result.keys) != min(1, len(before)) {
				t.Errorf("type %d: %d keys and error %v", test.first, len(result.keys), result.err)
			}
		}
	}
}

// It is not parallel, because it reads the whole process's allocations.
func TestClaimedLengthsAllocateNothing(t *testing.T) {
	huge, large := numberOf(1<<47), numberOf(400<<20)
	records := []string{
		"\x00" + large, "\x00" + huge, "\x00\xc3" + numberOf(100<<20) + large, "\xfa" + large,
		"\x00" + stringOf("k") + numberOf(1<<63), "\x10" + stringOf("k") + large + "\x00\x00\x00\x19\xff\xff",
		"\x0b" + stringOf("k") + "\x08\x08\x00\x00\x00\xff\xff\xff\xff", "\xf3" + huge, "\xf2\x00" + huge, "\xf2\x00\x01" + large,
		"\x18" + stringOf("k") + millisecondsOf(1) + huge,
	}
	for _, layout := range []byte{1, 2, 3, 4, 5, 9, 10, 14, 15, 18, 22, 27, 28, 31, 32} {
		records = append(records, string([]byte{layout})+stringOf("k")+huge)
	}
	for _, record := range records {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := scanBytes(dumpOf("REDIS0017", record, strings.Repeat("\x01", 100)))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; result.problems() == "" || allocated > 1<<20 {
			t.Errorf("%q: allocated %d bytes; problems: %q", record, allocated, result.problems())
		}
	}
}

func TestFilesThatAreNotDumps(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"":                            "empty",
		"REDIS00":                     "truncated at offset 7",
		"REDISabcd and more":          "not an RDB dump",
		"123456789 and more":          "not an RDB dump",
		"maxmemory 4gb\n":             "not an RDB dump",
		"*2\r\n$6\r\nSELECT\r\n":      "commands, not a dump",
		"BZh91AY&SY":                  "bzip2 -dc",
		"\x28\xb5\x2f\xfd\x00\xa8abc": "zstd -dc --long",
	} {
		if result := scanBytes([]byte(content)); result.err == nil || !strings.Contains(result.err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, result.err, want)
		}
	}
}

// FuzzScan requires that where the chunks end changes nothing, which also holds
// the shortcut for small keys to the result of the general way.
func FuzzScan(f *testing.F) {
	f.Add(smallDump(f, redistest.Newest(f)), uint8(7))
	f.Add(dumpOf("REDIS0011", strings.Repeat("\xfc"+millisecondsOf(1)+"\xf8\x40\x80"+stringKey("name")+"\xf9\x05\x00\x01n\xc1\x01\x02", 30)), uint8(0))
	const packed = "\x0b\x00\x00\x00\x02\x00\x01\x01\x02\x01\xff"
	collections := "\x10" + stringOf("h", packed) + "\x12" + stringOf("l") + "\x01\x02" + stringOf(packed) +
		"\x0b" + stringOf("s", "\x02\x00\x00\x00\x01\x00\x00\x00\x07\x00")
	f.Add(dumpOf("REDIS0011", strings.Repeat(collections, 20)), uint8(1))
	for _, dump := range HandMadeDumps() {
		f.Add(dump, uint8(3))
	}
	f.Fuzz(func(t *testing.T, dump []byte, chunkBytes uint8) {
		if !bytes.HasPrefix(dump, []byte("REDIS")) && !bytes.HasPrefix(dump, []byte("VALKEY")) {
			dump = append([]byte("REDIS0017"), dump...)
		}
		// Without a time of its own, a dump would be sized by the clock.
		at := min(len(dump), headerBytes)
		dump = slices.Concat(dump[:at], []byte(auxOf("ctime", "1700000000")), dump[at:])
		once, inPieces := scanInChunks(dump, len(dump)+1, Options{}), scanInChunks(dump, 1+int(chunkBytes), Options{})
		if once.problems() != inPieces.problems() {
			t.Errorf("%q at once, and %q in pieces", once.problems(), inPieces.problems())
		}
		if diff := cmp.Diff(once.records(), inPieces.records()); diff != "" {
			t.Error(diff)
		}
		for _, k := range once.keys {
			if k.Bytes <= 0 || k.Length < 0 {
				t.Errorf("%+v", k)
			}
		}
	})
}
