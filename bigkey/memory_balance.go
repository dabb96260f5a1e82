package bigkey

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/topn"
)

const (
	// maxCauses bounds the causes of skew in a report, and the keys kept for each shard.
	maxCauses = 20
	// causeShare is the least part of a shard's excess that counts as a cause.
	causeShare = 0.05
	// maxTag bounds the hash tag that each slot keeps, in bytes.
	maxTag = 256
)

// balance compares shards, and finds what makes one heavier than the others.
type balance struct {
	shards  []amount
	largest []*ranking
	slots   *[keyspace.SlotCount]slotTally
	tags    *[keyspace.SlotCount]tagTally
	// unslotted says that some slot has keys on two shards, so something other
	// than Redis Cluster divides them.
	unslotted bool
}

type slotTally struct {
	amount
	shard int
}

// tagTally finds the hash tag that holds most of a slot's tagged bytes, if one
// does. A tag that matters to the skew dwarfs the others of its slot.
type tagTally struct {
	tag   []byte
	shard int
	vote  topn.Vote
	// held counts from when the tag last took the lead.
	held amount
}

func newBalance(shards int) *balance {
	b := &balance{shards: make([]amount, shards), slots: new([keyspace.SlotCount]slotTally), tags: new([keyspace.SlotCount]tagTally)}
	for range shards {
		b.largest = append(b.largest, newRanking(maxCauses, keyspace.CompareSizes))
	}
	return b
}

func (b *balance) add(k *keyspace.Key) {
	shard := k.Shard.Index
	b.shards[shard].add(k)
	b.largest[shard].offer(k)
	tag, isTagged := keyspace.HashTag(k.Name)
	if b.unslotted && !isTagged {
		return
	}
	number := keyspace.Slot(k.Name)
	slot := &b.slots[number]
	// A cluster says so itself, and may have a slot in migration.
	b.unslotted = b.unslotted || slot.keys > 0 && slot.shard != shard && !k.Shard.Cluster
	slot.shard = shard
	slot.add(k)
	if isTagged && len(tag) <= maxTag {
		b.tags[number].add(k, tag)
	}
}

func (t *tagTally) add(k *keyspace.Key, tag []byte) {
	leads, newly := t.vote.Cast(xxhash.Sum64(tag)+uint64(k.Shard.Index), knownBytes(k))
	if newly {
		mayHaveMissed := t.tag != nil
		t.tag, t.shard, t.held = append(t.tag[:0], tag...), k.Shard.Index, amount{estimated: mayHaveMissed}
	}
	if leads {
		t.held.add(k)
	}
}

func (b *balance) result(summary *keyspace.Summary) *Balance {
	result := &Balance{Causes: []SkewCause{}}
	total, heaviest := keyspace.NoKeys(), int64(0)
	parts := scaler{scale: summary.Scale()}
	for i, shard := range summary.Shards {
		row := ShardRow{Shard: shard.Name, Amount: parts.next(b.shards[i]), Partial: len(shard.Gaps) > 0}
		result.Shards = append(result.Shards, row)
		total, heaviest = total.Plus(row.Amount), max(heaviest, row.Weight())
	}
	for i := range b.slots {
		if slot := &b.slots[i]; slot.keys > 0 && !b.unslotted {
			result.Shards[slot.shard].Slots++
		}
	}
	if !summary.Complete() || total.Bytes == nil || *total.Bytes == 0 {
		return result
	}
	mean := float64(*total.Bytes) / float64(len(b.shards))
	result.Skew = new(float64(heaviest) / mean)
	for i, row := range result.Shards {
		if excess := float64(*row.Bytes) - mean; excess > 0 {
			// Without a floor, the largest keys of even shards would explain noise.
			least := max(causeShare*excess, mean/100)
			result.Causes = append(result.Causes, b.causes(i, row.Shard, int64(least), parts.scale)...)
		}
	}
	slices.SortStableFunc(result.Causes, func(a, b SkewCause) int { return cmp.Compare(b.Weight(), a.Weight()) })
	result.Causes = result.Causes[:min(len(result.Causes), maxCauses)]
	return result
}

// causes lists what holds at least so many bytes on a shard. It leaves out a slot
// or a tag that is mostly one listed tag or key.
func (b *balance) causes(shard int, name string, least int64, scale float64) (causes []SkewCause) {
	explained := map[int]int64{}
	add := func(kind, spelled string, slot int, held keyspace.Amount) {
		if held.Weight() < least || kind != CauseKey && held.Weight()*9 <= explained[slot]*10 {
			return
		}
		cause := SkewCause{Kind: kind, Shard: name, Name: spelled, Amount: held}
		if !b.unslotted {
			cause.Slot = &slot
		}
		causes, explained[slot] = append(causes, cause), max(explained[slot], held.Weight())
	}
	for _, k := range b.largest[shard].keys.Sorted() {
		add(CauseKey, keyspace.Spell(k.Name), keyspace.Slot(k.Name), keyspace.Amount{Keys: 1, Bytes: &k.Bytes, Estimated: k.Estimated})
	}
	for number := range keyspace.SlotCount {
		if tag := &b.tags[number]; tag.tag != nil && tag.shard == shard {
			add(CauseHashTag, keyspace.Spell([]byte("{"+string(tag.tag)+"}")), number, tag.held.scaled(scale))
		}
		if slot := &b.slots[number]; slot.keys > 0 && slot.shard == shard && !b.unslotted {
			add(CauseSlot, "", number, slot.scaled(scale))
		}
	}
	return causes
}
