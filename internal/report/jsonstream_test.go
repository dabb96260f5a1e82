package report

import (
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"redisops/bigkey"
	"redisops/internal/rule"
)

func TestStreamedJSONIsThatOfTheWholeReport(t *testing.T) {
	t.Parallel()
	for size := range 4 {
		r := checkReport(size, "<\n  ]\n  \"findings\": [")
		r.Growth = &Growth{Growth: bigkey.Growth{Patterns: make([]bigkey.PatternChange, size)}}
		r.Suppressed = slices.Repeat(r.Suppressed, size)
		var want strings.Builder
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		got := document(t, JSON, r)
		if err := encoder.Encode(r); err != nil || got != want.String() {
			t.Errorf("size %d (%v): got\n%s\nwant\n%s", size, err, got, want.String())
		}
	}
}

// heapWatcher notes the most memory in use at any write.
type heapWatcher struct{ peak uint64 }

func (h *heapWatcher) Write(p []byte) (int, error) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	h.peak = max(h.peak, stats.HeapAlloc)
	runtime.KeepAlive(p)
	return len(p), nil
}

// Not parallel, since it measures the heap of the process.
func TestLongReportsAreNeverHeldWhole(t *testing.T) {
	r := checkReport(0, "")
	r.Findings = slices.Repeat([]rule.Finding{{Rule: "bigkey", Severity: rule.High, Pattern: strings.Repeat("x", 2000)}}, 2000)
	for _, format := range []Format{JSON, CSV} {
		var before, during heapWatcher
		_, _ = before.Write(nil)
		if err := format.Write(&during, r, Terminal{}); err != nil || during.peak > before.peak+1<<20 {
			t.Errorf("%s took the heap from %d to %d bytes (%v)", format, before.peak, during.peak, err)
		}
	}
}

func TestBaselineKeepsWhatIsCompared(t *testing.T) {
	t.Parallel()
	r := checkReport(3, "shop:cart")
	r.Findings[0].Subject = "save"
	got, err := LoadBaseline(strings.NewReader("\ufeff" + document(t, JSON, r)))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(got.Known, r.Findings, func(a rule.Known, b rule.Finding) bool { return a == b.Known() }) {
		t.Errorf("findings: %+v", got.Known)
	}
	if !slices.EqualFunc(got.Patterns, r.Patterns, func(a, b bigkey.PatternRow) bool { return a.Pattern == b.Pattern && *a.Bytes == *b.Bytes }) {
		t.Errorf("patterns: %+v", got.Patterns)
	}
}

func TestBadBaselinesAreRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		``:                                 "not a whole JSON report",
		`[]`:                               "not a whole JSON report",
		`{"schema":1,"findings":[{}`:       io.ErrUnexpectedEOF.Error(),
		`{"schema":1,"findings":[]}{}`:     "more follows",
		`{"findings":[]}`:                  "not a redisops report",
		`{"schema":1,"findings":[7]}`:      "a damaged report",
		`{"findings":[7],"schema":99}`:     "upgrade redisops",
		`{"schema":99,"findings":{"a":1}}`: "upgrade redisops",
	} {
		if _, err := LoadBaseline(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
