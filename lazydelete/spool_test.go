package lazydelete

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func TestSpoolKeepsTheFirstOfEachName(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.StringOfN(rapid.SampledFrom([]rune("a \"\n\x00é")), 0, 3, -1)).Draw(t, "names")
		s, err := newSpool()
		if err != nil {
			t.Fatal(err)
		}
		defer s.close()
		var want, got []target
		for i, name := range names {
			next := target{name: name, index: int64(len(want)), bytes: int64(i) - 1, length: unknown, kind: keyspace.TypeHash, action: action(i % int(actionCount)), estimated: i%2 == 0}
			if s.add(&next); slices.Index(names, name) == i {
				want = append(want, next)
			}
		}
		if err := s.dropDuplicates(rapid.Int64Range(3, 30).Draw(t, "perPass")); err != nil {
			t.Fatal(err)
		}
		list, _ := s.list()
		for next, err := range list.from(0) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, next)
		}
		if !slices.Equal(got, want) || list.count != int64(len(want)) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzJournal(f *testing.F) {
	f.Add(`drain hash ~184 2000 "\xff"`, `{"progress":{"done":1,"sent":3,"unsent":[2]}}`+"\n"+`{"left":{"key":"a"}}`)
	f.Fuzz(func(t *testing.T, line, records string) {
		if parsed, err := parseTarget([]byte(line)); err == nil {
			written := parsed.appendLine(nil)
			if again, err := parseTarget(written[:len(written)-1]); err != nil || again != parsed {
				t.Errorf("%q gives %v, and then %v, %v", line, parsed, again, err)
			}
		}
		if j := new(job); j.replay(strings.NewReader(records)) == nil && j.Claimed != j.Sent {
			t.Errorf("%q keeps the claim of another run", records)
		}
	})
}
