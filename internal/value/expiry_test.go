package value_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

func TestPassedTTLsAreDroppedOrRevived(t *testing.T) {
	t.Parallel()
	for revive, want := range map[bool][]string{
		false: {"some", "  HSET T new \"\"", "  HPEXPIREAT T 11 FIELDS 1 new"},
		true:  {"some", "  HSET T old \"\" new \"\"", "  HPEXPIREAT T 11 FIELDS 1 new", "all", "  HSET T old \"\"", "key", "  SET T \"\""},
	} {
		var file bytes.Buffer
		w := value.NewCommandWriter(&file, value.CommandOptions{})
		ttls := &value.PassedTTLs{Sink: w, Now: 10, Revive: revive}
		old := &value.Element{Name: []byte("old"), ExpiresAt: 10}
		must(t,
			ttls.BeginKey(&keyspace.Key{Name: []byte("some"), Type: keyspace.TypeHash}), ttls.Element(old),
			ttls.Element(&value.Element{Name: []byte("new"), ExpiresAt: 11}), ttls.EndKey(),
			ttls.BeginKey(&keyspace.Key{Name: []byte("all"), Type: keyspace.TypeHash}), ttls.Element(old), ttls.EndKey(),
			ttls.BeginKey(&keyspace.Key{Name: []byte("key"), Type: keyspace.TypeString, Expires: true, ExpiresAt: 9}), ttls.EndKey(),
			w.Close(),
		)
		if bytes.Contains(file.Bytes(), []byte("\nPEXPIREAT")) || ttls.Keys+ttls.Fields != 3 || ttls.Passed != w.Keys() {
			t.Errorf("revive %v: %d keys had expired, %d were passed on", revive, ttls.Keys, ttls.Passed)
		}
		if diff := cmp.Diff(want, transcript(t, &file)); diff != "" {
			t.Errorf("revive %v: %s", revive, diff)
		}
	}
}

func TestPassedTTLsOfSetMembersAreCountedApart(t *testing.T) {
	t.Parallel()
	ttls := &value.PassedTTLs{Sink: value.NewCommandWriter(new(bytes.Buffer), value.CommandOptions{}), Now: 10}
	must(t,
		ttls.BeginKey(&keyspace.Key{Name: []byte("set"), Type: keyspace.TypeSet}),
		ttls.Element(&value.Element{Name: []byte("old"), ExpiresAt: 10}), ttls.Element(&value.Element{Name: []byte("new")}), ttls.EndKey(),
	)
	if ttls.Members != 1 || ttls.Fields != 0 {
		t.Errorf("%d set members and %d hash fields had expired", ttls.Members, ttls.Fields)
	}
}
