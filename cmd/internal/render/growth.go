package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// Growth is the section that compares two readings.
type Growth struct {
	bigkey.Growth
	View View `json:"-"`
}

func signed(c cell) cell {
	if c.number > 0 {
		c.text = "+" + c.text
	}
	return c
}

func deltaCell(c *bigkey.Change) cell {
	return signed(optionalCell(c.BytesDelta, sizeCell)).about(c.Old.Estimated || c.New.Estimated)
}

// relativeCell is the change as a share of the old bytes; empty if there were none.
func relativeCell(c *bigkey.Change) cell {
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
		list := g.BecameBig[:g.View.shown(len(g.BecameBig))]
		title := wording.Plural(*g.BecameBigCount, "key") + " became big"
		if int64(len(list)) < *g.BecameBigCount {
			title += " (" + wording.Plural(int64(len(list)), "key") + " shown)"
		}
		blocks = append(blocks, heading(title), keyTable(list, false, "", "*"))
	}
	var notes footnotes
	for _, remark := range g.Remarks {
		notes = append(notes, "Note: "+remark)
	}
	return append(blocks, append(notes, "Old: "+describeSide(&g.Old), "New: "+describeSide(&g.New)))
}

func describeSide(s *bigkey.GrowthSide) string {
	text := wording.Plural(int64(len(s.Sources)), "source")
	if len(s.Sources) <= listedSources {
		text = strings.Join(s.Sources, ", ")
	}
	if !s.Time.IsZero() {
		text += " as of " + instant(s.Time)
	}
	return text + ", " + wording.Plural(s.Bigkeys, "bigkey")
}

// describeMemoryChange says "more" or "less", since a sign is easy to miss beside the ~ of an estimate.
func describeMemoryChange(c *bigkey.Change) string {
	switch {
	case c.BytesDelta == nil:
		return "The change in memory is not known"
	case *c.BytesDelta == 0:
		return "No change in memory"
	}
	bytes, direction := *c.BytesDelta, " more"
	if bytes < 0 {
		bytes, direction = -bytes, " less"
	}
	text := keyspace.FormatSize(bytes) + direction
	if c.Old.Estimated || c.New.Estimated {
		text = "About " + text
	}
	if c.Old.Bytes != nil && *c.Old.Bytes > 0 {
		text += " (" + wording.Percent(float64(bytes)/float64(*c.Old.Bytes)) + ")"
	}
	return text
}

func (g *Growth) verdict() []block {
	total := &g.Total
	lead := fmt.Sprintf("%s: from %s in %s to %s in %s", describeMemoryChange(total),
		sizeText(total.Old), wording.Plural(total.Old.Keys, "key"), sizeText(total.New), wording.Plural(total.New.Keys, "key"))
	if elapsed := g.New.Time.Sub(g.Old.Time); elapsed >= time.Second && !g.Old.Time.IsZero() {
		lead += ", " + wording.Duration(elapsed) + " later"
	}
	states := map[string]int64{}
	for _, p := range g.Patterns {
		states[p.Status]++
	}
	blocks := []block{paragraph{lead + ".", toneStrong}, paragraph{text: fmt.Sprintf("Patterns: %s new, %s vanished, %s changed, %s unchanged.",
		count(states[bigkey.StatusNew]), count(states[bigkey.StatusVanished]), count(states[bigkey.StatusChanged]),
		count(states[bigkey.StatusUnchanged]))}}
	switch {
	case g.Limit == nil:
	case g.Limit.Exceeded == nil:
		blocks = append(blocks, paragraph{"The --max-growth of " + g.Limit.String() + " was not checked.", toneWarning})
	case *g.Limit.Exceeded:
		blocks = append(blocks, paragraph{"The growth is over the --max-growth of " + g.Limit.String() + ".", toneBad})
	default:
		blocks = append(blocks, paragraph{"The growth is within the --max-growth of " + g.Limit.String() + ".", toneGood})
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
		case p.Status == bigkey.StatusUnchanged:
		case len(t.rows) == shown:
			hidden++
		default:
			status := textCell(p.Status).toned(toneWarning)
			if p.Status == bigkey.StatusChanged {
				status = textCell("")
			}
			t.rows = append(t.rows, []cell{
				deltaCell(&p.Change), relativeCell(&p.Change), signed(countCell(p.KeysDelta)),
				optionalCell(p.New.Bytes, sizeCell).about(p.New.Estimated), countCell(p.New.Keys), status, codeCell(p.Pattern),
			})
		}
	}
	if hidden > 0 {
		t.rows = append(t.rows, append(make([]cell, len(t.columns)-1), textCell(wording.Plural(hidden, "smaller change")).toned(toneFaint)))
	}
	return t
}

func (g *Growth) csvLines(*Report) [][]byte {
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

func (g *Growth) redact(names *pattern.Redactor) {
	g.BecameBig = redactRows(names, g.BecameBig)
	for i, row := range g.Patterns {
		g.Patterns[i].Pattern = names.Pattern(row.Pattern)
	}
}

func (g *Growth) metrics(m *metrics, _ *Report) {
	if g.Comparable {
		m.gauge("growth_keys", "Change in keys since the baseline.").set(float64(g.Total.KeysDelta))
		m.gauge("growth_bytes", "Change in the memory of keys since the baseline.").setKnown(g.Total.BytesDelta)
	}
}
