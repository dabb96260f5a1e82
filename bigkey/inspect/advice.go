package inspect

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// packing holds the limits of a type's compact encoding, and the elements that break them.
type packing struct {
	entries, elementBytes int64
	sizeLimit             memmodel.Limit
	// assumed says that the limits are the defaults, for want of the server's own.
	assumed   bool
	oversized int64
	// longest and culprit describe the worst of the oversized.
	longest int64
	culprit string
}

func packingOf(t keyspace.Type, settings *memmodel.Settings) packing {
	var entries memmodel.Limit
	p := packing{}
	switch t {
	case keyspace.TypeHash:
		entries, p.sizeLimit = memmodel.HashEntries, memmodel.HashValue
	case keyspace.TypeSet:
		entries, p.sizeLimit = memmodel.SetEntries, memmodel.SetValue
	case keyspace.TypeZSet:
		entries, p.sizeLimit = memmodel.SortedSetEntries, memmodel.SortedSetValue
	default:
		return packing{elementBytes: math.MaxInt64}
	}
	var stated bool
	p.entries, _ = settings.Value(entries)
	p.elementBytes, stated = settings.Value(p.sizeLimit)
	p.assumed = !stated
	return p
}

// noteOversized counts an element, and reports whether it is the worst so far.
func (p *packing) noteOversized(size int64) bool {
	p.oversized++
	worst := size > p.longest
	p.longest = max(p.longest, size)
	return worst
}

// adviser turns what was found into things to do, the most specific first.
type adviser struct {
	*Inspector
	key    *keyspace.Key
	found  *Result
	advice []Advice
}

func (a *adviser) say(action, format string, args ...any) {
	a.advice = append(a.advice, Advice{Action: action, Text: fmt.Sprintf(format, args...)})
}

// offerTrim adds the runs of `trim` that bring the key within the limits.
func (a *adviser) offerTrim() {
	if a.kind == keyspace.TypeStream || pattern.OwnerOf(a.key.Name, a.kind).Role != pattern.RoleQueue {
		for _, remedy := range rule.Trims(a.key.Name, a.kind, a.key.DB, a.keep()) {
			a.advice = append(a.advice, Advice{Action: "trim", Text: remedy.When, Remedy: &remedy})
		}
	}
}

func (a *adviser) advise() []Advice {
	if keyspace.IsTombstone(a.key.Name) {
		a.say("resume", "This is a hidden key, left by an unfinished deletion or restore: run `redisops delete SERVER --resume`.")
		return a.advice
	}
	if a.found.Reading.Sampled && a.found.Reading.Elements == 0 {
		a.say("none", "No advice can be given without the key's contents.")
		return a.advice
	}
	// A server that samples can miss a huge element that was read here.
	measured := a.key.Known.Has(keyspace.FieldBytes) && !a.key.Estimated
	isBig := a.found.Key.Big || !measured && a.total > a.options.Limits.CollectionBytes
	if frameworks := pattern.OwnerOf(a.key.Name, a.key.Type).AdviceWhenBig(); frameworks == "" {
		a.aboutEncoding()
		a.aboutGroups()
		if isBig {
			a.aboutSize()
		}
	} else if isBig {
		a.say(LeaveToFramework, "%s", frameworks)
	}
	switch {
	case len(a.advice) > 0:
	case a.options.Limits.Within(a.key):
		a.say("none", "Nothing to change: the key is within the bigkey limits.")
	default:
		a.say("none", "Nothing found to change, but the key's size or length is not known.")
	}
	return a.advice
}

// canPack reports whether this server has a compact encoding for such a key.
func (a *adviser) canPack() bool {
	server := a.key.Shard.Server
	switch {
	case a.packing.entries == 0:
		return false
	case a.kind == keyspace.TypeSet:
		return server.AtLeast(7, 2) && a.expiring == 0
	}
	// Of the compact encodings, only Redis's for hashes has room for the TTLs of elements.
	return a.expiring == 0 || a.kind == keyspace.TypeHash && !server.Valkey
}

// The compact encoding is within reach if few elements are too long, or none by much.
const (
	fewOversized = 3
	nearlyPacked = 4
)

func (a *adviser) aboutEncoding() {
	p := a.packing
	unpacked := a.key.Encoding == keyspace.EncodingHashtable || a.key.Encoding == keyspace.EncodingSkiplist
	if !unpacked || !a.canPack() || a.elements > p.entries || a.found.Reading.Sampled {
		return
	}
	limit := fmt.Sprintf("%s (%d bytes)", p.sizeLimit, p.elementBytes)
	if p.assumed {
		limit = fmt.Sprintf("%s (assumed to be %d bytes)", p.sizeLimit, p.elementBytes)
	}
	switch {
	case p.oversized == 0:
		a.say("compact", "The key is now small enough for the compact encoding, also by %s. The server does not convert it "+
			"back by itself: write the key again, or restart, to shrink it.", limit)
	case p.oversized == 1:
		a.say("compact", "%s alone keeps this key out of the compact encoding: %s is over %s. Shorten it or move it to its own key, "+
			"then write this key again.",
			a.elementCalled(p.culprit), keyspace.FormatSize(p.longest), limit)
	case p.oversized <= max(fewOversized, a.elements/10) || p.longest <= nearlyPacked*p.elementBytes:
		a.say("compact", "%s are over %s, and keep this key out of the compact encoding. %s is the longest, at %s. Shorten them or raise "+
			"the setting, then write the key again.",
			keyspace.Elements(p.oversized, a.kind), limit, a.elementCalled(p.culprit), keyspace.FormatSize(p.longest))
	}
}

func (a *adviser) elementCalled(name string) string {
	switch {
	case a.kind == keyspace.TypeHash:
		return "The field " + name
	case a.kind == keyspace.TypeZSet:
		return "The member with score " + name
	case a.kind == keyspace.TypeStream:
		return "The entry " + name
	case a.kind == keyspace.TypeList && !a.found.Reading.Sampled:
		return "The item at index " + name
	}
	return "One element"
}

// stalePending is how old a pending entry must be to suggest a dead consumer.
const stalePending = time.Hour

func (a *adviser) aboutGroups() {
	if a.found.Stream == nil {
		return
	}
	now, many := a.key.Shard.Now, a.options.Limits.Elements
	for _, g := range a.found.Stream.Groups {
		oldest := g.OldestPending
		if oldest != nil && (g.Pending > many || !oldest.Time.IsZero() && now.Sub(oldest.Time) > stalePending) {
			a.say("acknowledge", "The group %s has %s pending, the oldest with ID %s. Trimming does not free them. Let a running consumer take "+
				"them with XAUTOCLAIM, and XACK each one.",
				g.Name, keyspace.Elements(g.Pending, a.kind), oldest.ID)
		}
		if g.Lag != nil && *g.Lag > many {
			a.say("consume", "The group %s has not yet read %s, so those cannot be trimmed. Add consumers, or destroy the "+
				"group if nobody uses it.",
				g.Name, keyspace.Elements(*g.Lag, a.kind))
		}
	}
}

func (a *adviser) aboutSize() {
	limits := &a.options.Limits
	if a.elements > 0 && a.biggest > max(a.total/2, limits.StringBytes) {
		top := a.largest.Sorted()[0]
		a.say("move", "%s holds %s, most of the data that was read: move it to a key of its own, or out of the server.",
			a.elementCalled(top.name), keyspace.FormatSize(top.bytes))
		if a.key.Bytes-top.bytes <= limits.CollectionBytes && !limits.OverLength(a.key) {
			a.aboutCompression()
			return
		}
	}
	switch a.kind {
	case keyspace.TypeString:
		a.aboutString()
		return
	case keyspace.TypeHash, keyspace.TypeSet:
		a.aboutBuckets()
	case keyspace.TypeZSet:
		a.aboutScores()
	case keyspace.TypeList:
		a.say("trim", "If it is a log, cap it with LTRIM after each push: about %s fit the limits. If it is a queue, its "+
			"consumers are behind or gone.", a.fitting())
		a.offerTrim()
	case keyspace.TypeStream:
		a.aboutRetention()
	default:
		a.say("split", "Spread its contents over at least %d keys, to bring each within the limits.", a.buckets())
	}
	a.aboutCompression()
}

// overshoot is how many times over its tighter limit the key is.
func (a *adviser) overshoot() float64 {
	limits := &a.options.Limits
	return max(float64(a.key.Length)/float64(max(limits.Elements, 1)), float64(max(a.key.Bytes, a.total))/float64(max(limits.CollectionBytes, 1)))
}

// keep is the number of elements that fit the limits, with room to spare.
func (a *adviser) keep() int64 { return rule.Fitting(max(a.key.Length, a.elements), a.overshoot()) }

func (a *adviser) fitting() string { return keyspace.Elements(a.keep(), a.kind) }

// bucketsFor is a power of two that leaves a quarter of each bucket free, since
// a hash function does not fill them evenly.
func bucketsFor(overshoot float64) int64 {
	return 1 << bits.Len64(uint64(math.Ceil(max(overshoot/0.75, 2)))-1)
}

func (a *adviser) buckets() int64 { return bucketsFor(a.overshoot()) }

func (a *adviser) aboutBuckets() {
	n := a.buckets()
	compact := ""
	if a.canPack() && a.packing.oversized == 0 && a.key.Length/n > a.packing.entries {
		compact = fmt.Sprintf(" With %s buckets, each would also keep the compact encoding, which takes far less memory.",
			humanize.Comma(bucketsFor(float64(a.key.Length)/float64(a.packing.entries))))
	}
	a.say("split", "Split it into %s buckets of about %s, named KEY:N, where N is a checksum of the element's name modulo %d.%s",
		humanize.Comma(n), keyspace.Elements(max(1, a.key.Length/n), a.kind), n, compact)
}

func (a *adviser) aboutScores() {
	scores, now := a.found.Scores, a.key.Shard.Now
	if scores != nil && scores.Unit != "" && (now.IsZero() || scores.Earliest.Before(now)) {
		a.say("trim", "Its scores are times, going back to %s. Remove old members with ZREMRANGEBYSCORE on every write, or keep "+
			"one key per day with a TTL. To remove them now, give `trim` --older-than instead of --keep and --end.",
			wording.Moment(scores.Earliest, now))
		a.offerTrim()
		return
	}
	a.say("trim", "If only the top matters, cap it with ZREMRANGEBYRANK after each write: about %s fit the limits.", a.fitting())
	a.offerTrim()
	a.aboutBuckets()
}

func (a *adviser) aboutRetention() {
	oldest, since := a.found.Stream.Oldest, ""
	limits := &a.options.Limits
	fewEntries := !limits.OverLength(a.key) && a.total <= limits.CollectionBytes/2 && !a.found.Reading.Sampled
	if oldest == nil || fewEntries && len(a.stream.groups) > 0 {
		a.say("clean", "Its memory is in its groups, not its entries: acknowledge what is pending, and remove unused consumers "+
			"with XGROUP DELCONSUMER.")
		return
	}
	if !oldest.Time.IsZero() {
		since = "Its oldest entry is from " + wording.Moment(oldest.Time, a.key.Shard.Now) + ". "
	}
	// Groups that were not read may exist too.
	caution := ""
	if groups := a.found.Stream.GroupCount; groups == nil || *groups > 0 {
		caution = " XADD also trims entries that nobody has read, so keep enough for the slowest group."
	}
	a.say("trim", "%sCap it with XADD MAXLEN ~ (about %s fit the limits), or by age with MINID ~.%s", since, a.fitting(), caution)
	a.offerTrim()
}

// worthwhileShare is the most that compression may leave and still be advised.
const worthwhileShare = 0.7

// aboutCompression speaks only if the elements that gzip would shrink are most of the key.
func (a *adviser) aboutCompression() {
	if share := a.found.Compressed; share != nil && *share <= worthwhileShare && 2*a.squeeze.offered > float64(a.total) {
		a.say("compress", "Compress the longer values in the application: gzip would leave about %.0f%% of their size.", math.Ceil(100**share))
	}
}

func (a *adviser) aboutString() {
	holds, size := a.found.Content.Holds, a.key.Length
	if holds == holdsHyperLogLog {
		a.say("none", "Nothing to change: a HyperLogLog takes 12 KiB at most, however much it counts.")
		return
	}
	if share := a.found.Compressed; share != nil && *share <= worthwhileShare && !isDense(holds) {
		size = int64(float64(size) * *share)
		unless := ""
		if holds == "binary" {
			unless = ", unless it is a bitmap that the server must read"
		}
		a.say("compress", "Compress it in the application%s: gzip would leave about %s of %s.", unless, keyspace.FormatSize(size),
			keyspace.FormatSize(a.key.Length))
	}
	if holds == holdsJava {
		a.say("reformat", "Java serialisation repeats class descriptions in every value: JSON or Protocol Buffers would be smaller.")
	}
	limit := max(a.options.Limits.StringBytes, 1)
	switch {
	case size <= limit:
	case holds == holdsJSON:
		a.say("split", "If readers need only parts of the document, store those as the fields of a hash or as keys of their own.")
	default:
		a.say("split", "Cut it into %s parts of at most %s, or keep it in object storage and only its address here.",
			humanize.Comma((size+limit-1)/limit), keyspace.FormatSize(limit))
	}
}
