package rdbparse

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
	"redisops/internal/value"
)

// No installed server writes the formats in this file. The fixtures follow their published layouts.

var (
	userTemplate = "\xf2\x07\x02" + stringOf("age", "name")
	userValues   = listpackOf(3, "\x07\x01"+"\x2a\x01"+"\x83bob\x04")
	dragonfly    = auxOf("redis-ver", "7.4.0") + auxOf("df-ver", "df-v1.40.1")
	twoDoubles   = strings.Repeat("\x00", 16)
)

const (
	userJSON    = `"value":{"age":"42","name":"bob"}}`
	membersJSON = `"value":["a","b"],"member_expires_at":{"a":"2100-01-01T00:00:00.000Z"}}`
	// year2100 is in Unix milliseconds, and dragonfly2100 is how Dragonfly writes it.
	year2100      = 4102444800000
	dragonfly2100 = "2427235200"
)

func keyOfType(first byte) string { return string([]byte{first}) + stringOf("k") }

func uint32Of(n uint32) string { return string(binary.LittleEndian.AppendUint32(nil, n)) }

// newestRecords each have a key named k. Want is its type, encoding and length; exported is the
// end of its JSON line, or empty for a payload; leftOut is what commands cannot restore.
var newestRecords = []struct{ name, header, records, want, exported, leftOut string }{
	{"packed template hash", "REDIS0015", userTemplate + keyOfType(30) + userValues, "hash template-listpack 2", userJSON, ""},
	{"template hash", "REDIS0015", userTemplate + keyOfType(32) + "\x07\xc0\x2a" + stringOf("bob"), "hash template-array 2", userJSON, ""},
	{"packed hash with its own names", "REDIS0015", keyOfType(29) + "\x00" + listpackOf(2, "\x83age\x04\x84name\x05") + userValues,
		"hash template-listpack 2", userJSON, ""},
	{"hash with its own names", "REDIS0015", keyOfType(31) + "\x01\x02" + stringOf("age", "name", "42", "bob"),
		"hash template-array 2", userJSON, ""},
	{"rate limiter of format 15", "REDIS0015", keyOfType(33) + numberOf(year2100), "gcra unknown", "", ""},
	{"eviction flag", "REDIS0016", "\xf9\x05\xf1" + stringKey("k"), "string embstr 5", `"value":"value"}`, "eviction"},
	{"bitmap", "REDIS0017", keyOfType(33) + numberOf(1<<30) + stringOf("roaring"), "bitmap unknown", "", ""},
	{"packed set with expiry", "REDIS0017",
		keyOfType(34) + millisecondsOf(year2100) + listpackOf(4, "\x81a\x02\xf4"+millisecondsOf(year2100)+"\x09\x81b\x02\x00\x01"),
		"set listpackex 2", membersJSON, "TTLs of its members"},
	{"set with expiry", "REDIS0017", keyOfType(35) + millisecondsOf(year2100-9) + "\x02\x0a" + stringOf("a") + "\x00" + stringOf("b"),
		"set hashtable 2", membersJSON, "TTLs of its members"},
	{"rate limiter", "REDIS0017", keyOfType(36) + numberOf(year2100), "gcra unknown", "", ""},

	{"path hash", "VALKEY081", keyOfType(23) + "\x02" + stringOf("a/b") + "\x01" + stringOf("f", "v", "a/c") + "\x00", "pathhash unknown", "", ""},
	{"Valkey's set with expiry", "VALKEY082",
		keyOfType(24) + "\x02" + stringOf("a") + millisecondsOf(year2100) + stringOf("b") + millisecondsOf(-1),
		"set hashtable 2", membersJSON, "TTLs of its members"},

	{"Dragonfly's JSON", "REDIS0009", dragonfly + keyOfType(30) + stringOf(`{"a":1}`), "ReJSON-RL raw", "", ""},
	{"Dragonfly's JSON under a new header", "REDIS0017", dragonfly + keyOfType(30) + stringOf(`{"a":1}`), "ReJSON-RL raw", "", ""},
	{"Dragonfly's hash with expiry", "REDIS0009", dragonfly + keyOfType(31) + "\x02" + stringOf("f", "v", dragonfly2100, "g", "w") + "\xc0\xff",
		"hash listpackex 2", `"value":{"f":"v","g":"w"},"field_expires_at":{"f":"2100-01-01T00:00:00.000Z"}}`, ""},
	{"Dragonfly's set with expiry", "REDIS0009", dragonfly + keyOfType(32) + "\x02" + stringOf("a", dragonfly2100, "b", "-1"),
		"set hashtable 2", membersJSON, "TTLs of its members"},
	{"Dragonfly's Bloom filter", "REDIS0009", dragonfly + keyOfType(33) + "\x00" + twoDoubles + "\x01\x02\x03\x01\x07" + stringOf("bits"),
		"MBbloom-- raw", "", ""},
	{"Dragonfly's Bloom filter in pieces", "REDIS0009",
		dragonfly + keyOfType(34) + "\x00" + twoDoubles + "\x01\x02\x03\x01\x07\x06" + stringOf("bits", "++"), "MBbloom-- raw", "", ""},
	{"Dragonfly's count-min sketch", "REDIS0009", dragonfly + keyOfType(35) + "\x02\x01\x09" + twoDoubles, "CMSk-TYPE raw", "", ""},
	{"Dragonfly's top-k", "REDIS0009", dragonfly + keyOfType(36) + "\x00\x01\x02\x03eight...\x01" + stringOf("a") + "\x05" + stringOf("counts"),
		"TopK-TYPE raw", "", ""},
	{"Dragonfly's cuckoo filter", "REDIS0009", dragonfly + keyOfType(37) + "\x01\x02\x03\x04\x05\x06\x01\x04" + stringOf("bits"),
		"MBbloomCF raw", "", ""},
	{"Dragonfly's flags", "REDIS0009", dragonfly + "\xdc" + uint32Of(3) + uint32Of(77) + stringKey("k"),
		"string embstr 5", `"value":"value"}`, "Memcached"},
	{"Dragonfly's other records", "REDIS0009", dragonfly + "\xc8eight...\xd3eight..." +
		"\xde" + stringOf("index") + "\x01\x01four" + "eight..." + uint32Of(1) + uint32Of(1) + "four" + uint32Of(0) +
		"\xdf\x00" + stringOf("index") + "\x01" + stringOf("doc") + "\x09" + stringKey("k"), "string embstr 5", `"value":"value"}`, ""},
	{"Dragonfly's LZ4 blocks", "REDIS0009", dragonfly + "\xca" + stringOf(lz4Frame(stringKey("j"))) +
		"\xca" + stringOf(lz4Frame(stringKey("k"))), "string embstr 5", `"value":"value"}`, ""},
	{"Dragonfly's zstd block", "REDIS0009", dragonfly + "\xc9" + stringOf(zstdFrame(keyOfType(2)+"\x01"+stringOf("a"))),
		"set listpack 1", `"value":["a"]}`, ""},
}

// HandMadeDumps seed the fuzz targets.
func HandMadeDumps() (dumps [][]byte) {
	for _, test := range rareRecords {
		dumps = append(dumps, dumpOf(test.header, test.records))
	}
	for _, test := range newestRecords {
		dumps = append(dumps, dumpOf(test.header, test.records))
	}
	return append(dumps, dumpOf("VALKEY081", laterWrite), dumpOf("REDIS0009", dragonfly, chunkOfValue))
}

func lz4Frame(data string) string {
	var frame bytes.Buffer
	writer := lz4.NewWriter(&frame)
	err := writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true))
	_, writeErr := writer.Write([]byte(data))
	if err := errors.Join(err, writeErr, writer.Close()); err != nil {
		panic(err)
	}
	return frame.String()
}

// exportOf passes every key of a dump to sink, and returns what was left out.
func exportOf(t *testing.T, dump []byte, sink value.Sink) (leftOut string) {
	t.Helper()
	extraction := &Extraction{Sink: sink, LeftOut: func(k *keyspace.Key, what string) { leftOut += string(k.Name) + ": " + what + "\n" }}
	source := extraction.Source(FromReader("dump", bytes.NewReader(dump), Options{}))
	summary, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: []keyspace.Source{source}})
	if err != nil {
		t.Fatal(err)
	}
	if !summary.Complete() {
		t.Fatal(summary.Shards[0].Gaps)
	}
	return leftOut
}

func TestTheNewestRecords(t *testing.T) {
	t.Parallel()
	for _, test := range newestRecords {
		t.Run(test.name, func(t *testing.T) {
			dump := dumpOf(test.header, test.records, stringKey("after"))
			result := scanInChunks(dump, 3, Options{}).whole(t)
			if k := result.key(t, "k"); outline(k) != test.want || !k.Estimated || k.Bytes <= 0 {
				t.Errorf("got %+v, want an estimate of %q", k, test.want)
			}
			if after := outline(result.key(t, "after")); after != "string embstr 5" {
				t.Errorf("the next key is %s", after)
			}
			for length := range len(dump) {
				if scanBytes(dump[:length]).problems() == "" {
					t.Fatalf("a cut at %d went unnoticed", length)
				}
			}

			var lines, commands bytes.Buffer
			jsonWriter, commandWriter := value.NewJSONWriter(&lines, ""), value.NewCommandWriter(&commands, value.CommandOptions{})
			if leftOut := exportOf(t, dump, jsonWriter); strings.Contains(leftOut, "TTL") {
				t.Errorf("left out of JSON: %s", leftOut)
			}
			leftOut := exportOf(t, dump, commandWriter)
			if (leftOut == "") != (test.leftOut == "") || !strings.Contains(leftOut, test.leftOut) || strings.Contains(leftOut, "after:") {
				t.Errorf("left out %q, want %q", leftOut, test.leftOut)
			}
			if err := errors.Join(jsonWriter.Flush(), commandWriter.Close()); err != nil {
				t.Fatal(err)
			}
			if _, err := value.Verify(&commands); err != nil {
				t.Error(err)
			}
			requireText(t, lines.String(), `"expires_at":null,`+cmp.Or(test.exported, `"payload":`))
		})
	}
}

func TestATemplateHashIsSizedForTheChosenServer(t *testing.T) {
	t.Parallel()
	older := Options{Server: &serverinfo.Product{Version: [3]int{8, 8}}}
	plain := keyOfType(4) + "\x02" + stringOf("age", "42", "name", "bob")
	want := scanInChunks(dumpOf("REDIS0014", plain), 100, older).whole(t).key(t, "k")
	dump := dumpOf("REDIS0015", auxOf("redis-ver", "8.10.0"), userTemplate, keyOfType(30), userValues)
	if got := scanInChunks(dump, 100, older).whole(t).key(t, "k"); got.Bytes != want.Bytes || got.Encoding != want.Encoding {
		t.Errorf("on 8.8: got %+v, want %+v", got, want)
	}
	own := scanBytes(dump).whole(t)
	if got := own.key(t, "k"); got.Bytes != want.Bytes-int64(len("_age__name_"))+2 {
		t.Errorf("%d bytes without the names, and %d with them", got.Bytes, want.Bytes)
	}
	requireText(t, own.notes(), "1 template of field names")
}

func TestALargeTemplateHashIsExported(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 2*heldBytes)
	var lines bytes.Buffer
	writer := value.NewJSONWriter(&lines, t.TempDir())
	exportOf(t, dumpOf("REDIS0015", userTemplate, keyOfType(32), "\x07", stringOf(long, "bob")), writer)
	if err := writer.Flush(); err != nil || !strings.HasSuffix(lines.String(), `{"age":"`+long+`","name":"bob"}}`+"\n") {
		t.Errorf("%.200s: %v", &lines, err)
	}
}

const laterWrite = "\xf2*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\n\r\n\r\n"

var chunkOfValue = "\xe0" + uint32Of(1) + uint32Of(5) + "piece"

func TestRecordsThatAreNotAppliedMakeTheResultPartial(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ header, records, gap string }{
		{"VALKEY081", laterWrite, "28 B of writes that were made during the save"},
		{"REDIS0009", dragonfly + "\xd2\x01" + stringOf("journal"), "7 B of writes"},
		{"REDIS0009", dragonfly + "\xfc" + millisecondsOf(7) + chunkOfValue, "SAVE RDB"},
	} {
		result := scanBytes(dumpOf(test.header, test.records, stringKey("after")))
		requireText(t, result.problems(), test.gap)
		if result.key(t, "after").Expires {
			t.Errorf("%s: the next key took an expiry over", test.gap)
		}
	}
}

func TestDamageInTheNewestRecords(t *testing.T) {
	t.Parallel()
	block := func(records string) string { return "\xca" + stringOf(lz4Frame(records)) }
	for _, test := range []struct{ header, records, want string }{
		{"REDIS0015", userTemplate + userTemplate, "template 7 for the second time"},
		{"REDIS0015", "\xf2\x00\x00", "without fields"},
		{"REDIS0015", "\xf2\x00\x01" + numberOf(1<<30), "limit of 512 MiB"},
		{"REDIS0015", keyOfType(30) + userValues, "template 7, which the dump does not define"},
		{"REDIS0015", "\xf2\x07\x01" + stringOf("age") + keyOfType(30) + userValues, "values do not match its template"},
		{"REDIS0015", keyOfType(31) + "\x02", "field names of kind 2"},
		{"VALKEY081", "\xf2*1\r\n$-1\r\n", "a command that is malformed"},
		{"REDIS0009", dragonfly + keyOfType(32) + "\x01" + stringOf("a", "soon"), "not a time"},
		{"REDIS0009", dragonfly + keyOfType(35) + numberOf(1<<40) + numberOf(1<<40) + "\x00", "a sketch of"},
		{"REDIS0009", dragonfly + keyOfType(37) + "\x01\x02\x03\x04\x05\x06\x01\x04\x00", "a piece of 0 bytes"},
		{"REDIS0009", dragonfly + "\xca" + stringOf("no frame"), "does not unpack"},
		{"REDIS0009", dragonfly + block(block(stringKey("k"))), "inside another"},
		{"REDIS0009", dragonfly + block("\xff"), "end mark inside"},
		{"REDIS0009", dragonfly + block("\xcb"+stringKey("k")), "unknown type byte 203"},
	} {
		requireText(t, scanBytes(dumpOf(test.header, test.records)).problems(), test.want)
	}
}

func TestADatabaseThatIsSelectedAgainHasOneTable(t *testing.T) {
	t.Parallel()
	start := auxOf("valkey-ver", "9.2.0") + auxOf("used-mem", "1000000")
	var inTurns, zero, one string
	for i := range 100 {
		key := stringKey(fmt.Sprint(i))
		inTurns, zero, one = inTurns+"\xfe\x00"+key+"\xfe\x01"+key, zero+key, one+key
	}
	got := scanBytes(dumpOf("VALKEY081", start, inTurns)).whole(t).shards[0].Memory
	want := scanBytes(dumpOf("VALKEY081", start, "\xfe\x00", zero, "\xfe\x01", one)).whole(t).shards[0].Memory
	if *got.KeyTables != *want.KeyTables || *want.KeyTables == 0 {
		t.Errorf("tables of %d bytes, want %d", *got.KeyTables, *want.KeyTables)
	}
}

const valkeyLZ4, valkeyZstd = "VCS\x01\x01\x00\x01", "VCS\x01\x02\x00\x01"

func TestValkeysCompressedFiles(t *testing.T) {
	t.Parallel()
	inner := "VALKEY081" + auxOf("ctime", "1700000000") + stringKey("first") + stringKey("k") + "\xff" + strings.Repeat("\x00", 8)
	for name, file := range map[string]string{"LZ4": valkeyLZ4 + lz4Frame(inner), "zstd": valkeyZstd + zstdFrame(inner)} {
		for _, form := range []string{file, file + strings.Repeat("0a", 20), string(gzipped(t, []byte(file)))} {
			if result := scanBytes([]byte(form)).whole(t); len(result.keys) != 2 || strings.Contains(result.notes(), "checksum") {
				t.Errorf("%s: %d keys; %s", name, len(result.keys), result.notes())
			}
		}
		whole := scanBytes([]byte(file)).records()
		for at := range len(file) {
			if problems := scanBytes([]byte(file[:at])).problems(); problems == "" || at > 2 && !strings.Contains(problems, "truncated") {
				t.Errorf("%s cut at %d of %d: %q", name, at, len(file), problems)
			}
			damaged := []byte(file)
			damaged[at] ^= 1 << (at % 8)
			result := scanBytes(damaged)
			if result.problems() == "" && !reflect.DeepEqual(result.records(), whole) {
				t.Errorf("%s: a flipped bit at %d went unnoticed", name, at)
			}
		}
		if path := writeFile(t, t.TempDir(), "backup", []byte(file)); !IsDump(path) || !HasSignature([]byte(file)[:SignatureBytes]) {
			t.Errorf("%s is not taken for a dump", name)
		}
	}
	for _, header := range []string{"VCS\x02\x01\x00\x01", "VCS\x01\x03\x00\x01", "VCS\x01\x01\x01\x01", "VCS\x01\x01\x00\x02", valkeyZstd} {
		requireText(t, scanBytes([]byte(header+lz4Frame(inner))).problems(), "rdbcompression yes")
	}
}

// Valkey's LZ4 blocks repeat bytes of the block before, which the library's writer never does.
func TestLinkedLZ4BlocksWithoutAChecksum(t *testing.T) {
	t.Parallel()
	const frameHeader, stored = magicLZ4 + "\x40\x40\xc0", 1 << 31
	first, last := "VALKEY081"+stringKey("k"), "\xff"+strings.Repeat("\x00", 8)
	// Select database 1, repeat the key's nine bytes from eleven back, and end.
	second := "\x25\xfe\x01\x0b\x00" + "\x90" + last
	frame := frameHeader + uint32Of(stored|uint32(len(first))) + first + uint32Of(uint32(len(second))) + second + uint32Of(0)
	result := scanBytes([]byte(valkeyLZ4 + frame)).whole(t)
	if !slices.ContainsFunc(result.keys, func(k keyspace.Key) bool { return k.DB == 1 && string(k.Name) == "k" }) {
		t.Errorf("%+v", result.keys)
	}
	requireText(t, result.notes(), "without a checksum")
}

// FuzzCompressedFile requires that where the chunks end does not change what a wrapper gives.
func FuzzCompressedFile(f *testing.F) {
	inner := string(dumpOf("VALKEY081", stringKey("k")))
	for _, file := range []string{valkeyLZ4 + lz4Frame(inner), valkeyZstd + zstdFrame(inner), lz4Frame(inner), zstdFrame(inner)} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		once, inPieces := scanBytes(file), scanInChunks(file, 5, Options{})
		if (once.problems() == "") != (inPieces.problems() == "") || len(once.keys) != len(inPieces.keys) {
			t.Errorf("%d keys and %q at once; %d and %q in pieces", len(once.keys), once.problems(), len(inPieces.keys), inPieces.problems())
		}
	})
}
