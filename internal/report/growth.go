package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// Growth compares two readings of a keyspace. In the JSON of `diff` its fields
// stand at the top level; beside a [Memory], under "growth".
type Growth struct {
	Old GrowthSide `json:"old"`
	New GrowthSide `json:"new"`
	// Comparable is false exactly when there are Differences: reasons, other than
	// growth, why the sides differ.
	Comparable  bool     `json:"comparable"`
	Differences []string `json:"differences,omitempty"`
	Total       Change   `json:"total"`
	// Patterns are the largest change first, and add up to Total.
	Patterns []PatternChange `json:"patterns"`
	// BecameBigCount counts the keys that are over the limits now, and were smaller
	// or absent before; BecameBig lists the largest. Both are nil if that could not
	// be checked.
	BecameBigCount *int64   `json:"became_big_count"`
	BecameBig      []KeyRow `json:"became_big"`
	// Remarks say what could not be told.
	Remarks []string     `json:"remarks,omitempty"`
	Limit   *GrowthLimit `json:"max_growth,omitempty"`

	View MemoryView `json:"-"`
}

// GrowthSide describes one of the two readings.
type GrowthSide struct {
	Sources []string `json:"sources"`
	// Time is the earliest of the sources' own times.
	Time time.Time `json:"time,omitzero"`
	// Bigkeys counts the keys over the limits.
	Bigkeys int64 `json:"bigkeys"`
}

// Change is the difference between two amounts.
type Change struct {
	KeysDelta int64 `json:"keys_delta"`
	// BytesDelta is nil if a side's size is unknown.
	BytesDelta *int64 `json:"bytes_delta"`
	Old        Amount `json:"old"`
	New        Amount `json:"new"`
}

// The states of a [PatternChange].
const (
	StatusNew       = "new"
	StatusVanished  = "vanished"
	StatusChanged   = "changed"
	StatusUnchanged = "unchanged"
)

// PatternChange is the growth of one pattern.
type PatternChange struct {
	Pattern string `json:"pattern"`
	Status  string `json:"status"`
	Change
	Framework string `json:"framework,omitempty"`
}

// GrowthLimit is the most that the total may grow: Bytes, or else Percent.
type GrowthLimit struct {
	Bytes   *int64   `json:"bytes,omitempty"`
	Percent *float64 `json:"percent,omitempty"`
	// Exceeded is nil if the limit could not be checked.
	Exceeded *bool `json:"exceeded"`
}

// IsBelow reports whether a change, whose bytes must be known, is more than the limit allows.
func (l *GrowthLimit) IsBelow(c *Change) bool {
	if l.Bytes != nil {
		return *c.BytesDelta > *l.Bytes
	}
	return float64(*c.BytesDelta)*100 > *l.Percent*float64(*c.Old.Bytes)
}

func (l *GrowthLimit) String() string {
	if l.Bytes != nil {
		return keyspace.FormatSize(*l.Bytes)
	}
	if l.Percent != nil {
		return strconv.FormatFloat(*l.Percent, 'f', -1, 64) + "%"
	}
	return ""
}

func signed(c cell) cell {
	if c.number > 0 {
		c.text = "+" + c.text
	}
	return c
}

func (c *Change) bytesCell() cell {
	return signed(optionalCell(c.BytesDelta, sizeCell)).about(c.Old.Estimated || c.New.Estimated)
}

// relative is the change as a share of the old bytes; empty if there were none.
func (c *Change) relative() cell {
	if c.BytesDelta == nil || c.Old.Bytes == nil || *c.Old.Bytes == 0 {
		return textCell("")
	}
	share := float64(*c.BytesDelta) / float64(*c.Old.Bytes)
	relative := shareCell(share).withoutBar()
	if share < 0 {
		relative.text = "-" + wording.Percent(-share)
	}
	return signed(relative)
}

func (g *Growth) blocks(*Report) []block {
	var blocks []block
	for _, difference := range g.Differences {
		blocks = append(blocks, paragraph{"NOT COMPARABLE: " + difference, toneWarning})
	}
	blocks = append(blocks, g.verdict()...)
	if t := g.patternTable(); len(t.rows) > 0 {
		blocks = append(blocks, heading("Change by pattern"), t)
	}
	if g.BecameBigCount != nil && *g.BecameBigCount > 0 {
		list := Bigkeys{Keys: g.BecameBig[:g.View.shown(len(g.BecameBig))]}
		title := wording.Plural(*g.BecameBigCount, "key") + " became big"
		if int64(len(list.Keys)) < *g.BecameBigCount {
			title += fmt.Sprintf(", %d of them shown", len(list.Keys))
		}
		blocks = append(blocks, heading(title), list.table(false))
	}
	var notes footnotes
	for _, remark := range g.Remarks {
		notes = append(notes, "Note: "+remark)
	}
	return append(blocks, append(notes, "Old: "+g.Old.describe(), "New: "+g.New.describe()))
}

func (s *GrowthSide) describe() string {
	text := wording.Plural(int64(len(s.Sources)), "source")
	if len(s.Sources) <= listedSources {
		text = strings.Join(s.Sources, ", ")
	}
	if !s.Time.IsZero() {
		text += " as of " + instant(s.Time)
	}
	return text + ", " + wording.Plural(s.Bigkeys, "bigkey")
}

func (g *Growth) verdict() []block {
	total := &g.Total
	lead := fmt.Sprintf("Memory %s", total.bytesCell().text)
	if relative := total.relative().text; relative != "" {
		lead += " (" + relative + ")"
	}
	lead += fmt.Sprintf(", from %s to %s; keys %s, from %s to %s", total.Old.size(), total.New.size(),
		signed(countCell(total.KeysDelta)).text, count(total.Old.Keys), count(total.New.Keys))
	if elapsed := g.New.Time.Sub(g.Old.Time); elapsed >= time.Second && !g.Old.Time.IsZero() {
		lead += "; in " + wording.Duration(elapsed)
	}
	states := map[string]int64{}
	for _, p := range g.Patterns {
		states[p.Status]++
	}
	blocks := []block{paragraph{lead + ".", toneStrong}, paragraph{text: fmt.Sprintf("Patterns: %s new, %s vanished, %s changed, %s unchanged.",
		count(states[StatusNew]), count(states[StatusVanished]), count(states[StatusChanged]), count(states[StatusUnchanged]))}}
	switch {
	case g.Limit == nil:
	case g.Limit.Exceeded == nil:
		blocks = append(blocks, paragraph{"The --max-growth of " + g.Limit.String() + " was not checked.", toneWarning})
	case *g.Limit.Exceeded:
		blocks = append(blocks, paragraph{"That is over the --max-growth of " + g.Limit.String() + ".", toneBad})
	default:
		blocks = append(blocks, paragraph{"That is within the --max-growth of " + g.Limit.String() + ".", toneGood})
	}
	return blocks
}

func (g *Growth) patternTable() table {
	t := table{columns: []string{"size", "%", "keys", "size now", "keys now", "", "pattern"}}
	if !g.View.All {
		t.spare = []string{"keys now", "size now"}
	}
	shown, hidden := g.View.shown(len(g.Patterns)), int64(0)
	for _, p := range g.Patterns {
		switch {
		case p.Status == StatusUnchanged:
		case len(t.rows) == shown:
			hidden++
		default:
			status := textCell(p.Status).toned(toneWarning)
			if p.Status == StatusChanged {
				status = textCell("")
			}
			t.rows = append(t.rows, []cell{
				p.bytesCell(), p.relative(), signed(countCell(p.KeysDelta)),
				optionalCell(p.New.Bytes, sizeCell).about(p.New.Estimated), countCell(p.New.Keys), status, codeCell(p.Pattern),
			})
		}
	}
	if hidden > 0 {
		t.rows = append(t.rows, append(make([]cell, len(t.columns)-1), textCell(wording.Plural(hidden, "smaller change")).toned(toneFaint)))
	}
	return t
}

func (g *Growth) csvLines(*Report) (header string, rows csvRows) {
	t := table{columns: strings.Split("pattern,keys_delta,bytes_delta,status,old_keys,old_bytes,new_keys,new_bytes,estimated,comparable", ",")}
	for _, p := range g.Patterns {
		t.rows = append(t.rows, []cell{
			codeCell(p.Pattern), countCell(p.KeysDelta), optionalCell(p.BytesDelta, sizeCell), textCell(p.Status),
			countCell(p.Old.Keys), optionalCell(p.Old.Bytes, sizeCell), countCell(p.New.Keys), optionalCell(p.New.Bytes, sizeCell),
			textCell(strconv.FormatBool(p.Old.Estimated || p.New.Estimated)), textCell(strconv.FormatBool(g.Comparable)),
		})
	}
	return t.csvLines()
}
