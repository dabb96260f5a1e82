package run

import (
	"context"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// CheckOptions are those of [Check].
type CheckOptions struct {
	Facts
	// Top is how many of the largest keys are listed.
	Top int
	// Detailed puts every section in the table, not only the first screen.
	Detailed bool
}

// Check is bigkeys, memory, lint and audit in one pass.
func Check(ctx context.Context, q Request, options CheckOptions) (*render.Report, error) {
	return q.run(ctx, "check", func(j *job) error {
		if err := j.open(j.Sources); err != nil {
			return err
		}
		servers, _ := partServers(j.Sources)
		a, err := j.beginAudit(options.Facts, servers)
		if err != nil {
			return err
		}
		r := j.report
		lint, err := j.checkKeys(a, options.Top)
		switch {
		case err != nil && len(j.Sources) == 1 && len(servers) == 1 && j.ctx.Err() == nil:
			// A server that is loading, or denies SCAN, can still be judged by its settings.
			r.AddGap("the keys were not read: " + HidePasswords(err.Error(), j.Sources))
			a.withoutKeys(err)
			for _, unjudged := range keydesign.Rules() {
				lint.Skipped = append(lint.Skipped, rule.Skipped{Rule: unjudged.ID, Reason: "the keys were not read"})
			}
		case err != nil:
			return err
		case j.baseline != nil && j.baseline.Memory != nil:
			// Only now that the tallies of the pass can be freed.
			r.Growth = &render.Growth{Growth: *bigkey.Compare(j.baseline.Reading(), r.Reading())}
		}
		r.Check = &render.Check{Detailed: options.Detailed}
		r.Check.Busy = a.busiestNode()
		j.addFindings(a.judge())
		j.addFindings(lint)
		return nil
	})
}

// checkKeys makes the one pass. It fills the sections on keys, and returns lint's result.
func (j *job) checkKeys(a *auditJob, top int) (rule.Result, error) {
	r, miner := j.report, j.newMiner()
	largest := bigkey.NewTop(top, bigkey.ByBytes, j.limits())
	memory, linter := j.newMemory(miner, j.baseline), j.newLinter(miner)
	if j.baseline != nil && j.baseline.Memory == nil {
		r.Notes = append(r.Notes, "Growth is not shown, since the baseline has no memory by pattern: save one with check.")
	}
	analyses, full := []pattern.Analysis{memory, linter, a.observer}, newFullNode(a.input, miner)
	if full != nil {
		analyses = append(analyses, full)
	}
	summary, err := j.walk(largest, miner.Observer(analyses...))
	if err != nil {
		return rule.Result{}, err
	}
	if len(a.deployments) > 0 {
		a.lookAgain()
	}
	a.useKeys(summary)
	a.shareMemoryReading(summary)
	lint := linter.Result(summary)
	r.Bigkeys = &render.Bigkeys{Largest: *largest.Result(summary.Scale())}
	j.addMemory(memory, summary, render.View{})
	j.fullNode = full
	if full != nil {
		full.finish(summary, miner)
	}
	r.Notes = append(r.Notes, linter.Notes(summary)...)
	j.noteIdlePatterns(miner)
	return lint, nil
}
