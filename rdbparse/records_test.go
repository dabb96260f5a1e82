package rdbparse

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// reJSON is the module ID of ReJSON-RL, version 3.
var reJSON = numberOf(0x45e25238df912c03)

const moduleItems = "\x01\x05" + "\x02\x40\xff" + "\x03four" + "\x04eight..." + "\x05\x04text" + "\x00"

func listpackOf(count int, entries string) string {
	header := binary.LittleEndian.AppendUint32(nil, uint32(7+len(entries)))
	return stringOf(string(binary.LittleEndian.AppendUint16(header, uint16(count))) + entries + "\xff")
}

// rareRecords are layouts that none of the installed servers writes. Each has a
// key named k, of which want is the type, encoding and length.
var rareRecords = []struct{ name, header, records, want string }{
	{"expiry in seconds", "REDIS0006", "\xfd\x00\x57\x86\xf4" + stringKey("k"), "string embstr 5 expires 4102444800000"},
	{"list of elements", "REDIS0006", "\x01" + stringOf("k") + "\x02" + stringOf("a") + "\xc0\x07", "list quicklist 2"},
	{"text scores", "REDIS0006", "\x03" + stringOf("k") + "\x03" + stringOf("a", "1.5", "b") + "\xfe" + stringOf("c") + "\xff", "zset ziplist 3"},
	{"zipmap with padding", "REDIS0006", "\x09" + stringOf("k", "\xfe\x01f\x01\x02v..\x01g\x00\x00\xff"), "hash ziplist 2"},
	{"ziplist without a count", "REDIS0006", "\x0a" + stringOf("k", "\x10\x00\x00\x00\x0d\x00\x00\x00\xff\xff\x00\x01a\x03\xf2\xff"), "list quicklist 2"},
	{"plain list node", "REDIS0011", "\x12" + stringOf("k") + "\x01\x01" + stringOf("element"), "list quicklist 1"},
	{"field expiry before release", "REDIS0012", "\x16" + stringOf("k") + "\x02" + numberOf(farFuture) + stringOf("f", "v") + "\x00" + stringOf("g", "w"), "hash listpackex 2"},
	{"packed field expiry before release", "REDIS0012", "\x17" + stringOf("k") + listpackOf(3, "\x81f\x02\x81v\x02\x00\x01"), "hash listpackex 1"},
	{"Valkey's field expiry", "VALKEY080", "\x16" + stringOf("k") + "\x01" + stringOf("f", "v") + millisecondsOf(-1), "hash hashtable 1"},
	{"Valkey's slot import", "VALKEY080", "\xf3" + stringOf(strings.Repeat("a", 40)) + "\x02\x01\x02\x03" + numberOf(16383) + stringKey("k"), "string embstr 5"},
	{"key metadata", "REDIS0013", "\xfc" + millisecondsOf(7) + "\xf3\x01\x01abc" + moduleItems + stringKey("k"), "string embstr 5 expires 7"},
	{"module key", "REDIS0009", "\x07" + stringOf("k") + reJSON + moduleItems, "ReJSON-RL raw"},
	{"module aux data", "REDIS0009", "\xf7" + reJSON + "\x02\x02" + moduleItems + stringKey("k"), "string embstr 5"},
	{"aux fields between keys", "REDIS0009", stringKey("j") + auxOf("lua", strings.Repeat("-", 500)) + stringKey("k"), "string embstr 5"},
	{"KeyDB's cron job", "REDIS0009", auxOf("mvcc-tstamp", "1") + "\x40" + stringOf("k", "return 1") + millisecondsOf(1) + millisecondsOf(2) + "\x01" + stringOf("key") + "\x00", "cron raw"},
	{"Dragonfly's new types under an old header", "REDIS0009", auxOf("df-ver", "1") + "\x10" + stringOf("k") + listpackOf(2, "\x81f\x02\x81v\x02"), "hash ziplist 1"},
	{"Redis Enterprise's opcodes", "REDIS0009", "\x6b\x05\x79\x40\x80" + stringKey("k"), "string embstr 5"},
	{"an integer under LZF", "REDIS0009", "\x00" + stringOf("k") + "\xc3\x05\x0c\x001\xe0\x02\x00", "string int 12"},
}

func outline(k keyspace.Key) string {
	text := fmt.Sprint(k.TypeName(), " ", k.Encoding)
	if k.Known.Has(keyspace.FieldLength) {
		text += fmt.Sprint(" ", k.Length)
	}
	if k.Expires {
		text += fmt.Sprint(" expires ", k.ExpiresAt)
	}
	return text
}

func TestRareRecords(t *testing.T) {
	t.Parallel()
	for _, test := range rareRecords {
		t.Run(test.name, func(t *testing.T) {
			result := scanBytes(dumpOf(test.header, test.records, stringKey("after"))).whole(t)
			if got := outline(result.key(t, "k")); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if after := result.key(t, "after"); after.Expires || after.Module != "" || after.Length != 5 {
				t.Errorf("the next key took something over: %+v", after)
			}
		})
	}
}

func TestModuleDataIsAGuessUnderTheModulesName(t *testing.T) {
	t.Parallel()
	result := scanBytes(dumpOf("REDIS0012", auxOf("redis-ver", "7.4.7"),
		"\xf7"+reJSON+"\x02\x02\x05"+stringOf(strings.Repeat("x", 2048))+"\x00",
		"\x07"+stringOf("k")+reJSON+"\x05"+stringOf(strings.Repeat("x", 1000))+"\x00",
		stringKey("plain"))).whole(t)
	if k := result.key(t, "k"); k.Type != keyspace.TypeModule || !k.Estimated || k.Bytes < 1000 || k.Bytes > 1100 {
		t.Errorf("%+v", k)
	}
	if result.key(t, "plain").Estimated {
		t.Error("a string is marked as a guess")
	}
	requireText(t, result.notes(), "Module ReJSON-RL", "(2.0 KiB in the dump)")
}

// Servers disagree on how an entry of exactly 16,383 bytes ends.
func TestBothFormsOfAListpackEntrysSize(t *testing.T) {
	t.Parallel()
	for _, size := range []string{"\x7f\xff", "\x00\xff\xff"} {
		entry := "\xf0\xfa\x3f\x00\x00" + strings.Repeat("x", 16378) + size
		dump := dumpOf("REDIS0011", "\x14"+stringOf("k")+listpackOf(uncountedEntries, entry+"\x01\x01"))
		if k := scanBytes(dump).whole(t).key(t, "k"); k.Length != 2 {
			t.Errorf("%q: length %d", size, k.Length)
		}
	}
}

func TestTheModelFollowsTheDumpsVersion(t *testing.T) {
	t.Parallel()
	valkey91 := &serverinfo.Product{Valkey: true, Version: [3]int{9, 1}}
	for _, test := range []struct {
		header, aux         string
		chosen              *serverinfo.Product
		server, model, note string
		estimated           bool
	}{
		{"REDIS0012", auxOf("redis-ver", "7.4.1"), nil, "Redis 7.4.1", "Redis 7.4", "", false},
		{"VALKEY080", auxOf("valkey-ver", "9.0.3"), nil, "Valkey 9.0.3", "Valkey 9.0", "", false},
		{"REDIS0012", auxOf("redis-ver", "7.4.1"), valkey91, "Redis 7.4.1", "Valkey 9.1", "", false},
		{"REDIS0099", auxOf("redis-ver", "7.4.1"), nil, "Redis 7.4.1", "Redis 7.4", "REDIS0099 is newer", false},
		{"REDIS0015", auxOf("redis-ver", "8.10.0"), nil, "Redis 8.10.0", "Redis 8.8", "on Redis 8.10, so they assume the nearest version, Redis 8.8", true},
		{"REDIS0012", auxOf("redis-ver", "8.4.0"), nil, "Redis 8.4.0", "Redis 8.2", "exact sizes on Redis 8.4", true},
		{"REDIS0011", auxOf("valkey-ver", "8.0.2") + auxOf("redis-ver", "7.2.4"), nil, "Valkey 8.0.2", "Redis 7.2", "exact sizes on Valkey 8.0", true},
		{"REDIS0011", auxOf("redis-ver", "255.255.255"), nil, "", "Redis 7.2", "does not say which server", true},
		{"REDIS0006", "", nil, "", "Redis 6.2", "does not say which server", true},
		{"REDIS0009", auxOf("redis-ver", "6.2.6") + auxOf("redis-bits", "32"), nil, "Redis 6.2.6", "Redis 6.2", "32-bit", true},
		{"REDIS0009", auxOf("redis-ver", "6.2.11") + auxOf("df-ver", "1"), nil, "Redis 6.2.11", "Redis 6.2", "Dragonfly", true},
	} {
		dump := dumpOf(test.header, auxOf("ctime", "1700000000"), test.aux, stringKey("k"))
		result := scanInChunks(dump, 100, Options{Server: test.chosen}).whole(t)
		shard := result.shards[0]
		if shard.Server.String() != test.server || !strings.HasPrefix(shard.Model.String(), test.model) || result.keys[0].Estimated != test.estimated ||
			!strings.Contains(result.notes(), test.note) || test.note == "" && result.notes() != "" {
			t.Errorf("%s %q: %+v; estimated: %v", test.header, test.aux, shard, result.keys[0].Estimated)
		}
	}
}

func TestBytesAfterTheChecksum(t *testing.T) {
	t.Parallel()
	dump, mark := string(dumpOf("REDIS0011", stringKey("k"))), strings.Repeat("0a", 20)
	for _, test := range []struct{ tail, gap, note string }{
		{tail: mark},
		{tail: "\x00\x00\x00", note: "3 bytes after the checksum"},
		{tail: "*1\r\n$4\r\nPING\r\n", gap: "14 bytes of commands"},
		{tail: dump, gap: "further dumps"},
		{tail: mark + dump, gap: "further dumps"},
	} {
		result := scanBytes([]byte(dump + test.tail))
		if problems := result.problems(); !strings.Contains(problems, test.gap) || (problems == "") != (test.gap == "") || !strings.Contains(result.notes(), test.note) {
			t.Errorf("%q: gaps %q, notes %q", test.tail, problems, result.notes())
		}
	}
}
