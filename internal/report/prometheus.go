package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// Bounds on the series of one run.
const (
	patternSeries = 100
	shardSeries   = 256
	longestLabel  = 200 // bytes
)

// metrics writes gauges in the text format, for node_exporter's textfile
// collector. What is unknown has no sample. Every sample carries the target and
// the verb, because the collector refuses a series that two files share.
type metrics struct {
	text strings.Builder
	// common holds the labels of every sample.
	common string
	// name is the current gauge, and pending its head until it has a sample.
	name, pending string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func labelPairs(labels ...string) string {
	var text strings.Builder
	for pair := range slices.Chunk(labels, 2) {
		text.WriteString("," + pair[0] + `="` + labelEscapes.Replace(Printable(pair[1])) + `"`)
	}
	return text.String()
}

func (m *metrics) gauge(name, help string) *metrics {
	m.name = "redisops_" + name
	m.pending = fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s gauge\n", m.name, help)
	return m
}

func (m *metrics) set(value float64, labels ...string) {
	fmt.Fprintf(&m.text, "%s%s{%s%s} %s\n", m.pending, m.name, m.common, labelPairs(labels...), strconv.FormatFloat(value, 'f', -1, 64))
	m.pending = ""
}

func (m *metrics) setKnown(value *int64, labels ...string) {
	if value != nil {
		m.set(float64(*value), labels...)
	}
}

func (m *metrics) setTrue(holds bool) {
	if holds {
		m.set(1)
	} else {
		m.set(0)
	}
}

func writePrometheus(w io.Writer, r *Report, _ Terminal) error {
	m := &metrics{common: labelPairs("target", shorten(r.title(), longestLabel), "verb", r.Verb)[1:]}
	m.run(&r.Header)
	if r.Result != nil {
		m.findings(r)
	}
	if r.Bigkeys != nil {
		m.bigkeys(r.Bigkeys)
	} else if r.Memory != nil {
		m.bigkeyCounts(r.Big.Count, r.Big.Unjudged)
	}
	if r.Memory != nil {
		m.memory(r.Memory)
	}
	if r.Growth != nil && r.Growth.Comparable {
		m.gauge("growth_keys", "Change in keys since the baseline.").set(float64(r.Growth.Total.KeysDelta))
		m.gauge("growth_bytes", "Change in the memory of keys since the baseline.").setKnown(r.Growth.Total.BytesDelta)
	}
	_, err := io.WriteString(w, m.text.String())
	return err
}

func (m *metrics) run(h *Header) {
	m.gauge("run_timestamp_seconds", "When the run began, in Unix time.").set(float64(h.Started.Unix()))
	m.gauge("run_duration_seconds", "How long the run took.").set(h.Seconds)
	m.gauge("run_complete", "1 if everything was read and judged; 0 if the run was partial or failed.").setTrue(h.Complete)
	m.gauge("run_failed", "1 if the run gave no result at all.").setTrue(h.Failed)
	m.gauge("run_sampled", "1 if totals are extrapolated from a sample.").setTrue(h.Sampled)
	var oldest *int64
	for _, shard := range h.Sources {
		if !shard.Now.IsZero() && (oldest == nil || shard.Now.Unix() < *oldest) {
			oldest = new(shard.Now.Unix())
		}
	}
	m.gauge("source_timestamp_seconds", "When the oldest dump was saved, or a server was read, in Unix time.").setKnown(oldest)
}

func (m *metrics) findings(r *Report) {
	var all, fresh [rule.Never]float64
	for _, f := range r.Findings {
		if all[f.Severity]++; !f.Baselined {
			fresh[f.Severity]++
		}
	}
	bySeverity := func(m *metrics, counts [rule.Never]float64) {
		for severity := rule.Critical; severity >= rule.Info; severity-- {
			m.set(counts[severity], "severity", severity.String())
		}
	}
	bySeverity(m.gauge("findings", "Findings that the policy does not suppress."), all)
	bySeverity(m.gauge("new_findings", "Findings that the baseline does not have; all of them without one."), fresh)
	m.gauge("rule_findings", "Findings of each rule that has any.")
	for _, group := range groupByRule(pointersTo(r.Findings)) {
		m.set(float64(len(group)), "rule", group[0].Rule, "severity", group[0].Severity.String())
	}
	m.gauge("rules_skipped", "Rules that were not judged.").set(float64(len(r.Skipped)))
}

func (m *metrics) bigkeyCounts(over, unjudged int64) {
	m.gauge("bigkeys", "Keys over the limits.").set(float64(over))
	m.gauge("bigkeys_unjudged", "Keys that could not be measured against every limit.").set(float64(unjudged))
}

func (m *metrics) bigkeys(b *Bigkeys) {
	m.bigkeyCounts(b.OverLimits.Keys, b.OverLimits.Unjudged)
	m.gauge("bigkeys_bytes", "Memory of the keys over the limits.").setKnown(b.OverLimits.Bytes)
	if len(b.Keys) > 0 && b.SortedBy == bigkey.ByBytes && b.Selected.Bytes != nil {
		m.gauge("largest_key_bytes", "Memory of the largest key.").set(float64(b.Keys[0].Bytes))
	}
}

// amounts writes the keys and the bytes of each of rows.
func (m *metrics) amounts(prefix, label, of string, rows []bigkey.Range) {
	m.gauge(prefix+"_keys", "Keys "+of+".")
	for _, row := range rows {
		m.set(float64(row.Keys), label, row.Range)
	}
	m.gauge(prefix+"_bytes", "Memory of the keys "+of+".")
	for _, row := range rows {
		m.setKnown(row.Bytes, label, row.Range)
	}
}

func (m *metrics) memory(memory *Memory) {
	m.gauge("keys", "Keys that were read.").set(float64(memory.Total.Keys))
	m.gauge("keys_bytes", "Memory of the keys that were read.").setKnown(memory.Total.Bytes)
	m.amounts("pattern", "pattern", "of each of the largest patterns; "+pattern.Other+" has the rest", patternsAsLabels(memory.Patterns))
	m.amounts("ttl", "range", "in each range of TTLs", memory.TTLRanges)
	var types, shards []bigkey.Range
	for _, row := range memory.Types {
		types = addToRange(types, row.Type, row.Amount)
	}
	m.amounts("type", "type", "of each type", types)
	if b := memory.Balance; b != nil {
		for _, row := range b.Shards[:min(len(b.Shards), shardSeries)] {
			shards = addToRange(shards, row.Shard, row.Amount)
		}
		m.amounts("shard", "shard", "of each shard", shards)
		if b.Skew != nil {
			m.gauge("shard_skew_ratio", "The largest shard's memory over the mean.").set(*b.Skew)
		}
	}
	if used := memory.Reconciliation; used != nil {
		m.gauge("used_memory_bytes", "The servers' used_memory.").set(float64(used.Used))
		m.gauge("maxmemory_bytes", "The servers' maxmemory; 0 is no limit.").setKnown(used.Limit)
	}
}

func addToRange(rows []bigkey.Range, label string, a keyspace.Amount) []bigkey.Range {
	i := slices.IndexFunc(rows, func(row bigkey.Range) bool { return row.Range == label })
	if i < 0 {
		return append(rows, bigkey.Range{Range: label, Amount: a})
	}
	rows[i].Amount = rows[i].Plus(a)
	return rows
}

// patternsAsLabels sums up all but the largest families. A pattern without a
// placeholder is a key's name, and one with a single key is most of one.
func patternsAsLabels(patterns []bigkey.PatternRow) []bigkey.Range {
	var rows []bigkey.Range
	rest := keyspace.NoKeys()
	for _, row := range patterns {
		if len(rows) < patternSeries && row.Keys > 1 && len(row.Pattern) <= longestLabel && hasPlaceholder(row.Pattern) {
			rows = addToRange(rows, row.Pattern, row.Amount)
		} else {
			rest = rest.Plus(row.Amount)
		}
	}
	return append(rows, bigkey.Range{Range: pattern.Other, Amount: rest})
}

func hasPlaceholder(spelled string) bool {
	p, err := pattern.Parse(spelled)
	return err == nil && slices.ContainsFunc(p.Parts, func(part pattern.Part) bool { return part.Class != pattern.Literal })
}
