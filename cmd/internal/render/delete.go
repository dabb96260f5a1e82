package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
	"redisops/lazydelete"
)

// Deletion is what `delete`, `expire` or `trim` means to do and, unless it stopped there, what it did.
type Deletion struct {
	Plan    *lazydelete.Description `json:"plan"`
	Receipt *lazydelete.Receipt     `json:"receipt,omitempty"`
	// NothingToResume says that --resume found no unfinished deletion.
	NothingToResume bool `json:"-"`
	// Shown is the header as people saw it with the plan, just above the table; nil if they did not.
	Shown *Header `json:"-"`
}

// WritePlan shows a plan to the person who is about to confirm it.
func WritePlan(w io.Writer, r *Report, terminal Terminal) error {
	blocks := append(r.caveatBlocks(), planBlocks(r, r.Deletion.Plan)...)
	var notes footnotes
	for _, remark := range r.Remarks() {
		notes = append(notes, "Note: "+remark)
	}
	if !r.Selection.IsZero() {
		notes = append(notes, "Only keys selected by "+r.Selection.String())
	}
	if len(notes) > 0 {
		blocks = append(blocks, notes)
	}
	return drawText(w, blocks, terminal)
}

func (d *Deletion) blocks(r *Report) []block {
	var blocks []block
	if d.Shown == nil {
		blocks = planBlocks(r, d.Plan)
	}
	if d.NothingToResume {
		blocks = append(blocks, paragraph{text: "Nothing to resume."})
	}
	if d.Receipt != nil && (d.Plan.Keys > 0 || d.Receipt.Keys+d.Receipt.LeftCount > 0 || len(d.Receipt.Backups) > 0) {
		blocks = append(blocks, receiptBlocks(r, d.Receipt, d.Plan)...)
	}
	return blocks
}

// sincePlan returns the report without what was shown with its plan.
func (r *Report) sincePlan() *Report {
	rest := *r
	rest.Selection = keyspace.Selection{}
	rest.Notes = slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return slices.Contains(r.Deletion.Shown.Notes, note) })
	return &rest
}

// Question asks whether to carry out the plan.
func Question(p *lazydelete.Description) string {
	switch {
	case len(p.Resumes) > 0:
		return fmt.Sprintf("Carry out this plan on %s?", p.Server)
	case p.Expire != nil:
		return fmt.Sprintf("Give a TTL to %s on %s?", wording.Plural(p.Keys, "key"), p.Server)
	case p.Trim != nil:
		return fmt.Sprintf("Remove %s from %s on %s?", wording.Plural(*cmp.Or(p.Elements, new(int64)), "element"), wording.Plural(p.Keys, "key"), p.Server)
	case p.Members != "":
		return fmt.Sprintf("Remove the matching members of %s on %s?", wording.Plural(p.Keys, "key"), p.Server)
	}
	return fmt.Sprintf("Delete %s on %s?", wording.Plural(p.Keys, "key"), p.Server)
}

func planBlocks(r *Report, p *lazydelete.Description) []block {
	blocks := []block{heading("Plan"), planFacts(p)}
	for _, work := range p.Resumes {
		blocks = append(blocks, paragraph{text: work})
	}
	if len(p.ListedFrom) > 0 {
		text := fmt.Sprintf("The list was made from %s, not from this server. Check that these keys are the same ones.", strings.Join(p.ListedFrom, ", "))
		blocks = append(blocks, paragraph{text, toneWarning})
	}
	for _, queue := range p.Queues {
		text := fmt.Sprintf("This is queue data of %s: %s, such as %s. Deleting it by hand can lose or break jobs. %s",
			queue.Framework, wording.Plural(queue.Keys, "key"), queue.Example, queue.CleanUp)
		blocks = append(blocks, paragraph{text, toneWarning})
	}
	if p.Expire != nil {
		blocks = append(blocks, expiryWarnings(r, p)...)
	}
	if p.Trim != nil {
		return append(blocks, cutBlocks(p)...)
	}
	if p.Keys == 0 {
		return blocks
	}
	groups := table{columns: []string{"type", "keys", "memory", "to replicas", "method"}}
	for _, g := range p.Groups {
		groups.rows = append(groups.rows, []cell{
			textCell(g.Type), countCell(g.Keys), optionalCell(g.Bytes, sizeCell).about(g.Estimated),
			optionalCell(g.ReplicationBytes, sizeCell).about(true), textCell(g.Method + ": " + g.Commands),
		})
	}
	blocks = append(blocks, groups)
	if len(p.Largest) == 0 {
		return blocks
	}
	keys := table{columns: []string{"memory", "length", "type", "method", "key"}}
	for _, k := range p.Largest {
		kind := textCell(k.Type)
		if k.Queue != "" {
			kind = textCell(k.Type + " (" + k.Queue + " queue)").toned(toneWarning)
		}
		keys.rows = append(keys.rows, []cell{
			optionalCell(k.Bytes, sizeCell).about(k.Estimated), optionalCell(k.Length, countCell), kind, textCell(k.Method), codeCell(k.Key),
		})
	}
	if listed := int64(len(p.Largest)); listed < p.Keys {
		blocks = append(blocks, largestOf(listed, p.Keys))
	}
	return append(blocks, keys)
}

func largestOf(listed, keys int64) heading {
	return heading(fmt.Sprintf("The largest %s of %s (--top shows more)", count(listed), wording.Plural(keys, "key")))
}

func planFacts(p *lazydelete.Description) facts {
	list := facts{{"Server", codeCell(p.Server)}}
	if len(p.Databases) > 0 {
		list = append(list, fact{"Database", textCell(wording.Numbers(p.Databases))})
	}
	keys := describeLoad(p)
	if p.NotFound > 0 {
		keys += fmt.Sprintf("; %s not found", wording.Plural(p.NotFound, "listed name"))
	}
	list = append(list, fact{"Keys", textCell(keys).toned(toneStrong)})
	if p.Keys == 0 {
		return list
	}
	if p.Expire != nil {
		list = append(list, expiryFacts(p)...)
	}
	if p.Members != "" {
		list = append(list, fact{"Only members", codeCell(p.Members)})
	}
	if p.Backup != "" {
		list = append(list, fact{"Backup", codeCell(p.Backup)})
	} else if len(p.Resumes) == 0 {
		list = append(list, fact{"Backup", textCell("none; this cannot be undone").toned(toneWarning)})
	}
	return append(list, fact{"Replicas", textCell(planReplication(p))})
}

func planReplication(p *lazydelete.Description) string {
	text := "not known"
	if p.Replicas != nil {
		text = count(*p.Replicas)
	}
	switch {
	case p.ReplicationBytes == nil:
		return text + "; the replication traffic is not known"
	case p.Members != "":
		return text + "; up to " + keyspace.FormatSize(*p.ReplicationBytes) + " of replication traffic"
	}
	text += "; about " + keyspace.FormatSize(*p.ReplicationBytes) + " of replication traffic"
	if *p.ReplicationBytes > 2*p.UnlinkReplicationBytes && p.Backup == "" && p.Expire == nil && p.Trim == nil {
		text += fmt.Sprintf(" (%s with --method unlink)", keyspace.FormatSize(p.UnlinkReplicationBytes))
	}
	return text
}

// describeLoad leaves out what is unknown.
func describeLoad(p *lazydelete.Description) string {
	keys := wording.Plural(p.Keys, "key")
	var parts []string
	if p.Elements != nil && *p.Elements > 0 {
		parts = append(parts, wording.Plural(*p.Elements, "element"))
	}
	if p.Bytes != nil && p.Keys > 0 {
		parts = append(parts, sizeText(p.Amount))
	}
	if p.Trim != nil && len(parts) > 0 {
		return keys + "; to remove: " + strings.Join(parts, ", ")
	}
	return strings.Join(append([]string{keys}, parts...), ", ")
}

// redact leaves out the keys. They are what a person confirms, so `delete` has no --redact.
func (d *Deletion) redact(*pattern.Redactor) {
	d.Plan.Largest, d.Plan.Queues, d.Plan.Members = nil, nil, ""
	d.Plan.Trim = nil
	if d.Plan.Expire != nil {
		d.Plan.Expire.Blocking = nil
	}
	if d.Receipt != nil {
		d.Receipt.Left = nil
	}
}
