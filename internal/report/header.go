package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// listedSources is the most sources that are described one by one.
const listedSources = 6

// Caveats are the sentences that must reach the user even when a format has no
// place for them.
func (h *Header) Caveats() []string {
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
		caveats = append(caveats, "SAMPLED: totals are extrapolated, and a large key outside the sample is not seen.")
	}
	return caveats
}

func (h *Header) caveatBlocks() []block {
	var blocks []block
	for _, caveat := range h.Caveats() {
		blocks = append(blocks, paragraph{caveat, toneWarning})
	}
	return blocks
}

// Remarks say what was assumed or could not be checked.
func (h *Header) Remarks() []string {
	return slices.Concat(h.Notes, keyspace.Remarks(h.Sources))
}

// provenanceBlocks close a report with where its figures come from.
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
		return nil
	}
	return []block{footnotes(lines)}
}

func describeShard(shard *keyspace.Shard) string {
	parts := []string{wording.Plural(shard.Scanned, "key")}
	if shard.Server.Known() {
		parts = append(parts, shard.Server.String())
	}
	if shard.Kind == keyspace.KindDump && !shard.Now.IsZero() {
		parts = append(parts, "saved "+instant(shard.Now))
	}
	if shard.Model.Release.Known() {
		parts = append(parts, "size model: "+shard.Model.String())
	}
	return "Read " + shard.Name + ": " + strings.Join(parts, ", ")
}

// Cost says what the live scans took from their servers. It is empty if there were none.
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
		return ""
	}
	seconds := func(s float64) string { return wording.Duration(time.Duration(s * float64(time.Second))) }
	return fmt.Sprintf("Cost to the server: %s, %s of main-thread time over %s (load %s), longest batch %.1f ms",
		wording.Plural(total.Commands, "command"), seconds(total.ServerSeconds), seconds(total.Seconds), wording.Percent(min(1, busiest)), total.LongestBatchMS)
}
