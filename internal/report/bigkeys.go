package report

import (
	"fmt"
	"slices"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// Bigkeys is the section on the largest keys.
type Bigkeys struct{ bigkey.Largest }

func sizeText(a keyspace.Amount) string {
	return optionalCell(a.Bytes, sizeCell).about(a.Estimated).text
}

func (b *Bigkeys) blocks(r *Report) []block {
	blocks := b.verdict()
	if len(b.Keys) > 0 {
		blocks = append(blocks, heading(fmt.Sprintf("Top %d by %s (* is over a limit)", len(b.Keys), b.sortWord())), keyTable(b.Keys, len(r.Sources) > 1))
	}
	if b.Tombstones.Keys > 0 {
		blocks = append(blocks, r.resumeCommand(b.Tombstones))
	}
	listed := int64(0)
	for _, row := range b.Keys {
		if row.Big {
			listed++
		}
	}
	if hidden := b.OverLimits.Keys - listed; hidden > 0 && !r.Sampled {
		words := slices.Concat([]string{"redisops keys --big"}, r.Selection.Flags(), b.limitFlags(), []string{r.Target})
		blocks = append(blocks, command{fmt.Sprintf("Not shown above: %s; to list them all", wording.Plural(hidden, "more bigkey")), strings.Join(words, " ")})
	}
	return blocks
}

func (b *Bigkeys) sortWord() string {
	if b.SortedBy == bigkey.ByBytes {
		return "memory"
	}
	return string(b.SortedBy)
}

func (b *Bigkeys) verdict() []block {
	over := b.OverLimits
	lead := paragraph{fmt.Sprintf("No bigkeys among %s", wording.Plural(b.Selected.Keys, "key")), toneGood}
	if over.Keys > 0 {
		lead = paragraph{fmt.Sprintf("%s among %s", wording.Plural(over.Keys, "bigkey"), wording.Plural(b.Selected.Keys, "key")), toneStrong}
	}
	switch {
	case over.Keys > 0 && over.Bytes != nil && b.Selected.Bytes != nil && *b.Selected.Bytes > 0:
		lead.text += fmt.Sprintf(": %s of %s (%s)", sizeText(over.Amount), sizeText(b.Selected), wording.Percent(float64(*over.Bytes)/float64(*b.Selected.Bytes)))
	case b.Selected.Bytes != nil:
		lead.text += " (" + sizeText(b.Selected) + ")"
	}
	if over.Unjudged > 0 {
		lead.text += fmt.Sprintf(", but %s could not be measured against every limit", wording.Plural(over.Unjudged, "key"))
		lead.tone = toneWarning
	}
	lead.text += "."
	limits := fmt.Sprintf("Limits: strings %s; collections %s elements or %s.",
		keyspace.FormatSize(b.Limits.StringBytes), count(b.Limits.Elements), keyspace.FormatSize(b.Limits.CollectionBytes))
	if over.ByLengthOnly > 0 {
		limits += fmt.Sprintf(" Over by length alone: %s.", count(over.ByLengthOnly))
	}
	return []block{lead, paragraph{text: limits}}
}

// limitFlags repeats the limits that are not the defaults.
func (b *Bigkeys) limitFlags() []string {
	var flags []string
	add := func(flag string, value, usual int64) {
		if value != usual {
			flags = append(flags, fmt.Sprintf("--%s %d", flag, value))
		}
	}
	usual := keyspace.DefaultLimits()
	add("string-limit", b.Limits.StringBytes, usual.StringBytes)
	add("element-limit", b.Limits.Elements, usual.Elements)
	add("collection-limit", b.Limits.CollectionBytes, usual.CollectionBytes)
	return flags
}

func keyTable(keys []keyspace.Row, withSource bool) table {
	t := table{columns: append([]string{""}, keyColumns[:]...), spare: []string{"encoding"}, wider: "--format csv"}
	if !slices.ContainsFunc(keys, func(k keyspace.Row) bool { return k.DB != 0 }) {
		t.spare = []string{"db", "encoding"}
	}
	if withSource {
		t.columns = append(t.columns, "source")
	}
	t.columns = append(t.columns, "key")
	for i := range keys {
		k := &keys[i]
		mark := textCell("")
		if k.Big {
			mark = textCell("*").toned(toneBad)
		}
		cells := keyCells(&k.Key)
		row := append([]cell{mark}, cells[:]...)
		if withSource {
			row = append(row, textCell(k.Shard.Name))
		}
		t.rows = append(t.rows, append(row, codeCell(keyspace.Spell(k.Name))))
	}
	return t
}

func (b *Bigkeys) csvLines(*Report) (header string, rows csvRows) {
	return keyspace.RowCSVHeader, func(yield func([]byte) bool) {
		var encoder keyspace.RowEncoder
		for i := range b.Keys {
			if !yield(encoder.AppendCSV(nil, &b.Keys[i].Key, b.Keys[i].Big)) {
				return
			}
		}
	}
}

func (h *Header) resumeCommand(tombstones keyspace.Amount) command {
	return command{
		fmt.Sprintf("An unfinished deletion left %s (%s); to finish it", wording.Plural(tombstones.Keys, "tombstone"), sizeText(tombstones)),
		"redisops delete " + h.serverTarget() + " --resume",
	}
}

// serverTarget names the server that was read, or holds a place for it.
func (h *Header) serverTarget() string {
	if len(h.Sources) > 0 && h.Sources[0].Kind == keyspace.KindServer && h.Target != "" {
		return h.Target
	}
	return "SERVER"
}
