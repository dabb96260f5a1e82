// Package report holds what a run found, and writes it in every format.
//
// Start at [Report]: analyses fill its sections, and a [Format] writes it. JSON
// is the struct itself, and [Load] reads it back. For people, each section lays
// itself out as format-neutral blocks (block.go) that the writers draw. Rows of
// `keys` are too many to hold, so they go through a [KeyWriter] instead.
package report

import (
	"time"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/lazydelete"
)

// Schema is the version of the JSON form. Adding a field does not change it.
const Schema = 1

// Report is the outcome of one run. A section is nil unless the verb makes it.
// The fields of embedded sections stand at the top level of the JSON object, so
// no two may share a name.
type Report struct {
	Header
	*Check
	*Bigkeys
	*Memory
	Growth *Growth `json:"growth,omitempty"`
	Audit  *Audit  `json:"audit,omitempty"`
	*rule.Result
	Inspection *Inspection `json:"inspect,omitempty"`
	*Catalogue
	*Deletion
	Restoration *lazydelete.Restoration `json:"restore,omitempty"`
}

// A section lays out one part of a report for people.
type section interface {
	blocks(r *Report) []block
}

// sections lists the parts that are present, in the order they are shown.
func (r *Report) sections() []section {
	var present []section
	if r.Check != nil {
		present = append(present, r.Check)
	}
	if r.Audit != nil {
		present = append(present, r.Audit)
	}
	if r.Result != nil {
		present = append(present, findings{r.Result})
	}
	if r.Memory != nil {
		present = append(present, r.Memory)
	}
	if r.Growth != nil {
		present = append(present, r.Growth)
	}
	if r.Bigkeys != nil {
		present = append(present, r.Bigkeys)
	}
	if r.Inspection != nil {
		present = append(present, r.Inspection)
	}
	if r.Catalogue != nil {
		present = append(present, r.Catalogue)
	}
	if r.Deletion != nil {
		present = append(present, r.Deletion)
	}
	if r.Restoration != nil {
		present = append(present, restoration{r.Restoration})
	}
	return present
}

// blocks lays out the whole report. What makes it partial comes before any
// figure, so that nobody reads a part as the whole.
func (r *Report) blocks() []block {
	blocks := r.caveatBlocks()
	for _, s := range r.sections() {
		blocks = append(blocks, s.blocks(r)...)
	}
	return append(blocks, r.provenanceBlocks()...)
}

// Header says what was read, and how far the result can be trusted.
type Header struct {
	Schema int `json:"schema"`
	// Complete is false exactly when there are Gaps; see [Header.AddGap].
	Complete bool      `json:"complete"`
	Verb     string    `json:"verb"`
	Version  string    `json:"redisops_version"`
	Started  time.Time `json:"started_at"`
	Seconds  float64   `json:"seconds"`
	// Name is what the user calls the deployment.
	Name string `json:"name,omitempty"`
	// Failed says that there is no result at all; the one gap says why.
	Failed bool `json:"failed,omitempty"`
	// FailOn is the severity from which a finding fails the run.
	FailOn rule.Severity `json:"fail_on,omitempty"`
	// Sampled says that totals are extrapolated from a sample.
	Sampled   bool               `json:"sampled,omitempty"`
	Redacted  bool               `json:"redacted,omitempty"`
	Selection keyspace.Selection `json:"filters,omitzero"`
	// Policy is the path of the policy file in force.
	Policy  string            `json:"policy,omitempty"`
	Gaps    []string          `json:"gaps,omitempty"`
	Notes   []string          `json:"notes,omitempty"`
	Sources []*keyspace.Shard `json:"sources,omitempty"`
	// Target is the run's sources as shell words without passwords, for
	// suggesting the next command.
	Target string `json:"-"`
	// KnownRules describes the rules that findings refer to.
	KnownRules []rule.Rule `json:"-"`
	// Mined are the patterns of the keys that were read, for [Report.Redact].
	Mined []pattern.Row `json:"-"`
}

// New starts the report of a run that begins now.
func New(verb, version string) *Report {
	return &Report{Header: Header{Schema: Schema, Complete: true, Verb: verb, Version: version, Started: time.Now().UTC()}}
}

// AddGap marks the report as partial, and says why.
func (h *Header) AddGap(reason string) {
	h.Complete = false
	h.Gaps = append(h.Gaps, reason)
}

// AddSources records what a walk read.
func (h *Header) AddSources(summary *keyspace.Summary) {
	h.Sources = append(h.Sources, summary.Shards...)
	h.Sampled = h.Sampled || summary.Sampled()
	for _, shard := range summary.Shards {
		for _, gap := range shard.Gaps {
			h.AddGap(shard.Name + ": " + gap)
		}
	}
}

// Reading is the report as one side of a comparison. It must have a memory section.
func (r *Report) Reading() *bigkey.Reading {
	return &bigkey.Reading{
		Breakdown: &r.Memory.Breakdown, Sources: r.Sources, Selection: r.Selection,
		Complete: r.Complete, Sampled: r.Sampled, Redacted: r.Redacted,
	}
}
