package render

import (
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// cards have every row, and the remarks before the figures that they qualify.
func (g *Growth) cards(p *htmlPage, r *Report) []card {
	all := &Growth{Growth: g.Growth, View: View{All: true}}
	all.Remarks = nil
	blocks := append(warningBlocks(g.Remarks), all.blocks(r)...)
	for i, b := range blocks {
		if t, isTable := b.(table); isTable && t.keys != nil {
			blocks[i] = t.without(t.columns[0]) // the star, which all of these keys have
		}
	}
	return []card{{amongResults, "Growth", "Growth", func() { p.draw(blocks...) }}}
}

// sideNames name the two sides as they were typed, if the report knows that.
func (g *Growth) sideNames(target Target) (older, newer string) {
	if len(target.Sources) == 2 {
		return target.Sources[0], target.Sources[1]
	}
	const named = 2
	return wording.Some(g.Old.Sources, named), wording.Some(g.New.Sources, named)
}

func (g *Growth) pageFigures() []figure {
	side := func(label string, amount keyspace.Amount, at time.Time) figure {
		remark := "in " + wording.Plural(amount.Keys, "key")
		if !at.IsZero() {
			remark += ", on " + instant(at)
		}
		return figure{label: label, value: sizeText(amount), remark: remark}
	}
	figures := []figure{side("Old", g.Total.Old, g.Old.Time), side("New", g.Total.New, g.New.Time)}
	if g.Comparable {
		figures = append(figures, figure{label: "Change", value: deltaCell(&g.Total).text, remark: relativeCell(&g.Total).text})
	}
	return figures
}
