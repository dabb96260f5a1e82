package render

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"redisops/bigkey/inspect"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// Inspection is the section on the inside of one key.
type Inspection struct{ inspect.Result }

func (n *Inspection) blocks(*Report) []block {
	blocks := []block{n.identity(), paragraph{text: n.readingText()}}
	now := n.Key.Shard.Now
	if n.Sizes != nil {
		blocks = append(blocks, elementSizeBlocks(n.Sizes)...)
		blocks = append(blocks, n.largestBlocks()...)
	}
	if len(n.FieldPatterns) > 0 {
		t := table{columns: []string{"fields", "size", "pattern"}}
		for _, p := range n.FieldPatterns {
			t.rows = append(t.rows, []cell{countCell(p.Fields), sizeCell(p.Bytes), codeCell(p.Pattern)})
		}
		blocks = append(blocks, heading("Patterns among field names"), t)
	}
	if details := n.details(now); len(details) > 0 {
		blocks = append(blocks, heading("Contents"), details)
	}
	if n.Stream != nil && len(n.Stream.Groups) > 0 {
		blocks = append(blocks, consumerGroupBlocks(n.Stream, now)...)
	}
	var advice facts
	for _, a := range n.Advice {
		advice = append(advice, fact{a.Action, textCell(a.Text)})
		if a.Command != "" {
			advice = append(advice, fact{"", strongCodeCell(a.Command)})
		}
	}
	return append(blocks, heading("Advice"), advice)
}

func (n *Inspection) identity() facts {
	list := facts{{"key", codeCell(keyspace.Spell(n.Key.Name)).toned(toneStrong)}}
	for i, c := range keyCells(&n.Key.Key) {
		list = append(list, fact{keyColumns[i], c})
	}
	if n.Slot != nil {
		list = append(list, fact{"slot", textCell(strconv.Itoa(*n.Slot))})
	}
	return append(list, fact{"node", codeCell(n.Node)})
}

func (n *Inspection) readingText() string {
	read := keyspace.Elements(n.Reading.Elements, n.Key.Type)
	switch {
	case n.Reading.Opaque:
		return "The contents were not read: redisops does not look inside a key of this type."
	case n.Reading.Sampled && n.Reading.Elements == 0:
		return "The contents could not be read."
	case n.Reading.Sampled:
		return fmt.Sprintf("Read a sample of %s (%s). The figures below are for the sample only, and may miss a large element. "+
			"--all reads everything.", read, n.Reading.Method)
	}
	return "Read all of it: " + read + "."
}

func elementSizeBlocks(s *inspect.ElementSizes) []block {
	t := table{columns: []string{"from", "to", "elements", "size", "share"}}
	for _, b := range s.Buckets {
		t.rows = append(t.rows, []cell{sizeCell(b.From), sizeCell(b.To), countCell(b.Elements), sizeCell(b.Bytes),
			shareCell(float64(b.Bytes) / float64(max(s.Total, 1)))})
	}
	size := keyspace.FormatSize
	return []block{heading(fmt.Sprintf("Element sizes (%s of data; smallest %s, mean %s, largest %s)", size(s.Total), size(s.Min),
		size(s.Mean), size(s.Max))), t}
}

var elementLocators = [keyspace.TypeCount]string{
	keyspace.TypeList: "index", keyspace.TypeZSet: "score", keyspace.TypeHash: "field", keyspace.TypeStream: "id",
}

func (n *Inspection) largestBlocks() []block {
	if len(n.Largest) == 0 {
		return nil
	}
	named, withValues := n.Largest[0].Name != "", n.Largest[0].Value != ""
	title := "Largest " + n.Key.Type.ElementsNoun()
	t := table{columns: []string{"size", "holds"}}
	if named {
		t.columns = append(t.columns, elementLocators[n.Key.Type])
	}
	if withValues {
		t.columns = append(t.columns, "value")
	} else {
		title += " (--values shows them)"
	}
	for _, e := range n.Largest {
		row := []cell{sizeCell(e.Bytes), textCell(e.Holds)}
		if named {
			row = append(row, codeCell(e.Name))
		}
		if withValues {
			row = append(row, valueCell(&e.Content))
		}
		t.rows = append(t.rows, row)
	}
	return []block{heading(title), t}
}

func valueCell(c *inspect.Content) cell {
	if c.Cut {
		return codeCell(c.Value + " ...")
	}
	return codeCell(c.Value)
}

func (n *Inspection) details(now time.Time) facts {
	var list facts
	add := func(label, text string) { list = append(list, fact{label, textCell(text)}) }
	if n.Content != nil {
		add("holds", n.Content.Holds)
		if n.Content.Value != "" {
			list = append(list, fact{"value", valueCell(n.Content)})
		}
	}
	if n.Compressed != nil {
		what := " of its size"
		if n.Content == nil {
			what = " of their size, if each long element is compressed by itself"
		}
		add("gzipped", "about "+wording.Percent(*n.Compressed)+what)
	}
	if n.ExpiringFields > 0 {
		add("with a TTL", keyspace.Elements(n.ExpiringFields, keyspace.TypeHash))
	}
	if s := n.Scores; s != nil {
		add("scores", s.Min+" to "+s.Max)
		if s.Unit != "" {
			add("as dates", fmt.Sprintf("%s to %s, read as Unix %s", wording.Moment(s.Earliest, now), wording.Moment(s.Latest, now), s.Unit))
		}
	}
	if s := n.Stream; s != nil {
		if s.Oldest != nil {
			add("oldest entry", describeEntry(s.Oldest, now))
		}
		if s.Newest != nil {
			add("newest entry", describeEntry(s.Newest, now))
		}
		list = append(list, fact{"groups", optionalCell(s.GroupCount, countCell)})
	}
	return list
}

func describeEntry(p *inspect.StreamPlace, now time.Time) string {
	if p.Time.IsZero() {
		return p.ID
	}
	return p.ID + ", " + wording.Moment(p.Time, now)
}

func consumerGroupBlocks(s *inspect.StreamHealth, now time.Time) []block {
	t := table{columns: []string{"consumers", "lag", "pending", "oldest pending", "group"}}
	for _, g := range s.Groups {
		oldest := textCell("none")
		if g.OldestPending != nil {
			oldest = textCell(g.OldestPending.ID + wording.Distance(g.OldestPending.Time, now))
		} else if g.Pending > 0 {
			oldest = unknownCell()
		}
		t.rows = append(t.rows, []cell{countCell(g.Consumers), optionalCell(g.Lag, countCell).about(g.LagEstimated), countCell(g.Pending),
			oldest, codeCell(g.Name)})
	}
	title := "Consumer groups"
	if s.GroupCount != nil && int64(len(s.Groups)) < *s.GroupCount {
		title = fmt.Sprintf("The %d consumer groups with the most unfinished work", len(s.Groups))
	}
	return []block{heading(title), t}
}

func (n *Inspection) cards(p *htmlPage, r *Report) []card {
	return []card{{amongResults, "", "Inside the key", func() { p.draw(n.blocks(r)...) }}}
}

// redact treats the names of fields and groups as it does those of keys. Scores
// and the IDs of a stream's entries are values.
func (n *Inspection) redact(names *pattern.Redactor) {
	n.Key.Key, n.Slot, n.Scores = RedactKey(names, n.Key.Key), nil, nil
	if n.Content != nil {
		n.Content.Value, n.Content.Cut = "", false
	}
	for i := range n.Largest {
		element := &n.Largest[i]
		element.Value, element.Cut = "", false
		if n.Key.Type == keyspace.TypeHash {
			element.Name = redactSpelled(names, element.Name)
		} else if n.Key.Type != keyspace.TypeList {
			element.Name = ""
		}
	}
	for i, row := range n.FieldPatterns {
		n.FieldPatterns[i].Pattern = names.Pattern(row.Pattern)
	}
	n.Advice = slices.DeleteFunc(n.Advice, func(a inspect.Advice) bool { return a.Command != "" })
	for i, advice := range n.Advice {
		if advice.Action != inspect.LeaveToFramework {
			n.Advice[i].Text = "The details may name fields or groups: run without --redact to see them."
		}
	}
	if n.Stream == nil {
		return
	}
	places := []*inspect.StreamPlace{n.Stream.Oldest, n.Stream.Newest}
	for i, group := range n.Stream.Groups {
		n.Stream.Groups[i].Name = redactSpelled(names, group.Name)
		places = append(places, group.OldestPending)
	}
	for _, place := range places {
		if place != nil {
			place.ID = "{id}"
		}
	}
}
