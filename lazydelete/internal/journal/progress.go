package journal

import (
	"slices"
	"time"
)

// syncEvery is about the most work that a power cut leaves in doubt.
const syncEvery = 250 * time.Millisecond

// progress is how far a job has come. Keys are taken in the order of the plan:
//
//	0 ......... Done ......... Sent ......... Claimed ......... end
//	  settled        under way       untouched        untouched
//
// Sent is written before the commands leave, so it is right after kill -9.
// Claimed runs ahead of it and is synced, so it is right after a power cut.
type progress struct {
	Done    int64 `json:"done"`
	Sent    int64 `json:"sent"`
	Claimed int64 `json:"claimed"`
	// Unsent are keys under way that the server is known to have left alone.
	Unsent []int64 `json:"unsent,omitempty"`
	// Stopped marks the synced record with which a run ends before its job does.
	Stopped bool `json:"stopped,omitempty"`
	// Boot is the writer's boot ID. Under another, unsynced records may be missing.
	Boot string `json:"boot,omitempty"`

	// Detached says that the key at Done has been seen under its tombstone's name.
	Detached bool `json:"detached,omitempty"`
	Pass     Pass `json:"pass,omitzero"`

	Checkpoint
	// The tombstones of the saved keys before the index Freeing may have been removed.
	Freeing int64 `json:"freeing,omitempty"`

	// Servers are the run IDs of the primaries met so far. Keys before Suspect
	// were dealt with before the latest of them took over, which may not have heard.
	Servers []string `json:"servers,omitempty"`
	Suspect int64    `json:"suspect,omitempty"`

	Tally Tally `json:"tally"`
}

// Pass is the place in the first unsettled key, while members are being removed from it.
type Pass struct {
	// Cursor is where to go on. SCAN's cursor holds only on the Server that gave it.
	Cursor  uint64 `json:"cursor"`
	Server  string `json:"server,omitempty"`
	Removed int64  `json:"removed"`
	Begun   bool   `json:"begun"`
	// Sending is how many elements the latest step may remove, until it is answered.
	// Unanswered adds that up for the earlier steps that never were.
	Sending    int64 `json:"sending,omitempty"`
	Unanswered int64 `json:"unanswered,omitempty"`
	// Finished says that nothing lies beyond the page sent last.
	Finished bool `json:"finished,omitempty"`
	// InFlight says that the page before Cursor was sent and not yet answered.
	InFlight bool `json:"in_flight,omitempty"`
}

// MostRemoved counts the steps that got no answer as if they had removed all that they could.
func (p Pass) MostRemoved() int64 { return p.Removed + p.Unanswered + p.Sending }

// Checkpoint is the part of a backup that is on disk. Once it covers every key of
// the plan, the file is whole.
type Checkpoint struct {
	// Each key before the index Saved is in the file, or will never be.
	Saved int64 `json:"saved,omitempty"`
	// Sum is a hash of the file's first Bytes, and empty before the first checkpoint.
	Bytes int64  `json:"backup_bytes,omitempty"`
	Sum   string `json:"backup_sum,omitempty"`
}

// Done is the index of the first key that is not settled.
func (j *Journal) Done() int64 { return j.progress.Done }

// Sent is the index after the last key that may have been changed.
func (j *Journal) Sent() int64 { return j.progress.Sent }

// Tally is what the job has achieved, over all its runs.
func (j *Journal) Tally() Tally { return j.progress.Tally }

// Announce records that the keys of a batch may change from now on. No command may
// name a key under its own name before this has returned nil.
func (j *Journal) Announce(batch []Target) error {
	before := j.progress
	p := &j.progress
	p.Sent = max(p.Sent, batch[len(batch)-1].Index+1)
	first, _ := slices.BinarySearch(p.Unsent, batch[0].Index)
	end, _ := slices.BinarySearch(p.Unsent, batch[len(batch)-1].Index+1)
	p.Unsent = slices.Concat(p.Unsent[:first], p.Unsent[end:])

	sync := p.Sent > p.Claimed || p.Stopped
	if sync {
		j.claimAhead()
	}
	if err := j.save(sync); err != nil {
		j.progress = before
		return err
	}
	return nil
}

// claimAhead prepares a record that will be synced. Claiming a little more than was
// sent spares most syncs. Without a boot ID nobody could tell later that the finer
// records are whole, so the claim stays exact.
func (j *Journal) claimAhead() {
	p := &j.progress
	var ahead int64
	if bootID() != "" && !j.syncedAt.IsZero() {
		sent := p.Sent - j.synced
		ahead = min(2*sent, sent*int64(syncEvery)/int64(max(time.Since(j.syncedAt), 1)))
	}
	p.Claimed, p.Stopped = max(p.Claimed, p.Sent+ahead), false
	j.synced, j.syncedAt = p.Sent, time.Now()
}

// Untouched notes that an announced key is as it was, and can safely be tried again.
func (j *Journal) Untouched(index int64) {
	p := &j.progress
	if at, found := slices.BinarySearch(p.Unsent, index); !found && index < p.Sent {
		p.Unsent = slices.Insert(p.Unsent, at, index)
	}
}

// UntouchedCount is how many such notes each record has to repeat until their keys are settled.
func (j *Journal) UntouchedCount() int { return len(j.progress.Unsent) }

// InDoubt reports whether the key at index may have been changed already, by
// this job or by a later one, and so may be a new key by now.
func (j *Journal) InDoubt(index int64) bool {
	_, untouched := slices.BinarySearch(j.progress.Unsent, index)
	return index < j.progress.Sent && !untouched || j.overtaken.has(index)
}

// AnyUnderWay reports whether any key may have been changed and is not settled.
func (j *Journal) AnyUnderWay() bool {
	return j.progress.Sent-j.progress.Done > int64(len(j.progress.Unsent))
}

// Settle records that the keys before end need nothing more, and what became of them.
func (j *Journal) Settle(end int64, tally Tally) error {
	p := &j.progress
	p.Done, p.Detached, p.Pass = end, false, Pass{}
	p.Tally.Add(tally)
	j.forgetUntouchedBefore(end)
	return j.save(false)
}

func (j *Journal) forgetUntouchedBefore(end int64) {
	at, _ := slices.BinarySearch(j.progress.Unsent, end)
	j.progress.Unsent = j.progress.Unsent[at:]
}

// Uncount takes a key that has come back off the tally.
func (j *Journal) Uncount(t *Target) {
	if j.progress.Tally.Keys > 0 {
		j.progress.Tally.Uncount(t)
	}
}

// Detached reports whether the first unsettled key has been seen under its tombstone's name.
func (j *Journal) Detached() bool { return j.progress.Detached }

// MarkDetached records that the first unsettled key has been seen under its tombstone's name.
func (j *Journal) MarkDetached() error {
	j.progress.Detached = true
	return j.save(false)
}

// Pass is the place in the first unsettled key.
func (j *Journal) Pass() Pass { return j.progress.Pass }

// AnnounceStep is Announce for one removal within a pass, which takes it to next.
func (j *Journal) AnnounceStep(t *Target, next Pass) error {
	before := j.progress.Pass
	next.InFlight = true
	j.progress.Pass = next
	err := j.Announce([]Target{*t})
	if err != nil {
		j.progress.Pass = before
	}
	return err
}

// EndStep records where the pass stands once a step's outcome is known.
func (j *Journal) EndStep(t *Target, now Pass) error {
	j.progress.Pass = now
	if !now.Begun {
		j.Untouched(t.Index)
	}
	return j.save(false)
}

// Checkpoint is the last that was recorded.
func (j *Journal) Checkpoint() Checkpoint { return j.progress.Checkpoint }

// MarkSaved records a checkpoint, with the tally of its keys that are not in the
// file. No key may be freed before this has returned nil, because a resumed job
// cuts the file back to its last checkpoint.
func (j *Journal) MarkSaved(checkpoint Checkpoint, tally Tally) error {
	before := j.progress
	j.progress.Checkpoint = checkpoint
	j.progress.Tally.Add(tally)
	j.forgetUntouchedBefore(checkpoint.Saved)
	j.claimAhead()
	if err := j.save(true); err != nil {
		j.progress = before
		return err
	}
	return nil
}

// AnnounceFreeing records that the tombstones of the keys from first up to end are
// about to be removed. It reports whether an earlier run may have removed some of them.
func (j *Journal) AnnounceFreeing(first, end int64) (again bool, err error) {
	again = first < j.progress.Freeing
	j.progress.Freeing = max(j.progress.Freeing, end)
	return again, j.save(false)
}

// Servers are the run IDs of the primaries that the job has met.
func (j *Journal) Servers() []string { return j.progress.Servers }

// Meet notes a primary, and suspects all work so far if it is a new one.
func (j *Journal) Meet(runID string) {
	if p := &j.progress; runID != "" && !slices.Contains(p.Servers, runID) {
		p.Servers = append(p.Servers, runID)
		p.Suspect = max(p.Sent, p.Done)
	}
}

// Suspect is an index in the plan. The keys before it were dealt with before the latest primary took over.
func (j *Journal) Suspect() int64 { return j.progress.Suspect }

// DescendsTo also knows the primaries that the job has met since it was planned.
func (j *Journal) DescendsTo(lineage []string) bool {
	return j.Header.DescendsTo(lineage) || shareAny(j.progress.Servers, lineage)
}

// Stop leaves a record that is exact even after a power cut. If it cannot, the
// records before it are enough.
func (j *Journal) Stop() {
	j.progress.Claimed, j.progress.Stopped = j.progress.Sent, true
	_ = j.save(true)
}

// distrust keeps only what a synced record vouches for.
func (p *progress) distrust() {
	p.Sent, p.Unsent, p.Pass, p.Freeing = max(p.Sent, p.Claimed), nil, Pass{}, p.Saved
}
