package run

import (
	"context"
	"fmt"
	"slices"

	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// job is one run under way.
type job struct {
	Request
	// ctx ends at Ctrl-C or at the time limit.
	ctx    context.Context
	report *render.Report
	// baseline is nil unless the gate has one.
	baseline *render.Report
	// declared are the user's patterns in the order in which they claim keys: the
	// policy's first, since its rules refer to them by index.
	declared []*pattern.Pattern
	// pass has its filter from the start, and its sources once they are open.
	pass keyspace.Pass
	// serverOf holds the argument that led to each shard of a server, by the shard's index.
	serverOf map[int]string
	// redactor is nil unless the report is to be redacted. One serves all of a run's output, so that its aliases agree.
	redactor *pattern.Redactor
	// fullNode is nil unless a check has found a node that is short of memory.
	fullNode *fullNode
	// unit is what the sources count their progress in.
	unit string
	// linted says that all the rules on names and design were applied.
	linted bool
	// judgedFewKeys says that the rules were given only some keys, picked by the verb.
	judgedFewKeys bool
	// readNoKey and sampled say that the keys which the rules were given are none, or a sample.
	readNoKey, sampled bool
}

// writingVerbs keep within a server's room by themselves, and have its evictions in their receipts.
var writingVerbs = []string{"delete", "expire", "trim", "restore"}

// run has a verb fill its report, and takes that through the gate.
func (q Request) run(ctx context.Context, verb string, fill func(*job) error) (*render.Report, error) {
	q.Servers.Footprint = new(conn.Footprint)
	j, err := q.work(ctx, verb, fill)
	if err != nil {
		return nil, err
	}
	j.warnOfImpacts(ctx, q.Servers.Footprint)
	return j.conclude(), nil
}

// work is run without the gate, for a part of a verb's work.
func (q Request) work(ctx context.Context, verb string, fill func(*job) error) (*job, error) {
	if q.TimeLimit > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, q.TimeLimit, fmt.Errorf("the --time-limit of %v was reached", q.TimeLimit))
		defer stop()
	}
	j := &job{Request: q, ctx: ctx, report: q.newReport(verb), pass: keyspace.Pass{AllowCopies: q.AllowCopies}, unit: "keys"}
	if err := j.loadBaseline(); err != nil {
		return nil, err
	}
	if err := j.selectKeys(); err != nil {
		return nil, err
	}
	if j.Redact {
		j.redactor = j.newRedactor()
	}
	return j, fill(j)
}

// selectKeys turns the request's selection into a filter. The report gets it in
// its one spelling, so that two runs can be told to select alike.
func (j *job) selectKeys() error {
	selection := j.Selection
	j.pass.Filter = keyspace.Filter{
		DB: selection.DB, Types: selection.Types, MinBytes: selection.MinBytes, Expires: selection.Expires, Idle: selection.Idle,
	}
	if selection.Match != "" {
		glob, err := keyspace.ParseName(selection.Match)
		if err != nil {
			return fmt.Errorf("--match: %w", err)
		}
		j.pass.Filter.Match, selection.Match = keyspace.NewGlob(string(glob)), keyspace.Spell(glob)
	}
	j.declared = slices.Clone(j.Policy.Declared)
	for _, text := range selection.Declared {
		declared, err := pattern.Parse(text)
		if err != nil {
			return fmt.Errorf("--declare: %w", err)
		}
		j.declared = append(j.declared, declared)
	}
	if selection.Pattern == "" {
		selection.Declared = nil
	} else {
		row, err := pattern.Parse(selection.Pattern)
		if err != nil {
			return fmt.Errorf("--pattern: %w", err)
		}
		j.pass.Filter.Name, selection.Pattern = pattern.Selector(row, j.declared), row.String()
	}
	j.report.Selection = selection
	return nil
}

// newMiner returns a miner whose rows are those that --pattern selects.
func (j *job) newMiner() *pattern.Miner { return pattern.NewMiner(j.declared...) }

// newRedactor returns a redactor that keeps the words which the policy declares.
func (j *job) newRedactor() *pattern.Redactor {
	harmless := slices.Clone(j.Policy.Design.Businesses)
	for _, declared := range j.Policy.Declared {
		for _, part := range declared.Parts {
			harmless = append(harmless, part.Text)
		}
	}
	return pattern.NewRedactor(j.declared, harmless...)
}

// walk shows every selected key to the observers, and records in the report what was read.
func (j *job) walk(observers ...keyspace.Observer) (*keyspace.Summary, error) {
	j.pass.Progress = new(keyspace.Progress)
	defer j.Progress("Reading", j.unit, j.pass.Progress)()
	summary, err := keyspace.Walk(j.ctx, j.pass, observers...)
	if err != nil {
		return nil, err
	}
	j.report.AddSources(summary)
	j.readNoKey = !slices.ContainsFunc(summary.Shards, func(shard *keyspace.Shard) bool { return shard.Keys > 0 })
	j.sampled = summary.Sampled()
	return summary, nil
}

// Failure is the report of a run that gave no result, to take the place of an earlier one.
func Failure(verb string, q Request, err error) *render.Report {
	reason := HidePasswords(err.Error(), q.Sources)
	if q.Redact {
		reason = "the run's error message says why" // it may quote a pattern
	}
	r := q.newReport(verb)
	r.Failed, r.Redacted, r.Verdict = true, q.Redact, render.VerdictError
	r.Selection = q.Selection.Masked("...") // so that the metrics have the labels of those that they replace
	r.Check = &render.Check{FirstSteps: []render.Step{}}
	r.AddGap(reason)
	return r
}
