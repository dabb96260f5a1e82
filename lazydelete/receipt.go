package lazydelete

// Receipt tells what a deletion has done, over all the runs it took.
// Sizes and lengths of whole keys are those of the plan.
type Receipt struct {
	KeyLoad
	// AlreadyGone counts planned keys that no longer existed when their turn came.
	AlreadyGone int64 `json:"already_gone"`
	// PutBack counts unsaved tombstones that have their keys' names again.
	PutBack int64 `json:"put_back"`
	// Remaining counts the keys that --resume has yet to settle.
	Remaining int64 `json:"remaining"`
	// LongestCommandMS is the longest that one batch held a server, and so bounds every command.
	LongestCommandMS float64 `json:"longest_command_ms"`
	Seconds          float64 `json:"seconds"`
	// Backups are the files that are whole.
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
	LeftUncertain  LeftReason = "uncertain"
	LeftReappeared LeftReason = "reappeared"
	LeftChanged    LeftReason = "changed"
	LeftWritten    LeftReason = "written"
	LeftUnfinished LeftReason = "unfinished"
	LeftRefused    LeftReason = "refused"
	LeftNotSaved   LeftReason = "not-saved"
	LeftNameTaken  LeftReason = "name-taken"
	LeftUnsaved    LeftReason = "unsaved"
	LeftExists     LeftReason = "exists"
)

// Restoration tells what `restore` did or, in a dry run, would do.
type Restoration struct {
	Server    string `json:"server"`
	File      string `json:"file"`
	Databases []int  `json:"databases"`
	DryRun    bool   `json:"dry_run,omitempty"`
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
	// Existing counts the keys left alone because their name is taken, and Failed
	// those that the server refused. Left names both, up to a limit.
	Existing         int64     `json:"existing"`
	Failed           int64     `json:"failed"`
	Left             []LeftKey `json:"left"`
	LongestCommandMS float64   `json:"longest_command_ms"`
	Seconds          float64   `json:"seconds"`
}
