package inspect

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
	"redisops/internal/value"
)

var inspectedAt = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

// inspected feeds one key to an inspector.
func inspected(t *testing.T, key keyspace.Key, values bool, fill func(sink value.Sink)) *Result {
	t.Helper()
	key.Name, key.Known, key.Shard = []byte("k"), keyspace.FieldsOfRow, &keyspace.Shard{Now: inspectedAt, Server: serverinfo.Product{Version: [3]int{7, 4, 7}}}
	inspector := New(Options{Top: 3, Values: values, Limits: keyspace.DefaultLimits()})
	began := inspector.BeginKey(&key)
	fill(inspector)
	if err := errors.Join(began, inspector.EndKey()); err != nil {
		t.Fatal(err)
	}
	return inspector.Result(&key, "")
}

func inspectedString(t *testing.T, text string) *Result {
	t.Helper()
	return inspected(t, keyspace.Key{Type: keyspace.TypeString, Length: int64(len(text))}, false, func(sink value.Sink) {
		for rest := []byte(text); len(rest) > 0; rest = rest[min(len(rest), 100_000):] {
			_ = sink.Bytes(rest[:min(len(rest), 100_000)])
		}
	})
}

func actionsOf(inspection *Result) string {
	var actions []string
	for _, advice := range inspection.Advice {
		actions = append(actions, advice.Action)
	}
	return strings.Join(actions, " ")
}

func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return string(data)
}

func TestSaysWhatAStringHolds(t *testing.T) {
	t.Parallel()
	longJSON := "[" + strings.Repeat(`{"name":"é€","n":1},`, 50_000) + "0]"
	for _, c := range []struct{ text, holds, advice string }{
		{"", "empty", "none"},
		{"-12.5", "number", "none"},
		{"Infinity", "text", "none"},
		{` {"a": 1}`, "json", "none"},
		{`{"a": 1} and more`, "text", "none"},
		{longJSON, "json", "compress"},
		{"[" + strings.Repeat("not json ", 50_000), "text", "compress"},
		{"\x1f\x8b\x08" + noise(50_000), "gzip", "split"},
		{"\xac\xed\x00\x05" + strings.Repeat("com.example.Cart", 1000), "java-serialised", "compress reformat"},
		{"HYLL\x00\x00\x00\x00" + noise(12296), "hyperloglog", "none"},
		{"HYLLS are alive", "text", "none"},
		{noise(20_000), "binary", "split"},
	} {
		got := inspectedString(t, c.text)
		if got.Content.Holds != c.holds || actionsOf(got) != c.advice {
			t.Errorf("%.20q holds %s, advice %q; want %s, %q", c.text, got.Content.Holds, actionsOf(got), c.holds, c.advice)
		}
	}
}

func TestEstimatesCompressionFromTheWholeString(t *testing.T) {
	t.Parallel()
	text := noise(6<<20) + strings.Repeat("a", 18<<20)
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	if got, want := *inspectedString(t, text).Compressed, float64(packed.Len())/float64(len(text)); math.Abs(got-want) > 0.03 {
		t.Errorf("estimated %.3f, gzip gives %.3f", got, want)
	}
}

func TestFindsTheFieldThatCostTheCompactEncoding(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		long int
		want string
	}{{0, "now small enough for the compact encoding"}, {1, "The field item:0 alone keeps this key out of the compact encoding: 65 B"}, {2, "2 fields are over hash-max-listpack-value"}} {
		got := inspected(t, keyspace.Key{Type: keyspace.TypeHash, Encoding: keyspace.EncodingHashtable, Length: 20}, false, func(sink value.Sink) {
			for i := range 20 {
				size := 64
				if i < c.long {
					size++
				}
				_ = sink.Element(&value.Element{Name: fmt.Append(nil, "item:", i), Value: make([]byte, size)})
			}
		})
		if !strings.Contains(got.Advice[0].Text, c.want) {
			t.Errorf("%d long fields: %v", c.long, got.Advice)
		}
		if got.FieldPatterns[0].Pattern != "item:{int}" || got.FieldPatterns[0].Bytes != got.Sizes.Total {
			t.Errorf("patterns: %v", got.FieldPatterns)
		}
	}
}

func TestAdvisesNoCompactEncodingThatCannotHoldTTLs(t *testing.T) {
	t.Parallel()
	for kind, compact := range map[keyspace.Type]bool{keyspace.TypeHash: true, keyspace.TypeSet: false} {
		got := inspected(t, keyspace.Key{Type: kind, Encoding: keyspace.EncodingHashtable, Length: 1}, false, func(sink value.Sink) {
			_ = sink.Element(&value.Element{Name: []byte("a"), ExpiresAt: inspectedAt.Add(time.Hour).UnixMilli()})
		})
		if strings.Contains(actionsOf(got), "compact") != compact {
			t.Errorf("%v: %v", kind, got.Advice)
		}
	}
}

func TestShowsDataOnlyOnRequest(t *testing.T) {
	t.Parallel()
	secret := []byte(strings.Repeat("secret", 5000))
	for kind := keyspace.TypeString; kind <= keyspace.TypeStream; kind++ {
		for _, values := range []bool{false, true} {
			got := inspected(t, keyspace.Key{Type: kind, Encoding: keyspace.EncodingHashtable, Length: 1, Bytes: 2 << 20}, values, func(sink value.Sink) {
				switch kind {
				case keyspace.TypeString:
					_ = sink.Bytes(secret)
				case keyspace.TypeStream:
					_ = sink.Entry(&value.Entry{Fields: [][]byte{[]byte("field"), secret}})
				case keyspace.TypeHash:
					_ = sink.Element(&value.Element{Name: []byte("field"), Value: secret})
				default:
					_ = sink.Element(&value.Element{Name: secret})
				}
			})
			if text, err := json.Marshal(got); err != nil || bytes.Contains(text, []byte("secret")) != values || len(text) > 4000 {
				t.Errorf("%v, values %v: %v %.2000s", kind, values, err, text)
			}
		}
	}
}

func TestRanksAndBucketsElements(t *testing.T) {
	t.Parallel()
	got := inspected(t, keyspace.Key{Type: keyspace.TypeList, Length: 5}, false, func(sink value.Sink) {
		for _, size := range []int{3, 0, 100, 2, 100} {
			_ = sink.Element(&value.Element{Name: bytes.Repeat([]byte("x"), size)})
		}
	})
	text := Content{Holds: "text"}
	if diff := cmp.Diff([]LargeElement{{Bytes: 100, Name: "2", Content: text}, {Bytes: 100, Name: "4", Content: text}, {Bytes: 3, Name: "0", Content: text}}, got.Largest); diff != "" {
		t.Error(diff)
	}
	want := &ElementSizes{Total: 205, Mean: 41, Max: 100, Buckets: []SizeBucket{
		{Elements: 1}, {From: 2, To: 3, Elements: 2, Bytes: 5}, {From: 64, To: 127, Elements: 2, Bytes: 200},
	}}
	if diff := cmp.Diff(want, got.Sizes); diff != "" {
		t.Error(diff)
	}
}

func TestShowsOnlyTimestampsAsDates(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		scores []float64
		unit   string
	}{
		{[]float64{1.7e9, 1.75e9, math.Inf(1)}, "seconds"},
		{[]float64{1.7e12}, "milliseconds"},
		{[]float64{1.7e18}, "nanoseconds"},
		{[]float64{5, 1.7e9}, ""},
		{[]float64{3.47e15, 3.48e15}, ""}, // geohashes
		{[]float64{math.Inf(-1)}, ""},
	} {
		got := inspected(t, keyspace.Key{Type: keyspace.TypeZSet}, false, func(sink value.Sink) {
			for _, score := range c.scores {
				_ = sink.Element(&value.Element{Score: score})
			}
		}).Scores
		if got.Unit != c.unit || c.unit != "" && got.Earliest.Unix() != 1.7e9 {
			t.Errorf("%v: %+v", c.scores, got)
		}
	}
}

func TestCountsLag(t *testing.T) {
	t.Parallel()
	for _, length := range []int64{1000, 300_000} {
		got := inspected(t, keyspace.Key{Type: keyspace.TypeStream, Length: length}, false, func(sink value.Sink) {
			for i := range uint64(length) {
				_ = sink.Entry(&value.Entry{ID: value.ID{MS: 10 + i}})
			}
			_ = sink.Stream(&value.Stream{})
			for _, delivered := range []uint64{0, 10 + 499, 1 << 40} {
				_ = sink.Group(&value.Group{LastDelivered: value.ID{MS: delivered}, EntriesRead: -1, Lag: -1})
			}
		}).Stream.Groups
		middle := got[1]
		if off := *middle.Lag - (length - 500); *got[0].Lag != length || *got[2].Lag != 0 || off != 0 && !middle.LagEstimated || max(off, -off) > 8 {
			t.Errorf("length %d: lags %d, %d, %d", length, *got[0].Lag, *middle.Lag, *got[2].Lag)
		}
	}
}

func TestAdvisesBucketsThatFitTheLimits(t *testing.T) {
	t.Parallel()
	got := inspected(t, keyspace.Key{Type: keyspace.TypeHash, Length: 2_000_000, Bytes: 160 << 20}, false, func(value.Sink) {})
	if text := got.Advice[0].Text; !strings.Contains(text, "1,024 buckets of about 1,953 fields") || !strings.Contains(text, "With 8,192") {
		t.Error(text)
	}
}

// With large entries, a cap that fits the limits can be below a lag that is too small to report.
func TestWarnsBeforeTrimmingAStreamWithGroups(t *testing.T) {
	t.Parallel()
	for _, hasGroup := range []bool{false, true} {
		got := inspected(t, keyspace.Key{Type: keyspace.TypeStream, Length: 100, Bytes: 10 << 20}, false, func(sink value.Sink) {
			for i := range uint64(100) {
				_ = sink.Entry(&value.Entry{ID: value.ID{MS: 1 + i}, Fields: [][]byte{{'f'}, make([]byte, 100<<10)}})
			}
			_ = sink.Stream(&value.Stream{})
			if hasGroup {
				_ = sink.Group(&value.Group{EntriesRead: -1, Lag: -1})
			}
		})
		if first := got.Advice[0]; first.Action != "trim" || strings.Contains(first.Text, "that nobody has read") != hasGroup {
			t.Errorf("with a group: %t: %+v", hasGroup, first)
		}
	}
}
