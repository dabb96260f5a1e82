package pattern

import (
	"fmt"
	"strings"
	"testing"
)

func TestIDs(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"a:0:-12:007":                         "a:{int}:{int}:{int}",
		"t:1700000000:1700000000123:20260817": "t:{timestamp}:{timestamp}:{yyyymmdd}",
		"phone:4155550123:20261399":           "phone:{int}:{int}",
		"d:2026/08/17:2026-13-01":             "d:{date}:{int}-{int}-{int}",
		"d:2026-08-17 10:15:00+02:00:x":       "d:{datetime}:x",
		"ip:10.0.0.1:6379":                    "ip:{ip}:{int}",
		"v:1.2.3:10.0.0.256":                  "v:{int}.{int}.{int}:{int}.{int}.{int}.{int}",
		"ip:::ffff:10.0.0.1:n":                "ip:{ip}:n",
		"ip:2001:db8:0:0:0:ff00:42:8329:n":    "ip:{ip}:n",
		"n:1:2:3:4:5:6:7:8":                   "n" + strings.Repeat(":{int}", 8),
		"feed::12":                            "feed::{int}",
		"dev:0A:1B:2C:3D:4E:5F":               "dev:{mac}",
		"u:o'neil+x@mail.co.uk:1":             "u:{email}:{int}",
		"u:@ann:root@localhost":               "u:@ann:root@localhost",
		"id:01ARZ3NDEKTSV4RRFFQ69G5FAV":       "id:{token}",
		"s:sess_aB3-x9_Kq7ZpL2mN8vT4_lock":    "s:sess_{token}_lock",
		"h:ab12cd:DEADBEEF:facade:decade":     "h:{shorthex}:{shorthex}:facade:decade",
		"v2:oauth2client:i18n:base64:h264":    "v2:oauth2client:i18n:base64:h264",
		"c:getUserByIdAndType:HTTPServer2":    "c:getUserByIdAndType:HTTPServer2",
		"c:OAuth2AuthorizedClientService":     "c:OAuth2AuthorizedClientService",
		"c:Product_List-Page_12":              "c:Product_List-Page_{int}",
		"город:東京:7":                          "город:東京:{int}",
		"a:{int}:{other}:{42}":                "a:{brace}int}:{brace}other}:{{int}}",
		"a\nb:7":                              `"a\nb:{int}"`,
		"\xff\xfe":                            "{binary}",
		"":                                    `""`,
		java("user:7"):                        "{java}user:{int}",
		// Its length byte is a colon.
		java(strings.Repeat("x", 56) + ":7"): "{java}" + strings.Repeat("x", 56) + ":{int}",
		"q:" + strings.Repeat("long ", 60):   "q:{token}",
	} {
		var n Name
		n.Read([]byte(name))
		if got := n.Pattern().String(); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestAddDoesNotAllocate(t *testing.T) {
	var names [][]byte
	for _, template := range []string{"shop:cart:<int>", "web:session:<uuid>", "user:<user>:profile", "reset:<email>", "order<int>"} {
		for _, name := range expand(seeded(), template, 20_000) {
			names = append(names, []byte(name))
		}
	}
	m := NewMiner()
	if allocations := testing.AllocsPerRun(1, func() {
		for _, name := range names {
			m.Add(name).Owner()
		}
	}); allocations > float64(len(names)/1000) { // the caches are still filling
		t.Errorf("%v allocations for %d names of known families", allocations, len(names))
	}
}

// FuzzNames checks, for any lines as names, that each row's text selects exactly
// the names that were counted in it.
func FuzzNames(f *testing.F) {
	for _, templates := range frameworkNames {
		f.Add(strings.Join(expand(seeded(), strings.Join(templates, "\n"), 2), "\n"))
	}
	f.Add("a:{int}\n{{java}}\n\"\n\n-1\nx:-1\n" + java("a:1") + "\n::ffff:1.2.3.4\nb:\xff:tail\na@b.c\n2026/08/17-\xff")
	f.Fuzz(func(t *testing.T, lines string) { checkRowsSelectTheirNames(t, strings.Split(lines, "\n")) })
}

func FuzzParse(f *testing.F) {
	f.Add("a:{{int}}:{any}_{any}{rest}", "a:{7}:x_y:z")
	f.Add("a{alnum-8}{token-10-12}/{base64-9}{code-1-5}", "aAbCdEfGh0123456789/abc/efghiB56")
	f.Add(`"{java}\x00{brace}word}"`, "")
	f.Fuzz(func(t *testing.T, text, name string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(p.String())
		if err != nil || !again.equal(p) {
			t.Fatalf("%q is written %s, which reads back as %v, %v", text, p, again, err)
		}
		if !p.Covers(again) {
			t.Fatalf("%s does not cover itself", p)
		}
		Selector(p, nil)([]byte(name))
	})
}

// BenchmarkDeclared shows what declared patterns add to names that match none of them.
func BenchmarkDeclared(b *testing.B) {
	var names [][]byte
	for _, name := range expand(seeded(), "shop:cart:<int>", 1<<16) {
		names = append(names, []byte(name))
	}
	for _, count := range []int{0, 500} {
		var texts []string
		for i := range count {
			texts = append(texts, fmt.Sprintf([]string{"shop:item%d:{int}", "shop:cart:{int}:field%d", "{any}:part%d:{rest}"}[i%3], i))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			m := NewMiner(mustParse(b, texts...)...)
			for i := 0; b.Loop(); i++ {
				m.Add(names[i%len(names)])
			}
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, template := range []string{
		"shop:cart:<int>", "web:session:<uuid>", "web:session:<md5>", "stats:views:<date>:<int>",
		"sess:<token>", "web:sess:<url64>", "url:<short>", "user:<user>:profile", "user:<email>", "<word>:<word>:<word>",
	} {
		var names [][]byte
		for _, name := range expand(seeded(), template, 1<<16) {
			names = append(names, []byte(name))
		}
		b.Run(template, func(b *testing.B) {
			m := NewMiner()
			for i := 0; b.Loop(); i++ {
				m.Add(names[i%len(names)])
			}
		})
	}
}
