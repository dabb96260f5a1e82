package keyspace_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

func randomText(random *rand.Rand, alphabet string, longest int) string {
	text := make([]byte, random.IntN(longest+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestGlobSelectsWhatTheServerDoes(t *testing.T) {
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server, random := build.Start(t), rand.New(rand.NewPCG(3, 4))
		var names []string
		for range 300 {
			names = append(names, randomText(random, "abc[]^-\\*\x00\xfe", 4))
			server.Do("SET", names[len(names)-1], 1)
		}
		slices.Sort(names)
		names = slices.Compact(names)
		for range 1000 {
			pattern := randomText(random, "abc**??[[]]^-\\\x00", 7)
			want, err := server.Do("KEYS", pattern).StringSlice()
			if err != nil {
				t.Fatal(err)
			}
			slices.Sort(want)
			glob := keyspace.NewGlob(pattern)
			got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !glob.Matches([]byte(name)) })
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("pattern %q (-server +ours):\n%s", pattern, diff)
			}
		}
	})
}

// A matcher that backtracks into every star would not finish this.
func TestGlobWithManyStars(t *testing.T) {
	if keyspace.NewGlob(strings.Repeat("a*", 200) + "b").Matches([]byte(strings.Repeat("a", 10000))) {
		t.Error("a name without b matches")
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("shop:*:[0-9]?", []byte("shop:cart:42"))
	f.Add(`[^\]a-`, []byte("]"))
	f.Fuzz(func(t *testing.T, pattern string, name []byte) {
		if len(name) == 0 || len(pattern)*len(name) > 1<<20 {
			return
		}
		if keyspace.NewGlob(pattern).Matches(name) && !keyspace.NewGlob("*"+pattern).Matches(append([]byte("x"), name...)) {
			t.Errorf("%q matches %q, but not behind a star", pattern, name)
		}
		var literal []byte
		for _, c := range name {
			literal = append(literal, '\\', c)
		}
		if glob := keyspace.NewGlob(string(literal)); !glob.Matches(name) || glob.Matches(name[1:]) {
			t.Errorf("the escaped form of %q does not match just that name", name)
		}
	})
}

func TestSlotIsTheServers(t *testing.T) {
	server, random := redistest.Start(t, "--cluster-enabled", "yes"), rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		name := randomText(random, "ab{{}}\x00\xff", 8)
		want, err := server.Do("CLUSTER", "KEYSLOT", name).Int()
		if got := keyspace.Slot([]byte(name)); err != nil || got != want {
			t.Fatalf("Slot(%q) = %d, the server says %d (%v)", name, got, want, err)
		}
	}
}
