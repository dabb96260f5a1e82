package run

import (
	"context"
	"errors"
	"slices"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/keylist"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// Lint judges the names and the design of keys. Lists of names, if there are any,
// take the place of the request's sources.
func Lint(ctx context.Context, q Request, lists []string) (*render.Report, error) {
	return q.run(ctx, "lint", func(j *job) error {
		_, err := j.lint(lists)
		return err
	})
}

// DraftPolicy describes the keys as they are, as a policy. The report says how far they were read.
func DraftPolicy(ctx context.Context, q Request, lists []string) (draft string, r *render.Report, err error) {
	q.Gate = Gate{FailOn: rule.Never}
	r, err = q.run(ctx, "lint", func(j *job) error {
		linter, err := j.lint(lists)
		if err != nil {
			return err
		}
		read := j.report
		draft = policy.Draft(j.Policy.Design, linter.Survey(), read.Result.Findings, len(baselineLimits(&read.Header)) == 0)
		read.Result = nil
		return nil
	})
	return draft, r, err
}

func (j *job) lint(lists []string) (*keydesign.Linter, error) {
	if slices.Contains(lists, "-") && j.Stdin == nil {
		return nil, errors.New("--names - reads from a pipe, but standard input is a terminal: try `redis-cli --scan | redisops lint --names -`")
	}
	if err := j.open(j.Sources); err != nil {
		return nil, err
	}
	for _, path := range lists {
		j.pass.Sources = append(j.pass.Sources, &keylist.Source{Path: path, Stdin: j.Stdin})
		// Lists are not summed like shards, and may well share names.
		j.pass.Parallel, j.pass.AllowCopies = 1, true
	}
	miner := j.newMiner()
	linter := j.newLinter(miner)
	summary, err := j.walk(miner.Observer(linter))
	if err != nil {
		return nil, err
	}
	j.addFindings(linter.Result(summary))
	j.report.Notes = append(j.report.Notes, linter.Notes(summary)...)
	j.noteIdlePatterns(miner)
	return linter, nil
}

func (j *job) newLinter(miner *pattern.Miner) *keydesign.Linter {
	config := j.Policy.Design
	config.Filtered = !j.Selection.WholeDatabases()
	j.linted = true
	return keydesign.New(miner, config)
}
