package pattern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// expand makes names from a template in which <class> is a random member of the class.
func expand(r *rand.Rand, template string, count int) []string {
	from := func(alphabet string, size int) string {
		text := make([]byte, size)
		for i := range text {
			text[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(text)
	}
	const hex, letters = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz"
	const base62 = letters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	word := func() string { return from("ghklmnprst", 1) + from(letters, 3+r.IntN(5)) }
	makers := map[string]func() string{
		"int":   func() string { return fmt.Sprint(r.IntN(1 << (1 + r.IntN(31)))) },
		"hex8":  func() string { return from(hex, 8) },
		"hex12": func() string { return from(hex, 12) },
		"hex24": func() string { return from(hex, 24) },
		"md5":   func() string { return from(hex, 32) },
		"uuid": func() string {
			return from(hex, 8) + "-" + from(hex, 4) + "-" + from(hex, 4) + "-" + from(hex, 4) + "-" + from(hex, 12)
		},
		"short":  func() string { return from(base62+"-_", 8) },
		"code":   func() string { return from("123456789AB", 1) + from("0123456789", 2) },
		"token":  func() string { return from(base62, 40) },
		"base36": func() string { return from(base62[:26]+base62[52:], 32) },
		"url64":  func() string { return from(base62+"-_", 32) },
		"base64": func() string { return from(base62+"+/", 43) },
		"ms":     func() string { return fmt.Sprint(1619189220000 + r.Int64N(1e11)) },
		"date":   func() string { return fmt.Sprintf("2026-%02d-%02d", 1+r.IntN(12), 1+r.IntN(28)) },
		"ip":     func() string { return fmt.Sprintf("10.%d.%d.%d", r.IntN(256), r.IntN(256), r.IntN(256)) },
		"ip6":    func() string { return fmt.Sprintf("2001:db8:%x::%x", r.IntN(1<<16), r.IntN(1<<16)) },
		"word":   word,
		"email":  func() string { return word() + "." + word() + "@" + word() + ".org" },
		"slug":   func() string { return word() + strings.Repeat("-"+word(), r.IntN(5)) },
		"user":   func() string { return word() + []string{"", "7", "1987", "." + word(), "_" + word()}[r.IntN(5)] },
		"raw":    func() string { return "\xfe" + from("\x00\x01\x80\xff:/-aZ9", 14) + "\x00" },
	}
	names := make([]string, count)
	for i := range names {
		for rest := template; rest != ""; {
			literal, class, _ := strings.Cut(rest, "<")
			names[i] += literal
			if class, rest, _ = strings.Cut(class, ">"); class != "" {
				names[i] += makers[class]()
			}
		}
	}
	return names
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(5, 5)) }

func mine(names []string, declared ...*Pattern) *Miner {
	m := NewMiner(declared...)
	for _, name := range names {
		m.Add([]byte(name))
	}
	return m
}

func rowTexts(m *Miner) (texts []string) {
	for _, row := range m.Rows() {
		texts = append(texts, row.Text)
	}
	slices.Sort(texts)
	return texts
}

func TestFamiliesBecomeOneRow(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]string{
		"shop:cart:<int>":                  "shop:cart:{int}",
		"web:session:<uuid>":               "web:session:{uuid}",
		"stats:views:<date>:<int>":         "stats:views:{date}:{int}",
		"trace:<hex8>:span":                "trace:{shorthex}:span",
		"<md5>":                            "{hex}",
		"api/users/<int>/orders/<uuid>":    "api/users/{int}/orders/{uuid}",
		"rate|<ip>|<ms>":                   "rate|{ip}|{timestamp}",
		"rate:<ip6>:login":                 "rate:{ip}:login",
		"reset:<email>:code":               "reset:{email}:code",
		"user.<word>.profile":              "user.{word}.profile",
		"user_<int>_profile":               "user_{int}_profile",
		"user:<user>:profile":              "user:{word}:profile",
		"blog:post:<slug>":                 "blog:post:{word}",
		"<word>:inbox:<int>":               "{word}:inbox:{int}",
		"<word>:<uuid>":                    "{word}:{uuid}",
		"chat:<word>:<word>":               "chat:{word}:{word}",
		"order<int>":                       "order{int}",
		"{user<int>}:cart":                 "{user{int}}:cart",
		"trns:{<uuid>}:-<int>:en:text:1":   "trns:{{uuid}}:{int}:en:text:{int}",
		"blob:<raw>:meta":                  "blob:{binary}:meta",
		"log:<date>T10:15:00.123Z:<int>":   "log:{datetime}:{int}",
		"laravel_database_laravel_<token>": "laravel_database_laravel_{token}",
		"digest:<base64>=:meta":            "digest:{base64-44}:meta",
		"api/v1/<token>/orders":            "api/v1/{token}/orders",
		"cache:getUserById_<token>":        "cache:getUserById_{token}",
		"<word>:<word>:<word>":             Other,
	} {
		if got := rowTexts(mine(expand(seeded(), template, 3000))); !slices.Equal(got, []string{want}) {
			t.Errorf("%s gave %d rows, %.300q; want %s", template, len(got), strings.Join(got, " "), want)
		}
	}
}

// Some slugs hold what looks like an id by chance, but they must not make many rows.
func TestSlugsAreAHandfulOfRows(t *testing.T) {
	t.Parallel()
	m := mine(expand(seeded(), "post:<word>-<int>-<slug>", 2000))
	if first := m.Rows()[0]; first.Text != "post:{word}-{int}-{word}" || first.Keys < 1970 || len(m.Rows()) > 20 {
		t.Errorf("%d keys of %s, and %q", first.Keys, first.Text, rowTexts(m))
	}
}

func TestFixedWordsStayApart(t *testing.T) {
	t.Parallel()
	var names []string
	for _, template := range []string{
		"api:v1:<int>", "api:v2:<int>", "auth:oauth2:<uuid>", "auth:sha256:<uuid>",
		"bull:mail:<int>", "bull:mail:<word>", "bull:mail:completed",
		"<word>:inbox:<int>", "shop:cart:<int>", "user:<word>:profile", "user:settings:global",
	} {
		names = append(names, expand(seeded(), template, 1000)...)
	}
	want := []string{
		"auth:oauth2:{uuid}", "auth:sha256:{uuid}", "api:v1:{int}", "api:v2:{int}",
		"bull:mail:{int}", "bull:mail:{word}", "bull:mail:completed",
		"{word}:inbox:{int}", "shop:cart:{int}", "user:{word}:profile", "user:settings:global",
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, rowTexts(mine(names))); diff != "" {
		t.Error(diff)
	}
}
