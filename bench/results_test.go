package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// results prints a Markdown table when its benchmark ends.
type results struct {
	lines []string
}

func newResults(b *testing.B, title string, columns ...string) *results {
	r := &results{lines: []string{"", "### " + title, ""}}
	r.add(columns...)
	r.lines = append(r.lines, strings.Repeat("|---", len(columns))+"|")
	b.Cleanup(func() { fmt.Println(strings.Join(r.lines, "\n") + "\n") })
	b.ReportMetric(0, "ns/op")
	return r
}

func (r *results) add(cells ...string) {
	r.lines = append(r.lines, "| "+strings.Join(cells, " | ")+" |")
}

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20) }

// String gives the time and the peak memory.
func (t timing) String() string { return seconds(t.Wall) + ", " + mebibytes(t.PeakRSS) }

// speedup says how many times faster ours is, and flags a miss of the target.
func speedup(ours, theirs time.Duration, target float64) string {
	ratio := theirs.Seconds() / ours.Seconds()
	if ratio < target {
		return fmt.Sprintf("%.2fx (MISSES %gx)", ratio, target)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

// within gives the time and the peak memory, and flags a miss of the bound.
func (t timing) within(mib int64) string {
	if t.PeakRSS > mib<<20 {
		return fmt.Sprintf("%s (MISSES %d MiB)", t, mib)
	}
	return t.String()
}
