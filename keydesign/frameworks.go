package keydesign

import (
	"strings"

	"redisops/internal/pattern"
)

func (l *Linter) frameworkOf(row *pattern.Row) string { return l.trusted(row.Owner).Framework }

// ownerOf goes by one key, whose type and companions tell more than its row does.
func (l *Linter) ownerOf(e *example) pattern.Owner {
	if owner, isAdopted := l.adopted[e.name]; isAdopted {
		return owner.OfType(e.kind)
	}
	return l.trusted(pattern.OwnerOf([]byte(l.asBullKey(e.name)), e.kind))
}

// trusted drops the claim of Spring's cacheName::key where "::" is the separator.
func (l *Linter) trusted(owner pattern.Owner) pattern.Owner {
	if l.config.Separator == "::" && owner.Framework == pattern.SpringCache {
		return pattern.Owner{}
	}
	return owner
}

const mostAdopted = 1000

// adopt remembers the key that a framework's companion key belongs to.
func (l *Linter) adopt(name *pattern.Name) {
	if main, owner := name.MainKey(); len(main) > 0 && len(main) <= exampleBytes && len(l.adopted) < mostAdopted {
		l.adopted[string(main)] = owner
	}
}

// findBullQueues learns the BullMQ queues whose names do not begin with bull:, by
// the keys that every queue has.
func (j *judge) findBullQueues() {
	texts := map[string]bool{}
	for i := range j.rows {
		texts[j.rows[i].Text] = true
	}
	for i := range j.rows {
		row := &j.rows[i]
		queue, found := strings.CutSuffix(row.Text, ":meta")
		if !found || row.Owner.Framework != "" || !texts[queue+":id"] || !texts[queue+":events"] {
			continue
		}
		if p, err := pattern.Parse(queue); err == nil {
			j.bullQueues = append(j.bullQueues, pattern.Selector(p, nil))
		}
	}
}

// asBullKey gives a name in one of those queues the usual prefix. Any other stays as it is.
func (l *Linter) asBullKey(name string) string {
	for _, isQueue := range l.bullQueues {
		for _, prefix := range prefixesOf(name) {
			if isQueue([]byte(prefix)) {
				return "bull:queue" + name[len(prefix):]
			}
		}
	}
	return name
}
