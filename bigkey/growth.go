package bigkey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Reading is one side of a comparison: the memory of a keyspace, and how it was read.
type Reading struct {
	*Breakdown
	Sources                     []*keyspace.Shard
	Selection                   keyspace.Selection
	Complete, Sampled, Redacted bool
}

// FromServer reports whether the sizes are a server's own, and not worked out from a dump.
func (r *Reading) FromServer() bool {
	return len(r.Sources) > 0 && r.Sources[0].Kind == keyspace.KindServer
}

// Compare says what grew from one reading to the next.
func Compare(before, after *Reading) *Growth {
	g := &Growth{
		Old: describeSide(before), New: describeSide(after),
		Total:       changeOf(before.Total, after.Total),
		Patterns:    patternChanges(before.Breakdown, after.Breakdown),
		Differences: differences(before, after),
		partial:     !before.Complete || !after.Complete, otherSelection: !SameSelection(before, after),
	}
	if before.FromServer() != after.FromServer() {
		g.discountMeasure()
	}
	for i := range g.Patterns {
		g.Patterns[i].Status = status(&g.Patterns[i].Change)
	}
	slices.SortFunc(g.Patterns, func(a, b PatternChange) int {
		byKeys := cmp.Compare(magnitude(&b.KeysDelta), magnitude(&a.KeysDelta))
		return cmp.Or(cmp.Compare(magnitude(b.BytesDelta), magnitude(a.BytesDelta)), byKeys, strings.Compare(a.Pattern, b.Pattern))
	})
	g.Comparable = len(g.Differences) == 0
	if g.New.Time.Before(g.Old.Time) && !g.New.Time.IsZero() {
		g.Remarks = append(g.Remarks, "The new side is older than the old one; were they named in the wrong order?")
	}
	if before.Capped || after.Capped {
		g.Remarks = append(g.Remarks, "Some names shared no pattern, so a small pattern that is shown as new or "+
			"vanished may be in "+pattern.Other+" on the other side.")
	}
	if a, b := servers(before), servers(after); a != "" && b != "" && a != b {
		g.Remarks = append(g.Remarks, fmt.Sprintf("The old side is from %s and the new one from %s, and versions size the same "+
			"key differently.", a, b))
	}
	findBecameBig(g, before, after)
	return g
}

func describeSide(r *Reading) GrowthSide {
	side := GrowthSide{Bigkeys: r.Big.Count}
	for _, shard := range r.Sources {
		side.Sources = append(side.Sources, shard.Name)
		if side.Time.IsZero() || shard.Now.Before(side.Time) && !shard.Now.IsZero() {
			side.Time = shard.Now
		}
	}
	return side
}

func servers(r *Reading) string {
	var names []string
	for _, shard := range r.Sources {
		// Patch releases size keys alike.
		if shard.Server.Known() {
			names = append(names, shard.Server.Series())
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// SameSelection reports whether two runs selected keys by the same filters.
func SameSelection(before, after *Reading) bool {
	return selection(before).Same(selection(after))
}

// selection counts the database that an address names as one of a reading's filters.
func selection(r *Reading) keyspace.Selection {
	selection := r.Selection
	for _, shard := range r.Sources {
		selection.DB = cmp.Or(selection.DB, shard.OnlyDB)
	}
	return selection
}

func differences(before, after *Reading) (reasons []string) {
	for i, r := range []*Reading{before, after} {
		side := [...]string{"old", "new"}[i]
		if !r.Complete {
			reasons = append(reasons, "the "+side+" side is partial, so keys that were not read count as absent.")
		}
		if r.Sampled {
			reasons = append(reasons, "the "+side+" side is estimated from a sample, so small changes are noise and rare "+
				"patterns may be missing.")
		}
		if r.Redacted {
			reasons = append(reasons, "the "+side+" side is redacted, so its masked patterns match nothing.")
		}
	}
	if a, b := len(before.Sources), len(after.Sources); a != b && min(a, b) > 0 {
		reasons = append(reasons, fmt.Sprintf("the sides differ in their number of shards (old: %d; new: %d), so unless the data "+
			"was resharded they cover different parts of it.", a, b))
	}
	// The filters are not quoted: they may hold key names, and a report may be redacted.
	if !SameSelection(before, after) {
		reasons = append(reasons, fmt.Sprintf("the sides were read with different filters (old: %s; new: %s).", filterNames(before),
			filterNames(after)))
	}
	if !slices.Equal(before.Declared, after.Declared) {
		reasons = append(reasons, "the sides were read with different declared patterns, so the same key may be in different rows.")
	}
	return reasons
}

func filterNames(r *Reading) string {
	flags := selection(r).Masked("...").Flags()
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(flags)), " "), "none")
}

// patternChanges folds both sides to common patterns first: a family that had few
// words on one side and many on the other is one family.
func patternChanges(before, after *Breakdown) []PatternChange {
	var mined [2][]string
	for i, side := range []*Breakdown{before, after} {
		for _, row := range side.Patterns {
			if !row.Declared {
				mined[i] = append(mined[i], row.Pattern)
			}
		}
	}
	common := pattern.Common(mined[:]...)
	rows := make([]PatternChange, 0, len(common))
	index := map[string]int{}
	rowOf := func(p *PatternRow) *PatternChange {
		text := p.Pattern
		if !p.Declared {
			text = common[text]
		}
		if _, found := index[text]; !found {
			index[text] = len(rows)
			rows = append(rows, PatternChange{
				Pattern: text, Framework: p.Framework, Change: changeOf(keyspace.NoKeys(), keyspace.NoKeys()),
				lengths: [2]*int64{new(int64), new(int64)},
			})
		}
		row := &rows[index[text]]
		row.appended = row.appended || p.Types[keyspace.TypeList.String()]+p.Types[keyspace.TypeStream.String()] > 0
		return row
	}
	for _, p := range before.Patterns {
		row := rowOf(&p)
		row.Change = changeOf(row.Old.Plus(p.Amount), row.New)
		addKnown(&row.lengths[0], p.Length, false)
	}
	for _, p := range after.Patterns {
		row := rowOf(&p)
		row.Change = changeOf(row.Old, row.New.Plus(p.Amount))
		addKnown(&row.lengths[1], p.Length, false)
	}
	return rows
}

func magnitude(delta *int64) int64 {
	if delta == nil {
		return 0
	}
	return max(*delta, -*delta)
}

func status(c *Change) string {
	switch {
	case c.Old.Keys == 0:
		return StatusNew
	case c.New.Keys == 0:
		return StatusVanished
	case c.KeysDelta == 0 && c.BytesDelta != nil && *c.BytesDelta == 0:
		return StatusUnchanged
	}
	return StatusChanged
}
