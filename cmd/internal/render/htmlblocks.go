package render

import (
	"fmt"
	"html"
	"strings"
	"unicode/utf8"

	"redisops/internal/wording"
)

// markup is HTML in which all text from a report has been escaped. Only text,
// prose and code make one from a string.
type markup string

// htmlPage collects the body of a page.
type htmlPage struct {
	body strings.Builder
	// links lead to the sections that have a short name.
	links markup
	// rows is the most entries of any one list, and chars the longest text.
	rows, chars int
}

// add is Printf for constant formats. Strings among args are escaped.
func (p *htmlPage) add(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = p.text(text)
		}
	}
	fmt.Fprintf(&p.body, format, args...)
}

func (p *htmlPage) text(s string) markup {
	return markup(html.EscapeString(shorten(wording.Printable(s), p.chars)))
}

func (p *htmlPage) code(s string) markup { return "<code>" + p.text(s) + "</code>" }

func (p *htmlPage) prose(s string) markup {
	var out markup
	for text, isCode := range codeSpans(shorten(wording.Printable(s), 4*p.chars)) {
		if text := markup(html.EscapeString(text)); isCode {
			out += "<code>" + text + "</code>"
		} else {
			out += text
		}
	}
	return out
}

// shorten cuts text to about most bytes, and says how long it was.
func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	for most > 0 && !utf8.RuneStart(text[most]) {
		most--
	}
	return fmt.Sprintf("%s… (cut from %s)", text[:most], wording.Plural(int64(len(text)), "byte"))
}

var toneClasses = [...]markup{toneStrong: "strong", toneFaint: "faint", toneGood: "good", toneWarning: "warning", toneBad: "bad"}

func (p *htmlPage) card(c card) {
	if c.link == "" {
		p.add("<section>")
	} else {
		id := p.text(strings.ToLower(strings.ReplaceAll(c.link, " ", "-")))
		p.links += `<a href="#` + id + `">` + p.text(c.link) + "</a>"
		p.add(`<section id="%s">`, id)
	}
	p.add("<h2>%s</h2>", c.title)
	c.draw()
	p.add("</section>\n")
}

func (p *htmlPage) draw(blocks ...block) {
	for i, b := range blocks {
		if i == p.rows {
			p.leftOut(len(blocks) - i)
			return
		}
		switch b := b.(type) {
		case heading:
			p.add("<h3>%s</h3>", string(b))
		case paragraph:
			p.add(`<p class="%s">%s</p>`, toneClasses[b.tone], p.prose(b.text))
		case table:
			p.table(b)
		case facts:
			p.facts(b)
		case item:
			p.add(`<p><span class="badge %s">%s</span> %s</p>`, toneClasses[b.badge.tone], b.badge.text, p.prose(b.title))
			p.facts(b.facts)
		case command:
			p.add("<p>%s:</p>", p.prose(b.purpose))
			p.command(b.line)
		case footnotes:
			p.add(`<ul class="notes">`)
			for _, note := range b[:min(len(b), p.rows)] {
				p.add("<li>%s</li>", p.prose(note))
			}
			p.add("</ul>")
			p.leftOut(len(b) - p.rows)
		}
	}
}

func (p *htmlPage) leftOut(n int) {
	if n > 0 {
		p.add(`<p class="faint">%s more did not fit this page; --format json has them all.</p>`, count(int64(n)))
	}
}

// command offers lines for copying. One that would have to be cut is withheld,
// since the rest could name another key.
func (p *htmlPage) command(lines ...string) {
	var printable []string
	for _, line := range lines {
		printable = append(printable, wording.Printable(line))
	}
	if text := strings.Join(printable, "\n"); len(text) <= 4*p.chars {
		p.add(`<div class="command"><code>%s</code></div>`, markup(html.EscapeString(text)))
	} else {
		p.add(`<p class="faint">The command is too long for this page; --format json has it.</p>`)
	}
}

func (p *htmlPage) cell(c cell) markup {
	switch c.kind {
	case kindCode:
		return p.code(c.text)
	case kindShare:
		return p.text(c.text) + `<i class="meter" ` + shareStyle(c.number) + "></i>"
	default:
		return p.prose(c.text)
	}
}

// shareStyle sizes a bar. Any share above nothing stays visible.
func shareStyle(share float64) markup {
	if share > 0 {
		return markup(fmt.Sprintf(`style="--share:%.1f%%"`, 100*min(max(share, 0.01), 1)))
	}
	return `style="--share:0%"`
}

func (p *htmlPage) facts(list facts) {
	p.add(`<dl class="facts">`)
	p.factRows(list)
	p.add("</dl>")
}

func (p *htmlPage) factRows(list facts) {
	for _, f := range list[:min(len(list), p.rows)] {
		if f.label != "" {
			p.add("<dt>%s</dt>", f.label)
		}
		p.add(`<dd class="%s">%s</dd>`, toneClasses[f.value.tone], p.cell(f.value))
	}
}

// table puts a last column of names first, where a narrow screen shows it.
func (p *htmlPage) table(t table) {
	order := make([]int, len(t.columns))
	numeric := make([]bool, len(t.columns))
	last := len(order) - 1
	nameFirst := len(t.rows) > 0 && (t.rows[0][last].kind == kindCode || t.numeric(0) && !t.numeric(last))
	for i := range order {
		if order[i], numeric[i] = i, t.numeric(i); nameFirst {
			order[i] = (i + last) % len(order)
		}
	}
	p.add(`<div class="scroll"><table><thead><tr>`)
	for _, i := range order {
		if numeric[i] {
			p.add(`<th class="number">%s</th>`, t.columns[i])
		} else {
			p.add("<th>%s</th>", t.columns[i])
		}
	}
	p.add("</tr></thead><tbody>")
	for _, row := range t.rows[:min(len(t.rows), p.rows)] {
		p.add("<tr>")
		for _, i := range order {
			p.tableCell(row[i], numeric[i])
		}
		p.add("</tr>\n")
	}
	p.add("</tbody></table></div>")
	p.leftOut(len(t.rows) - p.rows)
}

func (p *htmlPage) tableCell(c cell, numeric bool) {
	const longText = 30 // bytes from which text may wrap
	class := toneClasses[c.tone]
	switch {
	case c.kind == kindNumber || c.kind == kindShare:
		p.add(`<td class="number %s" data-n="%.12g">%s</td>`, class, c.number, p.cell(c))
		return
	case numeric:
		class += " number"
	case c.kind == kindCode || len(c.text) > longText:
		class += " wide"
	}
	p.add(`<td class="%s">%s</td>`, class, p.cell(c))
}
