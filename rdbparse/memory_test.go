package rdbparse

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// These tests are not parallel, because they read the whole process's allocations.

// tally keeps only the last key's figures.
type tally struct{ keys, length int64 }

func (*tally) Needs() keyspace.Needs     { return keyspace.Needs{Every: keyspace.FieldsOfRow} }
func (c *tally) Observe(k *keyspace.Key) { c.keys, c.length = c.keys+1, k.Length }

// repeatingDump has no checksum, and takes no memory however long it is.
func repeatingDump(start string, part []byte, times int) io.Reader {
	readers := []io.Reader{strings.NewReader(start)}
	for range times {
		readers = append(readers, bytes.NewReader(part))
	}
	return io.MultiReader(append(readers, strings.NewReader("\xff\x00\x00\x00\x00\x00\x00\x00\x00"))...)
}

func allocationsOfScan(t *testing.T, dump io.Reader) (seen tally, objects, bytes uint64) {
	t.Helper()
	dumps, err := Open([]string{StandardInput}, Options{Stdin: dump})
	if err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	summary, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: sourcesOf(dumps)}, &seen)
	runtime.ReadMemStats(&after)
	if err != nil || !summary.Complete() {
		t.Fatalf("%v, %+v", err, summary)
	}
	return seen, after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc
}

func TestNoAllocationPerKey(t *testing.T) {
	builds, err := redistest.Builds()
	if err != nil {
		t.Fatal(err)
	}
	const copies = 2000
	for _, build := range builds {
		dump := smallDump(t, build)
		firstKey := bytes.Index(dump, []byte("\xfe\x00\xfb"))
		seen, objects, _ := allocationsOfScan(t, repeatingDump(string(dump[:firstKey]), dump[firstKey:len(dump)-9], copies))
		// Any one kind of key that allocated would do so for each copy.
		if seen.keys < 10*copies || objects > copies/4 {
			t.Errorf("%s: %d allocations for %d keys", build, objects, seen.keys)
		}
	}
}

func TestHugeValuesTakeFlatMemory(t *testing.T) {
	node := []byte("\x02" + listpackOf(1, "\xf0\x00\x40\x01\x00"+strings.Repeat("x", 80<<10)+"\x05\x80\x85"))
	for name, test := range map[string]struct {
		dump   io.Reader
		length int64
	}{
		"a string of 512 MiB":            {repeatingDump("REDIS0011\x00\x01k"+numberOf(512<<20), make([]byte, 1<<20), 512), 512 << 20},
		"a list of 50,000 times 80 KiB":  {repeatingDump("REDIS0011\x12\x01k"+numberOf(50000), node, 50000), 50000},
		"a hash of four million entries": {repeatingDump("REDIS0011\x04\x01k"+numberOf(4e6), bytes.Repeat([]byte(stringOf("field", "value")), 1000), 4000), 4e6},
	} {
		if seen, _, allocated := allocationsOfScan(t, test.dump); seen.length != test.length || allocated > 4<<20 {
			t.Errorf("%s: length %d, and %d bytes allocated", name, seen.length, allocated)
		}
	}
}
