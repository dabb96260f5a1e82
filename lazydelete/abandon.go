package lazydelete

import (
	"context"
	"fmt"
	"slices"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// The details of a [LeftLost].
const (
	lostWhileStopped = "the run stopped early, so the key may also have expired or been deleted"
	lostItems        = "only the items that were trimmed from it are lost"
)

// abandon forgets the jobs that are given up. Their tombstones are in the plan as orphans.
func (p *Plan) abandon(ctx context.Context, done *outcome) error {
	for _, j := range p.abandoned {
		if j.Backup != "" {
			if err := p.listLost(ctx, j, done); err != nil {
				return err
			}
			if stays, err := endBackup(j); err != nil {
				p.Notes = append(p.Notes, fmt.Sprintf("The backup of run %s is left as it is: %v", j.Run, err))
			} else if stays {
				done.Backups = append(done.Backups, j.Backup)
			}
		}
		if err := j.Remove(); err != nil {
			return err
		}
	}
	return nil
}

// listLost finds what a job had hidden and not saved, and what is no longer there to be put back.
// Only the journal knows of those keys, so this comes before it is removed.
func (p *Plan) listLost(ctx context.Context, j *job, done *outcome) error {
	r := newRun(j, p.deployment, p.options)
	defer r.link.Close()
	for batch, err := range r.batches(j.Targets.From(max(j.Done(), j.Checkpoint().Saved)), r.freeing, mostFreedBytes) {
		if err != nil {
			return err
		}
		if batch[0].Index >= j.Sent() {
			break
		}
		batch = slices.DeleteFunc(slices.Clone(batch), func(t journal.Target) bool {
			return !j.renames(&t) || !j.InDoubt(t.Index) || j.Overtaken(t.Index)
		})
		if err := r.leaveIfLost(ctx, batch); err != nil {
			return err
		}
	}
	for _, key := range j.Left() {
		if LeftReason(key.Reason) == LeftLost {
			done.list(key)
			done.matters = true
		}
	}
	return nil
}

// leaveIfLost lists the keys that exist neither as unsaved tombstones nor under their own names.
func (r *run) leaveIfLost(ctx context.Context, keys []journal.Target) error {
	var names []string
	for i := range keys {
		names = append(names, r.job.tombstone(&keys[i], keyspace.Unsaved), r.job.original(&keys[i]))
	}
	found, err := r.link.Exist(ctx, names...)
	if err != nil {
		return err
	}
	for i := range keys {
		switch isHidden, isInPlace := found[2*i], found[2*i+1]; {
		case isHidden:
		case r.job.Trim != nil && r.job.Pass().Removed > 0:
			r.job.leave(&keys[i], LeftLost, lostItems, "")
		case r.job.Trim == nil && !isInPlace:
			r.job.leave(&keys[i], LeftLost, lostWhileStopped, "")
		}
	}
	return nil
}

func (r *run) putOrphansBack(ctx context.Context, batch []journal.Target) error {
	keys := r.asHidden(batch)
	renames, err := r.putBack(ctx, keys)
	if err != nil {
		return err
	}
	var vanished []journal.Target
	for i, rename := range renames {
		switch {
		case conn.IsNoSuchKey(rename.Err()):
			vanished = append(vanished, batch[i])
		case !r.listIfHidden(&keys[i], rename):
			r.tally.PutBack++
			r.changed = true
		}
	}
	return r.leaveIfLost(ctx, vanished)
}
