package browsertest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const patternNames = "#patterns tr:not(.opened) > td:first-child"

func (p *page) search(section, query string) {
	p.t.Helper()
	evaluate[bool](p, `Object.assign(document.querySelector(%q + " input"), {value: %q}).dispatchEvent(new Event("input"))`, section, query)
}

// familiesDump has so many patterns, each with one bigkey, which makes a finding.
func familiesDump(t *testing.T, families int) string {
	sizes := map[string]int{"x": 1}
	for i := range families {
		for id := range 45 {
			sizes[fmt.Sprintf("app%c%c:%c%c:%d", 'g'+i/40/8, 'g'+i/40%8, 'g'+i%40/8, 'g'+i%40%8, id)] = 1 + 100*(id/44)
		}
	}
	return writeDump(t, sizes)
}

func familiesPage(t *testing.T, families int) string {
	return writeReport(t, "report.html", "check", familiesDump(t, families), "--string-limit", "50")
}

func TestSearchFindsTheRowOfAKeyOrGlob(t *testing.T) {
	kinds := map[string]func(i int, hash [32]byte) string{
		"shop:cart:{int}":    func(i int, _ [32]byte) string { return fmt.Sprint("shop:cart:", i) },
		"shop:cart:{int}:v2": func(i int, _ [32]byte) string { return fmt.Sprint("shop:cart:", i, ":v2") },
		"web:session:{uuid}": func(_ int, h [32]byte) string {
			return fmt.Sprintf("web:session:%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
		},
		"sess:{token}":        func(_ int, h [32]byte) string { return "sess:" + base64.RawURLEncoding.EncodeToString(h[:24]) },
		"file:sum:{hex}":      func(_ int, h [32]byte) string { return fmt.Sprintf("file:sum:%x", h) },
		"rate:{ip}:{date}":    func(i int, _ [32]byte) string { return fmt.Sprintf("rate:10.0.0.%d:2026-03-01", i) },
		"mail:to:{email}":     func(i int, _ [32]byte) string { return fmt.Sprintf("mail:to:ann%d@example.com", i) },
		"tag:{{int}}:a[x]":    func(i int, _ [32]byte) string { return fmt.Sprintf("tag:{%d}:a[x]", i) },
		"{java}user:id:{int}": func(i int, _ [32]byte) string { return fmt.Sprint("\xac\xed\x00\x05t\x00\x0buser:id:", 100+i) },
	}
	sizes := map[string]int{}
	for _, name := range kinds {
		for i := range 60 {
			sizes[name(i, sha256.Sum256([]byte{byte(i)}))] = 1
		}
	}
	p := open(t, writeReport(t, "report.html", "memory", writeDump(t, sizes)), desktop)
	for pattern, name := range kinds {
		key := name(7, sha256.Sum256([]byte{7}))
		if strings.HasPrefix(pattern, "{java}") {
			key = `"\xac\xed\x00\x05t\x00\x0buser:id:107"`
		}
		p.search("#patterns", key)
		p.want(patternNames, pattern)
		if len(p.texts("#patterns .command")) == 0 {
			t.Errorf("the row that %s finds shows no command", key)
		}
	}
	for query, want := range map[string][]string{
		"shop:cart:*": {"shop:cart:{int}", "shop:cart:{int}:v2"}, "shop:cart:1?:v[12]": {"shop:cart:{int}:v2"},
		"*session*": {"web:session:{uuid}"}, "web:session:ca35": {"web:session:{uuid}"}, "shop:cart:none": {},
	} {
		p.search("#patterns", query)
		if got := slices.Sorted(slices.Values(p.texts(patternNames))); !slices.Equal(got, want) {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
}

func TestPageHasAllFindingsThatFit(t *testing.T) {
	p := open(t, familiesPage(t, 400), desktop)
	p.want(".left-out")
	p.click("#findings .tool", "Show all 400")
	if rules := p.texts("#findings summary small"); strings.Count(strings.Join(rules, " "), "bigkey") != 400 {
		t.Errorf("the page shows %d findings, want 400 bigkeys among them", len(rules))
	}
}

func TestFullPageUsesItsRoomAndCountsTheRest(t *testing.T) {
	const families = 1600
	path := familiesPage(t, families)
	if info, err := os.Stat(path); err != nil || info.Size() < 1_700_000 || info.Size() >= 2_000_000 {
		t.Errorf("want a page of nearly 2 MB, got %v, %v", info, err)
	}
	p := open(t, path, phone)
	shown := evaluate[int](p, `document.querySelectorAll("details[id^=bigkey]").length`)
	p.want("#findings .left-out", fmt.Sprint(families-shown, " more findings of the rule bigkey did not fit this page. --format json has everything."))
	if rules := slices.Compact(p.texts("#findings summary small")); len(rules) < 2 {
		t.Errorf("one rule crowds out the others: %q", rules)
	}
	p.click(".treemap button", "app")
	if trail := p.texts(".trail button"); len(trail) != 2 {
		t.Errorf("the trail is %q", trail)
	}
	p.wantReadable()
}

func TestSeeTheFixAlwaysOpensTheStepsOwnFinding(t *testing.T) {
	p := open(t, shopPage(t), laptop)
	links := evaluate[int](p, `document.querySelectorAll(".steps a").length`)
	if links < 3 {
		t.Fatalf("the steps have %d links", links)
	}
	for i := range links {
		step := fmt.Sprintf(".steps > li:nth-child(%d)", i+1)
		for _, query := range []string{"nothing has this", ""} { // the second time, the address is already that of the finding
			p.search("#findings", query)
			p.click(step+" a", "See the fix")
			p.want("details[open] .subject", p.texts(step+" .subject")...)
			p.wantInView("details[open] > summary")
			p.click("details[open] > summary", "")
			p.want("details[open]")
		}
	}
}
