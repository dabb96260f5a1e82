package browsertest

import (
	"encoding/binary"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func shopPage(t *testing.T) string {
	return writeReport(t, "report.html", "check", "examples/shop.rdb")
}

// writeDump saves string keys of the given sizes as a dump without a checksum.
func writeDump(t *testing.T, sizes map[string]int) string {
	t.Helper()
	dump := []byte("REDIS0009\xfe\x00")
	appendString := func(s string) { dump = append(binary.BigEndian.AppendUint32(append(dump, 0x80), uint32(len(s))), s...) }
	for name, size := range sizes {
		dump = append(dump, 0)
		appendString(name)
		appendString(strings.Repeat("v", size))
	}
	path := filepath.Join(t.TempDir(), "dump.rdb")
	if err := os.WriteFile(path, append(dump, "\xff\x00\x00\x00\x00\x00\x00\x00\x00"...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWorksByKeyboard(t *testing.T) {
	p := open(t, shopPage(t), desktop)
	tabTo := func(selector string) {
		for presses := 0; !evaluate[bool](p, `document.activeElement.matches(%q)`, selector); presses++ {
			if presses == 200 {
				t.Fatalf("Tab does not reach %s", selector)
			}
			p.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	tabTo(".treemap button")
	p.want(".caption code", "shop:reviews:rendered")
	p.do(chromedp.KeyEvent(kb.Tab))
	p.want(".readout :focus", "Copy")
	p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)), chromedp.KeyEvent(kb.ArrowLeft))
	p.want(".caption code", "shop:")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.want(".trail button", "All keys", "shop:")
	p.do(chromedp.KeyEvent(kb.Escape))
	p.want(".trail button", "All keys")
	tabTo("#findings summary")
	p.do(chromedp.KeyEvent(kb.Enter))
	if labels := p.texts("#findings dt"); !slices.Contains(labels, "Fix") {
		t.Errorf("an opened finding shows %q", labels)
	}
	tabTo("#patterns th button")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.want("#patterns th[aria-sort=ascending]", "pattern")
	tabTo("#patterns .opener")
	p.do(chromedp.KeyEvent(kb.Enter + kb.Tab))
	p.want("#patterns .opened :focus", "Copy")
}

func TestTablesSortAndSearch(t *testing.T) {
	p := open(t, shopPage(t), desktop)
	p.click("#patterns th button", "keys")
	if got := p.texts(patternNames)[:2]; !slices.Equal(got, []string{"shop:stock:{int}", "web:session:{uuid}"}) {
		t.Errorf("by keys, the first patterns are %q", got)
	}
	// Sizes sort by their bytes, not by text such as "1.5 MiB".
	p.click("#bigkeys th button", "size")
	p.click("#bigkeys th button", "size")
	if got := p.texts("#bigkeys td:first-child"); slices.Contains(got, "shop:reviews:rendered") {
		t.Errorf("the smallest keys are %q", got)
	}
	p.click("#bigkeys .tool", "Show all")
	if got := p.texts("#bigkeys td:first-child"); got[len(got)-1] != "shop:reviews:rendered" {
		t.Errorf("by rising size, the keys are %q", got)
	}
	p.do(chromedp.SendKeys("#patterns input", "SESSION uuid"))
	p.want(patternNames, "web:session:{uuid}")
	p.do(chromedp.SendKeys("#findings input", "lock-without"))
	p.want("#findings summary small", "lock-without-ttl")
}

func TestHostileNamesStayText(t *testing.T) {
	names := []string{
		`</script><script>window.attacked=true</script>`, `"><img src=x onerror="window.attacked=true">`, `<!--<script>`,
		`a:</style><iframe src=//example.invalid>`, "b:`<b>`:&lt;", `c:'onfocus='window.attacked=true`, "__proto__:constructor",
	}
	sizes := map[string]int{"d:\x1b[31m\u202e\xff\n": 20_000, strings.Repeat("long", 50_000): 20_000}
	for _, name := range names {
		sizes[name] = 20_000
	}
	dump := writeDump(t, sizes)
	baseline := writeReport(t, "old.json", "check", writeDump(t, map[string]int{"<u>gone</u>": 1}))
	p := open(t, writeReport(t, "report.html", "check", dump, "--baseline", baseline, "--name", names[0]), phone)
	p.click("#findings .tool", "Open all")
	p.click(".treemap button", "")
	if evaluate[bool](p, `"attacked" in window || document.querySelectorAll("img, iframe, u, script").length !== 3`) {
		t.Error("a key name became markup")
	}
	p.want("h1", names[0])
	shown := p.texts("#bigkeys td:first-child")
	names[1] = `"\"><img src=x onerror=\"window.attacked=true\">"` // as a leading quote is spelled
	for _, name := range append(names, `"d:\x1b[31m\xe2\x80\xae\xff\n"`) {
		if !slices.Contains(shown, name) {
			t.Errorf("%s is not among %.60q", name, shown)
		}
	}
	if !slices.Contains(p.texts("#growth td:first-child"), "<u>gone</u>") {
		t.Error("the vanished pattern is not shown under growth")
	}
	p.wantReadable()
}

func TestLightDarkAndPhone(t *testing.T) {
	path := shopPage(t)
	isDark := func(p *page) bool {
		return evaluate[bool](p, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 100`)
	}
	for _, on := range []screen{night, phone} {
		p := open(t, path, on)
		before := isDark(p)
		p.click("#theme", "")
		if before != (on == night) || isDark(p) == before {
			t.Errorf("%v: dark is %v, and %v after the switch", on, before, isDark(p))
		}
		p.wantReadable()
	}
}

func TestReadableWithoutScripts(t *testing.T) {
	p := open(t, shopPage(t), desktop)
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	p.must(err)
	p.do(chromedp.Reload())
	p.want(".tool")
	p.want(".verdict > b", "FAIL")
	if patterns := p.texts("#patterns td:first-child"); !slices.Contains(patterns, "shop:lock:{int}") {
		t.Errorf("the patterns are %q", patterns)
	}
}

var (
	screenshots = flag.String("screenshots", "", "save pictures of the report in this `folder`")
	pictured    = flag.String("page", "", "absolute `path` of the page to picture (default: that of the example dump)")
)

func TestPageOpensOnEveryScreen(t *testing.T) {
	path := *pictured
	if path == "" {
		path = shopPage(t)
	}
	for name, on := range map[string]screen{"light": desktop, "dark": night, "phone": phone, "paper": paper} {
		p := open(t, path, on)
		p.wantReadable()
		if *screenshots != "" {
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			p.must(err)
			p.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
		}
	}
}
