package render

import (
	"errors"
	"strings"
	"testing"

	"redisops/bigkey"
	"redisops/internal/keyspace"
)

func TestOneFullShardIsNotAveragedAway(t *testing.T) {
	t.Parallel()
	r := checkReport(3, "shop")
	for i, used := range []int64{5, 95, 5} {
		r.Sources[i].Memory = &keyspace.MemoryUsage{Used: used, Limit: new(int64(100))}
	}
	r.Memory.Reconciliation = &bigkey.Reconciliation{MemoryUsage: keyspace.MemoryUsage{Used: 105, Limit: new(int64(300))}}
	wantAll(t, document(t, Table, r), "95% of maxmemory on the fullest shard")
	r.Check.Detailed = true
	wantAll(t, document(t, Table, r), "shard1.rdb is at 95% of its maxmemory")
}

func TestBigkeysOfAClusterFitEightyColumns(t *testing.T) {
	t.Parallel()
	keys := []keyspace.Row{{Big: true, Key: keyspace.Key{
		Name: []byte("shop:reviews:rendered"), Shard: &keyspace.Shard{Name: "10.20.30.40:6379"},
		Known: keyspace.FieldsOfRow, Type: keyspace.TypeHash, Bytes: 45 << 20, Length: 3_000_000,
	}}}
	var drawn strings.Builder
	if err := drawText(&drawn, []block{keyTable(keys, true, "", "*")}, Terminal{Width: 80}); err != nil {
		t.Fatal(err)
	}
	wantAll(t, drawn.String(), "10.20.30.40:6379  shop:reviews:rendered", "--format csv shows them")
	wantEightyColumns(t, drawn.String())
}

func TestStreamedKeysOfAClusterFitEightyColumns(t *testing.T) {
	t.Parallel()
	var drawn strings.Builder
	shard := &keyspace.Shard{Name: "10.20.30.40:6379"}
	writer := NewKeyWriter(&drawn, Table, []string{shard.Name, "10.20.30.41:6379"})
	writer.Terminal.Width = 80
	key := &keyspace.Key{Name: []byte("shop:orders:by-time"), Shard: shard, Known: keyspace.FieldsOfRow | keyspace.FieldIdle, Type: keyspace.TypeHash}
	if err := errors.Join(writer.Write(key, true, ""), writer.Close(new(Header))); err != nil {
		t.Fatal(err)
	}
	wantAll(t, drawn.String(), "10.20.30.40:6379  shop:orders:by-time")
	wantEightyColumns(t, drawn.String())
}

func wantEightyColumns(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}
