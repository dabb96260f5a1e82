package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// Show loads the report that is the request's one source, and gives it back what JSON does not hold.
func Show(q Request, view render.View) (*render.Report, error) {
	r, err := q.loadReport(q.Sources[0])
	if err != nil {
		return nil, err
	}
	j := &job{Request: q, report: r, declared: q.Policy.Declared}
	r.Name, r.Target.Sources = cmp.Or(q.Name, r.Name), savedSources(r)
	if r.Bigkeys != nil {
		joinSources(r, r.Bigkeys.Keys)
	}
	if r.Inspection != nil {
		rows := []keyspace.Row{r.Inspection.Key}
		joinSources(r, rows)
		r.Inspection.Key = rows[0]
	}
	if r.Traffic != nil {
		r.Traffic.View = view
	}
	if r.Memory != nil {
		r.Memory.View = view
		joinSources(r, r.Memory.Hottest, r.Memory.Big.Keys)
	}
	if growth := cmp.Or(r.Diff, r.Growth); growth != nil {
		growth.View = view
		joinSources(r, growth.BecameBig)
	}
	if r.Result != nil {
		r.Result.Brief = !slices.Contains([]string{"lint", "audit", "check", "top"}, r.Verb)
		r.Verdict = cmp.Or(r.Verdict, verdictOf(r.Complete, r.Result.Fails(r.FailOn))) // 0.1.0 saved it only for check
		// The first steps stay those that were saved.
		check := r.Check
		r.Check = nil
		j.rank()
		r.Check = check
	}
	if r.Check != nil {
		r.Check.Detailed = view.All
	}
	if r.Fleet != nil {
		r.Fleet.Detailed = view.All
	}
	j.recallFlags()
	if !r.Redacted {
		j.offerRowCommands(r.Target.Sources)
	}
	if q.Redact && !isRedactedByAllowList(r) {
		dropFreeText(r)
		r.Redact(j.newRedactor())
	}
	return r, nil
}

// recallFlags gives a saved report's commands the limits and the declared patterns of its run.
func (j *job) recallFlags() {
	r := j.report
	if limits := r.Limits(); limits != nil {
		r.ReadFlags = limits.Flags()
	}
	if r.Memory != nil && !r.Redacted {
		r.Declarations = keyspace.Selection{Declared: r.Memory.Declared}.DeclareFlags()
	}
}

func (q *Request) loadReport(path string) (*render.Report, error) {
	saved := q.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the report: %w; save one with --output report.json", err)
		}
		defer file.Close()
		saved = file
	} else if saved == nil {
		return nil, errors.New("- reads a report from a pipe, but standard input is a terminal: name a file")
	}
	r, err := render.LoadAny(saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// joinSources gives rows their sources, whose clocks the TTLs are measured by.
func joinSources(r *render.Report, lists ...[]keyspace.Row) {
	shards := map[string]*keyspace.Shard{}
	for _, shard := range r.Sources { // the newer side of a diff comes last, and wins
		shards[keyspace.Spell([]byte(shard.Name))] = shard
	}
	for _, rows := range lists {
		for i, row := range rows {
			if row.Shard != nil {
				rows[i].Shard = cmp.Or(shards[row.Shard.Name], row.Shard)
			}
		}
	}
}

// savedSources names what was read, for the title and for suggested commands.
func savedSources(r *render.Report) (names []string) {
	switch {
	case r.Deletion != nil && r.Deletion.Plan != nil:
		return []string{r.Deletion.Plan.Server}
	case r.Fleet != nil:
		return []string{"fleet"}
	case r.Restoration != nil:
		return []string{r.Restoration.Server}
	}
	for _, shard := range r.Sources {
		names = append(names, shard.Name)
		if shard.Cluster && r.ReadsServer() {
			return names // one node leads to the others
		}
	}
	if names == nil && r.Audit != nil && len(r.Audit.Nodes) > 0 {
		return []string{r.Audit.Nodes[0].Name}
	}
	return names
}

// isRedactedByAllowList is false for a report of 0.1.0, whose redaction kept every word that many keys have.
func isRedactedByAllowList(r *render.Report) bool {
	return r.Redacted && (r.Failed || slices.Contains(r.Notes, render.RedactedNote))
}

// dropFreeText removes the sentences that a run without --redact may have put a name in. Their
// words cannot be told apart now. What a source says of itself never holds a name.
func dropFreeText(r *render.Report) {
	if len(r.Notes) > 0 {
		r.Notes = []string{wording.Counted(int64(len(r.Notes)), "note is", "notes are") + " left out, since a note may name a key."}
	}
	for i, gap := range r.Gaps {
		ofSource := slices.ContainsFunc(r.Sources, func(shard *keyspace.Shard) bool {
			return slices.Contains(shard.Gaps, strings.TrimPrefix(gap, shard.Name+": "))
		})
		if !ofSource {
			r.Gaps[i] = render.HiddenReason
		}
	}
}
