package lazydelete

import "redisops/internal/keyspace"

// KeyLoad is a number of keys, with their elements and memory. Nil is unknown.
type KeyLoad struct {
	keyspace.Amount
	// Elements are those of collections; a string has none.
	Elements *int64 `json:"elements"`
}

// Description describes the keys of a deletion, and how each will go.
type Description struct {
	Server    string `json:"server"`
	Databases []int  `json:"databases"`
	KeyLoad
	// Members is the glob of --members, in key spelling.
	Members string `json:"members,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Replicas is nil if a server does not tell.
	Replicas *int64 `json:"replicas"`
	// ReplicationBytes estimates what each replica and the AOF will be sent, and
	// UnlinkReplicationBytes what they would be with --method unlink.
	ReplicationBytes       *int64         `json:"replication_bytes"`
	UnlinkReplicationBytes int64          `json:"unlink_replication_bytes"`
	Groups                 []PlannedGroup `json:"groups"`
	// Largest are the first of the keys by memory.
	Largest []PlannedKey `json:"largest"`
	// NotFound counts the listed names that have no key.
	NotFound int64 `json:"not_found"`
	// Expire or Trim is set for a plan that does that. Its memory is then what will
	// come back, and a trim's elements are those that go.
	Expire *PlannedExpiry `json:"expire,omitempty"`
	Trim   *PlannedTrim   `json:"trim,omitempty"`
	// ListedFrom are the servers or dumps, other than this deployment, in which the list's keys were found.
	ListedFrom []string `json:"listed_from,omitempty"`
	// Queues are the keys among them that hold a framework's jobs.
	Queues []PlannedQueue `json:"queues,omitempty"`
	// Resumes describes, a sentence each, the unfinished work that the plan takes up.
	Resumes []string `json:"resumes,omitempty"`
}

// PlannedGroup is the keys of one type that go by one method.
type PlannedGroup struct {
	Type   string `json:"type"`
	Method string `json:"method"`
	// Commands says what the method comes to for the type.
	Commands string `json:"commands"`
	KeyLoad
	ReplicationBytes *int64 `json:"replication_bytes"`
}

// PlannedKey is one key of a plan.
type PlannedKey struct {
	DB               int    `json:"db"`
	Key              string `json:"key"`
	Type             string `json:"type"`
	Bytes            *int64 `json:"bytes"`
	Length           *int64 `json:"length"`
	Estimated        bool   `json:"estimated,omitempty"`
	Method           string `json:"method"`
	ReplicationBytes *int64 `json:"replication_bytes"`
	// Queue is the framework whose jobs the key holds, if any.
	Queue string `json:"queue,omitempty"`
}

// PlannedQueue is the keys of one kind that hold a framework's jobs or queues.
type PlannedQueue struct {
	Framework string `json:"framework"`
	Keys      int64  `json:"keys"`
	Example   string `json:"example"`
	// CleanUp is the framework's own way to remove them.
	CleanUp string `json:"clean_up"`
}
