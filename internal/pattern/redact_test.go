package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedactorKeepsOnlyHarmlessWords(t *testing.T) {
	t.Parallel()
	r := NewRedactor(mustParse(t, "tenant:{word}:{rest}", "vip:zoe:{int}"), "acme:fulfil_q")
	for _, c := range [][2]string{
		{"shop:cart:7", "shop:cart:{int}"},
		{"shop:mail:ann@example.com", "shop:mail:{email}"},
		{"crm:annsmith:order:1", "crm:{word1}:order:{int}"},
		{"crm:bobjones:order:1", "crm:{word2}:order:{int}"},
		{"inbox:annsmith", "inbox:{word1}"},
		{"api:key:k3Zp9a", "api:key:{word3}"},
		{"shop:zoë.zoë:3", "shop:{word4}.{word4}:{int}"},
		{"APP_USER_SESSIONS:getUserById:v2:u42:user7319", "APP_USER_SESSIONS:getUserById:v2:u{int}:user{int}"},
		{"user:userAnn:ann1987", "user:{word5}:{word6}"},
		{"acme:fulfil:7", "acme:fulfil:{int}"},
		{"tenant:admin:cart:7", "tenant:{word}:{rest}"},
		{"vip:zoe:7", "{word7}:{word8}:{int}"},
		{"q:%22name%22%41", "q:%22name%22%{word9}"},
		{"bull:{mail}:stalled-check", "bull:{mail}:stalled-check"},
		{java("user:annsmith"), "{java}user:{word1}"},
		{"", `""`},
	} {
		if got := r.Name([]byte(c[0])); got != c[1] {
			t.Errorf("%q became %s, want %s", c[0], got, c[1])
		}
	}
	if got := r.Pattern("shard12:7319:annsmith:{alnum-8}"); got != "shard{word10}:{word11}:{word1}:{alnum-8}" {
		t.Errorf("a pattern became %s", got)
	}
}

func TestRedactorKeepsTheFrameworksWords(t *testing.T) {
	t.Parallel()
	chosenByUsers := regexp.MustCompile(`<(word|slug|user)>|MyJob|web1|vm|\.ja\.Asia/Tokyo|en-us|show`)
	for framework, templates := range frameworkNames {
		for _, template := range templates {
			name := expand(seeded(), chosenByUsers.ReplaceAllString(template, "item"), 1)[0]
			if got := NewRedactor(nil).Name([]byte(name)); strings.Contains(got, "{word1}") {
				t.Errorf("%s: %q became %s", framework, name, got)
			}
		}
	}
}

func TestRedactedRowsStayApart(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, from := NewRedactor(nil), map[string]string{}
		for _, text := range rowTexts(mine(drawNames(t))) {
			masked := r.Pattern(text)
			if other, isTaken := from[masked]; isTaken {
				t.Fatalf("%s and %s are both %s", text, other, masked)
			}
			from[masked] = text
		}
	})
}

func TestAliasesTakeBoundedMemory(t *testing.T) {
	t.Parallel()
	r, long := NewRedactor(nil), strings.Repeat("é", 100)
	last := ""
	for i := range maxAliasedBytes / len(long) {
		last = r.Name(fmt.Appendf(nil, "user:%s%d", long, i))
	}
	if first := r.Name([]byte("user:" + long + "0")); first != "user:{word1}" || last != "user:{word}" {
		t.Errorf("the first name is %s, and the last %s", first, last)
	}
}
