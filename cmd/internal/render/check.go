package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Check sums up the other sections of a report.
type Check struct {
	// FirstSteps are the few things to do first, the most urgent first.
	FirstSteps []Step `json:"first_steps"`
	// Busy is nil unless a server had much other work during the scan.
	Busy *BusyNode `json:"busy,omitempty"`
	// Detailed puts the other sections on the terminal too.
	Detailed bool `json:"-"`
}

// headline gives the verdict and its reason.
func (r *Report) headline() (word cell, reason string) {
	verdict := r.Verdict
	word = verdictCell(verdict)
	if verdict == VerdictError {
		return word, "The run failed, so nothing was checked."
	}
	fresh, baselined := r.Result.Split()
	failing := int64(0)
	for _, f := range fresh {
		if f.Fails(r.FailOn) {
			failing++
		}
	}
	noun, level := "finding", " at "+r.FailOn.String()+" or above"
	if len(baselined) > 0 {
		noun = "new finding"
	}
	switch {
	case r.FailOn == rule.Never:
		reason = wording.Plural(int64(len(fresh)), noun) + "; with --fail-on never, none fails the run"
		if verdict == VerdictPass && len(fresh) > 0 {
			word = doneCell
		}
	case failing > 0:
		reason = wording.Plural(failing, noun) + level
	default:
		reason = "No " + noun + "s" + level
	}
	if verdict == VerdictPartial {
		reason += ", in what could be checked"
	}
	if len(r.Result.Skipped) > 0 {
		reason += fmt.Sprintf("; %s not checked", wording.Plural(int64(len(r.Result.Skipped)), "rule"))
	}
	return word, reason + "."
}

// figure is one of the few numbers that sum up a keyspace.
type figure struct {
	label, value, remark string
	// phrase says the same within a sentence.
	phrase string
}

func (r *Report) figures() []figure {
	m := r.Memory
	if m == nil {
		return nil
	}
	var list []figure
	add := func(label, value, remark, phrase string) {
		list = append(list, figure{label, value, remark, fmt.Sprintf(phrase, value, remark)})
	}
	add("Memory", sizeText(m.Total), "in "+wording.Plural(m.Total.Keys, "key"), "%s %s")
	if fullest, share := keyspace.Fullest(r.Sources); fullest != nil && len(r.Sources) > 1 {
		add("Full", wording.Percent(share), "of maxmemory on the fullest shard", "%s %s")
	} else if used := m.Reconciliation; used != nil && used.Limit != nil && *used.Limit > 0 {
		add("Full", wording.Percent(float64(used.Used)/float64(*used.Limit)), "of maxmemory "+sizeCell(*used.Limit).text, "%s %s")
	}
	if g := r.Growth; g != nil && g.Comparable {
		add("Growth", deltaCell(&g.Total).text, "since the baseline", "%s %s")
	}
	if m.Total.Keys == 0 {
		return list
	}
	list = append(list, r.bigkeysFigure())
	if i := slices.IndexFunc(m.TTLRanges, func(row bigkey.Range) bool { return row.Range == noTTLRange }); i >= 0 {
		if share := m.TTLRanges[i].ShareOf(m.Total); share != nil {
			add("No TTL", wording.Percent(*share), "of memory", "%s %s has no TTL")
		}
	}
	if m.Balance != nil && m.Balance.Skew != nil {
		mean := "the mean of " + wording.Plural(int64(len(m.Balance.Shards)), "shard")
		add("Largest shard", fmt.Sprintf("%.2f×", *m.Balance.Skew), mean, "the largest shard is %s %s")
	}
	return list
}

func (r *Report) bigkeysFigure() figure {
	big := r.Memory.Big
	f := figure{label: "Bigkeys", value: count(big.Count), phrase: wording.Plural(big.Count, "bigkey")}
	if big.Count == 0 {
		f.phrase = "no bigkeys"
	}
	if big.Unjudged > 0 {
		f.remark = wording.Plural(big.Unjudged, "key") + " not measured"
	} else if r.Bigkeys != nil && big.Count > 0 {
		if share := r.Bigkeys.OverLimits.ShareOf(r.Memory.Total); share != nil {
			f.remark = wording.Percent(*share) + " of memory"
		}
	}
	if f.remark == "" {
		f.remark = "keys over a size limit"
	} else {
		f.phrase += " (" + f.remark + ")"
	}
	return f
}

// noTTLRange is the label in Memory.TTLRanges of the keys that never expire.
const noTTLRange = "none"

func (c *Check) blocks(r *Report) []block {
	word, reason := r.headline()
	var overview facts
	if cause := r.causeText(); cause != "" {
		overview, reason = facts{{"Verdict", textCell(reason)}}, cause
	}
	if r.Result != nil && len(r.Result.Findings)+len(r.Result.Suppressed) > 0 {
		// The headline has counted the rules that were not checked.
		found := &rule.Result{Findings: r.Result.Findings, Suppressed: r.Result.Suppressed}
		overview = append(overview, fact{"In all", textCell(summarise(found, r.Complete).text)})
	}
	var phrases []string
	for _, f := range r.figures() {
		phrases = append(phrases, f.phrase)
	}
	if len(phrases) > 0 {
		overview = append(overview, fact{"Data", textCell(strings.Join(phrases, "; "))})
	}
	if m := r.Memory; m != nil && len(m.Savings) > 0 && !r.Check.Detailed {
		overview = append(overview, fact{"To save", textCell(m.largestSaving())})
	}
	blocks := []block{item{badge: word, title: reason, facts: overview}}
	if m := r.Memory; m != nil && m.Big.Tombstones.Keys > 0 && !r.Check.Detailed {
		blocks = append(blocks, r.resumeCommand(m.Big.Tombstones))
	}
	if len(c.FirstSteps) > 0 {
		blocks = append(blocks, heading("Do first"), steps(c.FirstSteps))
	}
	return append(blocks, c.Busy.blocks()...)
}

// writeScreen shows as many of the first steps as fit a small terminal.
func writeScreen(w io.Writer, r *Report, terminal Terminal) error {
	const screenLines, leastSteps = 23, 3 // the prompt takes the 24th line
	for shown := len(r.Check.FirstSteps); ; shown-- {
		var screen strings.Builder
		_ = drawText(&screen, r.screenBlocks(shown), Terminal{Width: terminal.Width}) // a builder takes everything
		lines := 0
		for line := range strings.Lines(screen.String()) {
			lines += 1 + max(0, utf8.RuneCountInString(line)-2)/cmp.Or(terminal.Width, math.MaxInt)
		}
		if lines <= screenLines || shown <= leastSteps {
			return drawText(w, r.screenBlocks(shown), terminal)
		}
	}
}

// screenBlocks sum up a check. What they leave out, they count.
func (r *Report) screenBlocks(shownSteps int) []block {
	const mostCaveats, mostNotes = 3, 1
	blocks := r.caveatBlocks()
	if hidden := len(blocks) - mostCaveats; hidden > 1 {
		blocks = append(blocks[:mostCaveats], paragraph{"--all shows " + wording.Plural(int64(hidden), "more warning") + ".", toneWarning})
	}
	blocks = append(blocks, (&Check{FirstSteps: r.Check.FirstSteps[:shownSteps], Busy: r.Check.Busy}).blocks(r)...)
	blocks = append(blocks, warningBlocks(head(r.Warnings, mostCaveats))...)
	var notes footnotes
	if note := r.skippedNote(); note != "" {
		notes = append(notes, note)
	}
	if !r.Selection.IsZero() {
		notes = append(notes, "Only keys selected by "+r.Selection.String())
	}
	remarks := r.Remarks()
	if a := r.Audit; a != nil && a.WorkloadAssumed && len(a.ForCache) > 0 {
		changed := wording.Plural(int64(len(a.ForCache)), "finding")
		remarks = slices.Insert(remarks, 0, "If this server is only a cache, add --workload cache. That changes "+changed+".")
	}
	for _, remark := range remarks[:min(len(remarks), mostNotes)] {
		notes = append(notes, "Note: "+remark)
	}
	rest := "every finding"
	if hidden := len(remarks) - mostNotes; hidden > 0 {
		rest += " and " + wording.Plural(int64(hidden), "more note")
	}
	notes = append(notes, "For "+rest+", add --all or --output report.html.")
	if cost := r.Cost(); cost != "" {
		notes = append(notes, cost)
	}
	return append(blocks, notes)
}

// csvLines gives the findings, which are what the other sections come down to.
func (c *Check) csvLines(r *Report) [][]byte {
	if r.Result == nil {
		return table{columns: []string{"rule", "status", "reason"}, rows: [][]cell{{{}, textCell("error"), textCell(r.Gaps[0])}}}.csvLines()
	}
	return r.Result.csvLines(r)
}
