package restore

import (
	"redisops/internal/keyspace"
	"redisops/lazydelete"
	"redisops/lazydelete/internal/journal"
)

// Receipt tells what `restore` did or, in a dry run, would do.
type Receipt struct {
	Server    string `json:"server"`
	File      string `json:"file"`
	Databases []int  `json:"databases"`
	DryRun    bool   `json:"dry_run,omitempty"`
	// Nodes are those that get keys, as the plan found them.
	Nodes []NodeRoom `json:"nodes"`
	// Restored counts the keys that are in place, and Replaced those of them that
	// took the place of another.
	Restored int64 `json:"restored"`
	Replaced int64 `json:"replaced"`
	// Merged counts the existing keys to which saved members were added.
	Merged int64 `json:"merged"`
	// Expired counts keys, and ExpiredFields hash fields, whose TTL had passed.
	// With KeptExpired they were restored without it.
	Expired       int64 `json:"expired"`
	ExpiredFields int64 `json:"expired_fields"`
	KeptExpired   bool  `json:"kept_expired,omitempty"`
	// Existing counts the keys left alone because their name is taken, and Differing
	// those of them that could not be shown to have the file's value. Failed counts
	// the keys that the server refused. Left names these two kinds, up to a limit.
	Existing  int64                `json:"existing"`
	Differing int64                `json:"differing"`
	Failed    int64                `json:"failed"`
	Left      []lazydelete.LeftKey `json:"left"`
	// Evicted is how far the servers' evicted_keys rose meanwhile, for whatever reason. Nil is unknown.
	Evicted          *int64  `json:"evicted_keys"`
	LongestCommandMS float64 `json:"longest_command_ms"`
	Seconds          float64 `json:"seconds"`
}

// NodeRoom holds the memory that a node needs for its keys against what it has.
type NodeRoom struct {
	Node string `json:"node"`
	// NeededBytes is an estimate, with room for the commands on their way in.
	NeededBytes int64 `json:"needed_bytes"`
	// FreeBytes is what is left under maxmemory. It is nil if there is no limit, or the server does not tell.
	FreeBytes *int64 `json:"free_bytes"`
	// Policy is maxmemory-policy, and empty if the server does not tell.
	Policy string `json:"maxmemory_policy,omitempty"`
}

// Fits reports false only if the node is known to lack the room.
func (n NodeRoom) Fits() bool { return n.FreeBytes == nil || n.NeededBytes <= *n.FreeBytes }

func (r *Receipt) list(db int, name string, reason lazydelete.LeftReason, detail string) {
	if len(r.Left) < journal.MostListed {
		r.Left = append(r.Left, lazydelete.LeftKey{DB: db, Key: keyspace.Spell([]byte(name)), Reason: reason, Detail: detail})
	}
}

// addDiffering counts and lists a key whose name is taken by another value.
func (r *Receipt) addDiffering(db int, name string, merge bool, detail string) {
	r.Existing++
	r.Differing++
	if merge {
		r.list(db, name, lazydelete.LeftRefused, "the name was taken by a key that the members could not be added to")
	} else {
		r.list(db, name, lazydelete.LeftExists, detail)
	}
}

func (r *Receipt) addRestored(overwrites, hadExpired bool) {
	r.Restored++
	if overwrites {
		r.Replaced++
	}
	if hadExpired {
		r.Expired++
	}
}
