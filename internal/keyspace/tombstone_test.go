package keyspace

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTombstoneKeepsSlotAndParsesBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := Tombstone{
			Key:   rapid.SliceOf(rapid.OneOf(rapid.SampledFrom([]byte("{}{}a-")), rapid.Byte())).Draw(t, "key"),
			Run:   rapid.StringMatching(`[0-9a-z]{10}`).Draw(t, "run"),
			State: rapid.SampledFrom([]TombstoneState{Deleting, Unsaved, Restoring}).Draw(t, "state"),
		}
		name := want.AppendName([]byte("earlier"))[len("earlier"):]
		if Slot(name) != Slot(want.Key) {
			t.Fatalf("%q is in slot %d, its key in %d", name, Slot(name), Slot(want.Key))
		}
		got, ok := ParseTombstone(name)
		if !ok || !bytes.Equal(got.Key, want.Key) || got.Run != want.Run || got.State != want.State {
			t.Fatalf("%q parses as %+v, %v", name, got, ok)
		}
		if !NewGlob(TombstoneGlob).Matches(name) {
			t.Fatalf("the glob misses %q", name)
		}
	})
}

func TestLookalikesAreNoTombstones(t *testing.T) {
	t.Parallel()
	name := string(Tombstone{Key: []byte("{shop}:cart"), Run: "0123456789", State: Deleting}.AppendName(nil))
	for _, lookalike := range []string{
		"", "-0123456789-0000", name + "x", name[1:], name[:len(name)-1], strings.ToUpper(name),
		strings.Replace(name, "cart", "card", 1),
		strings.Replace(name, "deleting", "unsaved", 1),
		strings.Replace(name, "0123", "0124", 1),
	} {
		if IsTombstone([]byte(lookalike)) {
			t.Errorf("%q passes for a tombstone", lookalike)
		}
	}
}
