package render

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"redisops/internal/wording"
)

func (f *Fleet) cards(p *htmlPage, r *Report) []card {
	cards := []card{{atTop, "Deployments", "Deployments, the worst first", func() { f.drawDeployments(p, r) }}}
	if len(f.Shared) > 0 {
		cards = append(cards, card{amongResults, "Findings", sharedTitle, func() { f.drawShared(p) }})
	}
	if len(f.Versions) > 0 {
		cards = append(cards, card{amongResults, "Versions", versionsTitle, func() { p.table(f.versionTable()) }})
	}
	if len(f.Owners) > 0 {
		cards = append(cards, card{amongResults, "Owners", ownersTitle, func() { p.table(f.ownerTable()) }})
	}
	return cards
}

// drawName leads to the deployment's page, if that lies below this one.
func (f *Fleet) drawName(p *htmlPage, name, anchor string) {
	if f.Linked {
		p.add(`<a href="./%s/index.html%s">%s</a>`, url.PathEscape(name), anchor, name)
	} else {
		p.add("%s", name)
	}
}

func (f *Fleet) drawShared(p *htmlPage) {
	p.add(`<div class="findings">`)
	for _, s := range f.Shared {
		p.add(`<details><summary><span class="badge %[1]s">%[1]s</span><span>%[2]s <span class="aside">on %[3]s</span></span><small>%[4]s</small>`,
			s.Severity.String(), p.prose(s.Title), wording.Plural(int64(len(s.Deployments)), "deployment"), s.Rule)
		p.add(`</summary><div class="facts"><p class="names">`)
		for _, name := range s.Deployments[:min(len(s.Deployments), p.rows)] {
			p.add("<span>")
			f.drawName(p, name, "#findings")
			p.add("</span> ")
		}
		p.add("</p></div>")
		p.leftOut(len(s.Deployments)-p.rows, "deployment")
		p.add("</details>\n")
	}
	p.add("</div>")
}

func (f *Fleet) drawDeployments(p *htmlPage, r *Report) {
	p.add(`<div class="scroll"><table class="fleet"><thead><tr><th>Deployment</th><th>Verdict</th><th class="number">New findings</th>` +
		`<th class="number">Used</th><th class="number">Of limit</th><th>Trend</th><th class="number">Full in</th><th>First step</th></tr></thead><tbody>`)
	for _, d := range head(f.Deployments, p.rows) {
		p.add(`<tr><td class="name">`)
		f.drawName(p, d.Name, "")
		p.add(`<small>%s</small>`, d.Owner)
		if d.Checked.Before(r.Started) { // --only left it out
			p.add(`<small class="warning">checked %s</small>`, instant(d.Checked))
		} else if !d.DataTime.IsZero() && d.Checked.Sub(d.DataTime) > 2*day {
			p.add(`<small class="warning">saved %s</small>`, d.DataTime.UTC().Format(time.DateOnly))
		}
		word := d.verdictCell()
		p.add(`</td><td><span class="badge %s">%s</span></td>`, toneClasses[word.tone], word.text)
		p.tableCell(optionalCell(d.NewFindings, countCell), true)
		p.tableCell(optionalCell(d.Used, sizeCell), true)
		p.tableCell(d.fullnessCell(), true)
		p.add("<td>%s</td>", sparkDrawing(d.Recent))
		if d.Reason == MemoryUnknown {
			p.tableCell(unknownCell(), true)
		} else {
			p.tableCell(d.daysCell(), true)
		}
		p.add(`<td class="wide">%s</td></tr>`+"\n", p.prose(d.nextText()))
	}
	p.add("</tbody></table></div>")
	p.leftOut(len(f.Deployments)-p.rows, "deployment")
}

func sparkDrawing(figures []int64) markup {
	const width, height = 80, 20
	if len(figures) < 2 {
		return ""
	}
	var places strings.Builder
	for i, level := range heights(figures) {
		fmt.Fprintf(&places, "%d,%.1f ", i*width/(len(figures)-1), height*(1-level))
	}
	const drawing = `<svg class="spark" viewBox="0 0 %d %d" role="img" aria-label="Memory in the last %d runs"><polyline points="%s"/></svg>`
	return markup(fmt.Sprintf(drawing, width, height, len(figures), places.String()))
}
