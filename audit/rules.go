package audit

import (
	"fmt"
	"slices"

	"redisops/internal/rule"
)

// check is a rule with the function that judges it.
type check struct {
	rule.Rule
	grade grade
	// hiddenBy lists rules whose finding on a node says all that this one would.
	hiddenBy []string
	scope    scope
	judge    func(*view)
}

// scope says what a rule is applied to.
type scope uint8

const (
	eachServer scope = iota
	eachSentinel
	eachFile
	wholeDeployment
)

// grade is a severity for each workload.
type grade struct{ cache, store rule.Severity }

// Short names, since every rule has a grade or several.
const (
	silent   rule.Severity = 0
	info                   = rule.Info
	low                    = rule.Low
	medium                 = rule.Medium
	high                   = rule.High
	critical               = rule.Critical
)

func always(severity rule.Severity) grade { return grade{severity, severity} }

func (g grade) of(workload Workload) rule.Severity {
	if workload == Cache {
		return g.cache
	}
	return g.store
}

func catalogue() []check {
	return slices.Concat(
		inGroup("eviction", limitChecks(), fitChecks(), policyChecks()),
		inGroup("memory", bufferChecks()),
		inGroup("persistence", persistenceChecks(), savingChecks(), replayChecks(), restartChecks()),
		inGroup("blocking", blockingChecks()),
		inGroup("replication", replicationChecks(), replicationBufferChecks(), topologyChecks()),
		inGroup("exposure", exposureChecks(), commandChecks()),
		inGroup("cache", cacheChecks()),
		inGroup("queues", queueChecks()),
		inGroup("runtime", runtimeChecks()),
	)
}

func inGroup(group string, lists ...[]check) []check {
	checks := slices.Concat(lists...)
	for i := range checks {
		checks[i].Group = group
	}
	return checks
}

// Rules lists the audit's rules. Each has its severity for a store, or for a
// cache if it concerns only caches.
func Rules() []rule.Rule {
	var rules []rule.Rule
	for _, c := range catalogue() {
		c.Severity = c.grade.store
		switch {
		case c.grade.store == silent:
			c.Severity = c.grade.cache
			c.Trigger += " Only for a cache."
		case c.grade.cache == silent:
			c.Trigger += " Only for a store."
		case c.grade.cache != c.grade.store:
			c.Trigger += fmt.Sprintf(" The severity is %s for a cache.", c.grade.cache)
		}
		rules = append(rules, c.Rule)
	}
	return rules
}
