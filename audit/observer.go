package audit

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
)

// Thresholds of the rules that need data.
const (
	longCollection = keyspace.SlowToFreeElements
	longStream     = 100_000
	stalePending   = time.Hour
	expiresSoon    = 10 * time.Minute
	// hotCounter takes about 1,700 reads under the default lfu-log-factor.
	hotCounter = 24
)

// Bounds on the keys of each kind that are kept for a second look.
const (
	mostHeldKeys      = 50_000
	mostHeldNameBytes = 8 << 20
)

// Observer sums up the keys for the rules that need data. It is a
// [pattern.Analysis], and its memory does not grow with the keyspace.
type Observer struct {
	nodes  []*serverinfo.Node
	shards []*shardState
	data   Data
	// streams and expiring hold keys that a live scan told too little about.
	streams, expiring heldKeys
}

// shardState is what the observer keeps for each source.
type shardState struct {
	totals *totals
	// now is in Unix milliseconds; 0 if the source does not tell.
	now int64
	// lfu says that the source is a live server that counts accesses.
	lfu bool
}

// NewObserver returns an observer for the keys of the given nodes. Keys from a
// source that is none of them, such as a dump, are judged with each node's settings.
func NewObserver(nodes []*serverinfo.Node) *Observer {
	return &Observer{nodes: nodes, data: Data{
		byNode: map[*serverinfo.Node]*totals{}, longQueues: map[string]*ownedKeys{}, longStreams: map[string]*ownedKeys{},
	}}
}

// Needs implements [pattern.Analysis].
func (o *Observer) Needs() keyspace.Needs {
	return keyspace.Needs{
		Every:      keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldExpiry,
		Large:      keyspace.FieldLength | keyspace.FieldStream,
		Limits:     keyspace.Limits{StringBytes: math.MaxInt64, Elements: longCollection - 1, CollectionBytes: math.MaxInt64},
		CountLarge: true,
	}
}

// ObserveName implements [pattern.Analysis].
func (o *Observer) ObserveName(k *keyspace.Key, name *pattern.Name) {
	shard, owner := o.shardOf(k.Shard), name.OwnerAs(k.Type)
	t := shard.totals
	t.keys++
	t.missing |= ^k.Known & (keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldExpiry)
	if k.Known.Has(keyspace.FieldBytes) {
		t.bytes += k.Bytes
		if k.Expires {
			t.expiringBytes += k.Bytes
		}
	}
	if owner.Role == pattern.RoleLock {
		t.locks.add(k)
	} else if k.Expires {
		o.observeExpiry(k, shard)
	}
	if k.Type != keyspace.TypeString && k.Known.Has(keyspace.FieldType) {
		o.observeCollection(k, owner, t)
	}
}

func (o *Observer) observeExpiry(k *keyspace.Key, shard *shardState) {
	if shard.now == 0 {
		o.data.timeless = true
		return
	}
	o.data.expiring++
	left := k.ExpiresAt - shard.now
	if left < 0 {
		o.data.expired.add(k)
		return
	}
	o.data.expiries.add(k, left)
	o.data.counted = o.data.counted || shard.lfu || k.Known.Has(keyspace.FieldFrequency)
	switch {
	case left > expiresSoon.Milliseconds():
	case k.Known.Has(keyspace.FieldFrequency):
		o.data.observeFrequency(k)
	case shard.lfu:
		o.expiring.hold(k)
	}
}

func (o *Observer) observeCollection(k *keyspace.Key, owner pattern.Owner, t *totals) {
	sequence := k.Type == keyspace.TypeList || k.Type == keyspace.TypeStream
	switch {
	case owner.Role == pattern.RoleQueue || owner.HoldsJobs():
		t.queues.add(k)
		o.data.frameworkQueues = o.data.frameworkQueues || owner.Framework != ""
	case sequence && owner.Role == "":
		t.queues.all.add(k) // with a TTL and no telling name, it is more likely a cached list
	}

	switch {
	case k.Type == keyspace.TypeModule:
	case !k.Known.Has(keyspace.FieldLength):
		if k.Bytes > mb {
			t.missing |= keyspace.FieldLength
		}
	case k.Length >= longCollection && sequence:
		t.packed.add(k)
		o.data.observeLongSequence(k, owner)
	case k.Length >= longCollection:
		t.slowToFree.add(k)
	}

	if k.Known.Has(keyspace.FieldStream) {
		o.data.observePending(k)
	} else if k.Type == keyspace.TypeStream {
		o.streams.hold(k)
	}
}

func (o *Observer) shardOf(shard *keyspace.Shard) *shardState {
	if shard.Index < len(o.shards) && o.shards[shard.Index] != nil {
		return o.shards[shard.Index]
	}
	state := new(shardState)
	if !shard.Now.IsZero() {
		state.now = shard.Now.UnixMilli()
	}
	var holder *serverinfo.Node
	if i := slices.IndexFunc(o.nodes, func(node *serverinfo.Node) bool { return node.Name == shard.Name }); i >= 0 {
		v := newDeployment(Input{Nodes: o.nodes}).of(o.nodes[i])
		holder, state.lfu = cmp.Or(v.primary(), v).node, strings.HasSuffix(v.policy(), "-lfu")
	}
	if o.data.byNode[holder] == nil {
		o.data.byNode[holder] = new(totals)
	}
	state.totals = o.data.byNode[holder]
	o.shards = append(o.shards, make([]*shardState, max(0, shard.Index+1-len(o.shards)))...)
	o.shards[shard.Index] = state
	return state
}

// heldKeys are copies of keys, up to a bound.
type heldKeys struct {
	keys      []keyspace.Key
	nameBytes int
	// overflow counts those that did not fit.
	overflow int64
}

func (h *heldKeys) hold(k *keyspace.Key) {
	if len(h.keys) == mostHeldKeys || h.nameBytes+len(k.Name) > mostHeldNameBytes {
		h.overflow++
		return
	}
	h.keys, h.nameBytes = append(h.keys, k.Clone()), h.nameBytes+len(k.Name)
}

// LookAgain lets ask fill in a field that is too dear to fetch for every key, for
// the few keys where it matters: the pending entries of streams, and the access
// counters of keys about to expire. Ask removes the keys that are gone. Without
// this call, after the walk, the rules that need those fields are skipped.
func (o *Observer) LookAgain(ask func(keys []keyspace.Key, field keyspace.Fields) []keyspace.Key) {
	o.streams.keys = ask(o.streams.keys, keyspace.FieldStream)
	o.expiring.keys = ask(o.expiring.keys, keyspace.FieldFrequency)
	o.data.lookedAgain = true
}

// Data ends the observation. Narrowed says that a filter left out some keys.
func (o *Observer) Data(summary *keyspace.Summary, narrowed bool) *Data {
	d := &o.data
	d.scale, d.partial = summary.Scale(), narrowed || !summary.Complete()
	d.largestDump, d.dumps = keyspace.LargestFit(summary.Shards), len(summary.Shards)
	d.pendingUnread = o.streams.settle(keyspace.FieldStream, d.observePending)
	d.countersUnread = o.expiring.settle(keyspace.FieldFrequency, d.observeFrequency)
	return d
}

// settle passes on the keys that have the field by now, and counts the others.
func (h *heldKeys) settle(field keyspace.Fields, observe func(*keyspace.Key)) unread {
	left := unread{beyondBound: h.overflow}
	for i := range h.keys {
		if h.keys[i].Known.Has(field) {
			observe(&h.keys[i])
		} else {
			left.unanswered++
		}
	}
	return left
}
