package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"redisops/internal/activity"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
	"redisops/traffic"
)

// Traffic is the section on what a deployment is busy with.
type Traffic struct {
	traffic.Result
	View View `json:"-"`
	// Worst is the most urgent finding, or nil.
	Worst *rule.Finding `json:"-"`
}

// MarshalJSON adds the sentence, which is made after any redaction.
func (t *Traffic) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Summary string `json:"summary"`
		traffic.Result
	}{t.summary(), t.Result})
}

// summary names the worst finding, says where the time goes, and never lets missing hot keys pass for none.
func (t *Traffic) summary() string {
	text, idle := t.loadText()
	switch f, main := t.Worst, t.Main; {
	case f == nil || slices.ContainsFunc(t.Nodes, func(n traffic.Node) bool { return n.Blocked }):
	case idle:
		text = trafficFindingText(f) + "."
	case main == nil || f.Subject != main.Command:
		text = trafficFindingText(f) + ". " + text
	case f.Pattern != "" && f.Pattern != main.Pattern: // the same command, and the finding knows its key
		text = trafficFindingText(f) + "."
	}
	if slices.ContainsFunc(t.NotMeasured, func(u traffic.Unmeasured) bool { return u.Part == activity.HotKeys }) {
		if t.HotKeys != nil {
			return text + " Hot keys were not measured on every node."
		}
		return text + " Hot keys were not measured."
	}
	return text
}

// loadText says in a sentence where the time goes, or that commands take little of it.
func (t *Traffic) loadText() (text string, idle bool) {
	const busyShare, busyLoad = 0.1, 0.3
	var ops, load float64
	for _, n := range t.Nodes {
		if n.Blocked {
			return "A script blocks " + n.Name + ", which answers BUSY to its clients.", false
		} else if n.Ops != nil && n.Load != nil {
			ops, load = ops+*n.Ops, max(load, *n.Load)
		}
	}
	thread, main := "the main thread", t.Main
	if len(t.Nodes) > 1 {
		thread = "the busiest main thread"
	}
	switch {
	case t.Commands == nil:
		return "The load was not measured.", false
	case main == nil:
		return "No client sent a command in the last " + secondsCell(t.Seconds).text + ".", true
	case main.Share < busyShare && load < busyLoad && len(t.Slow) > 0:
		slow := t.Slow[0]
		return fmt.Sprintf("The load is low, but %s is slow: one call blocked other clients for %s.",
			commandText(slow.Command), secondsCell(slow.LongestSeconds).text), true
	case main.Share < busyShare && load < busyLoad:
		return fmt.Sprintf("The load is low: %s operations a second take %s of %s.", rateCell(&ops).text, wording.Percent(load), thread), true
	case len(t.Nodes) > 1:
		thread = "the main thread of " + main.Node
	}
	sentence := commandText(main.Command)
	if subject := cmp.Or(main.Key, main.Pattern); subject != "" && subject != pattern.Other {
		sentence += " on " + subject
	}
	sentence += " takes " + wording.Percent(main.Share) + " of " + thread
	if main.Client != "" {
		sentence += "; it comes from client " + main.Client
	}
	return sentence + ".", false
}

func commandText(command string) string {
	return strings.ToUpper(strings.ReplaceAll(command, "|", " "))
}

// blocks are for documents and --all. The findings follow in their own section.
func (t *Traffic) blocks(*Report) []block {
	rows := max(t.View.Top, UsualPatterns)
	if t.View.All {
		rows = math.MaxInt32
	}
	tables, _ := t.tables(evenRows(rows))
	warnings, notes := t.closing(true)
	return slices.Concat([]block{paragraph{t.summary(), toneStrong}}, tables, warnings, []block{notes})
}

// closing says what was not measured, once for each reason, and how hot keys were found.
func (t *Traffic) closing(inFull bool) (warnings []block, notes footnotes) {
	for rest := slices.Clone(t.NotMeasured); len(rest) > 0; {
		first := rest[0]
		var parts []string
		matters := false
		rest = slices.DeleteFunc(rest, func(u traffic.Unmeasured) bool {
			alike := u.Reason == first.Reason && slices.Equal(u.Nodes, first.Nodes)
			if alike {
				parts = append(parts, string(u.Part))
				matters = matters || u.Refused || u.Part != activity.Latency && u.Part != activity.Percentiles
			}
			return alike
		})
		text := "Not measured"
		if len(first.Nodes) < len(t.Nodes) {
			text += " on " + nodesText(first.Nodes)
		}
		text += ": " + strings.Join(parts, ", ") + ". Reason: " + first.Reason + "."
		if matters {
			warnings = append(warnings, paragraph{text, toneWarning})
		} else if inFull {
			notes = append(notes, text)
		}
	}
	notes = append(notes, "Watched for "+secondsCell(t.Seconds).text+".")
	for _, n := range t.Nodes {
		if note := routeText(n, inFull); note != "" && !slices.ContainsFunc(notes, func(other string) bool { return sameRoute(note, other) }) {
			notes = append(notes, note)
		}
	}
	if t.LostEntries > 0 {
		notes = append(notes, wording.Counted(t.LostEntries, "log entry", "log entries")+" came too fast to be read.")
	}
	return warnings, notes
}

// sameRoute reports whether two notes differ at most in their figures.
func sameRoute(a, b string) bool {
	isFigure := func(c rune) bool { return strings.ContainsRune("0123456789.,<>", c) }
	return slices.Equal(strings.FieldsFunc(a, isFigure), strings.FieldsFunc(b, isFigure))
}

func routeText(n traffic.Node, inFull bool) string {
	covered := wording.Percent(n.RouteCovered)
	var source, detail string
	switch n.Route {
	case activity.ByHotkeys:
		source, detail = "HOTKEYS", ", which saw "+covered+" of the commands. It counts bytes and time, not calls"
	case activity.ByMonitor:
		source = wording.Plural(int64(n.RouteCalls), "call") + " seen by MONITOR"
		detail = ", which ran in short bursts for " + covered + " of the time"
	case activity.ByLFU:
		source, detail = "the LFU counters of "+covered+" of the keys", ". These count the last minutes, and give no share"
	default:
		return ""
	}
	if inFull {
		source += detail
	}
	if n.RouteNote != "" {
		source += " (" + n.RouteNote + ")"
	}
	return "Hot keys come from " + source + "."
}

func secondsCell(seconds float64) cell {
	text := wording.Duration(time.Duration(seconds * float64(time.Second)))
	if seconds < 1e-3 {
		text = fmt.Sprintf("%.0fµs", seconds*1e6)
	}
	return cell{kind: kindNumber, text: text, raw: fmt.Sprintf("%.6f", seconds), number: seconds}
}

// csvLines gives the commands.
func (t *Traffic) csvLines(*Report) [][]byte {
	rows := table{columns: []string{"command", "calls", "seconds", "share", "p99_seconds", "pattern", "client"}}
	for _, c := range t.Commands {
		rows.rows = append(rows.rows, []cell{
			textCell(c.Command), countCell(c.Calls), secondsCell(c.Seconds), shareCell(c.Share), knownCell(c.P99, secondsCell),
			codeCell(c.Pattern), codeCell(c.Client),
		})
	}
	return rows.csvLines()
}

func (t *Traffic) metrics(m *metrics, _ *Report) {
	byNode := func(name, help string, value func(traffic.Node) *float64) {
		m.gauge(name, help)
		for _, n := range t.Nodes[:min(len(t.Nodes), shardSeries)] {
			if v := value(n); v != nil {
				m.set(*v, "node", n.Name)
			}
		}
	}
	byNode("ops_per_second", "Operations a second in the window.", func(n traffic.Node) *float64 { return n.Ops })
	byNode("main_thread_load", "The busy part of the main thread, from 0 to 1.", func(n traffic.Node) *float64 { return n.Load })
	if len(t.HotKeys) > 0 && t.HotKeys[0].Share != nil {
		m.gauge("hottest_key_share", "The hottest key's part of all use of keys, from 0 to 1.").set(*t.HotKeys[0].Share)
	}
}

// redact gives each client one alias for its name and host together.
func (t *Traffic) redact(names *pattern.Redactor) {
	key := func(spelled string) string {
		if spelled == "" {
			return ""
		}
		return redactSpelled(names, spelled)
	}
	aliases := func(clients []string) {
		for i, client := range clients {
			clients[i] = names.Alias(client)
		}
	}
	if main := t.Main; main != nil {
		main.Pattern, main.Key, main.Client = names.Pattern(main.Pattern), "", names.Alias(main.Client)
	}
	for i := range t.Commands {
		c := &t.Commands[i]
		c.Pattern, c.Client = names.Pattern(c.Pattern), names.Alias(c.Client)
	}
	for i := range t.HotKeys {
		k := &t.HotKeys[i]
		if k.Key, k.Pattern = key(k.Key), names.Pattern(k.Pattern); k.Cut {
			k.Key = k.Pattern // a cut id is not known as one
		}
		aliases(k.Clients)
	}
	for i, p := range t.HotPatterns {
		t.HotPatterns[i].Pattern = names.Pattern(p.Pattern)
	}
	for _, rows := range [][]traffic.Logged{t.Slow, t.Large, t.Earlier} {
		for i := range rows {
			row := &rows[i]
			row.Pattern, row.Example, row.Script = names.Pattern(row.Pattern), key(row.Example), names.Alias(row.Script)
			aliases(row.Clients)
		}
	}
	for i := range t.Clients {
		c := &t.Clients[i]
		c.Client, c.Name, c.Host = names.Alias(c.Client), "", ""
	}
}

// BusyNode is a server that other clients kept busy during a check.
type BusyNode struct {
	Node string `json:"node"`
	traffic.Glance
	Command string `json:"command"`
}

// blocks has none for nil.
func (b *BusyNode) blocks() []block {
	if b == nil {
		return nil
	}
	purpose := b.Node + " is busy with " + rateCell(&b.Ops).text + " operations a second"
	if b.Share >= 0.1 { // less is within the error of leaving out our own
		purpose += ", which take " + wording.Percent(b.Share) + " of its main thread"
	}
	return []block{command{purpose + ". To see what they are", b.Command}}
}
