package lazydelete

import "redisops/internal/conn"

// Receipt tells what a deletion has done, over all the runs it took.
// Sizes and lengths of whole keys are those of the plan.
type Receipt struct {
	KeyLoad
	// AlreadyGone counts planned keys that no longer existed when their turn came.
	AlreadyGone int64 `json:"already_gone"`
	// Spared counts planned keys that no longer had the type, size or TTL that they were chosen for.
	Spared int64 `json:"spared"`
	// Lost counts the keys in Left that vanished while they were hidden, and are in no backup.
	Lost int64 `json:"lost"`
	// Evicted is how far the servers' evicted_keys rose meanwhile, for whatever reason. Nil is unknown.
	Evicted *int64 `json:"evicted_keys"`
	// PutBack counts unsaved tombstones that have their keys' names again.
	PutBack int64 `json:"put_back"`
	// Remaining counts the keys that --resume has yet to settle.
	Remaining int64 `json:"remaining"`
	// LongestCommandMS is the longest that one batch held a server, and so bounds every command.
	LongestCommandMS float64 `json:"longest_command_ms"`
	Seconds          float64 `json:"seconds"`
	// Backups are the files that hold what was deleted.
	Backups []string `json:"backups,omitempty"`
	// LeftCount is above the length of Left if that was cut off.
	LeftCount int64     `json:"left_count"`
	Left      []LeftKey `json:"left"`
	// ResumeFlags finish the job, if it is unfinished.
	ResumeFlags string `json:"resume_flags,omitempty"`
}

// LeftKey is a key that was not dealt with as planned.
type LeftKey struct {
	DB     int        `json:"db"`
	Key    string     `json:"key"`
	Reason LeftReason `json:"reason"`
	Detail string     `json:"detail,omitempty"`
	// Tombstone is where the key's old value stays, if it does.
	Tombstone string `json:"tombstone,omitempty"`
}

// LeftReason says why a key was left.
type LeftReason string

// The reasons. They are stored in journals.
const (
	LeftUncertain    LeftReason = "uncertain"
	LeftReappeared   LeftReason = "reappeared"
	LeftChanged      LeftReason = "changed"
	LeftWritten      LeftReason = "written"
	LeftUnfinished   LeftReason = "unfinished"
	LeftRefused      LeftReason = "refused"
	LeftNotSaved     LeftReason = "not-saved"
	LeftNameTaken    LeftReason = "name-taken"
	LeftUnsaved      LeftReason = "unsaved"
	LeftBusy         LeftReason = "busy"
	LeftLost         LeftReason = "lost"
	LeftExists       LeftReason = "exists"
	LeftShortened    LeftReason = "shortened"
	LeftOtherEntries LeftReason = "other-entries"
	LeftUncompared   LeftReason = "not-compared"
)

// AddEvicted adds the evictions that a link has seen to a receipt's.
func AddEvicted(total *int64, link *conn.Link) *int64 {
	evicted := link.Evicted()
	if total == nil || evicted == nil {
		return nil
	}
	return new(*total + *evicted)
}
