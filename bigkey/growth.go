package bigkey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/pattern"
	"redisops/internal/report"
	"redisops/internal/serverinfo"
)

// Growth compares two reports, both of which must have a memory section.
func Growth(before, after *report.Report) *report.Growth {
	g := &report.Growth{
		Old: describeSide(before), New: describeSide(after),
		Total:       report.ChangeOf(before.Total, after.Total),
		Patterns:    patternChanges(before.Memory, after.Memory),
		Differences: differences(before, after),
	}
	g.Comparable = len(g.Differences) == 0
	if g.New.Time.Before(g.Old.Time) && !g.New.Time.IsZero() {
		g.Remarks = append(g.Remarks, "The new side is older than the old one; were they named in the wrong order?")
	}
	if before.Capped || after.Capped {
		g.Remarks = append(g.Remarks, "Some names shared no pattern, so a small pattern that is shown as new or vanished may be in "+pattern.Other+" on the other side.")
	}
	if a, b := servers(before), servers(after); a != "" && b != "" && a != b {
		g.Remarks = append(g.Remarks, fmt.Sprintf("The old side is from %s and the new one from %s, and versions size the same key differently.", a, b))
	}
	findBecameBig(g, before, after)
	return g
}

func describeSide(r *report.Report) report.GrowthSide {
	side := report.GrowthSide{Bigkeys: r.Big.Count}
	for _, shard := range r.Sources {
		side.Sources = append(side.Sources, shard.Name)
		if side.Time.IsZero() || shard.Now.Before(side.Time) && !shard.Now.IsZero() {
			side.Time = shard.Now
		}
	}
	return side
}

func servers(r *report.Report) string {
	var names []string
	for _, shard := range r.Sources {
		// Patch releases size keys alike.
		if server, err := serverinfo.ParseProduct(shard.Server); err == nil {
			names = append(names, server.Series())
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// SameSelection reports whether two runs selected keys by the same filters.
func SameSelection(before, after *report.Report) bool {
	return slices.Equal(selection(before), selection(after))
}

// selection lists a run's filters in a fixed order, with the database that an
// address names as one of them.
func selection(r *report.Report) []string {
	filters := slices.Clone(r.Filters)
	for _, shard := range r.Sources {
		if shard.OnlyDB != nil {
			filters = append(filters, fmt.Sprint("--db ", *shard.OnlyDB))
		}
	}
	slices.Sort(filters)
	return slices.Compact(filters)
}

func differences(before, after *report.Report) (reasons []string) {
	for i, r := range []*report.Report{before, after} {
		side := [...]string{"old", "new"}[i]
		if !r.Complete {
			reasons = append(reasons, "the "+side+" side is partial, so keys that were not read count as absent.")
		}
		if r.Sampled {
			reasons = append(reasons, "the "+side+" side is extrapolated from a sample, so small changes are noise and rare patterns may be missing.")
		}
		if r.Redacted {
			reasons = append(reasons, "the "+side+" side is redacted, so its masked patterns match nothing.")
		}
	}
	if a, b := len(before.Sources), len(after.Sources); a != b && min(a, b) > 0 {
		reasons = append(reasons, fmt.Sprintf("the sides differ in their number of shards (old: %d; new: %d), so unless the data was resharded they cover different parts of it.", a, b))
	}
	// The filters are not quoted: they may hold key names, and a report may be redacted.
	if !SameSelection(before, after) {
		reasons = append(reasons, fmt.Sprintf("the sides were read with other filters (old: %s; new: %s).", filterNames(before), filterNames(after)))
	}
	if !slices.Equal(before.Declared, after.Declared) {
		reasons = append(reasons, "the sides were read with other declared patterns, so a key may be in another row on each.")
	}
	return reasons
}

func filterNames(r *report.Report) string {
	var names []string
	for _, filter := range selection(r) {
		if name, _, _ := strings.Cut(filter, " "); name == "--match" || name == "--pattern" || name == "--declare" {
			filter = name + " ..."
		}
		names = append(names, filter)
	}
	return cmp.Or(strings.Join(names, " "), "none")
}

// patternChanges folds both sides to common patterns first: a family that had few
// words on one side and many on the other is one family.
func patternChanges(before, after *report.Memory) []report.PatternChange {
	var mined []string
	for _, side := range []*report.Memory{before, after} {
		for _, row := range side.Patterns {
			if !row.Declared {
				mined = append(mined, row.Pattern)
			}
		}
	}
	common := pattern.Common(mined)
	rows := make([]report.PatternChange, 0, len(common))
	index := map[string]int{}
	rowOf := func(p *report.PatternRow) *report.PatternChange {
		text := p.Pattern
		if !p.Declared {
			text = common[text]
		}
		if _, found := index[text]; !found {
			index[text] = len(rows)
			rows = append(rows, report.PatternChange{Pattern: text, Framework: p.Framework, Change: report.ChangeOf(report.NoKeys(), report.NoKeys())})
		}
		return &rows[index[text]]
	}
	for _, p := range before.Patterns {
		row := rowOf(&p)
		row.Change = report.ChangeOf(row.Old.Plus(p.Amount), row.New)
	}
	for _, p := range after.Patterns {
		row := rowOf(&p)
		row.Change = report.ChangeOf(row.Old, row.New.Plus(p.Amount))
	}
	for i := range rows {
		rows[i].Status = status(&rows[i].Change)
	}
	slices.SortFunc(rows, func(a, b report.PatternChange) int {
		return cmp.Or(cmp.Compare(magnitude(b.BytesDelta), magnitude(a.BytesDelta)), cmp.Compare(magnitude(&b.KeysDelta), magnitude(&a.KeysDelta)), strings.Compare(a.Pattern, b.Pattern))
	})
	return rows
}

func magnitude(delta *int64) int64 {
	if delta == nil {
		return 0
	}
	return max(*delta, -*delta)
}

func status(c *report.Change) string {
	switch {
	case c.Old.Keys == 0:
		return report.StatusNew
	case c.New.Keys == 0:
		return report.StatusVanished
	case c.KeysDelta == 0 && c.BytesDelta != nil && *c.BytesDelta == 0:
		return report.StatusUnchanged
	}
	return report.StatusChanged
}
