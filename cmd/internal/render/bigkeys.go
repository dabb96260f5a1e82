package render

import (
	"fmt"
	"slices"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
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
		title := fmt.Sprintf("The %s by %s (* marks a bigkey)", wording.Plural(int64(len(b.Keys)), "largest key"), b.sortWord())
		blocks = append(blocks, heading(title), keyTable(b.Keys, len(r.Sources) > 1, "", "*"))
	}
	return append(blocks, b.nextSteps(r)...)
}

func (b *Bigkeys) redact(names *pattern.Redactor) { b.Keys = redactRows(names, b.Keys) }

func (b *Bigkeys) nextSteps(r *Report) (blocks []block) {
	if b.Shortened {
		blocks = append(blocks, paragraph{"The list was cut short, because the names are very long. `redisops keys` lists every key.", toneWarning})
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
		words := slices.Concat([]string{"redisops keys --big"}, r.Selection.Flags(), r.ReadFlags, []string{r.Target.String()})
		blocks = append(blocks, command{fmt.Sprintf("%s not shown. To list all bigkeys", wording.Counted(hidden, "more bigkey is", "more bigkeys are")),
			strings.Join(words, " ")})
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
		lead.text += fmt.Sprintf(": %s of %s (%s)", sizeText(over.Amount), sizeText(b.Selected),
			wording.Percent(float64(*over.Bytes)/float64(*b.Selected.Bytes)))
	case b.Selected.Bytes != nil:
		lead.text += " (" + sizeText(b.Selected) + ")"
	}
	if over.Unjudged > 0 {
		lead.text += fmt.Sprintf(", but %s could not be measured, and may be big too", wording.Plural(over.Unjudged, "key"))
		lead.tone = toneWarning
	}
	lead.text += "."
	limits := fmt.Sprintf("Limits: %s for a string; %s elements or %s for a collection.",
		keyspace.FormatSize(b.Limits.StringBytes), count(b.Limits.Elements), keyspace.FormatSize(b.Limits.CollectionBytes))
	if over.ByLengthOnly > 0 {
		limits += " " + wording.Counted(over.ByLengthOnly, "bigkey is", "bigkeys are") + " over the element limit only."
	}
	return []block{lead, paragraph{text: limits}}
}

// keyTable has a first column that marks the keys over a limit.
func keyTable(keys []keyspace.Row, withSource bool, markColumn, bigMark string) table {
	t := table{columns: append([]string{markColumn}, keyColumns[:]...), spare: []string{"encoding"}, wider: "--format csv", keys: keys}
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
			mark = textCell(bigMark).toned(toneBad)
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

func (b *Bigkeys) csvLines(*Report) [][]byte {
	var encoder keyspace.RowEncoder
	lines := [][]byte{[]byte(keyspace.RowCSVHeader)}
	for i := range b.Keys {
		lines = append(lines, encoder.AppendCSV(nil, &b.Keys[i].Key, b.Keys[i].Big))
	}
	return lines
}

func (h *Header) resumeCommand(tombstones keyspace.Amount) command {
	return command{
		fmt.Sprintf("An unfinished deletion left %s (%s). To finish it (add --abandon to put back what is in no backup)",
			wording.Plural(tombstones.Keys, "hidden key"), sizeText(tombstones)),
		h.ResumeLine(),
	}
}

// ResumeLine is the command that finishes a deletion on the server whose keys were read.
func (h *Header) ResumeLine() string { return "redisops delete " + h.serverTarget() + " --resume" }

// serverTarget names the server that was read, or holds a place for it.
func (h *Header) serverTarget() string {
	if h.ReadsServer() {
		return h.Target.String()
	}
	return "SERVER"
}

func (b *Bigkeys) metrics(m *metrics, _ *Report) {
	m.bigkeyCounts(b.OverLimits.Keys, b.OverLimits.Unjudged)
	m.gauge("bigkeys_bytes", "Memory of the keys over the limits.").setKnown(b.OverLimits.Bytes)
	if len(b.Keys) > 0 && b.SortedBy == bigkey.ByBytes && b.Selected.Bytes != nil {
		m.gauge("largest_key_bytes", "Memory of the largest key.").set(float64(b.Keys[0].Bytes))
	}
}

func (m *metrics) bigkeyCounts(over, unjudged int64) {
	m.gauge("bigkeys", "Keys over the limits.").set(float64(over))
	m.gauge("bigkeys_unjudged", "Keys that could not be measured against every limit.").set(float64(unjudged))
}
