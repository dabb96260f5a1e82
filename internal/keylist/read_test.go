package keylist

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func describe(text string) ([]string, error) {
	var rows []string
	err := Read(strings.NewReader(text), func(row Row) error {
		described := string(row.Name)
		if row.HasDB {
			described += fmt.Sprint(" in ", row.DB)
		}
		if row.NotBig {
			described += " (not big)"
		}
		if row.Type != keyspace.TypeUnknown {
			described += fmt.Sprint(", a ", row.Type)
		}
		if row.Source != "" {
			described += ", from " + row.Source
		}
		rows = append(rows, described)
		return nil
	})
	return rows, err
}

func TestReadsEveryForm(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"":                                    nil,
		"{user}:1\nFirst,Second\n[a]":         {"{user}:1", "First,Second", "[a]"},
		"\xef\xbb\xbfa\r\n\r\n  \r\nb\r\n":    {"a", "b"},
		"\xff\xfea\x00\r\x00\n\x00":           {"a"},
		"\"key\"\n\"\"\n\"\\xff\\n\" \nx\xfe": {"key", "", "\xff\n", "x\xfe"},

		"db,key,type\n2,\"First,Second\",hash\n2,\"\"\"=1+1\"\"\",set\n":  {"First,Second in 2, a hash", "=1+1 in 2, a set"},
		"Old keys;;\r\n\r\nDB;Key;Big\r\n0;a;TRUE\r\n;;\r\n0;b;FALSE\r\n": {"a in 0", "b in 0 (not big)"},
		"key\tbytes\na\t1\n": {"a"},
		"key,Type,Source\na,HASH,db1:6379\nb,sortedset,\nc,ReJSON-RL,\nd,old,\n": {"a, a hash, from db1:6379", "b, a zset", "c, a module", "d"},
		`{"key":"a","type":"list","source":"db1:6379"} {"key":"b","type":null}`:  {"a, a list, from db1:6379", "b"},

		`{"db":3,"key":"a"}` + "\n" + `{"db":3,"key":"\"\\x00\""}`:                         {"a in 3", "\x00 in 3"},
		`{"schema":1,"keys":[{"key":"a","big":true},{"key":"b","big":false},{"key":"c"}]}`: {"a", "b (not big)", "c (not big)"},
		` [ {"key":"a"}, {"key":"b","big":false} ]`:                                        {"a", "b (not big)"},
	} {
		got, err := describe(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestRefusesWhatCouldMeanAnotherKey(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a\nb \n":                      "line 2 begins or ends with a space",
		"Key\na\n":                     "column heading",
		"a\rb\r":                       "carriage return",
		"db,key,type\r0,a,set\r":       "carriage return",
		"# old\n" + `{"key":"a"}`:      "line 2 is JSON",
		"  SIZE  DB  KEY\n":            "--format csv",
		"REDIS0011\x00":                "zero byte",
		"a\n\"b\n":                     "line 2: a key name opens a quote",
		"db,key,type\n0,a,set\n0,sho":  "line 3: the row has 2 cells",
		"db,key,Key\n0,a,b\n":          "two columns named key",
		"db,key\nx,a\n":                "not a database number",
		"db,key\n0,\n":                 "the key is empty",
		"db,key\n0,a\"b\n":             "line 2 is not valid CSV",
		"db,key,big\n0,a,maybe\n":      "write true or false",
		"db,key,redacted\n0,a,true\n":  "--redact",
		`{"key":"a","redacted":true}`:  "--redact",
		`{"keys":[],"redacted":true}`:  "--redact",
		`{"schema":2,"keys":{}}`:       "newer redisops",
		`{"schema":1,"key":"a"}`:       "lists no keys",
		`{"key":"a"}` + "\n" + `{"key`: "value 2 is cut short",
		`{"name":"a"}`:                 `no "key"`,
	} {
		if _, err := describe(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestRefusesEndlessRecords(t *testing.T) {
	t.Parallel()
	for _, start := range []string{"", "db,key\n", `{"key":"`} {
		err := Read(io.MultiReader(strings.NewReader(start), endless('a')), func(Row) error { return nil })
		if err == nil || !strings.Contains(err.Error(), "longer than the limit") {
			t.Errorf("after %q: %v", start, err)
		}
	}
}

func TestSpelledNamesComeBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.Byte()).Draw(t, "name")
		got, err := describe("first\n" + keyspace.Spell(want) + "\r\n")
		if err != nil || len(got) != 2 || got[1] != string(want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a\n\"b\"\n", "db,key,big\n0,a,true\n", `{"schema":1,"keys":[{"db":1,"key":"a"}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = Read(strings.NewReader(text), func(row Row) error {
			if row.DB < 0 {
				t.Errorf("database %d", row.DB)
			}
			return nil
		})
	})
}

func BenchmarkNames(b *testing.B) {
	list := bytes.Repeat([]byte("shop:session:1234567\n"), 1_000_000)
	for b.Loop() {
		if err := Read(bytes.NewReader(list), func(Row) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}
