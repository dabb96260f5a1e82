package audit

import "redisops/internal/rule"

// Answers holds the audit's two answers, and what they rest on.
type Answers struct {
	// WhenFull says what happens when memory fills up.
	WhenFull []Answer `json:"when_full"`
	// OnRestart says what is lost if the deployment restarts now.
	OnRestart []Answer `json:"on_restart"`
	// Pressure is nil unless a node is short of memory now.
	Pressure        *Pressure `json:"pressure,omitempty"`
	Workload        Workload  `json:"workload"`
	WorkloadAssumed bool      `json:"workload_assumed"`
	// ForCache says what would change if the assumed store were a cache.
	ForCache []Regrade `json:"for_cache,omitempty"`
	Nodes    []Node    `json:"nodes,omitempty"`
}

// Answer is one answer in plain words.
type Answer struct {
	Text string `json:"text"`
	// Nodes are those that it holds for, if others have another answer.
	Nodes []string `json:"nodes,omitempty"`
	// Now describes their present state.
	Now []string `json:"now,omitempty"`
}

// Regrade is a rule's worst finding under each workload. Zero is no finding.
type Regrade struct {
	Rule  string        `json:"rule"`
	Store rule.Severity `json:"store,omitempty"`
	Cache rule.Severity `json:"cache,omitempty"`
}

// Node is a server or a file that was judged.
type Node struct {
	Name string `json:"name"`
	// Kind is "server", "conf" or "saved".
	Kind   string `json:"kind"`
	Server string `json:"server,omitempty"`
	Role   string `json:"role,omitempty"`
}
