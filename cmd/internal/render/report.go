// Package render writes a [Report] in every format. It computes nothing, and knows
// no rule.
//
// Start at [Report], which package run fills. For people, each section lays itself
// out as format-neutral blocks (block.go) that the writers draw. Rows of `keys` are
// too many to hold, so they go through a [KeyWriter] instead.
//
// A new section is a type with the methods of [section], in a file of its own, and
// one line in Report. catalogue.go is the shortest to read.
package render

import (
	"iter"
	"reflect"
	"slices"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Report is the outcome of one run. A section is nil unless the verb makes it.
//
// Every format shows the sections in this order. Their tags give their places in
// JSON: under a name, or inline, at the top level. There the name is that of a
// field by which [Load] knows that the section is there.
type Report struct {
	Header
	Check       optional[Check, *Check]             `saved:"first_steps,inline"`
	History     optional[History, *History]         `saved:"history"`
	Audit       optional[Audit, *Audit]             `saved:"audit"`
	Traffic     optional[Traffic, *Traffic]         `saved:"window_seconds,inline"`
	Result      optional[Result, *Result]           `saved:"findings,inline"`
	Memory      optional[Memory, *Memory]           `saved:"total,inline" unless:"comparable"`
	Growth      optional[Growth, *Growth]           `saved:"growth"`
	Diff        optional[Growth, *Growth]           `saved:"comparable,inline"`
	Bigkeys     optional[Bigkeys, *Bigkeys]         `saved:"keys,inline"`
	Inspection  optional[Inspection, *Inspection]   `saved:"inspect"`
	Catalogue   optional[Catalogue, *Catalogue]     `saved:"rules,inline"`
	Deletion    optional[Deletion, *Deletion]       `saved:"plan,inline"`
	Restoration optional[Restoration, *Restoration] `saved:"restore"`
	Fleet       optional[Fleet, *Fleet]             `saved:"deployments,inline"`
}

// optional is a plain *S. Its second parameter keeps one that is no section from compiling.
type optional[S any, _ section] = *S

// A section is one part of a report. It may also be a [csvSection], a
// [pageSection] and a [metricSection].
type section interface {
	// blocks lays the section out for people.
	blocks(r *Report) []block
	// redact takes out of the section all that may name a key or hold a value.
	redact(names *pattern.Redactor)
}

// sections yields the parts that are present. Writers and redaction reach them
// only through it, so whatever is written has been redacted.
func (r *Report) sections() iter.Seq2[savedPlace, section] {
	return func(yield func(savedPlace, section) bool) {
		for field, value := range reflect.ValueOf(r).Elem().Fields() {
			if s, isSection := value.Interface().(section); isSection && !value.IsNil() && !yield(placeOf(field), s) {
				return
			}
		}
	}
}

// New starts the report of a run that begins now.
func New(verb, version string) *Report {
	return &Report{Header: Header{Schema: Schema, Complete: true, Verb: verb, Version: version, Started: time.Now().UTC()}}
}

// blocks lays out the whole report. What makes it partial comes before any
// figure, so that nobody reads a part as the whole.
func (r *Report) blocks() []block {
	blocks := r.caveatBlocks()
	for _, s := range r.sections() {
		blocks = append(blocks, s.blocks(r)...)
	}
	return slices.Concat(blocks, r.verdictBlocks(), r.provenanceBlocks())
}

// Limits say what counted as a bigkey. They are nil without a section on memory or on the largest keys.
func (r *Report) Limits() *keyspace.Limits {
	switch {
	case r.Memory != nil:
		return &r.Memory.Big.Limits
	case r.Bigkeys != nil:
		return &r.Bigkeys.Limits
	}
	return nil
}
