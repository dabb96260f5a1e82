package conf

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"redisops/internal/serverinfo"
)

//go:generate go test -tags generate -run TestGenerateTable .
//go:embed releases.tsv
var releaseTable string

// release is what one major.minor version of a server accepts.
type release struct {
	product serverinfo.Product
	// settings is by name as written, aliases included.
	settings map[string]definition
	// commands holds commands with their subcommands, and ACL categories with their "@".
	commands map[string][]string
}

// definition describes one setting.
type definition struct {
	kind valueKind
	// accepts lists the choices, or the lowest and highest number.
	accepts      []string
	defaultValue string
}

type valueKind string

const (
	kindChoice        valueKind = "choice"
	kindFlags         valueKind = "flags" // several choices at once
	kindInteger       valueKind = "integer"
	kindOctal         valueKind = "octal"
	kindSize          valueKind = "size"
	kindSizeOrPercent valueKind = "size-or-percent"
	kindText          valueKind = "text"
	kindWords         valueKind = "words"
	kindIgnored       valueKind = "ignored"
)

// releases lists Redis from old to new, and then Valkey likewise.
var releases = sync.OnceValue(func() []*release {
	byName := map[string]*release{}
	var all []*release
	for line := range strings.Lines(releaseTable) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(line, "\t")
		accepts := strings.Fields(fields[2])
		for name := range strings.FieldsSeq(fields[4]) {
			r := byName[name]
			if r == nil {
				product, _ := serverinfo.ParseProduct(name) // the generator writes only versions
				r = &release{product: product, settings: map[string]definition{}, commands: map[string][]string{}}
				byName[name], all = r, append(all, r)
			}
			if command, ok := strings.CutPrefix(fields[0], "+"); ok {
				r.commands[command] = accepts
			} else {
				r.settings[fields[0]] = definition{kind: valueKind(fields[1]), accepts: accepts, defaultValue: fields[3]}
			}
		}
	}
	slices.SortFunc(all, func(a, b *release) int {
		if a.product.Valkey != b.product.Valkey {
			return strings.Compare(a.String(), b.String())
		}
		return slices.Compare(a.product.Version[:], b.product.Version[:])
	})
	return all
})

func (r *release) String() string { return r.product.Series() }

// releaseFor returns the release of product, or else the next newer one, which
// has all of its settings, or else the newest.
func releaseFor(product serverinfo.Product) *release {
	if product.Valkey && product.Version[0] < 8 {
		product = serverinfo.Product{Version: [3]int{7, 2}} // before Valkey changed any default
	}
	for _, r := range releases() {
		if r.product.Valkey == product.Valkey && slices.Compare(r.product.Version[:2], product.Version[:2]) >= 0 {
			return r
		}
	}
	return newestRelease(product.Valkey)
}

func newestRelease(valkey bool) *release {
	var newest *release
	for _, r := range releases() {
		if r.product.Valkey == valkey {
			newest = r
		}
	}
	return newest
}

// definitionOf returns the newest definition of a name in any release.
func definitionOf(name string) (definition, bool) {
	for _, r := range slices.Backward(releases()) {
		if d, ok := r.settings[name]; ok {
			return d, true
		}
	}
	return definition{}, false
}

func isSetting(name string) bool {
	_, ok := definitionOf(name)
	return ok
}

// directives are the lines of a redis.conf that are not settings.
var directives = []string{"include", "loadmodule", "rename-command", "user"}

func isDirective(name string) bool { return isSetting(name) || slices.Contains(directives, name) }

// nearestName returns the setting that name is a likely misspelling of, or "".
func (r *release) nearestName(name string) string {
	nearest, fewest := "", min(2, len(name)/5)+1
	for candidate := range r.settings {
		if len(candidate) > len(name)+2 || len(name) > len(candidate)+2 {
			continue
		}
		if edits := editDistance(strings.ReplaceAll(name, "_", "-"), candidate); edits < fewest || edits == fewest && candidate < nearest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest
}

// editDistance counts the insertions, deletions and replacements that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
