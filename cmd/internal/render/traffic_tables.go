package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
	"redisops/traffic"
)

// tables lays out each list that has rows, and names those of which none is shown.
func (t *Traffic) tables(rows trafficRows) (blocks []block, leftOut []string) {
	add := func(title, name string, list table, all int) {
		if len(list.rows) == 0 {
			if all > 0 && name != "" {
				leftOut = append(leftOut, name)
			}
			return
		}
		if all > len(list.rows) {
			title += fmt.Sprintf(" (%d of %d)", len(list.rows), all)
		}
		if list = list.withoutBlankColumns(); t.View.All {
			list.spare = nil
		}
		blocks = append(blocks, heading(title), list)
	}
	add("Nodes, with rates a second", "", t.nodeTable(rows.nodes), len(t.Nodes))
	add("Commands", "commands", commandTable(head(t.Commands, rows.commands)), len(t.Commands))
	add("Slow commands", "slow commands", logTable(head(t.Slow, rows.slow), false), len(t.Slow))
	add("Large requests and replies", "large commands", logTable(head(t.Large, rows.large), false), len(t.Large))
	add("Hot keys", "hot keys", t.hotKeyTable(rows.hotKeys), len(t.HotKeys))
	add("Hot patterns", "hot patterns", hotPatternTable(head(t.HotPatterns, rows.patterns)), len(t.HotPatterns))
	add("Clients", "clients", clientTable(t.notableClients(rows.clients)), len(t.Clients))
	add("Stalls outside commands", "stalls", t.stallTable(rows.stalls), len(t.Stalls))
	add("Slow or large before this window", "older slow commands", logTable(head(t.Earlier, rows.earlier), true), len(t.Earlier))

	var none []string
	if t.Slow != nil && len(t.Slow) == 0 {
		none = append(none, "The slow log has no new entry.")
	}
	if t.HotKeys != nil && len(t.HotKeys) == 0 {
		none = append(none, "No key is used much more than the others.")
	}
	if none != nil {
		blocks = append(blocks, paragraph{strings.Join(none, " "), tonePlain})
	}
	return blocks, leftOut
}

func head[Row any](rows []Row, most int) []Row { return rows[:min(len(rows), most)] }

func (t table) withoutBlankColumns() table {
	spare := t.spare
	for _, column := range t.columns {
		i := slices.Index(t.columns, column)
		if !slices.ContainsFunc(t.rows, func(row []cell) bool { return row[i].text != "" }) {
			t, spare = t.without(column), slices.DeleteFunc(spare, func(name string) bool { return name == column })
		}
	}
	t.spare = spare
	return t
}

func knownCell(value *float64, known func(float64) cell) cell {
	if value == nil {
		return unknownCell()
	}
	return known(*value)
}

// rateCell never rounds a rate down to nothing.
func rateCell(rate *float64) cell {
	return knownCell(rate, func(rate float64) cell {
		c := countCell(int64(math.Round(rate)))
		if rate > 0 && rate < 0.5 {
			c.text = "<1"
		}
		return c
	})
}

func byteRateCell(rate *float64) cell {
	return knownCell(rate, func(rate float64) cell { return sizeCell(int64(rate)) })
}

// percentCell is a share without a bar, for tables that have no room for one.
func percentCell(share float64) cell {
	c := shareCell(share)
	c.kind = kindNumber
	return c
}

func (t *Traffic) nodeTable(most int) table {
	list := table{
		columns: []string{"ops", "load", "in", "out", "evicted", "expired", "connects", "errors", "node"},
		spare:   []string{"in", "expired", "evicted"},
	}
	for _, n := range head(t.Nodes, most) {
		name := codeCell(n.Name)
		if n.Hot {
			name = codeCell(n.Name + " (hot)").toned(toneBad)
		} else if n.Replica {
			name = codeCell(n.Name + " (replica)")
		}
		list.rows = append(list.rows, []cell{
			rateCell(n.Ops), knownCell(n.Load, percentCell), byteRateCell(n.BytesIn), byteRateCell(n.BytesOut),
			rateCell(n.Evictions), rateCell(n.Expiries), rateCell(n.Connections), rateCell(n.Errors), name,
		})
	}
	return list
}

func commandTable(commands []traffic.Command) table {
	list := table{columns: []string{"load", "time", "calls", "p99", "command", "mostly from", "mostly on"}, spare: []string{"time", "mostly from"}}
	list.lead = "command"
	for _, c := range commands {
		name := commandText(c.Command)
		if c.ScriptSeconds > c.Seconds {
			name += " (" + secondsCell(c.ScriptSeconds).text + " with its commands)"
		}
		list.rows = append(list.rows, []cell{
			percentCell(c.Share), secondsCell(c.Seconds), countCell(c.Calls), knownCell(c.P99, secondsCell),
			codeCell(name), codeCell(c.Client), codeCell(c.Pattern),
		})
	}
	return list
}

func logTable(rows []traffic.Logged, withAge bool) table {
	list := table{columns: []string{"total", "worst", "calls", "latest", "command", "client", "pattern"}, spare: []string{"total", "client"}}
	list.lead = "command"
	for _, row := range rows {
		total, worst, name := secondsCell(row.Seconds), secondsCell(row.LongestSeconds), commandText(row.Command)
		if row.Kind != activity.Slow {
			total, worst = sizeCell(row.Bytes), sizeCell(row.LargestBytes)
			name += " (" + strings.TrimPrefix(string(row.Kind), "large-") + ")"
		}
		if row.Script != "" {
			name += " " + shorten(row.Script, 16)
		}
		var age cell
		if withAge {
			age = numberCell(row.Age, wording.Seconds(row.Age)+" ago")
		}
		list.rows = append(list.rows, []cell{total, worst, countCell(row.Calls), age, codeCell(name), clientsCell(row.Clients), codeCell(row.Pattern)})
	}
	return list
}

func clientsCell(clients []string) cell {
	if len(clients) > 1 {
		return codeCell(clients[0] + " and others")
	}
	return codeCell(strings.Join(clients, ""))
}

func (t *Traffic) hotKeyTable(most int) table {
	list := table{
		columns: []string{"share", "of", "lfu", "type", "size", "length", "ttl", "db", "node", "key"},
		spare:   []string{"length", "node"},
	}
	for _, k := range head(t.HotKeys, most) {
		row := make([]cell, len(list.columns))
		if k.Share != nil {
			row[0], row[1] = percentCell(*k.Share), textCell(string(k.Measure))
		} else {
			row[2] = countCell(int64(k.Frequency))
		}
		row[3], row[4] = textCell(cmp.Or(k.Type, "?")), optionalCell(k.Bytes, sizeCell).about(k.Estimated)
		row[5], row[6], row[9] = optionalCell(k.Length, countCell), optionalCell(k.TTL, timeLeftCell), codeCell(k.Key)
		if k.Absent {
			row[3], row[4], row[5], row[6] = textCell("no such key"), cell{}, cell{}, cell{}
		} else if k.Big {
			row[3] = textCell("big " + k.Type).toned(toneBad)
		}
		if k.DB != nil && *k.DB != 0 {
			row[7] = countCell(int64(*k.DB))
		}
		if len(t.Nodes) > 1 {
			row[8] = codeCell(k.Node)
		}
		if k.Cut {
			row[9] = codeCell(shorten(k.Key, 80))
		}
		list.rows = append(list.rows, row)
	}
	return list
}

func timeLeftCell(seconds int64) cell {
	if seconds < 0 {
		return numberCell(math.MaxInt64, "none")
	}
	return numberCell(seconds, wording.Seconds(seconds))
}

func hotPatternTable(patterns []traffic.HotPattern) table {
	list := table{columns: []string{"share", "pattern"}}
	for _, p := range patterns {
		share := percentCell(p.Share)
		if p.AtLeast && p.Share < 0.999 {
			share.text += " or more"
		}
		list.rows = append(list.rows, []cell{share, codeCell(p.Pattern)})
	}
	return list
}

// notableClients are the busiest, and those with the most queued and the most new connections if that is much.
func (t *Traffic) notableClients(most int) []traffic.Client {
	const muchQueued, manyNew = 1 << 20, 10
	clients := slices.Clone(head(t.Clients, most))
	if rest := t.Clients[len(clients):]; len(rest) > 0 && most > 0 {
		fullest := slices.MaxFunc(rest, func(a, b traffic.Client) int { return cmp.Compare(a.Queued, b.Queued) })
		newest := slices.MaxFunc(rest, func(a, b traffic.Client) int { return cmp.Compare(a.New, b.New) })
		if fullest.Queued >= muchQueued {
			clients = append(clients, fullest)
		}
		if newest.New >= manyNew && !slices.Contains(clients, newest) {
			clients = append(clients, newest)
		}
	}
	return clients
}

func clientTable(clients []traffic.Client) table {
	list := table{columns: []string{"ops/s", "out/s", "connections", "new", "memory", "queued", "command", "client"}, spare: []string{"out/s", "memory"}}
	for _, c := range clients {
		var out cell
		if c.BytesOut != nil {
			out = byteRateCell(c.BytesOut)
		}
		name := c.Client
		if c.Kind != serverinfo.ClientOrdinary {
			name += ", a " + string(c.Kind)
		}
		list.rows = append(list.rows, []cell{
			rateCell(c.Ops).about(c.Estimated), out, countCell(c.Connections), countCell(c.New),
			sizeCell(c.Memory), sizeCell(c.Queued), codeCell(commandText(c.Command)), codeCell(name),
		})
	}
	return list
}

func (t *Traffic) stallTable(most int) table {
	list := table{columns: []string{"event", "times", "total", "latest lasted", "when", "node"}}
	for _, s := range head(t.Stalls, most) {
		row := []cell{textCell(s.Event), {}, {}, knownCell(s.LatestSeconds, secondsCell), textCell("in the window"), {}}
		if s.Count > 0 {
			row[1] = countCell(s.Count)
		}
		if s.Seconds != nil {
			row[2] = secondsCell(*s.Seconds)
		}
		if s.Age > 0 {
			row[4] = textCell(wording.Seconds(s.Age) + " ago")
		}
		if len(t.Nodes) > 1 {
			row[5] = codeCell(s.Node)
		}
		list.rows = append(list.rows, row)
	}
	return list
}
