package run

import (
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// sizeRules is the observer through which bigkeys, memory, keys, inspect and diff fail
// on a key's size. It applies lint's own rules, so that a key and a policy get the same
// verdict from every verb.
type sizeRules struct {
	keyspace.Observer
	linter *keydesign.Linter
	limits keyspace.Limits
	// everyKey is set where the policy speaks of patterns, which must then be lint's. Else
	// keys within the limits can change no verdict, and are spared the mining.
	everyKey bool
}

func (j *job) newSizeRules() *sizeRules {
	config, miner := j.Policy.Design, j.newMiner()
	config.OnlySizes = true
	linter := keydesign.New(miner, config)
	namesPattern := func(s rule.Suppression) bool { return s.Pattern != "" }
	everyKey := len(config.Contracts) > 0 || slices.ContainsFunc(j.Policy.Rules.Suppressions, namesPattern)
	return &sizeRules{Observer: miner.Observer(linter), linter: linter, limits: config.Limits, everyKey: everyKey}
}

// Observe implements [keyspace.Observer].
func (s *sizeRules) Observe(k *keyspace.Key) {
	if s.everyKey || !s.limits.Within(k) {
		s.Observer.Observe(k)
	}
}

// cheapSizeRules are size rules that pass over most keys.
type cheapSizeRules struct{ *sizeRules }

// ObserveBatch implements [keyspace.CheapObserver].
func (s cheapSizeRules) ObserveBatch(keys []keyspace.Key) {
	for i := range keys {
		s.Observe(&keys[i])
	}
}

func (s *sizeRules) observer() keyspace.Observer {
	if s.everyKey {
		return s
	}
	return cheapSizeRules{s}
}

// walkWithSizeRules adds the rules on sizes to a walk, if they can fail the run.
func (j *job) walkWithSizeRules(observers ...keyspace.Observer) (*keyspace.Summary, error) {
	if !j.gates() {
		return j.walk(observers...)
	}
	rules := j.newSizeRules()
	summary, err := j.walk(append(observers, rules.observer())...)
	if err == nil {
		j.addBriefFindings(rules.linter.Result(summary))
	}
	return summary, err
}

// judgeSizes applies the rules on sizes to a few keys of the given shards.
func (j *job) judgeSizes(rows []keyspace.Row, shards []*keyspace.Shard) {
	rules := j.newSizeRules()
	for i := range rows {
		rules.Observe(&rows[i].Key)
	}
	j.addBriefFindings(rules.linter.Result(&keyspace.Summary{Shards: shards}))
	j.judgedFewKeys = true
}

// addBriefFindings is addFindings for a verb whose findings only decide its verdict.
func (j *job) addBriefFindings(result rule.Result) {
	j.addFindings(result)
	j.report.Result.Brief = true
}
