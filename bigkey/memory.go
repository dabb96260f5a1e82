package bigkey

import (
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/pattern"
)

// Memory breaks the memory down by pattern, type, TTL, size and shard. It is a
// [pattern.Analysis]: walk with the miner's Observer.
type Memory struct {
	// AlwaysIdle asks for idle times under any eviction policy, which costs a
	// live server one more command for each key.
	AlwaysIdle bool
	// Settings are those of the server that would load a dump.
	Settings memmodel.Settings
	// Separator parts the segments of a name.
	Separator string
	// Contracts belong to the miner's first declared patterns, by index.
	Contracts []Contract

	miner    *pattern.Miner
	patterns *pattern.Tallies[patternTally]
	totals   totals
	hottest  *ranking
	// balance is nil for a single shard.
	balance *balance
	big     bigList

	// longStringBytes sums the strings that a server tries to compress when it saves them.
	longStringBytes int64
	sawCompressed   bool
	// evictsByUse says that the keys came with what only an LRU or LFU policy gives.
	evictsByUse bool
}

// Contract is what a policy says of a declared pattern.
type Contract struct {
	Owner string
	// Settled says that the keys are to have one type, or a TTL.
	Settled bool
}

func (m *Memory) contract(row *pattern.Row) Contract {
	if row.Declared < 0 || row.Declared >= len(m.Contracts) {
		return Contract{}
	}
	return m.Contracts[row.Declared]
}

// longString is a length, in bytes, at which most text gains from compression.
const longString = 256

// NewMemory returns the analysis of a walk over the given number of shards. The
// miner may serve other analyses too, but must not have seen a name yet.
func NewMemory(miner *pattern.Miner, limits keyspace.Limits, shards int) *Memory {
	m := &Memory{
		Separator: ":",
		miner:     miner,
		patterns:  pattern.Attach(miner, (*patternTally).merge),
		big:       bigList{limits: limits, largest: newRanking(listedBigkeys, keyspace.CompareSizes)},
		hottest:   newRanking(hottestKeys, compareHeat),
	}
	if shards > 1 {
		m.balance = newBalance(shards)
	}
	return m
}

// Needs implements [pattern.Analysis].
func (m *Memory) Needs() keyspace.Needs {
	needs := keyspace.Needs{
		Every:      keyspace.FieldType | keyspace.FieldEncoding | keyspace.FieldBytes | keyspace.FieldExpiry,
		IfEvicting: keyspace.FieldIdle | keyspace.FieldFrequency,
		Large:      keyspace.FieldLength, Limits: m.big.limits,
		Overhead: true,
	}
	if m.AlwaysIdle {
		needs.Every |= needs.IfEvicting
	}
	return needs
}

// ObserveName implements [pattern.Analysis].
func (m *Memory) ObserveName(k *keyspace.Key, name *pattern.Name) {
	var one amount
	one.add(k)
	tally := m.patterns.Current()
	tally.add(k, one)
	switch {
	case k.Compaction.Into != keyspace.EncodingUnknown:
		tally.forSavings().addCompaction(k)
		m.sawCompressed = m.sawCompressed || k.Type == keyspace.TypeString
	case k.Type == keyspace.TypeString && k.Length >= longString:
		m.longStringBytes += k.Bytes
	}
	if mayBeSmallString(k) {
		tally.forSavings().small.add(k, name, m.Separator)
	}
	m.totals.add(k, one)
	if k.Known.Has(keyspace.FieldFrequency) {
		m.hottest.offer(k)
	}
	if m.balance != nil {
		m.balance.add(k)
	}
	m.big.add(k)
}

// Result ends the observation. Filtered says that the walk selected only some
// keys, which then cannot be reconciled with the server's total.
func (m *Memory) Result(summary *keyspace.Summary, filtered bool) *Breakdown {
	scale := summary.Scale()
	result := &Breakdown{Big: m.big.result(scale)}
	if hottest := m.hottest.rows(&m.big.limits); len(hottest) > 0 {
		result.Hottest = hottest
	}
	m.totals.fill(result, scale)
	result.Patterns = m.patternRows(result.Total, result.Databases, scale)
	result.Owners = ownerRows(result.Patterns)
	m.evictsByUse = result.Hottest != nil || result.IdleRanges != nil && (!m.AlwaysIdle || summary.Shards[0].Kind == keyspace.KindDump)
	result.Savings, result.UnknownSavings = m.savings(summary), m.unknownSavings(summary, result)
	result.Fit = fitOf(summary.Shards, m.Settings.MaxMemory)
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
	a.keys += from.keys
	a.bytes += from.bytes
	a.unsized += from.unsized
	if from.estimated {
		a.estimated = true
	}
}

// scaler extrapolates the parts of a sample. It rounds their running sum rather
// than each part, so that they add up to the extrapolated whole exactly.
type scaler struct {
	scale float64
	sum   amount
}

func (s *scaler) next(part amount) keyspace.Amount {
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
// A part counts as known only if it is known for every shard.
func reconcile(shards []*keyspace.Shard, keyBytes int64) *Reconciliation {
	r := &Reconciliation{Keys: keyBytes}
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
