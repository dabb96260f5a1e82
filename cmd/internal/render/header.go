package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Header says what was read, and how far the result can be trusted.
type Header struct {
	Schema int `json:"schema"`
	// Complete is false exactly when there are Gaps; see [Header.AddGap].
	Complete bool      `json:"complete"`
	Verb     string    `json:"verb"`
	Version  string    `json:"redisops_version"`
	Started  time.Time `json:"started_at"`
	Seconds  float64   `json:"seconds"`
	// Name is what the user calls the deployment.
	Name string `json:"name,omitempty"`
	// Failed says that there is no result at all; the one gap says why.
	Failed  bool    `json:"failed,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
	// FailOn is the severity from which a finding fails the run.
	FailOn rule.Severity `json:"fail_on,omitempty"`
	// Sampled says that totals are extrapolated from a sample.
	Sampled   bool               `json:"sampled,omitempty"`
	Redacted  bool               `json:"redacted,omitempty"`
	Selection keyspace.Selection `json:"filters,omitzero"`
	// NamesID is the [keyspace.Selection.NamesID] from before any masking.
	NamesID string `json:"filters_id,omitempty"`
	// Policy is the path of the policy file in force.
	Policy  string            `json:"policy,omitempty"`
	Gaps    []string          `json:"gaps,omitempty"`
	Notes   []string          `json:"notes,omitempty"`
	Sources []*keyspace.Shard `json:"sources,omitempty"`
	// Warnings say what the run did to servers that are short of memory, and what it left out to spare them.
	Warnings []string `json:"warnings,omitempty"`

	Target Target `json:"-"`
	// Declarations are the flags, as typed, without which --pattern would select other rows.
	Declarations []string `json:"-"`
	// ReadFlags repeat the run's limits, and how it read and measured keys.
	ReadFlags []string `json:"-"`
	// Commands is nil if a page is to offer none for its rows.
	Commands RowCommands `json:"-"`
}

// AddGap marks the report as partial, and says why.
func (h *Header) AddGap(reason string) {
	h.Complete = false
	h.Gaps = append(h.Gaps, reason)
}

// AddSources records what a walk read.
func (h *Header) AddSources(summary *keyspace.Summary) {
	h.Sources = append(h.Sources, summary.Shards...)
	h.Sampled = h.Sampled || summary.Sampled()
	for _, shard := range summary.Shards {
		for _, gap := range shard.Gaps {
			h.AddGap(shard.Name + ": " + gap)
		}
	}
}

// Verdict is the exit code in a word.
type Verdict string

// The verdicts.
const (
	VerdictPass    Verdict = "pass"
	VerdictFail    Verdict = "fail"
	VerdictPartial Verdict = "partial"
	VerdictError   Verdict = "error"
)

// doneCell stands for a pass with findings, where no finding could have failed the run.
var doneCell = textCell("DONE").toned(toneWarning)

func verdictCell(verdict Verdict) cell {
	tones := map[Verdict]tone{VerdictPass: toneGood, VerdictFail: toneBad, VerdictPartial: toneWarning, VerdictError: toneBad}
	return textCell(strings.ToUpper(string(verdict))).toned(tones[verdict])
}

// DataTime is when the oldest dump was saved, or a server was read. If no source tells, it is when the run began.
func (h *Header) DataTime() time.Time { return cmp.Or(h.oldestSource(), h.Started) }

func (h *Header) oldestSource() (oldest time.Time) {
	for _, shard := range h.Sources {
		if !shard.Now.IsZero() && (oldest.IsZero() || shard.Now.Before(oldest)) {
			oldest = shard.Now
		}
	}
	return oldest
}

// Target is what a run was pointed at, for its title and the commands that it suggests.
type Target struct {
	// Sources hold no password.
	Sources []string
	// Access are the flags, as typed, that reach the servers among them.
	Access []string
}

// String writes the target as it would be typed.
func (t Target) String() string {
	words := make([]string, len(t.Sources))
	for i, source := range t.Sources {
		words[i] = keyspace.ShellWord(source)
	}
	return strings.Join(append(words, t.Access...), " ")
}

// ReadsServer reports whether the keys came from a server.
func (h *Header) ReadsServer() bool {
	return len(h.Sources) > 0 && (h.Sources[0].Kind == keyspace.KindServer || h.Sources[0].Snapshot != nil)
}

// PatternCommand runs a verb on the keys of one pattern, or on all if that is
// empty, as this run selected them.
func (h *Header) PatternCommand(verb, pattern string) string {
	words, selection := []string{"redisops", verb, h.Target.String()}, h.Selection
	if pattern != "" {
		words = append(words, "--pattern", keyspace.ShellWord(pattern))
		selection.Pattern = ""
	}
	return strings.Join(slices.Concat(words, selection.Flags(), h.Declarations, h.ReadFlags), " ")
}

// listedSources is the most sources that are described one by one.
const listedSources = 6

// Caveats are the sentences that must reach the user even when a format has no
// place for them.
func (h *Header) Caveats() []string { return append(h.shortfalls(), h.Warnings...) }

// shortfalls say why a result is not whole. Only they stand above it, so that the cause of an incident comes first.
func (h *Header) shortfalls() []string {
	if h.Failed {
		return []string{"FAILED: " + h.Gaps[0]}
	}
	var caveats []string
	for _, gap := range h.Gaps {
		caveats = append(caveats, "PARTIAL RESULT: "+gap)
	}
	for _, shard := range h.Sources {
		if shard.Covered != nil && !shard.Sampled && len(shard.Gaps) > 0 {
			caveats = append(caveats, fmt.Sprintf("About %s of %s was read.", wording.Percent(*shard.Covered), shard.Name))
		}
	}
	if h.Sampled {
		caveats = append(caveats, "SAMPLED: the totals are estimates, and a large key outside the sample is not seen.")
	}
	return caveats
}

func (h *Header) caveatBlocks() []block { return warningBlocks(h.shortfalls()) }

func warningBlocks(sentences []string) []block {
	var blocks []block
	for _, sentence := range sentences {
		blocks = append(blocks, paragraph{sentence, toneWarning})
	}
	return blocks
}

// Remarks say what was assumed or could not be checked.
func (h *Header) Remarks() []string {
	return slices.Concat(h.Notes, keyspace.Remarks(h.Sources))
}

// provenanceBlocks close a report with what the run did to servers, and where its figures come from.
func (h *Header) provenanceBlocks() []block {
	var lines []string
	for _, remark := range h.Remarks() {
		lines = append(lines, "Note: "+remark)
	}
	for i, shard := range h.Sources {
		if i == listedSources && len(h.Sources) > listedSources+1 {
			lines = append(lines, fmt.Sprintf("And %d more sources; --format json lists them all.", len(h.Sources)-i))
			break
		}
		lines = append(lines, describeShard(shard))
	}
	if !h.Selection.IsZero() {
		lines = append(lines, "Only keys selected by "+h.Selection.String())
	}
	if h.Policy != "" {
		lines = append(lines, "Policy: "+h.Policy)
	}
	if cost := h.Cost(); cost != "" {
		lines = append(lines, cost)
	}
	if len(lines) == 0 {
		return warningBlocks(h.Warnings)
	}
	return append(warningBlocks(h.Warnings), footnotes(lines))
}

func describeShard(shard *keyspace.Shard) string {
	parts := []string{wording.Plural(shard.Scanned, "key")}
	if shard.Server.Known() {
		parts = append(parts, shard.Server.String())
	}
	if shard.Snapshot != nil && !shard.Now.IsZero() {
		parts = append(parts, "snapshot of "+instant(shard.Now))
	} else if shard.Kind == keyspace.KindDump && !shard.Now.IsZero() {
		parts = append(parts, "saved "+instant(shard.Now))
	}
	const usualQuantum = 8
	if model := shard.Model; model.Release.Known() && (model.Release.Series() != shard.Server.Series() || model.Quantum != usualQuantum) {
		parts = append(parts, "sizes as on "+model.String())
	}
	return "Read " + shard.Name + ": " + strings.Join(parts, ", ")
}

// Cost says what scans or snapshots took from their servers. It is empty if there were none.
func (h *Header) Cost() string {
	var total keyspace.ScanCost
	var busiest float64
	for _, shard := range h.Sources {
		if cost := shard.Cost; cost != nil && cost.Seconds > 0 {
			total.Commands += cost.Commands
			total.ServerSeconds += cost.ServerSeconds
			total.Seconds = max(total.Seconds, cost.Seconds)
			total.LongestBatchMS = max(total.LongestBatchMS, cost.LongestBatchMS)
			busiest = max(busiest, cost.ServerSeconds/cost.Seconds)
		}
	}
	if total.Commands == 0 {
		return h.snapshotCost()
	}
	return fmt.Sprintf("Cost to the server: %s, %s of main-thread time over %s (load %s), longest batch %.1f ms",
		wording.Plural(total.Commands, "command"), secondsText(total.ServerSeconds), secondsText(total.Seconds),
		wording.Percent(min(1, busiest)), total.LongestBatchMS)
}
