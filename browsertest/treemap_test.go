package browsertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

const markedTile = ".treemap [aria-current]"

func (p *page) wantInView(selectors ...string) {
	p.t.Helper()
	for _, selector := range selectors {
		if !evaluate[bool](p, `(() => {
			const box = document.querySelector(%q).getBoundingClientRect();
			return box.height > 0 && box.top >= Math.max(0, document.querySelector(".top").getBoundingClientRect().bottom) && box.bottom <= innerHeight + 1;
		})()`, selector) {
			p.t.Errorf("%s is out of view", selector)
		}
	}
}

func TestTreemapZoomsByMouse(t *testing.T) {
	p := open(t, shopPage(t), desktop)
	// The tiles of one level fill the map in proportion to their memory.
	share := evaluate[float64](p, `(() => {
		const area = e => e.offsetWidth * e.offsetHeight, data = JSON.parse(document.getElementById("treemap-data").textContent);
		return area(document.querySelector(".treemap button")) / area(document.querySelector(".treemap")) / (data.children[0].bytes / data.bytes);
	})()`)
	if share < 0.95 || share > 1.05 {
		t.Errorf("the largest tile has %.2f times its share of the area", share)
	}
	p.click(".treemap button", "shop:")
	p.want(".trail button", "All keys", "shop:")
	p.click(".trail button", "All keys")
	p.want(".trail button", "All keys")
	p.click("#memory .tool", "Keys")
	if tiles := p.texts(".treemap button"); !slices.Contains(tiles, "stock:{int}2,000 keys") {
		t.Errorf("sized by keys, the tiles are %q", tiles)
	}
}

func TestCaptionAndCommandsAreThoseOfTheMarkedTile(t *testing.T) {
	for _, on := range []screen{laptop, phone} {
		p := open(t, shopPage(t), on)
		p.want(".caption code", "shop:reviews:rendered")
		p.click(".treemap button", "orders:")
		p.wantInView(markedTile, ".caption", ".readout .command")

		over := evaluate[[2]float64](p, `(({x, y}) => [x + 8, y + 8])(
			document.querySelector(".treemap button:not(.parent, [aria-current])").getBoundingClientRect())`)
		p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, over[0], over[1]))
		p.want(".caption code", "shop:orders:by-time")
		if marked := p.texts(markedTile); len(marked) != 1 || !strings.Contains(marked[0], "by-time") {
			t.Errorf("the marked tiles are %q", marked)
		}
		commands := p.texts(".readout .command code")
		if len(commands) == 0 || slices.ContainsFunc(commands, func(line string) bool { return !strings.Contains(line, "shop:orders:by-time") }) {
			t.Errorf("the commands are %q", commands)
		}
	}
}

func TestTinyTileIsNotDrawnLargerThanOthers(t *testing.T) {
	sizes := map[string]int{"tiny": 1}
	for i := range 30 {
		sizes[fmt.Sprintf("%c%c:page:home", 'g'+i/8, 'g'+i%8)] = 9000
	}
	p := open(t, writeReport(t, "report.html", "memory", writeDump(t, sizes)), phone)
	if last := evaluate[string](p, `document.querySelector(".treemap").lastChild.ariaLabel`); !strings.HasPrefix(last, "tiny") {
		t.Errorf("the smallest tile is %s", last)
	}
}

func TestEveryTileIsCaptionedAsInTheTable(t *testing.T) {
	sizes := map[string]int{"shop:cart:": 9000, "shop:": 9000, "shop:cart::": 9000, "bin:a b:\n": 9000, "bin:plain": 9000}
	for i := range 9 {
		sizes[fmt.Sprint("shop:cart:", i)] = 1000
	}
	p := open(t, writeReport(t, "report.html", "memory", writeDump(t, sizes)), desktop)
	captions := evaluate[[]string](p, `[...document.querySelectorAll(".treemap button:not(.parent)")].map(tile => {
		tile.onfocus();
		return document.querySelector(".caption code").textContent;
	})`)
	names := p.texts(patternNames)
	if slices.Sort(captions); !slices.Equal(captions, slices.Sorted(slices.Values(names))) || !slices.Contains(names, "shop:cart:") {
		t.Errorf("the tiles are %q, and the rows %q", captions, names)
	}
}
