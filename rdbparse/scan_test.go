package rdbparse

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/crc64jones"
	"redisops/internal/keyspace"
)

// scanned is all that a walk over dumps gave.
type scanned struct {
	keys   []keyspace.Key
	shards []*keyspace.Shard
	// err is set if there is no result at all.
	err error
}

func (*scanned) Needs() keyspace.Needs     { return keyspace.Needs{Every: keyspace.FieldsOfRow} }
func (s *scanned) Observe(k *keyspace.Key) { s.keys = append(s.keys, k.Clone()) }

func sourcesOf(dumps []*Dump) []keyspace.Source {
	sources := make([]keyspace.Source, len(dumps))
	for i, dump := range dumps {
		sources[i] = dump
	}
	return sources
}

func scanDumps(dumps []*Dump) *scanned {
	result := new(scanned)
	summary, err := keyspace.Walk(context.Background(), keyspace.Pass{Sources: sourcesOf(dumps)}, result)
	if result.err = err; err == nil {
		result.shards = summary.Shards
	}
	return result
}

func scanPaths(options Options, paths ...string) *scanned {
	dumps, err := Open(paths, options)
	if err != nil {
		return &scanned{err: err}
	}
	return scanDumps(dumps)
}

// scanInChunks reads data as standard input, that many bytes at a time.
func scanInChunks(data []byte, chunkBytes int, options Options) *scanned {
	options.Stdin = bytes.NewReader(data)
	dumps, err := Open([]string{StandardInput}, options)
	if err != nil {
		return &scanned{err: err}
	}
	dumps[0].set.chunkBytes = chunkBytes
	return scanDumps(dumps)
}

func scanBytes(data []byte) *scanned { return scanInChunks(data, 4<<10, Options{}) }

// problems is why the result is missing or partial, or "" if it is whole.
func (s *scanned) problems() string {
	if s.err != nil {
		return s.err.Error()
	}
	var gaps []string
	for _, shard := range s.shards {
		gaps = append(gaps, shard.Gaps...)
	}
	return strings.Join(gaps, "\n")
}

func (s *scanned) whole(t testing.TB) *scanned {
	t.Helper()
	if problems := s.problems(); problems != "" {
		t.Fatal(problems)
	}
	return s
}

func (s *scanned) notes() string { return strings.Join(s.shards[0].Notes, "\n") }

func (s *scanned) key(t testing.TB, name string) keyspace.Key {
	t.Helper()
	at := slices.IndexFunc(s.keys, func(k keyspace.Key) bool { return string(k.Name) == name })
	if at < 0 {
		t.Fatalf("no key %q among %d", name, len(s.keys))
	}
	return s.keys[at]
}

// records are the keys without what ties them to one walk, by name.
func (s *scanned) records() []keyspace.Key {
	keys := slices.Clone(s.keys)
	for i := range keys {
		keys[i].Shard = nil
	}
	slices.SortStableFunc(keys, func(a, b keyspace.Key) int { return bytes.Compare(a.Name, b.Name) })
	return keys
}

func requireText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The rest builds dumps that no installed server writes.

func dumpOf(header string, records ...string) []byte {
	return withChecksum([]byte(header + strings.Join(records, "") + "\xff"))
}

func withChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint64(data, crc64jones.Update(0, data))
}

func numberOf(n uint64) string {
	switch {
	case n < 1<<6:
		return string([]byte{byte(n)})
	case n < 1<<14:
		return string([]byte{prefix14Bit | byte(n>>8), byte(n)})
	}
	return string(binary.BigEndian.AppendUint64([]byte{prefix64Bit}, n))
}

func stringOf(texts ...string) string {
	var encoded strings.Builder
	for _, text := range texts {
		encoded.WriteString(numberOf(uint64(len(text))) + text)
	}
	return encoded.String()
}

func millisecondsOf(ms int64) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(ms)))
}

func auxOf(name, value string) string { return "\xfa" + stringOf(name, value) }

func stringKey(name string) string { return "\x00" + stringOf(name, "value") }
