package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// Memory is the section on where the memory goes.
type Memory struct {
	bigkey.Breakdown
	// Largest is nil unless the largest part of a server's used_memory is known.
	Largest *bigkey.Part `json:"largest_part,omitempty"`
	View    View         `json:"-"`
}

// View chooses what people are shown. JSON always holds everything.
type View struct {
	// Top is the number of patterns, and of prefixes at each level; 0 is the usual number.
	Top int
	// All shows every table in full.
	All bool
}

// UsualPatterns is the number of patterns that leaves room on a screen for the rest.
const UsualPatterns = 15

// shown returns how many of some rows the view has room for.
func (v View) shown(rows int) int {
	if v.All {
		return rows
	}
	return min(rows, cmp.Or(v.Top, UsualPatterns))
}

func (m *Memory) blocks(r *Report) []block {
	if m.Total.Keys == 0 {
		blocks := append(m.leadBlocks(r), paragraph{"No keys.", toneStrong})
		if m.Largest != nil && m.Reconciliation != nil {
			blocks = slices.Concat(blocks, usedMemoryBlocks(m.Reconciliation, false, r.Sources))
		}
		return blocks
	}
	blocks := append(m.leadBlocks(r), m.verdict()...)
	if m.Tree != nil {
		blocks = append(blocks, heading("By prefix"), m.treeTable())
	} else {
		blocks = append(blocks, heading("By pattern"), m.patternTable())
	}
	for _, b := range m.divisions() {
		if m.View.All || b.name == ownersTable {
			blocks = append(blocks, heading(b.title), b.table(m.Total))
		}
	}
	if !m.View.All {
		blocks = append(blocks, m.summary())
	}
	blocks = append(blocks, m.hottestBlocks()...)
	if m.Balance != nil {
		blocks = append(blocks, balanceBlocks(m.Balance, m.Total, m.View)...)
	}
	return slices.Concat(blocks, m.serverBlocks(r), m.titledSavings(), m.nextSteps(r))
}

func (m *Memory) verdict() []block {
	first := slices.MaxFunc(m.Patterns, func(a, b bigkey.PatternRow) int { return cmp.Compare(a.Weight(), b.Weight()) })
	whole := fmt.Sprintf("%s in %s and %s.", sizeText(m.Total), wording.Plural(m.Total.Keys, "key"), wording.Plural(int64(len(m.Patterns)), "pattern"))
	if m.Total.Bytes == nil {
		whole = fmt.Sprintf("%s in %s. The size of some keys is not known.", wording.Plural(m.Total.Keys, "key"),
			wording.Plural(int64(len(m.Patterns)), "pattern"))
		return []block{paragraph{whole, toneWarning}}
	}
	largest := fmt.Sprintf("The largest pattern is %s: %s (%s) in %s", first.Pattern, sizeText(first.Amount), optionalShare(first.Share).text,
		wording.Plural(first.Keys, "key"))
	switch share := first.NoTTLShare; {
	case share == nil || *share == 0:
	case *share == 1:
		largest += ", with no TTL"
	default:
		largest += ", " + wording.Percent(*share) + " of them with no TTL"
	}
	return []block{paragraph{whole, toneStrong}, paragraph{largest + ".", toneStrong}}
}

func optionalShare(share *float64) cell {
	if share == nil {
		return unknownCell()
	}
	return shareCell(*share)
}

// withoutBar keeps a share from being drawn as a part of the total.
func (c cell) withoutBar() cell {
	if c.kind == kindShare {
		c.kind = kindNumber
	}
	return c
}

var amountColumns = []string{"size", "share", "keys"}

// amountCells are the columns of amountColumns.
func amountCells(a, whole keyspace.Amount, more ...cell) []cell {
	return append([]cell{optionalCell(a.Bytes, sizeCell).about(a.Estimated), optionalShare(a.ShareOf(whole)), countCell(a.Keys)}, more...)
}

func amountTable(more ...string) table { return table{columns: slices.Concat(amountColumns, more)} }

func (m *Memory) patternTable() table {
	t := amountTable("mean", "largest", "no ttl", "idle", "types", "owner", "pattern", "example")
	if !m.View.All {
		t.spare = []string{"example", "mean", "largest", "types"}
	}
	shown := m.View.shown(len(m.Patterns))
	rest, hidden := keyspace.NoKeys(), int64(0)
	for i, row := range m.Patterns {
		if i >= shown && !row.Other {
			rest = rest.Plus(row.Amount)
			hidden++
			continue
		}
		name := row.Pattern
		if row.Framework != "" {
			name += "  (" + row.Framework + ")"
		}
		example := row.Example
		if example == row.Pattern {
			example = ""
		}
		t.rows = append(t.rows, amountCells(row.Amount, m.Total,
			optionalCell(row.MeanBytes, sizeCell), optionalCell(row.MaxBytes, sizeCell), optionalShare(row.NoTTLShare).withoutBar(),
			optionalCell(row.MeanIdle, idleCell), textCell(strings.Join(typeNames(row.Types), ",")), textCell(row.Owner),
			codeCell(name), codeCell(example).toned(toneFaint)))
	}
	if hidden > 0 {
		blank, more := textCell(""), textCell(wording.Plural(hidden, "more pattern")).toned(toneFaint)
		t.rows = append(t.rows, amountCells(rest, m.Total, blank, blank, blank, blank, blank, blank, more, blank))
	}
	return m.withoutEmptyColumns(t)
}

func idleCell(n int64) cell { return numberCell(n, wording.Seconds(n)) }

// withoutEmptyColumns leaves out of a table of patterns what no source or policy tells.
func (m *Memory) withoutEmptyColumns(t table) table {
	if m.IdleRanges == nil {
		t = t.without("idle")
	}
	if m.Owners == nil {
		t = t.without("owner")
	}
	return t
}

// typeNames lists a pattern's types, the most common first.
func typeNames(types map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(types), func(a, b string) int {
		return cmp.Or(cmp.Compare(types[b], types[a]), strings.Compare(a, b))
	})
}

func (m *Memory) treeTable() table {
	t := amountTable("prefix")
	var add func(level []*bigkey.Prefix, indent string)
	add = func(level []*bigkey.Prefix, indent string) {
		shown := m.View.shown(len(level))
		rest := keyspace.NoKeys()
		for i, prefix := range level {
			if i >= shown {
				rest = rest.Plus(prefix.Amount)
				continue
			}
			t.rows = append(t.rows, amountCells(prefix.Amount, m.Total, codeCell(indent+prefix.Prefix)))
			add(prefix.Children, indent+"  ")
		}
		if hidden := len(level) - shown; hidden > 0 {
			more := wording.Counted(int64(hidden), "more prefix", "more prefixes")
			t.rows = append(t.rows, amountCells(rest, m.Total, codeCell(indent+more).toned(toneFaint)))
		}
	}
	add(m.Tree, "")
	return t
}

func (m *Memory) hottestBlocks() []block {
	const usual = 5
	hottest := m.Hottest
	if len(hottest) == 0 {
		return nil
	}
	if !m.View.All {
		hottest = hottest[:min(len(hottest), usual)]
	}
	t := table{columns: slices.Concat([]string{"counter"}, keyColumns[:], []string{"key"}), keys: hottest}
	for i := range hottest {
		k := &hottest[i].Key
		cells := keyCells(k)
		t.rows = append(t.rows, slices.Concat([]cell{countCell(int64(k.Frequency))}, cells[:], []cell{codeCell(keyspace.Spell(k.Name))}))
	}
	return []block{heading("Hottest keys (by LFU counter: 0 to 255, higher is used more)"), t.without("length")}
}

// nextSteps leaves the advice to `check` when the section is part of one.
func (m *Memory) nextSteps(r *Report) []block {
	if r.Bigkeys != nil {
		return nil
	}
	var steps []block
	if left := m.Big.Tombstones; left.Keys > 0 {
		steps = append(steps, r.resumeCommand(left))
	}
	if first := m.Patterns[0]; !first.Other && !r.Redacted && r.Selection.Pattern == "" {
		words := []string{"redisops bigkeys --pattern", keyspace.ShellWord(first.Pattern)}
		steps = append(steps, command{"To see the largest keys of a pattern", strings.Join(slices.Concat(words, r.Declarations,
			r.Selection.Flags(), r.ReadFlags, []string{r.Target.String()}), " ")})
	}
	return steps
}

// Reading is the report as one side of a comparison. It must have a memory section.
func (r *Report) Reading() *bigkey.Reading {
	return &bigkey.Reading{
		Breakdown: &r.Memory.Breakdown, Sources: r.Sources, Selection: r.Selection,
		Complete: r.Complete, Sampled: r.Sampled, Redacted: r.Redacted,
	}
}

func (m *Memory) redact(names *pattern.Redactor) {
	m.RenamePatterns(names.Pattern)
	m.redactClients(names)
	for i := range m.Patterns {
		m.Patterns[i].Example = ""
	}
	m.Hottest, m.Big.Keys = redactRows(names, m.Hottest), redactRows(names, m.Big.Keys)
	// A hash of a name confirms a guess at it, and a slot is one too.
	m.Big.Fingerprints = nil
	if m.Balance != nil {
		for i := range m.Balance.Causes {
			if cause := &m.Balance.Causes[i]; cause.Name != "" {
				cause.Name, cause.Slot = redactSpelled(names, cause.Name), nil
			}
		}
	}
}
