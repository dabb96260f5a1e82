package keyspace

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAnyOneByteDecidesWhetherTextIsSimple(t *testing.T) {
	t.Parallel()
	for _, filler := range []byte(" #~") {
		for length := 1; length <= 17; length++ {
			for at := range length {
				for c := range 256 {
					text := bytes.Repeat([]byte{filler}, length)
					text[at] = byte(c)
					if want := c >= ' ' && c <= '~' && !strings.ContainsRune(`"\,;`, rune(c)); IsSimple(text) != want {
						t.Fatalf("%q: want %v", text, want)
					}
				}
			}
		}
	}
}

func TestEvidentTextIsNoNumberOrDate(t *testing.T) {
	t.Parallel()
	parts := []string{"1", "07", "-", ".", " ", "_", "e", "E", "x", "Mar", "märz", "zł", "kč", "TRUE", "fałsz", "pm", "user", "月", "é"}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, "parts"), "")
		if text := strings.ToLower(name); isEvidentlyText([]byte(name)) && (truthWords[text] || looksLikeNumberOrDate(text)) {
			t.Fatalf("%q is taken for text", name)
		}
	})
}

func TestInstantsAreWrittenAsPackageTimeDoes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ms := rapid.Int64Range(0, LastInstant).Draw(t, "ms")
		if got, want := string(AppendInstant([]byte("at "), ms)), time.UnixMilli(ms).UTC().Format("at 2006-01-02T15:04:05.000Z"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
