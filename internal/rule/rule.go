// Package rule is the model that lint and audit share: a [Rule] explains a
// problem, a [Finding] is a place where it occurs, and a [Result] holds the
// findings of one run beside the rules that could not be judged.
// [Result.Apply] then grades and suppresses them as a [Policy] says, and
// [Result.MarkBaselined] sets aside those that an earlier run had too.
package rule

// Rule carries its own documentation: `redisops rules` and the rule reference
// are generated from it.
type Rule struct {
	// ID is stable: policies and baselines refer to it.
	ID string `json:"id"`
	// Group is a heading in the reference, such as "naming" or "persistence".
	Group string `json:"group"`
	// Severity is the usual one; a finding may be graded up or down.
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	// Trigger says exactly when the rule fires.
	Trigger string `json:"trigger"`
	// Why says what goes wrong if the finding is ignored.
	Why string `json:"why"`
	Fix string `json:"fix"`

	Topic  Topic  `json:"-"`
	Detail Detail `json:"-"`
	// ExplainsBigkeys says that the rule's findings are about big keys, and say more
	// than that they are big: why they grew, or what they will do to the server.
	ExplainsBigkeys bool `json:"-"`
	// HoldsMemory says that a finding's Bytes are in use for the reason that it gives,
	// so that it can be the cause of a full server.
	HoldsMemory bool `json:"-"`
	// Retells is the id of a rule whose finding on the same subject is the same problem, measured another way.
	Retells string `json:"-"`
}

// Topic orders findings of one severity. What can stop the server or lose its
// data comes before the design of keys, and that before their names.
type Topic uint8

// The topics, the most urgent first.
const (
	AboutServer Topic = iota
	AboutDesign
	AboutNaming
)

// Detail says where to learn more about a finding.
type Detail uint8

const (
	// InOwnVerb is the verb that has the rule, on the finding's pattern if it has one.
	InOwnVerb Detail = iota
	// AmongAllKeys is the same verb on all keys, for a rule that compares patterns.
	AmongAllKeys
	// InsideKey is the contents of the first example.
	InsideKey
	// InMemory is the memory by pattern.
	InMemory
)

// Finding is one problem, however many keys or nodes have it.
//
// Key names, and any part of one, appear only in Pattern, Examples, Suggestion, Key, the
// start of Message as Key says and, when Pattern or Examples is set, Commands. The names of clients and groups
// appear only in Holders, and in Message as a holder's String. Redaction relies on that.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// FirstSeverity is what [FirstScale] gave the same facts, if that was less.
	FirstSeverity Severity `json:"-"`
	// Subject tells apart findings of one rule that Pattern does not, such as
	// the setting or command concerned. Baselines and suppressions know a finding
	// by Rule, Subject and Pattern, so it must not vary from run to run.
	Subject string `json:"subject,omitempty"`
	// Pattern is the family of keys concerned, as `memory` lists it.
	Pattern string `json:"pattern,omitempty"`
	// Key is the spelled name that Message begins with, if it begins with one.
	Key string `json:"key,omitempty"`
	// Owner is who the policy says is responsible for Pattern.
	Owner   string `json:"owner,omitempty"`
	Message string `json:"message"`
	Why     string `json:"why,omitempty"`
	// Evidence lists settings and counters with their values.
	Evidence []string `json:"evidence,omitempty"`
	Fix      string   `json:"fix"`
	// Commands carry out the fix, in an order that is safe to follow.
	Commands []string `json:"commands,omitempty"`
	// Remedies are added to Commands by whoever knows how the server is reached.
	Remedies []Remedy `json:"-"`
	// Holders are the largest first.
	Holders []Holder `json:"holders,omitempty"`
	// Suggestion is a better name for the first example.
	Suggestion string `json:"suggestion,omitempty"`
	// SavingBytes is the memory that the fix is predicted to free.
	SavingBytes int64 `json:"saving_bytes,omitempty"`
	// Count is the number of keys or nodes concerned.
	Count int64 `json:"count"`
	// Bytes is the memory of those keys or buffers, where their size is part of the problem.
	Bytes int64 `json:"bytes,omitempty"`
	// Examples are a few spelled key names.
	Examples []string `json:"examples"`
	// ExampleNotes, if any, say a few words about the example of the same index.
	ExampleNotes []string  `json:"example_notes,omitempty"`
	Nodes        []string  `json:"nodes,omitempty"`
	Location     *Location `json:"location,omitempty"`
	// Baselined says that the baseline has this finding too, so it does not fail the run.
	Baselined bool `json:"baselined,omitempty"`
	// SuppressedBecause is the policy's reason for accepting the finding.
	SuppressedBecause string `json:"suppressed_because,omitempty"`
}

// Location is a place in a file. Line is 0 for the file as a whole.
type Location struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Skipped is a rule that was not judged. It never counts as passed.
type Skipped struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// Refused says that a server withheld the rule's inputs, which makes the
	// result partial. Otherwise the rule cannot apply to this kind of source.
	Refused bool `json:"refused,omitempty"`
	// Needs is the flag that would let the rule be judged, if there is one.
	Needs string `json:"-"`
}
