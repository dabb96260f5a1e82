package live

import (
	"math"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// Before Redis 8.6, and on Valkey, MEMORY USAGE weighs a key's first few
// elements and multiplies. Even the estimate counts leastElementBytes for every
// element, so it bounds their number: a key whose first answer is under
// firstSamples * leastElementBytes was weighed whole, and only the others are
// asked again.
const (
	leastElementBytes = 16
	firstSamples      = 128
	// exactElements is the most elements that one command may visit, about 1.5 ms of work.
	exactElements = 10_000
	// giantSamples is for keys with more, whose size stays an estimate.
	giantSamples = 1000
	// typeFirstBytes is the size from which a key's type and length are worth
	// asking before it is weighed again, to know what that will cost.
	typeFirstBytes = 16 << 10
)

// probe is a key that is being measured.
type probe struct {
	name string
	key  keyspace.Key
	// err is why the key cannot be measured further.
	err error
	// index is for the caller.
	index int

	asked, next questions
	// samples is what the size rests on, nextSamples what the next asking will use.
	samples, nextSamples int64
	mostElements         int64
	// groups are the consumer groups whose oldest pending entry is yet to be read.
	groups     []string
	sawPending bool
	// passed says that the filter keeps the key, ranked that it is among the largest.
	passed, ranked bool
}

// planner decides what to ask about a key next, from what is known of it so far.
type planner struct {
	needs keyspace.Needs
	// filter holds the tests that need more than a name, and filterNeeds what they need.
	filter      keyspace.Filter
	filterNeeds keyspace.Needs
	// sampling says that the server estimates sizes.
	sampling bool
	// suspectBytes, if set, is a size from which a key may be over the limits
	// although its size seems to rule that out.
	suspectBytes int64
	// unavailable holds the questions that the server does not answer, and
	// uncounted the types whose length it does not tell.
	unavailable questions
	uncounted   [keyspace.TypeCount]bool
}

func newPlanner(server conn.Identity, needs keyspace.Needs) planner {
	pl := planner{needs: needs, sampling: !server.Product.AtLeast(8, 6)}
	if !server.Product.AtLeast(7, 0) {
		pl.unavailable.add(askExpireTime)
	}
	return pl
}

// plan sets p.next, which is empty when the key is finished. The filter's
// fields come first, so that nothing else is asked about a key that it drops.
func (pl *planner) plan(p *probe) {
	if p.next = 0; p.err != nil {
		return
	}
	if !p.passed {
		if pl.ask(p, &pl.filterNeeds); p.next != 0 || !pl.filter.Keeps(&p.key) {
			return
		}
		p.passed = true
	}
	if pl.ask(p, &pl.needs); p.next == 0 {
		p.key.Estimated = pl.estimated(p)
	}
}

// ask adds the questions that needs leaves open and that can be put now.
func (pl *planner) ask(p *probe, needs *keyspace.Needs) {
	k := &p.key
	want := needs.Every
	if needs.Further != nil {
		want |= needs.Further(p.name, k)
	}
	if needs.Large != 0 {
		want |= keyspace.FieldBytes
		sizeSettled := p.asked.has(askBytes) || pl.unavailable.has(askBytes)
		if p.ranked || sizeSettled && pl.mayBeOver(k, &needs.Limits) {
			want |= pl.details(p, needs)
		}
	}
	if want.Has(keyspace.FieldBytes) {
		want |= pl.askSize(p)
	}
	missing := want &^ k.Known
	if missing&^keyspace.FieldBytes == 0 {
		return
	}
	pl.askIf(p, askType, !k.Known.Has(keyspace.FieldType) && missing&(keyspace.FieldType|keyspace.FieldLength|keyspace.FieldStream) != 0)
	pl.askIf(p, askEncoding, missing.Has(keyspace.FieldEncoding))
	pl.askIf(p, askExpireTime, missing.Has(keyspace.FieldExpiry))
	pl.askIf(p, askTTL, missing.Has(keyspace.FieldExpiry) && pl.unavailable.has(askExpireTime))
	pl.askIf(p, askIdle, missing.Has(keyspace.FieldIdle))
	pl.askIf(p, askFrequency, missing.Has(keyspace.FieldFrequency))
	pl.askIf(p, askLength, missing.Has(keyspace.FieldLength) && pl.countable(k.Type))
	if missing.Has(keyspace.FieldStream) && k.Type == keyspace.TypeStream {
		pl.askIf(p, askGroups, true)
		if len(p.groups) > 0 && !pl.unavailable.has(askOldestPending) {
			p.next.add(askOldestPending)
		}
	}
}

func (pl *planner) askIf(p *probe, q question, wanted bool) {
	if wanted && !(p.asked | pl.unavailable).has(q) {
		p.next.add(q)
	}
}

func (pl *planner) countable(t keyspace.Type) bool {
	return lengthCommands[t] != "" && !pl.uncounted[t]
}

func (pl *planner) mayBeOver(k *keyspace.Key, limits *keyspace.Limits) bool {
	if pl.suspectBytes > 0 && k.Bytes >= pl.suspectBytes && !k.Known.Has(keyspace.FieldLength) &&
		(k.Type == keyspace.TypeUnknown || k.Type == keyspace.TypeList) {
		return true
	}
	return !limits.Within(k)
}

// details returns what to learn about a key that may be large: everything if it
// is, and otherwise what will tell.
func (pl *planner) details(p *probe, needs *keyspace.Needs) keyspace.Fields {
	if p.ranked || needs.Limits.Over(&p.key) {
		return needs.Large | keyspace.FieldType | keyspace.FieldLength
	}
	// Taking the length may reset these two, so they cannot wait.
	usage := pl.needs.Large | pl.needs.Every
	return usage&(keyspace.FieldIdle|keyspace.FieldFrequency) | keyspace.FieldType | keyspace.FieldLength
}

// askSize adds the next MEMORY USAGE, if one is due, or else returns the fields
// that must be known first.
func (pl *planner) askSize(p *probe) keyspace.Fields {
	k := &p.key
	switch {
	case pl.unavailable.has(askBytes):
		return 0
	case !p.asked.has(askBytes):
		p.nextSamples = firstSamples
	case p.samples != firstSamples || !pl.estimated(p):
		return 0
	case k.Bytes >= typeFirstBytes && !k.Known.Has(keyspace.FieldType) && !(p.asked | pl.unavailable).has(askType):
		return keyspace.FieldType
	case p.elements() > exactElements && !p.asked.has(askLength) && pl.countable(k.Type):
		return keyspace.FieldLength
	case k.Known.Has(keyspace.FieldLength) && p.elements() > exactElements:
		p.nextSamples = giantSamples
	default:
		p.nextSamples = exactElements
	}
	p.next.add(askBytes)
	return 0
}

// estimated reports whether the key may have elements that its size leaves out.
func (pl *planner) estimated(p *probe) bool {
	if !pl.sampling || p.elements() <= p.samples || !p.key.Known.Has(keyspace.FieldBytes) {
		return false
	}
	switch p.key.Encoding {
	case keyspace.EncodingListpack, keyspace.EncodingListpackEx, keyspace.EncodingZiplist, keyspace.EncodingIntset:
		return false
	}
	return p.key.Type != keyspace.TypeString && p.key.Type != keyspace.TypeModule
}

// elements is the most that MEMORY USAGE could find to visit.
func (p *probe) elements() int64 {
	if p.key.Known.Has(keyspace.FieldLength) {
		return min(p.key.Length, p.mostElements)
	}
	return p.mostElements
}

func (p *probe) reset(db int, name string) {
	*p = probe{name: name, key: keyspace.Key{DB: db}, mostElements: math.MaxInt64}
}

// weight is the expected cost of p.next, in plain commands.
func (p *probe) weight() int {
	weight := 0
	for rest := p.next; rest != 0; rest &= rest - 1 {
		weight++
	}
	if p.next.has(askBytes) && p.samples > 0 {
		// A command costs about as much as five elements, of 64 bytes as a rule.
		elements := p.key.Bytes / 64
		if p.key.Known.Has(keyspace.FieldLength) {
			elements = p.elements()
		}
		weight += int(min(elements, p.nextSamples) / 5)
	}
	return weight
}
