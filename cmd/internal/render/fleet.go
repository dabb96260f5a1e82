package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Fleet is the section of `fleet`.
type Fleet struct {
	// Deployments are the worst first.
	Deployments []Deployment `json:"deployments"`
	// Shared, Versions and Owners sum up the deployments that gave a result.
	Shared   []SharedFinding `json:"shared_findings"`
	Versions []Version       `json:"versions"`
	Owners   []OwnerMemory   `json:"owners"`

	// Detailed puts everything on the terminal, and not only one screen.
	Detailed bool `json:"-"`
	// Page is the path of the fleet's page.
	Page string `json:"-"`
	// Linked says that this is that page, so the deployments' own lie below it.
	Linked bool `json:"-"`
}

// Deployment is the last result of one. Nil is unknown.
type Deployment struct {
	Name    string  `json:"name"`
	Owner   string  `json:"owner,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Ungated says that no finding could fail it, as under --fail-on never.
	Ungated bool `json:"ungated,omitempty"`
	// Problem says why the verdict is error or partial.
	Problem string    `json:"problem,omitempty"`
	Checked time.Time `json:"checked_at"`
	Seconds float64   `json:"seconds"`
	// DataTime is when the oldest dump was saved, or a server was read.
	DataTime time.Time `json:"data_time,omitzero"`
	Sampled  bool      `json:"sampled,omitempty"`

	// Used and Limit sum the shards. Limit is 0 if any has none.
	Used  *int64 `json:"used_memory"`
	Limit *int64 `json:"maxmemory"`
	// Fullness is that of the fullest shard, from 0 to 1.
	Fullness *float64 `json:"fullness"`
	Forecast
	// Recent is used_memory in the latest runs, the oldest first.
	Recent []int64 `json:"recent_used_memory,omitempty"`

	NewFindings *int64 `json:"new_findings"`
	// Findings are the worst first.
	Findings     []RuleCount   `json:"findings,omitempty"`
	SkippedRules int           `json:"skipped_rules,omitempty"`
	FirstStep    *Step         `json:"first_step"`
	Servers      []string      `json:"servers,omitempty"`
	Owners       []OwnerMemory `json:"owners,omitempty"`
	// Warnings say what the check did to its servers.
	Warnings []string `json:"warnings,omitempty"`
	// Damaged has a sentence on each file of the history that was skipped.
	Damaged []string `json:"damaged_files,omitempty"`
}

// RuleCount counts a deployment's findings of one rule and severity, and those of them that its baseline lacks.
type RuleCount struct {
	Rule     string        `json:"rule"`
	Severity rule.Severity `json:"severity"`
	Count    int           `json:"count"`
	New      int           `json:"new"`
}

// SharedFinding lists the deployments that have a finding of one rule, accepted or not.
type SharedFinding struct {
	Rule  string `json:"rule"`
	Title string `json:"title"`
	// Severity is the worst among them.
	Severity    rule.Severity `json:"severity"`
	Deployments []string      `json:"deployments"`
}

// Version lists the deployments that have a node of one release.
type Version struct {
	Server      string   `json:"server"`
	Deployments []string `json:"deployments"`
}

// OwnerMemory is the memory of one owner's keys. The owner is empty for keys that have none.
type OwnerMemory struct {
	Owner       string   `json:"owner"`
	Bytes       int64    `json:"bytes"`
	Deployments []string `json:"deployments,omitempty"`
}

// NeedsAttention reports whether a deployment has a problem or new findings that may matter, or will be full soon.
func (d *Deployment) NeedsAttention() bool {
	return d.Verdict != VerdictPass || d.onlyDone() || d.Soon()
}

// onlyDone reports whether it has new findings, and passes only because none can fail it.
func (d *Deployment) onlyDone() bool {
	return d.Verdict == VerdictPass && d.Ungated && d.NewFindings != nil && *d.NewFindings > 0
}

func (d *Deployment) verdictCell() cell {
	if d.onlyDone() {
		return doneCell
	}
	return verdictCell(d.Verdict)
}

func (f *Fleet) headline(r *Report) (word cell, reason string) {
	tally := map[Verdict]int64{}
	var soon, done int64
	for _, d := range f.Deployments {
		if tally[d.Verdict]++; d.Soon() {
			soon++
		}
		if d.onlyDone() {
			done++
		}
	}
	var parts []string
	add := func(n int64, one, many string) {
		if n > 0 {
			parts = append(parts, wording.Counted(n, one, many))
		}
	}
	add(tally[VerdictError], "has an error", "have errors")
	add(tally[VerdictPartial], "is partial", "are partial")
	add(tally[VerdictFail], "fails", "fail")
	add(done, "has findings that --fail-on never accepts", "have findings that --fail-on never accepts")
	add(tally[VerdictPass]-done, "passes", "pass")
	reason = wording.Plural(int64(len(f.Deployments)), "deployment") + ": " + strings.Join(parts, ", ") + "."
	if soon > 0 {
		reason += fmt.Sprintf(" %s will be full within %d days.", wording.Plural(soon, "deployment"), SoonDays)
	}
	if r.Verdict == VerdictPass && done > 0 {
		return doneCell, reason
	}
	return verdictCell(r.Verdict), reason
}

func (d *Deployment) fullnessCell() cell {
	switch {
	case d.Fullness != nil:
		return shareCell(*d.Fullness)
	case d.Limit != nil:
		return textCell("-")
	}
	return unknownCell()
}

// nextText is what to do first about a deployment.
func (d *Deployment) nextText() string {
	step := d.FirstStep
	switch {
	case d.Problem != "":
		return d.Problem
	case d.Soon() && d.Verdict == VerdictPass && len(d.Growing) > 0:
		return fmt.Sprintf("%s grows by %s a day", shorten(d.Growing[0].Pattern, 80), keyspace.FormatSize(d.Growing[0].PerDay))
	case step == nil:
		return ""
	}
	return step.text()
}

func trendLine(figures []int64) string {
	const most = 8
	levels := []rune("▁▂▃▄▅▆▇█")
	var line []rune
	for _, height := range heights(figures[max(0, len(figures)-most):]) {
		line = append(line, levels[max(0, min(len(levels)-1, int(height*float64(len(levels)))))])
	}
	return string(line)
}

func deploymentTable(list []Deployment) table {
	t := table{columns: []string{"verdict", "deployment", "new", "used", "full", "trend", "full in", "first step"}}
	for _, d := range list {
		days := d.daysCell()
		if d.Reason == MemoryUnknown {
			days = unknownCell()
		}
		t.rows = append(t.rows, []cell{
			d.verdictCell(), textCell(d.Name), optionalCell(d.NewFindings, countCell), optionalCell(d.Used, sizeCell),
			d.fullnessCell().withoutBar(), textCell(trendLine(d.Recent)), days, textCell(d.nextText()),
		})
	}
	return t
}

const listedDeployments = 20

// The titles of the parts on the fleet as a whole.
const sharedTitle, versionsTitle, ownersTitle = "Findings across the fleet", "Versions", "Memory by owner"

func namesCell(deployments []string) cell {
	return textCell(wording.Some(deployments, listedDeployments))
}

func (f *Fleet) sharedTable() table {
	t := table{columns: []string{"severity", "rule", "count", "deployments"}}
	for _, s := range f.Shared {
		t.rows = append(t.rows, []cell{severityBadge(s.Severity), textCell(s.Rule), countCell(int64(len(s.Deployments))), namesCell(s.Deployments)})
	}
	return t
}

func (f *Fleet) versionTable() table {
	t := table{columns: []string{"version", "count", "deployments"}}
	for _, v := range f.Versions {
		t.rows = append(t.rows, []cell{textCell(v.Server), countCell(int64(len(v.Deployments))), namesCell(v.Deployments)})
	}
	return t
}

func (f *Fleet) ownerTable() table {
	var total int64
	for _, o := range f.Owners {
		total += o.Bytes
	}
	t := table{columns: []string{"owner", "memory", "share", "deployments"}}
	for _, o := range f.Owners {
		share := shareCell(float64(o.Bytes) / float64(max(1, total)))
		t.rows = append(t.rows, []cell{textCell(o.name()), sizeCell(o.Bytes), share, namesCell(o.Deployments)})
	}
	return t
}

func (o OwnerMemory) name() string { return cmp.Or(o.Owner, "(no owner)") }

func (f *Fleet) blocks(r *Report) []block {
	word, reason := f.headline(r)
	blocks := []block{item{badge: word, title: reason}, deploymentTable(f.Deployments)}
	add := func(title string, t table) {
		if len(t.rows) > 0 {
			blocks = append(blocks, heading(title), t)
		}
	}
	add(sharedTitle, f.sharedTable())
	add(versionsTitle, f.versionTable())
	add(ownersTitle, f.ownerTable())
	return blocks
}

func (f *Fleet) csvLines(*Report) [][]byte {
	t := table{columns: []string{
		"name", "owner", "verdict", "new_findings", "used_memory", "maxmemory", "fullness", "days_until_full", "days_until_full_reason", "first_step",
	}}
	for _, d := range f.Deployments {
		var fullness cell
		if d.Fullness != nil {
			fullness = shareCell(*d.Fullness)
		}
		t.rows = append(t.rows, []cell{
			textCell(d.Name), textCell(d.Owner), textCell(string(d.Verdict)), optionalCell(d.NewFindings, countCell), optionalCell(d.Used, sizeCell),
			optionalCell(d.Limit, sizeCell), fullness, d.daysCell(), textCell(string(d.Reason)), textCell(d.nextText()),
		})
	}
	return t.csvLines()
}

func (f *Fleet) redact(names *pattern.Redactor) {
	for i := range f.Deployments {
		d := &f.Deployments[i]
		d.redact(names)
		if d.Problem != "" {
			d.Problem = HiddenReason
		}
		if d.FirstStep != nil {
			check := Check{FirstSteps: []Step{*d.FirstStep}}
			check.redact(names)
			d.FirstStep = &check.FirstSteps[0]
		}
	}
}

// metrics gives each deployment the names that its own check would have, so that one set of alerts serves both.
func (f *Fleet) metrics(m *metrics, r *Report) {
	for _, d := range f.Deployments {
		labels := []string{"target", d.Name, "verb", r.Verb}
		if d.Owner != "" {
			labels = append(labels, "owner", shorten(d.Owner, longestLabel))
		}
		m.common = labelPairs(labels...)[1:]
		m.run(&Header{
			Started: d.Checked, Seconds: d.Seconds, Complete: d.Problem == "", Failed: d.NewFindings == nil, Sampled: d.Sampled,
			Sources: []*keyspace.Shard{{Now: d.DataTime}},
		})
		if d.NewFindings != nil {
			m.findings(d.Findings, d.SkippedRules)
		}
		if d.Used != nil {
			m.serverMemory(*d.Used, d.Limit)
		}
		if d.Fullness != nil {
			m.gauge("fullness_ratio", "used_memory over maxmemory on the fullest shard.").set(*d.Fullness)
		}
		if d.Days != nil {
			m.gauge("days_until_full", "Days until a shard reaches maxmemory; no sample without a forecast.").set(*d.Days)
		}
		m.gauge("growth_bytes_per_day", "Steady growth of that shard's used_memory.").setKnown(d.PerDay)
	}
}
