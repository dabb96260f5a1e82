package policy

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/keydesign"
)

const fullPolicy = `version = 1

[limits]
string_bytes = "20kb"
elements = 8_192
name_bytes = 64

[naming]
separator = "."
min_segments = 2
businesses = ["shop", "café"]

[audit]
workload = "Cache"
allow_skipped = true

[[pattern]]
pattern = "shop.cart.{int}"
owner = "checkout"
type = "hash"
require_ttl = true
max_bytes = 4096
max_length = 100

[severity]
bigkey = "HIGH"

[[suppress]]
rule = "name-segments"
pattern = "legacy*"
reason = "being retired"
until = 2031-05-01
`

func TestPolicyIsReadAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullPolicy)
	if err != nil {
		t.Fatal(err)
	}
	wantDesign := keydesign.Config{
		Limits: keyspace.Limits{StringBytes: 20 << 10, Elements: 8192, CollectionBytes: 1 << 20}, NameBytes: 64, Separator: ".", MinSegments: 2, Businesses: []string{"shop", "café"},
		Contracts: []keydesign.Contract{{Owner: "checkout", Type: keyspace.TypeHash, RequireTTL: new(true), MaxBytes: 4096, MaxLength: 100}},
	}
	wantRules := rule.Policy{
		Severities:   map[string]rule.Severity{"bigkey": rule.High},
		Suppressions: []rule.Suppression{{Rule: "name-segments", Pattern: "legacy*", Reason: "being retired", Expires: time.Date(2031, 5, 2, 0, 0, 0, 0, time.UTC)}},
	}
	for form, text := range map[string]string{"clean": fullPolicy, "CRLF": strings.ReplaceAll(fullPolicy, "\n", "\r\n"), "BOM": "\ufeff" + fullPolicy, "UTF-16": utf16} {
		p, err := read(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		if diff := cmp.Diff(wantDesign, p.Design) + cmp.Diff(wantRules, p.Rules); diff != "" || p.Workload != audit.Cache || !p.AllowSkipped {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestPolicyErrorsNameTheLine(t *testing.T) {
	t.Parallel()
	const first = "[[pattern]]\npattern = 'a:{int}'\ntype = 'set'\n"
	for text, want := range map[string]string{
		"[limits]\n\nelemnts = 5":                      `line 3: unknown setting "limits.elemnts"; [limits] takes string_bytes, elements,`,
		"\n[limit]\nelements = 5":                      `line 2: unknown setting "limit"; the top level takes`,
		first + "[[pattern]]\nttl = true\n" + first:    `line 5: unknown setting "pattern.ttl"`,
		"[[pattern]]\ntype = 'map'\n" + first:          `line 2: pattern.type: unknown type "map"`,
		"[limits]\nelements = -1":                      `line 2: limits.elements: "-1" is not a count`,
		"[limits]\nstring_bytes = 'big'":               `line 2: limits.string_bytes: "big" is not a size`,
		"[limits]\nstring_bytes = 0":                   `line 2: limits.string_bytes: a limit must be above 0`,
		"[naming]\nbusinesses = 'shop'":                `line 2: naming.businesses: this setting takes another kind of value`,
		"[naming]\nseparator = 'x'":                    `line 2: naming.separator: "x" cannot be a separator`,
		"[naming]\nmin_segments = 0":                   `line 2: naming.min_segments: "0" is not a number of segments`,
		"[audit]\nworkload = 'queue'":                  `line 2: audit.workload: unknown workload`,
		"[severity]\nbigkey = 'low'\nbigkeys = 'low'":  `line 3: [severity]: no rule is called "bigkeys": did you mean bigkey`,
		"[severity]\nbigkey = 'never'":                 `line 2: severity.bigkey: "never" is not a severity`,
		first + "[[pattern]]\nowner = 'x'":             `line 4: [[pattern]] number 2 has no pattern`,
		first + first:                                  `line 4: [[pattern]] number 2 repeats the pattern a:{int}`,
		"[[pattern]]\npattern = 'shop:cart:*'":         `line 2: pattern.pattern: * is not a wildcard here`,
		"\n[[suppress]]\nrule = 'bigkey'\nreason = ''": `line 2: [[suppress]] number 1 has no reason`,
		"[[suppress]]\nreason = 'x'":                   `line 1: [[suppress]] number 1 has no rule`,
		"[[suppress]]\nrule = '*'\nreason = 'x'":       `line 1: [[suppress]] number 1 would hide every finding`,
		"[[suppress]]\nrule = 'nothing'":               `line 2: suppress.rule: no rule is called "nothing"`,
		"\nversion = ":                                 `line 2: `,
		"version = 2\n[future]":                        `it has version 2, but this redisops reads up to 1`,
		strings.Repeat("#", maxBytes+1):                `the limit for a policy`,
	} {
		if _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestPoliciesInTheManualAreValid(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(redistest.ProjectRoot(), "docs", "policy.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := bytes.Split(page, []byte("```toml\n"))[1:]
	if len(blocks) == 0 {
		t.Fatal("the page shows no policy")
	}
	for _, block := range blocks {
		text, _, _ := bytes.Cut(block, []byte("```"))
		if _, err := read(bytes.NewReader(text)); err != nil {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add(fullPolicy)
	f.Add("suppress = [{rule = 'bigkey'}]\nlimits.elements = 0x10\nseverity = {a = 1}")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := read(strings.NewReader(text)); err == nil && (len(p.Declared) != len(p.Design.Contracts) || p.Design.Separator == "") {
			t.Errorf("got %+v", p)
		}
	})
}
