package render

import (
	"cmp"
	"slices"

	"redisops/internal/rule"
)

func (res *Result) cards(p *htmlPage, r *Report) []card {
	cards := []card{{amongResults, "Findings", "Findings", func() { p.findings(res, r) }}}
	if len(res.Skipped) > 0 {
		cards = append(cards, card{atEnd, "Not checked", "Not checked", func() { p.skipped(res.Skipped) }})
	}
	return cards
}

func (p *htmlPage) findings(res *Result, r *Report) {
	p.draw(paragraph{summarise(&res.Result, r.Complete).text, toneFaint})
	// Every rule keeps its place when a page has no room for all findings.
	groups := res.ranked()
	perRule := max(1, p.rows/4/max(1, len(groups)))
	var shown []*rule.Finding
	hidden := 0
	for _, group := range groups {
		shown = append(shown, group[:min(len(group), perRule)]...)
		hidden += max(0, len(group)-perRule)
	}
	p.findingList(shown, true)
	p.leftOut(hidden)
	_, baselined := res.Split()
	p.acceptedFindings("In the baseline, so not failing", baselined)
	p.acceptedFindings("Suppressed by the policy", rule.PointersTo(res.Suppressed))
}

func (p *htmlPage) acceptedFindings(title string, list []*rule.Finding) {
	if most := 1 + p.rows/10; len(list) > 0 {
		p.draw(heading(title))
		p.findingList(list[:min(len(list), most)], false)
		p.leftOut(len(list) - most)
	}
}

// findingList makes the first finding of each rule the target of links, if asked to.
func (p *htmlPage) findingList(list []*rule.Finding, linked bool) {
	p.add(`<div class="findings">`)
	anchored := map[string]bool{}
	for _, f := range list {
		if linked && !anchored[f.Rule] {
			anchored[f.Rule] = true
			p.add(`<details id="rule-%s">`, f.Rule)
		} else {
			p.add("<details>")
		}
		p.add(`<summary><span class="badge %[1]s">%[1]s</span><span>`, f.Severity.String())
		if where := cmp.Or(f.Pattern, locationText(f.Location)); where != "" {
			p.add(`<code class="subject">%s</code>`, where)
		}
		p.add(`%s</span><small>%s</small></summary><dl class="facts">`, p.prose(f.Message), f.Rule)
		steps, rest := f.Steps(), *f
		rest.Pattern, rest.Commands = "", nil
		p.factRows(findingDetails(&rest))
		for i, step := range steps {
			p.add("<dt>%s</dt><dd>%s", stepLabel(i, steps), p.prose(step.Text))
			if lines := slices.Concat(step.Commands, step.Lines); len(lines) > 0 {
				p.command(lines...)
			}
			p.add("</dd>")
		}
		p.add("</dl></details>\n")
	}
	p.add("</div>")
}

// findingDetails is all of a finding but its message.
func findingDetails(f *rule.Finding) facts {
	details := findingItem(f, nil).facts
	if f.SuppressedBecause != "" {
		details = slices.Insert(details, 0, fact{"Accepted", textCell(f.SuppressedBecause)})
	}
	return details
}

func (p *htmlPage) skipped(list []rule.Skipped) {
	p.draw(paragraph{"These rules were not checked. That does not mean that they passed.", toneFaint})
	p.add(`<div class="findings">`)
	reasons := skippedBlocks(list)
	for _, b := range reasons[:min(len(reasons), p.rows)] {
		if reason, ok := b.(item); ok {
			p.add(`<details><summary><span class="badge %s">skipped</span><span>%s</span></summary>`, toneClasses[reason.badge.tone],
				p.prose(reason.title))
			p.facts(reason.facts)
			p.add("</details>")
		}
	}
	p.add("</div>")
}
