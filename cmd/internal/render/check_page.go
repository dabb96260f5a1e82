package render

import (
	"strings"

	"redisops/internal/rule"
)

func (c *Check) cards(p *htmlPage, r *Report) []card {
	if len(c.FirstSteps) == 0 && c.Busy == nil {
		return nil
	}
	return []card{{atTop, "Do first", "Do first", func() {
		p.add(`<ol class="steps">`)
		for _, s := range c.FirstSteps {
			p.step(&s, p.anchorOf(&s, r.Result))
		}
		p.add("</ol>")
		p.draw(c.Busy.blocks()...)
	}}}
}

// anchorOf leads to the finding that a step stands for. It is empty if the page lacks that.
func (p *htmlPage) anchorOf(s *Step, res *Result) string {
	for _, group := range res.ranked() {
		for i, f := range head(group, p.rows) {
			if f.Rule == s.Rule && f.Pattern == s.Pattern && f.Message == s.Message {
				return findingAnchor(f, i)
			}
		}
	}
	return ""
}

func (p *htmlPage) step(s *Step, anchor string) {
	if s.Cause {
		p.add(`<li class="cause"><p><span class="badge %s">cause</span> `, rule.Critical.String())
	} else {
		p.add(`<li><p><span class="badge %[1]s">%[1]s</span> `, s.Severity.String())
	}
	message := s.Message
	if s.further() != "" {
		message = strings.TrimSuffix(message, ".")
	}
	p.message(s.subject(), s.Key, message)
	p.add(`<span class="aside">%s</span>`, s.further())
	if s.Fix == "" && anchor != "" {
		p.add(` <a href="#%s">See the fix</a>`, anchor)
	}
	p.add("</p>")
	advice := s.advice()
	if len(advice) == 0 {
		advice = []string{"To see more:"}
	}
	for _, line := range advice {
		p.add(`<p class="advice">%s</p>`, p.prose(line))
	}
	p.command(s.Command)
	p.add("</li>")
}
