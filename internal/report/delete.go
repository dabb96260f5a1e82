package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// Deletion is what `delete` means to do and, unless it stopped there, what it did.
type Deletion struct {
	Plan    *DeletePlan    `json:"plan"`
	Receipt *DeleteReceipt `json:"receipt,omitempty"`
	// PlanShown leaves the plan out of the form for people, who have just confirmed it.
	PlanShown bool `json:"-"`
}

// KeyLoad is a number of keys, with their elements and memory. Nil is unknown.
type KeyLoad struct {
	keyspace.Amount
	// Elements are those of collections; a string has none.
	Elements *int64 `json:"elements"`
}

// DeletePlan describes the keys of a deletion, and how each will go.
type DeletePlan struct {
	Server    string `json:"server"`
	Databases []int  `json:"databases"`
	KeyLoad
	// Members is the glob of --members, in key spelling.
	Members string `json:"members,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Replicas is nil if a server does not tell.
	Replicas *int64 `json:"replicas"`
	// ReplicationBytes estimates what each replica and the AOF will be sent, and
	// UnlinkReplicationBytes what they would be with --method unlink.
	ReplicationBytes       *int64         `json:"replication_bytes"`
	UnlinkReplicationBytes int64          `json:"unlink_replication_bytes"`
	Groups                 []PlannedGroup `json:"groups"`
	// Largest are the first of the keys by memory.
	Largest []PlannedKey `json:"largest"`
	// NotFound counts the listed names that have no key.
	NotFound int64 `json:"not_found"`
	// Resumes describes, a sentence each, the unfinished work that the plan takes up.
	Resumes []string `json:"resumes,omitempty"`
}

// PlannedGroup is the keys of one type that go by one method.
type PlannedGroup struct {
	Type   string `json:"type"`
	Method string `json:"method"`
	// Commands says what the method comes to for the type.
	Commands string `json:"commands"`
	KeyLoad
	ReplicationBytes *int64 `json:"replication_bytes"`
}

// PlannedKey is one key of a plan.
type PlannedKey struct {
	DB               int    `json:"db"`
	Key              string `json:"key"`
	Type             string `json:"type"`
	Bytes            *int64 `json:"bytes"`
	Length           *int64 `json:"length"`
	Estimated        bool   `json:"estimated,omitempty"`
	Method           string `json:"method"`
	ReplicationBytes *int64 `json:"replication_bytes"`
}

// WritePlan shows a plan to the person who is about to confirm it.
func WritePlan(w io.Writer, r *Report, terminal Terminal) error {
	blocks := append(r.caveatBlocks(), r.Plan.blocks()...)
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
	if !d.PlanShown {
		blocks = d.Plan.blocks()
	}
	if d.Receipt != nil && (d.Plan.Keys > 0 || d.Receipt.Keys+d.Receipt.LeftCount > 0) {
		blocks = append(blocks, d.Receipt.blocks(r, d.Plan)...)
	}
	return blocks
}

// Question asks whether to carry out the plan.
func (p *DeletePlan) Question() string {
	switch {
	case len(p.Resumes) > 0:
		return fmt.Sprintf("Go on with this on %s?", p.Server)
	case p.Members != "":
		return fmt.Sprintf("Remove the matching members of %s on %s?", wording.Plural(p.Keys, "key"), p.Server)
	}
	return fmt.Sprintf("Delete %s on %s?", wording.Plural(p.Keys, "key"), p.Server)
}

func (p *DeletePlan) blocks() []block {
	blocks := []block{heading("Plan"), p.facts()}
	for _, work := range p.Resumes {
		blocks = append(blocks, paragraph{text: work})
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
		keys.rows = append(keys.rows, []cell{
			optionalCell(k.Bytes, sizeCell).about(k.Estimated), optionalCell(k.Length, countCell), textCell(k.Type), textCell(k.Method), codeCell(k.Key),
		})
	}
	if listed := int64(len(p.Largest)); listed < p.Keys {
		blocks = append(blocks, heading(fmt.Sprintf("The largest %s of %s (--top shows more)", count(listed), wording.Plural(p.Keys, "key"))))
	}
	return append(blocks, keys)
}

func (p *DeletePlan) facts() facts {
	list := facts{{"Server", codeCell(p.Server)}}
	if len(p.Databases) > 0 {
		list = append(list, fact{"Database", textCell(numbers(p.Databases))})
	}
	keys := p.describe()
	if p.NotFound > 0 {
		keys += fmt.Sprintf("; %s not found", wording.Plural(p.NotFound, "listed name"))
	}
	list = append(list, fact{"Keys", textCell(keys).toned(toneStrong)})
	if p.Keys == 0 {
		return list
	}
	if p.Members != "" {
		list = append(list, fact{"Only members", codeCell(p.Members)})
	}
	if p.Backup != "" {
		list = append(list, fact{"Backup", codeCell(p.Backup)})
	} else if len(p.Resumes) == 0 {
		list = append(list, fact{"Backup", textCell("none; this cannot be undone").toned(toneWarning)})
	}
	return append(list, fact{"Replicas", textCell(p.replication())})
}

func (p *DeletePlan) replication() string {
	text := "unknown"
	if p.Replicas != nil {
		text = count(*p.Replicas)
	}
	switch {
	case p.ReplicationBytes == nil:
		return text + "; how much is sent to them is unknown"
	case p.Members != "":
		return text + "; the replication stream grows by up to " + keyspace.FormatSize(*p.ReplicationBytes)
	}
	text += "; the replication stream grows by about " + keyspace.FormatSize(*p.ReplicationBytes)
	if *p.ReplicationBytes > 2*p.UnlinkReplicationBytes && p.Backup == "" {
		text += fmt.Sprintf(" (%s with --method unlink)", keyspace.FormatSize(p.UnlinkReplicationBytes))
	}
	return text
}

func numbers(list []int) string {
	words := make([]string, len(list))
	for i, n := range list {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ", ")
}

// describe leaves out what is unknown.
func (l KeyLoad) describe() string {
	text := wording.Plural(l.Keys, "key")
	if l.Elements != nil && *l.Elements > 0 {
		text += ", " + wording.Plural(*l.Elements, "element")
	}
	if l.Bytes != nil && l.Keys > 0 {
		text += ", " + sizeText(l.Amount)
	}
	return text
}
