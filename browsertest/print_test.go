package browsertest

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	cdp "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// printed returns the text of the page as a PDF on A4, with single spaces between the words.
func (p *page) printed() string {
	p.t.Helper()
	pdf, err := chromedp.Call(p.ctx, cdp.PrintToPDF, cdp.PrintToPDFParams{PaperWidth: 8.27, PaperHeight: 11.69})
	p.must(err)
	reader := exec.Command("pdftotext", "-layout", "-", "-")
	reader.Stdin = bytes.NewReader(pdf.Data)
	text, err := reader.Output()
	if err != nil {
		p.t.Fatalf("pdftotext, of poppler-utils: %v", err)
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

func wantPrinted(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not on the paper", part)
		}
	}
}

func TestPaperHasEveryRowAndDigit(t *testing.T) {
	p := open(t, shopPage(t), night)
	rows := evaluate[[]string](p, `[...document.querySelectorAll(":is(#patterns, #bigkeys) tbody tr")].map(row =>
		[...row.cells].slice(1).filter(cell => cell.matches(".number")).slice(0, 2).map(cell => cell.textContent).join(" "))`)
	ends := evaluate[[]string](p, `[...document.querySelectorAll("#patterns tbody tr")].map(row =>
		[...row.querySelectorAll(".number")].map(cell => cell.textContent).join(" "))`)
	if len(rows) < 80 {
		t.Fatalf("the tables have only %d rows", len(rows))
	}
	text := p.printed()
	wantPrinted(t, text, append(rows, ends...)...)
	wantPrinted(t, text, "Why ", "Fix ")
	if strings.Contains(text, "Not printed") || strings.Contains(text, "Copy") {
		t.Error("the paper leaves something out, or shows a button")
	}
	p.want("details[open]")

	// The map was drawn for a wide screen, and paper gives it no time to be drawn again.
	if !evaluate[bool](p, `(() => {
		const map = document.querySelector(".treemap");
		map.style.width = "600px";
		return map.scrollWidth <= 600 && map.scrollHeight <= map.clientHeight;
	})()`) {
		t.Error("the map does not shrink with the page")
	}
}

func TestPaperSaysWhatItLeavesOut(t *testing.T) {
	p := open(t, familiesPage(t, 240), desktop)
	text := p.printed()
	wantPrinted(t, text, "Not printed: 41 more rows.", "Not printed: 190 more findings.")
	if rows := len(regexp.MustCompile(`\{int\} \S+ KiB`).FindAllString(text, -1)); rows < 200 {
		t.Errorf("the paper has %d rows of patterns, want 200", rows)
	}
	p.search("#patterns", "appgh:")
	p.search("#findings", "appgh:gg:")
	wantPrinted(t, p.printed(), "40 of 241 rows", "Printed: only what the search for “appgh:” found.")
}
