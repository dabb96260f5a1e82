package live

import (
	"math"
	"strings"
	"unsafe"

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
	// For a list or a stream SAMPLES counts nodes, which are quicker to visit, and
	// take a few KB each unless the server is set up oddly. A size under
	// exactNodes * leastNodeBytes was therefore weighed whole.
	exactNodes     = 100_000
	leastNodeBytes = 1 << 10
	// typeFirstBytes is the size from which a key's type and length are worth
	// asking before it is weighed again, to know what that will cost.
	typeFirstBytes = 16 << 10
	// compressedListBytes is the least that a compressed list of a few thousand elements takes.
	compressedListBytes = 256
)

// pendingKey is a key that is being measured.
type pendingKey struct {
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
	groups     []pendingGroup
	sawPending bool
	// passed says that the filter keeps the key, ranked that it is among the largest.
	passed, ranked bool
	// impossibleSize says that the server's answer on the size was not believed.
	impossibleSize bool
	// lengthLeftOut says that the length was wanted, but not worth a use of the key.
	lengthLeftOut bool
}

// chooser decides what to ask about a key next, from what is known of it so far.
type chooser struct {
	needs keyspace.Needs
	// filter holds the tests that need more than a name, and filterNeeds what they need.
	filter      keyspace.Filter
	filterNeeds keyspace.Needs
	// sampling says that the server estimates sizes.
	sampling bool
	// fewLengths says that asking for a length would change what the server evicts, or take memory that it lacks.
	fewLengths bool
	// suspectBytes, if set, is a size from which a key may be over the limits
	// although its size seems to rule that out.
	suspectBytes int64
	// unavailable holds the questions that the server does not answer, and
	// uncounted the types whose length it does not tell.
	unavailable questions
	uncounted   [keyspace.TypeCount]bool
}

func newChooser(server conn.Identity, needs keyspace.Needs) chooser {
	ch := chooser{needs: needs, sampling: !server.Product.AtLeast(8, 6)}
	if !server.Product.AtLeast(7, 0) {
		ch.unavailable.add(askExpireTime)
	}
	return ch
}

// chooserFor fits a scan's needs to what the server can tell without harm.
func chooserFor(connection *conn.Conn, sink *keyspace.Sink, state *serverState) chooser {
	ch := newChooser(connection.Server, sink.Needs)
	ch.filter = *sink.Filter
	ch.filter.DB, ch.filter.Match, ch.filter.Name = nil, nil, nil
	ch.filterNeeds = ch.filter.Needs()
	if state.compressesLists {
		ch.suspectBytes = compressedListBytes
	}
	room := conn.RoomOf(state.info)
	if room.EvictsByUse() {
		ch.needs.Every |= ch.needs.IfEvicting
	}
	if strings.HasSuffix(room.Policy, "lfu") {
		ch.unavailable.add(askIdle)
	} else if room.Policy != "" {
		ch.unavailable.add(askFrequency)
	}
	ch.spareDetails(connection)
	ch.fewLengths = room.EvictsByUse() && !connection.NoTouch && !state.isReplica() || connection.LacksRoomForLengths()
	if ch.fewLengths && ch.needs.Every.Has(keyspace.FieldLength) {
		ch.needs = ch.needs.Union(keyspace.Needs{Large: keyspace.FieldLength, Limits: keyspace.DefaultLimits()})
	}
	return ch
}

// spareDetails drops the questions that only add detail, where the server has no room for their first use.
func (ch *chooser) spareDetails(connection *conn.Conn) {
	optional := (ch.needs.Every | ch.needs.Large) &^ ch.filterNeeds.Every
	spare := func(q question, field keyspace.Fields, command string) {
		if optional.Has(field) && !ch.unavailable.has(q) && connection.Spares(command) {
			ch.unavailable.add(q)
		}
	}
	spare(askEncoding, keyspace.FieldEncoding, "object|encoding")
	spare(askIdle, keyspace.FieldIdle, "object|idletime")
	spare(askFrequency, keyspace.FieldFrequency, "object|freq")
	if connection.LacksRoomFor("pexpiretime") && !connection.LacksRoomFor("pttl") {
		ch.unavailable.add(askExpireTime)
	}
}

// choose sets p.next, which is empty when the key is finished. The filter's
// fields come first, so that nothing else is asked about a key that it drops.
func (ch *chooser) choose(p *pendingKey) {
	p.next = 0
	if p.err != nil {
		return
	}
	if !p.passed {
		ch.ask(p, &ch.filterNeeds)
		if p.next != 0 || !ch.filter.Keeps(&p.key) {
			return
		}
		p.passed = true
	}
	ch.ask(p, &ch.needs)
	if p.next == 0 {
		p.key.Estimated = ch.estimated(p)
	}
}

// ask adds the questions that needs leaves open and that can be put now.
func (ch *chooser) ask(p *pendingKey, needs *keyspace.Needs) {
	k := &p.key
	want := needs.Every
	if needs.Further != nil {
		want |= needs.Further(p.name, k)
	}
	if needs.Large != 0 {
		want |= keyspace.FieldBytes
		sizeSettled := p.asked.has(askBytes) || ch.unavailable.has(askBytes)
		if p.ranked || sizeSettled && ch.mayBeOver(k, &needs.Limits) {
			want |= ch.details(p, needs)
		}
	}
	if want.Has(keyspace.FieldBytes) {
		want |= ch.askSize(p)
	}
	missing := want &^ k.Known
	if ch.fewLengths && missing.Has(keyspace.FieldLength) && k.Known.Has(keyspace.FieldType) && !ch.worthTouching(p, needs) {
		missing &^= keyspace.FieldLength | keyspace.FieldStream
		p.lengthLeftOut = true
	}
	if missing&^keyspace.FieldBytes == 0 {
		return
	}
	ch.askIf(p, askType, !k.Known.Has(keyspace.FieldType) && missing&(keyspace.FieldType|keyspace.FieldLength|keyspace.FieldStream) != 0)
	ch.askIf(p, askEncoding, missing.Has(keyspace.FieldEncoding))
	ch.askIf(p, askExpireTime, missing.Has(keyspace.FieldExpiry))
	ch.askIf(p, askTTL, missing.Has(keyspace.FieldExpiry) && ch.unavailable.has(askExpireTime))
	ch.askIf(p, askIdle, missing.Has(keyspace.FieldIdle))
	ch.askIf(p, askFrequency, missing.Has(keyspace.FieldFrequency))
	ch.askIf(p, askLength, missing.Has(keyspace.FieldLength) && ch.countable(k.Type))
	if missing.Has(keyspace.FieldStream) && k.Type == keyspace.TypeStream {
		ch.askIf(p, askGroups, true)
		if len(p.groups) > 0 && !ch.unavailable.has(askOldestPending) {
			p.next.add(askOldestPending)
		}
	}
}

func (ch *chooser) askIf(p *pendingKey, q question, wanted bool) {
	if wanted && !(p.asked | ch.unavailable).has(q) {
		p.next.add(q)
	}
}

func (ch *chooser) countable(t keyspace.Type) bool {
	return t.LengthCommand() != "" && !ch.uncounted[t]
}

// worthTouching reports whether a result rests on the key's length, as opposed to
// only showing it. The size must have had its say first.
func (ch *chooser) worthTouching(p *pendingKey, needs *keyspace.Needs) bool {
	k := &p.key
	if needs.Large == 0 || p.next.has(askBytes) || !ch.mayBeOver(k, &needs.Limits) {
		return false
	}
	return !needs.Limits.Over(k) || needs.CountLarge && k.Type != keyspace.TypeString
}

func (ch *chooser) mayBeOver(k *keyspace.Key, limits *keyspace.Limits) bool {
	if ch.suspectBytes > 0 && k.Bytes >= ch.suspectBytes && !k.Known.Has(keyspace.FieldLength) &&
		(k.Type == keyspace.TypeUnknown || k.Type == keyspace.TypeList) {
		return true
	}
	return !limits.Within(k)
}

// details returns what to learn about a key that may be large: everything if it
// is, and otherwise what will tell.
func (ch *chooser) details(p *pendingKey, needs *keyspace.Needs) keyspace.Fields {
	if p.ranked || needs.Limits.Over(&p.key) {
		return needs.Large | keyspace.FieldType | keyspace.FieldLength
	}
	// Taking the length may reset these two, so they cannot wait.
	usage := ch.needs.Large | ch.needs.Every
	return usage&(keyspace.FieldIdle|keyspace.FieldFrequency) | keyspace.FieldType | keyspace.FieldLength
}

// askSize adds the next MEMORY USAGE, if one is due, or else returns the fields
// that must be known first.
func (ch *chooser) askSize(p *pendingKey) keyspace.Fields {
	k := &p.key
	switch {
	case ch.unavailable.has(askBytes), p.impossibleSize:
		return 0
	case !p.asked.has(askBytes):
		p.nextSamples = firstSamples
	case p.samples != firstSamples || !ch.estimated(p):
		return 0
	case k.Bytes >= typeFirstBytes && !k.Known.Has(keyspace.FieldType) && !(p.asked | ch.unavailable).has(askType):
		return keyspace.FieldType
	case p.isInNodes():
		p.nextSamples = exactNodes
	case p.elements() > exactElements && !p.asked.has(askLength) && ch.countable(k.Type) && !ch.fewLengths:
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
func (ch *chooser) estimated(p *pendingKey) bool {
	if !ch.sampling || p.elements() <= p.samples || !p.key.Known.Has(keyspace.FieldBytes) {
		return false
	}
	if p.samples == exactNodes {
		return p.key.Bytes/leastNodeBytes > exactNodes
	}
	switch p.key.Encoding {
	case keyspace.EncodingListpack, keyspace.EncodingListpackEx, keyspace.EncodingZiplist, keyspace.EncodingIntset:
		return false
	}
	return p.key.Type != keyspace.TypeString && p.key.Type != keyspace.TypeModule
}

// elements is the most that MEMORY USAGE could find to visit.
func (p *pendingKey) elements() int64 {
	if p.key.Known.Has(keyspace.FieldLength) {
		return min(p.key.Length, p.mostElements)
	}
	return p.mostElements
}

func (p *pendingKey) isInNodes() bool {
	return p.key.Type == keyspace.TypeList || p.key.Type == keyspace.TypeStream
}

func (p *pendingKey) dropSize() {
	p.impossibleSize, p.key.Bytes = true, 0
	p.key.Known &^= keyspace.FieldBytes
}

func (p *pendingKey) reset(db int, name string) {
	// The record only lends its name out, so it can share the string's bytes.
	view := unsafe.Slice(unsafe.StringData(name), len(name)) //nolint:gosec // see above
	*p = pendingKey{name: name, key: keyspace.Key{Name: view, DB: db}, mostElements: math.MaxInt64}
}

// weight is the expected cost of p.next, in plain commands.
func (p *pendingKey) weight() int {
	weight := 0
	for rest := p.next; rest != 0; rest &= rest - 1 {
		weight++
	}
	if p.next.has(askBytes) && p.samples > 0 {
		// A command costs about as much as five elements, of 64 bytes as a rule.
		elements := p.key.Bytes / 64
		if p.isInNodes() {
			elements = p.key.Bytes / leastNodeBytes / 4
		} else if p.key.Known.Has(keyspace.FieldLength) {
			elements = p.elements()
		}
		weight += int(min(elements, p.nextSamples) / 5)
	}
	return weight
}
