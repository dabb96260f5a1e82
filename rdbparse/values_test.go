package rdbparse_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/value"
	"redisops/rdbparse"
)

func extract(t testing.TB, dump []byte, filter keyspace.Filter, extraction *rdbparse.Extraction) (*keyspace.Summary, error) {
	t.Helper()
	dumps, err := rdbparse.Open([]string{rdbparse.StandardInput}, rdbparse.Options{Stdin: bytes.NewReader(dump)})
	if err != nil {
		t.Fatal(err)
	}
	return keyspace.Walk(t.Context(), keyspace.Pass{Sources: []keyspace.Source{extraction.Source(dumps[0])}, Filter: filter})
}

func snapshotOf(t testing.TB, server *redistest.Server) []byte {
	t.Helper()
	dump, err := os.ReadFile(server.Save())
	if err != nil {
		t.Fatal(err)
	}
	return dump
}

// exportCommands returns a verified command file, and what it lacks.
func exportCommands(t *testing.T, dump []byte, filter keyspace.Filter) (file []byte, leftOut []string) {
	t.Helper()
	var buffer bytes.Buffer
	writer := value.NewCommandWriter(&buffer, value.CommandOptions{SpoolDir: t.TempDir()})
	summary, err := extract(t, dump, filter, &rdbparse.Extraction{Sink: writer, LeftOut: func(k *keyspace.Key, _ string) {
		leftOut = append(leftOut, string(k.Name))
	}})
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	if !summary.Complete() {
		t.Fatal(summary.Shards[0].Gaps)
	}
	if _, err := value.Verify(bytes.NewReader(buffer.Bytes())); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes(), leftOut
}

func requireSameData(t *testing.T, want, got *redistest.Server) {
	t.Helper()
	if want.Do("DEBUG", "DIGEST").Val() == got.Do("DEBUG", "DIGEST").Val() {
		return
	}
	for _, name := range want.Client.Keys(t.Context(), "*").Val() {
		if !cmp.Equal(want.Do("DEBUG", "DIGEST-VALUE", name).Val(), got.Do("DEBUG", "DIGEST-VALUE", name).Val()) {
			t.Errorf("%q differs", name)
		}
	}
	t.Error("DEBUG DIGEST differs")
}

func randomText(n int) string {
	text := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return string(text)
}

// fillLargeValues adds values that are decoded while they are still being measured.
func fillLargeValues(server *redistest.Server) {
	server.Do("SET", "large:random", randomText(3<<20))
	server.Do("SET", "large:compressible", strings.Repeat(randomText(5000), 300)+randomText(1<<20)+strings.Repeat("z", 1<<20))
	server.Do("HSET", "large:hash", "a", randomText(1<<20), "b", "small", "c", randomText(1<<19))
	server.Do("RPUSH", "large:list", randomText(2097146), "after")
}

func TestExportRebuildsTheSameData(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server, empty := build.Start(t), build.Start(t)
		server.FillAwkwardValues()
		fillLargeValues(server)
		server.Do("SET", "elsewhere", "in database 3")
		server.Do("MOVE", "elsewhere", 3)
		// One container of more entries than its header can count.
		server.Do("CONFIG", "SET", "stream-node-max-bytes", "0")
		server.Do("CONFIG", "SET", "stream-node-max-entries", "0")
		server.Do("EVAL", "for i = 1, 14000 do redis.call('XADD', KEYS[1], i, 'a', i) end", 1, "stream:one-node")
		if build.AtLeast(8, 6) {
			server.Do("VADD", "vectors", "VALUES", 2, 1, 0.5, "a")
			server.Do("XCFGSET", "stream:many", "IDMP-MAXSIZE", 7)
		}
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "array", 5000, "a", "1", "1.5", randomText(2<<20))
			server.Do("XNACK", "stream:many", "busy", "FATAL", "IDS", 2, "60-0", "3-0")
		}

		file, leftOut := exportCommands(t, snapshotOf(t, server), keyspace.Filter{})
		empty.Pipe(file)
		requireSameData(t, server, empty)
		if diff := cmp.Diff(server.Undigested(), empty.Undigested()); diff != "" || leftOut != nil {
			t.Error(diff, leftOut)
		}
	})
}

func TestExportOfTheNewestServerLoadsIntoOlderOnes(t *testing.T) {
	t.Parallel()
	newest := redistest.Start(t)
	newest.FillAwkwardValues()
	file, _ := exportCommands(t, snapshotOf(t, newest), keyspace.Filter{})
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if build.HasFieldExpiry() != newest.Build.HasFieldExpiry() || build.AtLeast(7, 0) != newest.Build.AtLeast(7, 0) {
			return
		}
		older := build.Start(t)
		older.Pipe(file)
		if build.Valkey == newest.Build.Valkey { // the products digest hashes with field TTLs differently
			requireSameData(t, newest, older)
		}
		if got, want := older.Do("DBSIZE").Val(), newest.Do("DBSIZE").Val(); got != want {
			t.Errorf("%v keys, want %v", got, want)
		}
	})
}

func TestIdempotentIDsAreNamedAsLeftOut(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(8, 6) {
			return
		}
		server := build.Start(t)
		server.Do("XADD", "plain", "*", "a", "b")
		server.Do("XADD", "idempotent", "IDMP", "producer", "id", "*", "a", "b")
		if _, leftOut := exportCommands(t, snapshotOf(t, server), keyspace.Filter{}); !slices.Equal(leftOut, []string{"idempotent"}) {
			t.Errorf("left out of %q", leftOut)
		}
	})
}

func TestSizeFiltersLeaveNoTraceOfOtherKeys(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	fillLargeValues(server)
	server.Do("SET", "small", "x")
	file, _ := exportCommands(t, snapshotOf(t, server), keyspace.Filter{MinBytes: 3 << 20})
	server.Do("FLUSHALL")
	server.Pipe(file)
	if got := slices.Sorted(slices.Values(server.Client.Keys(t.Context(), "*").Val())); !slices.Equal(got, []string{"large:compressible", "large:random"}) {
		t.Errorf("exported %q", got)
	}
}

func TestAKeyCutShortIsNotExported(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "small", "x")
	server.Do("HSET", "large", "a", randomText(2<<20), "b", randomText(2<<20))
	server.Do("MOVE", "large", 1)
	dump := snapshotOf(t, server)
	for _, cut := range []int{1000, 3 << 20} {
		var lines bytes.Buffer
		writer := value.NewJSONWriter(&lines, t.TempDir())
		summary, err := extract(t, dump[:cut], keyspace.Filter{}, &rdbparse.Extraction{Sink: writer})
		if err := errors.Join(err, writer.Flush()); err != nil {
			t.Fatal(err)
		}
		want := `{"schema":1,"db":0,"key":"small","type":"string","expires_at":null,"value":"x"}` + "\n"
		if gaps := fmt.Sprint(summary.Shards[0].Gaps); lines.String() != want || !strings.Contains(gaps, fmt.Sprint("truncated at offset ", cut)) {
			t.Errorf("cut at %d: %.200s %s", cut, &lines, gaps)
		}
	}
}

func TestASinkThatFailsEndsTheExtraction(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "large", randomText(8<<20))
	extraction := &rdbparse.Extraction{Sink: value.NewJSONWriter(io.Discard, filepath.Join(t.TempDir(), "missing"))}
	if _, _ = extract(t, snapshotOf(t, server), keyspace.Filter{}, extraction); !errors.Is(extraction.Err, os.ErrNotExist) {
		t.Errorf("got %v", extraction.Err)
	}
}

// FuzzExtraction requires that whatever is exported from a damaged dump is
// still a well-formed file.
func FuzzExtraction(f *testing.F) {
	server := redistest.Start(f, "--rdbcompression", "no", "--rdbchecksum", "no")
	for _, command := range []string{"SET s text", "RPUSH l a 1", "SADD i 1 2", "SADD t a", "ZADD z 1.5 a", "HSET h a 1",
		"XADD x 1-5 a 1", "XADD x 2-0 b 2", "XGROUP CREATE x g 0", "XREADGROUP GROUP g c STREAMS x >"} {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		server.Do(args...)
	}
	f.Add(snapshotOf(f, server))
	server.Kill()
	for _, dump := range rdbparse.HandMadeDumps() {
		f.Add(dump)
	}
	f.Fuzz(func(t *testing.T, dump []byte) {
		var file bytes.Buffer
		writer := value.NewCommandWriter(&file, value.CommandOptions{})
		_, _ = extract(t, dump, keyspace.Filter{}, &rdbparse.Extraction{Sink: writer})
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := value.Verify(&file); err != nil {
			t.Fatal(err)
		}
	})
}
