package render

import (
	"fmt"
	"slices"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

const (
	savingsTitle = "What would save most"
	usualSavings = 5
)

func savingAmount(s *bigkey.Saving) keyspace.Amount {
	return keyspace.Amount{Keys: s.Keys, Bytes: &s.Bytes, Estimated: s.Estimated}
}

// savingsBlocks has the largest savings, and says once how to make each change.
func (m *Memory) savingsBlocks(most int) (blocks []block) {
	shown := m.Savings[:min(len(m.Savings), most)]
	t := table{columns: []string{"row", "saves", "keys", "change", "owner", "pattern"}, spare: []string{"keys"}}
	var hows []string
	var explained facts
	for _, s := range shown {
		t.rows = append(t.rows, []cell{
			countCell(int64(len(t.rows) + 1)), sizeCell(s.Bytes).about(s.Estimated), countCell(s.Keys),
			textCell(s.Change), textCell(s.Owner), codeCell(s.Pattern),
		})
		if !slices.Contains(hows, s.How) {
			hows = append(hows, s.How)
			explained = append(explained, fact{fmt.Sprint("Row ", len(t.rows)), textCell(s.How)})
		}
	}
	if m.Owners == nil {
		t = t.without("owner")
	}
	if len(shown) > 0 {
		blocks = append(blocks, t, explained)
	}
	remark := m.UnknownSavings
	if hidden := len(m.Savings) - len(shown); hidden > 0 {
		remark = "--all shows " + wording.Plural(int64(hidden), "smaller saving") + ". " + remark
	} else if len(shown) == 0 && remark != "" {
		remark = "No large saving was found. " + remark
	}
	if remark != "" {
		blocks = append(blocks, paragraph{remark, toneFaint})
	}
	return blocks
}

// titledSavings is savingsBlocks for the terminal.
func (m *Memory) titledSavings() []block {
	most := usualSavings
	if m.View.All {
		most = len(m.Savings)
	}
	blocks := m.savingsBlocks(most)
	if blocks == nil {
		return nil
	}
	return append([]block{heading(savingsTitle)}, blocks...)
}

// largestSaving is one line for a summary; empty if there is none.
func (m *Memory) largestSaving() string {
	if len(m.Savings) == 0 {
		return ""
	}
	s := m.Savings[0]
	line := fmt.Sprintf("%s on %s: %s", sizeCell(s.Bytes).about(s.Estimated).text, shorten(s.Pattern, 40), s.Change)
	if more := int64(len(m.Savings) - 1); more > 0 {
		line += " (" + wording.Plural(more, "more saving") + " with --all)"
	}
	return line
}

// savingsMetrics names a pattern only where the series on patterns do.
func (m *Memory) savingsMetrics(out *metrics) {
	byKind := map[string][]bigkey.PatternRow{}
	var kinds []string
	for _, s := range m.Savings {
		if byKind[s.Kind] == nil {
			kinds = append(kinds, s.Kind)
		}
		byKind[s.Kind] = append(byKind[s.Kind], bigkey.PatternRow{Pattern: s.Pattern, Amount: savingAmount(&s)})
	}
	out.gauge("saving_bytes", "Memory that one change to the keys of a pattern is predicted to free.")
	for _, kind := range kinds {
		for _, row := range patternsAsLabels(byKind[kind]) {
			if row.Keys > 0 {
				out.setKnown(row.Bytes, "kind", kind, "pattern", row.Range)
			}
		}
	}
}
