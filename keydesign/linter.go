// Package keydesign judges key names and key design.
//
// Start at [New]. A [Linter] sees each key beside a [pattern.Miner], notes in the
// key's row what is wrong with it, and at the end turns each row's notes into
// findings (result.go), so that a family of any size gives one finding for each
// rule. A rule's text stands beside its check; sizes.go is a short one to read.
package keydesign

import (
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Linter is a [pattern.Analysis]. Its memory is bounded by the miner's rows.
type Linter struct {
	config Config
	checks [checkCount]check
	// applied are the checks that the configuration asks for.
	applied    []*check
	businesses map[string]bool
	miner      *pattern.Miner
	families   *pattern.Tallies[family]
	parts      splitter
	tags       tagVotes
	// adopted holds plain names that a framework's other keys show to be its own.
	adopted map[string]pattern.Owner
	// bullQueues match the names of BullMQ queues under a prefix of their own, once all keys are seen.
	bullQueues []func(name []byte) bool

	keys, bytes, tombstones int64
	// unjudged counts, for each rule, the keys of which too little was known.
	unjudged [checkCount]int64
}

// New returns a linter to pass to miner's Observer.
func New(miner *pattern.Miner, config Config) *Linter {
	l := &Linter{
		config: config, checks: catalogue(), businesses: map[string]bool{}, adopted: map[string]pattern.Owner{},
		miner: miner, families: pattern.Attach(miner, (*family).absorb), parts: newSplitter(config.Separator, config.MinSegments),
	}
	for i := range l.checks {
		if c := &l.checks[i]; c.appliesUnder(&config) {
			l.applied = append(l.applied, c)
		}
	}
	for _, business := range config.Businesses {
		l.businesses[business] = true
	}
	return l
}

const fieldsOfEveryKey = keyspace.FieldsOfRow &^ keyspace.FieldLength

// lengthIfTelling asks a server for few lengths, since one for every key would
// add a third to the cost of a scan: those of the hashes that may be locks, and of
// the indexes of job queues.
func lengthIfTelling(name string, k *keyspace.Key) keyspace.Fields {
	if k.Expires || !k.Known.Has(fieldsOfEveryKey&^keyspace.FieldEncoding) {
		return 0
	}
	if k.Type == keyspace.TypeHash && pattern.OwnerOf([]byte(name), k.Type).Role == pattern.RoleLock {
		return keyspace.FieldLength
	}
	if mayList(k.Type) && listsJobs(pattern.OwnerOf([]byte(name), k.Type)) {
		return keyspace.FieldLength
	}
	return 0
}

// Needs implements [pattern.Analysis].
func (l *Linter) Needs() keyspace.Needs {
	needs := keyspace.Needs{Every: fieldsOfEveryKey, Large: keyspace.FieldsOfRow, Limits: l.config.Limits, Further: lengthIfTelling}
	if l.config.OnlySizes {
		needs.Every, needs.Further = 0, nil
	}
	for _, contract := range l.config.Contracts {
		if contract.MaxLength > 0 {
			needs.Every |= keyspace.FieldLength
		}
		if contract.MaxBytes > 0 {
			needs.Every |= keyspace.FieldBytes
			needs.Limits.CollectionBytes = min(needs.Limits.CollectionBytes, contract.MaxBytes)
		}
	}
	return needs
}

// ObserveName implements [pattern.Analysis].
func (l *Linter) ObserveName(k *keyspace.Key, name *pattern.Name) {
	if keyspace.IsTombstone(k.Name) {
		l.tombstones++
		return
	}
	l.keys++
	f := l.families.Current()
	f.addMember(k)
	if !l.config.OnlySizes {
		l.judgeName(f, k, name)
	}
	if k.Shard.Kind != keyspace.KindNames {
		l.judgeDesign(f, k)
	}
}

// judgeDesign applies the rules that need more than a name.
func (l *Linter) judgeDesign(f *family, k *keyspace.Key) {
	contract := l.contract(l.miner.Declared())
	if !k.Known.Has(keyspace.FieldsOfRow) {
		l.countUnjudged(k, contract)
	}
	l.judgeSize(f, k, contract)
	if l.config.OnlySizes {
		return
	}
	if k.Known.Has(keyspace.FieldBytes) {
		l.bytes += k.Bytes
		f.largest = max(f.largest, k.Bytes)
		if f.form.traits&hasBrace != 0 {
			l.tags.add(k)
		}
	}
	if contract.Type != keyspace.TypeUnknown && k.Type != contract.Type && k.Known.Has(keyspace.FieldType) {
		f.note(wrongType, "", k)
	}
	if mayList(k.Type) {
		f.elements += elementsOf(k)
	} else {
		f.elements++
	}
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
	case k.Expires:
		f.expiring++
		f.longestTTL = max(f.longestTTL, k.ExpiresAt-k.Shard.Now.UnixMilli())
	default:
		f.lasting.add(k)
		l.judgeLastingKey(f, k, contract)
	}
}

func (l *Linter) countUnjudged(k *keyspace.Key, contract *Contract) {
	for _, c := range l.applied {
		if c.lacks != nil && c.lacks(l, k, contract) {
			l.unjudged[c.id]++
		}
	}
}

var noContract Contract

// contract returns what is demanded of a declared pattern, given its index or -1.
func (l *Linter) contract(declared int) *Contract {
	if declared < 0 || declared >= len(l.config.Contracts) {
		return &noContract
	}
	return &l.config.Contracts[declared]
}
