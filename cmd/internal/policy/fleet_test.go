package policy

import (
	"fmt"
	"strings"
	"testing"
)

var someSettings = []string{"source", "user", "max_load", "replica", "password_env", "password_file", "sentinel_password_env"}

const someFleet = `version = 1
[[deployment]]
name = "a"
Source = ["one.rdb",
          "two.rdb"]
password-file = "secret"
user = ""

[defaults]
user = "audit"
max_load = 1_0
password_env = "AUTH"
sentinel_password_env = "OTHER"

[[deployment]]
name = "b"
source = "localhost:7000"
replica = true
`

func TestAnEntryGetsTheDefaultsThatItDoesNotReplace(t *testing.T) {
	const want = "[{a 2 [{max_load [10] 11} {sentinel_password_env [OTHER] 13} {source [one.rdb two.rdb] 4} {password_file [secret] 6}]} " +
		"{b 15 [{user [audit] 10} {max_load [10] 11} {password_env [AUTH] 12} {sentinel_password_env [OTHER] 13} " +
		"{source [localhost:7000] 17} {replica [true] 18}]}]"
	for _, text := range []string{someFleet, "\ufeff" + strings.ReplaceAll(someFleet, "\n", "\r\n")} {
		if got, err := readFleet(strings.NewReader(text), someSettings); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v\nwant %s", got, err, want)
		}
	}
}

var fleetMistakes = map[string]string{
	"version =\u00a01":                "non-breaking spaces",
	"":                                "it has no deployment",
	"version = 2":                     "upgrade redisops",
	"\nuser = 'x'":                    "line 2: user is outside a table",
	"[deployment]":                    "line 1: write [[deployment]]",
	"[servers]":                       "line 1: unknown table",
	"[defaults]\nuser=“a”":            "line 2: unexpected character U+201C '“'",
	"[defaults]\r\nusér='a'":          "line 2: unexpected character U+00E9",
	"[defaults]\nuser='é' – x":        "line 2: unexpected character U+2013",
	"[defaults]\nname = 'x'":          "line 2: name cannot have a default",
	"[defaults]\nuser = 'x":           "line 2: ",
	"[defaults]\nuser = {a = 1}":      "line 2: user: use text in quotes",
	"[defaults]\nuser=''\nUSER=''":    "line 3: user is set twice",
	"[defaults]\nsources = 'x'":       "did you mean source?",
	"[defaults]\n'Password' = 'x'":    "line 2: a password must not be in the fleet file",
	"[[deployment]]\nsource = 'x'":    "line 1: this [[deployment]] has no name",
	"[[deployment]]\nname = 'x'":      "line 1: x has no source",
	"[[deployment]]\nname = '../x'":   "line 2: name: the name is used for a folder",
	"[[deployment]]\nname='fleet.md'": "line 2: name: names that begin with",
	"[defaults]\npassword_env = 'A'\npassword_file = 'b'":                        "line 3: password_env and password_file both",
	"[defaults]\nsource='x'\n[[deployment]]\nname='a'\n[[deployment]]\nname='A'": "line 6: name: A is already used on line 4",
}

func TestMistakesInAFleetFile(t *testing.T) {
	for text, want := range fleetMistakes {
		if _, err := readFleet(strings.NewReader(text), someSettings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := readFleet(strings.NewReader(strings.Repeat("[[deployment]]\n", 2001)), nil); !strings.Contains(fmt.Sprint(err), "more than 2000") {
		t.Errorf("got %v", err)
	}
}

func FuzzFleet(f *testing.F) {
	f.Add(someFleet)
	for text := range fleetMistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		deployments, _ := readFleet(strings.NewReader(text), someSettings)
		for _, d := range deployments {
			if strings.ContainsAny(d.Name, `/\`) || strings.HasPrefix(d.Name, ".") || d.Name == "" || !d.has("source") {
				t.Errorf("accepted %+v", d)
			}
			for _, s := range d.Settings {
				if len(s.Values) == 0 || s.Line < 1 || s.Line > 1+strings.Count(text, "\n") {
					t.Errorf("accepted %+v", s)
				}
			}
		}
	})
}
