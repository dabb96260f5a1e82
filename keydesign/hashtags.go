package keydesign

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/topn"
	"redisops/internal/wording"
)

func hashTagChecks() []check {
	return []check{{
		id: heavyHashTag, Rule: rule.Rule{
			ID: "hash-tag-skew", Group: groupDesign, Severity: rule.Medium, Detail: rule.AmongAllKeys,
			Title:   "One hash tag has much of the data",
			Trigger: "100 or more keys share a hash tag, and take 20% of all keys' memory (low outside a cluster).",
			Why:     "They must stay in one slot, so one node fills up before the others.",
			Fix:     "Use an id as the tag (`{42}` for user 42), not a fixed word.",
		},
		lacks: lacksAnyOf(keyspace.FieldBytes),
		find:  (*judge).findHeavyTags,
	}}
}

// When a tag is heavy.
const (
	heavyTagShare = 0.2
	heavyTagKeys  = 100
	heavyTagBytes = 64 << 10
)

// tagVotes finds the heavy hash tags among any number of them, in fixed space.
// Tags are spread over many ballots, each a majority vote by bytes. A heavy tag
// far outweighs the others on its ballot, so it wins early and stays; its figures
// count from that moment and are never too high.
type tagVotes struct{ ballots []ballot }

const tagBallots = 4096

type ballot struct {
	topn.Vote
	keys, bytes int64
	// members leaves out the first keys, so that light tags cost no copies.
	members sample
}

func (v *tagVotes) add(k *keyspace.Key) {
	text, tagged := keyspace.HashTag(k.Name)
	if !tagged {
		return
	}
	if v.ballots == nil {
		v.ballots = make([]ballot, tagBallots)
	}
	tag := xxhash.Sum64(text)
	b := &v.ballots[tag%tagBallots]
	leads, newly := b.Cast(tag, k.Bytes)
	if newly {
		*b = ballot{Vote: b.Vote}
	}
	if leads {
		b.keys, b.bytes = b.keys+1, b.bytes+k.Bytes
	}
	if leads && b.keys > heavyTagKeys/2 {
		b.members.add(k, 0)
	}
}

func (j *judge) findHeavyTags() {
	if !j.comparesSizes(heavyHashTag) {
		return
	}
	sharded := len(j.summary.Shards) > 1 || j.summary.Shards[0].Cluster
	for i := range j.tags.ballots {
		b := &j.tags.ballots[i]
		share := float64(b.bytes) / float64(j.bytes)
		if b.keys < heavyTagKeys || b.bytes < heavyTagBytes || share < heavyTagShare {
			continue
		}
		name := []byte(b.members.worst().name)
		row := j.rowOf(name)
		if row.Owner.Framework != "" && !sharded {
			continue
		}
		b.members.count = b.keys
		f := j.add(heavyHashTag, row, &b.members, fmt.Sprintf("%s share one hash tag, so slot %d has %.0f%% of the data (limit %.0f%%)",
			wording.Plural(b.keys, "key"), keyspace.Slot(name), 100*share, 100*heavyTagShare))
		f.Evidence = []string{fmt.Sprintf("these keys take %s, and all keys %s", keyspace.FormatSize(b.bytes), keyspace.FormatSize(j.bytes))}
		if !sharded {
			f.Severity, f.Evidence = rule.Low, append(f.Evidence, "this matters only in a cluster")
		}
		if row.Owner.Framework != "" {
			f.Fix = row.Owner.Framework + " needs the keys of one queue or object in one slot. " +
				"Use several queues or objects, each with its own tag."
		}
	}
}

// rowOf returns the row that a name was counted in.
func (j *judge) rowOf(name []byte) *pattern.Row {
	if i := j.miner.RowFinder()(name); i >= 0 {
		return &j.rows[i]
	}
	return &pattern.Row{Text: pattern.Other, Declared: -1}
}
