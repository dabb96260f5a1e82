package keylist

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
)

type collector struct {
	names []string
	each  func()
}

func (*collector) Needs() keyspace.Needs { return keyspace.Needs{} }

func (c *collector) Observe(k *keyspace.Key) {
	if c.names = append(c.names, string(k.Name)); c.each != nil {
		c.each()
	}
}

func walkList(ctx context.Context, list io.Reader, c *collector) (*keyspace.Summary, error) {
	return keyspace.Walk(ctx, keyspace.Pass{Sources: []keyspace.Source{&Source{Path: "-", Stdin: list}}}, c)
}

func TestSourceReadsWhatToolsPrint(t *testing.T) {
	t.Parallel()
	for list, want := range map[string][]string{
		"\ufeffa:1\r\n\r\nb 2 \n\"c\\n\"\n\"open\n\xff\x00": {"a:1", "b 2 ", "c\n", `"open`, "\xff\x00"},
		javaLength10 + "\nshop:a:123\nb\n":                  {javaLength10 + "\nshop:a:123", "b"},
		" 1) \"a b\"\n10) \"c\"\n":                          {"a b", "c"},
		"db,key\n0,\"a,b\"\n":                               {"a,b"},
		`{"db":0,"key":"a"}`:                                {"a"},
		"  BYTES  LENGTH  TYPE    TTL  KEY\n    ~64       3  string  none  a b\n":                              {"a b"},
		"  BYTES  LENGTH  TYPE  SOURCE    KEY\n  64  3  string  my 1.rdb  a b\n  64  3  set  2.rdb     \"\"\n": {"a b", ""},
	} {
		var c collector
		if _, err := walkList(t.Context(), strings.NewReader(list), &c); err != nil || !slices.Equal(c.names, want) {
			t.Errorf("%q: got %q, %v", list, c.names, err)
		}
	}
}

func TestSourceRefusesWhatIsNoList(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"\n":                                "no names",
		"a:1\rb:2\rc:3":                     "carriage return",
		"REDIS0012\xfa":                     "this is a dump",
		"NOAUTH Authentication required.\n": "an error of redis-cli",
		"a\x00:\x00b\x00:\x001\x00":         "UTF-16",
		strings.Repeat("x", maxLineBytes+1): "longer than the limit",
	} {
		if _, err := walkList(t.Context(), strings.NewReader(list), new(collector)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", list, err, want)
		}
	}
}

func TestSourceStopsOnAStalledPipe(t *testing.T) {
	t.Parallel()
	stalled, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := &collector{each: cancel}
	summary, err := walkList(ctx, io.MultiReader(strings.NewReader(strings.Repeat("a:b:1\n", 20_000)+"a:"), stalled), c)
	if err != nil || summary.Complete() || slices.ContainsFunc(c.names, func(name string) bool { return name != "a:b:1" }) {
		t.Errorf("got %+v, %v, ending in %q", summary, err, c.names[len(c.names)-1])
	}
}
