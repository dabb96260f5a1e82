package bigkey

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/report"
)

// maxExample bounds the name that each pattern keeps, in bytes.
const maxExample = 1024

// Memory breaks the memory down by pattern, type, TTL, size and shard. It is a
// [pattern.Analysis]: walk with the miner's Observer.
type Memory struct {
	miner    *pattern.Miner
	patterns *pattern.Tallies[patternTally]
	totals   totals
	hottest  hottest
	// balance is nil for a single shard.
	balance *balance
	big     bigList
}

// NewMemory returns the analysis of a walk over the given number of shards. The
// miner may serve other analyses too, but must not have seen a name yet.
func NewMemory(miner *pattern.Miner, limits keyspace.Limits, shards int) *Memory {
	m := &Memory{
		miner:    miner,
		patterns: pattern.Attach(miner, (*patternTally).merge),
		big:      bigList{limits: limits, largest: NewTop(listedBigkeys, ByBytes, limits)},
	}
	if shards > 1 {
		m.balance = newBalance(shards)
	}
	return m
}

// Needs implements [pattern.Analysis].
func (m *Memory) Needs() keyspace.Needs {
	const every = keyspace.FieldType | keyspace.FieldEncoding | keyspace.FieldBytes | keyspace.FieldExpiry | keyspace.FieldIdle | keyspace.FieldFrequency
	return keyspace.Needs{Every: every, Large: keyspace.FieldLength, Limits: m.big.limits}
}

// ObserveName implements [pattern.Analysis].
func (m *Memory) ObserveName(k *keyspace.Key, _ *pattern.Name) {
	m.patterns.Current().add(k)
	m.totals.add(k)
	if k.Known.Has(keyspace.FieldFrequency) {
		m.hottest.add(k)
	}
	if m.balance != nil {
		m.balance.add(k)
	}
	m.big.add(k)
}

// Result ends the observation. Filtered says that the walk selected only some
// keys, which then cannot be reconciled with the server's total.
func (m *Memory) Result(summary *keyspace.Summary, filtered bool) *report.Memory {
	scale := summary.Scale()
	result := &report.Memory{Hottest: m.hottest.rows(&m.big.limits), Big: m.big.result(scale)}
	m.totals.fill(result, scale)
	result.Patterns = m.patternRows(result.Total, scale)
	result.Capped = m.miner.Capped()
	for _, declared := range m.miner.DeclaredPatterns() {
		result.Declared = append(result.Declared, declared.String())
	}
	if m.balance != nil {
		result.Balance = m.balance.result(summary)
	}
	if !filtered && summary.Complete() && result.Total.Bytes != nil {
		result.Reconciliation = reconcile(summary.Shards, *result.Total.Bytes)
	}
	return result
}

func (m *Memory) patternRows(total report.Amount, scale float64) []report.PatternRow {
	mined := m.miner.Rows()
	rows := make([]report.PatternRow, len(mined))
	parts := scaler{scale: scale}
	for i := range mined {
		tally := m.patterns.Of(&mined[i])
		rows[i] = tally.row(&mined[i], parts.next(tally.amount), total)
	}
	slices.SortFunc(rows, func(a, b report.PatternRow) int {
		switch {
		case a.Other:
			return 1
		case b.Other:
			return -1
		}
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), strings.Compare(a.Pattern, b.Pattern))
	})
	return rows
}

// patternTally sums the keys of one pattern.
type patternTally struct {
	amount
	types             [keyspace.TypeCount]int64
	noTTL, unknownTTL int64
	largest           int64
	// example is the largest key with a name short enough to keep, and the first
	// by name among equals, so that it does not depend on the order of reading.
	example      []byte
	exampleBytes int64
}

func (t *patternTally) add(k *keyspace.Key) {
	t.amount.add(k)
	t.types[knownType(k)]++
	if !k.Known.Has(keyspace.FieldExpiry) {
		t.unknownTTL++
	} else if !k.Expires {
		t.noTTL++
	}
	size := knownBytes(k)
	t.largest = max(t.largest, size)
	if size >= t.exampleBytes && len(k.Name) <= maxExample {
		t.offerExample(k.Name, size)
	}
}

func (t *patternTally) offerExample(name []byte, size int64) {
	if t.example == nil || size > t.exampleBytes || size == t.exampleBytes && bytes.Compare(name, t.example) < 0 {
		if t.example == nil {
			t.example = []byte{} // the empty name is an example too
		}
		t.example, t.exampleBytes = append(t.example[:0], name...), size
	}
}

func (t *patternTally) merge(from *patternTally) {
	t.amount.merge(from.amount)
	for i, keys := range from.types {
		t.types[i] += keys
	}
	t.noTTL += from.noTTL
	t.unknownTTL += from.unknownTTL
	t.largest = max(t.largest, from.largest)
	if from.example != nil {
		t.offerExample(from.example, from.exampleBytes)
	}
}

// row describes the tally. Scaled is its amount in the whole deployment.
func (t *patternTally) row(mined *pattern.Row, scaled, total report.Amount) report.PatternRow {
	row := report.PatternRow{
		Pattern: mined.Text, Amount: scaled, Share: scaled.ShareOf(total), Types: map[string]int64{},
		Framework: mined.Owner.Framework, Role: string(mined.Owner.Role), Declared: mined.Declared >= 0, Other: mined.Pattern == nil,
	}
	scale := float64(scaled.Keys) / float64(t.keys)
	types := scaler{scale: scale}
	for i, keys := range t.types {
		if keys > 0 {
			row.Types[keyspace.Type(i).String()] = types.next(amount{keys: keys}).Keys
		}
	}
	if t.unsized == 0 {
		row.MeanBytes, row.MaxBytes = new(int64(math.Round(float64(t.bytes)/float64(t.keys)))), &t.largest
	}
	if t.unknownTTL == 0 {
		row.NoTTLKeys, row.NoTTLShare = new(extrapolate(t.noTTL, scale)), new(float64(t.noTTL)/float64(t.keys))
	}
	if t.example != nil {
		row.Example = keyspace.Spell(t.example)
	}
	return row
}

func knownType(k *keyspace.Key) keyspace.Type {
	if k.Known.Has(keyspace.FieldType) {
		return k.Type
	}
	return keyspace.TypeUnknown
}

func knownBytes(k *keyspace.Key) int64 {
	if k.Known.Has(keyspace.FieldBytes) {
		return k.Bytes
	}
	return 0
}

func (a *amount) merge(from amount) {
	*a = amount{a.keys + from.keys, a.bytes + from.bytes, a.unsized + from.unsized, a.estimated || from.estimated}
}

// scaler extrapolates the parts of a sample. It rounds their running sum rather
// than each part, so that they add up to the extrapolated whole exactly.
type scaler struct {
	scale float64
	sum   amount
}

func (s *scaler) next(part amount) report.Amount {
	before := s.sum
	s.sum.merge(part)
	scaled := part.scaled(s.scale)
	scaled.Keys = extrapolate(s.sum.keys, s.scale) - extrapolate(before.keys, s.scale)
	if scaled.Bytes != nil {
		*scaled.Bytes = extrapolate(s.sum.bytes, s.scale) - extrapolate(before.bytes, s.scale)
	}
	return scaled
}

// reconcile explains used_memory, if every shard told it and was read in all databases.
// A part counts as known
// only if it is known for every shard.
func reconcile(shards []*keyspace.Shard, keyBytes int64) *report.Reconciliation {
	r := &report.Reconciliation{Keys: keyBytes}
	sums := overheads(&r.MemoryUsage)
	for i, shard := range shards {
		if shard.Memory == nil || shard.OnlyDB != nil {
			return nil
		}
		r.Used += shard.Memory.Used
		for j, part := range overheads(shard.Memory) {
			addKnown(sums[j], *part, i == 0)
		}
		if limit := shard.Memory.Limit; limit != nil && *limit > 0 {
			addKnown(&r.Limit, limit, i == 0)
		} else {
			r.Limit = nil
		}
	}
	r.Unexplained = r.Used - r.Keys
	for _, sum := range sums {
		if *sum != nil {
			r.Unexplained -= **sum
		}
	}
	return r
}

func overheads(u *keyspace.MemoryUsage) []**int64 {
	return []**int64{&u.Startup, &u.KeyTables, &u.ExpiryTables, &u.Clients, &u.Replication, &u.AOF, &u.Scripts}
}

func addKnown(sum **int64, part *int64, isFirst bool) {
	switch {
	case part == nil:
		*sum = nil
	case isFirst:
		*sum = new(*part)
	case *sum != nil:
		**sum += *part
	}
}
