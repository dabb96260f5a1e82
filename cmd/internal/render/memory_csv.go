package render

import (
	"slices"
	"strconv"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
)

// csvLines writes every pattern. The other tables follow only on request, since
// a column would then no longer add up to the total.
func (m *Memory) csvLines(*Report) [][]byte {
	t := table{columns: strings.Split("pattern,keys,bytes,share,estimated,types,mean_bytes,max_bytes,no_ttl_keys,no_ttl_share,framework,example", ",")}
	line := func(name string, a keyspace.Amount, more ...cell) []cell {
		cells := append([]cell{
			codeCell(name), countCell(a.Keys), optionalCell(a.Bytes, sizeCell), optionalShare(a.ShareOf(m.Total)),
			textCell(strconv.FormatBool(a.Estimated)),
		}, more...)
		return append(cells, make([]cell, len(t.columns)-len(cells))...)
	}
	if m.Tree != nil && !m.View.All {
		t.columns = []string{"prefix", "keys", "bytes", "share", "estimated", "depth"}
		walkPrefixes(m.Tree, 1, func(p *bigkey.Prefix, depth int64) {
			t.rows = append(t.rows, line(p.Prefix, p.Amount, countCell(depth)))
		})
		return t.csvLines()
	}
	for _, p := range m.Patterns {
		t.rows = append(t.rows, line(p.Pattern, p.Amount, textCell(strings.Join(typeNames(p.Types), " ")),
			optionalCell(p.MeanBytes, sizeCell), optionalCell(p.MaxBytes, sizeCell), optionalCell(p.NoTTLKeys, countCell),
			optionalShare(p.NoTTLShare), textCell(p.Framework), codeCell(p.Example)))
	}
	if !m.View.All {
		return m.withFurtherColumns(t).csvLines()
	}
	for i := range t.rows {
		t.rows[i] = append(t.rows[i], textCell("patterns"))
	}
	for _, b := range slices.Concat(m.divisions(), m.furtherLists()) {
		for _, row := range b.rows {
			cells := line(row.Range, row.Amount)
			if b.keyless {
				cells[1], cells[3] = cell{}, cell{}
			}
			t.rows = append(t.rows, append(cells, textCell(b.name)))
		}
	}
	for _, s := range m.Savings {
		t.rows = append(t.rows, append(line(s.Pattern, savingAmount(&s)), textCell("savings")))
	}
	t.columns = append(append([]string{"name"}, t.columns[1:]...), "table")
	t = m.withFurtherColumns(t)
	if first := len(t.rows) - len(m.Savings); len(m.Savings) > 0 {
		t.addColumn("kind", first, func(i int) cell { return textCell(m.Savings[i].Kind) })
		t.addColumn("change", first, func(i int) cell { return textCell(m.Savings[i].Change) })
		t.addColumn("how", first, func(i int) cell { return textCell(m.Savings[i].How) })
	}
	return t.csvLines()
}

// withFurtherColumns adds what only some reports know of the patterns, which are the first rows.
func (m *Memory) withFurtherColumns(t table) table {
	add := func(column string, value func(*bigkey.PatternRow) cell) {
		t.addColumn(column, 0, func(i int) cell {
			if i >= len(m.Patterns) {
				return cell{}
			}
			return value(&m.Patterns[i])
		})
	}
	if m.Owners != nil {
		add("owner", func(p *bigkey.PatternRow) cell { return textCell(p.Owner) })
	}
	if m.IdleRanges != nil {
		add("mean_idle_seconds", func(p *bigkey.PatternRow) cell { return optionalCell(p.MeanIdle, countCell) })
		add("min_idle_seconds", func(p *bigkey.PatternRow) cell { return optionalCell(p.LeastIdle, countCell) })
	}
	return t
}

// addColumn leaves the rows before first blank, and counts from there for value.
func (t *table) addColumn(column string, first int, value func(i int) cell) {
	t.columns = append(t.columns, column)
	for i := range t.rows {
		var c cell
		if i >= first {
			c = value(i - first)
		}
		t.rows[i] = append(t.rows[i], c)
	}
}

func walkPrefixes(level []*bigkey.Prefix, depth int64, visit func(*bigkey.Prefix, int64)) {
	for _, prefix := range level {
		visit(prefix, depth)
		walkPrefixes(prefix.Children, depth+1, visit)
	}
}

// furtherLists are the tables that have a layout of their own for people.
func (m *Memory) furtherLists() []division {
	tree, hottest := division{name: "tree"}, division{name: "hottest"}
	walkPrefixes(m.Tree, 1, func(p *bigkey.Prefix, _ int64) { tree.add(p.Prefix, p.Amount) })
	for _, k := range m.Hottest {
		size := keyspace.Amount{Keys: 1, Estimated: k.Estimated}
		if k.Known.Has(keyspace.FieldBytes) {
			size.Bytes = &k.Bytes
		}
		hottest.add(keyspace.Spell(k.Name), size)
	}
	shards, causes := division{name: "shards"}, division{name: "skew_causes"}
	if m.Balance != nil {
		for _, shard := range m.Balance.Shards {
			shards.add(shard.Shard, shard.Amount)
		}
		for _, cause := range m.Balance.Causes {
			causes.add(describeCause(cause), cause.Amount)
		}
	}
	used := division{name: "reconciliation", keyless: true}
	if m.Reconciliation != nil {
		for _, part := range usedParts(m.Reconciliation) {
			used.add(part.name, keyspace.Amount{Bytes: part.bytes})
		}
	}
	fit := division{name: "fit", keyless: true}
	if m.Fit != nil {
		for _, part := range fitParts(&m.Fit.Fit) {
			fit.add(part.name, keyspace.Amount{Bytes: part.bytes, Estimated: m.Fit.Estimated})
		}
	}
	return []division{tree, hottest, shards, causes, used, fit}
}
