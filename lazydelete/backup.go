package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/redis/go-redis/v9"

	"redisops/internal/live/values"
	"redisops/internal/value"
)

// errUndone marks a failure after which the job has been undone, and is over.
var errUndone = errors.New("nothing was deleted")

// saveAndRemove deletes with a backup, in two parts. The first renames and saves
// every key, and can be undone. The second starts when the file is whole and
// synced, and removes only what it reads back from there.
//
// An unsaved tombstone keeps its key's TTL, so that putting it back is one
// rename and needs no journal.
func (r *run) saveAndRemove(ctx context.Context) error {
	if r.BackupSum == "" {
		if err := r.reserveBackup(r.resumed); err != nil {
			if r.Sent > 0 {
				return fmt.Errorf("%w; or move that file away, or put the keys back with --resume --abandon", err)
			}
			return fmt.Errorf("%w: %w", errUndone, err)
		}
		if err := r.save(ctx); err != nil {
			return r.undo(ctx, err)
		}
	}
	if err := r.publishBackup(); err != nil {
		return err
	}
	file, err := r.openBackup()
	if err != nil {
		return err
	}
	defer file.Close()

	r.link.confirmFirst()
	saved := value.NewReader(file)
	if r.Members != "" {
		return r.removeSavedMembers(ctx, saved)
	}
	return r.eachBatch(r.savedTargets(saved, r.Done), func(batch []target) error { return r.commit(batch, r.reclaim(ctx, batch)) })
}

func (r *run) save(ctx context.Context) error {
	backup, err := r.createBackup()
	if err != nil {
		return err
	}
	defer backup.file.Close()
	r.Tally = tally{} // the keys are gone over again from the start
	reader := &values.Reader{Send: func(ctx context.Context, reads []*redis.Cmd) error {
		cmds := make([]redis.Cmder, len(reads))
		for i, read := range reads {
			cmds[i] = read
		}
		return r.link.repeat(ctx, cmds...)
	}}
	err = r.eachBatch(r.targets.from(0), func(batch []target) error {
		defer r.showDone(batch)
		if r.Members != "" {
			return r.saveMembers(ctx, &batch[0], reader, backup)
		}
		return r.saveKeys(ctx, batch, reader, backup)
	})
	if err != nil {
		return err
	}
	sum, err := backup.seal()
	if err != nil {
		return err
	}
	r.BackupSum = sum
	if err := r.journal.save(&r.progress, true); err != nil {
		r.BackupSum = ""
		return err
	}
	return nil
}

// undo puts every key back after a backup has failed. It needs no disk space.
// Where the server is out of reach, or the user wants an end, the job waits for
// --resume instead.
func (r *run) undo(ctx context.Context, cause error) error {
	if !r.orphans && (ctx.Err() != nil || errors.Is(cause, errUnavailable) || errors.Is(cause, errStranger)) {
		return cause
	}
	r.discardBackup()
	if !r.orphans && r.Members == "" {
		err := r.eachBatch(before(r.Sent, r.targets.from(0)), func(batch []target) error { return r.putBack(ctx, batch) })
		if err != nil {
			return fmt.Errorf("the backup failed (%w), and so did putting its keys back: %w", cause, err)
		}
	}
	return fmt.Errorf("the backup could not be written whole, so %w: %w", errUndone, cause)
}

// savedTargets yields the targets that the backup holds, from an index on. At
// each, saved stands at that key's commands.
func (r *run) savedTargets(saved *value.Reader, first int64) iter.Seq2[target, error] {
	return func(yield func(target, error) bool) {
		key, readErr := saved.NextKey()
		for t, err := range r.targets.from(0) {
			if err = cmp.Or(err, readErr); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(target{}, err)
				}
				return
			}
			// Two orphans can be of one key, and only the second in the file.
			if string(key.Name) != r.original(&t) || r.orphans && r.left.has(t.name) {
				continue
			}
			if t.index >= first && !yield(t, nil) {
				return
			}
			key, readErr = saved.NextKey()
		}
	}
}
