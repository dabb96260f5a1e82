package render

import (
	"fmt"
	"io"
	"strings"

	"redisops/internal/wording"
)

// markdownPage draws blocks in GitHub's flavour of Markdown, for a ticket or a
// job summary.
type markdownPage struct{ strings.Builder }

func writeMarkdown(w io.Writer, r *Report, _ Terminal) error {
	page := new(markdownPage)
	fmt.Fprintf(page, "## redisops %s: %s\n", r.Verb, markdownCode(r.title()))
	for _, b := range r.blocks() {
		page.WriteByte('\n')
		page.draw(b)
	}
	fmt.Fprintf(page, "\n_%s_\n", markdownText(r.signature()))
	_, err := io.WriteString(w, page.String())
	return err
}

func (p *markdownPage) draw(b block) {
	switch b := b.(type) {
	case heading:
		fmt.Fprintf(p, "### %s\n", markdownText(string(b)))
	case paragraph:
		if b.tone == toneWarning {
			p.WriteString("> ")
		}
		p.WriteString(markdownCell(textCell(b.text).toned(b.tone)) + "\n")
	case table:
		p.table(b)
	case facts:
		p.facts(b)
	case item:
		fmt.Fprintf(p, "**%s** %s\n\n", markdownText(b.badge.text), markdownText(b.title))
		p.facts(b.facts)
	case command:
		line := wording.Printable(b.line)
		fence := backticksBeyond(line, 3)
		fmt.Fprintf(p, "%s:\n\n%ssh\n%s\n%s\n", markdownText(b.purpose), fence, line, fence)
	case steps:
		for i, s := range b {
			fmt.Fprintf(p, "%d. **%s** ", i+1, s.badge().text)
			if s.subject() != "" {
				p.WriteString(markdownCode(s.subject()) + ": ")
			}
			for _, line := range append([]string{s.withFurther(s.Message)}, s.advice()...) {
				fmt.Fprintf(p, "%s\\\n   ", markdownText(line))
			}
			p.WriteString(markdownCode(s.Command) + "\n")
		}
	case footnotes:
		for _, note := range b {
			fmt.Fprintf(p, "- %s\n", markdownText(note))
		}
	}
}

func (p *markdownPage) facts(list facts) {
	for i, f := range list {
		if f.label == "" && i > 0 { // it continues the one above
			fmt.Fprintf(p, "  - %s\n", markdownCell(f.value))
		} else {
			fmt.Fprintf(p, "- %s: %s\n", markdownText(f.label), markdownCell(f.value))
		}
	}
}

func (p *markdownPage) table(t table) {
	var rule strings.Builder
	for i, column := range t.columns {
		p.WriteString("| " + markdownText(column) + " ")
		if t.numeric(i) {
			rule.WriteString("--:|")
		} else {
			rule.WriteString("---|")
		}
	}
	p.WriteString("|\n|" + rule.String() + "\n")
	for _, row := range t.rows {
		for _, c := range row {
			// A bar ends a cell even inside code.
			p.WriteString("| " + strings.ReplaceAll(markdownCell(c), "|", `\|`) + " ")
		}
		p.WriteString("|\n")
	}
}

func markdownCell(c cell) string {
	switch {
	case c.text == "":
		return ""
	case c.kind == kindCode:
		return markdownCode(c.text)
	case c.tone == tonePlain || c.tone == toneFaint:
		return markdownText(c.text)
	}
	return "**" + markdownText(strings.TrimSpace(c.text)) + "**"
}

// markdownText keeps prose from becoming markup, a link or a mention. What it
// has between backticks stays code.
func markdownText(prose string) string {
	var out strings.Builder
	for text, isCode := range codeSpans(wording.Printable(prose)) {
		if isCode {
			out.WriteString(markdownCode(text))
			continue
		}
		for word := range strings.SplitAfterSeq(text, " ") {
			// No escape stops a host from linking these.
			if bare := strings.TrimSuffix(word, " "); strings.Contains(word, "@") || strings.Contains(word, "://") ||
				strings.Contains(word, "www.") {
				out.WriteString(markdownCode(bare) + word[len(bare):])
				continue
			}
			for _, r := range word {
				if strings.ContainsRune("\\`*_[]<>#&~$", r) {
					out.WriteByte('\\')
				}
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

func markdownCode(code string) string {
	code = wording.Printable(code)
	fence := backticksBeyond(code, 1)
	if strings.Contains(code, "`") || code == "" {
		code = " " + code + " " // a reader strips one space from each end
	}
	return fence + code + fence
}

// backticksBeyond returns a run of backticks that text does not contain.
func backticksBeyond(text string, least int) string {
	run := 0
	for i := range len(text) {
		if text[i] == '`' {
			run++
		} else {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
