package pattern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	decimal  = "0123456789"
	small    = "abcdefghijklmnopqrstuvwxyz"
	large    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base62   = decimal + small + large
	urlSafe  = base62 + "-_"
	standard = base62 + "+/"
)

var alphabets = []string{
	decimal, decimal + "abcdef", decimal + "ABCDEF", small, large, small + large, decimal + small, decimal + large,
	large + "234567", decimal + "ABCDEFGHJKMNPQRSTVWXYZ", base62, base62, urlSafe, urlSafe, standard, "",
}

func randomText(r *rand.Rand, alphabet string, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

// generatedFamily is a prefix, random ids of one alphabet and length, and perhaps a suffix.
type generatedFamily struct {
	prefix, suffix, alphabet string
	size                     int
}

func (f generatedFamily) names(r *rand.Rand, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = f.prefix + randomText(r, f.alphabet, f.size) + f.suffix
	}
	return names
}

// drawFamilies returns two families of one style that differ in one word of their prefix.
func drawFamilies(r *rand.Rand) (a, b generatedFamily) {
	known := strings.Fields(ordinaryWords)
	recase := []func(string) string{strings.ToLower, strings.ToUpper, func(w string) string { return strings.ToUpper(w[:1]) + w[1:] }}[r.IntN(3)]
	word := func() string {
		if r.IntN(3) == 0 {
			return recase(randomText(r, "ghiklmnoprstuvwy", 1) + randomText(r, small, 1+r.IntN(7)))
		}
		return recase(known[r.IntN(len(known))])
	}
	separators := []string{":", ":", "_", "_", "-", ".", "/", "|", "::", "__"}
	usual, isMixed := separators[r.IntN(len(separators))], r.IntN(3) == 0
	separator := func() string {
		if isMixed {
			return separators[r.IntN(len(separators))]
		}
		return usual
	}
	words := 1 + r.IntN(4)
	differs := r.IntN(words)
	for i := range words {
		mine, after := word(), separator()
		theirs := mine
		for i == differs && theirs == mine {
			theirs = word()
		}
		a.prefix, b.prefix = a.prefix+mine+after, b.prefix+theirs+after
	}
	if r.IntN(5) == 0 {
		a.suffix = separator() + word()
	}
	if a.alphabet, a.size = alphabets[r.IntN(len(alphabets))], 8+r.IntN(57); a.alphabet == "" {
		for _, i := range r.Perm(len(base62))[:8+r.IntN(54)] {
			a.alphabet += base62[i : i+1]
		}
	}
	if r.IntN(3) == 0 {
		a.size = 8 + r.IntN(12) // the short ones are the hard ones
	}
	b.suffix, b.alphabet, b.size = a.suffix, a.alphabet, a.size
	return a, b
}

func TestGeneratedFamiliesAreOneRowEach(t *testing.T) {
	t.Parallel()
	const pairs = 300
	missed := 0
	for seed := range uint64(pairs) {
		r := rand.New(rand.NewPCG(seed, 1))
		a, b := drawFamilies(r)
		count := []int{60, 300, 1000, 3000}[r.IntN(4)]
		names := slices.Concat(a.names(r, count), b.names(r, count/(1+r.IntN(2))))
		r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		checkRowsSelectTheirNames(t, names)

		m := NewMiner()
		sides := Attach(m, func(into, from *int) { *into |= *from })
		for _, name := range names {
			m.Add([]byte(name))
			*sides.Current() |= map[bool]int{true: 1, false: 2}[strings.HasPrefix(name, a.prefix)]
		}
		rows := m.Rows()
		for i := range rows {
			if *sides.Of(&rows[i]) == 3 && rows[i].Text != Other {
				t.Errorf("seed %d: %+v and %s share the row %s", seed, a, b.prefix, rows[i].Text)
				break
			}
		}
		for _, f := range []generatedFamily{a, b} {
			if len(rows) != 2 || !slices.ContainsFunc(rows, func(row Row) bool { return strings.HasPrefix(row.Text, f.prefix) }) {
				missed++
				t.Logf("seed %d: %d names of %+v are in %d rows: %.200q", seed, count, f, len(rows), strings.Join(rowTexts(m), " "))
			}
		}
	}
	if missed*100 > 2*pairs {
		t.Errorf("%d of %d families are not one row with their prefix", missed, 2*pairs)
	}
}

func TestOddIDsJoinTheirFamily(t *testing.T) {
	t.Parallel()
	r := seeded()
	family := func(prefix, alphabet string, size, count int) []string {
		return generatedFamily{prefix: prefix, alphabet: alphabet, size: size}.names(r, count)
	}
	numbered := func(format string, from, to int) (names []string) {
		for i := from; i < to; i++ {
			names = append(names, fmt.Sprintf(format, i))
		}
		return names
	}
	var rooms, manyCaches []string
	for _, hall := range expand(r, "<word>", 70) {
		for _, day := range []string{"Mon", "Tue"} {
			rooms = append(rooms, numbered("room:"+hall+":%d:"+day, 101, 120)...)
			rooms = append(rooms, fmt.Sprintf("room:%s:%c%d:%s", hall, 'A'+r.IntN(7), r.IntN(60), day), "room:"+hall+":10A:"+day)
		}
	}
	wantCaches := expand(r, "app:<word>:", 70)
	for i, prefix := range wantCaches {
		manyCaches, wantCaches[i] = append(manyCaches, family(prefix, base62, 12, 150)...), prefix+"{alnum-12}"
	}
	for name, c := range map[string]struct{ names, want []string }{
		"words in capitals": {
			slices.Concat(family("APP_USER_SESSION_", base62, 40, 500), family("APP_ORDER_DRAFT_", base62, 40, 500)),
			[]string{"APP_ORDER_DRAFT_{token}", "APP_USER_SESSION_{token}"},
		},
		"short prefixes": {
			slices.Concat(family("k:sk_", base62, 24, 500), family("k:u_", base62, 24, 500)),
			[]string{"k:sk_{alnum-24}", "k:u_{alnum-24}"},
		},
		"prefixes without a separator": {
			slices.Concat(family("k:cache", decimal+small, 32, 500), family("k:session", decimal+small, 32, 500)),
			[]string{"k:cache{alnum-32}", "k:session{alnum-32}"},
		},
		"express-session": {family("sess:", urlSafe, 32, 50_000), []string{"sess:{token}"}},
		"fixed keys beside short ids": {
			append(family("url:", base62, 8, 5000), "url:count", "url:index", "url:undefined"),
			[]string{"url:count", "url:index", "url:undefined", "url:{alnum-8}"},
		},
		"one prefix begins another": {
			slices.Concat(family("user_", base62, 16, 3000), family("user_session_", base62, 8, 3000)),
			[]string{"user_session_{alnum-8}", "user_{alnum-16}"},
		},
		"a range of lengths": {
			slices.Concat(family("t:", decimal+small, 10, 900), family("t:", decimal+small, 11, 2000), family("t:", decimal+small, 12, 90)),
			[]string{"t:{alnum-10-12}"},
		},
		"other ids around": {
			expand(r, "u:<int>:s_<url64>:<ms>", 5000), []string{"u:{int}:s_{token-32}:{timestamp}"},
		},
		"many families under one prefix": {manyCaches, wantCaches},
		"room codes":                     {rooms, []string{"room:{word}:{code-1-5}:Mon", "room:{word}:{code-1-5}:Tue"}},
		"words among numbers": {
			append(numbered("cart:%d", 0, 500), "cart:undefined", "cart:ALL", "cart:v2", "cart:top10"),
			[]string{"cart:ALL", "cart:top10", "cart:undefined", "cart:v2", "cart:{int}"},
		},
		"a numbered family among numbers": {
			slices.Concat(numbered("order:%d", 0, 5000), numbered("order:R%d", 100_000, 100_200)), []string{"order:R{int}", "order:{int}"},
		},
		"two kinds of ids of one length": {
			slices.Concat(family("x:", base62, 32, 500), expand(r, "x:<md5>", 100), family("y:", urlSafe, 36, 20), expand(r, "y:<uuid>", 9)),
			[]string{"x:{hex}", "x:{token}", "y:{token}", "y:{uuid}"},
		},
		"escapes": {
			slices.Concat(numbered("q:%%22id%%22%%3A%d", 0, 50), numbered("r:%%22%d%%22", 0, 50)), []string{"q:%22id%22%3A{int}", "r:%22{int}%22"},
		},
	} {
		r.Shuffle(len(c.names), func(i, j int) { c.names[i], c.names[j] = c.names[j], c.names[i] })
		if diff := cmp.Diff(slices.Sorted(slices.Values(c.want)), rowTexts(mine(c.names))); diff != "" {
			t.Errorf("%s: %.1500s", name, diff)
		}
		checkRowsSelectTheirNames(t, c.names)
	}
}

// Families that begin alike and have ids of like lengths are those that a gathering could confuse.
func TestNeighbouringFamiliesStayExact(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
		var names []string
		for range 1 + r.IntN(4) {
			f := generatedFamily{
				prefix:   pick("", "a:", "a:", "a:u_", "a:u", "a_", "a_u_", "u_", "a/", "a:cache", "a:ABC_", "a:7:", "a:n7:", "a:%2"),
				suffix:   pick("", "", "", ":x", "_ok", ".j", "=", ":7", "7"),
				alphabet: pick(base62, urlSafe, standard, "aB3-", "ab", decimal+"ab", "01A", small, "aZ9_.", decimal),
				size:     []int{2, 3, 8, 8, 9, 10, 12, 16, 18, 20}[r.IntN(10)],
			}
			names = append(names, f.names(r, []int{1, 6, 20, 70, 300, 900}[r.IntN(6)])...)
		}
		r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		checkRowsSelectTheirNames(t, names)
		shuffled, sorted := mine(names), mine(slices.Sorted(slices.Values(names)))
		if diff := cmp.Diff(keysByRow(shuffled), keysByRow(sorted)); diff != "" && !shuffled.Capped() && !sorted.Capped() {
			t.Errorf("seed %d: the order of the names matters: %.1000s", seed, diff)
		}
	}
}
