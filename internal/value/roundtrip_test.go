package value_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func writeString(t testing.TB, sink value.Sink, name, text string) {
	t.Helper()
	must(t, sink.BeginKey(&keyspace.Key{Name: []byte(name), Type: keyspace.TypeString}), sink.Bytes([]byte(text)), sink.EndKey())
}

// writeSample writes one key of each shape.
func writeSample(t testing.TB, sink value.Sink) {
	t.Helper()
	writeString(t, sink, "s", "a\r\n\"b")
	must(t,
		sink.BeginKey(&keyspace.Key{Name: []byte("h\xff"), Type: keyspace.TypeHash, DB: 2, Expires: true, ExpiresAt: 4102444800000}),
		sink.Element(&value.Element{Name: []byte("f"), Value: []byte("\xfe"), ExpiresAt: 4102444800001}),
		sink.Element(&value.Element{Name: []byte("g"), Value: []byte("é")}),
		sink.EndKey(),
		sink.BeginKey(&keyspace.Key{Name: []byte("z"), Type: keyspace.TypeZSet, DB: 2}),
		sink.Element(&value.Element{Name: []byte("m"), Score: 0.1}),
		sink.EndKey(),
		sink.BeginKey(&keyspace.Key{Name: []byte("x"), Type: keyspace.TypeStream, DB: 2}),
		sink.Entry(&value.Entry{ID: value.ID{MS: 7}, Fields: [][]byte{[]byte("a"), []byte("1")}}),
		sink.Stream(&value.Stream{LastID: value.ID{MS: 8}, HasHistory: true, EntriesAdded: 3}),
		sink.Group(&value.Group{Name: []byte("g"), LastDelivered: value.ID{MS: 5}, EntriesRead: 1}),
		sink.Consumer(&value.Consumer{Name: []byte("c"), SeenAt: 9}),
		sink.Pending(&value.Pending{ID: value.ID{MS: 5}, Consumer: []byte("c"), DeliveredAt: 9, Deliveries: 2}),
		sink.EndKey(),
		sink.BeginKey(&keyspace.Key{Name: []byte("v"), Type: keyspace.TypeModule, Module: "vectorset", DB: 2}),
		sink.Bytes([]byte("pay")), sink.Bytes([]byte("load")),
		sink.EndKey(),
	)
}

func sampleFile(t testing.TB) []byte {
	t.Helper()
	var file bytes.Buffer
	w := value.NewCommandWriter(&file, value.CommandOptions{})
	writeSample(t, w)
	must(t, w.Close())
	return file.Bytes()
}

// transcript lists a file's keys, and their commands aimed at the name "T".
func transcript(t testing.TB, file io.Reader) (lines []string) {
	t.Helper()
	for r := value.NewReader(file); ; {
		key, err := r.NextKey()
		if errors.Is(err, io.EOF) {
			return lines
		}
		must(t, err)
		lines = append(lines, keyspace.Spell(key.Name))
		for {
			command, err := r.NextCommand()
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			var words []string
			for _, arg := range command.AimedAt([]byte("T")) {
				words = append(words, keyspace.Spell([]byte(arg.(string))))
			}
			lines = append(lines, "  "+strings.Join(words, " "))
		}
	}
}

func TestReaderAimsCommandsAtAnotherName(t *testing.T) {
	t.Parallel()
	want := []string{
		`s`, `  SET T "a\r\n\"b"`,
		`"h\xff"`, `  HSET T f "\xfe" g é`, `  HPEXPIREAT T 4102444800001 FIELDS 1 f`,
		`z`, `  ZADD T 0.1 m`,
		`x`, `  XGROUP CREATE T g 5-0 MKSTREAM`, `  XGROUP CREATECONSUMER T g c`,
		`  XADD T 5-0 "" ""`, `  XCLAIM T g c 0 5-0 TIME 9 RETRYCOUNT 2 FORCE JUSTID`, `  XTRIM T MAXLEN 0`, `  XSETID T 0-0`,
		`  XADD T 7-0 a 1`, `  XSETID T 8-0 ENTRIESADDED 3 MAXDELETEDID 0-0`, `  XGROUP SETID T g 5-0 ENTRIESREAD 1`,
		`v`, `  RESTORE T 0 payload`,
	}
	file := sampleFile(t)
	if diff := cmp.Diff(want, transcript(t, bytes.NewReader(file))); diff != "" {
		t.Error(diff)
	}
	summary, err := value.Verify(bytes.NewReader(file))
	must(t, err)
	whole := value.Summary{Keys: 5, Bytes: int64(len(file)), Databases: []int{0, 2}}
	whole.Parts[value.Whole] = 5
	if diff := cmp.Diff(whole, summary); diff != "" {
		t.Error(diff)
	}
}

func TestEveryTruncationAndEveryFlippedBitIsRefused(t *testing.T) {
	t.Parallel()
	file := sampleFile(t)
	for i := range file {
		if _, err := value.Verify(bytes.NewReader(file[:i])); !errors.Is(err, value.ErrTruncated) {
			t.Fatalf("cut at %d: %v", i, err)
		}
		damaged := bytes.Clone(file)
		damaged[i] ^= 1 << (i % 8)
		if _, err := value.Verify(bytes.NewReader(damaged)); err == nil {
			t.Fatalf("damage at %d went unnoticed", i)
		}
	}
}
