package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/wording"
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
	p.findingList(res.ranked(), true)
	_, baselined := res.Split()
	p.acceptedFindings("In the baseline, so these do not fail the run", baselined)
	p.acceptedFindings("Suppressed by the policy", rule.PointersTo(res.Suppressed))
}

func (p *htmlPage) acceptedFindings(title string, list []*rule.Finding) {
	if len(list) > 0 {
		p.draw(heading(title))
		p.findingList(rule.Group(list), false)
	}
}

// findingAnchor names the finding at some place, from 0, among those of its rule and severity.
func findingAnchor(f *rule.Finding, place int) string {
	return fmt.Sprintf("%s-%s-%d", f.Rule, f.Severity, place+1)
}

// findingList shortens only the longest groups, so every rule keeps its place on a full page.
func (p *htmlPage) findingList(groups [][]*rule.Finding, linked bool) {
	p.add(`<div class="findings">`)
	for _, group := range groups {
		for i, f := range head(group, p.rows) {
			switch {
			case p.overflows():
				return
			case linked:
				p.add(`<details id="%s">`, findingAnchor(f, i))
			default:
				p.add("<details>")
			}
			p.finding(f)
			p.add("</details>\n")
		}
	}
	p.add("</div>")
	for _, group := range groups {
		if hidden := int64(len(group) - p.rows); hidden > 0 {
			p.sayLeftOut(wording.Plural(hidden, "more finding") + " of the rule " + group[0].Rule)
		}
	}
}

func (p *htmlPage) finding(f *rule.Finding) {
	p.add(`<summary><span class="badge %[1]s">%[1]s</span><span>`, f.Severity.String())
	p.message(cmp.Or(f.Pattern, locationText(f.Location)), f.Key, f.Message)
	p.add(`</span><small>%s</small></summary><dl class="facts">`, f.Rule)
	steps, rest := f.Steps(), *f
	if rest.Commands = nil; f.Key == "" { // else the summary has the key, and not its pattern
		rest.Pattern = ""
	}
	p.factRows(findingDetails(&rest))
	for i, step := range steps {
		p.add("<dt>%s</dt><dd>%s", stepLabel(i, steps), p.prose(step.Text))
		if lines := slices.Concat(step.Commands, step.Lines); len(lines) > 0 {
			p.command(lines...)
		}
		p.add("</dd>")
	}
	p.add("</dl>")
}

// message begins with what it is about: the key, if it names one first, or else the subject.
func (p *htmlPage) message(subject, key, text string) {
	if rest, named := strings.CutPrefix(text, key+" "); named && key != "" {
		subject, text = key, rest
	}
	if subject != "" {
		p.add(`<code class="subject">%s</code> `, subject)
	}
	p.add("%s", p.prose(text))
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
	p.draw(paragraph{"These rules did not run, so it is not known whether they would pass.", toneFaint})
	p.add(`<div class="findings">`)
	rules := map[string]int64{}
	for _, skipped := range list {
		rules[skipped.Reason]++
	}
	for _, b := range skippedBlocks(list) {
		if reason, ok := b.(item); ok {
			p.add(`<details><summary><span class="badge %s">%s</span><span>%s</span></summary>`, toneClasses[reason.badge.tone],
				wording.Plural(rules[reason.title], "rule"), p.prose(reason.title))
			p.facts(reason.facts)
			p.add("</details>")
		}
	}
	p.add("</div>")
}
