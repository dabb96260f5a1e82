package browsertest

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// wantReadable fails if any text lies beyond the edge of the page or of a box that would
// cut it, or if a line ends inside a number. Only the map may shorten its names.
func (p *page) wantReadable() {
	p.t.Helper()
	faults := evaluate[[]string](p, `(() => {
		const faults = [], root = document.documentElement, range = new Range();
		if (root.scrollWidth > root.clientWidth) faults.push("the page is wider than the screen");
		for (const box of document.querySelectorAll("nav, section, .scroll, .command code, .tiles")) {
			if (box.checkVisibility() && box.scrollWidth > box.clientWidth + 1) faults.push("too wide: " + box.textContent.slice(0, 60));
		}
		for (const link of document.querySelectorAll(".top a")) {
			if (link.getBoundingClientRect().right > innerWidth) faults.push("the menu hides " + link.textContent);
		}
		const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
		while (walker.nextNode()) {
			const text = walker.currentNode;
			if (!text.parentElement.checkVisibility() || text.parentElement.closest(".treemap, .wide code, .subject")) continue;
			for (const number of text.data.matchAll(/:\d{4,5}\b|\d+(,\d{3})+/g)) {
				range.setStart(text, number.index);
				range.setEnd(text, number.index + number[0].length);
				if (range.getClientRects().length > 1) faults.push("broken: " + number[0]);
			}
		}
		return faults;
	})()`)
	for _, fault := range slices.Compact(faults) {
		p.t.Error(fault)
	}
}

// wantReadableEverywhere opens all that can be opened, on each kind of screen and on paper.
func (p *page) wantReadableEverywhere() {
	p.t.Helper()
	for _, on := range []screen{desktop, phone, paper} {
		p.reopen(on)
		evaluate[bool](p, `document.querySelectorAll("summary, .opener").forEach(e => e.click()), true`)
		p.wantReadable()
	}
}

func (p *page) wantLargest(selector, text string) {
	p.t.Helper()
	if got := p.texts(selector); len(got) != 1 || !strings.Contains(got[0], text) {
		p.t.Errorf("%s shows %q, want %s in it", selector, got, text)
	}
	p.wantInView(selector)
	if !evaluate[bool](p, `(() => {
		const size = e => parseFloat(getComputedStyle(e).fontSize), lead = size(document.querySelector(%q));
		return [...document.querySelectorAll("h1, h2, p")].every(e => size(e) <= lead);
	})()`, selector) {
		p.t.Errorf("%s is not the largest text", selector)
	}
}

// startSessions has most of its memory in values that never expire, and that compress well.
func startSessions(t *testing.T) *redistest.Server {
	server := startShop(t)
	server.Do("EVAL", `for i = 1, 9000 do redis.call("SET", "web:session:" .. i, string.rep("v", 3000)) end return 1`, 0)
	return server
}

func TestFullServersPageLeadsWithTheCause(t *testing.T) {
	server := startSessions(t)
	server.Do("SET", "long:"+strings.Repeat("name", 200), strings.Repeat("v", 20_000))
	server.Do("CONFIG", "SET", "maxmemory", server.InfoNumber("used_memory")+2<<20)
	const name = "prod-sessions.a1b2c3.clustercfg.euw1.cache.example.com:16379"
	path := writeReport(t, "report.html", "check", server.Addr, "--name", name, "--max-load", "100")
	p := open(t, path, phone)
	p.wantLargest(".verdict .lead", "web:session:{int}")
	p.reopen(desktop)
	p.wantLargest(".verdict .lead", "web:session:{int}")
	p.want(".steps > .cause .subject", "web:session:{int}")
	p.wantReadableEverywhere()
}

func TestSlowServersPageLeadsWithTheCommand(t *testing.T) {
	server := redistest.Newest(t).Start(t, "--slowlog-log-slower-than", "0")
	server.Do("EVAL", `for i = 1, 20000 do redis.call("SET", "shop:item:" .. i, "v") end return 1`, 0)
	busy, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for busy.Err() == nil {
			server.Do("KEYS", "shop:none:*")
		}
	}()
	saved := writeReport(t, "top.json", "top", server.Addr, "--for", "1s")
	stop()
	<-done
	// A busy machine decides how much of the server's time KEYS gets, and so which sentence leads.
	var report struct{ Summary string }
	text, _ := os.ReadFile(saved)
	if err := json.Unmarshal(text, &report); err != nil || report.Summary == "" {
		t.Fatalf("no summary (%v) in %s", err, text)
	}
	p := open(t, writeReport(t, "report.html", "show", saved), desktop)
	p.wantLargest(".verdict .lead", report.Summary)
	if names := p.texts("#traffic td:first-child"); !slices.Contains(names, "KEYS") {
		t.Errorf("the rows are named %q", names)
	}
	p.wantReadableEverywhere()
}

func TestFitAndSavingsAreReadable(t *testing.T) {
	path := writeReport(t, "report.html", "memory", startSessions(t).Save(), "--server-setting", "maxmemory=2mb")
	p := open(t, path, desktop)
	p.wantInView("#fit .lead.bad")
	if len(p.offered("#savings")) == 0 {
		t.Error("no saving leads to its pattern's commands")
	}
	p.wantReadableEverywhere()
}

func TestTitleSaysWhatThePageIsNot(t *testing.T) {
	whole, err := os.ReadFile("../examples/shop.rdb")
	cut := t.TempDir() + "/cut.rdb"
	if err != nil || os.WriteFile(cut, whole[:len(whole)/2], 0o600) != nil {
		t.Fatal("cannot copy the example dump")
	}
	path := writeReport(t, "report.html", "check", cut, "--redact", "--name", "shop")
	for _, on := range []screen{phone, paper} {
		p := open(t, path, on)
		p.want(".title > *", "shop", "PARTIAL", "REDACTED")
		p.want(".caveat > b", "Key names are hidden.")
		p.wantInView(".caveat.warning", ".caveat > b")
		if title := evaluate[string](p, "document.title"); !strings.HasPrefix(title, "PARTIAL · REDACTED · shop") {
			t.Errorf("the title is %s", title)
		}
	}

	// The new side's names are in this page, so it must not pass for one that may be shared.
	older := writeReport(t, "old.json", "memory", "examples/shop.rdb", "--redact")
	open(t, writeReport(t, "diff.html", "diff", older, "examples/shop.rdb"), desktop).want(".mark, .caveat")
}

func TestDiffSaysWhichSideIsOld(t *testing.T) {
	newer := writeDump(t, map[string]int{"shop:cart:1": 20_000})
	saved := writeReport(t, "diff.json", "diff", "examples/shop.rdb", newer)
	for _, path := range []string{writeReport(t, "diff.html", "diff", "examples/shop.rdb", newer), writeReport(t, "shown.html", "show", saved)} {
		p, want := open(t, path, phone), "Old: examples/shop.rdb → New: "+newer
		p.want("h1", want)
		p.want(".tiles dt", "Old", "New", "Change")
		if title := evaluate[string](p, "document.title"); !strings.HasPrefix(title, want) {
			t.Errorf("the title is %s", title)
		}
		p.wantReadable()
	}
}
