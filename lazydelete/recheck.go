package lazydelete

import (
	"context"
	"iter"

	"redisops/internal/value"
)

// recheck goes over the keys that were deleted before a failover or a restart.
// Replication is asynchronous, so the new primary may never have heard: a
// tombstone that is back is removed again, and a key that is back is reported,
// since it cannot be told from one that the application has written since.
func (r *run) recheck(ctx context.Context) error {
	if r.Suspect == 0 || r.orphans {
		return nil
	}
	r.options.notify("The primary has changed; checking the keys that were deleted before that.")
	deleted := r.targets.from(0)
	if r.Backup != "" && r.Members == "" {
		file, err := r.openBackup()
		if err != nil {
			return err
		}
		defer file.Close()
		deleted = r.savedTargets(value.NewReader(file), 0)
	}
	return r.eachBatch(before(r.Suspect, deleted), func(batch []target) error { return r.recheckBatch(ctx, batch) })
}

func (r *run) recheckBatch(ctx context.Context, batch []target) error {
	var err error
	switch t := &batch[0]; {
	case t.action == actMembers:
		r.leave(t, LeftUnfinished, "the primary changed", "")
		return nil
	case t.action == actUnlink && r.Backup != "":
		err = r.unlinkTombstones(ctx, batch)
	case t.action.drains() || r.Backup != "":
		err = r.reclaimLarge(ctx, t)
	}
	if err != nil {
		return err
	}
	found, err := r.exist(ctx, namesOf(batch)...)
	r.keys.Observe(len(batch), r.link.took)
	for i, exists := range found {
		if t := &batch[i]; exists && !r.left.has(t.name) {
			r.leave(t, LeftReappeared, "", "")
			if r.Tally.Keys > 0 {
				r.Tally.count(t, -1)
			}
		}
	}
	return err
}

// before ends a sequence of targets at an index.
func before(end int64, targets iter.Seq2[target, error]) iter.Seq2[target, error] {
	return func(yield func(target, error) bool) {
		for t, err := range targets {
			if err == nil && t.index >= end || !yield(t, err) {
				return
			}
		}
	}
}
