package value_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

func resp(words ...string) string {
	text := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		text = fmt.Appendf(text, "$%d\r\n%s\r\n", len(word), word)
	}
	return string(text)
}

// sealed gives commands the framing and the right checksum for a file of one key.
func sealed(commands string) io.Reader {
	body := resp("ECHO", "redisops commands 1") + resp("SELECT", "0") + commands
	return strings.NewReader(body + resp("ECHO", fmt.Sprintf("end 1 %08x", crc32.ChecksumIEEE([]byte(body)))))
}

func TestOnlyTheWritersCommandsAreAccepted(t *testing.T) {
	t.Parallel()
	opening := resp("ECHO", "key hash") + resp("UNLINK", "h") + resp("HSET", "h", "f", "v")
	if _, err := value.Verify(sealed(opening)); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{
		"FLUSHALL SYNC", "CONFIG SET dir x", "HSET other f v", "HSET h f", "SADD h m", "UNLINK h", "hset h f v",
		"PEXPIREAT h 1", "HPEXPIREAT h soon FIELDS 1 f", "HSETNX h f v", "ECHO hello", "SELECT -1",
	} {
		if _, err := value.Verify(sealed(opening + resp(strings.Fields(command)...))); !errors.Is(err, value.ErrDamaged) {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	t.Parallel()
	sample := string(sampleFile(t))
	for file, want := range map[string]string{
		"REDIS0012\xfa":                          "not a redisops command file",
		resp("SET", "a", "b"):                    "not a redisops command file",
		`{"schema":1}`:                           "not a redisops command file",
		strings.ReplaceAll(sample, "\r\n", "\n"): "unedited",
		resp("ECHO", "redisops commands 3"):      "format version 3",
		sample + sample:                          "more data after the end record",
		resp("ECHO", "redisops commands 1") + "*2\r\n$2000000000\r\nshort": "cut short",
	} {
		if _, err := value.Verify(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v, want %q", file, err, want)
		}
	}
}

func TestMergedKeysNeverOverwrite(t *testing.T) {
	t.Parallel()
	var file bytes.Buffer
	w := value.NewCommandWriter(&file, value.CommandOptions{Label: "run 7"})
	w.Part = value.Members
	for _, kind := range []keyspace.Type{keyspace.TypeHash, keyspace.TypeZSet} {
		must(t, w.BeginKey(&keyspace.Key{Name: []byte("k"), Type: kind, Expires: true, ExpiresAt: 5}),
			w.Element(&value.Element{Name: []byte("a"), Value: []byte("1")}), w.Element(&value.Element{Name: []byte("b"), Score: 2}), w.EndKey())
	}
	must(t, w.BeginKey(&keyspace.Key{Name: []byte("no members"), Type: keyspace.TypeSet}), w.EndKey(), w.ClosePartial())

	want := []string{"k", "  HSETNX T a 1", `  HSETNX T b ""`, "k", "  ZADD T NX 0 a 2 b"}
	if diff := cmp.Diff(want, transcript(t, bytes.NewReader(file.Bytes()))); diff != "" || strings.Contains(file.String(), "UNLINK") {
		t.Error(diff, file.String())
	}
	if summary, _ := value.Verify(&file); summary.Parts[value.Members] != 2 || summary.Label != "run 7" || !summary.Partial {
		t.Errorf("%+v", summary)
	}
}

func TestLargeKeysGoOutInChunks(t *testing.T) {
	t.Parallel()
	var file bytes.Buffer
	w := value.NewCommandWriter(&file, value.CommandOptions{SpoolDir: t.TempDir()})
	writeString(t, w, "s", strings.Repeat("x", 3<<20))
	must(t, w.BeginKey(&keyspace.Key{Name: []byte("l"), Type: keyspace.TypeList}))
	for i := range 2000 {
		must(t, w.Element(&value.Element{Name: bytes.Repeat([]byte("y"), 1+i/1900*10_000)}))
	}
	must(t, w.EndKey(), w.Close())
	items := 0
	for _, line := range transcript(t, &file) {
		words := strings.Fields(line)
		most := 300 << 10
		if words[0] == "SET" {
			most = 1 << 20 // the least that client-query-buffer-limit can be
		}
		if len(line) > most || len(words) > 502 {
			t.Errorf("%s has %d bytes in %d words", words[0], len(line), len(words))
		}
		if words[0] == "RPUSH" {
			items += len(words) - 2
		}
	}
	if items != 2000 {
		t.Errorf("%d items", items)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAWriteErrorReachesClose(t *testing.T) {
	t.Parallel()
	w := value.NewCommandWriter(fullDisk{}, value.CommandOptions{})
	writeString(t, w, "s", "small enough to be buffered")
	if w.Close() == nil {
		t.Error("the error was lost")
	}
}

// FuzzReader requires that every command handed out touches only its own key.
func FuzzReader(f *testing.F) {
	f.Add(sampleFile(f))
	allowed := strings.Fields("SET APPEND RPUSH SADD ZADD HSET HSETNX HPEXPIREAT RESTORE XADD XCLAIM XNACK XGROUP XTRIM XSETID XCFGSET")
	f.Fuzz(func(t *testing.T, file []byte) {
		r := value.NewReader(bytes.NewReader(file))
		for _, err := r.NextKey(); err == nil; _, err = r.NextKey() {
			command, err := r.NextCommand()
			for ; err == nil; command, err = r.NextCommand() {
				args, keyAt := command.AimedAt([]byte("T")), 1
				if args[0] == "XGROUP" {
					keyAt = 2
				}
				if !slices.Contains(allowed, args[0].(string)) || args[keyAt] != "T" {
					t.Fatalf("accepted %q", args)
				}
				command.FieldExpiry()
			}
			if !errors.Is(err, io.EOF) {
				return
			}
		}
	})
}
