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
	// rows is the most entries of any one list.
	rows int
	// shortened says that a list had more.
	shortened bool
	// commands is nil if the rows of tables have none.
	commands RowCommands
	offers   offerData
}

// The most bytes of one piece of text on a page.
const (
	longestName    = 400
	longestProse   = 1600
	longestCommand = 2000
)

// overflows lets a long list end early on a page that will be drawn again, with fewer rows.
func (p *htmlPage) overflows() bool { return p.body.Len() > maxBodyBytes && p.rows > 1 }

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
	return markup(html.EscapeString(shorten(wording.Printable(s), longestName)))
}

func (p *htmlPage) code(s string) markup { return "<code>" + p.text(s) + "</code>" }

func (p *htmlPage) prose(s string) markup {
	var out markup
	for text, isCode := range codeSpans(shorten(wording.Printable(s), longestProse)) {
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
	const leastBlocks = 50 // more than any section has unless it lists something
	for i, b := range blocks {
		if i == max(p.rows, leastBlocks) {
			p.leftOut(len(blocks)-i, "line")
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
			p.leftOut(len(b)-p.rows, "note")
		}
	}
}

func (p *htmlPage) leftOut(n int, noun string) {
	if n > 0 {
		p.sayLeftOut(wording.Plural(int64(n), "more "+noun))
	}
}

func (p *htmlPage) sayLeftOut(what string) {
	p.shortened = true
	p.add(`<p class="warning left-out">%s did not fit this page. <code>--format json</code> has everything.</p>`, what)
}

// command offers lines for copying. They are never cut, since what remains could name another key.
func (p *htmlPage) command(lines ...string) {
	if text := commandLines(lines); len(text) <= longestCommand {
		p.add(`<div class="command"><code>%s</code></div>`, markup(html.EscapeString(text)))
	} else {
		p.add(`<p class="faint">The command is too long for this page; <code>--format json</code> has it.</p>`)
	}
}

func commandLines(lines []string) string {
	printable := make([]string, len(lines))
	for i, line := range lines {
		printable[i] = wording.Printable(line)
	}
	return strings.Join(printable, "\n")
}

// classes writes the attribute, or nothing if all names are empty.
func classes(names ...markup) (attribute markup) {
	for _, name := range names {
		if name != "" {
			attribute += " " + name
		}
	}
	if attribute == "" {
		return ""
	}
	return ` class="` + attribute[1:] + `"`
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
	for _, f := range list {
		if f.label != "" {
			p.add("<dt>%s</dt>", f.label)
		}
		p.add(`<dd%s>%s</dd>`, classes(toneClasses[f.value.tone]), p.cell(f.value))
	}
}
