package rdbparse

import (
	"bytes"
	"testing"

	"github.com/hdt3213/rdb/lzf"
	"pgregory.net/rapid"
)

func TestLZFUnpacksWhatThePeerPacks(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := bytes.Repeat([]byte(rapid.StringMatching(`[ab]{1,40}[a-z]{0,60}`).Draw(t, "part")), rapid.IntRange(30, 200).Draw(t, "times"))
		packed, err := lzf.Compress(text)
		if err != nil {
			t.Skip("it does not shrink")
		}
		if got, ok := appendLZF([]byte("kept"), packed, int64(len(text))); !ok || string(got) != "kept"+string(text) {
			t.Fatalf("got %q", got)
		}
		for _, wrong := range []int{len(text) - 1, len(text) + 1} {
			if _, ok := appendLZF(nil, packed, int64(wrong)); ok {
				t.Fatalf("%d bytes passed for %d", len(text), wrong)
			}
		}
		start := make([]byte, rapid.IntRange(1, 30).Draw(t, "start"))
		if !lzfStart(start, packed[:min(len(packed), 2*len(start))]) || !bytes.HasPrefix(text, start) {
			t.Fatalf("it starts with %q", start)
		}
	})
}
