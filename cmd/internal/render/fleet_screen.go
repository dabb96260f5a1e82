package render

import (
	"io"

	"github.com/jedib0t/go-pretty/v6/text"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// writeScreen fits a small terminal. In a mail or a file it lists all that need attention, with their whole text.
func (f *Fleet) writeScreen(w io.Writer, r *Report, terminal Terminal) error {
	const screenRows, mostNotes = 11, 2
	shown := min(len(f.Deployments), screenRows)
	for i, d := range f.Deployments {
		if terminal.Width == 0 && d.NeedsAttention() {
			shown = max(shown, i+1)
		}
	}
	clip := func(line string, taken int) string {
		if terminal.Width == 0 {
			return line
		}
		return text.Snip(wording.Printable(line), max(len("first step"), terminal.Width-taken), "…")
	}
	word, reason := f.headline(r)
	list := deploymentTable(f.Deployments[:shown])
	taken := func() int { return text.LongestLineLen(new(textPage).render(list.without("first step"))) + 2 }
	for _, column := range []string{"used", "trend"} {
		if leastText := 26; terminal.Width > 0 && terminal.Width-taken() < leastText {
			list = list.without(column)
		}
	}
	for width, i := taken(), 0; i < shown; i++ {
		list.rows[i][len(list.columns)-1] = textCell(clip(f.Deployments[i].nextText(), width))
	}
	blocks := []block{item{badge: word, title: reason}, list}
	if overview := f.overview(); len(overview) > 0 {
		for i := range overview {
			overview[i].value.text = clip(overview[i].value.text, len("Versions  "))
		}
		blocks = append(blocks, overview)
	}
	var notes footnotes
	for _, note := range r.Notes {
		if terminal.Width == 0 || len(notes) < mostNotes {
			notes = append(notes, "Note: "+note)
		}
	}
	rest := "the details"
	if hidden := int64(len(f.Deployments) - shown); hidden > 0 {
		rest = wording.Plural(hidden, "more deployment") + " and " + rest
	}
	if f.Page == "" {
		notes = append(notes, "For "+rest+", add --all.")
	} else {
		notes = append(notes, "For "+rest+", add --all or open "+f.Page)
	}
	return drawText(w, append(blocks, notes), terminal)
}

// overview has a line for each of the tables on the fleet as a whole.
func (f *Fleet) overview() (lines facts) {
	const most = 4
	var shared, versions, owners []string
	for _, s := range f.Shared {
		if len(s.Deployments) > 1 {
			shared = append(shared, s.Rule+" ("+wording.Plural(int64(len(s.Deployments)), "deployment")+")")
		}
	}
	for _, v := range f.Versions {
		versions = append(versions, v.Server+" ("+wording.Plural(int64(len(v.Deployments)), "deployment")+")")
	}
	for _, o := range f.Owners {
		owners = append(owners, o.name()+" "+keyspace.FormatSize(o.Bytes))
	}
	add := func(label string, parts []string) {
		if len(parts) > 0 {
			lines = append(lines, fact{label, textCell(wording.Some(parts, most))})
		}
	}
	add("Findings", shared)
	add("Versions", versions)
	add("Owners", owners)
	return lines
}
