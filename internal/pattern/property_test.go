package pattern

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// checkRowsSelectTheirNames compares each row with what its printed text selects.
func checkRowsSelectTheirNames(t rapid.TB, names []string, declared ...*Pattern) {
	m := NewMiner(declared...)
	members := Attach(m, func(into, from *[]int) { *into = append(*into, *from...) })
	for i, name := range names {
		var scanned Name
		scanned.Read([]byte(name))
		if got := m.Add([]byte(name)); !slices.Equal(got.Tokens(), scanned.Tokens()) || got.Owner() != scanned.Owner() {
			t.Fatalf("%q is %v of %v to the miner, but %v of %v to a scan", name, got.Tokens(), got.Owner(), scanned.Tokens(), scanned.Owner())
		}
		*members.Current() = append(*members.Current(), i)
	}
	rows, total := m.Rows(), 0
	for i := range rows {
		row := &rows[i]
		counted := slices.Sorted(slices.Values(*members.Of(row)))
		if total += len(counted); int64(len(counted)) != row.Keys {
			t.Fatalf("%s has %d keys, but its tally has %d", row.Text, row.Keys, len(counted))
		}
		// Testing every name against every row would take quadratic time.
		if row.Text == Other || i > 10 && i%(1+len(rows)/10) != 0 {
			continue
		}
		p, err := Parse(row.Text)
		if err != nil {
			t.Fatalf("%s: %v", row.Text, err)
		}
		selects := Selector(p, declared)
		for i, name := range names {
			if _, isCounted := slices.BinarySearch(counted, i); isCounted != selects([]byte(name)) {
				t.Fatalf("%q: counted in %s is %t, but selected is not", name, row.Text, isCounted)
			}
		}
	}
	if total != len(names) {
		t.Fatalf("the rows hold %d of %d names", total, len(names))
	}
}

// drawNames mixes families that share words and separators, at sizes on both
// sides of each threshold.
func drawNames(t *rapid.T) []string {
	parts := rapid.SampledFrom([]string{
		"a", "a", "shop", "bull", "wait", "v1", "v2", "n<int>", "<int>", "<int>", "<word>", "<word>", "<user>", "<slug>",
		"<hex8>", "<ms>", "<uuid>", "<date>", "<url64>", "<base64>=", "<email>", "<ip>", "<ip6>", "<raw>", "<short>", "u_<short>", "<code>", "%22", "{int}", "{<word>}", "",
	})
	separators := rapid.SampledFrom([]string{":", ":", ":", ":", "/", ".", "-", "_"})
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	var names []string
	for range rapid.IntRange(1, 6).Draw(t, "families") {
		template := []string{parts.Draw(t, "part")}
		for range rapid.IntRange(0, 3).Draw(t, "more parts") {
			template = append(template, separators.Draw(t, "separator"), parts.Draw(t, "part"))
		}
		names = append(names, expand(r, strings.Join(template, ""), rapid.SampledFrom([]int{1, 3, 17, 45, 60, 480, 600}).Draw(t, "size"))...)
	}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func mustParse(t rapid.TB, texts ...string) (patterns []*Pattern) {
	for _, text := range texts {
		p, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func TestRowsSelectExactlyTheirNames(t *testing.T) {
	t.Parallel()
	declarations := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a:{any}", "a:{rest}", "{any}:{id}", "shop:{int}", "a{any}", "shop:{alnum-8}"}), 0, 2, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		checkRowsSelectTheirNames(t, drawNames(t), mustParse(t, declarations.Draw(t, "declared")...)...)
	})
}

// Names that differ only in their digits are those that share a stencil.
func TestStencilsAgreeWithTheScan(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{
		"shop", "v9", "Ab", "aBcXyQzR", "é", "9", "99", "999", "2999", "2099-09-19", "20990919", "1999999999", "xxxx", "xxxxxxxx",
		strings.Repeat("x", 18), strings.Repeat("x", 22), strings.Repeat("9", 22), "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
		":", ":", ":", "::", "-", ".", "/", "_", "@", "T", " ",
	})
	rapid.Check(t, func(t *rapid.T) {
		layout := strings.Join(rapid.SliceOfN(pieces, 1, 9).Draw(t, "layout"), "")
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		names := make([]string, 200)
		for i := range names {
			hex := []string{"01239", "abf", "019af", "019afg:"}[r.IntN(4)]
			names[i] = strings.Map(func(c rune) rune {
				if alphabet := map[rune]string{'9': "01239", 'x': hex}[c]; alphabet != "" {
					return rune(alphabet[r.IntN(len(alphabet))])
				}
				return c
			}, layout)
		}
		checkRowsSelectTheirNames(t, names)
	})
}

func keysByRow(m *Miner) map[string]int64 {
	keys := map[string]int64{}
	for _, row := range m.Rows() {
		keys[row.Text] += row.Keys
	}
	return keys
}

func TestOrderDoesNotMatterBelowTheCap(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := drawNames(t)
		shuffled, sorted := mine(names), mine(slices.Sorted(slices.Values(names)))
		if diff := cmp.Diff(keysByRow(shuffled), keysByRow(sorted)); diff != "" && !shuffled.Capped() && !sorted.Capped() {
			t.Fatal(diff)
		}
	})
}

func TestAPartOfTheNamesHasNoPatternOfItsOwn(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := drawNames(t)
		part, whole := mine(names[:1+len(names)/20]), mine(names)
		common := Common(rowTexts(part), rowTexts(whole))
		inWhole := map[string]bool{}
		for _, text := range rowTexts(whole) {
			inWhole[common[text]] = true
		}
		for _, text := range rowTexts(part) {
			if !inWhole[common[text]] && !whole.Capped() {
				t.Fatalf("%s, as %s, is in none of %q", text, common[text], rowTexts(whole))
			}
		}
	})
}

func TestNamesWithoutAPatternLeaveRealFamiliesExact(t *testing.T) {
	t.Parallel()
	r := seeded()
	names := slices.Concat(expand(r, "shop:cart:<int>", 3000), expand(r, "<word>:<word>:<int>", 5000))
	for range 2 * MaxRows {
		template := []string{"<word>"}
		for range 2 + r.IntN(8) {
			template = append(template, string(hardSeparators[r.IntN(4)]), []string{"<word>", "<int>"}[r.IntN(2)])
		}
		names = append(names, expand(r, strings.Join(template, ""), 1)...)
	}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	names = append(names, expand(r, "late:family:<uuid>", 100)...)

	m := mine(names)
	keys := keysByRow(m)
	if !m.Capped() || len(keys) > MaxRows+1 || keys[Other] < 5000 || keys["shop:cart:{int}"] != 3000 || keys["late:family:{uuid}"] != 100 {
		t.Errorf("capped %t with %d rows: other %d, carts %d, late %d", m.Capped(), len(keys), keys[Other], keys["shop:cart:{int}"], keys["late:family:{uuid}"])
	}
	checkRowsSelectTheirNames(t, names)
}

func TestManyBusyFixedWordsStayApart(t *testing.T) {
	t.Parallel()
	var names []string
	for _, cache := range expand(seeded(), "<word>", 80) {
		for id := range 100 {
			names = append(names, fmt.Sprintf("app:%s:%d", cache, id))
		}
	}
	if rows := len(mine(names).Rows()); rows != 80 {
		t.Errorf("%d rows for 80 caches", rows)
	}
}

func TestAbsurdNamesGoToOther(t *testing.T) {
	t.Parallel()
	names := []string{strings.Repeat("a:", 1<<20), strings.Repeat("1-", 100) + strings.Repeat(":1", 1<<20), strings.Repeat(":", 1<<20)}
	if got := rowTexts(mine(names)); !slices.Equal(got, []string{Other}) {
		t.Errorf("got %.200q", got)
	}
}

func TestDeclaredPatterns(t *testing.T) {
	t.Parallel()
	declared := mustParse(t, "user:admin:{any}", "user:{id}:{rest}", "shard:1:{int}", "unused:{int}")
	m := mine([]string{"user:admin:x-1", "user:7:a:b", "user:2001:db8::1:z", "user:ann:a", "shard:1:5", "shard:2:5"}, declared...)
	want := map[string]int64{"user:admin:{any}": 1, "user:{id}:{rest}": 2, "user:ann:a": 1, "shard:1:{int}": 1, "shard:{int}:{int}": 1}
	if diff := cmp.Diff(want, keysByRow(m)); diff != "" {
		t.Error(diff)
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": "empty", "{other}": "--match", "a:{rest}:b": "can only end", "a{java}": "can only begin", "{any}_{any}_{any}": "more than 2", `"a`: "quote",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestCommonFindsAFamilyThatIsCutAnotherWay(t *testing.T) {
	t.Parallel()
	before := []string{"s:{token}", "s:{word}_{token}", "s:count", "{token}", "r:{int}", "r:B7", "q:%{int}:x", "k:{token}", "old:{token}"}
	after := []string{"s:{token-32}", "s:count", "APP_A_{token}", "APP_B_{token}", "r:{code-1-5}", "q:%22:x", "k:{token}", "k:live_{token}"}
	before, after = append(before, "sess:{token}", "sess:{word}_{token}", "sess:{hex}", "sess:count"), append(after, "sess:{token}")
	changed := Common(before, after)
	maps.DeleteFunc(changed, func(text, common string) bool { return text == common })
	want := map[string]string{
		"s:{token}": "s:{token-32}", "s:{word}_{token}": "s:{token-32}", "APP_A_{token}": "{token}", "APP_B_{token}": "{token}",
		"r:{int}": "r:{code-1-5}", "r:B7": "r:{code-1-5}", "q:%22:x": "q:%{int}:x", "sess:{word}_{token}": "sess:{token}",
	}
	if diff := cmp.Diff(want, changed); diff != "" {
		t.Error(diff)
	}
}

func TestManyPatternsMatchAsEachDoesAlone(t *testing.T) {
	t.Parallel()
	parts := rapid.SampledFrom([]string{"a", "ab", "shop", ":", ":", "_", "{int}", "{word}", "{id}", "{token}", "{alnum-8}", "{any}:", "{code-3}"})
	texts := rapid.Map(rapid.SliceOfN(parts, 1, 4), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		patterns := mustParse(t, rapid.SliceOfN(texts, 1, 30).Draw(t, "patterns")...)
		all := newMatcher(patterns...)
		for _, from := range patterns {
			n := from.sample()
			if got, want := all.first(n), slices.IndexFunc(patterns, func(p *Pattern) bool { return p.Matches(n) }); got != want {
				t.Fatalf("%q matches pattern %d of all, but %d is the first that it matches", n.Text, got, want)
			}
		}
	})
}

func TestCovers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b   string
		covers bool
	}{
		{"user:{word}:cart", "user:ann:cart", true},
		{"user:ann:cart", "user:{word}:cart", false},
		{"user:{word}:cart", "user:ann:{word}", false},
		{"user{int}:cart", "user7:cart", true},
		{"t:{timestamp}", "t:{int}", false},
		{"user:{rest}", "user:{uuid}:cart", true},
		{"user:{word}:cart", "user:{int}:cart", false},
		{"api:v1:{int}", "api:v2:{int}", false},
		{"{java}a:{int}", "a:{int}", false},
		{"s:{token}", "s:{token-32}", true},
		{"s:{token-32}", "s:{token}", true},
		{"s:{word}", "s:user_{alnum-8}", true},
		{"s:user_{alnum-8}", "s:{word}", false},
		{"s:{alnum-8}", "s:{alnum-9}", false},
		{"s:{token}", "t:{token-32}", false},
	} {
		p := mustParse(t, c.a, c.b)
		if covers := p[0].Covers(p[1]); covers != c.covers {
			t.Errorf("%s and %s: covers %t", c.a, c.b, covers)
		}
	}
}
