package traffic

import (
	"cmp"
	"slices"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
)

// digest sums the entries of one row.
type digest struct {
	calls, amount, age int64
	worst              *activity.LogEntry
	clients, nodes     tally
}

func (a *analysis) logRows() (slow, large, earlier []Logged) {
	type family struct {
		earlier                  bool
		kind                     activity.LogKind
		command, pattern, script string
	}
	digests := map[family]*digest{}
	for _, n := range a.nodes {
		for i := range n.Log {
			entry := &n.Log[i]
			f := family{entry.Earlier, entry.Kind, entry.Command, a.patternOfCall(&entry.Call), entry.Script}
			if digests[f] == nil {
				digests[f] = &digest{age: n.age(entry.At), worst: entry, clients: tally{}, nodes: tally{}}
			}
			digests[f].add(n, entry)
		}
		if n.Product.Valkey && n.has(activity.LargeLog) {
			large = []Logged{}
		}
	}
	slow, earlier = listFor[Logged](a, activity.SlowLog), listFor[Logged](a, activity.SlowLog)
	for f, d := range digests {
		switch row := d.row(f.pattern); {
		case f.earlier:
			earlier = append(earlier, row)
		case f.kind == activity.Slow:
			slow = append(slow, row)
		default:
			large = append(large, row)
		}
	}
	return worstFirst(slow), worstFirst(large), worstFirst(earlier)
}

func (d *digest) add(n *node, entry *activity.LogEntry) {
	d.calls, d.amount, d.age = d.calls+1, d.amount+entry.Amount, min(d.age, n.age(entry.At))
	if entry.Amount > d.worst.Amount {
		d.worst = entry
	}
	d.clients[clientLabel(entry.ClientName, hostOf(entry.Addr))] += float64(entry.Amount)
	d.nodes[n.Name] += float64(entry.Amount)
}

func (d *digest) row(pattern string) Logged {
	worst := d.worst
	row := Logged{
		Kind: worst.Kind, Command: worst.Command, Pattern: pattern, Calls: d.calls,
		Clients: d.clients.first(fewClients), Nodes: d.nodes.ranked(), Age: d.age,
	}
	if worst.Script != "" {
		row.Script = keyspace.Spell([]byte(worst.Script))
	}
	if worst.HasKey && !worst.Key.Cut && worst.Command != "keys" {
		row.Example = spell(worst.Key)
	}
	if worst.Kind == activity.Slow {
		row.Seconds, row.LongestSeconds = float64(d.amount)/1e6, float64(worst.Amount)/1e6
	} else {
		row.Bytes, row.LargestBytes = d.amount, worst.Amount
	}
	return row
}

func worstFirst(rows []Logged) []Logged {
	slices.SortFunc(rows, func(a, b Logged) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Command, b.Command),
			cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Script, b.Script), cmp.Compare(a.Kind, b.Kind))
	})
	return rows[:min(len(rows), mostRows)]
}
