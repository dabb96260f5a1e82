package keydesign

import (
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// check is a rule with the functions that apply it. Most rules note keys as they
// pass, and report turns those notes into findings. Others find theirs at the end.
type check struct {
	id checkID
	rule.Rule
	// demanded, if set, says whether the policy gives the rule anything to check.
	demanded func(*Config) bool
	// lacks reports whether too little is known of a key. It is nil for a rule that
	// goes by names alone.
	lacks func(*Linter, *keyspace.Key, *Contract) bool
	// onSize keeps the rule under [Config.OnlySizes].
	onSize bool

	report func(*judge, *pattern.Row, *hit)
	find   func(*judge)
	// note, if set, says a few words about each example.
	note func(*example) string
}

// checkID stands for a rule in the notes on keys. The reference lists them in this order.
type checkID uint8

const (
	fewSegments checkID = iota
	emptySegment
	idFirst
	idSecond
	singleton
	otherSeparator
	forbiddenBytes
	javaSerialised
	tooLong
	caseClash
	bugTrace
	personalData
	brokenHashTag

	bigKey
	mixedTypes
	cacheWithoutTTL
	lockWithoutTTL
	finishedJobs
	waitingJobs
	staleIndexes
	lastingPattern // after the rules that explain why keys last
	heavyHashTag

	unknownBusiness
	wrongType
	missingTTL
	oversized

	checkCount
)

const (
	// BigkeyRule is the id of the one rule that every verb judges a key's size by.
	BigkeyRule = "bigkey"
	// SegmentsRule is the id of the rule that [Config.MinSegments] changes most.
	SegmentsRule = "name-segments"
)

const (
	groupNaming = "naming"
	groupDesign = "key design"
	groupPolicy = "key policy"
)

func catalogue() (checks [checkCount]check) {
	for _, c := range slices.Concat(
		conventionChecks(), namingChecks(), prefixChecks(), traceChecks(), personalChecks(),
		sizeChecks(), typeChecks(), ttlChecks(), jobChecks(), lastingChecks(), hashTagChecks(),
	) {
		c.Topic = rule.AboutDesign
		if c.Group == groupNaming {
			c.Topic = rule.AboutNaming
		}
		checks[c.id] = c
	}
	return checks
}

// Rules returns the naming, design and policy rules.
func Rules() (rules []rule.Rule) {
	for _, c := range catalogue() {
		rules = append(rules, c.Rule)
	}
	return rules
}

func (c *check) appliesUnder(config *Config) bool {
	return (c.onSize || !config.OnlySizes) && (c.demanded == nil || c.demanded(config))
}

func byContract(demands func(Contract) bool) func(*Config) bool {
	return func(config *Config) bool { return slices.ContainsFunc(config.Contracts, demands) }
}

func lacksAnyOf(fields keyspace.Fields) func(*Linter, *keyspace.Key, *Contract) bool {
	return func(_ *Linter, k *keyspace.Key, _ *Contract) bool { return !k.Known.Has(fields) }
}
