package bigkey

import (
	"math"

	"redisops/internal/keyspace"
)

// A server says what its keys take now, after a life of growing and shrinking. A dump's
// sizes are those of the same keys freshly built. The numbers of keys and of elements
// mean the same in both, so they tell growth from a difference of measure.

// measureSlack is how far the two measures of the same keys usually lie apart.
const measureSlack = 0.25

// discountMeasure takes out of a comparison of a dump with a server what is no growth.
func (g *Growth) discountMeasure() {
	for i := range g.Patterns {
		row := &g.Patterns[i]
		if row.BytesDelta == nil || row.Old.Keys == 0 || row.New.Keys == 0 {
			continue
		}
		// Memory grows partly with the keys, and partly with their elements.
		byKeys := float64(row.New.Keys) / float64(row.Old.Keys)
		byLength, counted := byKeys, row.lengths[0] != nil && row.lengths[1] != nil
		if counted {
			byLength = float64(max(1, *row.lengths[1])) / float64(max(1, *row.lengths[0]))
		}
		old, measured := float64(*row.Old.Bytes), float64(*row.New.Bytes)
		explained := min(max(measured, old*min(byKeys, byLength)), old*max(byKeys, byLength))
		rest := int64(math.Round(measured - explained))
		switch {
		case counted && math.Abs(float64(rest)) <= measureSlack*max(measured, explained):
			*row.BytesDelta -= rest
			if g.Total.BytesDelta != nil {
				*g.Total.BytesDelta -= rest
			}
		case rest > 0 && !row.appended && max(byKeys, byLength) <= 1+measureSlack:
			g.doubtful += rest // larger elements, or tables that a restart would shrink
		}
	}
	g.Remarks = append(g.Remarks, "A dump and a server give different sizes for the same keys. So a difference of up to 25% is ignored, "+
		"and such a pattern's change is worked out from its keys and elements.")
	if g.doubtful > 0 {
		g.Differences = append(g.Differences, "one side is a dump and the other a server, and "+keyspace.FormatSize(g.doubtful)+
			" of the growth came without more keys or elements, so it may not be real growth.")
	}
}
