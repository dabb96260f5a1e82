package rdbparse

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

func gzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := writer.Write(data)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func zstdFrame(data string) string {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		panic(err)
	}
	return string(encoder.EncodeAll([]byte(data), nil))
}

func shopDump(t testing.TB) []byte {
	return readFile(t, filepath.Join(redistest.ProjectRoot(), "examples", "shop.rdb"))
}

func TestCompressedDumpsGiveTheSameKeysAndFullProgress(t *testing.T) {
	t.Parallel()
	dump := shopDump(t)
	want := scanBytes(dump).whole(t).records()
	for name, stored := range map[string][]byte{
		"plain": dump, "gzip": gzipped(t, dump), "zstd": []byte(zstdFrame(string(dump))), "lz4": []byte(lz4Frame(string(dump))),
		"gzip-members": slices.Concat(gzipped(t, dump[:1000]), gzipped(t, dump[1000:])),
		"pzstd":        slices.Concat([]byte("\x50\x2a\x4d\x18\x04\x00\x00\x00size"), []byte(zstdFrame(string(dump)))),
	} {
		dumps, err := Open([]string{writeFile(t, t.TempDir(), name, stored)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var progress keyspace.Progress
		var got scanned
		summary, err := keyspace.Walk(t.Context(), keyspace.Pass{Sources: sourcesOf(dumps), Progress: &progress}, &got)
		if err != nil || !summary.Complete() {
			t.Fatalf("%s: %v, %+v", name, err, summary)
		}
		if !slices.EqualFunc(want, got.records(), func(a, b keyspace.Key) bool { return bytes.Equal(a.Name, b.Name) && a.Bytes == b.Bytes }) {
			t.Errorf("%s gives other keys", name)
		}
		if done, total := progress.Done.Load(), progress.Total.Load(); done != int64(len(stored)) || total != done {
			t.Errorf("%s: progress %d of %d, and the file has %d bytes", name, done, total, len(stored))
		}
	}
}

func TestDirectories(t *testing.T) {
	t.Parallel()
	const manifest = "file a.aof.1.base.rdb seq 1 type h\r\nfile a.aof.2.base.rdb seq 2 type b\r\n\r\nfile a.aof.2.incr.aof seq 2 type i startoffset 0\r\n"
	for _, test := range []struct {
		name string
		// dumps each get a key named after them, and others get the given content.
		dumps         []string
		others        map[string]string
		read          []string
		problem, note string
	}{
		{name: "shards", dumps: []string{"b.rdb", "a.RDB", "c.rdb.gz", "dump.rdb.1", ".hidden.rdb"}, others: map[string]string{"redis.conf": "port 1", "a.rdb.sha256": "00"},
			read: []string{"a.RDB", "b.rdb", "c.rdb.gz", "dump.rdb.1"}},
		{name: "a directory for each node", dumps: []string{"1/dump.rdb", "2/data/dump.rdb"}, read: []string{"1/dump.rdb", "2/data/dump.rdb"}},
		{name: "a node without its dump", dumps: []string{"a/dump.rdb"}, others: map[string]string{"node-b/redis.log": ""}, read: []string{"a/dump.rdb"}, note: "node-b"},
		{name: "older backups below", dumps: []string{"dump.rdb", "old/dump.rdb"}, read: []string{"dump.rdb"}, note: "old"},
		{name: "a snapshot being written", dumps: []string{"dump.rdb", "temp-42.rdb"}, read: []string{"dump.rdb"}, note: "temp-42.rdb"},
		{name: "an empty shard", dumps: []string{"a.rdb"}, others: map[string]string{"b.rdb": ""}, read: []string{"a.rdb"}, problem: "empty"},
		{name: "a shard that cannot be unpacked", dumps: []string{"a.rdb"}, others: map[string]string{"b.rdb.bz2": "BZh9"}, read: []string{"a.rdb"}, problem: "bzip2"},
		{name: "no dumps", others: map[string]string{"notes.txt": "REDIS is down"}, problem: "holds no dump"},
		{name: "a manifest", dumps: []string{"a.aof.1.base.rdb", "a.aof.2.base.rdb"}, others: map[string]string{"a.aof.manifest": "\xef\xbb\xbf" + manifest, "a.aof.2.incr.aof": ""},
			read: []string{"a.aof.2.base.rdb"}},
		{name: "a missing increment", dumps: []string{"a.aof.2.base.rdb"}, others: map[string]string{"a.aof.manifest": manifest}, read: []string{"a.aof.2.base.rdb"}, problem: "missing"},
		{name: "a missing base", others: map[string]string{"a.aof.manifest": manifest}, problem: "base file that cannot be read"},
		{name: "no base", others: map[string]string{"a.aof.manifest": "file a.aof.1.incr.aof seq 1 type i"}, problem: "names no snapshot"},
		{name: "a manifest that points elsewhere", others: map[string]string{"a.aof.manifest": "file ../dump.rdb seq 1 type b"}, problem: "line 1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			for _, name := range test.dumps {
				dump := dumpOf("REDIS0011", stringKey(name))
				if strings.HasSuffix(name, ".gz") {
					dump = gzipped(t, dump)
				}
				writeFile(t, dir, name, dump)
			}
			for name, content := range test.others {
				writeFile(t, dir, name, []byte(content))
			}
			result := scanPaths(Options{}, dir)
			if problems := result.problems(); !strings.Contains(problems, test.problem) || (problems == "") != (test.problem == "") {
				t.Fatalf("problems: %q", problems)
			}
			var read []string
			for _, k := range result.keys {
				if read = append(read, string(k.Name)); k.Shard.Name != filepath.Join(dir, string(k.Name)) {
					t.Errorf("%s is said to come from %s", k.Name, k.Shard.Name)
				}
			}
			slices.Sort(read)
			if diff := cmp.Diff(test.read, read); diff != "" {
				t.Error(diff)
			}
			if test.note != "" {
				requireText(t, result.notes(), "not read", test.note)
			}
		})
	}
}

func TestPathsThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	if _, err := Open([]string{filepath.Join(t.TempDir(), "missing.rdb")}, Options{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Open([]string{StandardInput, StandardInput}, Options{}); err == nil {
		t.Error("standard input was accepted twice")
	}
}

func TestAnInterruptEndsAStalledPipe(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	defer writer.Close()
	dumps, err := Open([]string{StandardInput}, Options{Stdin: reader})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	start := shopDump(t)[:1000]
	go func() {
		_, _ = writer.Write(start) // it returns once the scan has taken them
		cancel()
	}()
	summary, err := keyspace.Walk(ctx, keyspace.Pass{Sources: sourcesOf(dumps)}, new(scanned))
	if err != nil || summary.Complete() {
		t.Errorf("error %v and summary %+v, want a partial result", err, summary)
	}
}

func TestADumpFromAnyReader(t *testing.T) {
	t.Parallel()
	stream := iotest.OneByteReader(bytes.NewReader(dumpOf("REDIS0011", stringKey("k"))))
	result := scanDumps([]*Dump{FromReader("10.0.0.7:6379", stream, Options{})}).whole(t)
	if k := result.key(t, "k"); k.Shard.Name != "10.0.0.7:6379" || k.Length != 5 {
		t.Errorf("%+v of %s", k, k.Shard.Name)
	}
}
