package journal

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
		s, err := NewSpool()
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		var want, got []Target
		for i, name := range names {
			next := Target{Name: name, Index: int64(len(want)), Bytes: int64(i) - 1, Length: Unknown, Type: keyspace.TypeHash,
				Action: Action(i % int(ActionCount)), Estimated: i%2 == 0}
			if s.Add(&next); slices.Index(names, name) == i {
				want = append(want, next)
			}
		}
		if err := s.dropDuplicates(rapid.Int64Range(3, 30).Draw(t, "perPass")); err != nil {
			t.Fatal(err)
		}
		list, _ := s.List()
		for next, err := range list.From(0) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, next)
		}
		if !slices.Equal(got, want) || list.Count != int64(len(want)) {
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
		if j := new(Journal); j.replay(strings.NewReader(records)) == nil && j.progress.Claimed != j.progress.Sent {
			t.Errorf("%q keeps the claim of another run", records)
		}
	})
}

func TestOnlySyncedRecordsCountAfterAReboot(t *testing.T) {
	t.Parallel()
	for record, want := range map[string]int64{
		`{"progress":{"done":10,"sent":20,"claimed":90,"boot":"another"}}`:                90,
		`{"progress":{"done":10,"sent":20,"claimed":20,"boot":"another","stopped":true}}`: 20,
	} {
		j := new(Journal)
		if err := j.replay(strings.NewReader(record)); err != nil || !j.InDoubt(want-1) || j.InDoubt(want) {
			t.Errorf("%s gives %+v, %v", record, j.progress, err)
		}
	}
}
