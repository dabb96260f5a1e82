package keyspace

import (
	"slices"
	"strings"

	"redisops/internal/wording"
)

// Gaps lists what keeps a walk from being whole, each with the name of its shard.
func (s *Summary) Gaps() (gaps []string) {
	for _, shard := range s.Shards {
		for _, gap := range shard.Gaps {
			gaps = append(gaps, shard.Name+": "+gap)
		}
	}
	return gaps
}

// Remarks say what was assumed or could not be checked in shards. One that holds
// for all of them is given once.
func Remarks(shards []*Shard) (remarks []string) {
	var order []string
	holders := map[string][]string{}
	for _, shard := range shards {
		for _, note := range shardNotes(shard) {
			if holders[note] == nil {
				order = append(order, note)
			}
			holders[note] = append(holders[note], shard.Name)
		}
	}
	for _, note := range order {
		if len(holders[note]) < len(shards) {
			note = strings.Join(holders[note], ", ") + ": " + note
		}
		remarks = append(remarks, note)
	}
	return remarks
}

func shardNotes(shard *Shard) []string {
	notes := slices.Clone(shard.Notes)
	if shard.Vanished > 0 {
		notes = append(notes, wording.Plural(shard.Vanished, "key")+" vanished during the scan.")
	}
	if shard.Stray > 0 {
		notes = append(notes, "Left out: "+wording.Plural(shard.Stray, "stray key")+", in slots that the node does not own.")
	}
	return notes
}

// Fullest finds the shard that is nearest to its own maxmemory, or nil if
// none has one. A sum over shards would hide the one that refuses writes.
func Fullest(shards []*Shard) (fullest *Shard, share float64) {
	for _, shard := range shards {
		if m := shard.Memory; m != nil && m.Limit != nil && *m.Limit > 0 {
			if used := float64(m.Used) / float64(*m.Limit); fullest == nil || used > share {
				fullest, share = shard, used
			}
		}
	}
	return fullest, share
}
