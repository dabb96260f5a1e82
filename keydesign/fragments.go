package keydesign

import (
	"slices"
	"strings"

	"redisops/internal/pattern"
)

// Random tokens and free text hold punctuation and digits by chance, so the miner
// spreads one family over many rows: sess:{token}, sess:{word}-{token} and so on.
// Which small rows there are changes from day to day. As findings of their own
// they would drown the report, and look new to a baseline.
const (
	// raggedDepth bounds the segments in which a family is looked for.
	raggedDepth = 6
	// A row with a fixed word at the start of the segment is a fragment only if it
	// has this many times fewer keys.
	strayRatio = 100
)

// joinFragments moves the hits of a family's small rows to its largest one.
func (j *judge) joinFragments() {
	type kin struct {
		check           checkID
		subject, around string
	}
	type anchor struct {
		row *pattern.Row
		hit *hit
	}
	for place := range raggedDepth {
		anchors := map[kin]anchor{}
		// Rows come by falling number of keys, so an anchor precedes its fragments.
		for i := range j.rows {
			row := &j.rows[i]
			hits := j.families.Of(row).hits
			if len(hits) == 0 || row.Pattern == nil || row.Declared >= 0 {
				continue
			}
			segments := strings.Split(strings.Trim(row.Text, `"`), j.config.Separator)
			if place >= len(segments) {
				continue
			}
			segment := segments[place]
			around := strings.Join(slices.Replace(segments, place, place+1, "\n"), j.config.Separator)
			for n := range hits {
				h := &hits[n]
				family := kin{h.check, h.subject, around}
				switch main, found := anchors[family]; {
				case h.count == 0:
				case !found && isRagged(segment):
					anchors[family] = anchor{row, h}
				case found && (segment != "" && segment[0] == '{' || row.Keys*strayRatio <= main.row.Keys &&
					(place > 0 || strings.Contains(segment, "{"))):
					main.hit.absorbHit(h)
					main.hit.fragments += 1 + h.fragments
					*h = hit{check: h.check, subject: h.subject}
				}
			}
		}
	}
}

func isRagged(segment string) bool {
	return strings.HasPrefix(segment, "{") &&
		(strings.Contains(segment, "{token}") || strings.Contains(segment, "{word}") || strings.Contains(segment, "{binary}"))
}
