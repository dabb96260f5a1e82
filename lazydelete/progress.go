package lazydelete

import (
	"slices"
)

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
	// Pass is the place in the key at Done, if members are being removed from it.
	Pass pass `json:"pass,omitzero"`

	// BackupSum is set once the backup is whole and synced. Until then Done stays
	// at 0, and Sent counts the keys that were renamed.
	BackupSum string `json:"backup_sum,omitempty"`

	// Servers are the run IDs of the primaries met so far. Keys before Suspect
	// were dealt with before the latest of them took over, which may not have heard.
	Servers []string `json:"servers,omitempty"`
	Suspect int64    `json:"suspect,omitempty"`

	Tally tally `json:"tally"`
}

type pass struct {
	// Cursor is where to go on. SCAN's cursor holds only on the Server that gave it.
	Cursor  uint64 `json:"cursor"`
	Server  string `json:"server,omitempty"`
	Removed int64  `json:"removed"`
	Begun   bool   `json:"begun"`
	// Finished says that nothing lies beyond the page sent last.
	Finished bool `json:"finished,omitempty"`
	// InFlight says that the page before Cursor was sent and not yet answered.
	InFlight bool `json:"in_flight,omitempty"`
}

// tally is what a job has achieved, over all its runs.
type tally struct {
	Keys     int64 `json:"keys"`
	Elements int64 `json:"elements"`
	Bytes    int64 `json:"bytes"`
	// Unsized and Uncounted are the keys whose size or length was not known.
	Unsized   int64 `json:"unsized,omitempty"`
	Uncounted int64 `json:"uncounted,omitempty"`
	Estimated bool  `json:"estimated,omitempty"`
	Missing   int64 `json:"missing,omitempty"`
	PutBack   int64 `json:"put_back,omitempty"`
	// Unlisted counts the keys left alone after the list of them was full.
	Unlisted int64 `json:"unlisted,omitempty"`
}

// count adds a whole key to the tally, or with a sign of -1 takes it off again.
func (y *tally) count(t *target, sign int64) {
	y.Keys += sign
	y.Elements += sign * t.elements()
	y.Bytes += sign * max(0, t.bytes)
	y.Estimated = y.Estimated || t.estimated
	if t.bytes == unknown {
		y.Unsized += sign
	}
	if t.length == unknown && isCollection(t.kind) {
		y.Uncounted += sign
	}
}

// countSome adds a batch of which only so many keys still existed. If that is
// not all of them, nobody knows which, and their size is an estimate.
func (y *tally) countSome(batch []target, found int64) {
	var all tally
	for i := range batch {
		all.count(&batch[i], 1)
	}
	if found < all.Keys {
		share := float64(found) / float64(all.Keys)
		all = tally{
			Keys: found, Missing: all.Keys - found, Elements: int64(share * float64(all.Elements)), Bytes: int64(share * float64(all.Bytes)),
			Unsized: min(found, all.Unsized), Uncounted: min(found, all.Uncounted), Estimated: found > 0,
		}
	}
	y.add(all)
}

func (y *tally) add(other tally) {
	y.Keys += other.Keys
	y.Elements += other.Elements
	y.Bytes += other.Bytes
	y.Unsized += other.Unsized
	y.Uncounted += other.Uncounted
	y.Estimated = y.Estimated || other.Estimated
	y.Missing += other.Missing
	y.PutBack += other.PutBack
	y.Unlisted += other.Unlisted
}

// maybeSent reports whether a command for the key at index may have reached the server.
func (p *progress) maybeSent(index int64) bool {
	_, unsent := slices.BinarySearch(p.Unsent, index)
	return index < p.Sent && !unsent
}

func (p *progress) markUnsent(index int64) {
	if at, found := slices.BinarySearch(p.Unsent, index); !found && index < p.Sent {
		p.Unsent = slices.Insert(p.Unsent, at, index)
	}
}

// forgetUnsentBefore drops the marks on keys that are being sent or are settled.
func (p *progress) forgetUnsentBefore(end int64) {
	at, _ := slices.BinarySearch(p.Unsent, end)
	p.Unsent = p.Unsent[at:]
}

// distrust keeps only what a synced record vouches for.
func (p *progress) distrust() {
	p.Sent, p.Unsent, p.Pass = max(p.Sent, p.Claimed), nil, pass{}
}

// meet notes a primary, and suspects all work so far if it is a new one.
func (p *progress) meet(runID string) {
	if runID != "" && !slices.Contains(p.Servers, runID) {
		p.Servers, p.Suspect = append(p.Servers, runID), max(p.Sent, p.Done)
	}
}
