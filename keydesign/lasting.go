package keydesign

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func lastingChecks() []check {
	lacks := lacksAnyOf(keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldExpiry)
	return []check{{
		id: staleIndexes, Rule: rule.Rule{
			ID: "index-outlives-entries", Group: groupDesign, Severity: rule.Medium, Detail: rule.AmongAllKeys, HoldsMemory: true,
			Title:   "A framework's indexes keep expired entries",
			Trigger: "Indexes without a TTL, such as Laravel's cache tags, take" + holdMuch,
			Why:     "The entries expire, but their names stay in the index.",
			Fix:     "Run the framework's own clean-up, and turn on its setting that does this regularly.",
		},
		lacks: lacks, find: (*judge).findStaleIndexes,
	}, {
		id: lastingPattern, Rule: rule.Rule{
			ID: "pattern-without-ttl", Group: groupDesign, Severity: rule.Low, Detail: rule.AmongAllKeys, HoldsMemory: true,
			Title:   "Much of the memory never expires",
			Trigger: "10 or more keys of one pattern have no TTL, and take" + holdMuch,
			Why:     "Memory grows for as long as the application writes new keys.",
			Fix: "If the keys are needed only for a while, write them with a TTL. " +
				"If they must stay, add memory or shards, and declare the pattern with `require_ttl = false`.",
		},
		lacks: lacks, find: (*judge).findLastingPatterns,
	}}
}

// lastingKeys are the keys of a family that have no TTL.
type lastingKeys struct {
	sample
	// databases are the lowest few that hold any.
	databases []int
}

const mostDatabases = 16

func (l *lastingKeys) add(k *keyspace.Key) {
	l.sample.add(k, 0)
	l.addDatabase(k.DB)
}

func (l *lastingKeys) addDatabase(db int) {
	if i, found := slices.BinarySearch(l.databases, db); !found && i < mostDatabases {
		l.databases = slices.Insert(l.databases[:min(len(l.databases), mostDatabases-1)], i, db)
	}
}

func (l *lastingKeys) absorb(other *lastingKeys) {
	l.sample.absorb(&other.sample)
	for _, db := range other.databases {
		l.addDatabase(db)
	}
}

func (j *judge) findStaleIndexes() {
	if !j.comparesSizes(staleIndexes) {
		return
	}
	var indexes byFramework
	for i := range j.rows {
		row := &j.rows[i]
		if keys := &j.families.Of(row).lasting; keys.count > 0 && j.ownerOf(keys.worst()).Indexes() {
			indexes.add(j.ownerOf(keys.worst()), row, keys.bytes).count += keys.count
		}
	}
	for _, held := range indexes {
		if j.isMuch(held.bytes) {
			f := j.addHeld(staleIndexes, held, fmt.Sprintf("%s has %s (%s) with no TTL, where the names of expired entries pile up",
				held.owner.Framework, wording.Counted(held.count, "index", "indexes"), keyspace.FormatSize(held.bytes)))
			f.Fix = held.owner.Advice()
		}
	}
}

func (j *judge) findLastingPatterns() {
	const leastKeys = 10 // fewer are bigkeys
	if !j.comparesSizes(lastingPattern) {
		return
	}
	for i := range j.rows {
		row := &j.rows[i]
		keys, ttl := &j.families.Of(row).lasting, j.contract(row.Declared).RequireTTL
		if keys.count < leastKeys || !j.isMuch(keys.bytes) || j.explained[row] || row.Pattern == nil || ttl != nil {
			continue
		}
		f := j.addHolding(lastingPattern, row, &keys.sample, keys.haveNoTTL("key")+", so they stay until someone deletes them")
		f.Fix = cmp.Or(j.ownerOf(keys.worst()).Advice(), f.Fix)
		j.offerTTL(f, row, "Only if these keys can be rebuilt, or are not needed for long, give them a TTL")
	}
}

func (s *sample) haveNoTTL(noun string) string {
	if s.bytes == 0 {
		return wording.Counted(s.count, noun+" has", noun+"s have") + " no TTL"
	}
	size := " (" + keyspace.FormatSize(s.bytes) + ")"
	return wording.Counted(s.count, noun+size+" has", noun+"s"+size+" have") + " no TTL"
}

// offerTTL adds the commands that give a TTL to a row's keys, unless a framework
// manages any. The TTL is a day, or as long as the longest that others in the row have.
func (j *judge) offerTTL(f *rule.Finding, row *pattern.Row, when string, flags ...string) {
	const day, mostDays = 24 * time.Hour, 365
	family := j.families.Of(row)
	isManaged := func(e example) bool { return j.ownerOf(&e).Managed() }
	if row.Pattern == nil || f.Pattern != row.Text || j.trusted(row.Owner).Managed() || slices.ContainsFunc(family.lasting.examples.Items(), isManaged) {
		return
	}
	days := min(1+(family.longestTTL-1)/day.Milliseconds(), mostDays)
	for _, db := range family.lasting.databases {
		remedy := rule.Expire(when+". Memory is freed only when the TTL ends. Set --ttl to the time that the keys are needed:",
			row.Text, db, days)
		remedy.Flags = append(remedy.Flags, flags...)
		f.Remedies = append(f.Remedies, remedy)
	}
}
