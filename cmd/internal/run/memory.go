package run

import (
	"context"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Memory says where the memory goes. With a treeDepth it also sums it by prefix.
func Memory(ctx context.Context, q Request, view render.View, treeDepth int) (*render.Report, error) {
	return q.run(ctx, "memory", func(j *job) error {
		if err := j.readMemory(view, nil); err != nil {
			return err
		}
		m := j.report.Memory
		if treeDepth > 0 {
			m.Tree = bigkey.PrefixTree(m.Patterns, treeDepth)
		}
		return nil
	})
}

// readMemory fills the memory section. Earlier is nil, or the report that it will be compared with.
func (j *job) readMemory(view render.View, earlier *render.Report, more ...keyspace.Observer) error {
	if err := j.open(j.Sources); err != nil {
		return err
	}
	miner := j.newMiner()
	memory := j.newMemory(miner, earlier)
	memory.AlwaysIdle = view.All
	summary, err := j.walkWithSizeRules(append(more, miner.Observer(memory))...)
	if err != nil {
		return err
	}
	j.addMemory(memory, summary, view)
	j.report.Notes = append(j.report.Notes, j.report.Memory.PatternNotes()...)
	j.noteIdlePatterns(miner)
	return nil
}

// addMemory puts what a walk found into the report's memory section.
func (j *job) addMemory(memory *bigkey.Memory, summary *keyspace.Summary, view render.View) {
	r := j.report
	r.Memory = &render.Memory{Breakdown: *memory.Result(summary, !r.Selection.IsZero()), View: view}
	r.Memory.Largest = r.Memory.LargestPart(summary.Shards)
}

func (j *job) newMemory(miner *pattern.Miner, earlier *render.Report) *bigkey.Memory {
	memory := bigkey.NewMemory(miner, j.limits(), len(j.pass.Sources))
	memory.Settings, memory.Separator = j.Dumps.Settings, j.Policy.Design.Separator
	for _, c := range j.Policy.Design.Contracts {
		settled := c.Type != keyspace.TypeUnknown || c.RequireTTL != nil && *c.RequireTTL
		memory.Contracts = append(memory.Contracts, bigkey.Contract{Owner: c.Owner, Settled: settled})
	}
	if earlier != nil && earlier.Memory != nil {
		memory.Since(&earlier.Memory.Breakdown)
	}
	return memory
}

// rowsByPattern is empty for a report without a memory section.
func (j *job) rowsByPattern() map[string]*bigkey.PatternRow {
	rows := map[string]*bigkey.PatternRow{}
	if m := j.report.Memory; m != nil {
		for i, row := range m.Patterns {
			rows[row.Pattern] = &m.Patterns[i]
		}
	}
	return rows
}
