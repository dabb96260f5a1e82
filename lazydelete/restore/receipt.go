package restore

import (
	"redisops/internal/keyspace"
	"redisops/internal/value"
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
	Nodes []lazydelete.NodeRoom `json:"nodes"`
	// Restored counts the keys that are in place, and Replaced those of them that
	// took the place of another.
	Restored int64 `json:"restored"`
	Replaced int64 `json:"replaced"`
	// Merged counts the existing keys to which saved members or items were added.
	Merged int64 `json:"merged"`
	// The file of `expire` holds TTLs. TTLsUndone were still those that it gave, and
	// TTLsKept were not. Gone counts the keys that have expired or were deleted since.
	TTLsUndone int64 `json:"ttls_undone,omitempty"`
	TTLsKept   int64 `json:"ttls_kept,omitempty"`
	Gone       int64 `json:"gone,omitempty"`
	// Expired counts keys, and ExpiredFields hash fields, whose TTL had passed.
	// With KeptExpired they were restored without it.
	Expired       int64 `json:"expired"`
	ExpiredFields int64 `json:"expired_fields"`
	KeptExpired   bool  `json:"kept_expired,omitempty"`
	// Existing counts the keys left alone because their name is taken. Of them, Differing have
	// another value than the file's, and Uncompared one that could not be read. Failed counts
	// the keys that the server refused. Left names these three kinds, up to a limit.
	Existing   int64                `json:"existing"`
	Differing  int64                `json:"differing"`
	Uncompared int64                `json:"not_compared,omitempty"`
	Failed     int64                `json:"failed"`
	Left       []lazydelete.LeftKey `json:"left"`
	// Evicted is how far the servers' evicted_keys rose meanwhile, for whatever reason. Nil is unknown.
	Evicted          *int64  `json:"evicted_keys"`
	LongestCommandMS float64 `json:"longest_command_ms"`
	Seconds          float64 `json:"seconds"`

	// lastMerged is the key of the latest record that was merged. One key can have many in a row.
	lastMerged *string
}

func (r *Receipt) list(db int, name string, reason lazydelete.LeftReason, detail string) {
	if len(r.Left) < journal.MostListed {
		r.Left = append(r.Left, lazydelete.LeftKey{DB: db, Key: keyspace.Spell([]byte(name)), Reason: reason, Detail: detail})
	}
}

// addDiffering counts and lists a key whose name is taken by another value.
func (r *Receipt) addDiffering(db int, name string, part value.Part) {
	switch part {
	case value.Whole:
		r.addLeft(db, name, lazydelete.LeftExists, "")
	case value.Entries:
		r.addLeft(db, name, lazydelete.LeftOtherEntries, "")
	default:
		r.addLeft(db, name, lazydelete.LeftRefused, "the name was taken by a key that the saved elements could not be added to")
	}
}

func (r *Receipt) addLeft(db int, name string, reason lazydelete.LeftReason, detail string) {
	r.Existing++
	r.Differing++
	r.list(db, name, reason, detail)
}

// addUncompared counts and lists a key whose name is taken by a value that may be the file's.
func (r *Receipt) addUncompared(db int, name, why string) {
	r.Existing++
	r.Uncompared++
	r.list(db, name, lazydelete.LeftUncompared, why)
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

func (r *Receipt) addMerged(name string) {
	if r.lastMerged == nil || *r.lastMerged != name {
		r.Merged++
	}
	r.lastMerged = &name
}
