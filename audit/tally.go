package audit

import (
	"cmp"
	"fmt"
	"regexp"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/topn"
	"redisops/internal/wording"
)

const mostExamples = 3

// tally counts keys, and keeps the names of the few that weigh most.
type tally struct {
	count int64
	top   *topn.List[example]
}

type example struct {
	name string
	db   int
	// Of keys that weigh the same, the one with the lower number was met first.
	weight, number int64
}

func compareExamples(a, b *example) int {
	return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(b.number, a.number))
}

// add weighs a collection by its length, if that is known.
func (t *tally) add(k *keyspace.Key) {
	var weight int64
	if k.Type != keyspace.TypeString && k.Known.Has(keyspace.FieldLength) {
		weight = k.Length
	}
	t.addWeighing(k, weight)
}

func (t *tally) addWeighing(k *keyspace.Key, weight int64) {
	t.count++
	if last := t.list().Last(); last == nil || weight > last.weight {
		t.top.Add(example{name: string(k.Name), db: k.DB, weight: weight, number: t.count})
	}
}

func (t *tally) list() *topn.List[example] {
	if t.top == nil {
		t.top = topn.New(mostExamples, compareExamples)
	}
	return t.top
}

// describe gives a text for each example, the heaviest first.
func (t *tally) describe(text func(example) string) []string {
	texts := []string{}
	for _, e := range t.list().Sorted() {
		texts = append(texts, text(e))
	}
	return texts
}

func (t *tally) examples() []string {
	return t.describe(func(e example) string { return spell(e.name) })
}

func (t *tally) lengths(one, many string) []string {
	return t.describe(func(e example) string { return wording.Counted(e.weight, one, many) })
}

// heaviest is the largest weight. The tally must not be empty.
func (t *tally) heaviest() int64 { return t.top.Sorted()[0].weight }

// onHeaviest gives the lines for redis-cli that run a command on the heaviest key, in its database.
func (t *tally) onHeaviest(command string) []string {
	key := t.top.Sorted()[0]
	command += " " + word(key.name)
	if key.db == 0 {
		return []string{command}
	}
	return []string{fmt.Sprint("SELECT ", key.db), command}
}

// ownedKeys are keys of one framework. Owner is that of the longest.
type ownedKeys struct {
	tally
	bytes   int64
	longest keyspace.Key
	owner   pattern.Owner
}

// plainName matches the names that stay readable, and stay text, at the start of a sentence in any format.
var plainName = regexp.MustCompile(`^[\w{][\w{}:./#-]{0,79}$`)

// sentence gives the size of the longest, as in "events:orders has 700,000 entries (98 MiB).". Key is
// the name that the text begins with. It is empty where a kind of key, such as "A stream", stands for the name.
func (o *ownedKeys) sentence(kind, one, many string) (key, text string) {
	if plainName.Match(o.longest.Name) {
		key = string(o.longest.Name)
	}
	text = cmp.Or(key, kind) + " has " + wording.Counted(o.longest.Length, one, many)
	if o.longest.Known.Has(keyspace.FieldBytes) {
		text += " (" + keyspace.FormatSize(o.longest.Bytes) + ")"
	}
	return key, text + "."
}
