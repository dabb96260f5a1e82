package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// evenSkew is the skew up to which shards count as balanced.
const evenSkew = 1.1

func balanceTitle(b *bigkey.Balance) string {
	if b.Skew == nil {
		return "By shard"
	}
	return fmt.Sprintf("By shard: the largest holds %.2f times the mean", *b.Skew)
}

func balanceBlocks(b *bigkey.Balance, total keyspace.Amount, view View) []block {
	const usualShards = 8
	shards := slices.Clone(b.Shards)
	slices.SortStableFunc(shards, func(a, b bigkey.ShardRow) int { return cmp.Compare(b.Weight(), a.Weight()) })
	t := amountTable("shard")
	rest := keyspace.NoKeys()
	for i, shard := range shards {
		name := shard.Shard
		if shard.Slots > 0 {
			name += " (" + wording.Plural(int64(shard.Slots), "slot") + " in use)"
		}
		if shard.Partial {
			name += " (partial)"
		}
		if i < usualShards || view.All {
			t.rows = append(t.rows, amountCells(shard.Amount, total, textCell(name)))
		} else {
			rest = rest.Plus(shard.Amount)
		}
	}
	if hidden := len(shards) - len(t.rows); hidden > 0 {
		t.rows = append(t.rows, amountCells(rest, total, textCell(wording.Plural(int64(hidden), "more shard")).toned(toneFaint)))
	}
	return append([]block{heading(balanceTitle(b)), t}, skewBlocks(b, total, view)...)
}

func skewBlocks(b *bigkey.Balance, total keyspace.Amount, view View) []block {
	const usualCauses = 5
	causes := b.Causes
	switch {
	case b.Skew == nil || *b.Skew <= evenSkew && (!view.All || len(causes) == 0):
		return nil
	case len(causes) == 0:
		return []block{paragraph{text: "The shards are uneven because of many keys, not one key, hash tag or slot."}}
	case !view.All:
		causes = causes[:min(len(causes), usualCauses)]
	}
	t := amountTable("shard", "cause")
	for _, cause := range causes {
		t.rows = append(t.rows, amountCells(cause.Amount, total, textCell(cause.Shard), codeCell(describeCause(cause))))
	}
	return []block{heading("Why the shards are uneven"), t}
}

func describeCause(c bigkey.SkewCause) string {
	var words []string
	if c.Slot != nil {
		words = append(words, "slot "+strconv.Itoa(*c.Slot))
	}
	if c.Kind != bigkey.CauseSlot {
		words = append(words, strings.ReplaceAll(c.Kind, "_", " ")+" "+c.Name)
	}
	return strings.Join(words, ", ")
}
