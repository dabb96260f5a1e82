package rule

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Scale counts the times that a release raised severities. A finding is compared
// with a baseline on the baseline's own scale, so that an upgrade makes none new.
type Scale int

// The scales.
const (
	// FirstScale is that of 0.1.0, whose reports name none.
	FirstScale Scale = iota
	CurrentScale
)

// Baseline is the result of an earlier run, whose findings are accepted at about their size.
type Baseline struct {
	*Result
	// KeysThen and KeysNow count the keys that each run read; 0 if it read none.
	KeysThen, KeysNow int64
}

// When a finding has outgrown the baseline.
const (
	severalfold = 3
	// A count must also have risen by this much, since small ones come and go.
	leastRise = 4
)

// extent sums the findings that are one and the same to a baseline.
type extent struct {
	severity     Severity
	count, bytes int64
}

// MarkBaselined marks the findings that the baseline has too, and sorts them last.
// One that has become more severe is new, and so is one that has grown severalfold
// beyond the growth of the keyspace.
func (r *Result) MarkBaselined(baseline Baseline) {
	identity := identities(baseline.Findings, r.Findings)
	then, now := extents(baseline.Findings, identity), extents(r.Findings, identity)

	// Keys that run away must not pass for growth that excuses other findings.
	var runaway int64
	for id, old := range then {
		if baseline.countOutgrown(old, now[id]) {
			runaway = max(runaway, now[id].count-old.count)
		}
	}
	baseline.KeysNow -= runaway

	for _, f := range PointersTo(r.Findings) {
		old, current, severity := then[identity(f)], now[identity(f)], f.Severity
		if baseline.Scale == FirstScale {
			severity = cmp.Or(f.FirstSeverity, severity)
		}
		switch {
		case old.severity < severity:
		case baseline.countOutgrown(old, current):
			f.Evidence = append(f.Evidence, fmt.Sprintf("grown since the baseline, from a count of %s to %s",
				humanize.Comma(old.count), humanize.Comma(current.count)))
		case old.bytes > 0 && float64(current.bytes) >= severalfold*baseline.step(old, current)*float64(old.bytes):
			f.Evidence = append(f.Evidence, fmt.Sprintf("grown since the baseline, from %s to %s",
				keyspace.FormatSize(old.bytes), keyspace.FormatSize(current.bytes)))
		default:
			f.Baselined = true
		}
	}
	r.Sort()
}

func (b *Baseline) countOutgrown(old, now extent) bool {
	expected := b.step(old, now) * float64(old.count)
	return old.count > 0 && float64(now.count) >= max(severalfold*expected, expected+leastRise)
}

// step is the factor, 1 or more, by which the keyspace has grown around a finding.
// The finding's own keys are left out of it, unless they were nearly all there was.
func (b *Baseline) step(old, now extent) float64 {
	const nearlyAll, fewKeys = 0.9, 10
	switch {
	case b.KeysThen == 0:
		return 1
	case old.count >= fewKeys && float64(old.count) >= nearlyAll*float64(b.KeysThen):
		return max(1, float64(b.KeysNow)/float64(b.KeysThen))
	}
	return max(1, float64(b.KeysNow-now.count)/float64(max(1, b.KeysThen-old.count)))
}

// findingID is a rule, a subject and a pattern.
type findingID [3]string

// identities returns what a baseline knows each of the findings by. Patterns are
// first folded to the same degree, so that a family which has crossed a folding
// threshold since then is still known.
func identities(then, now []Finding) func(*Finding) findingID {
	type kind struct{ rule, subject string }
	patterns := make(map[kind][2][]string)
	for run, findings := range [][]Finding{then, now} {
		for _, f := range PointersTo(findings) {
			runs := patterns[kind{f.Rule, f.Subject}]
			runs[run] = append(runs[run], f.Pattern)
			patterns[kind{f.Rule, f.Subject}] = runs
		}
	}
	common := make(map[kind]map[string]string, len(patterns))
	for k, runs := range patterns {
		common[k] = pattern.Common(runs[:]...)
	}
	return func(f *Finding) findingID {
		return findingID{f.Rule, f.Subject, common[kind{f.Rule, f.Subject}][f.Pattern]}
	}
}

func extents(findings []Finding, identity func(*Finding) findingID) map[findingID]extent {
	sums := make(map[findingID]extent)
	for _, f := range PointersTo(findings) {
		sum := sums[identity(f)]
		sums[identity(f)] = extent{max(sum.severity, f.Severity), sum.count + f.Count, sum.bytes + f.Bytes}
	}
	return sums
}
