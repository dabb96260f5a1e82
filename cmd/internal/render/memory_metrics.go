package render

import (
	"cmp"
	"slices"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

func (m *Memory) metrics(out *metrics, r *Report) {
	if r.Bigkeys == nil {
		out.bigkeyCounts(m.Big.Count, m.Big.Unjudged)
	}
	out.gauge("keys", "Keys that were read.").set(float64(m.Total.Keys))
	out.gauge("keys_bytes", "Memory of the keys that were read.").setKnown(m.Total.Bytes)
	out.amounts("pattern", "pattern", "of each of the largest patterns; "+pattern.Other+" has the rest", patternsAsLabels(m.Patterns))
	out.amounts("ttl", "range", "in each range of TTLs", m.TTLRanges)
	var types, shards, owners []bigkey.Range
	for _, row := range m.Types {
		types = addToRange(types, row.Type, row.Amount)
	}
	out.amounts("type", "type", "of each type", types)
	for _, row := range m.Owners {
		owners = addToRange(owners, cmp.Or(row.Owner, noOwner), row.Amount)
	}
	if owners != nil {
		out.amounts("owner", "owner", "of each owner that the policy names", owners)
	}
	m.savingsMetrics(out)
	if m.Fit != nil {
		out.gauge("fit_used_memory_bytes", "The predicted used_memory of servers that would load the dumps.").set(float64(m.Fit.Used))
	}
	if b := m.Balance; b != nil {
		for _, row := range b.Shards[:min(len(b.Shards), shardSeries)] {
			shards = addToRange(shards, row.Shard, row.Amount)
		}
		out.amounts("shard", "shard", "of each shard", shards)
		if b.Skew != nil {
			out.gauge("shard_skew_ratio", "The largest shard's memory over the mean.").set(*b.Skew)
		}
	}
	if used := m.Reconciliation; used != nil {
		out.serverMemory(used.Used, used.Limit)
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
