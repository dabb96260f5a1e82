package pattern

import (
	"fmt"
	"testing"
)

func TestRedactorKeepsOnlyCommonWords(t *testing.T) {
	t.Parallel()
	m := NewMiner()
	for i := range CommonKeys {
		m.Add(fmt.Appendf(nil, "shop:cart:%d", i))
		m.Add(fmt.Appendf(nil, "shop:mail:u%d@example.com", i))
	}
	for i := range CommonKeys - 1 {
		m.Add(fmt.Appendf(nil, "shop:zoë.zoë:%d", i))
	}
	// Each of these names is in many keys, but in a position that folds.
	for user := range 26 * 26 {
		for i := range 2 * CommonKeys {
			m.Add(fmt.Appendf(nil, "inbox:x%c%c:%d", 'a'+user/26, 'a'+user%26, i))
		}
	}
	var r Redactor
	r.Learn(m.Rows())
	for name, want := range map[string]string{
		"shop:cart:7":               "shop:cart:{int}",
		"shop:mail:ann@example.com": "shop:mail:{email}",
		"shop:zoë.zoë:3":            "shop:{word}.{word}:{int}",
		"inbox:xab:1":               "inbox:{word}:{int}",
		"shop:cart:ann smith":       "shop:cart:{word} {word}",
		"":                          `""`,
	} {
		if got := r.Name([]byte(name)); got != want {
			t.Errorf("%q became %s, want %s", name, got, want)
		}
	}
	if got := r.Pattern("shop:acme42:{int}"); got != "shop:{word}:{int}" {
		t.Errorf("a pattern became %s", got)
	}
}
