package audit

import (
	"cmp"
	"fmt"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// Data is what an [Observer] learned from the keys.
type Data struct {
	// failure is why no key could be read.
	failure string
	partial bool
	// scale is what a count in a sample is multiplied by to stand for all keys.
	scale float64
	// largestDump is nil unless all sources are whole dumps, which dumps counts.
	largestDump *keyspace.Shard
	dumps       int

	// byNode holds what must be judged with a node's own settings. A replica's
	// keys are under its primary, and those of dumps under nil.
	byNode map[*serverinfo.Node]*totals

	// expiring counts the keys with a TTL, and expired those that are past it.
	expiring int64
	expired  tally
	expiries calendar
	// timeless says that a dump does not record when it was saved.
	timeless bool
	// counted says that the source has access counters.
	counted bool
	hot     tally

	frameworkQueues bool
	// longQueues and longStreams are by framework; the application's own are under "".
	longQueues, longStreams map[string]*ownedKeys
	stalePending            tally
	// agelessPending counts the streams with pending entries whose IDs are not times.
	agelessPending int64

	lookedAgain                   bool
	pendingUnread, countersUnread unread
}

// UnreadData stands for keys that a server would not let be read.
func UnreadData(why error) *Data { return &Data{failure: why.Error()} }

func (d *Data) sampled() bool { return d.scale > 1 }

// unread counts keys for which a rule lacks a field.
type unread struct{ unanswered, beyondBound int64 }

// totals describe the keys of one node.
type totals struct {
	keys, bytes, expiringBytes int64
	// missing holds the fields that some key lacked.
	missing                           keyspace.Fields
	locks, queues, slowToFree, packed evictables
}

// evictables are keys of one kind, as each kind of policy sees them.
type evictables struct{ all, expiring tally }

func (e *evictables) add(k *keyspace.Key) {
	e.all.add(k)
	if k.Expires {
		e.expiring.add(k)
	}
}

// under returns those that the node's policy can evict.
func (e *evictables) under(v *view) *tally {
	if v.evictsAnyKey() {
		return &e.all
	}
	return &e.expiring
}

func (d *Data) observeFrequency(k *keyspace.Key) {
	if k.Frequency >= hotCounter {
		d.hot.addWeighing(k, int64(k.Frequency))
	}
}

// firstStreams is when streams came to Redis. An earlier ID is one that the
// application chose, and not a time.
var firstStreams = time.Date(2017, time.January, 1, 0, 0, 0, 0, time.UTC)

func (d *Data) observePending(k *keyspace.Key) {
	added := time.UnixMilli(k.Stream.OldestPending)
	switch {
	case k.Shard.Now.IsZero():
		d.timeless = true
	case k.Stream.Pending == 0:
	case added.Before(firstStreams):
		d.agelessPending++
	case k.Shard.Now.Sub(added) >= stalePending:
		d.stalePending.addWeighing(k, int64(k.Shard.Now.Sub(added).Seconds()))
	}
}

func (d *Data) observeLongSequence(k *keyspace.Key, owner pattern.Owner) {
	var byFramework map[string]*ownedKeys
	switch {
	case k.Type == keyspace.TypeStream && k.Length >= longStream:
		byFramework = d.longStreams
	case k.Type == keyspace.TypeList && owner.Jobs() == pattern.WaitingJobs:
		byFramework = d.longQueues
	default:
		return
	}
	keys := cmp.Or(byFramework[owner.Framework], new(ownedKeys))
	byFramework[owner.Framework] = keys
	keys.add(k)
	keys.bytes += k.Bytes
	if k.Length > keys.longest.Length {
		keys.longest, keys.owner = k.Clone(), owner
	}
}

// counted says how many keys a tally has, and whether those are only of a sample.
func (v *view) counted(keys *tally) string {
	if v.Data.sampled() {
		return wording.Plural(keys.count, "key") + " in the sample"
	}
	return wording.Plural(keys.count, "key")
}

func (v *view) hasData() bool { return v.Data != nil && v.Data.failure == "" }

// data returns what was learned from the keys, and records the lack if they were
// not read, or if some are without the fields that a rule needs.
func (v *view) data(fields keyspace.Fields) *Data {
	switch {
	case v.Data == nil && v.node.Origin == serverinfo.OriginLive:
		v.needsFlag("needs the keys", "--scan")
		return new(Data)
	case v.Data == nil:
		v.needs("needs the keys: give a dump too")
		return new(Data)
	case v.Data.failure != "":
		v.withheld("the keys could not be read: " + v.Data.failure)
		return new(Data)
	}
	v.readData = true
	for _, t := range v.Data.byNode {
		if t.missing&fields != 0 && v.skipped == nil {
			// The rule is listed as skipped, but keeps its findings on the keys that were read.
			v.skipped = append(v.skipped, withheld("the type, length or TTL of some keys could not be read: "+
				"the notes name the missing permissions"))
		}
	}
	return v.Data
}

// totals describe the keys that the node holds; nil if none were seen.
func (v *view) totals() *totals {
	holder := v
	if v.node == v.Conf {
		holder = v.of(v.confOwner())
	}
	return cmp.Or(v.Data.byNode[cmp.Or(holder.primary(), holder).node], v.Data.byNode[nil])
}

// ownTotals is totals for a rule that cannot do without them.
func (v *view) ownTotals(fields keyspace.Fields) *totals {
	v.data(fields)
	if !v.hasData() {
		return new(totals)
	}
	return cmp.Or(v.totals(), new(totals))
}

// sizedTotals are those that tell how the node's bytes are made up; nil if none do.
func (v *view) sizedTotals() *totals {
	if !v.hasData() || v.Data.partial {
		return nil
	}
	t := v.totals()
	if t == nil || t.bytes == 0 || t.missing&(keyspace.FieldBytes|keyspace.FieldExpiry) != 0 {
		return nil
	}
	return t
}

// needsNone records that a rule is incomplete if any keys were left unread.
func (v *view) needsNone(left unread, what, grant string) {
	switch {
	case left.unanswered > 0 && !v.Data.lookedAgain:
		v.needs(fmt.Sprintf("only `redisops audit --scan` asks a server for %s", what))
	case left.unanswered > 0:
		v.withheld(fmt.Sprintf("the server did not give %s: grant %s", what, grant))
	case left.beyondBound > 0:
		v.needs(fmt.Sprintf("there are too many keys to ask a live server for %s, so it was not asked about %s: audit a dump", what,
			wording.Plural(left.beyondBound, "key")))
	}
}
