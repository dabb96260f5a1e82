package keydesign

import (
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// run is one linting of keys that a test makes up.
type run struct {
	config   Config
	declared []string
	shard    keyspace.Shard
}

func onNames() *run {
	return &run{config: DefaultConfig(), shard: keyspace.Shard{Kind: keyspace.KindNames}}
}

func onDump() *run {
	return &run{config: DefaultConfig(), shard: keyspace.Shard{Kind: keyspace.KindDump, Server: serverinfo.Product{Version: [3]int{7, 4, 7}}}}
}

func (r *run) declare(text string, contract Contract) *run {
	r.declared, r.config.Contracts = append(r.declared, text), append(r.config.Contracts, contract)
	return r
}

func (r *run) linter(keys ...[]keyspace.Key) (*Linter, rule.Result) {
	var declared []*pattern.Pattern
	for _, text := range r.declared {
		p, err := pattern.Parse(text)
		if err != nil {
			panic(err)
		}
		declared = append(declared, p)
	}
	miner := pattern.NewMiner(declared...)
	linter := New(miner, r.config)
	observer, shard := miner.Observer(linter), r.shard
	for _, k := range slices.Concat(keys...) {
		k.Shard = &shard
		shard.Scanned++
		observer.Observe(&k)
	}
	return linter, linter.Result(&keyspace.Summary{Shards: []*keyspace.Shard{&shard}})
}

func (r *run) lint(keys ...[]keyspace.Key) rule.Result {
	_, result := r.linter(keys...)
	return withoutLasting(result)
}

// withoutLasting leaves out pattern-without-ttl, which nearly any keyspace of one pattern has. See lasting_test.go.
func withoutLasting(result rule.Result) rule.Result {
	result.Findings = slices.DeleteFunc(result.Findings, func(f rule.Finding) bool { return f.Rule == "pattern-without-ttl" })
	return result
}

func named(names ...string) []keyspace.Key {
	keys := make([]keyspace.Key, len(names))
	for i, name := range names {
		keys[i].Name = []byte(name)
	}
	return keys
}

// like returns count keys with the fields of model, numbered from 1 in format.
func like(model keyspace.Key, count int, format string) []keyspace.Key {
	keys := make([]keyspace.Key, count)
	for i := range keys {
		keys[i] = model
		keys[i].Name = []byte(strings.NewReplacer("<n>", fmt.Sprint(i+1), "<word>", madeUpWord(i)).Replace(format))
	}
	return keys
}

func madeUpWord(n int) string {
	word := []byte("z")
	for ; n > 0; n /= 20 {
		word = append(word, byte('g'+n%20))
	}
	return string(word)
}

func javaString(name string) string { return javaHeader + "t\x00" + string(rune(len(name))) + name }

// verdicts lists the findings as "severity rule", sorted.
func verdicts(result rule.Result) string {
	var all []string
	for _, f := range result.Findings {
		all = append(all, f.Severity.String()+" "+f.Rule)
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func only(t *testing.T, result rule.Result, id string) rule.Finding {
	t.Helper()
	if len(result.Findings) != 1 || result.Findings[0].Rule != id {
		t.Fatalf("findings are [%s], want one of %s", verdicts(result), id)
	}
	return result.Findings[0]
}

func TestAFamilyIsOneFinding(t *testing.T) {
	t.Parallel()
	f := only(t, onNames().lint(like(keyspace.Key{}, 100_000, "user:<n>")), "name-segments")
	if f.Count != 100_000 || f.Pattern != "user:{int}" || len(f.Examples) != examplesKept || f.Why == "" || f.Fix == "" {
		t.Errorf("got %+v", f)
	}
}

func TestNamesWithoutAPatternStayFewFindings(t *testing.T) {
	t.Parallel()
	if f := only(t, onNames().lint(like(keyspace.Key{}, 30_000, "<word>")), "name-segments"); f.Count != 30_000 {
		t.Errorf("counted %d", f.Count)
	}
}

func TestRandomTokensAndFreeTextAreOneFindingEach(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{1})
	var names []string
	for i := range 20_000 {
		token := make([]byte, 18)
		_, _ = random.Read(token) // it never fails
		query := []string{madeUpWord(i), madeUpWord(i + 1), madeUpWord(i + 2)}
		query[i%3] = []string{"7", "oak", "desk"}[i/3%3]
		names = append(names, "auth:"+base64.RawURLEncoding.EncodeToString(token), "shop:search:"+strings.Join(query, " "))
	}
	var failing []string
	for _, f := range onNames().lint(named(names...), named("auth:1:a:", "cart:7")).Findings {
		if f.Severity >= rule.High {
			failing = append(failing, f.Pattern)
		}
	}
	if want := []string{"shop:search:{word}", "auth:{token-24}", "auth:{int}:a:", "cart:{int}"}; !slices.Equal(failing, want) {
		t.Errorf("got %q, want %q", failing, want)
	}
}

func TestExpressSessionNamesAreNotBlamed(t *testing.T) {
	t.Parallel()
	names := named("sess:Zk3-9fQx_LmA07bTqW2uYc8RvN1eHs5D", "sess:ysEbAboOHyeGndEmJaispdQwErTyUi-7")
	if findings := onNames().lint(names).Findings; len(findings) > 0 {
		t.Errorf("got %+v", findings)
	}
}

func TestTombstonesAreNotLinted(t *testing.T) {
	t.Parallel()
	name := keyspace.Tombstone{Key: []byte("a b"), Run: "k3v9x0q2mb", State: keyspace.Deleting}.AppendName(nil)
	linter, result := onNames().linter(named(string(name), "shop:cart:1"))
	if notes := linter.Notes(new(keyspace.Summary)); verdicts(result) != "" || len(notes) != 1 {
		t.Errorf("findings [%s], notes %q", verdicts(result), notes)
	}
}

func TestWhatWasNotJudgedHasNotPassed(t *testing.T) {
	t.Parallel()
	server := &run{config: DefaultConfig(), shard: keyspace.Shard{Kind: keyspace.KindServer}}
	withoutTTL := keyspace.Key{Type: keyspace.TypeHash, Known: keyspace.FieldsOfRow &^ keyspace.FieldExpiry}
	for name, c := range map[string]struct {
		result  rule.Result
		refused bool
	}{
		"names":   {onNames().lint(named("shop:lock:1")), false},
		"no keys": {onDump().lint(), false},
		"refusal": {server.lint(like(withoutTTL, 1, "shop:lock:<n>")), true},
	} {
		skipped := slices.ContainsFunc(c.result.Skipped, func(s rule.Skipped) bool { return s.Rule == "lock-without-ttl" })
		if !skipped || slices.Contains(c.result.Passed, "lock-without-ttl") || c.result.Refused() != c.refused {
			t.Errorf("%s: got %+v", name, c.result)
		}
	}
}

func TestEveryRuleIsExplained(t *testing.T) {
	t.Parallel()
	for i, r := range Rules() {
		if slices.Contains([]string{r.ID, r.Group, r.Title, r.Trigger, r.Why, r.Fix}, "") || r.Severity == 0 {
			t.Errorf("rule %d is incomplete: %+v", i, r)
		}
	}
}

// anyName joins pieces that the rules care about.
func anyName() *rapid.Generator[string] {
	piece := rapid.SampledFrom(strings.Split("shop|Shop|cart|lock|7|42|123456|ab12cd34|:|:|:|:|.|_|-| |'|{|}|null|%s|ann@example.com|+14155550123|2026-08-17|10.0.0.1|\xff|é", "|"))
	return rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "") })
}

// This also shows that a remembered form gives what reading each name would.
func TestOrderOfKeysDoesNotMatter(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(anyName(), 1, 30, rapid.ID).Draw(t, "names")
		shuffled := rapid.Permutation(names).Draw(t, "shuffled")
		if diff := cmp.Diff(onNames().lint(named(names...)), onNames().lint(named(shuffled...))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestSuggestedNamesKeepTheConvention(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		for _, f := range onNames().lint(named(anyName().Draw(t, "name"))).Findings {
			if f.Suggestion == "" {
				continue
			}
			if again := onNames().lint(named(f.Suggestion)); again.Fails(rule.High) {
				t.Fatalf("%s suggests %s, which gets [%s]", f.Rule, f.Suggestion, verdicts(again))
			}
		}
	})
}

func TestSurveyedPolicyHoldsForTheSameKeys(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		keys := named(rapid.SliceOfNDistinct(anyName(), 1, 20, rapid.ID).Draw(t, "names")...)
		for i := range keys {
			keys[i].Known, keys[i].Expires = keyspace.FieldsOfRow, rapid.Bool().Draw(t, "expires")
			keys[i].Type, keys[i].Bytes = keyspace.Type(rapid.IntRange(1, 2).Draw(t, "type")), rapid.Int64Range(50, 5000).Draw(t, "bytes")
		}
		linter, _ := onDump().linter(keys)
		survey, again := linter.Survey(), onDump()
		again.config.Separator, again.config.Businesses = survey.Separator, survey.Businesses
		for _, family := range survey.Families {
			again.declare(family.Pattern, family.Contract)
		}
		if got := verdicts(again.lint(keys)); strings.Contains(got, "policy-") {
			t.Fatalf("under %+v the findings are [%s]", survey, got)
		}
	})
}

func FuzzLint(f *testing.F) {
	for _, name := range []string{"user:1", "a::b:{", "x:ann%40example.com:%d", javaString("a b"), "tel:415-555-0123", "", "\x00:\xff"} {
		f.Add(name, uint8(0))
	}
	f.Fuzz(func(t *testing.T, name string, separator uint8) {
		r := onDump()
		r.config.Separator = []string{":", "::", ".", "-", "/"}[separator%5]
		keys := like(keyspace.Key{Known: keyspace.FieldsOfRow, Type: keyspace.TypeString}, 2, name+"<n>")
		for _, finding := range r.lint(named(name), keys).Findings {
			if finding.Count < 1 || finding.Count > 3 || len(finding.Examples) == 0 {
				t.Errorf("got %+v", finding)
			}
		}
	})
}
