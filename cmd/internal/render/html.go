package render

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"slices"
)

var (
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
	//go:embed page/commands.js
	commandsScript string
	//go:embed page/search.js
	searchScript string
	//go:embed page/lists.js
	listsScript string
	//go:embed page/treemap.js
	treemapScript string
)

// maxBodyBytes keeps a page, with its style and script, under 2 MB: small enough to mail, whatever the keyspace.
const maxBodyBytes = 1_880_000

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

// writeHTML writes one self-contained page.
func writeHTML(w io.Writer, r *Report, _ Terminal) error {
	// The last script starts the others.
	script := `"use strict";` + "\n" + commandsScript + searchScript + listsScript + treemapScript + pageScript
	hash := sha256.Sum256([]byte(script))
	p := fullestPage(r)
	_, err := fmt.Fprintf(w, pageFrame, base64.StdEncoding.EncodeToString(hash[:]), p.text(r.tabTitle()), pageStyle, p.text(r.Verb),
		p.links, p.body.String(), script)
	return err
}

// fullestPage has everything if that fits, and otherwise about the longest lists that do.
// Each try tells what a further row takes, so a few tries are enough.
func fullestPage(r *Report) *htmlPage {
	const firstRows, fullEnough = 256, maxBodyBytes * 97 / 100
	fullest, tooMany := new(htmlPage), math.MaxInt32
	for rows := firstRows; rows > fullest.rows; {
		p := drawPage(r, rows)
		switch size := p.body.Len(); {
		case p.overflows():
			tooMany, rows = rows, (fullest.rows+rows)/2
		case !p.shortened || size > fullEnough:
			return p
		default:
			perRow := 1 + max(0, size-fullest.body.Len())/(rows-fullest.rows)
			more := (maxBodyBytes - size) / perRow * 98 / 100
			fullest, rows = p, min(rows+more, (rows+tooMany)/2)
		}
	}
	return fullest
}

func drawPage(r *Report, rows int) *htmlPage {
	p := &htmlPage{rows: rows, commands: r.Commands, offers: offerData{formIndex: map[string]int{}, rowOfPattern: map[string]int{}}}
	p.report(r)
	return p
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
		if !p.overflows() {
			p.card(c)
		}
	}
	p.add("</main><footer>")
	p.draw(r.provenanceBlocks()...)
	p.add("<p>%s</p></footer>\n", r.signature())
	if len(p.offers.Rows) > 0 {
		embedData(p, "offers-data", &p.offers)
	}
}
