package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/report"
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
	reader := &live.ValueReader{Send: func(ctx context.Context, reads []*redis.Cmd) error {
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

func (r *run) saveKeys(ctx context.Context, batch []target, reader *live.ValueReader, backup *backupFile) error {
	batch, err := r.hide(ctx, batch)
	if err != nil {
		return err
	}
	names := make([]string, len(batch))
	for i := range batch {
		names[i] = r.tombstone(&batch[i], keyspace.Unsaved)
	}
	keys, err := r.describe(ctx, batch, names)
	if err != nil {
		return err
	}
	var stored []live.StoredKey
	var found, absent []target
	for i, t := range batch {
		switch keys[i].Type {
		case t.kind:
			stored, found = append(stored, live.StoredKey{Name: []byte(names[i]), As: keys[i]}), append(found, t)
		case keyspace.TypeUnknown:
			absent = append(absent, t)
		default:
			err = cmp.Or(err, r.spare(ctx, &t, report.LeftChanged, ""))
		}
	}
	if err = cmp.Or(err, r.settleAbsent(ctx, absent)); err != nil {
		return err
	}

	outcomes, err := reader.ReadWhole(ctx, stored, backup)
	for i, outcome := range outcomes {
		switch {
		case errors.Is(outcome.Err, live.ErrKeyGone):
			err = cmp.Or(err, r.settleAbsent(ctx, found[i:i+1]))
		case outcome.Err != nil:
			err = cmp.Or(err, r.spare(ctx, &found[i], report.LeftNotSaved, outcome.Err.Error()))
		case len(outcome.LeftOut) > 0:
			r.notef("No command can restore, so the backup lacks, %s.", strings.Join(outcome.LeftOut, " and "))
		}
	}
	return err
}

// hide renames keys to unsaved tombstones, and returns those that may have one.
func (r *run) hide(ctx context.Context, batch []target) ([]target, error) {
	if r.orphans {
		return batch, nil
	}
	fresh, doubtful := r.splitDoubtful(batch)
	fresh, verdicts, err := r.stillAsPlanned(ctx, fresh)
	if r.record(verdicts); err != nil || len(fresh) == 0 {
		return doubtful, err
	}
	cmds := make([]redis.Cmder, len(fresh))
	for i := range fresh {
		cmds[i] = redis.NewIntCmd(ctx, "RENAMENX", fresh[i].name, r.tombstone(&fresh[i], keyspace.Unsaved))
	}
	err = r.announcing(fresh)(ctx, cmds...)
	r.keys.Observe(len(cmds), r.link.took)
	hidden := doubtful
	for i, cmd := range cmds {
		switch {
		case isNoSuchKey(cmd.Err()):
			r.Tally.Missing++
		case r.ran(&fresh[i], cmd):
			hidden = append(hidden, fresh[i])
		case err == nil:
			err = r.renameRefusal(cmd)
		}
	}
	// The second part relies on the file being in the order of the plan.
	slices.SortFunc(hidden, func(a, b target) int { return cmp.Compare(a.index, b.index) })
	return hidden, err
}

// describe reads the type and expiry of the keys now called names, and returns
// them as the backup is to have them. A key that is absent has no type.
func (r *run) describe(ctx context.Context, batch []target, names []string) ([]keyspace.Key, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	expiries, err := r.expiries(ctx, names)
	if err != nil {
		return nil, err
	}
	types := make([]redis.Cmder, len(names))
	for i, name := range names {
		types[i] = redis.NewStatusCmd(ctx, "TYPE", name)
	}
	if err := r.sendAll(ctx, types...); err != nil {
		return nil, err
	}
	keys := make([]keyspace.Key, len(batch))
	for i, t := range batch {
		keys[i] = keyspace.Key{Name: []byte(r.original(&t)), DB: r.DB, Length: max(0, t.length), Bytes: max(0, t.bytes), ExpiresAt: expiries[i], Expires: expiries[i] >= 0}
		if kind := types[i].(*redis.StatusCmd).Val(); kind != "none" {
			keys[i].Type = keyspace.TypeOf(kind)
		}
	}
	return keys, nil
}

// expiries returns each key's expiry in Unix milliseconds, or a negative number.
func (r *run) expiries(ctx context.Context, names []string) ([]int64, error) {
	command := "PEXPIRETIME"
	if r.noExpireTime {
		command = "PTTL"
	}
	cmds := make([]redis.Cmder, 0, 2*len(names))
	for _, name := range names {
		if cmds = append(cmds, redis.NewIntCmd(ctx, command, name)); r.noExpireTime {
			cmds = append(cmds, redis.NewTimeCmd(ctx, "TIME"))
		}
	}
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return nil, err
	}
	if !r.noExpireTime && live.Refused(cmds[0].Err()) {
		r.noExpireTime = true // it came with Redis 7.0
		return r.expiries(ctx, names)
	}
	expiries, each := make([]int64, len(names)), len(cmds)/len(names)
	for i := range expiries {
		if cmds[i*each].Err() != nil {
			return nil, refusal(cmds[i*each])
		}
		if expiries[i] = intOf(cmds[i*each]); r.noExpireTime && expiries[i] >= 0 {
			expiries[i] += clockOf(cmds[i*each+1].(*redis.TimeCmd))
		}
	}
	return expiries, nil
}

// clockOf is the server's time in Unix milliseconds, or ours if it did not tell.
func clockOf(cmd *redis.TimeCmd) int64 {
	if cmd.Err() != nil {
		return time.Now().UnixMilli()
	}
	return cmd.Val().UnixMilli()
}

// settleAbsent deals with keys that have no tombstone: they have expired, or the
// rename never took effect. It is not sent again.
func (r *run) settleAbsent(ctx context.Context, absent []target) error {
	found, err := r.exist(ctx, namesOf(absent)...)
	for i, exists := range found {
		if exists {
			r.leave(&absent[i], report.LeftUncertain, "", "")
		} else {
			r.Tally.Missing++
		}
	}
	return err
}

// spare puts back one key that is not in the backup, and reports it.
func (r *run) spare(ctx context.Context, t *target, reason report.LeftReason, detail string) error {
	if !r.orphans {
		if err := r.putBack(ctx, []target{*t}); err != nil {
			return err
		}
	} else if len(r.left.keys) == maxListed {
		return errors.New("too many keys could not be read") // savedTargets could no longer tell them
	}
	r.leave(t, reason, detail, "")
	return nil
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
