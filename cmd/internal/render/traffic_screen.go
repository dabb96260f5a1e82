package render

import (
	"cmp"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
	"redisops/traffic"
)

// One screen has so many lines of so many columns.
const trafficLines, trafficColumns = 30, 100

// trafficRows says how much of each list is shown. fixes counts the findings that have their fix with them.
type trafficRows struct {
	findings, fixes, nodes, commands, hotKeys, slow, large, clients, stalls, patterns, earlier int
}

func evenRows(n int) trafficRows { return trafficRows{n, n, n, n, n, n, n, n, n, n, n} }

// screen gives each list the rows that --top asks for, or else as many as fit, the more telling lists first.
func (t *Traffic) screen(r *Report) []block {
	if t.View.Top > 0 {
		return t.screenWith(r, evenRows(t.View.Top))
	}
	rows := trafficRows{findings: 3, fixes: 1, nodes: 3, commands: 2, hotKeys: 2}
	lists := []*int{
		&rows.slow, &rows.findings, &rows.commands, &rows.hotKeys, &rows.nodes, &rows.fixes,
		&rows.large, &rows.clients, &rows.stalls, &rows.earlier, &rows.patterns,
	}
	for _, wanted := range []int{2, 3, 4, 5, 6} {
		for _, shown := range lists {
			before := *shown
			if *shown = max(before, wanted); !fitsTrafficScreen(t.screenWith(r, rows)) {
				*shown = before
			}
		}
	}
	return t.screenWith(r, rows)
}

func fitsTrafficScreen(blocks []block) bool {
	var page strings.Builder
	_ = drawText(&page, blocks, Terminal{Width: trafficColumns}) // a builder does not fail
	return strings.Count(page.String(), "\n") <= trafficLines
}

func (t *Traffic) screenWith(r *Report, rows trafficRows) []block {
	blocks := append(r.caveatBlocks(), paragraph{t.summary(), toneStrong})
	if len(t.Nodes) == 1 && t.Nodes[0].Ops != nil {
		blocks, rows.nodes = append(blocks, paragraph{ratesText(t.Nodes[0]), tonePlain}), 0
	}
	groups := r.Result.ranked()
	var findings itemList
	for i, group := range head(groups, rows.findings) {
		findings = append(findings, briefFinding(group, i < rows.fixes, len(t.Nodes) > 1))
	}
	if len(findings) > 0 {
		blocks = append(blocks, findings)
	} else {
		blocks = append(blocks, summarise(&r.Result.Result, r.Complete && len(r.Result.Skipped) == 0))
	}
	tables, leftOut := t.tables(rows)
	if rows.fixes < len(findings) {
		leftOut = slices.Insert(leftOut, 0, "every fix")
	}
	if more := len(groups) - len(findings); more > 0 {
		leftOut = slices.Insert(leftOut, 0, wording.Plural(int64(more), "more finding"))
	}
	warnings, notes := t.closing(false)
	notes = append(notes, "--all shows "+cmp.Or(strings.Join(leftOut, ", "), "every detail")+".")
	return slices.Concat(blocks, tables, warnings, []block{footnotes{strings.Join(notes, " ")}}, r.provenanceBlocks())
}

// ratesText stands for the table of nodes where there is one. It leaves out the events that did not happen.
func ratesText(n traffic.Node) string {
	rates := []string{rateCell(n.Ops).text + " operations"}
	if n.BytesIn != nil && n.BytesOut != nil {
		rates = append(rates, keyspace.FormatSize(int64(*n.BytesIn))+" in", keyspace.FormatSize(int64(*n.BytesOut))+" out")
	}
	add := func(rate *float64, noun, event string) {
		if rate == nil || *rate == 0 {
			return
		}
		figure := rateCell(rate)
		if figure.number > 1 {
			noun += "s"
		}
		rates = append(rates, figure.text+" "+noun+event)
	}
	add(n.Evictions, "key", " evicted")
	add(n.Expiries, "key", " expired")
	add(n.Connections, "new connection", "")
	add(n.Errors, "error", "")
	return "Each second: " + strings.Join(rates, ", ") + ". The main thread is " + knownCell(n.Load, percentCell).text + " busy."
}

// trafficFindingText begins with the key or the pattern, if the finding has one.
func trafficFindingText(f *rule.Finding) string {
	if subject := cmp.Or(firstExample(f), f.Pattern); subject != "" && f.Key == "" {
		return shorten(subject, trafficColumns) + ": " + f.Message
	}
	return f.Message
}

// briefFinding ends with the rule.
func briefFinding(group []*rule.Finding, withFix, withNodes bool) item {
	f := group[0]
	brief := rule.Finding{Severity: f.Severity}
	if withFix {
		brief.Fix, brief.Commands = f.Fix, f.Commands
	}
	shown := findingItem(&brief, nil)
	shown.title = trafficFindingText(f)
	details := []string{f.Rule}
	if withNodes && len(f.Nodes) > 0 && !strings.Contains(f.Message, f.Nodes[0]) {
		details = append(details, "on "+nodesText(f.Nodes))
	}
	if len(group) > 1 {
		details = append(details, wording.Plural(int64(len(group)-1), "similar finding"))
	}
	shown.title += " (" + strings.Join(details, "; ") + ")"
	return shown
}
