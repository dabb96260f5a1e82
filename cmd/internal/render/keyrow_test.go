package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func anyName() *rapid.Generator[[]byte] {
	return rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("=+-@\",;\\ \nab"))))
}

func streamed(format Format, k *keyspace.Key) string {
	var out bytes.Buffer
	writer := NewKeyWriter(&out, format, nil)
	_ = writer.Write(k, false, "") // a buffer takes everything
	_ = writer.Close(&Header{})
	return out.String()
}

func TestKeyRowSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := keyspace.Row{Big: rapid.Bool().Draw(t, "big"), Key: keyspace.Key{
			Name: anyName().Draw(t, "name"), Shard: &keyspace.Shard{Name: "a.rdb"}, DB: 3, Type: keyspace.TypeModule, Module: "ReJSON-RL",
			Encoding: keyspace.EncodingRaw, Bytes: 184, Length: 6, Idle: 9, Estimated: true, Known: keyspace.FieldsOfRow | keyspace.FieldIdle,
			Expires: true, ExpiresAt: rapid.Int64Range(0, keyspace.LastInstant).Draw(t, "expiry"),
		}}
		var back keyspace.Row
		data, err := json.Marshal(row)
		if err == nil {
			err = json.Unmarshal(data, &back)
		}
		if diff := cmp.Diff(row, back, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", data, err, diff)
		}
	})
}

func TestNameSurvivesCSVAndIsNoFormula(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := anyName().Draw(t, "name")
		records, err := csv.NewReader(strings.NewReader(streamed(CSV, &keyspace.Key{Name: name}))).ReadAll()
		if err != nil || len(records) != 2 {
			t.Fatalf("%d records, %v", len(records), err)
		}
		field := records[1][1]
		if back, err := keyspace.ParseName(field); err != nil || !bytes.Equal(back, name) || strings.ContainsAny(field[:1], "=+-@") {
			t.Fatalf("field %s reads as %q (%v)", field, back, err)
		}
	})
}

func TestUnknownIsNeverZero(t *testing.T) {
	key := &keyspace.Key{Name: []byte("k")}
	for format, want := range map[Format]string{
		JSONLines: `{"db":0,"key":"k","type":null,"encoding":null,"bytes":null,"length":null,"over_limits":false}`,
		CSV:       "0,k,,,,,unknown,false,false,,,",
		Table:     "? ? ? ? ? 0 k",
	} {
		if got := strings.Join(strings.Fields(streamed(format, key)), " "); !strings.HasSuffix(got, want) {
			t.Errorf("%s: %s, want %s", format, got, want)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	key := &keyspace.Key{
		Name: []byte("shop:\"cart\":\xff"), Shard: &keyspace.Shard{Name: "/var/backups/redis/the-night-before/dump.rdb", Now: time.Unix(1e9, 0)},
		Type: keyspace.TypeHash, Bytes: 123456, Length: 7890, Expires: true, ExpiresAt: 2e12, Idle: 4000, Known: keyspace.FieldsOfRow | keyspace.FieldIdle,
	}
	for _, format := range []Format{CSV, JSONLines, Table} {
		writer := NewKeyWriter(io.Discard, format, []string{"a", "b"})
		if allocations := testing.AllocsPerRun(10_000, func() { _ = writer.Write(key, true, "") }); allocations > 0 {
			t.Errorf("%s: %v allocations a row", format, allocations)
		}
	}
}
