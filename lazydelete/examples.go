package lazydelete

import (
	"fmt"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// namedExamples is how many names a remark on keys left out gives.
const namedExamples = 5

// examples counts keys, and keeps the first few names.
type examples struct {
	count int64
	names []string
}

func (e *examples) add(name []byte) {
	e.count++
	if len(e.names) < namedExamples {
		e.names = append(e.names, keyspace.Spell(name))
	}
}

// remark adds a sentence such as "Left out 2 keys with nothing to trim: a, b" to a list, if there are any keys.
func (e *examples) remark(to *[]string, outcome, why string) {
	if e.count == 0 {
		return
	}
	names := strings.Join(e.names, ", ")
	if e.count > int64(len(e.names)) {
		names += " and others"
	}
	*to = append(*to, fmt.Sprintf("%s %s %s: %s", outcome, wording.Plural(e.count, "key"), why, names))
}
