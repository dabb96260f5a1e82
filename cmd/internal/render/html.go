package render

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

var (
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
	//go:embed page/treemap.js
	treemapScript string
)

// maxPageBytes keeps a page small enough to mail, whatever the keyspace.
const maxPageBytes = 1_900_000

// pageFrame allows the page its own script and nothing else: no request, and no
// script that a flaw in escaping might let a key name bring in.
const pageFrame = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-%s'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<header class="top"><div><span class="brand">redisops <span>%s</span></span><nav aria-label="Sections">%s</nav></div></header>
%s<script>%s</script>
</body>
</html>
`

// writeHTML writes one self-contained page, with shorter lists until it fits.
func writeHTML(w io.Writer, r *Report, _ Terminal) error {
	script := pageScript + treemapScript
	hash := sha256.Sum256([]byte(script))
	for rows, chars := 1000, 400; ; rows, chars = rows/2, max(100, chars*3/4) {
		p := &htmlPage{rows: rows, chars: chars}
		p.report(r)
		if len(pageStyle)+len(script)+p.body.Len() < maxPageBytes || rows == 1 {
			title := fmt.Sprintf("%s · redisops %s · %s", r.title(), r.Verb, r.Started.UTC().Format(time.DateOnly))
			_, err := fmt.Fprintf(w, pageFrame, base64.StdEncoding.EncodeToString(hash[:]), p.text(title), pageStyle, p.text(r.Verb),
				p.links, p.body.String(), script)
			return err
		}
	}
}

// A pageSection has cards of its own design. Any other section gets one card with its blocks.
type pageSection interface {
	cards(p *htmlPage, r *Report) []card
}

// card is one box of a page. With a link it also appears in the page's menu.
type card struct {
	place       cardPlace
	link, title string
	draw        func()
}

// cardPlace orders the cards of a page. Within one place they follow their sections.
type cardPlace uint8

const (
	atTop cardPlace = iota
	amongResults
	amongDetails
	atEnd
)

func (p *htmlPage) report(r *Report) {
	var cards []card
	for _, s := range r.sections() {
		if designed, ok := s.(pageSection); ok {
			cards = append(cards, designed.cards(p, r)...)
		} else {
			cards = append(cards, card{amongResults, "", r.Verb, func() { p.draw(s.blocks(r)...) }})
		}
	}
	slices.SortStableFunc(cards, func(a, b card) int { return cmp.Compare(a.place, b.place) })
	p.add("<main>")
	p.opening(r)
	for _, c := range cards {
		p.card(c)
	}
	p.add("</main><footer>")
	p.draw(r.provenanceBlocks()...)
	p.add("<p>%s</p></footer>\n", r.signature())
}

// opening says what was read and when, then how far it can be trusted, then the result.
func (p *htmlPage) opening(r *Report) {
	p.add(`<h1>%s</h1><p class="when">Run on <time datetime="%s">%s</time>%s</p>`,
		r.title(), r.Started.UTC().Format(time.RFC3339), instant(r.Started), r.describeSources())
	caveats := r.shortfalls()
	for _, caveat := range caveats[:min(len(caveats), p.rows)] {
		p.add(`<div class="caveat warning" role="alert">%s</div>`, p.prose(caveat))
	}
	p.leftOut(len(caveats) - p.rows)
	if r.Fleet != nil {
		r.Fleet.drawOpening(p, r)
	}
	if r.Result != nil || r.Failed {
		word, reason := r.headline()
		reason = strings.TrimSpace(r.causeText() + " " + reason)
		p.add(`<div class="verdict %s"><b>%s</b><p>%s</p><div>`, toneClasses[word.tone], word.text, reason)
		counts := map[rule.Severity]int64{}
		for _, group := range r.Result.ranked() {
			counts[group[0].Severity] += int64(len(group))
		}
		for severity := rule.Critical; severity >= rule.Info; severity-- {
			if counts[severity] > 0 {
				p.add(`<span class="badge %[1]s">%[2]s %[1]s</span>`, severity.String(), count(counts[severity]))
			}
		}
		p.add("</div></div>")
	}
	if figures := r.figures(); len(figures) > 0 {
		p.add(`<dl class="tiles">`)
		for _, f := range figures {
			p.add("<div><dt>%s</dt><dd>%s<small>%s</small></dd></div>", f.label, f.value, f.remark)
		}
		p.add("</dl>")
	}
}

// describeSources gives what the sources have in common, each part after a dot.
func (h *Header) describeSources() string {
	var parts []string
	if len(h.Sources) > 1 {
		parts = append(parts, wording.Plural(int64(len(h.Sources)), "source"))
	}
	for _, shard := range h.Sources {
		if shard.Server.Known() && !slices.Contains(parts, shard.Server.String()) {
			parts = append(parts, shard.Server.String())
		}
	}
	if len(h.Sources) > 0 && h.Sources[0].Kind == keyspace.KindDump && !h.Sources[0].Now.IsZero() {
		parts = append(parts, "saved "+instant(h.Sources[0].Now))
	}
	if !h.Selection.IsZero() {
		parts = append(parts, "only "+h.Selection.String())
	}
	if h.Redacted {
		parts = append(parts, "key names redacted")
	}
	return strings.Join(append([]string{""}, parts...), " · ")
}
