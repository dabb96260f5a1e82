package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
	"redisops/internal/topn"
	"redisops/internal/wording"
)

const mostExamples = 3

// Data is what an [Observer] learned from the keys.
type Data struct {
	// failure is why no key could be read.
	failure string
	partial bool
	// scale leads from a sample to the whole.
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
	// timeless says that a source did not tell its time.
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

// tally counts keys, and keeps the names of the few that weigh most.
type tally struct {
	count int64
	top   *topn.List[example]
}

type example struct {
	name string
	// Of keys that weigh the same, the one with the lower number was met first.
	weight, number int64
}

func compareExamples(a, b *example) int {
	return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(b.number, a.number))
}

// add weighs a collection by its length, if that is known.
func (t *tally) add(k *keyspace.Key) {
	var weight int64
	if k.Type != keyspace.TypeString && k.Known.Has(keyspace.FieldLength) {
		weight = k.Length
	}
	t.addWeighing(k, weight)
}

func (t *tally) addWeighing(k *keyspace.Key, weight int64) {
	t.count++
	if last := t.list().Last(); last == nil || weight > last.weight {
		t.top.Add(example{name: string(k.Name), weight: weight, number: t.count})
	}
}

func (t *tally) list() *topn.List[example] {
	if t.top == nil {
		t.top = topn.New(mostExamples, compareExamples)
	}
	return t.top
}

// describe gives a text for each example, the heaviest first.
func (t *tally) describe(text func(example) string) []string {
	texts := []string{}
	for _, e := range t.list().Sorted() {
		texts = append(texts, text(e))
	}
	return texts
}

func (t *tally) examples() []string {
	return t.describe(func(e example) string { return spell(e.name) })
}

func (t *tally) lengths(one, many string) []string {
	return t.describe(func(e example) string { return wording.Counted(e.weight, one, many) })
}

// heaviest is for a tally that is not empty.
func (t *tally) heaviest() int64 { return t.top.Sorted()[0].weight }

// first is the heaviest key as an argument for redis-cli.
func (t *tally) first() string { return word(t.top.Sorted()[0].name) }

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

// ownedKeys are keys of one framework. Owner is that of the longest.
type ownedKeys struct {
	tally
	bytes   int64
	longest keyspace.Key
	owner   pattern.Owner
}

// plainName matches the names that stay readable, and stay text, at the start of a sentence in any format.
var plainName = regexp.MustCompile(`^[\w{][\w{}:./#-]{0,79}$`)

// sentence gives the size of the longest, as in "events:orders has 700,000 entries (98 MiB).". Key is
// the name that the text begins with. It is empty where a kind of key, such as "A stream", stands for the name.
func (o *ownedKeys) sentence(kind, one, many string) (key, text string) {
	if plainName.Match(o.longest.Name) {
		key = string(o.longest.Name)
	}
	text = cmp.Or(key, kind) + " has " + wording.Counted(o.longest.Length, one, many)
	if o.longest.Known.Has(keyspace.FieldBytes) {
		text += " (" + keyspace.FormatSize(o.longest.Bytes) + ")"
	}
	return key, text + "."
}

// inItsDatabase gives commands on the longest.
func (o *ownedKeys) inItsDatabase(command string) []string {
	if o.longest.DB == 0 {
		return []string{command}
	}
	return []string{fmt.Sprint("SELECT ", o.longest.DB), command}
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

const needsData = "needs the keys: add --scan, or give a dump too"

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
	case v.Data == nil:
		v.needs(needsData)
		return new(Data)
	case v.Data.failure != "":
		v.withheld("the keys could not be read: " + v.Data.failure)
		return new(Data)
	}
	v.readData = true
	for _, t := range v.Data.byNode {
		if t.missing&fields != 0 && v.skipped == nil {
			// What the other keys show still counts, so this is no lack.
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
	if v.data(fields); !v.hasData() {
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
