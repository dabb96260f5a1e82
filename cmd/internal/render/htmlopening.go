package render

import (
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// marks are the words that nobody may miss who reads the page, or only its title.
func (r *Report) marks() (marks []string) {
	add := func(applies bool, word string) {
		if applies {
			marks = append(marks, word)
		}
	}
	add(r.Failed, "FAILED")
	add(!r.Complete && !r.Failed, "PARTIAL")
	add(r.Sampled, "SAMPLED")
	add(!r.Selection.IsZero() && r.Deletion == nil, "FILTERED")
	add(r.Redacted, "REDACTED")
	return marks
}

func (r *Report) pageTitle() string {
	if r.Diff == nil {
		return r.title()
	}
	older, newer := r.Diff.sideNames(r.Target)
	return strings.TrimPrefix(r.Name+" · Old: "+older+" → New: "+newer, " · ")
}

// tabTitle has the marks first, since a browser's tab shows only the start.
func (r *Report) tabTitle() string {
	return strings.Join(append(r.marks(), r.pageTitle(), "redisops "+r.Verb, r.Started.UTC().Format(time.DateOnly)), " · ")
}

// opening says what was read and when, then how far it can be trusted, then the result.
func (p *htmlPage) opening(r *Report) {
	p.add(`<div class="title"><h1>%s</h1>`, r.pageTitle())
	for _, mark := range r.marks() {
		p.add(` <b class="mark">%s</b>`, mark)
	}
	p.add(`</div><p class="when">Run on <time datetime="%s">%s</time>%s</p>`,
		r.Started.UTC().Format(time.RFC3339), instant(r.Started), r.describeSources())
	p.caveats(r.shortfalls(), r.Failed)
	if r.Redacted {
		p.add(`<div class="caveat low"><b>Key names are hidden.</b> Patterns stand for them, and <code>{word1}</code>, <code>{word2}</code> ` +
			`and so on each stand for one word that may be private. Commands that would name a key are left out.</div>`)
	}
	p.verdict(r)
	if figures := r.pageFigures(); len(figures) > 0 {
		p.add(`<dl class="tiles">`)
		for _, f := range figures {
			p.add("<div><dt>%s</dt><dd>%s<small>%s</small></dd></div>", f.label, f.value, f.remark)
		}
		p.add("</dl>")
	}
}

// caveats keeps a long list closed, so that it does not push the result out of sight.
func (p *htmlPage) caveats(all []string, failed bool) {
	const open = 3
	if len(all) == 0 {
		return
	}
	boxTone := toneWarning
	if failed {
		boxTone = toneBad
	}
	p.add(`<div%s role="alert">`, classes("caveat", toneClasses[boxTone]))
	for i, caveat := range head(all, max(p.rows, open+1)) {
		if i == open {
			p.add("<details><summary>%s</summary>", wording.Plural(int64(len(all)-open), "more warning"))
		}
		p.add("<p>%s</p>", p.prose(caveat))
	}
	if len(all) > open {
		p.leftOut(len(all)-max(p.rows, open+1), "warning")
		p.add("</details>")
	}
	p.add("</div>")
}

// verdict has the answer that the reader came for in the largest type: the cause, if one was found.
func (p *htmlPage) verdict(r *Report) {
	var word cell
	var reason string
	switch {
	case r.Fleet != nil:
		word, reason = r.Fleet.headline(r)
	case r.Result != nil || r.Failed:
		word, reason = r.headline()
	default:
		return
	}
	cause := r.causeText()
	boxTone := word.tone
	if cause != "" {
		boxTone = toneBad
	} else if r.Traffic != nil {
		cause = r.Traffic.summary()
	}
	p.add(`<div%s>`, classes("verdict", toneClasses[boxTone]))
	if cause != "" {
		p.add(`<p class="lead">%s</p>`, p.prose(cause))
	}
	p.add(`<b%s>%s</b><p>%s</p><div>`, classes(toneClasses[word.tone]), word.text, reason)
	counts := map[rule.Severity]int64{}
	for _, group := range r.Result.ranked() {
		for _, f := range group {
			counts[f.Severity]++
		}
	}
	for severity := rule.Critical; severity >= rule.Info; severity-- {
		if counts[severity] > 0 {
			p.add(`<span class="badge %[1]s">%[2]s %[1]s</span>`, severity.String(), count(counts[severity]))
		}
	}
	p.add("</div></div>")
}

// pageFigures adds to the figures of every format those that only a page has room for.
func (r *Report) pageFigures() []figure {
	if r.Diff != nil {
		return r.Diff.pageFigures()
	}
	figures := r.figures()
	if h := r.History; h != nil && h.Days != nil {
		figures = append(figures, figure{label: "Full in", value: h.daysCell().text, remark: "if it keeps growing like this"})
	}
	return figures
}

// describeSources gives what the sources have in common, each part after a dot.
func (r *Report) describeSources() string {
	var parts []string
	if len(r.Sources) > 1 && r.Diff == nil {
		parts = append(parts, wording.Plural(int64(len(r.Sources)), "source"))
	}
	for _, shard := range r.Sources {
		if shard.Server.Known() && !slices.Contains(parts, shard.Server.String()) {
			parts = append(parts, shard.Server.String())
		}
	}
	if r.Diff == nil && len(r.Sources) > 0 && r.Sources[0].Kind == keyspace.KindDump && !r.oldestSource().IsZero() {
		parts = append(parts, "dump saved on "+instant(r.oldestSource()))
	}
	if !r.Selection.IsZero() {
		parts = append(parts, "only keys selected by "+r.Selection.String())
	}
	return strings.Join(append([]string{""}, parts...), " · ")
}
