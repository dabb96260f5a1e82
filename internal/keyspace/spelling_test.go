package keyspace_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

var spellings = map[string]string{
	"shop:cart:7":       "shop:cart:7",
	"First,Second":      "First,Second",
	`back\slash "quote`: `back\slash "quote`,
	"商店:1":              "商店:1",
	"":                  `""`,
	`"quoted"`:          `"\"quoted\""`,
	" lead":             `" lead"`,
	"trail ":            `"trail "`,
	"two\nlines":        `"two\nlines"`,
	"\xac\xed\x00\x05t": `"\xac\xed\x00\x05t"`,
	"\x1b[31mred":       `"\x1b[31mred"`,
	"del\x7f":           `"del\x7f"`,
	"\ufeffbom":         `"\xef\xbb\xbfbom"`,
	"right\u202eleft":   `"right\xe2\x80\xaeleft"`,
}

func TestSpell(t *testing.T) {
	for name, want := range spellings {
		if got := keyspace.Spell([]byte(name)); got != want {
			t.Errorf("Spell(%q) = %s, want %s", name, got, want)
		}
	}
}

func TestQuotedSpellingIsThatOfRedisCLI(t *testing.T) {
	server := redistest.Start(t)
	var everyByte []byte
	for c := range 256 {
		everyByte = append(everyByte, byte(c))
	}
	server.Do("SET", everyByte, 1)
	out, err := exec.Command(server.Build.Tool("cli"), "-u", "redis://"+server.Addr, "--no-raw", "RANDOMKEY").Output()
	if got := keyspace.Spell(everyByte); err != nil || got != strings.TrimSpace(string(out)) {
		t.Errorf("Spell gives %s, redis-cli %s (%v)", got, out, err)
	}
}

func TestParseNameRefusesToGuess(t *testing.T) {
	for _, text := range []string{`"`, `"open`, `"a"b`, `"a\"`, `"\q"`, `"\x4"`, `"\xzz"`, `"\x+1"`} {
		if name, err := keyspace.ParseName(text); err == nil {
			t.Errorf("ParseName(%s) = %q, want an error", text, name)
		}
	}
}

func FuzzSpelling(f *testing.F) {
	for name, spelled := range spellings {
		f.Add([]byte(name))
		f.Add([]byte(spelled))
	}
	f.Fuzz(func(t *testing.T, name []byte) {
		_, _ = keyspace.ParseName(string(name)) // any text may be offered as a spelling
		spelled := keyspace.Spell(name)
		if strings.ContainsFunc(spelled, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("Spell(%q) = %q is not printable", name, spelled)
		}
		if back, err := keyspace.ParseName(spelled); err != nil || !bytes.Equal(back, name) {
			t.Errorf("%q is spelled %s, which reads as %q (%v)", name, spelled, back, err)
		}
	})
}

func TestShellWordReachesTheProgramUnchanged(t *testing.T) {
	for _, word := range []string{"", "plain:1", "it's", "$(exit 1)", "`x`", "a b", "{a,b}", "*", "~", "#x", `"\x00"`, "a;b", "商店"} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+keyspace.ShellWord(word)).Output()
		if err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q came through the shell as %s (%v)", word, out, err)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "512": 512, "1k": 1000, "10KB": 10240, "1mb": 1 << 20, "1.5 MiB": 3 << 19, "2gb": 2 << 30} {
		if got, err := keyspace.ParseSize(text); err != nil || got != want {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "mb", "-1", "1,5mb", "nan", "inf", "1 parsec", "9999999999tb"} {
		if got, err := keyspace.ParseSize(text); err == nil {
			t.Errorf("ParseSize(%q) = %d, want an error", text, got)
		}
	}
}
