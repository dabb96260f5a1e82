package value_test

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

func TestJSONLines(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	w := value.NewJSONWriter(&out, "")
	must(t, w.BeginKey(&keyspace.Key{Type: keyspace.TypeSet}), w.Element(&value.Element{Name: []byte("abandoned")}))
	w.AbandonKey()
	writeSample(t, w)
	must(t, w.Flush())
	want := `{"schema":1,"db":0,"key":"s","type":"string","expires_at":null,"value":"a\u000d\n\"b"}
{"schema":1,"db":2,"key":"\"h\\xff\"","type":"hash","expires_at":"2100-01-01T00:00:00.000Z","value":{"f":{"base64":"/g=="},"g":"é"},"field_expires_at":{"f":"2100-01-01T00:00:00.001Z"}}
{"schema":1,"db":2,"key":"z","type":"zset","expires_at":null,"value":[{"member":"m","score":0.1}]}
{"schema":1,"db":2,"key":"x","type":"stream","expires_at":null,"value":{"entries":[{"id":"7-0","fields":["a","1"]}],"last_id":"8-0","entries_added":3,"max_deleted_id":"0-0","groups":[{"name":"g","last_delivered_id":"5-0","entries_read":1,"pending":[{"id":"5-0","consumer":"c","delivered_at":"1970-01-01T00:00:00.009Z","deliveries":2}],"consumers":[{"name":"c","seen_at":"1970-01-01T00:00:00.009Z"}]}]}}
{"schema":1,"db":2,"key":"v","type":"vectorset","expires_at":null,"payload":{"base64":"cGF5bG9hZA=="}}
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

// throughJSON writes a string in pieces, and returns what a JSON parser reads back.
func throughJSON(t *testing.T, pieces [][]byte) (data []byte, asText bool) {
	t.Helper()
	var out bytes.Buffer
	w := value.NewJSONWriter(&out, "")
	must(t, w.BeginKey(&keyspace.Key{Type: keyspace.TypeString}))
	for _, piece := range pieces {
		must(t, w.Bytes(piece))
	}
	must(t, w.EndKey(), w.Flush())
	var text struct{ Value string }
	if json.Unmarshal(out.Bytes(), &text) == nil {
		return []byte(text.Value), true
	}
	var binary struct{ Value struct{ Base64 []byte } }
	must(t, json.Unmarshal(out.Bytes(), &binary))
	return binary.Value.Base64, false
}

func TestAStringSurvivesJSONHoweverItIsCut(t *testing.T) {
	t.Parallel()
	part := rapid.SampledFrom([]string{"a", "\"", "\\", "\x00", "\x7f", "é", "€", "😀", "😀", "\u2028", "\xff", "\xe2\x82"})
	rapid.Check(t, func(r *rapid.T) {
		whole := []byte(strings.Join(rapid.SliceOfN(part, 0, 6).Draw(r, "parts"), ""))
		var pieces [][]byte
		for rest := whole; len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(r, "cut")
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		if got, asText := throughJSON(t, pieces); !bytes.Equal(got, whole) || asText != utf8.Valid(whole) {
			r.Fatalf("got %q, as text: %v", got, asText)
		}
	})
}

func TestALongStringSurvivesTheTemporaryFile(t *testing.T) {
	t.Parallel()
	for _, last := range []string{"text", "\xff"} {
		pieces := [][]byte{bytes.Repeat([]byte("€\n"), 700_000), []byte(last)}
		if got, _ := throughJSON(t, pieces); !bytes.Equal(got, bytes.Join(pieces, nil)) {
			t.Errorf("the string that ends in %q changed", last)
		}
	}
}

func TestScoresKeepEveryBit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		score := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Copysign(0, -1), math.Inf(-1), 1 << 53, 1e17})).Draw(t, "score")
		text := value.AppendScore(nil, score)
		back, err := strconv.ParseFloat(string(text), 64)
		if err != nil || math.Float64bits(back) != math.Float64bits(score) || !math.IsInf(score, 0) && !json.Valid(text) {
			t.Fatalf("%v was written as %s", score, text)
		}
	})
}
