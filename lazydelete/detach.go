package lazydelete

import (
	"context"

	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
)

// detaching renames a key to tombstone. PERSIST follows, since a tombstone that
// expired would be freed in one stall.
func detaching(tombstone string) *change {
	return &change{
		each:     `if redis.call('RENAMENX', key, KEYS[i+1]) == 1 then redis.pcall('PERSIST', KEYS[i+1]) end`,
		second:   func(*journal.Target) string { return tombstone },
		commands: func(t *journal.Target) [][]any { return [][]any{{"RENAMENX", t.Name, tombstone}} },
	}
}

// detachAndDrain deletes a large collection. The rename is atomic, so readers
// never see half a value, and what is written under the name afterwards is a
// new key that no later command addresses.
func (r *run) detachAndDrain(ctx context.Context, t *journal.Target) error {
	tombstone := r.job.tombstone(t, keyspace.Deleting)
	if !r.job.Detached() {
		if detached, err := r.detach(ctx, t, tombstone); err != nil || !detached {
			return err
		}
	}
	r.changed = true
	if err := r.remover.Remove(ctx, t, tombstone); err != nil {
		return err
	}
	r.tally.Count(t)
	return nil
}

// detach reports whether the key now has its tombstone's name. If not, it has been accounted for.
func (r *run) detach(ctx context.Context, t *journal.Target, tombstone string) (bool, error) {
	attempts, err := r.change(ctx, []journal.Target{*t}, detaching(tombstone))
	if err != nil {
		return false, err
	}
	a := attempts[0]
	if a.verdict != fits && a.verdict != unanswered {
		r.account(a)
		return false, nil
	}
	found, err := r.link.Exist(ctx, tombstone)
	switch {
	case err != nil:
		return false, err
	case found[0]:
		r.link.ConfirmFirst()
		return true, r.job.MarkDetached()
	case a.verdict == fits:
		r.job.leave(t, LeftUncertain, "it was renamed, but cannot be found under its new name", tombstone)
		return false, nil
	}
	gone, err := r.settleDoubts(ctx, attempts)
	if len(gone) > 0 {
		r.tally.Count(t)
	}
	return false, err
}
