package lazydelete

import (
	"context"

	"redisops/lazydelete/internal/journal"
)

// recheck goes over the keys that were deleted before a failover or a restart.
// Replication is asynchronous, so the new primary may never have heard: a
// tombstone that is back is removed again, and a key that is back is reported,
// since it cannot be told from one that the application has written since.
func (r *run) recheck(ctx context.Context) error {
	if r.job.Suspect() == 0 || r.job.origin == orphans {
		return nil
	}
	r.link.Notifyf("There is a new primary. Checking that it has the changes made so far.")
	deleted := r.job.Targets.From(0)
	if r.job.Backup != "" && !r.job.keepsKeys() {
		file, err := openBackup(r.job)
		if err != nil {
			return err
		}
		defer file.close()
		deleted = savedTargets(r.job, file.contents(), 0)
	}
	for batch, err := range r.batches(deleted, r.freeing, mostFreedBytes) {
		if err != nil {
			return err
		}
		if batch[0].Index >= r.job.Suspect() {
			break
		}
		for batch[len(batch)-1].Index >= r.job.Suspect() {
			batch = batch[:len(batch)-1]
		}
		if err := r.recheckBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) recheckBatch(ctx context.Context, batch []journal.Target) error {
	switch t := &batch[0]; {
	case t.Action == journal.Members, t.Action == journal.Trim:
		r.job.leave(t, LeftUnfinished, "the primary changed", "")
		return nil
	case r.job.renames(t):
		if _, _, err := r.removeTombstones(ctx, r.asHidden(batch)); err != nil {
			return err
		}
	}
	attempts := attemptsOn(batch)
	if err := r.guard.look(ctx, attempts, reading{}); err != nil {
		return err
	}
	r.freeing.Observe(len(batch), r.link.Took())
	for _, a := range attempts {
		if a.verdict != missing && a.verdict != spared && !r.job.IsLeft(a.Name) {
			reason := LeftReappeared
			if r.job.Expire != nil {
				reason = LeftUnfinished
			}
			r.job.leave(a.Target, reason, "", "")
			r.job.Uncount(a.Target)
		}
	}
	return nil
}
