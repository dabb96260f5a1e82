package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

func (m *Memory) cards(p *htmlPage, r *Report) []card {
	var cards []card
	if lead := m.leadBlocks(r); lead != nil {
		cards = append(cards, card{atTop, "Not keys", "Memory that is not keys", func() { p.draw(lead...) }})
	}
	if m.Total.Keys == 0 {
		return append(cards, card{atTop, "", "Memory", func() { p.draw(m.blocks(r)[len(m.leadBlocks(r)):]...) }})
	}
	if m.hasFitCard(r) {
		cards = append(cards, m.fitCard(p, r))
	}
	cards = append(cards, card{atTop, "Memory", "Memory by pattern", func() {
		p.treemap(m)
	}})
	if savings := m.pageSavings(); savings != nil {
		cards = append(cards, card{amongDetails, "Savings", savingsTitle, func() { p.draw(savings...) }})
	}
	cards = append(cards, card{amongDetails, "Expiry", "TTL and expiry", func() {
		p.add(`<div class="pair">`)
		p.bars("Time left to live", m.TTLRanges, m.Total)
		p.timeline(m.Expiries)
		p.add("</div>")
	}})
	if m.Balance != nil {
		cards = append(cards, card{amongDetails, "Shards", "Shard balance", func() { p.balance(m) }})
	}
	return append(cards, card{amongDetails, "", "Breakdown", func() { p.divisions(m, r) }}, card{amongDetails, "Patterns", "Patterns", func() {
		p.table(m.pageTable(p.rows))
		p.leftOut(len(m.Patterns)-p.rows, "pattern")
	}})
}

// pageSavings names each explanation by its change, since the rows of a page can be sorted.
func (m *Memory) pageSavings() []block {
	blocks := m.savingsBlocks(len(m.Savings))
	for i, b := range blocks {
		switch b := b.(type) {
		case table:
			blocks[i] = b.without("row")
		case facts:
			for n, how := range b {
				first := slices.IndexFunc(m.Savings, func(s bigkey.Saving) bool { return s.How == how.value.text })
				b[n].label = m.Savings[first].Change
			}
		}
	}
	return blocks
}

func (m *Memory) hasFitCard(r *Report) bool { return m.Fit != nil && r.Selection.IsZero() }

// fitCard comes early if there is a limit to answer yes or no by.
func (m *Memory) fitCard(p *htmlPage, r *Report) card {
	place, answerTone := amongDetails, toneStrong
	if m.Fit.Fits != nil {
		place, answerTone = atTop, cmp.Or(m.fitTone(), toneStrong)
	}
	return card{place, "Fit", "Will it fit?", func() {
		p.add(`<p%s>%s.</p>`, classes("lead", toneClasses[answerTone]), m.fitAnswer(r)+m.fitPhrase(r))
		p.draw(m.fitBlocks(r)[1:]...) // the first is the answer as a heading
		if m.Fit.Limit == nil {
			p.draw(paragraph{"To compare this with a limit, add `--server-setting maxmemory=SIZE`.", toneFaint})
		}
	}}
}

func (p *htmlPage) divisions(m *Memory, r *Report) {
	p.add(`<div class="pair">`)
	divisions := m.divisions()
	// Charts of a like height stand side by side.
	slices.SortStableFunc(divisions, func(a, b division) int { return len(b.rows) - len(a.rows) })
	for _, b := range divisions {
		if b.name != "ttl_ranges" && b.name != "expiry_timeline" && (b.name != "databases" || len(b.rows) > 1) {
			p.bars(b.title, b.rows, m.Total)
		}
	}
	if server := m.serverBlocks(r); server != nil && !m.hasFitCard(r) {
		p.add("<div>")
		p.draw(server...)
		p.add("</div>")
	}
	p.add("</div>")
	p.draw(m.hottestBlocks()...)
}

func (p *htmlPage) balance(m *Memory) {
	var shards []bigkey.Range
	for _, shard := range m.Balance.Shards {
		if shard.Partial {
			shard.Shard += " (partial)"
		}
		shards = append(shards, bigkey.Range{Range: shard.Shard, Amount: shard.Amount})
	}
	p.bars(balanceTitle(m.Balance), shards, m.Total)
	p.draw(skewBlocks(m.Balance, m.Total, View{All: true})...)
}

// pageTable has one pattern to a row and no row of sums, so that it can be sorted.
func (m *Memory) pageTable(most int) table {
	t := amountTable("mean", "largest", "no ttl", "idle", "types", "owner", "pattern")
	for _, row := range m.Patterns[:min(len(m.Patterns), most)] {
		kinds := strings.Join(typeNames(row.Types), ", ")
		if row.Framework != "" {
			kinds += " (" + row.Framework + ")"
		}
		t.rows = append(t.rows, amountCells(row.Amount, m.Total, optionalCell(row.MeanBytes, sizeCell), optionalCell(row.MaxBytes, sizeCell),
			optionalShare(row.NoTTLShare).withoutBar(), optionalCell(row.MeanIdle, idleCell), textCell(kinds), textCell(row.Owner),
			codeCell(row.Pattern)))
	}
	return m.withoutEmptyColumns(t)
}

// bars draws the shares of memory, or of keys where the memory is unknown.
func (p *htmlPage) bars(title string, rows []bigkey.Range, total keyspace.Amount) {
	p.add(`<div><h3>%s</h3><div class="bars">`, title)
	for _, row := range rows[:min(len(rows), p.rows)] {
		share := cmp.Or(row.ShareOf(total), new(float64(row.Keys)/float64(total.Keys)))
		p.add(`<span>%s</span><i %s title="%s"></i><span class="number">%s</span><span class="number faint">%s</span>`,
			row.Range, shareStyle(*share), wording.Percent(*share), sizeText(row.Amount), wording.Plural(row.Keys, "key"))
	}
	p.add("</div>")
	p.leftOut(len(rows)-p.rows, "row")
	p.add("</div>")
}

// horizon is a stretch of the future in which the timeline's periods have one length.
type horizon struct {
	name  string
	step  time.Duration
	steps int
}

// timeline draws a chart for each horizon in which more keys expire than in the
// one before. One chart for all would hide a spike within a minute or an hour.
func (p *htmlPage) timeline(periods []bigkey.ExpiryPeriod) {
	const fewKeys = 100 // beside a hundred times as many later on, they are no spike
	var drawn, expiring int64
	for _, period := range periods {
		expiring += period.Keys
	}
	for _, h := range []horizon{{"hour", time.Minute, 60}, {"48 hours", time.Hour, 48}, {"90 days", day, 90}} {
		within, columns := keyspace.NoKeys(), slices.Repeat([]keyspace.Amount{keyspace.NoKeys()}, h.steps)
		for _, period := range periods {
			if i := period.From / int64(h.step.Seconds()); i >= 0 && i < int64(h.steps) {
				within, columns[i] = within.Plus(period.Amount), columns[i].Plus(period.Amount)
			}
		}
		isTrifle := h.step < day && within.Keys < min(fewKeys, expiring/fewKeys)
		if within.Keys > drawn && !isTrifle {
			drawn = within.Keys
			p.expiryChart(h, within, columns)
		}
	}
	if drawn == 0 {
		p.add(`<div><h3>Coming expiries</h3><p class="faint">No key is known to expire in the next 90 days.</p></div>`)
	}
}

func (p *htmlPage) expiryChart(h horizon, within keyspace.Amount, columns []keyspace.Amount) {
	tallest := slices.MaxFunc(columns, func(a, b keyspace.Amount) int { return cmp.Compare(a.Keys, b.Keys) }).Keys
	unit := map[time.Duration]string{time.Minute: "minute", time.Hour: "hour", day: "day"}[h.step]
	at := func(column int) string { return wording.Duration(time.Duration(column) * h.step) }
	summary := wording.Plural(within.Keys, "key") + " (" + sizeText(within) + "), at most " + count(tallest) + " in one " + unit
	p.add(`<div><h3>Expiring in the next %s</h3><p class="axis"><span>%s</span></p><div class="timeline" role="img" aria-label="%[2]s">`, h.name, summary)
	for i, column := range columns {
		p.add(`<i %s title="%s %d: %s, %s"></i>`, shareStyle(float64(column.Keys)/float64(tallest)), unit, i+1,
			wording.Plural(column.Keys, "key"), sizeText(column))
	}
	p.add(`</div><p class="axis"><span>now</span><span>%s</span><span>%s</span></p></div>`, at(h.steps/2), at(h.steps))
}
