package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// chartUnits is the width and height of a chart's drawing, which the page stretches to fit.
const chartUnits = 1000

// bandHues are far apart where they meet.
var bandHues = [...]int{220, 28, 160, 335, 265, 52, 192}

func (h *History) cards(p *htmlPage, _ *Report) []card {
	if h.InFleet {
		p.links += `<a href="../index.html">← Fleet</a>`
	}
	return []card{{atTop, "History", "Memory over time", func() {
		p.draw(h.sentence())
		if n := len(h.Points); n > 1 && h.Points[n-1].Time.After(h.Points[0].Time) {
			h.drawChart(p)
		} else {
			p.draw(paragraph{"The chart begins with the second run.", toneFaint})
		}
		p.draw(h.growingBlocks()...)
	}}}
}

// chart places the points of a history.
type chart struct {
	*History
	// top is the bytes at the upper edge.
	top int64
}

func (h *History) newChart() chart {
	c := chart{h, 1}
	for _, point := range h.Points {
		if c.top = max(c.top, sum(point.Bytes)); point.Used != nil {
			c.top = max(c.top, *point.Used)
		}
	}
	const farLimit = 4 // times the memory: it would squeeze the bands flat
	if h.Limit <= farLimit*c.top {
		c.top = max(c.top, h.Limit)
	}
	// The next quarter of a power of two gives round labels.
	step := math.Exp2(math.Floor(math.Log2(float64(c.top)))) / 4
	c.top = int64(step * math.Ceil(1.02*float64(c.top)/step))
	return c
}

func sum(figures []int64) (total int64) {
	for _, figure := range figures {
		total += figure
	}
	return total
}

func (c chart) x(t time.Time) float64 {
	first, last := c.Points[0].Time, c.Points[len(c.Points)-1].Time
	return chartUnits * t.Sub(first).Seconds() / last.Sub(first).Seconds()
}

// edge lists the places of a line through the points that have a figure.
func (c chart) edge(figure func(HistoryPoint) *int64) (places []string) {
	for _, point := range c.Points {
		if bytes := figure(point); bytes != nil {
			places = append(places, fmt.Sprintf("%.1f,%.1f", c.x(point.Time), chartUnits*(1-float64(*bytes)/float64(c.top))))
		}
	}
	return places
}

// stacked is the upper edge of the first few bands.
func (c chart) stacked(bands int) []string {
	return c.edge(func(point HistoryPoint) *int64 {
		if len(point.Bytes) <= len(c.Patterns) {
			return nil
		}
		return new(sum(point.Bytes[:bands]))
	})
}

func bandStyle(i int, isRest bool) markup {
	if isRest {
		return `style="--band:var(--line)"`
	}
	return markup(fmt.Sprintf(`style="--band:hsl(%d 58%% 58%%)"`, bandHues[i%len(bandHues)]))
}

func joinPlaces(places []string) markup { return markup(strings.Join(places, " ")) }

func (h *History) drawChart(p *htmlPage) {
	c, bands := h.newChart(), append(slices.Clone(h.Patterns), pattern.Other)
	first, last := h.Points[0].Time, h.Points[len(h.Points)-1].Time
	p.add(`<div class="history"><div class="scale"><span>%s</span><span>%s</span><span>0</span></div>`,
		keyspace.FormatSize(c.top), keyspace.FormatSize(c.top/2))
	p.add(`<svg viewBox="0 0 %[1]d %[1]d" preserveAspectRatio="none" role="img" aria-label="Memory by pattern in %s">`,
		chartUnits, wording.Plural(int64(len(h.Points)), "run"))
	p.add(`<path class="grid" d="M0 0H%[1]dM0 %[2]dH%[1]d"/>`, chartUnits, chartUnits/2)
	for i, name := range bands {
		below := c.stacked(i)
		slices.Reverse(below)
		outline := joinPlaces(append(c.stacked(i+1), below...))
		p.add(`<polygon %s points="%s"><title>%s</title></polygon>`, bandStyle(i, i == len(h.Patterns)), outline, name)
	}
	p.add(`<polyline class="used" points="%s"/>`, joinPlaces(c.edge(func(point HistoryPoint) *int64 { return point.Used })))
	showsLimit := h.Limit > 0 && h.Limit <= c.top
	if showsLimit {
		p.add(`<polyline class="limit" points="%s"/>`, joinPlaces(c.edge(func(HistoryPoint) *int64 { return &h.Limit })))
	}
	layout := time.DateOnly
	if last.Sub(first) < 3*day {
		layout = "01-02 15:04"
	}
	p.add(`</svg><div class="axis"><span>%s</span><span>%s</span><span>%s</span></div></div>`,
		first.UTC().Format(layout), first.Add(last.Sub(first)/2).UTC().Format(layout), last.UTC().Format(layout))

	p.add(`<ul class="bands"><li class="used">used_memory</li>`)
	if showsLimit {
		p.add(`<li class="limit">maxmemory now <small>%s</small></li>`, keyspace.FormatSize(h.Limit))
	}
	latest := h.Points[len(h.Points)-1].Bytes
	for i, name := range bands {
		p.add(`<li %s>%s`, bandStyle(i, i == len(h.Patterns)), p.code(name))
		if i < len(latest) {
			p.add(` <small>%s</small>`, keyspace.FormatSize(latest[i]))
		}
		p.add("</li>")
	}
	p.add("</ul>")
}
