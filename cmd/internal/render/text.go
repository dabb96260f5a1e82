package render

import (
	"cmp"
	"io"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"redisops/internal/wording"
)

const barColumns = 10

var toneCodes = [...]string{toneStrong: "1", toneFaint: "2", toneGood: "32", toneWarning: "1;33", toneBad: "1;31"}

// textPage draws blocks for a terminal, a pipe or a text file.
type textPage struct {
	strings.Builder
	terminal Terminal
}

func writeText(w io.Writer, r *Report, terminal Terminal) error {
	if r.Check != nil && !r.Check.Detailed {
		return writeScreen(w, r, terminal)
	}
	if r.Traffic != nil && r.Result != nil && !r.Traffic.View.All {
		return drawText(w, r.Traffic.screen(r), terminal)
	}
	if r.Fleet != nil && !r.Fleet.Detailed {
		return r.Fleet.writeScreen(w, r, terminal)
	}
	if r.Deletion != nil && r.Deletion.Shown != nil {
		r = r.sincePlan()
	}
	return drawText(w, r.blocks(), terminal)
}

func drawText(w io.Writer, blocks []block, terminal Terminal) error {
	page := &textPage{terminal: terminal}
	for i, b := range blocks {
		if i > 0 && !adjoins(blocks[i-1], b) {
			page.WriteByte('\n')
		}
		page.draw(b)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// adjoins reports whether two blocks go without a blank line between them.
func adjoins(above, below block) bool {
	switch above.(type) {
	case heading:
		return true
	case paragraph:
		_, same := below.(paragraph)
		return same
	case command:
		_, same := below.(command)
		return same
	}
	return false
}

func (p *textPage) draw(b block) {
	switch b := b.(type) {
	case heading:
		p.line("", 0, textCell(string(b)).toned(toneStrong))
	case paragraph:
		p.line("", 0, textCell(b.text).toned(b.tone))
	case table:
		p.table(b)
	case facts:
		p.facts("", b)
	case item:
		badge := wording.Printable(b.badge.text)
		p.line(p.paint(badge, b.badge.tone)+"  ", len(badge)+2, textCell(b.title).toned(toneStrong))
		p.facts("  ", b.facts)
	case itemList:
		for _, entry := range b {
			p.draw(entry)
		}
	case command:
		p.line("", 0, textCell(b.purpose+":"))
		p.line("  ", 2, codeCell(b.line))
	case steps:
		p.steps(b)
	case footnotes:
		for _, note := range b {
			p.line("", 0, textCell(note).toned(toneFaint))
		}
	}
}

// line writes c after a lead that is indent columns wide, wrapping prose at
// spaces so that it stays to the right of the lead.
func (p *textPage) line(lead string, indent int, c cell) {
	lines := []string{wording.Printable(c.text)}
	if c.kind == kindText && p.terminal.Width > 0 {
		lines = wrap(lines[0], max(20, p.terminal.Width-indent))
	}
	for _, line := range lines {
		p.WriteString(lead + p.paint(line, c.tone) + "\n")
		lead = strings.Repeat(" ", indent)
	}
}

// wrap breaks only at spaces, so that a long path or name can still be copied.
func wrap(prose string, width int) []string {
	var lines []string
	for word := range strings.SplitSeq(prose, " ") {
		if last := len(lines) - 1; last >= 0 && text.StringWidth(lines[last])+1+text.StringWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func (p *textPage) facts(margin string, list facts) {
	width := 0
	for _, f := range list {
		width = max(width, text.StringWidth(wording.Printable(f.label)))
	}
	for _, f := range list {
		p.line(margin+p.paint(text.Pad(wording.Printable(f.label), width+2, ' '), toneFaint), len(margin)+width+2, f.value)
	}
}

func (p *textPage) table(t table) {
	drawn := p.render(t)
	wider := cmp.Or(t.wider, "--all")
	var dropped []string
	for _, column := range t.spare {
		if p.terminal.Width == 0 || text.LongestLineLen(drawn) <= p.terminal.Width {
			break
		}
		t = t.without(column)
		dropped = append(dropped, column)
		drawn = p.render(t)
	}
	p.WriteString(drawn + "\n")
	if len(dropped) > 0 {
		p.line("", 0, textCell("Columns left out: "+strings.Join(dropped, ", ")+" ("+wider+" shows them).").toned(toneFaint))
	}
}

func (t table) without(column string) table {
	i := slices.Index(t.columns, column)
	narrower := t
	narrower.columns, narrower.rows = slices.Concat(t.columns[:i], t.columns[i+1:]), nil
	for _, row := range t.rows {
		narrower.rows = append(narrower.rows, slices.Concat(row[:i], row[i+1:]))
	}
	return narrower
}

func (p *textPage) render(t table) string {
	writer := pretty.NewWriter()
	writer.SetStyle(pretty.Style{Box: pretty.BoxStyle{PaddingRight: "  "}})
	writer.SuppressTrailingSpaces()
	header := make(pretty.Row, len(t.columns))
	configs := make([]pretty.ColumnConfig, len(t.columns))
	for i, column := range t.columns {
		header[i] = p.paint(strings.ToUpper(column), toneFaint)
		configs[i] = pretty.ColumnConfig{Number: i + 1, Align: text.AlignLeft, AlignHeader: text.AlignLeft}
		if t.numeric(i) {
			configs[i].Align, configs[i].AlignHeader = text.AlignRight, text.AlignRight
		}
	}
	writer.SetColumnConfigs(configs)
	writer.AppendHeader(header)
	for _, cells := range t.rows {
		row := make(pretty.Row, len(cells))
		for i, c := range cells {
			shown := wording.Printable(c.text)
			if c.kind == kindShare && p.terminal.Width > 0 {
				shown += " " + bar(c.number)
			}
			row[i] = p.paint(shown, c.tone)
		}
		writer.AppendRow(row)
	}
	return writer.Render()
}

func bar(share float64) string {
	filled := int(min(1, max(0, share))*barColumns + 0.5)
	return strings.Repeat("█", filled) + strings.Repeat("·", barColumns-filled)
}

func (p *textPage) paint(s string, t tone) string {
	if !p.terminal.Colour || t == tonePlain || s == "" {
		return s
	}
	return "\x1b[" + toneCodes[t] + "m" + s + "\x1b[0m"
}
